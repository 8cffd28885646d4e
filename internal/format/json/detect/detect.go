// Package detect finds the columns of JSON files from every row, on several cores.
package detect

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/values/javatime"
)

// maxFields is the most keys that are told apart, at all depths together.
const maxFields = 100_000

// maxDigits is the precision of the widest DECIMAL.
const maxDigits = 38

// A Time is a pattern that the user has stated, and the type of a field whose strings all match it.
type Time struct {
	Type    arrow.DataType
	Pattern *javatime.Pattern
}

// A Request says what to look at.
type Request struct {
	Spec    *blocks.Spec
	Files   []format.File
	Threads int
	// Use tells the columns whose types matter. The others are STRING, and in no particular order.
	Use scan.ColumnUse
	// IsStated tells the columns whose types are known, and Times gives a column's patterns.
	IsStated func(column string) bool
	Times    func(column string) []Time
	// Lenient passes over the broken rows that it can, and Listing also over the rest of a file where it can't.
	Lenient, Listing bool
	// EveryKey asks for a struct even of an object that would be read as text for its empty key.
	EveryKey bool
	// PrefersBigint asks for BIGINT even of integers with and without a sign.
	PrefersBigint bool
	// Keep says that a scan in this process is to follow.
	Keep bool
}

// A Finding is what the files hold.
type Finding struct {
	Fields       []arrow.Field
	Rows, Broken int64
	// Ranges has, by path, the ranges of files that can't be cut blindly.
	Ranges map[string][]blocks.Range

	row *shape
}

// Kinds lists in order those, other than Null, that a column or a field of its structs has in the files.
func (f *Finding) Kinds(path []string) (kinds []tape.Kind) {
	s := f.row
	for _, name := range path {
		keys := s.keys()
		i := slices.Index(names(keys), name)
		if i < 0 || s.members[keys[i]].opaque {
			return nil
		}
		s = s.members[keys[i]]
	}
	for kind := tape.Null + 1; kind < tape.Broken; kind++ {
		if s.kinds>>kind&1 != 0 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

type task struct {
	file format.File
	blocks.Range
	// err is kept here, so that the one which is reported doesn't depend on timing.
	err  error
	cuts []blocks.Range
}

// Columns reads the files.
func Columns(ctx context.Context, req Request) (*Finding, error) {
	var tasks []task
	for _, f := range req.Files {
		ranges, err := req.Spec.Split(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, r := range ranges {
			tasks = append(tasks, task{file: f, Range: r})
		}
	}
	surveyors := make([]*surveyor, max(min(req.Threads, len(tasks)), 1))
	var next atomic.Int64
	var group sync.WaitGroup
	for i := range surveyors {
		group.Go(func() {
			s := newSurveyor(&req)
			surveyors[i] = s
			for s.task = next.Add(1) - 1; s.task < int64(len(tasks)); s.task = next.Add(1) - 1 {
				if tasks[s.task].err = s.read(ctx, &tasks[s.task]); tasks[s.task].err != nil {
					next.Store(int64(len(tasks)))
				}
			}
		})
	}
	group.Wait()

	found := &Finding{Ranges: map[string][]blocks.Range{}}
	for _, t := range tasks {
		if t.err != nil {
			return nil, t.err
		} else if len(t.cuts) > 1 {
			found.Ranges[t.file.Path] = t.cuts
		}
	}
	var row *shape
	for _, s := range surveyors {
		row, found.Rows, found.Broken = merge(row, s.shapes[tape.Row]), found.Rows+s.rows, found.Broken+s.broken
	}
	keys := row.keys()
	if req.Use != nil && !slices.Equal(keys, names(keys)) {
		req.Use = nil // for names depend on the order of all the keys
		return Columns(ctx, req)
	}
	found.Fields, found.row = row.fields(keys, &req), row
	return found, nil
}

// A surveyor is one goroutine's share of the work. It guides its own parser.
type surveyor struct {
	*Request
	reader *blocks.Reader
	shapes []*shape // by ID
	// known has, by tag and then by sign, the size below which a value would tell nothing new.
	known        []uint64
	fields       int
	task         int64
	rows, broken int64
	text         []byte
}

func newSurveyor(req *Request) *surveyor {
	s := &surveyor{Request: req}
	if req.Keep {
		s.reader = req.Spec.NewKeeper(s)
	} else {
		s.reader = req.Spec.NewReader(s)
	}
	s.add(&shape{})
	return s
}

func (s *surveyor) add(sh *shape) *shape {
	sh.id, sh.members, sh.opaque = tape.ID(len(s.shapes)), map[string]*shape{}, sh.opaque || sh.depth > maxTypeDepth
	s.shapes, s.known = append(s.shapes, sh), append(s.known, make([]uint64, 2*tape.Kinds)...)
	return sh
}

func (*surveyor) Pairs(tape.ID) (keys, values tape.ID) { return tape.Skip, tape.Skip }

func (s *surveyor) Member(object tape.ID, key []byte) tape.ID {
	holder := s.shapes[object]
	member := holder.members[string(key)]
	if member != nil {
		return member.id
	} else if holder.opaque {
		return tape.Skip
	} else if s.fields++; s.fields > maxFields {
		return tape.Skip
	}
	switch name := string(key); {
	case object != tape.Row:
		member = s.inside(holder)
	case s.Use.Allows(name):
		member = s.add(&shape{depth: 1, opaque: s.IsStated(name), stated: s.Times(name)})
	default:
		member = &shape{id: tape.Skip, first: position{task: math.MaxInt64}}
	}
	member.times, holder.members[string(key)] = slices.Clone(member.stated), member
	return member.id
}

func (s *surveyor) Element(array tape.ID) tape.ID {
	holder := s.shapes[array]
	if array == tape.Row || holder.opaque {
		return tape.Skip
	}
	if holder.element == nil {
		holder.element = s.inside(holder)
	}
	return holder.element.id
}

func (s *surveyor) inside(holder *shape) *shape {
	return s.add(&shape{depth: holder.depth + 1, stated: holder.stated, times: slices.Clone(holder.stated)})
}

func (s *surveyor) read(ctx context.Context, t *task) error {
	r, cut := s.reader, blocks.Range{Place: tape.InValues}
	return r.Read(ctx, t.file, t.Range, func() error {
		for _, f := range r.Faults {
			if !s.Lenient || f.Fatal && !s.Listing {
				return r.Refuse(ctx, f)
			}
			s.broken++
		}
		if s.fields > maxFields {
			return fmt.Errorf("%s has more than %d different keys, which is the limit; if some are data, declare their column "+
				"as a MAP, in a column list or with the option column.NAME.type", t.file.Name(), maxFields)
		}
		s.note(r.Entries)
		if r.Seeks && r.Next != tape.InLines {
			if last := len(t.cuts) - 1; last < 0 || cut.From-t.cuts[last].From >= s.Spec.RangeSize && cut.From < r.Offset(r.End) {
				t.cuts = append(t.cuts, cut)
			}
			cut = blocks.Range{From: r.Offset(r.End), Place: r.Next}
			t.cuts[len(t.cuts)-1].To = cut.From
		}
		return nil
	})
}

// safeDigits is the longest integer that is sure to fit a BIGINT.
const safeDigits = 18

func (s *surveyor) note(entries []tape.Entry) {
	for {
		n, rows := countKnown(entries, s.known, s.reader.Data[:cap(s.reader.Data)])
		if s.rows += rows; n == len(entries) {
			return
		}
		s.noteNews(entries[n])
		entries = entries[n+1:]
	}
}

// countKnown counts the entries before the first that may be news, and the rows up to and with it.
// Kinds come in any order, so nothing here branches on them.
//
//go:noinline
func countKnown(entries []tape.Entry, known []uint64, data []byte) (n int, rows int64) {
	for i, e := range entries {
		if rows += int64((e.Tag() - tape.Kinds) >> 31); uint64(e.End-e.Start) >= known[placeInKnown(e, data)] {
			return i, rows
		}
	}
	return len(entries), rows
}

func placeInKnown(e tape.Entry, data []byte) uint32 {
	return 2*e.Tag() + (uint32(data[e.Start]^'-')-1)>>31
}

func (s *surveyor) noteNews(e tape.Entry) {
	sh, kind := s.shapes[e.ID()], e.Kind()
	if sh.kinds == 0 {
		sh.first = position{s.task, s.reader.Offset(int(e.Start))}
	}
	sh.kinds |= 1 << kind
	switch {
	case kind == tape.Integer:
		text := s.reader.Source(e)
		limit := "9223372036854775807"
		if text[0] == '-' {
			text, limit, sh.signed = text[1:], "9223372036854775808", true
		} else {
			sh.unsigned = true
		}
		sh.wide = sh.wide || len(text) > len(limit) || len(text) == len(limit) && string(text) > limit
		sh.vast = sh.vast || len(text) > maxDigits
	case kind.IsString() && len(sh.times) > 0:
		s.text = s.reader.AppendText(s.text[:0], e)
		sh.times = slices.DeleteFunc(sh.times, func(t Time) bool {
			_, ok := t.Pattern.Parse(s.text)
			return !ok
		})
		return
	}
	known := &s.known[placeInKnown(e, s.reader.Data[:cap(s.reader.Data)])]
	if *known = math.MaxUint64; kind == tape.Integer {
		*known = safeDigits + 1
	}
}
