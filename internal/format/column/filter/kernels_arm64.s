//go:build !purego

#include "textflag.h"

#define TEXT_AT   R0
#define FINALS    R1 // the text, from as far in as the needle's last byte is
#define AT        R2
#define LAST      R3
#define HEAD      R4 // the needle's first 8 bytes
#define HEAD_MASK R5 // those of them that it has
#define HITS      R6 // two bits for each of 32 places, of which the lower is used

// findNEON looks for the needle's first and last bytes at once, which few places have both of.
//
// func findNEON(data *byte, from, last int, head *[32]byte, size int, final byte) int
TEXT ·findNEON(SB), NOSPLIT, $0-56
	MOVD  data+0(FP), TEXT_AT
	MOVD  from+8(FP), AT
	MOVD  last+16(FP), LAST
	MOVD  head+24(FP), HEAD
	MOVD  size+32(FP), R7
	MOVBU final+40(FP), R8
	MOVD  (HEAD), HEAD
	VDUP  HEAD, V4.B16
	VDUP  R8, V5.B16
	MOVD  $0x40100401, R8
	VDUP  R8, V6.S4
	ADD   R7, TEXT_AT, FINALS
	SUB   $1, FINALS
	MOVD  $8, R8
	SUBS  R7, R8
	CSEL  GT, R8, ZR, R8
	LSL   $3, R8
	MOVD  $-1, HEAD_MASK
	LSR   R8, HEAD_MASK

loop:
	ADD   AT, TEXT_AT, R7
	ADD   AT, FINALS, R8
	VLD1  (R7), [V0.B16, V1.B16]
	VLD1  (R8), [V2.B16, V3.B16]
	VCMEQ V4.B16, V0.B16, V0.B16
	VCMEQ V4.B16, V1.B16, V1.B16
	VCMEQ V5.B16, V2.B16, V2.B16
	VCMEQ V5.B16, V3.B16, V3.B16
	VAND  V2.B16, V0.B16, V0.B16
	VAND  V3.B16, V1.B16, V1.B16
	VORR  V0.B16, V1.B16, V2.B16
	VADDP V2.B16, V2.B16, V2.B16
	FMOVD F2, HITS
	CBNZ  HITS, some

next:
	ADD $32, AT
	CMP LAST, AT
	BLE loop

done:
	MOVD AT, ret+48(FP)
	RET

some:
	VAND  V6.B16, V0.B16, V0.B16
	VAND  V6.B16, V1.B16, V1.B16
	VADDP V1.B16, V0.B16, V0.B16
	VADDP V0.B16, V0.B16, V0.B16
	FMOVD F0, HITS

candidate:
	RBIT HITS, R7
	CLZ  R7, R7
	ADD  R7>>1, AT, R7
	MOVD (TEXT_AT)(R7), R8
	EOR  HEAD, R8
	TST  HEAD_MASK, R8
	BEQ  found
	SUB  $1, HITS, R8
	ANDS R8, HITS
	BNE  candidate
	B    next

found:
	MOVD R7, AT
	B    done
