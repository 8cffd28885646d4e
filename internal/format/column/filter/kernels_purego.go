//go:build !amd64 || purego

package filter

import "github.com/sluice/sluice/internal/format/column/convert"

// Arm has these too, since two values to a vector gain too little.

func (r interval) match(_ convert.Input, v *convert.Vector, out []uint8) {
	r.matchPortable(v.Values, out)
}

func places(dst []uint32, mask []uint8) int { return placesPortable(dst, mask) }
