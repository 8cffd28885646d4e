package tape

import (
	"slices"

	"github.com/sluice/sluice/internal/format/csv/index"
)

// Packed entries are kept for another reading of their block. Fresh memory costs nearly as much as
// parsing, so each is one word: its tag, how far it starts after the one before, and its size.
type Packed struct {
	words []uint32
	// large has those that don't fit a word, each of which has tooLarge for its own.
	large []Entry
}

const (
	tagBits, gapBits, sizeBits = 13, 10, 9

	tooLarge = ^uint32(0) // which has no kind
)

// Pack packs entries into words, of which there are as many.
func Pack(words []uint32, entries []Entry) (p Packed) {
	p.words = words
	for last := uint32(0); ; {
		n := packSmall(words, entries, last)
		if n == len(entries) {
			return p
		}
		words[n], p.large, last = tooLarge, append(p.large, entries[n]), entries[n].Start
		words, entries = words[n+1:], entries[n+1:]
	}
}

//go:noinline
func packSmall(words []uint32, entries []Entry, last uint32) int {
	words = words[:len(entries)]
	for i, e := range entries {
		gap, size := e.Start-last, max(e.End, e.Start)-e.Start
		if last = e.Start; e.tag>>tagBits|gap>>gapBits|size>>sizeBits != 0 {
			return i
		}
		words[i] = e.tag | gap<<tagBits | size<<(tagBits+gapBits)
	}
	return len(entries)
}

// Size is the bytes that it takes besides its words.
func (p Packed) Size() int { return cap(p.large) * entrySize }

// A Translation gives one parser's tag for each of another's.
type Translation []uint32

// NewTranslation takes the first parser's IDs by the other's.
func NewTranslation(ids []ID) Translation {
	t := make(Translation, max(len(ids)*Kinds, 1<<tagBits))
	for tag := range len(ids) * Kinds {
		t[tag] = tagOf(ids[tag/Kinds], Kind(tag%Kinds))
	}
	return t
}

// Replay does what Parse would with the n bytes in Buffer, in which another parser found no fault.
func (p *Parser) Replay(n int, next Place, packed Packed, t Translation) {
	p.Data, p.Faults = p.Data[:index.Pad+n], p.Faults[:0]
	p.end(len(p.Data), next)
	p.Entries = slices.Grow(p.Entries[:0], len(packed.words))
	for words, large, last := packed.words, packed.large, uint32(0); ; large = large[1:] {
		read, kept := unpackSmall(p.Entries[len(p.Entries):cap(p.Entries)], words, (*[1 << tagBits]uint32)(t), last)
		if p.Entries = p.Entries[:len(p.Entries)+kept]; read == len(words) {
			return
		}
		e := large[0]
		if e.tag = t[e.tag]; int32(e.tag) >= 0 {
			p.Entries = append(p.Entries, e)
		}
		words, last = words[read+1:], e.Start
	}
}

//go:noinline
func unpackSmall(entries []Entry, words []uint32, tags *[1 << tagBits]uint32, start uint32) (read, kept int) {
	for i, word := range words {
		if word == tooLarge {
			return i, kept
		}
		start += word >> tagBits % (1 << gapBits)
		tag := tags[word%(1<<tagBits)]
		entries[kept] = Entry{tag, start, start + word>>(tagBits+gapBits)}
		kept += int(^tag >> 31) // with no branch, for Skip is negative
	}
	return len(words), kept
}
