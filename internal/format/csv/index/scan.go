package index

import (
	"encoding/binary"
	"math/bits"
)

// chunk is how many bytes one set of masks covers.
const chunk = 64

// A scanner is the state of the kernel, which runs from a record's start. The assembly knows this
// layout through go_asm.h.
type scanner struct {
	delimiter, quote, lineFeed, carriage byte

	quoting    uint64 // all ones if the dialect has quotes
	singleLine uint64 // all ones if a line end inside quotes is out of place

	at uint64 // the next byte to read
	// What the last chunk left: all ones inside quotes, and otherwise 1 if its last byte was so.
	inside, afterBoundary, afterClose, afterReturn uint64

	records, lines uint64 // line ends outside quotes, and all of them
	// Each is nonzero once such a thing was seen.
	quotes, returns, doubled, high uint64
}

func newScanner(d *Dialect, at int) scanner {
	s := scanner{delimiter: d.Delimiter[0], quote: d.Quote, lineFeed: '\n', carriage: '\r', at: uint64(at), afterBoundary: 1}
	if d.LineSep != "" {
		s.lineFeed, s.carriage = d.LineSep[0], d.LineSep[0]
	}
	if d.Quote != 0 {
		s.quoting = ^uint64(0)
	}
	if !d.MultiLine {
		s.singleLine = ^uint64(0)
	}
	return s
}

const (
	everyByte = 0x0101010101010101
	lowBits   = 0x7f7f7f7f7f7f7f7f
	highBits  = 0x8080808080808080
)

// scanPortable reads chunks from data[s.at:], writes the places of their separators to pos, and
// returns how many there are. It stops before a chunk that has a quote out of place. pos needs room
// for chunk entries more than there are bytes.
func scanPortable(s *scanner, data []byte, chunks int, pos []uint32) int {
	found := 0
	for ; chunks > 0; chunks-- {
		text := (*[chunk]byte)(data[s.at:])
		hasQuote, hasReturn, high := survey(text, s.quote, s.carriage)
		if !hasQuote && !hasReturn && high|s.inside|s.afterClose|s.afterReturn == 0 {
			separators, lines := plainSeparators(text, s.delimiter, s.lineFeed)
			s.lines, s.records, s.afterBoundary = s.lines+lines, s.records+lines, separators>>63
			found = emit(pos, found, uint32(s.at), separators)
			s.at += chunk
			continue
		}
		delimiters, feeds := matches(text, s.delimiter), matches(text, s.lineFeed)
		var quotes, returns uint64
		if hasQuote {
			quotes = matches(text, s.quote) & s.quoting
		}
		if hasReturn {
			returns = matches(text, s.carriage)
		}

		inside := s.inside
		if quotes != 0 {
			inside ^= prefixXOR(quotes)
		}
		opens, closes := quotes&inside, quotes&^inside
		boundaries := delimiters | feeds | returns | quotes
		afterClose := closes<<1 | s.afterClose
		lineEnds := returns | feeds&^(returns<<1|s.afterReturn)
		if opens&^(boundaries<<1|s.afterBoundary)|afterClose&^boundaries|lineEnds&inside&s.singleLine != 0 {
			break
		}
		s.inside = uint64(int64(inside) >> 63)
		s.afterBoundary, s.afterClose, s.afterReturn = boundaries>>63, closes>>63, returns>>63
		s.quotes |= quotes
		s.returns |= returns
		s.doubled |= opens & afterClose
		s.high |= high
		s.lines += uint64(bits.OnesCount64(lineEnds))
		s.records += uint64(bits.OnesCount64(lineEnds &^ inside))

		found = emit(pos, found, uint32(s.at), (delimiters|lineEnds)&^inside)
		s.at += chunk
	}
	return found
}

// emit writes the places of a mask's bits to pos[found:], four at a time, and returns where they end.
func emit(pos []uint32, found int, at uint32, mask uint64) int {
	next := found + bits.OnesCount64(mask)
	for ; found < next; found += 4 {
		four := (*[4]uint32)(pos[found:])
		four[0] = at + uint32(bits.TrailingZeros64(mask))
		mask &= mask - 1
		four[1] = at + uint32(bits.TrailingZeros64(mask))
		mask &= mask - 1
		four[2] = at + uint32(bits.TrailingZeros64(mask))
		mask &= mask - 1
		four[3] = at + uint32(bits.TrailingZeros64(mask))
		mask &= mask - 1
	}
	return next
}

// plainSeparators returns the separators of a chunk of ASCII, in which adding can't carry from one
// byte to the next, and counts its line feeds.
func plainSeparators(text *[chunk]byte, delimiter, lineFeed byte) (separators, lines uint64) {
	if delimiter|lineFeed >= 0x80 {
		feeds := matches(text, lineFeed)
		return matches(text, delimiter) | feeds, uint64(bits.OnesCount64(feeds))
	}
	delimiters, feeds := uint64(delimiter)*everyByte, uint64(lineFeed)*everyByte
	var notDelimiter, notFeed uint64
	for i := 0; i < chunk; i += 16 {
		x, y := binary.LittleEndian.Uint64(text[i:]), binary.LittleEndian.Uint64(text[i+8:])
		notDelimiter = notDelimiter>>2 | (x^delimiters+lowBits)&highBits>>1 | (y^delimiters+lowBits)&highBits
		notFeed = notFeed>>2 | (x^feeds+lowBits)&highBits>>1 | (y^feeds+lowBits)&highBits
	}
	return ^transpose(notDelimiter & notFeed), uint64(bits.OnesCount64(^notFeed))
}

// survey reports whether a chunk may hold the bytes a and b, and returns the high bits of its bytes.
func survey(text *[chunk]byte, a, b byte) (hasA, hasB bool, high uint64) {
	everyA, everyB := uint64(a)*everyByte, uint64(b)*everyByte
	var seenA, seenB uint64
	for i := 0; i < chunk; i += 16 {
		x, y := binary.LittleEndian.Uint64(text[i:]), binary.LittleEndian.Uint64(text[i+8:])
		// Only a zero byte borrows. A byte that isn't ASCII gives a false alarm, which is harmless.
		seenA |= (x ^ everyA - everyByte) | (y ^ everyA - everyByte)
		seenB |= (x ^ everyB - everyByte) | (y ^ everyB - everyByte)
		high |= x | y
	}
	return seenA&highBits != 0, seenB&highBits != 0, high & highBits
}

// matches returns the mask of the bytes that equal c.
func matches(text *[chunk]byte, c byte) uint64 {
	every := uint64(c) * everyByte
	// Bit i of byte j tells of byte j of word i, so the matrix of bits is transposed at the end.
	return ^transpose(differs(text[0:], every)>>7 | differs(text[8:], every)>>6 | differs(text[16:], every)>>5 |
		differs(text[24:], every)>>4 | differs(text[32:], every)>>3 | differs(text[40:], every)>>2 |
		differs(text[48:], every)>>1 | differs(text[56:], every))
}

// transpose swaps bit i of byte j with bit j of byte i.
func transpose(m uint64) uint64 {
	t := (m ^ m>>7) & 0x00aa00aa00aa00aa
	m ^= t ^ t<<7
	t = (m ^ m>>14) & 0x0000cccc0000cccc
	m ^= t ^ t<<14
	t = (m ^ m>>28) & 0x00000000f0f0f0f0
	return m ^ t ^ t<<28
}

// differs sets the high bit of each of eight bytes that isn't the one in every.
func differs(text []byte, every uint64) uint64 {
	x := binary.LittleEndian.Uint64(text) ^ every
	return (x&lowBits + lowBits | x) & highBits
}

func prefixXOR(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}
