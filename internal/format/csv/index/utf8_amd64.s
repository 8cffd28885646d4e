//go:build !purego

#include "textflag.h"

// Keiser and Lemire's check of UTF-8. Three nibbles of each pair of neighbouring bytes look up the
// faults that they allow, and a fault is real if all three allow it. From the lowest bit up: too
// short, too long, overlong in 3 bytes, too large, surrogate, overlong in 2, overlong in 4 or too
// large, and two continuation bytes, which is right just where a third or fourth byte is due.
DATA firstHigh<>+0(SB)/8, $0x0202020202020202
DATA firstHigh<>+8(SB)/8, $0x4915012180808080
GLOBL firstHigh<>(SB), RODATA|NOPTR, $16

DATA firstLow<>+0(SB)/8, $0xcbcbcb8b8383a3e7
DATA firstLow<>+8(SB)/8, $0xcbcbdbcbcbcbcbcb
GLOBL firstLow<>(SB), RODATA|NOPTR, $16

DATA secondHigh<>+0(SB)/8, $0x0101010101010101
DATA secondHigh<>+8(SB)/8, $0x01010101babaaee6
GLOBL secondHigh<>(SB), RODATA|NOPTR, $16

#define SPLAT(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x \
	VPBROADCASTB x, y

// func validUTF8(data *byte, vectors int) bool
TEXT ·validUTF8(SB), NOSPLIT, $0-17
	MOVQ           data+0(FP), SI
	MOVQ           vectors+8(FP), CX
	VBROADCASTI128 firstHigh<>(SB), Y8
	VBROADCASTI128 firstLow<>(SB), Y9
	VBROADCASTI128 secondHigh<>(SB), Y10
	SPLAT($0x0f, X11, Y11)
	SPLAT($0x60, X12, Y12) // leaves the high bit only in the lead of 3 bytes or more
	SPLAT($0x70, X13, Y13) // and this in the lead of 4
	SPLAT($0x80, X14, Y14)
	VPXOR          Y7, Y7, Y7

loop:
	VMOVDQU  (SI), Y0
	VMOVDQU  -1(SI), Y1
	VMOVDQU  -2(SI), Y2
	VMOVDQU  -3(SI), Y3
	VPSRLW   $4, Y0, Y0
	VPSRLW   $4, Y1, Y4
	VPAND    Y11, Y0, Y0
	VPAND    Y11, Y1, Y1
	VPAND    Y11, Y4, Y4
	VPSHUFB  Y0, Y10, Y0
	VPSHUFB  Y1, Y9, Y1
	VPSHUFB  Y4, Y8, Y4
	VPAND    Y1, Y0, Y0
	VPAND    Y4, Y0, Y0
	VPSUBUSB Y12, Y2, Y2
	VPSUBUSB Y13, Y3, Y3
	VPOR     Y3, Y2, Y2
	VPAND    Y14, Y2, Y2
	VPXOR    Y2, Y0, Y0
	VPOR     Y0, Y7, Y7
	ADDQ     $32, SI
	DECQ     CX
	JNZ      loop

	VPTEST Y7, Y7
	SETEQ  ret+16(FP)
	VZEROUPPER
	RET
