package valuetext

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// javaNumbers returns nil for an array that Java spells in the usual way.
func javaNumbers(a arrow.Array) Appender {
	switch a := a.(type) {
	case *array.Float32:
		return func(dst []byte, row int) []byte { return AppendJavaFloat(dst, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return AppendJavaFloat(dst, a.Value(row), 64) }
	}
	t, ok := a.DataType().(arrow.DecimalType)
	if !ok || t.GetScale() <= 6 {
		return nil
	}
	plain := decimals(a)
	return func(dst []byte, row int) []byte {
		out := plain(dst, row)
		start := len(out) - len(bytes.TrimPrefix(out[len(dst):], []byte("-")))
		if !bytes.HasPrefix(out[start:], []byte("0.000000")) {
			return out
		}
		digits := strings.TrimLeft(string(out[start:len(out)-1]), "0.") + string(out[len(out)-1])
		out = append(out[:start], strings.TrimSuffix(digits[:1]+"."+digits[1:], ".")...)
		return strconv.AppendInt(append(out, 'E'), int64(len(digits)-1)-int64(t.GetScale()), 10)
	}
}

// AppendJavaFloat writes the digits that Java 17 does, with an exponent outside 0.001 to 10^7.
func AppendJavaFloat(dst []byte, v float64, size int) []byte {
	if abs := math.Abs(v); v == 0 || abs >= 1e-3 && abs < 1e7 || math.IsNaN(v) || math.IsInf(v, 0) {
		return appendFloat(dst, v, size)
	}
	mantissa, power, _ := strings.Cut(javaDigits(v, size), "E")
	if !strings.Contains(mantissa, ".") {
		mantissa, power, _ = strings.Cut(strconv.FormatFloat(v, 'E', 1, size), "E")
	}
	exponent, _ := strconv.ParseInt(power, 10, 64)
	return strconv.AppendInt(append(append(dst, mantissa...), 'E'), exponent, 10)
}

// javaDigits are the fewest that read back as v, but for some large numbers and powers of two, which
// have more in Java before version 19.
func javaDigits(v float64, size int) string {
	precision := 53
	if size == 32 {
		precision = 24
	}
	shortest := strconv.FormatFloat(v, 'E', -1, size)
	fraction, exponent := math.Frexp(math.Abs(v))
	switch {
	case exponent > precision && exponent < 64:
		// A whole number keeps each digit that is worth more than a fortieth of the gap to the next.
		whole, unit := uint64(math.Abs(v)), uint64(1)
		for 40*unit <= 1<<(exponent-precision) {
			unit *= 10
		}
		digits := strconv.FormatUint((whole+unit/2)/unit*unit, 10)
		mantissa := strings.TrimSuffix(strings.TrimRight(digits[:1]+"."+digits[1:], "0"), ".")
		return shortest[:strings.IndexAny(shortest, "123456789")] + mantissa + "E" + strconv.Itoa(len(digits)-1)
	case exponent < 64 && fraction != 0.5 || exponent < -1021 || size == 32 && exponent < -125:
		return shortest
	}
	// The digits must be nearer to v than half of the smaller gap to a neighbour.
	if fraction == 0.5 {
		exponent--
	}
	exact, margin := new(big.Rat).SetFloat64(v), new(big.Rat)
	new(big.Float).SetMantExp(big.NewFloat(1), exponent-precision-1).Rat(margin)
	for places := max(strings.IndexByte(shortest, 'E')-len("-0."), 0); ; places++ {
		text := strconv.FormatFloat(v, 'E', places, 64)
		miss, _ := new(big.Rat).SetString(text)
		if miss.Abs(miss.Sub(miss, exact)).Cmp(margin) < 0 {
			return text
		}
	}
}
