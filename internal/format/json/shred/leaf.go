package shred

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// A leaf is a column that holds no other.
type leaf struct {
	kind      convert.Kind
	converter *convert.Converter
	// instants, for a date or a timestamp, reads the spellings that converter refuses.
	instants  *convert.Converter
	clock     *clock
	isVariant bool
	builder   *convert.Builder
	// mayPostpone says that nothing looks at its texts on their way to the builder, and isPostponed that the
	// vector's still have their escapes.
	mayPostpone, isPostponed bool
	// hadNulls is about the cells that were last converted, which the next are likely to resemble.
	hadNulls bool
	// takes has a bit for each kind of value that may fit.
	takes uint
}

const everyKind = 1<<tape.Kinds - 1

func kindsInSpark(kind convert.Kind) uint {
	const texts, numbers = 1<<tape.String | 1<<tape.Escaped | 1<<tape.Unicode, 1<<tape.Integer | 1<<tape.Real
	switch {
	case kind == convert.Integer:
		return 1 << tape.Integer
	case kind == convert.Float || kind == convert.Double:
		return numbers
	case kind == convert.Boolean:
		return 1 << tape.Boolean
	case kind == convert.Decimal:
		return numbers | texts
	case kind.IsTime():
		return texts
	}
	return everyKind
}

func newLeaf(t arrow.DataType, mem memory.Allocator, spell func(*convert.Format)) leaf {
	l := leaf{kind: convert.KindOf(t), clock: clockOf(t)}
	if l.clock != nil {
		l.builder = convert.NewBuilder(l.clock.layout, mem)
		return l
	}
	f := convert.Format{Type: t, Style: convert.Declared, Zone: time.UTC}
	spell(&f)
	l.converter, l.builder = convert.New(f), convert.NewBuilder(t, mem)
	if l.kind.IsTime() && f.Pattern == nil {
		if f.Type = arrow.FixedWidthTypes.Timestamp_us; l.kind != convert.Timestamp {
			f.Zone = time.UTC
		}
		l.instants = convert.New(f)
	}
	return l
}

func (s *Shredder) input() convert.Input { return convert.Input{Block: &s.block.Block} }

// convert fills a leaf's vector from its chosen cells. If rough, it leaves the short escapes in strings
// as they are, and reports whether there were any.
func (s *Shredder) convert(c *column, rough bool) (escaped bool) {
	v, b := c.resetVector(), s.block
	isText := c.kind == convert.Text
	spans := sized(s.spans, len(c.chosen))
	if isText {
		v.Spans = sized(v.Spans, len(c.chosen))
		spans = v.Spans
	} else {
		s.spans = spans
	}
	// asIs has a bit for each kind whose text can be used where it lies.
	asIs := uint(1<<tape.String | 1<<tape.Boolean)
	if !isText {
		asIs |= 1<<tape.Integer | 1<<tape.Real
	} else if rough {
		asIs |= 1 << tape.Escaped
	}
	var kinds uint
	if !c.hadNulls {
		kinds = gather(spans, c.cells, c.chosen)
	}
	if c.hadNulls || kinds&(1<<tape.Null) != 0 {
		kinds = gatherWithNulls(spans, v.Status, c.cells, c.chosen)
	}
	if c.hadNulls = kinds&(1<<tape.Null) != 0; c.hadNulls {
		v.Seen = convert.Null
	}
	s.odd, s.unfit = s.odd[:0], s.unfit[:0]
	escapedKinds := (1<<tape.Escaped | 1<<tape.Unicode) & c.takes
	odd := kinds &^ (asIs&c.takes | 1<<tape.Null)
	if c.isPostponed = false; odd&escapedKinds != 0 {
		places := placesOf(odd&escapedKinds, sized(s.odd, len(spans)), c.cells, c.chosen)
		// Unescaping a string that needs none takes longer than copying it.
		if c.isPostponed = c.mayPostpone && odd&^escapedKinds == 0 && 2*len(places) > len(spans); !c.isPostponed {
			s.unescape(spans, places)
		}
		s.odd, odd = places[:0], odd&^escapedKinds
	}
	if odd != 0 {
		s.odd = placesOf(odd, sized(s.odd, len(spans)), c.cells, c.chosen)
	}
	for _, i := range s.odd {
		switch e := c.cells[c.chosen[i]]; {
		case (c.kind == convert.Float || c.kind == convert.Double) && e.Kind() == tape.String && nonFinite.Match(b.Source(e)):
		case c.takes>>e.Kind()&1 == 0 || !e.Kind().IsString() && (!isText || e.Kind() == repeated):
			spans[i], s.unfit = index.Missing, append(s.unfit, i)
		case s.LikeSpark && !e.Kind().IsString():
			spans[i].End = e.Start + uint32(len(b.Source(e)))
		default:
			start := len(b.Data)
			b.Data = b.AppendText(b.Data, e)
			spans[i] = index.Span{Start: uint32(start), End: uint32(len(b.Data))}
		}
	}
	b.Data = slices.Grow(b.Data, index.Pad)
	for i := range spare {
		spans[:len(spans)+spare][len(spans)+i] = index.Missing
	}

	switch {
	case c.Type.ID() == arrow.BINARY:
		s.decodeBase64(v)
	case c.isVariant:
		s.requote(c)
	case c.clock != nil:
		c.clock.convert(s.input(), spans, v)
	case !isText:
		s.convertSpans(c, spans)
	}
	for _, i := range s.unfit {
		if c.kind != convert.Void {
			v.Mark(int(i), convert.Bad)
		}
	}
	s.Converted += int64(len(spans))
	return rough && kinds&(1<<tape.Escaped) != 0
}

// unescape puts the values of the strings at some places after the block's text, and moves their spans there.
func (s *Shredder) unescape(spans []index.Span, places []uint32) {
	b, size := s.block, 0
	s.escaped, s.ends = sized(s.escaped, len(places)), sized(s.ends, len(places))
	for n, i := range places {
		s.escaped[n], size = spans[i], size+spans[i].Len()
	}
	start := uint32(len(b.Data))
	b.Data = slices.Grow(b.Data, size+tape.UnescapeSlack+index.Pad)
	b.Data = b.Data[:b.Unescape(b.Data[:cap(b.Data)], len(b.Data), s.ends, s.escaped)]
	for n, i := range places {
		spans[i], start = index.Span{Start: start, End: uint32(s.ends[n])}, uint32(s.ends[n])
	}
}

// gather finds the spans of the chosen cells, and returns a bit for each of their kinds. Kinds come in
// any order, so neither it nor the next two branch on them. Each is small enough to stay in registers.
//
//go:noinline
func gather(spans []index.Span, cells []tape.Entry, chosen []uint32) (kinds uint) {
	spans = spans[:len(chosen)]
	for i, place := range chosen {
		e := cells[place]
		spans[i], kinds = index.Span{Start: e.Start, End: e.End}, kinds|1<<e.Kind()
	}
	return kinds
}

// gatherWithNulls also marks those.
//
//go:noinline
func gatherWithNulls(spans []index.Span, status []uint8, cells []tape.Entry, chosen []uint32) (kinds uint) {
	words, missing := unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(spans))), len(chosen)), uint64(index.Missing.Start)*(1<<32+1)
	status = status[:len(chosen)]
	for i, place := range chosen {
		e := &cells[place]
		kind, span := e.Kind(), uint64(e.Start)|uint64(e.End)<<32
		if kind == tape.Null {
			span = missing
		}
		words[i], status[i], kinds = span, statusOfKind[kind], kinds|1<<kind
	}
	return kinds
}

var statusOfKind = [tape.Kinds]uint8{tape.Null: convert.Null}

// placesOf lists the chosen cells that have one of some kinds.
//
//go:noinline
func placesOf(kinds uint, places []uint32, cells []tape.Entry, chosen []uint32) []uint32 {
	n := uint(0)
	for i, place := range chosen {
		places[n] = uint32(i)
		n += kinds >> cells[place].Kind() & 1
	}
	return places[:n]
}

// requote gives back its quotes to a string in a VARIANT, unless it holds JSON, as those that are written do.
func (s *Shredder) requote(c *column) {
	for i, place := range c.chosen {
		if e := c.cells[place]; e.Kind().IsString() && !json.Valid(s.block.Bytes(c.vector.Spans[i])) {
			c.vector.Spans[i] = index.Span{Start: e.Start - 1, End: e.End + 1}
		}
	}
}

func (s *Shredder) decodeBase64(v *convert.Vector) {
	b := s.block
	for i, span := range v.Spans {
		start := len(b.Data)
		decoded, err := base64.StdEncoding.AppendDecode(b.Data, b.Bytes(span))
		if b.Data, v.Spans[i] = decoded, (index.Span{Start: uint32(start), End: uint32(len(decoded))}); err != nil {
			v.Spans[i] = index.Missing
			v.Mark(i, convert.Bad)
		}
	}
	b.Data = slices.Grow(b.Data, index.Pad)
}

func (s *Shredder) convertSpans(c *column, spans []index.Span) {
	v, b := c.vector, s.block
	if c.kind == convert.TimestampNTZ && c.instants != nil && !s.LikeSpark { // the usual zone, which the kernel would refuse
		for i, span := range spans {
			if span.Len() > 1 && b.Data[span.End-1] == 'Z' {
				spans[i].End--
			}
		}
	}
	c.converter.ConvertSpans(s.input(), spans, v, nil)
	for i := range v.With(convert.Bad) {
		if s.LikeSpark && c.instants != nil && (c.kind == convert.TimestampNTZ || bytes.ContainsRune(b.Bytes(spans[i]), '/')) {
			continue
		}
		if low, high, ok := c.settle(bytes.TrimSpace(b.Bytes(spans[i])), c.cells[c.chosen[i]].Kind()); ok {
			if v.Values[i], v.Status[i] = low, convert.Good; len(v.High) > 0 {
				v.High[i] = high
			}
		}
	}
	for i := 0; c.kind == convert.Float && i < len(spans); i++ {
		if math.IsInf(math.Float64frombits(uint64(v.Values[i])), 0) && b.Data[spans[i].End-1] <= '9' {
			v.Values[i] = 0
			v.Mark(i, convert.Bad) // it is too large for a FLOAT
		}
	}
}

// settle reads what JSON allows beyond CSV: 2.0 and 1e3 as integers, booleans and numbers as each
// other, and a timestamp as a date or without its zone.
func (l *leaf) settle(text []byte, kind tape.Kind) (low, high int64, ok bool) {
	switch {
	case l.kind == convert.Boolean && (kind == tape.Integer || kind == tape.Real):
		digits, _, ok := tape.Digits(nil, text)
		return int64(min(len(digits), 1)), 0, ok
	case l.kind == convert.Boolean:
		place := slices.Index([]string{"f", "t", "no", "yes"}, strings.ToLower(string(text)))
		return int64(place & 1), 0, place >= 0
	case l.instants != nil:
		low, ok = l.settleTime(string(text))
		return low, 0, ok
	case !l.kind.IsNumber():
		return 0, 0, false
	case kind == tape.Boolean && text[0] == 't':
		text = []byte("1")
	case kind == tape.Boolean:
		text = []byte("0")
	default:
		text = bytes.ToLower(bytes.ReplaceAll(text, []byte("_"), nil))
	}
	if digits, power, ok := tape.Digits(nil, text); ok && l.kind == convert.Integer && power >= 0 && power < 19 {
		sign := "0"
		if text[0] == '-' {
			sign = "-0"
		}
		text = []byte(sign + string(digits) + strings.Repeat("0", power))
	}
	low, high, status := l.converter.Parse(text)
	return low, high, status == convert.Good
}

func (l *leaf) settleTime(text string) (int64, bool) {
	const dateSize = len("2006-01-02")
	if word, negative := strings.CutPrefix(text, "-"); strings.EqualFold(word, "infinity") { // as PostgreSQL and DuckDB have it
		value := int64(math.MaxInt64)
		if l.kind == convert.Date {
			value = math.MaxInt32
		}
		if negative {
			value = -value
		}
		return value, true
	}
	if len(text) > 4 && text[4] == '/' {
		text = strings.Replace(text, "/", "-", 2)
	}
	var late int64
	if day, rest, found := strings.Cut(text, "24:00:00"); found && len(day) == dateSize+1 && l.kind != convert.Date {
		text, late = day+"00:00:00"+rest, microsPerDay
	}
	value, _, status := l.instants.Parse([]byte(text))
	if status != convert.Good || l.kind == convert.Timestamp {
		return value + late, status == convert.Good
	}
	// The date and the time of day stay as they are written.
	if clock := strings.IndexAny(text, "T "); clock >= 0 && l.kind == convert.Date {
		text = text[:clock]
	} else if clock >= 0 {
		text = text[:len(text)-len(strings.TrimLeft(text[clock+1:], "0123456789:."))]
	}
	value, _, status = l.converter.Parse([]byte(text))
	return value + late, status == convert.Good
}

func (c *column) finishLeaf(mem memory.Allocator) arrow.ArrayData {
	var a arrow.Array
	if c.rows == 0 {
		a = array.MakeArrayOfNull(mem, c.Type, 0)
	} else {
		a = c.builder.Finish()
	}
	defer a.Release()
	return array.NewData(c.Type, a.Len(), a.Data().Buffers(), nil, a.NullN(), 0)
}
