//go:build (amd64 || arm64) && !purego

package filter

import (
	"bytes"

	"github.com/sluice/sluice/internal/format/simd"
)

func (n *needle) find(data []byte, from, to int) int {
	if simd.Use == simd.Portable {
		return n.findPortable(data, from, to)
	}
	for last := to - len(n.text); from <= last; from++ {
		from = n.candidate(data, from, last)
		if from <= last && (len(n.text) <= provenLength || bytes.HasPrefix(data[from:], n.text)) {
			return from
		}
	}
	return to
}
