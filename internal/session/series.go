package session

import (
	"context"
	dbsql "database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/param"
	"github.com/sluice/sluice/internal/recycle"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// ExecBatch runs a statement for each row of args, whose columns are named as its parameters are.
func (s *Session) ExecBatch(ctx context.Context, text string, args array.RecordReader) (written int64, err error) {
	outsideQuery := false
	parsed, _ := sql.Parse(text, func(string) (*string, bool) { // running it reports any fault
		outsideQuery = true
		return new("0"), true
	})
	insert, ok := parsed.(*sql.Insert)
	if !ok || insert.Overwrite && outsideQuery { // one write can't replace several partitions by name
		return s.execApart(ctx, text, args)
	}
	err = s.do(ctx, func(st *statement) error {
		var result *Result
		if list := bareValues(insert, args.Schema()); list != "" && !outsideQuery {
			result, err = st.insertColumns(*insert, list, args)
		} else {
			result, err = st.insertSeries(text, insert.Table, args)
		}
		if err == nil {
			written = *result.Written
		}
		return err
	})
	return written, err
}

// eachRow yields each row's values, as arguments.
func eachRow(args array.RecordReader) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		for args.Next() {
			batch := args.RecordBatch()
			for row := range batch.NumRows() {
				slice := batch.NewSlice(row, row+1)
				values := make([]any, slice.NumCols())
				for i, column := range slice.Columns() {
					values[i] = dbsql.Named(slice.ColumnName(i), column)
				}
				more := yield(values)
				if slice.Release(); !more {
					return
				}
			}
		}
	}
}

// execApart commits each row by itself.
func (s *Session) execApart(ctx context.Context, text string, args array.RecordReader) (written int64, err error) {
	committed := 0
	for values := range eachRow(args) {
		result, err := s.Execute(ctx, text, values, false)
		for more := err == nil; more; {
			var batch arrow.RecordBatch
			if batch, err = result.Next(); batch != nil {
				batch.Release()
			}
			more = batch != nil
		}
		if err != nil && committed > 0 {
			return written, fmt.Errorf("row %d of the parameters failed, and those before it were committed: %w", committed+1, err)
		} else if err != nil {
			return 0, err
		}
		if committed++; result.Written != nil {
			written += *result.Written
		}
	}
	return written, args.Err()
}

// bareValues turns VALUES (?, ?) into a select list over the arguments' columns. It returns nothing for
// any other query, or if a column's values differ in type.
func bareValues(insert *sql.Insert, args *arrow.Schema) string {
	tokens := insert.Query.Tokens()
	if insert.Overwrite || len(tokens) < 4 || !tokens[0].Is("VALUES") || !tokens[1].Is("(") || !tokens[len(tokens)-1].Is(")") {
		return ""
	}
	var list []string
	for item := range slices.Chunk(tokens[2:], 2) {
		at := slices.IndexFunc(args.Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, item[0].Text) })
		if len(item) < 2 || item[0].Kind != sql.Param || !item[1].IsAny(",", ")") || at < 0 || arrow.IsUnion(args.Field(at).Type.ID()) {
			return ""
		}
		list = append(list, fmt.Sprint(quote.Ident(args.Field(at).Name), " AS col", len(list)))
	}
	return strings.Join(list, ", ")
}

// insertColumns runs one query over all the arguments, where insertSeries would run one for each row.
func (st *statement) insertColumns(insert sql.Insert, selectList string, args array.RecordReader) (*Result, error) {
	name, err := st.lend(args)
	if err != nil {
		return nil, err
	}
	insert.Query = sql.Query{Text: "SELECT " + selectList + " FROM " + name}
	if err := st.permit(&insert); err != nil {
		return nil, err
	}
	result, err := st.insert(&insert)
	return result, unplaced(err)
}

// A series runs an INSERT once for each row of arguments. The first run starts the one write, and the
// others run inside it, when it asks for more rows.
type series struct {
	st   *statement
	text string
	next func() ([]any, bool)
	args array.RecordReader
	row  int

	// These are the write's, once it has started.
	schema *arrow.Schema
	yield  func(arrow.RecordBatch, error) bool
}

var errWriteEnded = errors.New("the writer took no more rows")

func (st *statement) insertSeries(text, name string, args array.RecordReader) (*Result, error) {
	table, err := st.scope.need(name)
	if err != nil {
		return nil, err
	}
	next, stop := iter.Pull(eachRow(args))
	defer stop()
	st.series = &series{st: st, text: text, next: next, args: args}
	if table.duckTable == "" {
		return st.series.runRest()
	}
	// DuckDB writes a temporary table by itself.
	if err := st.conn.Begin(); err != nil {
		return nil, err
	}
	result, err := st.series.runRest()
	if err != nil {
		return nil, errors.Join(err, st.conn.End(false))
	}
	return result, st.conn.End(true)
}

// runRest runs the statement for the rows of arguments that are left.
func (s *series) runRest() (_ *Result, err error) {
	var written int64
	for values, ok := s.next(); ok; values, ok = s.next() {
		s.row++
		row := s.row
		var result *Result
		if s.st.params, err = param.New(values); err == nil {
			result, err = s.st.execute(s.text, false)
		}
		if err != nil && row == s.row {
			return nil, fmt.Errorf("row %d of the parameters failed, so no row was written: %w", row, err)
		} else if err != nil { // a later row's
			return nil, err
		}
		written += *result.Written
	}
	return &Result{Written: &written}, s.args.Err()
}

// write takes one run's batches.
func (s *series) write(o *engine.Table, req source.WriteRequest, query *rows, batches iter.Seq2[arrow.RecordBatch, error]) (*Result, error) {
	if s.yield != nil {
		return &Result{Written: new(int64)}, s.pass(query, batches)
	}
	if !req.Overwrite {
		req.Partition = nil // it may differ by row, and the rows hold its values
	}
	all := func(yield func(arrow.RecordBatch, error) bool) {
		s.schema, s.yield = req.Schema, yield
		err := s.pass(query, batches)
		if err == nil {
			_, err = s.runRest()
		}
		if err != nil && !errors.Is(err, errWriteEnded) {
			yield(nil, err)
		}
	}
	written, err := scan.Write(s.st.ctx, o.Source, o.Table.(source.Writable), req, all, o.Policy)
	return &Result{Written: &written}, err
}

func (s *series) pass(query *rows, batches iter.Seq2[arrow.RecordBatch, error]) error {
	for batch, err := range batches {
		if err == nil { // a sink with no columns of its own has the first run's
			batch, err = reshape.Batch(batch, s.schema, recycle.Allocator{})
		}
		if err != nil {
			return err
		}
		more := s.yield(batch, nil)
		if batch.Release(); !more {
			return errWriteEnded
		}
	}
	return query.close()
}
