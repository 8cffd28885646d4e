//go:build (amd64 || arm64) && !purego

package index

import (
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/simd"
)

// validUTF8 checks 32 bytes at a time, with AVX2 or NEON.
//
//go:noescape
func validUTF8(data *byte, vectors int) bool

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
	valid := validUTF8(&b.Data[:Pad+1][Pad], (b.End-Pad)/vector+1)
	*tail = saved
	return valid
}
