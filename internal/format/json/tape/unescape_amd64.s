//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// unescapeAVX2 is the twin of unescapePortable. It takes 32 bytes at a time, with no branch for each
// escape: it writes the value of each over the escape's first bytes, and packs the bytes that are kept.
//
//	SI  the chunk         DI  where its value goes      BX  the bytes left from SI
//	R8  1 if the chunk's first byte is escaped          R9  the bytes to drop, of this chunk and the next
//	CX  the backslashes that start an escape, which Y2 has as a vector
//	R12 nonzero once a \u has come                      Y0  the chunk
//	Y14, Y15  the second and the last bytes of the last chunk's characters

#define V(name) ·vectors+name(SB)

// DIGIT leaves in out the values of the hex digits at an offset from each byte.
#define DIGIT(offset, out) \
	VMOVDQU  offset(SI), out \
	VPCMPGTB V(vectorSet_digitNine), out, Y8 \
	VPAND    V(vectorSet_nine), Y8, Y8 \
	VPADDB   Y8, out, out \
	VPAND    Y12, out, out

// PACK writes those of the low eight bytes of x that the low byte of AX marks.
#define PACK(x) \
	MOVBLZX AX, CX \
	SHRL    $8, AX \
	VMOVQ   (R10)(CX*8), X3 \
	VPSHUFB X3, x, X3 \
	VMOVQ   X3, (DI) \
	POPCNTL CX, CX \
	ADDQ    CX, DI

// func unescapeAVX2(dst, text *byte, size int) (read, written int)
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-40
	MOVQ    dst+0(FP), DI
	MOVQ    text+8(FP), SI
	MOVQ    size+16(FP), BX
	LEAQ    V(vectorSet_packings), R10
	XORL    R8, R8
	XORL    R9, R9
	XORL    R12, R12
	VMOVDQU V(vectorSet_controls), Y11
	VMOVDQU V(vectorSet_lowNibble), Y12
	VPXOR   Y13, Y13, Y13
	VPXOR   Y14, Y14, Y14
	VPXOR   Y15, Y15, Y15

chunk:
	// R11 marks the bytes that are the string's.
	MOVL    $32, AX
	CMPQ    BX, AX
	CMOVQLT BX, AX
	MOVL    $-1, R11
	BZHIL   AX, R11, R11

	// A subtraction runs along each row of backslashes, and tells those that start an escape.
	VMOVDQU      (SI), Y0
	VPCMPEQB     V(vectorSet_backslash), Y0, Y1
	VPMOVMSKB    Y1, CX
	ANDNL        CX, R8, CX
	LEAL         (CX)(CX*1), AX
	ORL          $0xaaaaaaaa, AX
	SUBL         CX, AX
	XORL         $0xaaaaaaaa, AX
	ANDL         R11, CX
	ANDL         AX, CX
	MOVL         CX, R8
	SHRL         $31, R8
	VMOVD        CX, X2
	VPBROADCASTD X2, Y2
	VPSHUFB      V(vectorSet_byteOfBit), Y2, Y2
	VPAND        V(vectorSet_bitOfByte), Y2, Y2
	VPCMPEQB     V(vectorSet_bitOfByte), Y2, Y2

	// Of the letters of short escapes, the small ones stand for controls and the others for themselves.
	VMOVDQU   1(SI), Y1
	VPSRLW    $1, Y1, Y3
	VPAND     Y12, Y3, Y3
	VPSHUFB   Y3, Y11, Y3
	VPCMPGTB  V(vectorSet_backslash), Y1, Y4
	VPBLENDVB Y4, Y3, Y1, Y3
	VPBLENDVB Y2, Y3, Y0, Y0
	VPCMPEQB  V(vectorSet_u), Y1, Y1
	VPAND     Y1, Y2, Y2
	VPMOVMSKB Y2, DX
	ORL       DX, R12
	JNZ       unicode
	ADDQ      CX, CX
	ORQ       CX, R9

pack:
	ANDNL        R11, R9, AX
	SHRQ         $32, R9
	VEXTRACTI128 $1, Y0, X1
	PACK(X0)
	VPSRLDQ      $8, X0, X0
	PACK(X0)
	PACK(X1)
	VPSRLDQ      $8, X1, X1
	PACK(X1)
	ADDQ         $32, SI
	SUBQ         $32, BX
	JG           chunk

	ADDQ BX, SI
	SUBQ text+8(FP), SI
	SUBQ dst+0(FP), DI
	MOVQ SI, read+24(FP)
	MOVQ DI, written+32(FP)
	VZEROUPPER
	RET

	// DX and Y2 now mark each \u, and Y4 to Y7 get its digits.
unicode:
	DIGIT(2, Y4)
	DIGIT(3, Y5)
	DIGIT(4, Y6)
	DIGIT(5, Y7)

	// Y9 marks the characters of at most two bytes, and Y10 those of one.
	VPSLLW    $4, Y4, Y8
	VPOR      Y5, Y8, Y8
	VPAND     V(vectorSet_x08), Y6, Y10
	VPOR      Y8, Y10, Y10
	VPCMPEQB  Y13, Y10, Y10
	VPAND     V(vectorSet_xf8), Y8, Y8
	VPCMPEQB  Y13, Y8, Y9
	VPCMPEQB  V(vectorSet_xd8), Y8, Y8
	VPMOVMSKB Y8, AX
	ANDL      DX, AX
	JNZ       surrogate

encode:
	// The first byte of three, or the only one, takes the place of the backslash.
	VPSLLW    $4, Y6, Y8
	VPOR      Y8, Y7, Y7
	VPOR      V(vectorSet_xe0), Y4, Y4
	VPBLENDVB Y10, Y7, Y4, Y4
	VPBLENDVB Y2, Y4, Y0, Y0

	// Y5 and Y7 become the two bytes after it, which have their high bit, and zeros elsewhere.
	VPSLLW     $2, Y5, Y5
	VPSRLW     $2, Y6, Y6
	VPAND      V(vectorSet_x03), Y6, Y6
	VPAND      V(vectorSet_x40), Y9, Y8
	VPOR       Y6, Y5, Y5
	VPOR       V(vectorSet_x80), Y8, Y8
	VPOR       Y8, Y5, Y5
	VPAND      Y2, Y5, Y5
	VPAND      V(vectorSet_x3f), Y7, Y7
	VPOR       V(vectorSet_x80), Y7, Y7
	VPAND      Y2, Y7, Y7
	VPERM2I128 $0x21, Y5, Y14, Y4
	VPALIGNR   $15, Y4, Y5, Y4
	VPERM2I128 $0x21, Y7, Y15, Y6
	VPALIGNR   $14, Y6, Y7, Y6
	VMOVDQA    Y5, Y14
	VMOVDQA    Y7, Y15
	VPOR       Y4, Y6, Y4
	VPBLENDVB  Y4, Y4, Y0, Y0

	// Escapes don't overlap, so a multiplication marks the bytes that each drops.
	VPMOVMSKB Y9, R13
	VPMOVMSKB Y10, AX
	ANDL      DX, AX
	ANDL      DX, R13
	XORL      AX, R13
	XORL      DX, CX
	LEAQ      (CX)(AX*2), CX
	ADDQ      AX, CX
	IMUL3Q    $0x38, DX, DX
	LEAQ      (R13)(CX*2), CX
	ORQ       DX, R9
	ORQ       CX, R9
	JMP       pack

	// The string is taken to end there.
surrogate:
	TZCNTL AX, BX
	BZHIL  BX, R11, R11
	JMP    encode
