//go:build !purego

#include "textflag.h"

// Go's assembler lacks UQSUB, which subtracts Vm's bytes from Vn's and stops at zero.
#define UQSUB(m, n, d) WORD $(0x6e202c00 | m<<16 | n<<5 | d)

// FAULTS adds to V7 the faults of the 16 bytes at an offset.
#define FAULTS(offset) \
	FMOVQ offset(R0), F0 \
	FMOVQ (offset-1)(R0), F1 \
	FMOVQ (offset-2)(R0), F2 \
	FMOVQ (offset-3)(R0), F3 \
	VUSHR $4, V0.B16, V0.B16 \
	VUSHR $4, V1.B16, V4.B16 \
	VAND  V11.B16, V1.B16, V1.B16 \
	VTBL  V4.B16, [V8.B16], V4.B16 \
	VTBL  V1.B16, [V9.B16], V1.B16 \
	VTBL  V0.B16, [V10.B16], V0.B16 \
	VAND  V1.B16, V0.B16, V0.B16 \
	VAND  V4.B16, V0.B16, V0.B16 \
	UQSUB(12, 2, 2) \
	UQSUB(13, 3, 3) \
	VORR  V3.B16, V2.B16, V2.B16 \
	VAND  V14.B16, V2.B16, V2.B16 \
	VEOR  V2.B16, V0.B16, V0.B16 \
	VORR  V0.B16, V7.B16, V7.B16

// validUTF8 is Keiser and Lemire's check, with the tables that utf8_amd64.s explains.
//
// func validUTF8(data *byte, vectors int) bool
TEXT ·validUTF8(SB), NOSPLIT, $0-17
	MOVD  data+0(FP), R0
	MOVD  vectors+8(FP), R1
	VMOVQ $0x0202020202020202, $0x4915012180808080, V8  // by the first byte's high nibble
	VMOVQ $0xcbcbcb8b8383a3e7, $0xcbcbdbcbcbcbcbcb, V9  // by its low one
	VMOVQ $0x0101010101010101, $0x01010101babaaee6, V10 // by the second's high one
	VMOVI $0x0f, V11.B16
	VMOVI $0x60, V12.B16                                // leaves the high bit only in the lead of 3 bytes or more
	VMOVI $0x70, V13.B16                                // and this in the lead of 4
	VMOVI $0x80, V14.B16
	VMOVI $0, V7.B16

loop:
	FAULTS(0)
	FAULTS(16)
	ADD  $32, R0
	SUBS $1, R1
	BNE  loop

	VMOV V7.D[0], R0
	VMOV V7.D[1], R1
	ORR  R1, R0
	CMP  $0, R0
	CSET EQ, R0
	MOVB R0, ret+16(FP)
	RET
