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
func scientificAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8, tenths *power) uint32

//go:noescape
func longDoublesAVX512(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

// These two stop at the first four rows of which one has more than eight bytes, and count the rows from there.

//go:noescape
func wordIntegersAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) (left int, seen uint32)

//go:noescape
func wordDoublesAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) (left int, seen uint32)

// longParts are four numbers taken apart: high × 10^8 + low, over the power of ten in scale, whose highest bit is the
// sign. wrong isn't zero for an odd one.
type longParts struct{ low, high, scale, wrong [4]uint64 } //nolint:unused // the assembly has them

// longDigitsAVX2 takes up to 24 bytes after the sign, with up to 19 digits that count.
//
//go:noescape
func longDigitsAVX2(r *NumberRules, data *byte, spans *index.Span, n int, parts *longParts)

//go:noescape
func roundAVX2(parts *longParts, spans *index.Span, n int, values *int64, status *uint8) uint32

// longDoublesAVX2 makes two passes, since the processor overlaps the rounds of short loops better.
func longDoublesAVX2(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) (seen uint8) {
	var parts [64]longParts
	for at := 0; at < len(spans); at += 4 * len(parts) {
		n := min(len(spans)-at, 4*len(parts))
		longDigitsAVX2(r, &data[0], &spans[at], n, &parts[0])
		seen |= fold(roundAVX2(&parts[0], &spans[at], n, &values[at], &status[at]))
	}
	return seen
}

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
func Integers(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) (seen uint8) {
	if simd.Use == simd.Portable {
		return integersPortable(r, data, spans, values, status)
	}
	if simd.Use == simd.AVX2 {
		left, ofShort := wordIntegersAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0])
		if seen = fold(ofShort); left <= 0 {
			return seen
		}
		done := len(spans) - left
		spans, values, status = spans[done:], values[done:], status[done:]
	}
	switch long, _ := sample(data, spans); {
	case long:
		return seen | integersPortable(r, data, spans, values, status)
	case simd.Use == simd.AVX512:
		return fold(integersAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return seen | fold(integersAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// Doubles converts numbers to the bits of doubles.
func Doubles(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) (seen uint8) {
	if simd.Use == simd.Portable {
		return doublesPortable(r, data, spans, values, status)
	}
	long, scientific := sample(data, spans)
	if simd.Use == simd.AVX2 && !long {
		left, ofShort := wordDoublesAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0])
		if seen = fold(ofShort); left <= 0 {
			return seen
		}
		done := len(spans) - left
		spans, values, status = spans[done:], values[done:], status[done:]
	}
	switch {
	case scientific:
		return seen | fold(scientificAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0], &powers()[powerRange]))
	case long && simd.Use == simd.AVX512:
		return fold(longDoublesAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	case long:
		return seen | longDoublesAVX2(r, data, spans, values, status)
	case simd.Use == simd.AVX512:
		return fold(shortDoublesAVX512(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return seen | fold(shortDoublesAVX2(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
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
