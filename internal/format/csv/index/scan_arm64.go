//go:build !purego

package index

import (
	"math"

	"github.com/sluice/sluice/internal/format/simd"
)

// mostChunks is what scanNEON's 16-bit counts of line ends allow.
const mostChunks = math.MaxUint16 / 8

//go:noescape
func scanNEON(s *scanner, data *byte, chunks int, pos *uint32) int

func scan(s *scanner, data []byte, chunks int, pos []uint32) int {
	if simd.Use == simd.Portable || chunks > mostChunks {
		return scanPortable(s, data, chunks, pos)
	}
	_, _ = data[int(s.at)+chunks*chunk-1], pos[(chunks+1)*chunk-1]
	return scanNEON(s, &data[0], chunks, &pos[0])
}
