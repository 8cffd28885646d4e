package index

import (
	"slices"
	"unsafe"
)

// Column returns one field of each of rows, which must be in order, in dst's memory if that is big
// enough. A field that a short row lacks is Missing, and so is every field of a negative column.
func (b *Block) Column(dst []Span, rows []Row, column int) []Span {
	dst = slices.Grow(dst[:0], len(rows)+spareSpans)[:len(rows)]
	if len(rows) == 0 {
		return dst
	}
	afterReturns, trims := column == 0 && b.returns, b.Dialect.TrimLeading || b.Dialect.TrimTrailing
	switch {
	case column < 0:
		for i := range dst {
			dst[i] = Missing
		}
	case b.quoted && len(b.Faults) == 0 && !afterReturns && !trims:
		b.gatherUnquoted(dst, rows, b.pos[column:])
	default:
		if len(b.Faults) > 0 {
			b.gatherRagged(dst, rows, column)
		} else {
			gather(dst, rows, b.pos[column:])
		}
		if afterReturns {
			skipLineFeeds(dst, b.Data)
		}
		if trims {
			b.trim(dst)
		}
		if b.quoted {
			b.unquote(dst)
		}
	}
	s := dst[0]
	*(*[spareSpans]Span)(dst[len(dst):cap(dst)]) = [...]Span{s, s, s, s, s, s, s, s}
	return dst
}

// spareSpans follow those of a column, so that kernels can load from several spans at a time.
const spareSpans = 8

// These loops are the hottest outside the kernels. The rows come from the same index as pos, and pos
// points into Data, so they need no bounds checks. They handle a Span as one little-endian word.

func words(spans []Span) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(spans))), len(spans))
}

// spanAt loads a field's two separators, and steps over the first.
func spanAt(pos unsafe.Pointer, r Row) uint64 { return *(*uint64)(unsafe.Add(pos, uintptr(r)*4)) + 1 }

// unquoted has no branch, for quoting often varies by row. An empty field starts at a separator.
func unquoted(span uint64, data unsafe.Pointer, unquoting *[256]uint64) uint64 {
	return span + unquoting[*(*byte)(unsafe.Add(data, uint32(span)))]
}

func gather(dst []Span, rows []Row, pos []uint32) {
	p, out, i := unsafe.Pointer(&pos[0]), words(dst)[:len(rows)], 0
	for ; i+4 <= len(rows); i += 4 {
		from, to := (*[4]Row)(unsafe.Pointer(&rows[i])), (*[4]uint64)(unsafe.Pointer(&out[i]))
		to[0], to[1], to[2], to[3] = spanAt(p, from[0]), spanAt(p, from[1]), spanAt(p, from[2]), spanAt(p, from[3])
	}
	for ; i < len(rows); i++ {
		out[i] = spanAt(p, rows[i])
	}
}

//go:noinline
func (b *Block) gatherUnquoted(dst []Span, rows []Row, pos []uint32) {
	p, data, out := unsafe.Pointer(&pos[0]), unsafe.Pointer(&b.Data[0]), words(dst)[:len(rows)]
	unquoting, i := &b.unquoting, 0
	for ; i+4 <= len(rows); i += 4 {
		from, to := (*[4]Row)(unsafe.Pointer(&rows[i])), (*[4]uint64)(unsafe.Pointer(&out[i]))
		to[0], to[1] = unquoted(spanAt(p, from[0]), data, unquoting), unquoted(spanAt(p, from[1]), data, unquoting)
		to[2], to[3] = unquoted(spanAt(p, from[2]), data, unquoting), unquoted(spanAt(p, from[3]), data, unquoting)
	}
	for ; i < len(rows); i++ {
		out[i] = unquoted(spanAt(p, rows[i]), data, unquoting)
	}
}

func (b *Block) unquote(spans []Span) {
	data, out := unsafe.Pointer(&b.Data[0]), words(spans)
	for i, span := range out {
		out[i] = unquoted(span, data, &b.unquoting)
	}
}

func (b *Block) gatherRagged(dst []Span, rows []Row, column int) {
	faults := b.faultsFrom(rows[0])
	for i, r := range rows {
		for len(faults) > 0 && faults[0].Row < r {
			faults = faults[1:]
		}
		if len(faults) > 0 && faults[0].Row == r && faults[0].Fields <= column {
			dst[i] = Missing
		} else {
			dst[i] = Span{b.pos[int(r)+column] + 1, b.pos[int(r)+column+1]}
		}
	}
}

// Missing is the span of a field that a short row lacks: empty, and inside the padding.
var Missing = Span{Pad / 2, Pad / 2}

// skipLineFeeds steps over the LF of a CRLF, whose CR is the separator before a first field.
func skipLineFeeds(spans []Span, data []byte) {
	for i, s := range spans {
		if data[s.Start] == '\n' && s.Start < s.End {
			spans[i].Start++
		}
	}
}

// trim leaves quoted fields alone, because a quote isn't white space.
func (b *Block) trim(spans []Span) {
	data, leading, trailing := b.Data, b.Dialect.TrimLeading, b.Dialect.TrimTrailing
	for i, s := range spans {
		for leading && s.Start < s.End && data[s.Start] <= ' ' {
			s.Start++
		}
		for trailing && s.Start < s.End && data[s.End-1] <= ' ' {
			s.End--
		}
		spans[i] = s
	}
}

// Scratch is Column into memory that the block keeps, which the next call reuses.
func (b *Block) Scratch(rows []Row, column int) []Span {
	b.spans = b.Column(b.spans, rows, column)
	return b.spans
}
