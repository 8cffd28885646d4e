package csv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/column/filter"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/split"
	pushdown "github.com/sluice/sluice/internal/scan"
)

// A batch ends with its partition, or else once it holds this many bytes.
const maxBatchSize = 32 << 20

// A rowSink turns blocks into the table's rows. It converts the first filter's columns, keeps the
// rows that pass, goes on to the next filter with those alone, and converts the other columns last.
type rowSink struct {
	scan *scan
	file *openFile
	emit func(arrow.RecordBatch) error
	// outputs and batch.Vectors have one entry for each needed column.
	outputs []output
	batch   filter.Batch
	steps   []rankedStep
	// checksWidth says that a record of the wrong width is bad.
	checksWidth bool

	// rows are the block's that are still in, and loaded are the columns converted for them.
	rows      []index.Row
	loaded    []int
	ownRows   []index.Row
	places    []uint32
	malformed []bool // by place in rows; empty if none is

	// What follows counts since the last Flush, and given before it.
	tally
	expected, given int64
}

type tally struct{ kept, scanned, converted, bytes, size int64 }

type output struct {
	*column
	converter *convert.Converter
	builder   *convert.Builder
	isLoaded  bool
}

// A rankedStep is a step with its record so far.
type rankedStep struct {
	*filter.Step
	cost, tested, dropped float64
}

func newRowSink(s *scan) *rowSink {
	r := &rowSink{scan: s, outputs: make([]output, len(s.needed))}
	r.batch.Vectors = make([]convert.Vector, len(s.needed))
	for n, i := range s.needed {
		out := &r.outputs[n]
		if out.column = &s.columns[i]; out.role == fromField {
			out.converter = convert.New(out.format)
		}
		out.builder = convert.NewBuilder(out.Type, s.req.Allocator)
	}
	for _, step := range s.steps {
		ranked := rankedStep{Step: step, tested: 2, dropped: 1}
		for _, n := range step.Columns {
			ranked.cost += r.outputs[n].converter.Cost()
		}
		r.steps = append(r.steps, ranked)
	}
	return r
}

func (r *rowSink) begin(f *openFile, size int64, emit func(arrow.RecordBatch) error) {
	r.file, r.expected, r.emit, r.given = f, size, emit, 0
	fields := 0
	for _, out := range r.outputs {
		if out.role == fromField {
			fields++
		}
	}
	o := r.scan.o
	r.checksWidth = o.Mode == options.Strict || f.Dialect.MultiLine || !o.Pruning || fields == len(r.scan.fields)
}

func (r *rowSink) Visit(in convert.Input, lines int64) error {
	s := r.scan
	if s.o.RefuseDoubled && in.SelfEscaped {
		return fmt.Errorf(`%s has "" inside quotes, %s: set the option escape to '"'`, r.file.Name(), format.UnlikeSpark)
	}
	in.QuotesProtect = !s.o.Spark && isWritten(r.file.File)
	r.batch.Input, r.rows, r.loaded = in, in.Rows, r.loaded[:0]
	for n := range r.outputs {
		r.outputs[n].isLoaded = false
	}
	wanted := s.limit - r.given - r.kept
	if s.limit != pushdown.NoLimit && s.o.Mode != options.DropMalformed && len(r.steps) == 0 {
		r.rows = r.rows[:min(int64(len(r.rows)), max(wanted, 0))]
	}
	// The rows before a fatal fault are still converted, since the first error is the one to report.
	fatal := r.cutAtFatalFault()
	r.scanned += int64(len(r.rows))
	r.bytes += int64(len(in.Text()))

	r.applyFilters()
	growth := 1.1 * float64(r.expected) / float64(r.bytes)
	for n := range r.outputs {
		out := &r.outputs[n]
		if out.builder.Growth = growth; out.role == fromField {
			r.load(n, out.builder.Room(len(r.rows)))
		}
	}
	if err := r.applyMode(lines); err != nil {
		return err
	}
	if fatal != nil {
		return r.file.Refuse(in.Block, lines, fatal)
	}
	r.appendRows(lines)
	if s.limit != pushdown.NoLimit && int64(len(r.rows)) >= wanted {
		return split.ErrEnough
	}
	return nil
}

// load converts a column for the rows that are still in, unless that has been done.
func (r *rowSink) load(n int, room []int64) {
	out, v := &r.outputs[n], &r.batch.Vectors[n]
	if out.isLoaded {
		return
	}
	out.isLoaded, r.loaded = true, append(r.loaded, n)
	out.converter.Convert(r.batch.Input, r.rows, r.file.places[out.place], v, room)
	r.converted += int64(len(r.rows))
	if r.scan.o.Mode == options.FailFast && r.checksWidth {
		r.markMissing(r.file.places[out.place], v)
	}
}

// applyFilters runs first the step that has lately dropped the most rows for its cost.
func (r *rowSink) applyFilters() {
	slices.SortStableFunc(r.steps, func(a, b rankedStep) int {
		return cmp.Compare(b.dropped/b.tested/b.cost, a.dropped/a.tested/a.cost)
	})
	for i := range r.steps {
		step, before := &r.steps[i], len(r.rows)
		if before == 0 {
			return
		}
		for _, n := range step.Columns {
			r.load(n, nil)
		}
		r.places = step.Keep(&r.batch, before, r.places)
		r.keepPlaces()
		const memory = 0.8
		step.tested, step.dropped = memory*step.tested+float64(before), memory*step.dropped+float64(before-len(r.rows))
	}
}

// keepPlaces drops the rows that r.places doesn't list.
func (r *rowSink) keepPlaces() {
	if len(r.places) == len(r.rows) {
		return
	}
	kept := slices.Grow(r.ownRows[:0], len(r.places))[:len(r.places)]
	for i, place := range r.places {
		kept[i] = r.rows[place]
	}
	r.rows, r.ownRows = kept, kept
	for _, n := range r.loaded {
		r.batch.Vectors[n].Take(r.places)
	}
}

func (r *rowSink) appendRows(lines int64) {
	if len(r.rows) == 0 {
		return
	}
	in := r.batch.Input
	r.kept, r.size = r.kept+int64(len(r.rows)), 0
	for n := range r.outputs {
		out, v := &r.outputs[n], &r.batch.Vectors[n]
		switch out.role {
		case fromLineNum:
			v.SetValues(in.AppendLines(v.Values[:0], r.rows, lines+1))
		case fromRecord:
			r.setCorruptRecords(v)
		}
		out.builder.Append(in, v)
		r.size += int64(out.builder.Size())
	}
}

func (r *rowSink) Full() bool { return r.size >= maxBatchSize }

func (r *rowSink) Flush(lines int64) error {
	defer r.Reset()
	s := r.scan
	s.Scanned.Add(r.scanned)
	s.Dropped.Add(r.scanned - r.kept)
	s.Converted.Add(r.converted)
	s.Parsed.Add(r.bytes)
	if r.kept == 0 {
		return nil
	}
	r.given += r.kept
	arrays := make([]arrow.Array, len(r.outputs))
	for n, out := range r.outputs {
		if out.role == fromLineNum {
			out.builder.AddToAll(lines)
		}
		arrays[n] = out.builder.Finish()
	}
	batch := array.NewRecordBatch(s.output, arrays, r.kept)
	for _, a := range arrays {
		a.Release()
	}
	return r.emit(batch)
}

func (r *rowSink) Reset() {
	for _, out := range r.outputs {
		out.builder.Reset()
	}
	r.tally = tally{}
}
