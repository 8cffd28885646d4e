package tape

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// ShortEscapes are the characters that a backslash and one letter may stand for.
const ShortEscapes = "\"\\/\b\f\n\r\t"

// unescapeSlack is how far past a string, and past its value, a kernel may go.
const unescapeSlack = 40

// AppendUnescaped appends the value of a string that a parser has accepted, given without its quotes
// where it lies in a block. Half of a surrogate pair becomes U+FFFD.
func AppendUnescaped(dst, text []byte) []byte {
	size, to := len(text), len(dst)
	dst, text = slices.Grow(dst, size+unescapeSlack)[:to+size+unescapeSlack], text[:size+unescapeSlack]
	for at := 0; at < size; {
		read, written := unescape(dst[to:], text[at:], size-at)
		at, to = at+read, to+written
		for more := at < size; more; more = at < size && startsWithSurrogate(text[at:]) {
			first, r := codeUnit(text[at:]), utf8.RuneError
			if at += 6; startsWithSurrogate(text[at:]) {
				if r = utf16.DecodeRune(first, codeUnit(text[at:])); r != utf8.RuneError {
					at += 6
				}
			}
			to += utf8.EncodeRune(dst[to:], r)
		}
	}
	return dst[:to]
}

func startsWithSurrogate(text []byte) bool {
	return text[0] == '\\' && text[1] == 'u' && utf16.IsSurrogate(codeUnit(text))
}

// unescapePortable writes the value of text[:size], up to the first escape that is a surrogate.
func unescapePortable(dst, text []byte, size int) (read, written int) {
	for at, to := 0, 0; ; {
		word := binary.LittleEndian.Uint64(text[at:])
		binary.LittleEndian.PutUint64(dst[to:], word)
		plain := bits.TrailingZeros64(equal(word, '\\')) / 8
		if at+plain >= size {
			return size, to + size - at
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
				return at, to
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

// AppendText appends a value as a STRING column shows it: a string's own text, and otherwise compact
// JSON, in which equal values are spelled alike.
func (b *Block) AppendText(dst []byte, e Entry) []byte {
	switch kind := e.Kind(); {
	case kind.IsString():
		return AppendUnescaped(dst, b.Data[e.Start:e.End])
	case kind != Object && kind != Array:
		return appendScalar(dst, b.Data[e.Start:e.End], kind, false)
	}
	var seen uint64
	var plain []byte
	data := b.Data[:cap(b.Data)]
	for at, depth := int(e.Start), 0; ; at++ {
		switch c := data[at]; c {
		case ' ', '\t', '\r', '\n':
		case '{', '[':
			dst, depth = append(dst, c), depth+1
		case '}', ']':
			if dst, depth = append(bytes.TrimSuffix(dst, []byte(",")), c), depth-1; depth == 0 {
				return dst
			}
		case ',', ':':
			dst = append(dst, c)
		default:
			value, end, _ := scanScalar(data, at, &seen)
			if kind := value.Kind(); kind == Escaped || kind == Unicode {
				plain = AppendUnescaped(plain[:0], data[value.Start:value.End])
				dst = appendQuoted(dst, plain)
			} else {
				dst = appendScalar(dst, data[at:end], kind, true)
			}
			at = max(at, end-1)
		}
	}
}

func appendQuoted(dst, text []byte) []byte {
	const short, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789ABCDEF"
	dst = append(dst, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := bytes.IndexByte([]byte(short), c); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(dst, '"')
}

// appendScalar spells a number as DuckDB does, by itself or nested in JSON, unless that would change its digits.
func appendScalar(dst, text []byte, kind Kind, nested bool) []byte {
	if string(text) == "-0" {
		return append(dst, '0')
	}
	if kind != Real || text[len(text)-1] > '9' {
		return append(dst, text...)
	}
	var own, shortest, spelled [32]byte
	value, _ := strconv.ParseFloat(string(text), 64)
	scientific := strconv.AppendFloat(spelled[:0], value, 'e', -1, 64)
	digits, power, _ := Digits(own[:0], text)
	if rounded, roundedPower, ok := Digits(shortest[:0], scientific); !ok || !bytes.Equal(digits, rounded) || power != roundedPower {
		return append(dst, text...)
	}
	switch exponent := power + len(digits) - 1; {
	case !nested && (exponent < -4 || exponent >= 16):
		return append(dst, scientific...)
	case exponent < -6 || exponent >= 21:
		return strconv.AppendInt(append(dst, scientific[:bytes.IndexByte(scientific, 'e')+1]...), int64(exponent), 10)
	case power >= 0:
		return append(strconv.AppendFloat(dst, value, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, 64)
}

// Digits takes a decimal number apart. Its size is digits × 10^power, and the digits, which are in dst's
// memory, neither start nor end with a zero.
func Digits(dst, number []byte) (digits []byte, power int, ok bool) {
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(string(number[at+1:]), 10, 32)
		if number, power = number[:at], int(exponent); err != nil {
			return nil, 0, false
		}
	}
	if len(number) > 0 && (number[0] == '-' || number[0] == '+') {
		number = number[1:]
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	all := append(append(dst, whole...), fraction...)
	if len(all) == 0 || slices.ContainsFunc(all, func(c byte) bool { return c-'0' > 9 }) {
		return nil, 0, false
	}
	if digits = bytes.TrimRight(all, "0"); len(digits) == 0 {
		return nil, 0, true
	}
	return bytes.TrimLeft(digits, "0"), power - len(fraction) + len(all) - len(digits), true
}
