package detect

import (
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// A surveyor is one goroutine's share of a survey. It guides its own parser, to the values that either it
// or a scan wants.
type surveyor struct {
	*Request
	reader *blocks.Reader
	row    *shape
	scan   tape.Guide
	// paths are by ID, and verdicts by tag and then by sign.
	paths    []path
	verdicts []verdict
	fields   int
	task     *task
	// hasNews says that the shapes have learned from a value, and hasNewKeys that they have gained a member.
	hasNews, hasNewKeys bool
	text                []byte
}

// A path has a nil shape if only the scan wants its values, and Skip if the scan doesn't.
type path struct {
	*shape
	scanned tape.ID
}

type verdict struct {
	// known is the size below which a value would tell nothing new.
	known uint32
	// tag is the scan's.
	tag  uint32
	adds tally
}

// A tally has in its low half the bytes of the entries that a scan wants, and in its high half a count of rows.
type tally uint64

const entrySize = int(unsafe.Sizeof(tape.Entry{}))

func (t tally) entries() int { return int(uint32(t)) / entrySize }
func (t tally) rows() int64  { return int64(t >> 32) }

// newSurveyor is given a nil scan if there is none.
func newSurveyor(req *Request, scan tape.Guide, newReader func(tape.Guide) *blocks.Reader) *surveyor {
	s := &surveyor{Request: req, scan: scan, row: newShape(0, nil), task: &task{}}
	if s.reader = newReader(s); scan == nil {
		s.idOf(s.row, tape.Skip)
	} else {
		s.idOf(s.row, tape.Row)
	}
	return s
}

func newShape(depth int, stated []Time) *shape {
	return &shape{depth: depth, opaque: depth > maxTypeDepth, stated: stated, times: slices.Clone(stated), members: map[string]*shape{}}
}

func (s *surveyor) idOf(sh *shape, scanned tape.ID) tape.ID {
	if sh == nil && scanned == tape.Skip {
		return tape.Skip
	}
	s.paths = append(s.paths, path{sh, scanned})
	var adds tally
	if scanned != tape.Skip {
		adds = tally(entrySize)
	}
	if sh == s.row {
		adds += 1 << 32
	}
	for kind := range uint32(tape.Kinds) {
		v := verdict{tag: uint32(scanned)*tape.Kinds + kind, adds: adds}
		s.verdicts = append(s.verdicts, v, v)
	}
	return tape.ID(len(s.paths) - 1)
}

// Pairs finds no maps of its own. The scan's are in columns whose types are stated, and so opaque.
func (s *surveyor) Pairs(object tape.ID) (keys, values tape.ID) {
	if holder := s.paths[object]; holder.scanned != tape.Skip {
		keys, values = s.scan.Pairs(holder.scanned)
		return s.idOf(nil, keys), s.idOf(nil, values)
	}
	return tape.Skip, tape.Skip
}

func (s *surveyor) Member(object tape.ID, key []byte) tape.ID {
	holder, scanned := s.paths[object], tape.Skip
	if holder.scanned != tape.Skip {
		scanned = s.scan.Member(holder.scanned, key)
	}
	if holder.shape == nil || holder.opaque {
		return s.idOf(nil, scanned)
	}
	member := s.member(holder.shape, key)
	if member != nil && member.unused {
		member = nil
	}
	return s.idOf(member, scanned)
}

// member returns nil past the limit.
func (s *surveyor) member(holder *shape, key []byte) *shape {
	member := holder.members[string(key)]
	if member != nil {
		return member
	} else if s.fields++; s.fields > maxFields {
		return nil
	}
	switch name := string(key); {
	case holder != s.row:
		member = newShape(holder.depth+1, holder.stated)
	case s.Use.Allows(name):
		member = newShape(1, s.Times(name))
		member.opaque = s.IsStated(name)
	default:
		member = &shape{unused: true, facts: facts{first: position{task: math.MaxInt64}}}
	}
	holder.members[string(key)], s.hasNewKeys = member, true
	return member
}

func (s *surveyor) Element(array tape.ID) tape.ID {
	holder, scanned := s.paths[array], tape.Skip
	if holder.scanned != tape.Skip {
		scanned = s.scan.Element(holder.scanned)
	}
	if array == tape.Row || holder.shape == nil || holder.opaque {
		return s.idOf(nil, scanned)
	}
	if holder.element == nil {
		holder.element = newShape(holder.depth+1, holder.stated)
	}
	return s.idOf(holder.element, scanned)
}

// read calls visit after it has noted each block.
func (s *surveyor) read(ctx context.Context, t *task, visit func() error) error {
	if t.number <= s.task.number { // any value may then come before those like it
		for i := range s.verdicts {
			s.verdicts[i].known = 0
		}
	}
	s.task = t
	r, cut := s.reader, blocks.Range{Place: tape.InValues}
	return r.Read(ctx, t.file, t.Range, func() error {
		for _, f := range r.Faults {
			if !s.Lenient || f.Fatal && !s.Listing {
				return r.Refuse(ctx, f)
			}
		}
		if s.fields > maxFields {
			return fmt.Errorf("%s has more than %d different keys, which is the limit; if some are data, declare their column "+
				"as a MAP, in a column list or with the option column.NAME.type", t.file.Name(), maxFields)
		}
		s.note()
		if r.Seeks && r.Next != tape.InLines {
			if last := len(t.cuts) - 1; last < 0 || cut.From-t.cuts[last].From >= s.Spec.RangeSize && cut.From < r.Offset(r.End) {
				t.cuts = append(t.cuts, cut)
			}
			cut = blocks.Range{From: r.Offset(r.End), Place: r.Next}
			t.cuts[len(t.cuts)-1].To = cut.From
		}
		return visit()
	})
}

// note learns from the block's entries, and leaves in their place those of the scan.
func (s *surveyor) note() {
	r, passed := s.reader, tally(0)
	for read := 0; ; read++ {
		if read, passed = passKnown(r.Entries, read, passed, &s.verdicts[0], &r.Data[0]); read == len(r.Entries) {
			r.Entries, s.task.rows = r.Entries[:passed.entries()], s.task.rows+passed.rows()
			return
		}
		e := r.Entries[read]
		v := &s.verdicts[placeOfVerdict(e.Tag(), r.Data[:cap(r.Data)][e.Start])] // an unclosed array's starts where the text ends
		v.known, r.Entries[passed.entries()] = s.learn(e), e.WithTag(v.tag)
		passed += v.adds
	}
}

// passKnown goes from entries[read] up to the first that may be news, and moves the scan's to the front. Kinds
// come in any order, so nothing here branches on them. It checks no bounds, to spare time.
//
//go:noinline
func passKnown(entries []tape.Entry, read int, passed tally, verdicts *verdict, data *byte) (int, tally) {
	first := unsafe.Pointer(unsafe.SliceData(entries))
	for at, end := read*entrySize, len(entries)*entrySize; at < end; at += entrySize {
		e := *(*tape.Entry)(unsafe.Add(first, at))
		place := placeOfVerdict(e.Tag(), *(*byte)(unsafe.Add(unsafe.Pointer(data), e.Start)))
		v := (*verdict)(unsafe.Add(unsafe.Pointer(verdicts), place*unsafe.Sizeof(verdict{})))
		if e.End-e.Start >= v.known {
			return at / entrySize, passed
		}
		*(*tape.Entry)(unsafe.Add(first, uint32(passed))) = e.WithTag(v.tag)
		passed += v.adds
	}
	return len(entries), passed
}

// placeOfVerdict tells an integer's sign by its first byte, since a minus comes before the digits.
func placeOfVerdict(tag uint32, first byte) uintptr {
	return 2*uintptr(tag) + uintptr((uint64(first)-'0')>>63)
}

// safeDigits is the longest integer that is sure to fit a BIGINT.
const safeDigits = 18

// learn returns the size below which another such value would tell nothing new.
func (s *surveyor) learn(e tape.Entry) (known uint32) {
	sh, kind, known := s.paths[e.ID()].shape, e.Kind(), uint32(math.MaxUint32)
	if sh == nil {
		return known
	}
	before, times := sh.facts, len(sh.times)
	if at := (position{int64(s.task.number), s.reader.Offset(int(e.Start))}); sh.kinds == 0 || at.compare(sh.first) < 0 {
		sh.first = at
	}
	if s.LikeSpark && kind == tape.String && e.Start == e.End {
		kind, known = tape.Null, 1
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
		sh.vast, known = sh.vast || len(text) > maxDigits, safeDigits+1
	case kind.IsString() && len(sh.times) > 0:
		s.text, known = s.reader.AppendText(s.text[:0], e), 0
		sh.times = slices.DeleteFunc(sh.times, func(t Time) bool {
			_, ok := t.Pattern.Parse(s.text)
			return !ok
		})
	}
	s.hasNews = s.hasNews || sh.facts != before || len(sh.times) != times
	return known
}
