package json

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/convert"
	csv "github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/shred"
	"github.com/sluice/sluice/internal/format/json/tape"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// A batch ends with its range, or else once it holds this many bytes.
const maxBatchSize = 16 << 20

// A rowSink turns blocks into the table's rows.
type rowSink struct {
	scan   *scan
	reader *blocks.Reader
	// witness, unless it is nil, owns the reader, and checks the blocks against the presumed columns.
	witness  *detect.Witness
	shredder *shred.Shredder
	output   *arrow.Schema
	limit    int64
	// line is the place of _line in the output, and corrupt that of the corrupt records in the shredder's. Either may be -1.
	line, corrupt int
	lines         *array.Int64Builder

	emit func(arrow.RecordBatch) error
	// wanted is how many more rows the range may give. The others count since the last batch.
	wanted, kept, bytes int64
}

func newRowSink(s *scan, output *arrow.Schema, line int, limit int64) *rowSink {
	r := &rowSink{scan: s, shredder: shred.New(s.plan), output: output, limit: limit, line: line}
	r.corrupt = slices.IndexFunc(s.plan.Needed, func(f arrow.Field) bool { return f.Name == s.corrupt })
	if limit == pushdown.NoLimit {
		r.limit = math.MaxInt64
	}
	if s.presumption == nil {
		r.relyOn(s.found)
	} else {
		r.witness = s.presumption.survey.NewWitness(r.shredder)
		r.reader = r.witness.Reader
		r.reader.Numbered = s.numbered
	}
	return r
}

// relyOn gives the sink a reader of its own. found is that of the whole files, or nil.
func (r *rowSink) relyOn(found *detect.Finding) {
	r.reader, r.witness = r.scan.spec.NewReader(r.shredder), nil
	if r.reader.Numbered = r.scan.numbered; found != nil {
		r.reader.Checked, r.reader.KnownUTF8 = true, !found.HasBroken
		r.siftBy(found)
	}
}

func (r *rowSink) siftBy(found *detect.Finding) {
	if !r.scan.numbered {
		r.reader.KeepOnly(telltales(r.scan.plan.Filters, found))
	}
}

// readBlocks calls visit for each block of a range.
func (r *rowSink) readBlocks(ctx context.Context, f format.File, span blocks.Range, visit func() error) error {
	p := r.scan.presumption
	if r.witness != nil && !p.survey.Awaits(f, span) {
		if !r.scan.confirm(ctx) {
			return errPresumed
		}
		r.relyOn(p.whole)
	}
	if r.witness == nil {
		return r.reader.Read(ctx, f, span, visit)
	}
	return r.witness.Read(ctx, f, span, func(news *detect.Finding) error {
		if news != nil {
			r.scan.weigh(news)
			r.siftBy(news)
		}
		if p.outcome.Load() == refuted {
			return errPresumed
		}
		r.reader.SiftEntries()
		return visit()
	})
}

func (r *rowSink) read(ctx context.Context, f format.File, span blocks.Range, emit func(arrow.RecordBatch) error) error {
	r.emit, r.wanted, r.kept, r.bytes = emit, r.limit, 0, 0
	r.lines = array.NewInt64Builder(r.scan.req.Allocator)
	defer r.lines.Release()
	defer r.shredder.Reset()
	expected := r.scan.spec.RangeSize
	if !f.Pipe {
		expected = min(expected, f.Size)
	}
	err := r.readBlocks(ctx, f, span, func() error {
		r.bytes += int64(r.reader.Size)
		r.scan.Parsed.Add(int64(len(r.reader.Text())))
		r.shredder.Growth = 1.1 * float64(expected) / float64(r.bytes+1)
		if err := r.visit(ctx); err != nil || span.To != 0 || r.bytes < r.scan.spec.RangeSize {
			return err
		}
		return r.flush()
	})
	if err != nil {
		return err
	}
	return r.flush()
}

func (r *rowSink) visit(ctx context.Context) error {
	s, b, sh := r.scan, &r.reader.Block, r.shredder
	// The rows before a fault that is an error are still converted, since the first error is the one to report.
	entries := b.Entries
	fatal := slices.IndexFunc(b.Faults, func(f tape.Fault) bool { return f.Fatal || s.mode.Fails() })
	if fatal >= 0 {
		entries = entries[:slices.IndexFunc(entries, func(e tape.Entry) bool { return int(e.Start) >= b.Faults[fatal].Row })]
	}
	if err := r.checkFaults(ctx); err != nil {
		return err
	}
	entries, dropped := sh.Thin(b, entries)
	defer func() {
		s.Converted.Add(sh.Converted)
		sh.Converted = 0
	}()
	s.Scanned.Add(dropped)
	s.Dropped.Add(dropped)
	for len(entries) > 0 && r.wanted > 0 {
		most := int64(math.MaxInt64)
		if len(s.plan.Filters) == 0 {
			most = r.wanted
		}
		entries = sh.Take(b, entries, most)
		scanned := sh.Len()
		sh.Filter()
		switch misfits := sh.Convert(); {
		case len(misfits) == 0:
		case sh.Unlike != nil:
			_, _, path := sh.Unlike.Column()
			return r.reader.Errorf(ctx, int(sh.Unlike.Value.Start), path, "%s, %s: read it as a STRING", sh.Describe(*sh.Unlike), format.UnlikeSpark)
		case s.mode.Fails():
			return r.refuse(ctx, misfits[0])
		case s.mode == csv.DropMalformed:
			sh.Drop(misfits)
		case r.corrupt >= 0:
			sh.SetRecords(r.corrupt, misfits)
		}
		for i := 0; r.line >= 0 && i < sh.Len(); i++ {
			r.lines.Append(r.reader.Line(int(sh.Row(i).Start)))
		}
		s.Scanned.Add(int64(scanned))
		s.Dropped.Add(int64(scanned - sh.Len()))
		r.kept, r.wanted = r.kept+int64(sh.Len()), r.wanted-int64(sh.Len())
		if sh.Append() >= maxBatchSize || r.wanted <= 0 {
			if err := r.flush(); err != nil {
				return err
			}
		}
	}
	switch {
	case r.wanted <= 0:
		return errEnough
	case fatal >= 0:
		return r.reader.Refuse(ctx, b.Faults[fatal])
	}
	return nil
}

// checkFaults refuses the broken rows that Spark may read: those with single quotes, and arrays of rows among lines.
func (r *rowSink) checkFaults(ctx context.Context) error {
	b := &r.reader.Block
	for i := 0; r.scan.likeSpark && i < len(b.Faults); i++ {
		if f := b.Faults[i]; f.At < b.End && b.Data[f.At] == '\'' || b.Data[f.Row] == '[' {
			return r.reader.Errorf(ctx, f.At, "", "a row has single quotes or is an array, %s", format.UnlikeSpark)
		}
	}
	return nil
}

func (r *rowSink) refuse(ctx context.Context, m shred.Misfit) error {
	field, top, path := m.Column()
	remedy := "run REFRESH TABLE, declare another type,"
	if r.scan.found != nil {
		remedy = "set the option " + csv.ColumnKey(top, "type") + ","
	}
	reason := r.shredder.Describe(m)
	switch kind := convert.KindOf(field.Type); {
	case m.IsRepeated():
		remedy = "mend the file,"
	case kind.IsTime():
		remedy += " set the option " + kind.PatternKey() + ","
	case kind == convert.Integer && (m.Value.Kind() == tape.Integer || m.Value.Kind() == tape.Real):
		column := r.scan.fields[format.FieldIndex(r.scan.fields, top)]
		reason += fmt.Sprintf(": column %s is %s, but a file has a fraction in it, or too large a number", top, source.FormatType(column))
	}
	return r.reader.Errorf(ctx, int(m.Value.Start), path, "%s; %s or set mode to 'PERMISSIVE' or 'DROPMALFORMED'", reason, remedy)
}

func (r *rowSink) flush() error {
	rows := r.kept
	if r.kept, r.bytes = 0, 0; rows == 0 {
		return nil
	}
	arrays := r.shredder.Finish()
	if r.line >= 0 {
		arrays = slices.Insert(arrays, r.line, r.lines.NewArray())
	}
	batch := array.NewRecordBatch(r.output, arrays, rows)
	for _, a := range arrays {
		a.Release()
	}
	return r.emit(batch)
}
