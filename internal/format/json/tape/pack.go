package tape

import (
	"slices"

	"github.com/sluice/sluice/internal/format/csv/index"
)

// A Packed is an Entry in eight bytes, in which form it can be kept for another reading of its block.
type Packed uint64

// Entries can be packed if their IDs are below PackedIDs, and their block ends before PackedEnd.
const (
	PackedIDs = 1 << 16
	PackedEnd = 1 << placeBits

	placeBits = 22
)

// Pack fills dst, which is as long as entries.
func Pack(dst []Packed, entries []Entry) {
	dst = dst[:len(entries)]
	for i, e := range entries {
		dst[i] = Packed(e.tag>>8)<<48 | Packed(e.tag&15)<<44 | Packed(e.End)<<placeBits | Packed(e.Start)
	}
}

// Replay does what Parse would with the n bytes in Buffer, given the entries that another parser found
// in them, with no fault. ids gives this parser's ID for each of that one's.
func (p *Parser) Replay(n int, next Place, packed []Packed, ids []ID) {
	p.Data, p.Faults = p.Data[:index.Pad+n], p.Faults[:0]
	p.end(len(p.Data), next)
	entries, kept := slices.Grow(p.Entries[:0], len(packed))[:len(packed)], 0
	for _, e := range packed {
		id := ids[e>>48]
		entries[kept] = Entry{tagOf(id, Kind(e>>44&15)), uint32(e % PackedEnd), uint32(e >> placeBits % PackedEnd)}
		kept += int(uint32(^id) >> 31) // with no branch, for Skip is negative
	}
	p.Entries = entries[:kept]
}
