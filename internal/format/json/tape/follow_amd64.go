//go:build !purego

package tape

import (
	"math/bits"
	"unsafe"

	"github.com/sluice/sluice/internal/format/csv/index"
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
func unescapeAVX2(dst *byte, at int, ends *int32, data *byte, spans *index.Span, n int) int

func unescape(dst []byte, at int, ends []int32, data []byte, spans []index.Span) int {
	if simd.Use == simd.Portable {
		return unescapePortable(dst, at, ends, data, spans)
	}
	return unescapeAVX2(&dst[0], at, &ends[0], &data[0], &spans[0], len(spans))
}

// The classes of a string's bytes. The kernel shifts and adds to bring each to the highest bit.
//
//nolint:unused // the assembly does
const (
	classControl = 1 << iota
	classDigit
	classHexLetter
	classEscape // the first of four bits for the letters of short escapes, one for each high nibble
	classU      = 0x80
)

// A vectorSet has the constants that the kernels have no registers for.
type vectorSet struct { //nolint:unused // the assembly does
	lowNibble, u, backslash, zero                    [32]byte
	x37, x3f, x40, x4f, x78, x80, xc0, xd8, xe0, xf8 [32]byte
	byteOfBit, bitOfByte                             [32]byte
	// A byte's classes are those that the entries for its two nibbles have in common.
	classesByLow, classesByHigh [32]byte
	// toControl has the bits by which a small letter differs from what it stands for, by half of the letter, rounded up.
	toControl [32]byte
	// packings has, for each mask of eight bytes, the places of those that it marks, and highPackings those plus 8.
	packings, highPackings [256][8]byte
}

var vectors = func() (v vectorSet) { //nolint:unused // the assembly does
	for i := range 32 {
		v.lowNibble[i], v.u[i], v.backslash[i], v.zero[i] = 0x0f, 'u', '\\', '0'
		v.x37[i], v.x3f[i], v.x40[i], v.x4f[i], v.x78[i] = 0x37, 0x3f, 0x40, 0x4f, 0x78
		v.x80[i], v.xc0[i], v.xd8[i], v.xe0[i], v.xf8[i] = 0x80, 0xc0, 0xd8, 0xe0, 0xf8
		v.byteOfBit[i], v.bitOfByte[i] = byte(i/8), 1<<(i%8)
	}
	classify := func(class byte, members string) {
		for lane := 0; lane < 32; lane += 16 {
			for _, c := range members {
				v.classesByLow[lane+int(c&15)] |= class
				v.classesByHigh[lane+int(c>>4)] |= class
			}
		}
	}
	for c := range ' ' {
		classify(classControl, string(c))
	}
	classify(classDigit, "0123456789")
	classify(classHexLetter, "abcdefABCDEF")
	classify(classU, "u")
	for i, letters := range []string{`"/`, `\`, "bfn", "rt"} {
		classify(classEscape<<i, letters)
	}
	for _, letter := range []byte("bfnrt") {
		place := (letter + 1) / 2 % 16
		v.toControl[place], v.toControl[place+16] = letter^escapes[letter], letter^escapes[letter]
	}
	for mask := range v.packings {
		for n, rest := 0, uint(mask); rest != 0; n, rest = n+1, rest&(rest-1) {
			place := byte(bits.TrailingZeros(rest))
			v.packings[mask][n], v.highPackings[mask][n] = place, place+8
		}
	}
	return v
}()
