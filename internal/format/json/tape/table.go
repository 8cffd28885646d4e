package tape

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// A table has the steps of states that lead to many keys, or to keys in no fixed order. Trying those
// in turn would cost the processor a wrong guess at nearly every value.
type table struct {
	// buckets has chains of the steps that are keyed, and each chain goes on into keyless.
	buckets [1 << tableBits]*step
	keyless *step
	steps   int
	// starts says, for each byte, which sorts of step start with it.
	starts [256]uint8
	// gap is how far the last scalar that was learned lies after its colon.
	gap int
}

// The bits of starts.
const startsKeyed, startsKeyless = 1, 2

const (
	tableBits = 10
	keyReach  = 64 // how far a colon is looked for
	rotation  = 29
	golden    = 0x1e3779b97f4a7c15
)

// bucketOf hashes the length, the first eight bytes and the last eight of what comes before the next colon.
func bucketOf(text []byte) uint64 {
	size := bytes.IndexByte(text[:keyReach], ':')
	if size < 0 {
		size = keyReach
	}
	past := ^uint64(0) << (8 * size)
	first, last := binary.LittleEndian.Uint64(text)&^past, binary.LittleEndian.Uint64(text[max(size-8, 0):])&^past
	return (bits.RotateLeft64(first, rotation) ^ last + uint64(size)) * golden >> (64 - tableBits)
}

func isKeyed(text []byte) bool { return len(text) >= keyReach || bytes.IndexByte(text, ':') >= 0 }

// chainOf returns the chain for a step's text, which lies in a block, or nil if there is no room.
func (t *table) chainOf(text []byte, keyed bool) **step {
	switch {
	case t.steps == maxHashed:
		return nil
	case keyed:
		return &t.buckets[bucketOf(text[:cap(text)])]
	}
	return &t.keyless
}

// add puts a step at a place in its chain.
func (t *table) add(s *step, place **step) {
	s.steady = 0 // the kernel would only guess wrong which steps are
	t.describe(s)
	if s.other, *place, t.steps = *place, s, t.steps+1; place != &t.keyless {
		return
	}
	for i := range t.buckets {
		end := &t.buckets[i]
		for *end != nil {
			end = &(*end).other
		}
		*end = s
	}
}

// describe notes what lets a kernel take a step sooner.
func (t *table) describe(s *step) {
	sort := uint8(startsKeyless)
	if s.keyed {
		sort = startsKeyed
	}
	if s.text != "" {
		t.starts[s.text[0]] |= sort
	}
	if colon := strings.IndexByte(s.text, ':'); colon >= 0 && s.follows != nothingFollows && len(s.text) <= len(s.head) {
		s.scalarAt, t.gap = len(s.text), len(s.text)-colon
	}
}

// giveTable makes a state forget its list, unless there are too many tables. The states after an
// object's members share one, since the same may follow each.
func (p *Parser) giveTable(s *state) bool {
	shared := new(*table)
	if holder := s.node.within; s.phase == afterValue && holder != nil && holder.phase == inObject {
		shared = &holder.node.afterMembers
	}
	if *shared == nil {
		if p.tables == maxTables {
			return false
		}
		*shared, p.tables = new(table), p.tables+1
	}
	s.first, s.steps, s.table = nil, 0, *shared
	return true
}

// A parser watches the block that comes after firstWatch bytes, and then ever fewer.
const firstWatch, longestUnwatched = 64 << 10, 64 << 20

// isWatchDue counts a block's bytes.
func (p *Parser) isWatchDue(size int) bool {
	due := p.parsed >= max(p.nextWatch, firstWatch)
	if p.parsed += size; due {
		p.nextWatch = p.parsed + min(p.parsed, longestUnwatched)
	}
	return due
}

// watch gives a table to a state whose next key is often not the one of the time before.
func (p *Parser) watch(s *state, taken *step) {
	const sample = 48
	if s.table != nil || !taken.keyed {
		return
	}
	if s.taken++; s.last != taken {
		s.last, s.changes = taken, s.changes+1
	}
	if s.taken == sample {
		if 5*s.changes > 2*sample {
			p.giveTable(s)
		}
		s.taken, s.changes = 0, 0
	}
}
