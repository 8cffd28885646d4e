//go:build !(amd64 || arm64) || purego

package index

import "unicode/utf8"

func scan(s *scanner, data []byte, chunks int, pos []uint32) int {
	return scanPortable(s, data, chunks, pos)
}

// ValidUTF8 reports whether the block's text is UTF-8.
func (b *Block) ValidUTF8() bool { return utf8.Valid(b.Text()) }
