// Package write spells Arrow batches as CSV, for tables and for the command's output.
package write

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/values/valuetext"
	"github.com/sluice/sluice/source"
)

// An Encoder spells batches of one schema. It is safe for concurrent use.
//
// Null is an empty field and empty text is a quoted one, unless options say otherwise.
type Encoder struct {
	dialect
	quoter  quoter
	columns []column
	// table says that the text will be read again, so a value that wouldn't come back is an error.
	table bool
}

// NewEncoder takes the CSV write options, such as sep, header, timeZone and escapeFormulas, but
// for compression and encoding. Any type will do: see package valuetext.
func NewEncoder(schema *arrow.Schema, options source.Options) (*Encoder, error) {
	return newEncoder(schema, source.Request{Options: options}, false)
}

func newEncoder(schema *arrow.Schema, req source.Request, table bool) (*Encoder, error) {
	d, err := parseDialect(req)
	if err != nil {
		return nil, err
	}
	e := &Encoder{dialect: d, quoter: newQuoter(d, schema.NumFields() == 1), table: table}
	if e.empty != d.quote+d.quote && e.splits(e.empty) {
		quoted, err := e.appendField(nil, e.empty, true)
		if err != nil {
			return nil, fmt.Errorf("option emptyValue: %w", err)
		}
		e.empty = string(quoted)
	}
	for i, field := range schema.Fields() {
		c, err := newColumn(field, d, req.Options)
		if err != nil {
			return nil, err
		}
		if e.endsField(c.null) || i == 0 && e.startsComment(c.null) || d.spark && d.quoteAll {
			e.quoteNull(&c, field.Type)
		}
		e.columns = append(e.columns, c)
	}
	// Spark's reader skips a blank line, and takes "" for null.
	if d.spark && len(e.columns) == 1 && e.columns[0].null == "" {
		e.columns[0].null = d.quote + d.quote
	}
	return e, nil
}

// quoteNull is for a null that can't be spelled bare. Quotes keep text from being null, but not
// under Spark's rules.
func (e *Encoder) quoteNull(c *column, t arrow.DataType) {
	quoted, err := e.appendField(nil, c.null, true)
	if err != nil || !e.spark && arrow.IsBaseBinary(t.ID()) {
		c.nullErr = fmt.Errorf("null is spelled %q, which holds the separator or a line break, or starts a comment: choose another nullValue", c.null)
	}
	if err == nil {
		c.null = string(quoted)
	}
}

// Header appends the line of column names, unless the option header is false.
func (e *Encoder) Header(dst []byte) ([]byte, error) {
	if !e.header {
		return dst, nil
	}
	for i, c := range e.columns {
		if i > 0 {
			dst = append(dst, e.sep...)
		}
		var err error
		if dst, err = e.appendText(dst, c.name); err != nil {
			return dst, fmt.Errorf("column name %q: %w", c.name, err)
		}
	}
	return append(dst, e.lineSep...), nil
}

// A cell writes one column of one batch.
type cell struct {
	value  valuetext.Appender
	isNull func(row int) bool
	null   string
	// What follows the value is last, with more before it if it is longer than a byte.
	more string
	last byte
}

// Rows appends a batch's rows. It is a [valuetext.Encode].
func (e *Encoder) Rows(dst []byte, batch arrow.RecordBatch) ([]byte, error) {
	var failure error
	cells := make([]cell, len(e.columns))
	for i, a := range batch.Columns() {
		c, after := &e.columns[i], e.sep
		if i == len(cells)-1 {
			after = e.lineSep
		}
		fail := func(err error) {
			if failure == nil {
				failure = fmt.Errorf("column %s: %w", c.name, err)
			}
		}
		cells[i] = cell{e.appender(c, a, fail), valuetext.Nulls(a), c.null, after[:len(after)-1], after[len(after)-1]}
	}
	for row := range int(batch.NumRows()) {
		for i := range cells {
			c := &cells[i]
			if c.isNull != nil && c.isNull(row) {
				dst = append(dst, c.null...)
			} else {
				dst = c.value(dst, row)
			}
			if c.more != "" {
				dst = append(dst, c.more...)
			}
			dst = append(dst, c.last)
		}
	}
	return dst, failure
}
