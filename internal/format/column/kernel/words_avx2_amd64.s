//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vectors_amd64.h"
#include "avx2_amd64.h"

// These kernels hold eight bytes of each of four rows in a vector, so that every byte does some work.
// XOR with '0' turns a digit into its value, and any other byte into more than 9.

WORDS(zeros, 0x3030303030303030)
WORDS(nines, 0x0909090909090909)
WORDS(ones, 0x0101010101010101)
WORDS(lowByte, 0xff)
WORDS(minus, 0x1d)
WORDS(sixtyFour, 64)
WORDS(eight, 8)
WORDS(hundreds, 0x0001006400010064)
WORDS(myriad, 10000)
WORDS(signs, 0x8000000000000000)
WORDS(twoTo52, 0x4330000000000000)

DATA  smallPowers<>+0(SB)/8, $0x0000000a00000001
DATA  smallPowers<>+8(SB)/8, $0x000003e800000064
DATA  smallPowers<>+16(SB)/8, $0x000186a000002710
DATA  smallPowers<>+24(SB)/8, $0x00989680000f4240
GLOBL smallPowers<>(SB), RODATA|NOPTR, $32

// Y12 is zero, Y13 the point XOR '0', and Y14 all ones.
#define START \
	MOVQ         r+0(FP), DX \
	MOVQ         data+8(FP), SI \
	MOVQ         spans+16(FP), DI \
	MOVQ         n+24(FP), CX \
	VPXOR        Y12, Y12, Y12 \
	VPBROADCASTB NumberRules_Point(DX), Y13 \
	VPXOR        zeros<>(SB), Y13, Y13 \
	VPCMPEQB     Y14, Y14, Y14

// PLACES loads the starts (0) or the ends (4) of four spans.
#define PLACES(field) \
	MOVL (field)(DI), R10 \
	MOVL (field+8)(DI), R11 \
	MOVL (field+16)(DI), R12 \
	MOVL (field+24)(DI), R13

// FETCH loads eight bytes at an offset from each of those places. It spoils Y8.
#define FETCH(offset, x, y) \
	VMOVQ       offset(SI)(R10*1), x \
	VMOVHPS     offset(SI)(R11*1), x, x \
	VMOVQ       offset(SI)(R12*1), X8 \
	VMOVHPS     offset(SI)(R13*1), X8, X8 \
	VINSERTI128 $1, X8, y, y \
	VPXOR       zeros<>(SB), y, y

// LOAD jumps to long unless every row fits a word. It leaves in Y0 the bytes after the sign, in Y1 their
// mask, in Y4 the bits before them, in Y2 the lengths, and in Y3 all ones for a negative row.
#define LOAD(long) \
	LENGTHS(Y2, Y3) \
	VPCMPGTQ  eight<>(SB), Y2, Y3 \
	VMOVMSKPD Y3, AX \
	TESTL     AX, AX \
	JNZ       long \
	PLACES(4) \
	FETCH(-8, X0, Y0) \
	VPSLLQ    $3, Y2, Y4 \
	VPSUBQ    Y4, Y11, Y4 \
	VPSRLVQ   Y4, Y0, Y3 \
	VPAND     lowByte<>(SB), Y3, Y3 \
	VPCMPEQQ  minus<>(SB), Y3, Y3 \
	VPAND     eight<>(SB), Y3, Y1 \
	VPADDQ    Y1, Y4, Y4 \
	VPSLLVQ   Y4, Y14, Y1 \
	VPAND     Y1, Y0, Y0

// LEADING marks in Y6 the second byte, if the first is a zero.
#define LEADING \
	VPCMPEQB Y12, Y0, Y6 \
	VPAND    Y1, Y6, Y6 \
	VPSLLQ   $8, Y1, Y7 \
	VPANDN   Y6, Y7, Y6 \
	VPSLLQ   $8, Y6, Y6

// VALUE turns eight digits into their number. It spoils Y8.
#define VALUE(digits) \
	VPMADDUBSW tens<>(SB), digits, digits \
	VPMADDWD   hundreds<>(SB), digits, digits \
	VPSRLQ     $32, digits, Y8 \
	VPMULUDQ   myriad<>(SB), digits, digits \
	VPADDQ     Y8, digits, digits

// POWER turns the last three bits of count into that power of ten, as a double.
#define POWER(count, out) \
	VPERMD   smallPowers<>(SB), count, out \
	VPBLENDD $0xaa, twoTo52<>(SB), out, out \
	VSUBPD   twoTo52<>(SB), out, out

// EXACTLY turns integers below 2^52 into doubles.
#define EXACTLY(integers) \
	VPOR   twoTo52<>(SB), integers, integers \
	VSUBPD twoTo52<>(SB), integers, integers

// func wordIntegersAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) (left int, seen uint32)
TEXT ·wordIntegersAVX2(SB), NOSPLIT, $0-60
	START
	MOVQ         values+32(FP), R8
	MOVQ         status+40(FP), R9
	CLEARSEEN
	VMOVDQU      sixtyFour<>(SB), Y11
	VPBROADCASTQ NumberRules_Largest(DX), Y10

loop:
	LOAD(end)
	VPSUBUSB nines<>(SB), Y0, Y5
	VPCMPEQQ Y12, Y1, Y6         // no digit
	VPOR     Y6, Y5, Y5
	CMPB     NumberRules_NoZeros(DX), $0
	JEQ      value
	LEADING
	VPOR     Y6, Y5, Y5

value:
	VALUE(Y0)
	VPCMPGTQ Y10, Y0, Y8
	VPOR     Y8, Y5, Y5
	VPXOR    Y3, Y0, Y0
	VPSUBQ   Y3, Y0, Y0
	FINISH(Y0, Y5, Y2, Y8)
	JG       loop

end:
	MOVQ CX, left+48(FP)
	RETURN(seen+56(FP))

// Both the digits and the power of ten are exact as doubles, so one division rounds correctly.
//
// func wordDoublesAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) (left int, seen uint32)
TEXT ·wordDoublesAVX2(SB), NOSPLIT, $0-60
	START
	MOVQ         values+32(FP), R8
	MOVQ         status+40(FP), R9
	CLEARSEEN
	VMOVDQU      sixtyFour<>(SB), Y11
	VPBROADCASTQ NumberRules_Fraction(DX), Y10

loop:
	LOAD(end)
	VPCMPEQB Y13, Y0, Y9 // the points
	VPCMPEQQ Y9, Y1, Y5  // no digit
	CMPB     NumberRules_NoZeros(DX), $0
	JEQ      point
	LEADING
	VPANDN   Y6, Y9, Y6
	VPOR     Y6, Y5, Y5

point:
	// The digits before the first point move up over it. A second stays, and is no digit.
	VPCMPEQQ  Y12, Y9, Y7
	VPAND     ones<>(SB), Y9, Y9
	VPSLLQ    $8, Y9, Y9
	VPADDQ    Y14, Y9, Y9         // the bytes up to the point, or all
	VPANDN    Y9, Y7, Y7
	VPSLLQ    $8, Y0, Y6
	VPBLENDVB Y7, Y6, Y0, Y0
	VPANDN    ones<>(SB), Y9, Y9
	VPSADBW   Y12, Y9, Y9         // the digits after it
	VPSUBUSB  nines<>(SB), Y0, Y6
	VPCMPGTQ  Y10, Y9, Y7
	VPOR      Y6, Y5, Y5
	VPOR      Y7, Y5, Y5
	VALUE(Y0)
	EXACTLY(Y0)
	POWER(Y9, Y7)
	VDIVPD    Y7, Y0, Y0
	VPAND     signs<>(SB), Y3, Y3
	VPOR      Y3, Y0, Y0
	FINISH(Y0, Y5, Y2, Y8)
	JG        loop

end:
	MOVQ CX, left+48(FP)
	RETURN(seen+56(FP))

// A long number is loaded as three words. fromEnd gives each byte's distance from its end, and marks that plus 32.
WORDS(fromEnd0, 0x0001020304050607)
WORDS(fromEnd1, 0x08090a0b0c0d0e0f)
WORDS(fromEnd2, 0x1011121314151617)
WORDS(marks0, 0x2021222324252627)
WORDS(marks1, 0x28292a2b2c2d2e2f)
WORDS(marks2, 0x3031323334353637)
LANES(spread, 0, 0x0808080808080808)
WORDS(thirtyTwo, 32)
WORDS(nine, 9)
WORDS(fifteen, 15)
WORDS(lowPair, 0xffff)
WORDS(zeroThenDigit, 0x0900)
WORDS(threeDigits, 0x000003e700000000)
WORDS(myriads, 0x0001271000012710)
WORDS(e8, 100000000)

// KEEP zeroes the bytes before a number, of which Y5 has the length, and marks its points in out.
#define KEEP(word, fromEnd, marks, out) \
	VPXOR    zeros<>(SB), word, word \
	VPCMPGTB fromEnd<>(SB), Y5, out \
	VPAND    out, word, word \
	VPCMPEQB Y13, word, out \
	VPAND    marks<>(SB), out, out

// CLOSE moves up by one the bytes that aren't among the last Y5. It takes the first from below, and spoils Y7 and Y8.
#define CLOSE(word, below, fromEnd) \
	VPSRLQ    $56, below, Y8 \
	VPSLLQ    $8, word, Y7 \
	VPOR      Y8, Y7, Y7 \
	VPCMPGTB  fromEnd<>(SB), Y5, Y8 \
	VPBLENDVB Y8, word, Y7, word

#define QUADS(word) \
	VPMADDUBSW tens<>(SB), word, word \
	VPMADDWD   hundreds<>(SB), word, word

// func longDigitsAVX2(r *NumberRules, data *byte, spans *index.Span, n int, parts *longParts)
TEXT ·longDigitsAVX2(SB), NOSPLIT, $0-40
	START
	MOVQ         parts+32(FP), R8
	MOVQ         $22, AX                      // the last power of ten that a double holds exactly
	CMPQ         NumberRules_Fraction(DX), AX
	CMOVQLT      NumberRules_Fraction(DX), AX
	VMOVQ        AX, X10
	VPBROADCASTQ X10, Y10

loop:
	// Y3 is all ones for a negative row, Y4 the length after the sign, and Y9 nonzero for an odd row.
	PLACES(0)
	FETCH(0, X0, Y0)
	VPAND    lowByte<>(SB), Y0, Y3
	VPCMPEQQ minus<>(SB), Y3, Y3
	LENGTHS(Y4, Y5)
	VPADDQ   Y3, Y4, Y4
	VPXOR    Y9, Y9, Y9
	CMPB     NumberRules_NoZeros(DX), $0
	JEQ      words
	VPAND    eight<>(SB), Y3, Y1
	VPSRLVQ  Y1, Y0, Y0
	VPAND    lowPair<>(SB), Y0, Y0
	VPSUBUSB zeroThenDigit<>(SB), Y0, Y0
	VPCMPEQQ Y12, Y0, Y9

words:
	PLACES(4)
	VMOVDQU     -16(SI)(R10*1), X0
	VINSERTI128 $1, -16(SI)(R12*1), Y0, Y0
	VMOVDQU     -16(SI)(R11*1), X7
	VINSERTI128 $1, -16(SI)(R13*1), Y7, Y7
	VPUNPCKLQDQ Y7, Y0, Y1
	VPUNPCKHQDQ Y7, Y0, Y0
	VMOVDQU     -24(SI)(R10*1), X2
	VINSERTI128 $1, -24(SI)(R12*1), Y2, Y2
	VMOVDQU     -24(SI)(R11*1), X7
	VINSERTI128 $1, -24(SI)(R13*1), Y7, Y7
	VPUNPCKLQDQ Y7, Y2, Y2

	VPSHUFB spread<>(SB), Y4, Y5
	KEEP(Y0, fromEnd0, marks0, Y6)
	KEEP(Y1, fromEnd1, marks1, Y7)
	KEEP(Y2, fromEnd2, marks2, Y8)
	VPADDB  Y7, Y6, Y6
	VPADDB  Y8, Y6, Y6
	VPSADBW Y12, Y6, Y6            // 0 for no point, 32 to 55 for one, more for more

	VPCMPGTQ Y12, Y6, Y11            // it has a point
	VPXOR    thirtyTwo<>(SB), Y6, Y6
	VPSHUFB  spread<>(SB), Y6, Y5
	VPAND    Y11, Y6, Y6             // the digits after the point
	CLOSE(Y0, Y1, fromEnd0)
	CLOSE(Y1, Y2, fromEnd1)
	CLOSE(Y2, Y12, fromEnd2)

	// An integer of more than 15 digits might be rounded, which detection refuses.
	VPAND    nine<>(SB), Y11, Y7
	VPADDQ   fifteen<>(SB), Y7, Y7
	VPCMPGTQ Y7, Y4, Y7
	VPADDQ   Y11, Y4, Y4
	VPADDQ   Y14, Y4, Y4
	VPCMPGTQ Y4, Y12, Y4             // no digit
	VPCMPGTQ Y10, Y6, Y8
	VPOR     Y7, Y4, Y4
	VPOR     Y8, Y9, Y9
	VPOR     Y4, Y9, Y9
	VPMAXUB  Y0, Y1, Y7
	VPMAXUB  Y2, Y7, Y7
	VPSUBUSB nines<>(SB), Y7, Y7
	VPOR     Y7, Y9, Y9
	VPAND    signs<>(SB), Y3, Y3
	VPOR     Y3, Y6, Y6
	VMOVDQU  Y6, longParts_scale(R8)

	QUADS(Y0)
	QUADS(Y1)
	QUADS(Y2)
	VPSUBUSW  threeDigits<>(SB), Y2, Y7
	VPOR      Y7, Y9, Y9
	VMOVDQU   Y9, longParts_wrong(R8)
	VPACKUSDW Y1, Y0, Y0
	VPMADDWD  myriads<>(SB), Y0, Y0
	VPUNPCKHDQ Y12, Y0, Y1
	VPUNPCKLDQ Y12, Y0, Y0
	VPSRLQ    $32, Y2, Y2
	VPMULUDQ  e8<>(SB), Y2, Y2
	VPADDQ    Y2, Y1, Y1
	VMOVDQU   Y0, longParts_low(R8)
	VMOVDQU   Y1, longParts_high(R8)

	ADDQ $32, DI
	ADDQ $longParts__size, R8
	SUBQ $4, CX
	JG   loop

	VZEROUPPER
	RET

WORDS(floatOne, 0x3ff0000000000000)
WORDS(floatE8, 0x4197d78400000000)
WORDS(floatE16, 0x4341c37937e08000)
WORDS(slightlyMore, 0x3ff0000000000080) // 1 + 2^-45
WORDS(slightlyLess, 0x3fefffffffffff00)

// roundAVX2 holds the digits exactly as the sum of two doubles. It divides the greater, and corrects the
// quotient by what remains. That correction is good to 51 bits, so the result is right if a slightly greater
// and a slightly smaller one agree.
//
// func roundAVX2(parts *longParts, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·roundAVX2(SB), NOSPLIT, $0-44
	MOVQ    parts+0(FP), SI
	MOVQ    spans+8(FP), DI
	MOVQ    n+16(FP), CX
	MOVQ    values+24(FP), R8
	MOVQ    status+32(FP), R9
	CLEARSEEN
	VMOVDQU floatOne<>(SB), Y12
	VMOVDQU floatE8<>(SB), Y13

loop:
	VMOVDQU   longParts_scale(SI), Y3
	POWER(Y3, Y4)
	VPSLLQ    $60, Y3, Y5
	VPSLLQ    $59, Y3, Y6
	VBLENDVPD Y5, Y13, Y12, Y5
	VBLENDVPD Y6, floatE16<>(SB), Y5, Y5
	VMULPD    Y5, Y4, Y4

	VMOVDQU     longParts_low(SI), Y0
	VMOVDQU     longParts_high(SI), Y1
	EXACTLY(Y0)
	EXACTLY(Y1)
	VMOVAPD     Y0, Y2
	VFMADD231PD Y13, Y1, Y2            // the digits, rounded
	VFMSUB213PD Y2, Y13, Y1
	VADDPD      Y0, Y1, Y1             // what that left out

	VDIVPD       Y4, Y2, Y0
	VFNMADD231PD Y4, Y0, Y2
	VADDPD       Y1, Y2, Y2
	VDIVPD       Y4, Y2, Y2
	VMOVAPD      Y0, Y1
	VFMADD231PD  slightlyMore<>(SB), Y2, Y0
	VFMADD231PD  slightlyLess<>(SB), Y2, Y1
	VPXOR        Y0, Y1, Y1
	VPOR         longParts_wrong(SI), Y1, Y5
	VPAND        signs<>(SB), Y3, Y3
	VPOR         Y3, Y0, Y0

	ADDQ $longParts__size, SI
	LENGTHS(Y2, Y3)
	FINISH(Y0, Y5, Y2, Y8)
	JG   loop

	RETURN(ret+40(FP))
