package tape

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/csv/index"
)

// ShortEscapes are the characters that a backslash and one letter may stand for.
const ShortEscapes = "\"\\/\b\f\n\r\t"

// UnescapeSlack is how far past a value a kernel may write.
const UnescapeSlack = 32

// Unescape writes from dst[at] on the values of some strings that a parser has accepted, and returns where
// they end. ends gets that of each. dst needs room for them as they are written, and UnescapeSlack more.
// Half of a surrogate pair becomes U+FFFD.
func (b *Block) Unescape(dst []byte, at int, ends []int32, spans []index.Span) int {
	if len(spans) == 0 {
		return at
	}
	return unescape(dst, at, ends[:len(spans)], b.Data[:cap(b.Data)], spans)
}

// appendUnescaped appends the value of the string that lies from start up to end.
func (b *Block) appendUnescaped(dst []byte, start, end int) []byte {
	var ends [1]int32
	dst = slices.Grow(dst, end-start+UnescapeSlack)
	return dst[:b.Unescape(dst[:cap(dst)], len(dst), ends[:], []index.Span{{Start: uint32(start), End: uint32(end)}})]
}

func unescapePortable(dst []byte, to int, ends []int32, data []byte, spans []index.Span) int {
	for i, s := range spans {
		to += unescapeString(dst[to:], data[s.Start:], s.Len())
		ends[i] = int32(to)
	}
	return to
}

// unescapeString writes the value of text[:size], and returns its size.
func unescapeString(dst, text []byte, size int) int {
	for at, to := 0, 0; ; {
		word := binary.LittleEndian.Uint64(text[at:])
		binary.LittleEndian.PutUint64(dst[to:], word)
		plain := bits.TrailingZeros64(equal(word, '\\')) / 8
		if at+plain >= size {
			return to + size - at
		}
		if plain == 8 { // a branch, so that the next load needn't wait for this one
			at, to = at+8, to+8
			continue
		}
		for at, to = at+plain, to+plain; text[at] == '\\'; {
			if text[at+1] != 'u' {
				dst[to] = escapes[text[at+1]]
				at, to = at+2, to+1
				continue
			}
			switch r := codeUnit(text[at:]); {
			case r < 0x80:
				dst[to] = byte(r)
				to++
			case r < 0x800:
				binary.LittleEndian.PutUint16(dst[to:], uint16(0x80c0|r>>6|r&0x3f<<8))
				to += 2
			case utf16.IsSurrogate(r):
				whole := utf8.RuneError
				if string(text[at+6:at+8]) == `\u` {
					whole = utf16.DecodeRune(r, codeUnit(text[at+6:]))
				}
				if to += utf8.EncodeRune(dst[to:], whole); whole != utf8.RuneError {
					at += 6
				}
			default:
				binary.LittleEndian.PutUint32(dst[to:], uint32(0x8080e0|r>>12|r>>6&0x3f<<8|r&0x3f<<16))
				to += 3
			}
			at += 6
		}
	}
}

func codeUnit(escape []byte) rune {
	digits := binary.BigEndian.Uint32(escape[2:])
	digits = digits&0x0f0f0f0f + digits>>6&0x01010101*9 // a letter has the bit 0x40
	digits |= digits >> 4
	return rune(digits>>8&0xff00 | digits&0xff)
}
