//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vectors_amd64.h"
#include "avx2_amd64.h"
#include "numbers_amd64.h"

WORDS(twoTo52, 0x4330000000000000)

DATA  smallPowers<>+0(SB)/8, $0x0000000a00000001
DATA  smallPowers<>+8(SB)/8, $0x000003e800000064
DATA  smallPowers<>+16(SB)/8, $0x000186a000002710
DATA  smallPowers<>+24(SB)/8, $0x00989680000f4240
GLOBL smallPowers<>(SB), RODATA|NOPTR, $32

// DIGITS turns the text of two rows into digits, with zeros before them and in place of a sign. It
// marks the sign in minus, and in lead a zero that comes first, if the rules (Y15) forbid that and
// it isn't also the last byte. Y2 holds the lengths. It spoils Y8 and Y9.
#define DIGITS(text, row, minus, lead) \
	VPSHUFB  row<>(SB), Y2, Y8 \
	VPSUBB   zeros<>(SB), text, text \
	VPCMPEQB fromEndPlus1<>(SB), Y8, Y9 \
	VPCMPGTB fromEnd<>(SB), Y8, Y8 \
	VPCMPEQB minuses<>(SB), text, minus \
	VPAND    Y9, minus, minus \
	VPAND    Y8, text, text \
	VPANDN   text, minus, text \
	VPSLLDQ  $1, minus, lead \
	VPXOR    minus, Y9, Y9 \
	VPOR     Y9, lead, lead \
	VPCMPEQB evenRow<>(SB), text, Y9 \
	VPAND    Y9, lead, lead \
	VPAND    Y15, lead, lead

// LOAD leaves four rows' digits in Y0 and Y1, lengths in Y2, leading zeros in Y5 and Y6, and in Y3
// all ones for a negative row.
#define LOAD \
	ROWS(4, -16, X0, Y0) \
	ROWS(12, -16, X1, Y1) \
	LENGTHS(Y2, Y3) \
	DIGITS(Y0, evenRow, Y3, Y5) \
	DIGITS(Y1, oddRow, Y4, Y6) \
	MERGE(VPOR, Y3, Y4, Y8) \
	VPCMPEQQ evenRow<>(SB), Y3, Y3 \
	VPCMPEQQ evenRow<>(SB), Y3, Y3

// CHECK leaves Y5 nonzero for a row with a leading zero or a byte that is no digit, with more than
// 16 bytes, or with no digit, as count tells.
#define CHECK(count) \
	VPSUBUSB nines<>(SB), Y0, Y8 \
	VPSUBUSB nines<>(SB), Y1, Y9 \
	VPOR     Y8, Y5, Y5 \
	VPOR     Y9, Y6, Y6 \
	MERGE(VPOR, Y5, Y6, Y8) \
	VPCMPGTQ sixteen<>(SB), Y2, Y8 \
	VPCMPEQQ evenRow<>(SB), count, Y9 \
	VPOR     Y8, Y5, Y5 \
	VPOR     Y9, Y5, Y5

#define START \
	ARGUMENTS \
	VPBROADCASTB NumberRules_NoZeros(DX), Y15 \
	VPSRLDQ      $1, Y15, Y15

// func integersAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·integersAVX2(SB), NOSPLIT, $0-52
	START
	VPBROADCASTQ NumberRules_Largest(DX), Y14

loop:
	LOAD
	VPADDQ   Y3, Y2, Y4
	CHECK(Y4)
	VALUE
	VPCMPGTQ Y14, Y0, Y8
	VPOR     Y8, Y5, Y5
	VPXOR    Y3, Y0, Y0
	VPSUBQ   Y3, Y0, Y0
	FINISH(Y0, Y5, Y2, Y8)
	JG       loop

	RETURN(ret+48(FP))

// POINT takes the point out of two rows' digits, and marks its place in out, plus 32. A zero just
// before the point isn't a leading one.
#define POINT(digits, lead, out) \
	VPCMPEQB Y13, digits, out \
	VPANDN   digits, out, digits \
	VPSRLDQ  $1, out, Y8 \
	VPANDN   lead, Y8, lead \
	VPAND    fromEndPlus32<>(SB), out, out

// CLOSE moves the digits before the point up by one. Y7 holds the digits after it, or 16 for none.
#define CLOSE(digits, row) \
	VPSHUFB   row<>(SB), Y7, Y8 \
	VPCMPGTB  fromEnd<>(SB), Y8, Y8 \
	VPSLLDQ   $1, digits, Y9 \
	VPBLENDVB Y8, digits, Y9, digits

// shortDoublesAVX2 takes up to 16 bytes. Both the digits and the power of ten are exact as doubles,
// so one division rounds correctly.
//
// func shortDoublesAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·shortDoublesAVX2(SB), NOSPLIT, $0-52
	START
	VPBROADCASTQ NumberRules_Fraction(DX), Y14
	VPBROADCASTB NumberRules_Point(DX), Y13
	VPSUBB       zeros<>(SB), Y13, Y13
	VMOVDQU      one<>(SB), Y12

loop:
	LOAD
	POINT(Y0, Y5, Y10)
	POINT(Y1, Y6, Y11)
	MERGE(VPADDB, Y10, Y11, Y8)
	VPSADBW  evenRow<>(SB), Y10, Y10 // 0 for no point, 32 to 47 for one, more for more
	VPCMPGTQ evenRow<>(SB), Y10, Y4
	VPSUBB   thirtyTwo<>(SB), Y10, Y7
	VPMINUB  sixteen<>(SB), Y7, Y7
	VPAND    Y4, Y7, Y11             // the digits after the point
	VPADDQ   Y3, Y4, Y4
	VPADDQ   Y2, Y4, Y4
	CHECK(Y4)
	CLOSE(Y0, evenRow)
	CLOSE(Y1, oddRow)
	VALUE

	VPCMPGTQ onePoint<>(SB), Y10, Y10
	VPCMPGTQ Y14, Y11, Y8
	VPSRLQ   $52, Y0, Y9
	VPOR     Y10, Y5, Y5
	VPOR     Y8, Y9, Y9
	VPOR     Y9, Y5, Y5

	// The power is one from the table, times 10^8 if bit 3 of the count is set.
	VPERMD    smallPowers<>(SB), Y11, Y8
	VPSLLQ    $60, Y11, Y11
	VBLENDVPD Y11, e8<>(SB), Y12, Y9
	VPMULUDQ  Y9, Y8, Y8
	VPOR      twoTo52<>(SB), Y8, Y8
	VPOR      twoTo52<>(SB), Y0, Y0
	VSUBPD    twoTo52<>(SB), Y8, Y8
	VSUBPD    twoTo52<>(SB), Y0, Y0
	VDIVPD    Y8, Y0, Y0
	VPAND     signs<>(SB), Y3, Y3
	VPOR      Y3, Y0, Y0
	FINISH(Y0, Y5, Y2, Y8)
	JG        loop

	RETURN(ret+48(FP))

// 32 bytes from window+n are ones in their last n.
DATA  window<>+32(SB)/8, $-1
DATA  window<>+40(SB)/8, $-1
DATA  window<>+48(SB)/8, $-1
DATA  window<>+56(SB)/8, $-1
GLOBL window<>(SB), RODATA|NOPTR, $64

// scientificAVX2 takes a row at a time, of up to 31 bytes, with up to 19 digits that count, and
// perhaps an exponent such as e-07. It rounds as scaleByTen does. tenths[i] is 10^-i.
//
// func scientificAVX2(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8, tenths *power) uint32
TEXT ·scientificAVX2(SB), NOSPLIT, $8-60
	START
	VPBROADCASTB NumberRules_Point(DX), Y13
	VMOVDQU      zeros<>(SB), Y12
	LEAQ         window<>(SB), R14

loop:
	MOVL    (DI), R10
	MOVL    4(DI), R11
	XORL    R12, R12
	CMPB    (SI)(R10*1), $'-'
	SETEQ   R12                      // the sign
	ADDL    R12, R10
	MOVQ    $0, exponent-8(SP)
	MOVL    -4(SI)(R11*1), AX
	ORL     $0x20, AX
	CMPB    AX, $'e'
	JEQ     scientific

mantissa:
	MOVL    R11, R13
	SUBL    R10, R13                 // bytes after the sign
	LEAL    -1(R13), AX
	CMPL    AX, $30
	JAE     other
	VMOVDQU -32(SI)(R11*1), Y0
	VMOVDQU -33(SI)(R11*1), Y1

	// BX is the number of digits after the last point, and R13 that of all digits.
	VPCMPEQB  Y13, Y0, Y2
	VPMOVMSKB Y2, BX
	LZCNTL    BX, BX
	CMPL      BX, R13
	JAE       whole
	DECL      R13
	JZ        other
	VMOVDQU   (R14)(BX*1), Y2
	VPBLENDVB Y2, Y0, Y1, Y0

digits:
	VPSUBB     Y12, Y0, Y0
	VPAND      (R14)(R13*1), Y0, Y0
	VPSUBUSB   nines<>(SB), Y0, Y1
	VPTEST     Y1, Y1
	JNZ        other
	SUBL       BX, R13               // digits before the point
	SUBQ       exponent-8(SP), BX
	LEAQ       const_powerRange(BX), AX
	CMPQ       AX, $(2*const_powerRange)
	JA         other
	MOVQ       r+0(FP), DX
	CMPQ       BX, NumberRules_Fraction(DX)
	JG         other
	DECL       R13
	JLE        value
	CMPB       (SI)(R10*1), $'0'
	SETEQ      AX
	TESTB      AX, NumberRules_NoZeros(DX)
	JNZ        other

value:
	VPMADDUBSW   tens<>(SB), Y0, Y0
	VPMADDWD     hundreds<>(SB), Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKUSDW    X1, X0, X0
	VPMADDWD     myriads<>(SB), X0, X0
	VPSRLQ       $32, X0, X1
	VPMULUDQ     e8<>(SB), X0, X0
	VPADDQ       X1, X0, X0
	VMOVQ        X0, AX              // all but the last 16 digits
	VPEXTRQ      $1, X0, R10
	CMPQ         AX, $1000
	JAE          other
	MOVQ         $10000000000000000, DX
	IMULQ        DX, AX
	ADDQ         R10, AX
	JZ           sign

	SHLQ   $4, BX
	ADDQ   tenths+48(FP), BX
	LZCNTQ AX, R10
	SHLXQ  R10, AX, AX
	MULQ   power_mantissa(BX)
	LZCNTQ DX, R11                   // 0 or 1
	SHRQ   $63, AX
	ANDQ   R11, AX
	SHLXQ  R11, DX, DX
	ORQ    AX, DX
	LEAQ   -0x3fd(DX), AX
	TESTL  $0x7fc, AX
	JZ     other
	MOVQ   power_exponent(BX), AX
	SUBQ   R10, AX
	SUBQ   R11, AX
	SHLQ   $52, AX
	SHRQ   $10, DX
	INCQ   DX
	SHRQ   $1, DX
	ADDQ   DX, AX

sign:
	SHLQ $63, R12
	ORQ  R12, AX
	MOVQ AX, (R8)
	MOVB $0, (R9)

next:
	ADDQ $8, DI
	ADDQ $8, R8
	INCQ R9
	DECQ CX
	JNZ  loop

	RETURN(ret+56(FP))

scientific:
	// The 'e' may belong to the field before, so the row is odd only once that is ruled out.
	LEAL    4(R10), BX
	CMPL    BX, R11
	JA      mantissa
	SUBL    $4, R11
	MOVBLZX 1(SI)(R11*1), DX
	MOVBLZX 2(SI)(R11*1), AX
	MOVBLZX 3(SI)(R11*1), BX
	SUBL    $'0', AX
	SUBL    $'0', BX
	CMPL    AX, $9
	JA      other
	CMPL    BX, $9
	JA      other
	LEAL    (AX)(AX*4), AX
	LEAL    (BX)(AX*2), AX
	SUBQ    $',', DX                 // -1 for '+' and 1 for '-'
	LEAQ    1(DX), BX
	TESTQ   $-3, BX
	JNZ     other
	IMULQ   DX, AX
	NEGQ    AX
	MOVQ    AX, exponent-8(SP)
	JMP     mantissa

whole:
	// A longer integer might be rounded, which detection refuses.
	XORL BX, BX
	CMPL R13, $15
	JBE  digits

other:
	MOVL  4(DI), BX
	XORL  AX, AX
	CMPL  BX, (DI)
	SETNE AX
	INCL  AX                         // null or odd
	MOVQ  $0, (R8)
	MOVB  AX, (R9)
	ORL   AX, R15
	JMP   next
