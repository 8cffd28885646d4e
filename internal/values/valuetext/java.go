package valuetext

import (
	"bytes"
	"math"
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

// AppendJavaFloat writes the fewest digits that read back as v, with an exponent outside 0.001 to 10^7.
func AppendJavaFloat(dst []byte, v float64, size int) []byte {
	if abs := math.Abs(v); v == 0 || abs >= 1e-3 && abs < 1e7 || math.IsNaN(v) || math.IsInf(v, 0) {
		return appendFloat(dst, v, size)
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(v, 'E', -1, size), "E")
	if !strings.Contains(mantissa, ".") {
		mantissa, power, _ = strings.Cut(strconv.FormatFloat(v, 'E', 1, size), "E")
	}
	exponent, _ := strconv.ParseInt(power, 10, 64)
	return strconv.AppendInt(append(append(dst, mantissa...), 'E'), exponent, 10)
}
