package tape

import (
	"bytes"
	"slices"
	"strconv"
)

// AppendText appends a value as a STRING column shows it: a string's own text, and otherwise compact
// JSON, in which equal values are spelled alike.
func (b *Block) AppendText(dst []byte, e Entry) []byte {
	switch kind := e.Kind(); {
	case kind.IsString():
		return b.appendUnescaped(dst, int(e.Start), int(e.End))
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
				plain = b.appendUnescaped(plain[:0], int(value.Start), int(value.End))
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
