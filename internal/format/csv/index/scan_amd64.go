//go:build !purego

package index

import "github.com/sluice/sluice/internal/format/simd"

//go:noescape
func scanAVX512(s *scanner, data *byte, chunks int, pos *uint32) int

func scan(s *scanner, data []byte, chunks int, pos []uint32) int {
	if simd.Use == simd.Portable {
		return scanPortable(s, data, chunks, pos)
	}
	_, _ = data[int(s.at)+chunks*chunk-1], pos[(chunks+1)*chunk-1]
	if simd.Use == simd.AVX512 {
		return scanAVX512(s, &data[0], chunks, &pos[0])
	}
	return scanAVX2(s, data, chunks, pos)
}
