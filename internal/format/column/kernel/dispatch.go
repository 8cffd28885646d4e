//go:build (amd64 || arm64) && !purego

package kernel

import "github.com/sluice/sluice/internal/format/csv/index"

func fold(seen uint32) uint8 { return uint8(seen | seen>>8 | seen>>16 | seen>>24) }

// sample reports whether many of the spans seem too long for 16-byte kernels, and to have exponents.
func sample(data []byte, spans []index.Span) (long, scientific bool) {
	longs, exponents := 0, 0
	for i, step := 0, len(spans)/16+1; i < len(spans); i += step {
		switch s := spans[i]; {
		case s.Len() > 4 && data[s.End-4]|0x20 == 'e':
			exponents++
		case s.Len() > 16:
			longs++
		}
	}
	few := min(1, len(spans)/16)
	return longs+exponents > few, exponents > few
}
