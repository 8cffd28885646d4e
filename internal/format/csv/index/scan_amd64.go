//go:build !purego

package index

import (
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/simd"
)

//go:noescape
func scanAVX512(s *scanner, data *byte, chunks int, pos *uint32) int

//go:noescape
func validUTF8AVX2(data *byte, vectors int) bool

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

// ValidUTF8 reports whether the block's text is UTF-8.
func (b *Block) ValidUTF8() bool {
	if simd.Use == simd.Portable {
		return utf8.Valid(b.Text())
	}
	// The kernel looks three bytes back, into padding that is ASCII, and needs ASCII after the end.
	const vector = 32
	tail := (*[vector]byte)(b.Data[b.End:cap(b.Data)])
	saved := *tail
	*tail = [vector]byte{}
	clear(b.Data[Pad-3 : Pad])
	valid := validUTF8AVX2(&b.Data[:Pad+1][Pad], (b.End-Pad)/vector+1)
	*tail = saved
	return valid
}
