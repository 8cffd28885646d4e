//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// unescapeAVX2 is the twin of unescapePortable. It takes 32 bytes at a time, with no branch for each
// escape: it writes the value of each over the escape's letter or digits, and packs the bytes that are kept.
//
//	SI  the chunk         DI  where its value goes      BX  the string's bytes from SI on
//	R8  1 if the chunk's first byte is escaped          CX  the bytes to drop
//	R12 the next span     R13 its place in ends         R14 the number of spans that are left
//	Y0  the chunk         Y3  its escaped u's           Y15 those of the chunk before

#define V(name) ·vectors+name(SB)

// SHORT settles the escapes of one letter. A subtraction runs along each row of backslashes, and tells
// those that start an escape. Y2 then marks the bytes after those.
#define SHORT \
	VMOVDQU      (SI), Y0 \
	VPCMPEQB     Y12, Y0, Y1 \
	VPMOVMSKB    Y1, CX \
	ANDNL        CX, R8, CX \
	LEAL         (CX)(CX*1), AX \
	ORL          $0xaaaaaaaa, AX \
	SUBL         CX, AX \
	XORL         $0xaaaaaaaa, AX \
	ANDL         AX, CX \
	LEAL         (R8)(CX*2), AX \
	MOVL         CX, R8 \
	SHRL         $31, R8 \
	VMOVD        AX, X2 \
	VPBROADCASTD X2, Y2 \
	VPSHUFB      V(vectorSet_byteOfBit), Y2, Y2 \
	VPAND        Y10, Y2, Y2 \
	VPCMPEQB     Y10, Y2, Y2 \
	VPCMPEQB     V(vectorSet_u), Y0, Y3 \
	VPAND        Y2, Y3, Y3 \
	VPMAXUB      Y12, Y0, Y1 \
	VPAVGB       Y13, Y1, Y1 \
	VPSHUFB      Y1, Y11, Y1 \
	VPAND        Y2, Y1, Y1 \
	VPXOR        Y1, Y0, Y0

// DIGITS turns hex digits into their values.
#define DIGITS(from, out) \
	VPAND   from, Y14, out \
	VPSUBB  V(vectorSet_x37), out, Y8 \
	VPMINUB Y8, out, out

// PAIRS leaves in Y1 the value of each digit, and in Y2 the byte that it makes with the next.
#define PAIRS(chunk, next) \
	DIGITS(chunk, Y1) \
	DIGITS(next, Y2) \
	VPSLLW $4, Y1, Y8 \
	VPOR   Y8, Y2, Y2

// FIRST writes the first byte of three over each digit that Y4 marks. Y1 then marks the pairs below 08,
// Y8 those from D8 to DF, and Y9 what follows a 0, of which Y7 is full.
#define FIRST \
	VPOR      V(vectorSet_xe0), Y1, Y1 \
	VPBLENDVB Y4, Y1, Y0, Y0 \
	VMOVDQU   V(vectorSet_zero), Y7 \
	VPCMPEQB  -1(SI), Y7, Y9 \
	VPAND     V(vectorSet_xf8), Y2, Y1 \
	VPCMPEQB  V(vectorSet_xd8), Y1, Y8 \
	VPCMPEQB  Y13, Y1, Y1

// SECOND writes the last byte but one over each digit that Y5 marks, and leaves the last bytes in Y1.
#define SECOND \
	VPANDN    Y9, Y2, Y8 \
	VPSRLW    $2, Y2, Y1 \
	VPAND     V(vectorSet_x3f), Y1, Y1 \
	VMOVDQU   V(vectorSet_x80), Y9 \
	VPBLENDVB Y8, V(vectorSet_xc0), Y9, Y8 \
	VPOR      Y8, Y1, Y1 \
	VPBLENDVB Y5, Y1, Y0, Y0 \
	VPAND     V(vectorSet_x3f), Y2, Y1 \
	VPOR      Y9, Y1, Y1

// PACK writes the bytes of Y0 that CX marks.
#define PACK \
	MOVBLZX      CX, AX \
	MOVBLZX      CH, DX \
	VMOVQ        (R10)(AX*8), X1 \
	VMOVHPS      (vectorSet_highPackings-vectorSet_packings)(R10)(DX*8), X1, X1 \
	POPCNTL      AX, AX \
	POPCNTL      DX, DX \
	VPSHUFB      X1, X0, X1 \
	VMOVQ        X1, (DI) \
	ADDQ         AX, DI \
	VMOVHPS      X1, (DI) \
	ADDQ         DX, DI \
	SHRL         $16, CX \
	VEXTRACTI128 $1, Y0, X0 \
	MOVBLZX      CX, AX \
	MOVBLZX      CH, DX \
	VMOVQ        (R10)(AX*8), X1 \
	VMOVHPS      (vectorSet_highPackings-vectorSet_packings)(R10)(DX*8), X1, X1 \
	POPCNTL      AX, AX \
	POPCNTL      DX, DX \
	VPSHUFB      X1, X0, X1 \
	VMOVQ        X1, (DI) \
	ADDQ         AX, DI \
	VMOVHPS      X1, (DI) \
	ADDQ         DX, DI

// UNIT leaves in out the code unit whose digits are at an offset from SI.
#define UNIT(offset, out) \
	MOVL   offset(SI), out \
	BSWAPL out \
	MOVL   out, CX \
	SHRL   $6, CX \
	ANDL   $0x01010101, CX \
	LEAL   (CX)(CX*8), CX \
	ADDL   CX, out \
	PEXTL  R11, out, out

// func unescapeAVX2(dst *byte, at int, ends *int32, data *byte, spans *index.Span, n int) int
TEXT ·unescapeAVX2(SB), NOSPLIT, $0-56
	MOVQ    dst+0(FP), DI
	ADDQ    at+8(FP), DI
	MOVQ    ends+16(FP), R13
	MOVQ    spans+32(FP), R12
	MOVQ    n+40(FP), R14
	LEAQ    V(vectorSet_packings), R10
	MOVL    $0x0f0f0f0f, R11
	VMOVDQU V(vectorSet_bitOfByte), Y10
	VMOVDQU V(vectorSet_toControl), Y11
	VMOVDQU V(vectorSet_backslash), Y12
	VPXOR   Y13, Y13, Y13
	VMOVDQU V(vectorSet_x4f), Y14

string:
	MOVL  (R12), SI
	MOVL  4(R12), BX
	SUBQ  SI, BX
	ADDQ  data+24(FP), SI
	XORL  R8, R8
	VPXOR Y15, Y15, Y15

shortChunk:
	SHORT
	VPMOVMSKB Y3, AX
	TESTL     AX, AX
	JNZ       firstUnicode
	NOTL      CX
	CMPQ      BX, $32
	JLE       lastChunk
	PACK
	ADDQ      $32, SI
	SUBQ      $32, BX
	JMP       shortChunk

lastChunk:
	BZHIL BX, CX, CX
	PACK
	MOVQ  DI, AX
	SUBQ  dst+0(FP), AX
	MOVL  AX, (R13)
	ADDQ  $4, R13
	ADDQ  $8, R12
	DECQ  R14
	JNZ   string

	MOVQ AX, ret+48(FP)
	VZEROUPPER
	RET

	// One \u seldom comes alone, so every chunk after one is taken to have some. Text in another script
	// mostly has no other escapes, and a backslash then tells what the five bytes after it are.
firstUnicode:
	VPCMPEQB  -5(SI), Y12, Y1
	VPMOVMSKB Y1, AX
	TESTL     $0x1f, AX
	JNZ       mixed

script:
	XORL R8, R8

	// Here the high half of R8 marks the chunk's backslashes, and the low half those of the one before.
scriptChunk:
	VMOVDQU   (SI), Y0
	VPCMPEQB  Y12, Y0, Y1
	VPMOVMSKB Y1, CX
	VMOVDQU   1(SI), Y2
	VPCMPEQB  V(vectorSet_u), Y2, Y1
	VPMOVMSKB Y1, AX
	ANDNL     CX, AX, AX
	SHRQ      $32, R8
	SHLQ      $32, CX
	ORQ       CX, R8
	PAIRS(Y0, Y2)
	VPCMPEQB  -2(SI), Y12, Y4
	VPCMPEQB  -3(SI), Y12, Y5
	VPCMPEQB  -4(SI), Y12, Y6
	FIRST
	VPAND     Y9, Y1, Y3
	VPMOVMSKB Y3, DX
	RORXQ     $29, R8, CX
	ANDL      CX, DX
	ORL       DX, AX
	JNZ       notScript
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y8, R9
	SECOND
	VPBLENDVB Y6, Y1, Y0, Y0

	// Escapes don't overlap, so a multiplication marks the bytes that each drops.
	RORXQ  $30, R8, DX
	IMUL3Q $0x23, R8, CX
	SHRQ   $32, CX
	ANDL   DX, AX
	ORL    AX, CX
	NOTL   CX
	ANDL   DX, R9
	JNZ    surrogate
	CMPQ   BX, $32
	JLE    lastChunk
	PACK
	ADDQ   $32, SI
	SUBQ   $32, BX
	JMP    scriptChunk

	// The chunk has a short escape, or one of an ASCII character. The loop below takes any.
notScript:
	VPCMPEQB -33(SI), Y12, Y15
	SHRL     $31, R8

mixedChunk:
	SHORT

mixed:
	// Y4 to Y6 mark the first three digits of each, whose places the bytes of its character take. Y3
	// becomes those that are dropped in any case: the u and the last digit.
	VPERM2I128 $0x21, Y3, Y15, Y7
	VMOVDQA    Y3, Y15
	VPALIGNR   $15, Y7, Y3, Y4
	VPALIGNR   $14, Y7, Y3, Y5
	VPALIGNR   $13, Y7, Y3, Y6
	VPALIGNR   $12, Y7, Y3, Y7
	VPOR       Y7, Y3, Y3

	// The first digit is dropped below U+0800, and the second too below U+0080.
	PAIRS((SI), 1(SI))
	FIRST
	VPAND     Y4, Y8, Y8
	VPMOVMSKB Y8, R9
	VPAND     Y5, Y9, Y8
	VPOR      Y8, Y4, Y4
	VPAND     Y4, Y1, Y1
	VPOR      Y1, Y3, Y3
	VPMOVMSKB Y3, AX
	ORL       AX, CX
	NOTL      CX

	// The high bit of Y3 marks a third digit that gives all of its character.
	VPCMPEQB  -2(SI), Y7, Y3
	VPAND     Y9, Y3, Y3
	VPANDN    Y3, Y2, Y3
	SECOND
	VPBLENDVB Y3, Y2, Y1, Y1
	VPBLENDVB Y6, Y1, Y0, Y0
	TESTL     R9, R9
	JNZ       surrogate
	CMPQ      BX, $32
	JLE       lastChunk
	PACK
	ADDQ      $32, SI
	SUBQ      $32, BX
	JMP       mixedChunk

	// The chunk is taken to end at the first digit of a surrogate, and the next to start after its character.
surrogate:
	TZCNTL R9, R9
	CMPQ   R9, BX
	JGE    lastChunk
	BZHIL  R9, CX, CX
	PACK
	LEAQ   4(SI)(R9*1), SI
	SUBQ   R9, BX
	SUBQ   $4, BX
	UNIT(-4, AX)
	SUBL   $0xd800, AX
	CMPL   AX, $0x400
	JAE    half
	CMPW   (SI), $0x755c // \u
	JNE    half
	UNIT(2, DX)
	SUBL   $0xdc00, DX
	CMPL   DX, $0x400
	JAE    half
	SHLL   $10, AX
	LEAL   0x10000(AX)(DX*1), AX
	MOVL   $0x073f3f3f, CX
	PDEPL  CX, AX, AX
	ORL    $0xf0808080, AX
	BSWAPL AX
	MOVL   AX, (DI)
	ADDQ   $4, DI
	ADDQ   $6, SI
	SUBQ   $6, BX
	JMP    script

half:
	MOVL $0xbdbfef, (DI) // U+FFFD
	ADDQ $3, DI
	JMP  script
