//go:build !purego

package filter

import (
	"math"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/simd"
)

// findAVX2 returns the first place from from to last where data has the needle's first 32 bytes and
// its last, or a place after last. It may read 64 bytes past the needle's end.
//
//go:noescape
func findAVX2(data *byte, from, last int, head *[32]byte, size int, final byte) int

// provenLength is that of the longest needle for which a candidate is sure to be a match.
const provenLength = len(needle{}.head)

func (n *needle) candidate(data []byte, from, last int) int {
	return findAVX2(&data[0], from, last, &n.head, len(n.text), n.text[len(n.text)-1])
}

// withinAVX2 takes n values, a multiple of four. flip is what the key of a negative value inverts.
//
//go:noescape
func withinAVX2(values *int64, n int, low, high, flip int64, out *uint8)

func (r interval) match(_ convert.Input, v *convert.Vector, out []uint8) {
	done := 0
	if simd.Use != simd.Portable && len(v.Values) >= 4 {
		done = len(v.Values) &^ 3
		withinAVX2(&v.Values[0], done, r.low, r.high, int64(bit(r.floats))*math.MaxInt64, &out[:done][0])
	}
	r.matchPortable(v.Values[done:], out[done:])
}

// placesAVX2 takes eight bytes of the mask at a time, and writes eight places for each.
//
//go:noescape
func placesAVX2(dst *uint32, mask *uint8, n int, bitPlaces *[256][8]uint8) int

// bitPlaces lists the places of each byte's ones.
var bitPlaces = func() (table [256][8]uint8) {
	for b := range table {
		found := table[b][:0]
		for place := range uint8(8) {
			if b>>place&1 != 0 {
				found = append(found, place)
			}
		}
	}
	return table
}()

func places(dst []uint32, mask []uint8) int {
	if simd.Use == simd.Portable || len(mask) == 0 {
		return placesPortable(dst, mask)
	}
	clear(mask[len(mask) : len(mask)+slack])
	return placesAVX2(&dst[:len(mask)+slack][0], &mask[0], len(mask), &bitPlaces)
}
