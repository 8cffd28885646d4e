//go:build !purego

package tape

import (
	"math/bits"
	"unsafe"

	"github.com/sluice/sluice/internal/format/simd"
)

//go:noescape
func followAVX2(s *state, data *byte, at int, out *Entry, room int) (to *state, end, written int, high uint32)

func follow(s *state, data []byte, at int, out []Entry) (*state, int, []Entry, bool) {
	if simd.Use == simd.Portable {
		return followPortable(s, data, at, out)
	}
	room := out[len(out):cap(out)]
	s, at, written, high := followAVX2(s, &data[0], at, unsafe.SliceData(room), len(room)*entrySize)
	return s, at, out[:len(out)+written/entrySize], high != 0
}

//go:noescape
func unescapeAVX2(dst, text *byte, size int) (read, written int)

func unescape(dst, text []byte, size int) (read, written int) {
	if simd.Use == simd.Portable {
		return unescapePortable(dst, text, size)
	}
	return unescapeAVX2(&dst[0], &text[0], size)
}

// A vectorSet has the constants that the kernels have no registers for.
type vectorSet struct { //nolint:unused // the assembly does
	lowNibble, u, backslash, nine, digitNine [32]byte
	x03, x08, x3f, x40, x80, xd8, xe0, xf8   [32]byte
	byteOfBit, bitOfByte                     [32]byte
	// A byte is the letter of a short escape if the entries for its two nibbles have a bit in common.
	lettersByLow, lettersByHigh [32]byte
	// controls gives what a small letter stands for, by its bits 1 to 4.
	controls [32]byte
	// packings has, for each mask of eight bytes, the places of those that it marks.
	packings [256][8]byte
}

var vectors = func() (v vectorSet) { //nolint:unused // the assembly does
	for i := range 32 {
		v.lowNibble[i], v.u[i], v.backslash[i], v.nine[i], v.digitNine[i] = 0x0f, 'u', '\\', 9, '9'
		v.x03[i], v.x08[i], v.x3f[i], v.x40[i], v.x80[i], v.xd8[i], v.xe0[i], v.xf8[i] = 0x03, 0x08, 0x3f, 0x40, 0x80, 0xd8, 0xe0, 0xf8
		v.byteOfBit[i], v.bitOfByte[i] = byte(i/8), 1<<(i%8)
	}
	for letter, value := range escapes {
		for lane := 0; value != 0 && lane < 32; lane += 16 {
			v.lettersByLow[lane+letter&15] |= 1 << (letter >> 4)
			v.lettersByHigh[lane+letter>>4] = 1 << (letter >> 4)
			if value < ' ' {
				v.controls[lane+letter>>1&15] = value
			}
		}
	}
	for mask := range v.packings {
		places := v.packings[mask][:0]
		for rest := uint(mask); rest != 0; rest &= rest - 1 {
			places = append(places, byte(bits.TrailingZeros(rest)))
		}
	}
	return v
}()
