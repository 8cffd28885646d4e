package blocks

import (
	"bytes"
	"sort"

	"github.com/sluice/sluice/internal/format/column/filter"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// A sieve keeps the parser from the lines that hold none of some texts. Searching is many times quicker
// than parsing, but checks nothing, so it is only for a file that has been checked already.
type sieve struct {
	// lists are tried in turn, until one drops most lines.
	lists [][]filter.Search
	list  int
	hits  []int
	// moves says where each stretch of the block's text was before the others were dropped.
	moves []move
	// rest is how many blocks to leave alone, since most of the last one's lines were kept.
	rest int
	tail []byte
}

type move struct{ to, from int }

// KeepOnly lets the reader pass over lines that have none of the texts of some list. It can't be Numbered.
func (r *Reader) KeepOnly(lists [][]string) {
	r.lists, r.list = make([][]filter.Search, len(lists)), 0
	for i, texts := range lists {
		for _, text := range texts {
			r.lists[i] = append(r.lists[i], filter.NewSearch([]byte(text)))
		}
	}
}

// isDue reports whether to sift a block, and if so prepares for it.
func (s *sieve) isDue() bool {
	if s.rest = max(s.rest-1, 0); len(s.lists) == 0 || s.rest > 0 {
		return false
	}
	s.hits = append(s.hits[:0], make([]int, len(s.lists[s.list]))...)
	return true
}

// giveUp goes on to the next list, and rests after the last.
func (s *sieve) giveUp() {
	const blocks = 32
	if s.list = (s.list + 1) % len(s.lists); s.list == 0 {
		s.rest = blocks
	}
}

// sift moves to the front those of the lines in data[index.Pad:end] that have a hit, and returns their size.
func (s *sieve) sift(data []byte, end int) int {
	to := index.Pad
	for at := index.Pad; at < end; {
		first := s.firstHit(data, at, end)
		if first == end {
			break
		}
		start := at + bytes.LastIndexByte(data[at:first], '\n') + 1
		_, below, _ := bytes.Cut(data[first:end], newline)
		at = end - len(below)
		s.moves = append(s.moves, move{to, start})
		to += copy(data[to:], data[start:at])
	}
	if 2*(to-index.Pad) > end-index.Pad {
		s.giveUp()
	}
	return to - index.Pad
}

// firstHit returns end if there is none from at on.
func (s *sieve) firstHit(data []byte, at, end int) int {
	first := end
	for i, search := range s.lists[s.list] {
		if s.hits[i] < at {
			s.hits[i] = search(data, at, end)
		}
		first = min(first, s.hits[i])
	}
	return first
}

// SiftEntries may drop from a block that was parsed whole the entries of the rows that have no hit.
func (r *Reader) SiftEntries() {
	if !r.isDue() {
		return
	}
	kept := r.Entries[:0]
	for rest := r.Entries; len(rest) > 0; {
		hit := r.firstHit(r.Data[:cap(r.Data)], int(rest[0].Start), r.End)
		if hit == r.End {
			break
		}
		end := sort.Search(len(rest), func(i int) bool { return int(rest[i].Start) > hit })
		start := end - 1
		for rest[start].ID() != tape.Row {
			start--
		}
		for end < len(rest) && rest[end].ID() != tape.Row {
			end++
		}
		kept, rest = append(kept, rest[start:end]...), rest[end:]
	}
	if 8*len(kept) > len(r.Entries) { // it spares less than sift does
		r.giveUp()
	}
	r.Entries = kept
}

// origin says where a place in the block was when it was read.
func (s *sieve) origin(at int) int {
	i := sort.Search(len(s.moves), func(i int) bool { return s.moves[i].to > at }) - 1
	if i < 0 {
		return at
	}
	return at + s.moves[i].from - s.moves[i].to
}
