//go:build !(amd64 || arm64) || purego

package kernel

import "github.com/sluice/sluice/internal/format/csv/index"

// Integers converts whole numbers.
func Integers(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	return integersPortable(r, data, spans, values, status)
}

// Doubles converts numbers to the bits of doubles.
func Doubles(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	return doublesPortable(r, data, spans, values, status)
}

// Times converts dates to days, or timestamps to microseconds.
func Times(s *Shape, days bool, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	return TimesPortable(s, days, data, spans, values, status)
}

// CopyTexts is copyTextsPortable, or its twin.
func CopyTexts(dst []byte, at int, ends []int32, data []byte, spans []index.Span, quote byte) int {
	return copyTextsPortable(dst, at, ends, data, spans, quote)
}
