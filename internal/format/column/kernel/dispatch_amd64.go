//go:build !purego

package kernel

import (
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/simd"
)

// These take at least one span. Those that work several rows at a time read up to seven spans too many,
// which Block.Column provides, and write as many values and statuses, which a vector's slack allows for. They
// return the OR of the statuses, in each of four bytes.

//go:noescape
func integersAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func integersAVX512(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func shortDoublesAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func shortDoublesAVX512(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func longDoublesAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8, tenths *power) uint32

//go:noescape
func longDoublesAVX512(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func datesAVX2(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func datesAVX512(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func timestampsAVX2(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func timestampsAVX512(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func copyTextsAVX2(dst *byte, at int, ends *int32, data *byte, spans *index.Span, n int, quote byte) int

// Integers converts whole numbers.
func Integers(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	if simd.Use == simd.Portable {
		return integersPortable(r, data, spans, values, status)
	}
	if long, _ := sample(data, spans); long {
		return integersPortable(r, data, spans, values, status)
	}
	if simd.Use == simd.AVX512 {
		return fold(integersAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return fold(integersAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// Doubles converts numbers to the bits of doubles.
func Doubles(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	if simd.Use == simd.Portable {
		return doublesPortable(r, data, spans, values, status)
	}
	switch long, scientific := sample(data, spans); {
	case long && !scientific && simd.Use == simd.AVX512:
		return fold(longDoublesAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	case long:
		return fold(longDoublesAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0], &powers()[powerRange]))
	case simd.Use == simd.AVX512:
		return fold(shortDoublesAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return fold(shortDoublesAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// Times converts dates to days, or timestamps to microseconds.
func Times(s *Shape, days bool, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	switch {
	case simd.Use == simd.Portable:
		return TimesPortable(s, days, data, spans, values, status)
	case simd.Use == simd.AVX512 && days:
		return fold(datesAVX512(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	case simd.Use == simd.AVX512:
		return fold(timestampsAVX512(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	case days:
		return fold(datesAVX2(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return fold(timestampsAVX2(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// CopyTexts is copyTextsPortable, or its twin.
func CopyTexts(dst []byte, at int, ends []int32, data []byte, spans []index.Span, quote byte) int {
	if simd.Use == simd.Portable {
		return copyTextsPortable(dst, at, ends, data, spans, quote)
	}
	return copyTextsAVX2(&dst[0], at, &ends[:len(spans)][0], &data[0], &spans[0], len(spans), quote)
}
