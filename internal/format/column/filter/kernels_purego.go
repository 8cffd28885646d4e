//go:build !(amd64 || arm64) || purego

package filter

import "github.com/sluice/sluice/internal/format/column/convert"

func (n *needle) find(data []byte, from, to int) int { return n.findPortable(data, from, to) }

func (r interval) match(_ convert.Input, v *convert.Vector, out []uint8) {
	r.matchPortable(v.Values, out)
}

func places(dst []uint32, mask []uint8) int { return placesPortable(dst, mask) }
