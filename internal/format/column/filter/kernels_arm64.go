//go:build !purego

package filter

import (
	"bytes"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/simd"
)

// findNEON returns the first place from from to last where data has the needle's first 8 bytes and its
// last, or a place after last. It may read 40 bytes past the needle's end.
//
//go:noescape
func findNEON(data *byte, from, last int, head *[32]byte, size int, final byte) int

func (n *needle) find(data []byte, from, to int) int {
	if simd.Use == simd.Portable {
		return n.findPortable(data, from, to)
	}
	size := len(n.text)
	for last := to - size; from <= last; from++ {
		from = findNEON(&data[0], from, last, &n.head, size, n.text[size-1])
		if from <= last && bytes.HasPrefix(data[from:], n.text) {
			return from
		}
	}
	return to
}

// With two values to a vector, these gain too little.

func (r interval) match(_ convert.Input, v *convert.Vector, out []uint8) {
	r.matchPortable(v.Values, out)
}

func places(dst []uint32, mask []uint8) int { return placesPortable(dst, mask) }
