package index

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"
)

// Index finds the whole records in the first n bytes of Buffer, up to the first that starts at or
// after stop. final says that the input ends with these bytes, so the last record needs no line end.
func (b *Block) Index(n, stop int, final bool) {
	b.Data = b.Data[:Pad+n]
	b.prepare()
	copy(b.Data, b.filler[:])
	b.textEnd, b.End, b.Lines = Pad+n, Pad, 0
	b.pos, b.Rows, b.Faults = b.pos[:0], b.Rows[:0], b.Faults[:0]
	b.High, b.Doubled, b.SelfEscaped, b.quoted, b.returns = false, false, false, false, false
	b.nextEscape, b.nextComment = -1, -1

	stop = Pad + min(stop, n)
	// Where the kernel gets nowhere, it is tried less and less often.
	for rest, pause := 0, 0; b.End < stop; rest-- {
		if b.Dialect.vectorizable() && rest <= 0 {
			from, limit := b.End, min(stop, b.nextSpecial())
			clean := b.indexRun(limit, final)
			if pause = min(2*pause+1, 16); b.End > from {
				pause = 0
			}
			rest = pause
			// What is left is the start of a record that the next block will bring whole.
			if b.End >= stop || clean && limit == b.textEnd && !final {
				break
			}
		}
		if !b.indexRecord(final) {
			break
		}
	}
	b.Data = slices.Grow(b.Data, Pad)
}

// prepare fills the tables that follow from the dialect.
func (b *Block) prepare() {
	d := &b.Dialect
	if b.prepared == *d {
		return
	}
	b.prepared, b.endsField, b.unquoting = *d, [256]bool{}, [256]uint64{}
	for i := range b.filler {
		b.filler[i] = d.Delimiter[0]
	}
	for _, c := range []byte{d.Delimiter[0], cmp.Or(d.LineSep, "\n")[0], cmp.Or(d.LineSep, "\r")[0]} {
		b.endsField[c] = true
	}
	b.unquoting[d.Quote] = 1<<64 - 1<<32 + 1
}

// nextSpecial returns the place of the next byte that the kernel would misread.
func (b *Block) nextSpecial() int {
	d, text := &b.Dialect, b.Data[:b.textEnd]
	if b.nextEscape < b.End {
		b.nextEscape = len(text)
		if d.Escape != 0 && d.Escape != d.Quote {
			if i := bytes.IndexByte(text[b.End:], d.Escape); i >= 0 {
				b.nextEscape = b.End + i
			}
		}
	}
	if b.nextComment < b.End {
		b.nextComment = len(text)
		for at := b.End; d.Comment != 0; at++ {
			i := bytes.IndexByte(text[at:], d.Comment)
			if i < 0 {
				break
			}
			if at += i; at == b.End || d.lineEnd(text, at-1) > 0 {
				b.nextComment = at
				break
			}
		}
	}
	return min(b.nextEscape, b.nextComment)
}

// indexRun gives Data[End:limit] to the kernel, and takes the whole records that it finds. It
// reports whether the kernel got to limit without meeting a quote out of place.
func (b *Block) indexRun(limit int, final bool) (clean bool) {
	d := &b.Dialect
	first := len(b.pos)
	b.pos = append(b.pos, uint32(b.End-1))
	s := newScanner(d, b.End)
	clean = b.runKernel(&s, limit)

	// Drop the separators of the record that isn't whole.
	data, delimiter, n := b.Data[:cap(b.Data)], d.Delimiter[0], len(b.pos)
	for ; n > first+1; n-- {
		at := int(b.pos[n-1])
		if at < limit && data[at] != delimiter {
			if final || !d.mayGrow(data[:b.textEnd], at) {
				break
			}
			s.records--
		}
	}
	if n == first+1 {
		b.pos = b.pos[:first]
		return clean
	}
	b.pos = b.pos[:n]
	last := int(b.pos[n-1])
	end := last + d.lineEnd(data[:b.textEnd], last)
	b.Lines += int(s.lines)
	if scanned := min(int(s.at), limit); scanned > end {
		b.Lines -= d.CountLines(data[end:scanned])
	}
	b.End = end
	b.High = b.High || s.high != 0
	b.Doubled, b.SelfEscaped = b.Doubled || s.doubled != 0, b.SelfEscaped || s.doubled != 0
	b.quoted = b.quoted || s.quotes != 0
	b.returns = b.returns || s.returns != 0 && d.LineSep == ""
	if !b.addRegularRows(first, int(s.records)) {
		b.addRows(first)
	}
	return clean
}

// runKernel appends the separators before limit to pos, and perhaps some delimiters past it.
func (b *Block) runKernel(s *scanner, limit int) (clean bool) {
	// The kernel takes whole chunks. Delimiters make a harmless end for the last one, for they
	// belong to a record that isn't whole.
	b.Data = slices.Grow(b.Data, 2*chunk)
	data := b.Data[:cap(b.Data)]
	tail := (*[chunk]byte)(data[limit:])
	saved := *tail
	*tail = b.filler
	clean = true
	const piece = 32 << 10
	for clean && int(s.at) < limit {
		from := int(s.at)
		chunks := (min(limit-from, piece) + chunk - 1) / chunk
		b.pos = slices.Grow(b.pos, (chunks+1)*chunk)
		found := scan(s, data, chunks, b.pos[len(b.pos):cap(b.pos)])
		b.pos = b.pos[:len(b.pos)+found]
		clean = int(s.at) == from+chunks*chunk
	}
	*tail = saved
	return clean
}

// addRegularRows adds the records after pos[first] if all have the right width: they do if every
// Width-th separator is a line end and there are no other line ends.
func (b *Block) addRegularRows(first, records int) bool {
	width := b.Width
	if width < 2 || len(b.pos)-first-1 != records*width {
		return false
	}
	if anyIs(b.Dialect.Delimiter[0], b.Data, b.pos[first+width:], width) {
		return false
	}
	had := len(b.Rows)
	b.Rows = slices.Grow(b.Rows, records+3)[:had+records]
	// Two rows make a word.
	pair, step := uint64(first)+uint64(first+width)<<32, uint64(2*width)*(1<<32+1)
	for i := had; i < len(b.Rows); i += 4 {
		*(*[2]uint64)(unsafe.Pointer(&b.Rows[i])) = [2]uint64{pair, pair + step}
		pair += 2 * step
	}
	return true
}

// anyIs reports whether data has c at the first of some places, or at any that is a multiple of stride after it.
func anyIs(c byte, data []byte, places []uint32, stride int) bool {
	text, first := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(unsafe.SliceData(places))
	at := func(p unsafe.Pointer, i int) byte { return *(*byte)(unsafe.Add(text, *(*uint32)(unsafe.Add(p, 4*i)))) }
	i, twice, thrice := 0, 2*stride, 3*stride
	for last := len(places) - thrice; i < last; i += 4 * stride {
		if p := unsafe.Add(first, 4*i); at(p, 0) == c || at(p, stride) == c || at(p, twice) == c || at(p, thrice) == c {
			return true
		}
	}
	for ; i < len(places); i += stride {
		if at(first, i) == c {
			return true
		}
	}
	return false
}

// addRows adds the records after pos[first] one by one.
func (b *Block) addRows(first int) {
	data, pos, delimiter := b.Data, b.pos, b.Dialect.Delimiter[0]
	for r := first; r < len(pos)-1; {
		next := r + 1
		for data[pos[next]] == delimiter {
			next++
		}
		fields := next - r
		if fields > 1 || b.Dialect.KeepBlank || !isBlank(data[pos[r]+1:pos[next]]) {
			b.Rows = append(b.Rows, Row(r))
			if fields != b.Width {
				b.Faults = append(b.Faults, Fault{Row: Row(r), Fields: fields})
			}
		}
		r = next
	}
}

func isBlank(line []byte) bool {
	for _, c := range line {
		if c > ' ' {
			return false
		}
	}
	return true
}
