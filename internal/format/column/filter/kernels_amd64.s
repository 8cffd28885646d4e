//go:build !purego

#include "textflag.h"

#define PROBE(offset, out) \
	VPCMPEQB offset(SI)(AX*1), Y3, out \
	VPCMPEQB offset(DI)(AX*1), Y4, Y2 \
	VPAND    Y2, out, out \
	VPCMPEQB offset(R10)(AX*1), Y6, Y2 \
	VPAND    Y2, out, out

// findAVX2 looks for the needle's first and last bytes and one between at once, which few places have all of.
//
// func findAVX2(data *byte, from, last int, head *[32]byte, size int, final byte) int
TEXT ·findAVX2(SB), NOSPLIT, $0-56
	MOVQ         data+0(FP), SI
	MOVQ         from+8(FP), AX
	MOVQ         last+16(FP), R8
	MOVQ         head+24(FP), DX
	MOVQ         size+32(FP), R9
	MOVBLZX      final+40(FP), CX
	VMOVD        CX, X4
	VPBROADCASTB X4, Y4
	VPBROADCASTB (DX), Y3
	VMOVDQU      (DX), Y5
	LEAQ         -1(SI)(R9*1), DI
	MOVL         $32, CX
	CMPQ         R9, CX
	CMOVQGT      CX, R9
	MOVQ         R9, R10
	SHRQ         $1, R10
	VPBROADCASTB (DX)(R10*1), Y6
	ADDQ         SI, R10

loop:
	PROBE(0, Y0)
	PROBE(32, Y1)
	VPOR      Y0, Y1, Y2
	VPMOVMSKB Y2, BX
	TESTL     BX, BX
	JNZ       candidates

next:
	ADDQ $64, AX
	CMPQ AX, R8
	JLE  loop

done:
	MOVQ AX, ret+48(FP)
	VZEROUPPER
	RET

candidates:
	VPMOVMSKB Y0, BX
	VPMOVMSKB Y1, CX
	SHLQ      $32, CX
	ORQ       CX, BX

candidate:
	TZCNTQ    BX, CX
	ADDQ      AX, CX
	CMPQ      CX, R8
	JG        found
	VPCMPEQB  (SI)(CX*1), Y5, Y0
	VPMOVMSKB Y0, DX
	NOTL      DX
	BZHIL     R9, DX, DX
	JZ        found
	BLSRQ     BX, BX
	JNZ       candidate
	JMP       next

found:
	MOVQ CX, AX
	JMP  done

// withinAVX2 is the twin of interval.matchPortable.
//
// func withinAVX2(values *int64, n int, low, high, flip int64, out *uint8)
TEXT ·withinAVX2(SB), NOSPLIT, $0-48
	MOVQ         values+0(FP), SI
	MOVQ         n+8(FP), CX
	VPBROADCASTQ low+16(FP), Y4
	VPBROADCASTQ high+24(FP), Y5
	VPBROADCASTQ flip+32(FP), Y6
	MOVQ         out+40(FP), DI
	VPXOR        Y7, Y7, Y7
	XORL         DX, DX
	MOVL         $0x01010101, BX

loop:
	VMOVDQU   (SI)(DX*8), Y0
	VPCMPGTQ  Y0, Y7, Y1
	VPAND     Y6, Y1, Y1
	VPXOR     Y1, Y0, Y0
	VPCMPGTQ  Y0, Y4, Y1
	VPCMPGTQ  Y5, Y0, Y0
	VPOR      Y1, Y0, Y0
	VMOVMSKPD Y0, AX
	IMUL3L    $0x00204081, AX, AX // a bit to each byte
	ANDNL     BX, AX, AX
	MOVL      AX, (DI)(DX*1)
	ADDQ      $4, DX
	CMPQ      DX, CX
	JB        loop

	VZEROUPPER
	RET

// placesAVX2 is the twin of placesPortable.
//
// func placesAVX2(dst *uint32, mask *uint8, n int, bitPlaces *[256][8]uint8) int
TEXT ·placesAVX2(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         mask+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         bitPlaces+24(FP), R8
	MOVQ         $0x0102040810204080, R9
	MOVL         $8, AX
	VMOVD        AX, X2
	VPBROADCASTD X2, Y2
	VPXOR        Y1, Y1, Y1
	XORL         DX, DX

loop:
	MOVQ      (SI), AX
	IMULQ     R9, AX // each byte's bit to the highest byte
	SHRQ      $56, AX
	VPMOVZXBD (R8)(AX*8), Y0
	VPADDD    Y1, Y0, Y0
	VMOVDQU   Y0, (DI)(DX*4)
	VPADDD    Y2, Y1, Y1
	POPCNTL   AX, AX
	ADDQ      AX, DX
	ADDQ      $8, SI
	SUBQ      $8, CX
	JG        loop

	MOVQ DX, ret+32(FP)
	VZEROUPPER
	RET
