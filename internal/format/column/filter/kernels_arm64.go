//go:build !purego

package filter

// findNEON returns the first place from from to last where data has the needle's first 8 bytes and its
// last, or a place after last. It may read 40 bytes past the needle's end.
//
//go:noescape
func findNEON(data *byte, from, last int, head *[32]byte, size int, final byte) int

// provenLength is 0, for every candidate is compared with the needle.
const provenLength = 0

func (n *needle) candidate(data []byte, from, last int) int {
	return findNEON(&data[0], from, last, &n.head, len(n.text), n.text[len(n.text)-1])
}
