package filter

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/source"
)

// A spanMatcher tests the bytes of spans. data has index.Pad bytes around each.
type spanMatcher interface {
	matchSpans(b *index.Block, data []byte, spans []index.Span, out []uint8)
}

// A textTest runs on fields as they lie in the block. Doubled quotes can change an answer only if a
// constant holds a quote, so only then are they made single first.
type textTest struct {
	spanMatcher
	inConstants [256]bool
}

func textMatcher(f source.Filter) matcher {
	t := &textTest{}
	var constants [][]byte
	for _, constant := range f.Values {
		text, ok := constant.([]byte)
		if s, isString := constant.(string); isString {
			text = []byte(s)
		} else if !ok {
			return nil
		}
		for _, c := range text {
			t.inConstants[c] = true
		}
		constants = append(constants, text)
	}
	switch f.Op {
	case source.Equal, source.In:
		t.spanMatcher = newTextSet(constants)
	case source.StartsWith, source.EndsWith:
		t.spanMatcher = &affix{constants[0], f.Op == source.EndsWith}
	case source.Contains:
		t.spanMatcher = newNeedle(constants[0])
	default:
		accepts, ok := orders(f.Op)
		if !ok {
			return nil
		}
		t.spanMatcher = &textOrder{constants[0], accepts}
	}
	return t
}

func (t *textTest) match(in convert.Input, v *convert.Vector, out []uint8) {
	if t.inConstants[in.Dialect.Quote] {
		convert.Undouble(in, v)
	}
	t.matchSpans(in.Block, in.Data[:cap(in.Data)], v.Spans, out[:len(v.Spans)])
}

// firstBytes returns up to eight bytes from the start of data, of which n count.
func firstBytes(data []byte, n uint32) uint64 {
	return binary.LittleEndian.Uint64(data) &^ (math.MaxUint64 << (8 * min(n, 8)))
}

func padded(text []byte) []byte { return append(bytes.Clone(text), make([]byte, 8)...) }

// A sketch is a text's length and its first and last eight bytes: all of it, up to 16 bytes.
type sketch struct{ first, last, size uint64 }

// sketchMasks say which of those bytes count, by a text's length up to 15. Go would make a branch of min.
var sketchMasks = func() (masks [16][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, -uint64(bit(n > 8))}
	}
	return masks
}()

// sketchOf needs eight bytes of data on each side of the span.
func sketchOf(data []byte, s index.Span) sketch {
	n := s.End - s.Start
	masks, base := &sketchMasks[(uint8(n)|-bit(n > 15))&15], unsafe.Pointer(unsafe.SliceData(data))
	return sketch{*(*uint64)(unsafe.Add(base, s.Start)) & masks[0], *(*uint64)(unsafe.Add(base, s.End-8)) & masks[1], uint64(n)}
}

// A textSet matches the texts of an IN list. Its table is like a valueSet's, but of sketches.
type textSet struct {
	slots []textSlot
	shift uint
	all   map[string]struct{}
}

type textSlot struct {
	sketch
	// doubt has 1 if a text with this sketch may be another, and 2 if one with another sketch may be a member.
	doubt uint8
	used  bool
}

func newTextSet(texts [][]byte) *textSet {
	size := tableBits(len(texts))
	s := &textSet{make([]textSlot, 1<<size), uint(64 - size), map[string]struct{}{}}
	for i := range s.slots {
		s.slots[i].size = math.MaxUint64
	}
	for _, text := range texts {
		s.all[string(text)] = struct{}{}
		p := sketchOf(padded(append(make([]byte, 8), text...)), index.Span{Start: 8, End: uint32(8 + len(text))})
		slot := &s.slots[p.hash()>>s.shift]
		slot.doubt |= bit(p.size > 16) | 2*bit(slot.used && slot.sketch != p)
		slot.sketch, slot.used = p, true
	}
	return s
}

func (p sketch) hash() uint64 { return (p.first ^ bits.RotateLeft64(p.last, 29) + p.size) * golden }

func (s *textSet) matchSpans(_ *index.Block, data []byte, spans []index.Span, out []uint8) {
	for i := s.matchSketches(data, spans, out); i < len(spans); i += 1 + s.matchSketches(data, spans[i+1:], out[i+1:]) {
		_, found := s.all[string(data[spans[i].Start:spans[i].End])]
		out[i] = bit(found)
	}
}

// matchSketches counts the spans that come before any whose sketch leaves a doubt. It makes no call, so that
// its variables stay in registers.
func (s *textSet) matchSketches(data []byte, spans []index.Span, out []uint8) int {
	slots, shift, out := unsafe.Pointer(&s.slots[0]), s.shift&63, out[:len(spans)]
	for i, span := range spans {
		p := sketchOf(data, span)
		slot := (*textSlot)(unsafe.Add(slots, p.hash()>>shift*uint64(unsafe.Sizeof(textSlot{}))))
		same := bit((p.first^slot.first)|(p.last^slot.last)|(p.size^slot.size) == 0)
		if out[i] = same; slot.doubt&(same|2) != 0 {
			return i
		}
	}
	return len(spans)
}

// An affix matches a prefix or a suffix.
type affix struct {
	text  []byte
	atEnd bool
}

func (a *affix) matchSpans(_ *index.Block, data []byte, spans []index.Span, out []uint8) {
	n := uint32(len(a.text))
	want := firstBytes(padded(a.text), n)
	for i, s := range spans {
		at := s.Start
		if a.atEnd {
			at = s.End - min(n, s.End-s.Start)
		}
		out[i] = bit(firstBytes(data[at:], n) == want) & bit(s.End-s.Start >= n)
		if n > 8 && out[i] == 1 {
			out[i] = bit(bytes.Equal(data[at:at+n], a.text))
		}
	}
}

// A textOrder matches the texts that come before or after one.
type textOrder struct {
	text    []byte
	accepts [3]uint8
}

func (o *textOrder) matchSpans(_ *index.Block, data []byte, spans []index.Span, out []uint8) {
	for i, s := range spans {
		out[i] = o.accepts[bytes.Compare(data[s.Start:s.End], o.text)+1]
	}
}

// A needle matches the texts that contain it.
type needle struct {
	text []byte
	head [32]byte // the start of text, for a vector to load
}

func newNeedle(text []byte) *needle {
	n := &needle{text: text}
	copy(n.head[:], text)
	return n
}

// A Search returns where a text first lies within data[from:to], or to if it doesn't. data must have
// index.Pad more bytes.
type Search func(data []byte, from, to int) int

// NewSearch returns the search for a text that isn't empty.
func NewSearch(text []byte) Search { return newNeedle(text).find }

// matchSpans searches the block itself where the spans lie close together: one search then answers
// for every span up to its hit.
func (n *needle) matchSpans(b *index.Block, data []byte, spans []index.Span, out []uint8) {
	const closeTogether = 512
	dense, size := len(b.Text()) <= closeTogether*len(spans), len(n.text)
	hit := -1
	clear(out)
	for i := 0; i < len(spans); i++ {
		s := spans[i]
		start, end := int(s.Start), int(s.End)
		switch {
		case size == 0 || end-start < size:
			out[i] = bit(size == 0)
		case dense && b.InText(s):
			if hit < start {
				hit = n.find(data, start, b.End)
			}
			if out[i] = bit(hit+size <= end); out[i] == 0 {
				i += endingBefore(spans[i+1:], uint32(min(hit+size, b.End+1)))
			}
		default:
			out[i] = bit(n.find(data, start, end) < end)
		}
	}
}

// endingBefore counts the first spans that end before a place.
func endingBefore(spans []index.Span, place uint32) (n int) {
	for rest := spans; len(rest) >= 4 && max(rest[0].End, rest[1].End, rest[2].End, rest[3].End) < place; rest = rest[4:] {
		n += 4
	}
	return n
}

// findPortable returns where the needle first lies within data[from:to], or to if it doesn't.
func (n *needle) findPortable(data []byte, from, to int) int {
	if i := bytes.Index(data[from:to], n.text); i >= 0 {
		return from + i
	}
	return to
}
