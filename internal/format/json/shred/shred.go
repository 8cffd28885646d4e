package shred

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/column/filter"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/source"
)

// A Plan says what to make of rows.
type Plan struct {
	// Needed is cut from Fields, which are all the table's.
	Fields, Needed []arrow.Field
	Filters        []source.Filter
	// Spell gives a format within one of the table's columns its pattern and its zone.
	Spell     func(column string, f *convert.Format)
	Allocator memory.Allocator
	// LikeSpark asks for keys of exactly their fields' names, values of their types' own kinds, and a STRING's JSON as it is written.
	LikeSpark bool
}

// A Shredder builds one batch at a time, and is the guide of the parser that feeds it. For some rows,
// the calls are perhaps Thin, then Take, Filter, Convert, perhaps Drop or SetRecords, and Append.
type Shredder struct {
	Plan
	// Growth is how many times its present size the batch is expected to reach.
	Growth float64
	// Converted counts the values that were converted.
	Converted int64
	// Unlike, for a plan that is LikeSpark, is a misfit of the last Convert that may not be a null in Spark.
	Unlike *Misfit

	root    *column
	columns []*column // each before its children
	byID    []*column
	tested  []*column // by their number in steps
	steps   []step
	batch   filter.Batch
	thinner

	block *tape.Block
	// rows are the places in the root's cells of the rows that are still in.
	rows []uint32

	places         []uint32
	spans, escaped []index.Span
	ends           []int32
	odd, unfit     []uint32
	misfits        []Misfit
}

// New returns a shredder for types that [CheckType] allows.
func New(plan Plan) *Shredder {
	s := &Shredder{Plan: plan}
	s.root = s.newColumn(arrow.Field{Type: arrow.StructOf(plan.Needed...)}, arrow.StructOf(plan.Fields...), nil, "")
	s.planFilters()
	s.planThinning()
	return s
}

// Take starts on the first rows, up to most, of some of a block's entries, and returns the rest. It
// takes fewer of a wide table, whose rows may be short and yet have a cell in every column.
func (s *Shredder) Take(b *tape.Block, entries []tape.Entry, most int64) (rest []tape.Entry) {
	const maxCells = 1 << 20
	s.block = b
	rest = s.sort(entries, int(min(most, int64(maxCells/len(s.columns)+1))))
	s.root.complete()
	s.rows = everyPlace(s.rows, len(s.root.cells))
	return rest
}

// Len is the number of rows that are still in.
func (s *Shredder) Len() int { return len(s.rows) }

// Row returns the entry of one of those.
func (s *Shredder) Row(i int) tape.Entry { return s.root.cells[s.rows[i]] }

// A Misfit is a row that is Broken, or the first value of a row that doesn't fit its column.
type Misfit struct {
	// Row is a place among the rows that are still in.
	Row   int
	Value tape.Entry
	in    *column
}

// Convert converts the rows that are still in, and returns the misfits in order.
func (s *Shredder) Convert() []Misfit {
	s.load(s.root, s.rows)
	s.misfits = s.misfits[:0]
	for _, c := range s.columns {
		for i := range c.vector.With(convert.Bad) {
			value := c.cells[c.chosen[i]]
			row := sort.Search(len(s.rows), func(row int) bool { return s.Row(row).Start > value.Start }) - 1
			s.misfits = append(s.misfits, Misfit{row, value, c})
		}
	}
	s.Unlike = nil
	if i := slices.IndexFunc(s.misfits, s.isUnlikeSpark); i >= 0 {
		m := s.misfits[i]
		s.Unlike = &m
	}
	// A map comes after its keys, since a bad key says more.
	slices.SortStableFunc(s.misfits, func(a, b Misfit) int {
		return cmp.Or(a.Row-b.Row, a.rank()-b.rank(), cmp.Compare(a.Value.Start, b.Value.Start))
	})
	return slices.CompactFunc(s.misfits, func(a, b Misfit) bool { return a.Row == b.Row })
}

func (m Misfit) rank() int {
	if m.in.Type.ID() == arrow.MAP && m.Value.Kind() == tape.Object {
		return 1
	}
	return 0
}

func (s *Shredder) isUnlikeSpark(m Misfit) bool {
	kind := m.Value.Kind()
	if !s.LikeSpark || kind == tape.Broken {
		return false
	}
	for c := m.in; c.parent != nil; c = c.parent {
		if c.parent.items != nil { // Spark drops more than the one item
			return true
		}
	}
	if m.IsRepeated() {
		return true
	}
	text := s.block.Source(m.Value)
	switch {
	case m.in.nests != tape.Null:
		return false
	case m.in.kind == convert.Decimal:
		return kind.IsString() && bytes.ContainsRune(text, ',')
	case m.in.kind == convert.Float || m.in.kind == convert.Double:
		return kind == tape.Real || kind.IsString() && nonFinite.Match(text)
	case m.in.Type.ID() == arrow.INT8:
		return kind == tape.Integer // Spark takes up to 255
	}
	return m.in.kind.IsTime() && (kind == tape.Integer || kind.IsString() && startsAsTime.Match(text))
}

var (
	nonFinite    = regexp.MustCompile(`^"[+-]?(NaN|INF|Infinity)"$`)
	startsAsTime = regexp.MustCompile(`^"\s*([+-]?\d+\s*"|\d{4}-\d\d?\s*"|T?\d\d?:)`)
)

// IsRepeated reports whether the fault is a key that comes twice.
func (m Misfit) IsRepeated() bool { return m.Value.Kind() == repeated || m.rank() == 1 }

// Column returns the value's field, the name of the table's column that it is in, and its path from there.
func (m Misfit) Column() (f arrow.Field, top, path string) { return m.in.Field, m.in.top, m.in.path }

// Describe says what is wrong with a value.
func (s *Shredder) Describe(m Misfit) string {
	switch {
	case m.Value.Kind() == repeated:
		return "the object has this key twice"
	case m.IsRepeated():
		return "the map has a key twice"
	}
	value, typeName := convert.Excerpt(s.block.Source(m.Value)), source.FormatType(m.in.Field)
	if c := m.in.converter; c != nil && c.Pattern != nil {
		return fmt.Sprintf("%#q isn't a %s in the format '%s'", value, typeName, c.PatternText)
	}
	return fmt.Sprintf("%#q isn't a valid %s", value, typeName)
}

// Drop drops the rows of some misfits.
func (s *Shredder) Drop(misfits []Misfit) {
	kept := s.rows[:0]
	for i, row := range s.rows {
		if len(misfits) > 0 && misfits[0].Row == i {
			misfits = misfits[1:]
		} else {
			kept = append(kept, row)
		}
	}
	s.rows = kept
	s.root.unload()
	s.load(s.root, s.rows)
}

// Record returns the text of one of the rows that are still in, as UTF-8.
func (s *Shredder) Record(row int) []byte {
	return bytes.ToValidUTF8(s.block.Source(s.Row(row)), []byte("\ufffd"))
}

// SetRecords puts the text of each misfit's row in one of the needed columns, which is a STRING.
func (s *Shredder) SetRecords(column int, misfits []Misfit) {
	c := s.root.children[column]
	v := c.vector
	if c.mayPostpone = false; c.isPostponed {
		s.convert(c, false)
	}
	for _, m := range misfits {
		v.Spans[m.Row], v.Status[m.Row] = s.block.Add(s.Record(m.Row)), convert.Good
	}
}

// Append adds the converted rows to the batch, with null for each bad value, and returns its size in bytes.
func (s *Shredder) Append() (size int) {
	for _, c := range s.root.children {
		size += s.append(c)
	}
	return size
}

// Finish returns the batch's columns, for the caller to release, and starts another.
func (s *Shredder) Finish() []arrow.Array {
	defer s.Reset()
	arrays := make([]arrow.Array, len(s.root.children))
	for i, c := range s.root.children {
		data := s.finish(c)
		arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	return arrays
}

// Reset drops the batch.
func (s *Shredder) Reset() {
	for _, c := range s.columns {
		if c.valid, c.offsets, c.rows, c.absent = c.valid[:0], c.offsets[:0], 0, 0; c.builder != nil {
			c.builder.Reset()
		}
	}
}
