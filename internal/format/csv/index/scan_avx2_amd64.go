//go:build !purego

package index

// Without an instruction that lists a mask's bits, AVX2 does best by treating masks as the lanes of
// vectors. So its kernels work in passes, on groups of four chunks.

const (
	chunksPerGroup = 4
	group          = chunksPerGroup * chunk
	mostGroups     = 32
)

// masks has a word for each chunk of some groups.
type masks struct {
	// classifyAVX2 leaves the delimiters in separators, and marks a CR both there and in feeds. That spares it a mask.
	separators, quotes, feeds [mostGroups * chunksPerGroup]uint64 //nolint:unused // the assembly has them
	inside                    [mostGroups * chunksPerGroup]uint64
}

// plainSeparatorsAVX2 finds the separators of the groups that come before any with a quote or a CR, and
// counts those groups.
//
//go:noescape
func plainSeparatorsAVX2(s *scanner, text *byte, groups int, m *masks) int

//go:noescape
func classifyAVX2(s *scanner, text *byte, groups int, m *masks)

// separatorsAVX2 follows classifyAVX2, and counts the groups that come before any with a quote out of place.
//
//go:noescape
func separatorsAVX2(s *scanner, groups int, m *masks) int

// placesAVX2 writes the places of the separators of some groups that start at first, and counts them.
//
//go:noescape
func placesAVX2(m *masks, groups int, first uint32, pos *uint32) int

// scanAVX2 is the twin of scanPortable, to which it leaves the last chunks and a group that it must stop in.
func scanAVX2(s *scanner, data []byte, chunks int, pos []uint32) (found int) {
	var m masks
	// It starts with few groups, since a file with one quote out of place often has many.
	for most := 2; chunks >= chunksPerGroup; most = min(4*most, mostGroups) {
		groups, done := min(chunks/chunksPerGroup, most), 0
		if s.quotes|s.returns == 0 {
			done = plainSeparatorsAVX2(s, &data[s.at], groups, &m)
		}
		if done > 0 {
			s.afterBoundary = m.separators[done*chunksPerGroup-1] >> 63
		} else {
			classifyAVX2(s, &data[s.at], groups, &m)
			if done = separatorsAVX2(s, groups, &m); done == 0 {
				break
			}
			s.inside = uint64(int64(m.inside[done*chunksPerGroup-1]) >> 63)
		}
		found += placesAVX2(&m, done, uint32(s.at), &pos[found])
		s.at, chunks = s.at+uint64(done*group), chunks-done*chunksPerGroup
	}
	return found + scanPortable(s, data, chunks, pos[found:])
}
