//go:build !purego

package kernel

import (
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/simd"
)

// These take at least one span. Those that work four rows at a time read up to three spans too many, which
// Block.Column provides, and write as many values and statuses, which a vector's slack allows for. They return
// the OR of the statuses, in each of four bytes.

//go:noescape
func integersNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func shortDoublesNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func longDoublesNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8, tenths *power) uint32

//go:noescape
func datesNEON(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

//go:noescape
func timestampsNEON(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32

// Integers converts whole numbers.
func Integers(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	if long, _ := sample(data, spans); long || simd.Use == simd.Portable {
		return integersPortable(r, data, spans, values, status)
	}
	return fold(integersNEON(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// Doubles converts numbers to the bits of doubles.
func Doubles(r *NumberRules, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	if simd.Use == simd.Portable {
		return doublesPortable(r, data, spans, values, status)
	}
	if long, _ := sample(data, spans); long {
		return fold(longDoublesNEON(r, &data[0], &spans[0], len(spans), &values[0], &status[0], &powers()[powerRange]))
	}
	return fold(shortDoublesNEON(r, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// Times converts dates to days, or timestamps to microseconds.
func Times(s *Shape, days bool, data []byte, spans []index.Span, values []int64, status []uint8) uint8 {
	switch {
	case simd.Use == simd.Portable:
		return TimesPortable(s, days, data, spans, values, status)
	case days:
		return fold(datesNEON(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
	}
	return fold(timestampsNEON(s, &data[0], &spans[0], len(spans), &values[0], &status[0]))
}

// CopyTexts is copyTextsPortable, whose moves of 16 bytes assembly couldn't better.
func CopyTexts(dst []byte, at int, ends []int32, data []byte, spans []index.Span, quote byte) int {
	return copyTextsPortable(dst, at, ends, data, spans, quote)
}
