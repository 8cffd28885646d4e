package csv

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/split"
	pushdown "github.com/sluice/sluice/internal/scan"
)

// Rejects lists the bad records of what the format would read with the same options.
func (c *Format) Rejects() format.Format { return rejectsFormat{c} }

type rejectsFormat struct{ csv *Format }

func (rejectsFormat) Claims(string) bool { return false }

func (s rejectsFormat) Open(ctx context.Context, req format.Request) (format.Table, error) {
	// No mode may end the listing, or hide a record from it.
	req.Options = maps.Clone(req.Options)
	maps.DeleteFunc(req.Options, func(key, _ string) bool { return strings.EqualFold(key, "mode") })
	if req.Options != nil {
		req.Options["mode"] = "PERMISSIVE"
	}
	t, err := s.csv.open(ctx, req)
	if errors.Is(err, split.ErrMixedEncodings) {
		req.Options["encoding"] = "UTF-8"
		t, err = s.csv.open(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	return &rejectsTable{t, format.RejectsSchema}, nil
}

type rejectsTable struct {
	of     *table
	schema *arrow.Schema
}

func (t *rejectsTable) Fields() []arrow.Field { return t.schema.Fields() }
func (t *rejectsTable) Close() error          { return t.of.Close() }

// NewScan reads every column, whichever of its own are wanted.
func (t *rejectsTable) NewScan(req format.ScanRequest) (format.Scan, error) {
	s := t.of.newScan(format.ScanRequest{Files: req.Files, Columns: arrow.NewSchema(t.of.Fields(), nil), Limit: pushdown.NoLimit})
	s.newSink = func() sink { return newRejectSink(s, t.schema) }
	return s, nil
}

type reject struct {
	*split.Error
	text string
}

// A rejectSink lists each bad record once, with the first thing that is wrong with it.
type rejectSink struct {
	scan       *scan
	schema     *arrow.Schema
	file       *openFile
	emit       func(arrow.RecordBatch) error
	converters []*convert.Converter // by column; nil where nothing can be bad
	vector     convert.Vector
	rejects    []reject
	size       int
}

func newRejectSink(s *scan, schema *arrow.Schema) *rejectSink {
	r := &rejectSink{scan: s, schema: schema, converters: make([]*convert.Converter, len(s.columns))}
	for i, c := range s.columns {
		if c.role == fromField && convert.KindOf(c.Type) != convert.Text {
			r.converters[i] = convert.New(c.format)
		}
	}
	return r
}

func (r *rejectSink) begin(f *openFile, _ int64, emit func(arrow.RecordBatch) error) {
	r.file, r.emit = f, emit
}

func (r *rejectSink) Visit(in convert.Input, lines int64) error {
	bad := map[int]*split.Error{} // by place in the block's rows; lines count from the record's first
	for i := range in.Faults {
		if f := &in.Faults[i]; r.scan.o.IsMalformed(f, r.file.Width, true) {
			place, _ := slices.BinarySearch(in.Rows, f.Row)
			bad[place], _ = r.file.Describe(in.Block, f)
		}
	}
	if in.Decode != nil && r.file.Charset == charset.UTF8 {
		for place, row := range in.Rows {
			if record := in.Record(row); bad[place] == nil && !utf8.Valid(in.Bytes(record)) {
				_, invalid := charset.Survey(in.Bytes(record))
				bad[place] = r.file.Errorf(0, in.FieldAt(int(record.Start)+invalid), "the text isn't UTF-8")
			}
		}
	}
	for i, converter := range r.converters {
		if converter == nil {
			continue
		}
		c := &r.scan.columns[i]
		field := r.file.places[c.place]
		converter.Convert(in, in.Rows, field, &r.vector, nil)
		for place := range r.vector.With(convert.Bad) {
			if bad[place] == nil {
				bad[place] = r.file.Errorf(0, field, "%s", describeValue(in, in.Rows[place], field, c))
			}
		}
	}
	if len(bad) == 0 {
		return nil
	}
	firstLines := in.AppendLines(nil, in.Rows, lines+1)
	for _, place := range slices.Sorted(maps.Keys(bad)) {
		text := string(decoded(in, in.Bytes(in.Record(in.Rows[place]))))
		bad[place].Line += firstLines[place]
		r.rejects = append(r.rejects, reject{bad[place], text})
		r.size += len(text) + len(r.file.Path) + 256
	}
	return nil
}

func (r *rejectSink) Full() bool { return r.size >= maxBatchSize }
func (r *rejectSink) Reset()     { r.rejects, r.size = r.rejects[:0], 0 }

func (r *rejectSink) Flush(lines int64) error {
	defer r.Reset()
	if len(r.rejects) == 0 {
		return nil
	}
	b := array.NewRecordBuilder(r.scan.req.Allocator, r.schema)
	defer b.Release()
	text := func(i int) *array.StringBuilder { return b.Field(i).(*array.StringBuilder) }
	for _, bad := range r.rejects {
		text(0).Append(strings.ToValidUTF8(r.file.Path, "\ufffd"))
		b.Field(1).(*array.Int64Builder).Append(bad.Line + lines)
		text(2).AppendValues([]string{bad.Column}, []bool{bad.Column != ""})
		text(3).Append(bad.Reason)
		text(4).Append(bad.text)
	}
	return r.emit(b.NewRecordBatch())
}
