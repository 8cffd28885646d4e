package convert

import (
	"bytes"
	"math"
	"math/bits"
	"regexp"
	"strconv"

	"github.com/sluice/sluice/internal/format/column/kernel"
)

// A number is a value taken apart: digits × 10^exponent.
type number struct {
	negative, plus bool
	digits         []byte // ASCII, without leading zeros
	exponent       int
	whole          bool // it was written with no point and no exponent
}

// phoneDigits is the length from which "+" and digits is taken for a telephone number, which is text.
const phoneDigits = 7

// scanNumber reads a sign, digits with separators, a fraction and an exponent.
func (c *Converter) scanNumber(text []byte) (n number, ok bool) {
	const minusSign = "\u2212"
	switch {
	case len(text) == 0:
		return n, false
	case text[0] == '-' || text[0] == '+':
		n.negative, n.plus, text = text[0] == '-', text[0] == '+', text[1:]
	case c.Style != Spark && bytes.HasPrefix(text, []byte(minusSign)):
		n.negative, text = true, text[len(minusSign):]
	}
	digits, text, ok := c.scanWholePart(c.digitBuf[:0], text)
	if !ok || c.Style == Detected && len(digits) > 1 && digits[0] == '0' {
		return n, false
	}
	n.whole = len(text) == 0
	if len(text) > 0 && text[0] == c.Point {
		end := 1 + kernel.CountDigits(text[1:])
		digits, n.exponent, text = append(digits, text[1:end]...), 1-end, text[end:]
	}
	c.digitBuf = digits
	if len(digits) == 0 || c.Style == Detected && n.plus && n.whole && len(digits) >= phoneDigits {
		return n, false
	}
	if len(text) > 0 {
		exponent, ok := kernel.ScanExponent(text)
		if !ok {
			return n, false
		}
		n.exponent += exponent
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	n.digits = digits
	return n, true
}

// scanWholePart appends the digits before the point. Thousands separators must come every three
// digits, except in Spark's style.
func (c *Converter) scanWholePart(digits, text []byte) (all, rest []byte, ok bool) {
	for groups := 0; ; groups++ {
		run := kernel.CountDigits(text)
		digits, text = append(digits, text[:run]...), text[run:]
		separator := c.groupSeparator(text)
		if c.Style != Spark && (groups > 0 && run != 3 || groups == 0 && separator > 0 && (run == 0 || run > 3 || digits[0] == '0')) {
			return nil, nil, false
		}
		if separator == 0 {
			return digits, text, true
		}
		text = text[separator:]
	}
}

// groupSeparator returns the length of the thousands separator that text starts with, or 0.
func (c *Converter) groupSeparator(text []byte) int {
	switch {
	case c.Group == 0 || len(text) == 0:
	case text[0] == c.Group:
		return 1
	case c.Group == ' ' && bytes.HasPrefix(text, []byte("\u00a0")):
		return len("\u00a0")
	case c.Group == ' ' && bytes.HasPrefix(text, []byte("\u202f")):
		return len("\u202f")
	}
	return 0
}

func digitsValue(digits []byte) (value uint64) {
	for _, c := range digits {
		value = value*10 + uint64(c-'0')
	}
	return value
}

// integer returns a whole number's value, if it lies between -largest-1 and largest.
func (n *number) integer(largest int64) (int64, bool) {
	if !n.whole || len(n.digits) > kernel.MaxDigits {
		return 0, false
	}
	value := digitsValue(n.digits)
	if n.negative {
		return -int64(value), value <= uint64(largest)+1
	}
	return int64(value), value <= uint64(largest)
}

func (c *Converter) parseInteger(text []byte) (int64, bool) {
	n, ok := c.scanNumber(text)
	if !ok {
		return 0, false
	}
	return n.integer(c.numbers.Largest)
}

func (c *Converter) parseFloat(text []byte) (float64, bool) {
	n, ok := c.scanNumber(trimSpace(text))
	if !ok {
		return c.parseFloatWord(text)
	}
	f, exact := 0.0, len(n.digits) == 0
	if !exact && c.kind == Double && len(n.digits) <= kernel.MaxDigits {
		f, exact = kernel.ScaleByTen(digitsValue(n.digits), n.exponent)
	}
	if !exact {
		size := 64
		if c.kind == Float {
			size = 32
		}
		spelled := strconv.AppendInt(append(n.digits[:len(n.digits):cap(n.digits)], 'e'), int64(n.exponent), 10)
		f, _ = strconv.ParseFloat(string(spelled), size) // out of range, it gives the infinity that Java does
	}
	if c.Style == Detected {
		if math.IsInf(f, 0) || f == 0 && len(n.digits) > 0 {
			return 0, false
		}
		if value, fits := n.integer(math.MaxInt64); n.whole && (!fits || !IsExactDouble(value)) {
			return 0, false
		}
	}
	if n.negative {
		f = -f
	}
	return f, true
}

// IsExactDouble reports whether a DOUBLE holds an integer without rounding it.
func IsExactDouble(value int64) bool {
	size := uint64(max(value, -value))
	return bits.Len64(size)-bits.TrailingZeros64(size) <= 53
}

// NaNBits is the only NaN that a Vector holds. It has its sign bit clear, which filters rely on.
const NaNBits = 0x7ff8000000000000

// javaFloat matches a number with the letter of its type, as in 1d.
var javaFloat = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]$`)

func (c *Converter) parseFloatWord(text []byte) (float64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	switch string(text) {
	case c.NaN:
		return math.Float64frombits(NaNBits), true
	case c.PositiveInf:
		return math.Inf(1), true
	case c.NegativeInf:
		return math.Inf(-1), true
	}
	sign := 1
	if text = trimSpace(text); len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	switch string(text) {
	case "NaN":
		return math.Float64frombits(NaNBits), true
	case "Infinity":
		return math.Inf(sign), true
	case "nan", "NAN":
		return math.Float64frombits(NaNBits), c.Style != Spark
	case "inf", "Inf", "INF", "infinity":
		return math.Inf(sign), c.Style != Spark
	}
	if c.Style != Spark || !javaFloat.Match(text) {
		return 0, false
	}
	f, _ := strconv.ParseFloat(string(text[:len(text)-1]), 64) // too large a number is infinite in Java too
	return f * float64(sign), true
}

// roundToFloats narrows the doubles of a kernel. Rounding twice goes wrong only from a double that
// lies halfway between two floats, so such a row is odd, as is one outside a float's normal range.
func roundToFloats(v *Vector) {
	const dropped, half, least, most = 1<<29 - 1, 1 << 28, (1023 - 126) << 52, (1023 + 127) << 52
	for i, value := range v.Values {
		if size := value & math.MaxInt64; size&dropped == half || size != 0 && uint64(size-least) >= most-least {
			v.Mark(i, Bad)
		}
		v.Values[i] = int64(math.Float64bits(float64(float32(math.Float64frombits(uint64(value))))))
	}
}
