//go:build !purego

package tape

import (
	"unsafe"

	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/simd"
)

//go:noescape
func followNEON(s *state, data *byte, at int, out *Entry, room int) (to *state, end, written int, high bool)

func follow(s *state, data []byte, at int, out []Entry) (*state, int, []Entry, bool) {
	if simd.Use == simd.Portable {
		return followPortable(s, data, at, out)
	}
	room := out[len(out):cap(out)]
	s, at, written, high := followNEON(s, &data[0], at, unsafe.SliceData(room), len(room)*entrySize)
	return s, at, out[:len(out)+written/entrySize], high
}

func unescape(dst []byte, at int, ends []int32, data []byte, spans []index.Span) int {
	return unescapePortable(dst, at, ends, data, spans)
}
