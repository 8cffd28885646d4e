//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"
#include "vectors_arm64.h"

#define RULES      R0
#define BEFORE_END R16 // the data, less 16
#define NO_ZEROS   R17

// Registers 0 to 3 hold the last 16 bytes of four rows.
#define FIRST_TWO  4  // eight digits of each
#define LAST_TWO   5
#define LOW        6  // the number that the last eight digits make
#define HIGH       7  // and the eight before them
#define HEAD       12 // a row's first four bytes
#define MINUS      13
#define COUNT      14 // of digits
#define FRACTION   15
#define CUT        20 // the digits this far from the end, or further, lie before a point
#define ZERO_DIGIT 21
#define NINE       22
#define MYRIAD     23
#define SPREAD_01  24 // gives the first two rows' lowest bytes, eight times each
#define SPREAD_23  25
#define PLACES     26 // of eight digits of each of two rows
#define FROM_END   27 // how far each of those is from its row's end
#define LIMIT      28
#define POINT      29

#define START_NUMBERS \
	START \
	MOVD  r+0(FP), RULES \
	MOVBU NumberRules_NoZeros(RULES), NO_ZEROS \
	SUB   $16, DATA_AT, BEFORE_END \
	VMOVI $0x30, V21.B16 \
	VMOVI $9, V22.B16 \
	FMOVQ constants_myriad(CONSTANTS), F23 \
	FLDPQ constants_spread(CONSTANTS), (F24, F25)

#define LOAD_ROW(start, end, head, tail) \
	ADD   BEFORE_END, end \
	FMOVS (DATA_AT)(start), head \
	FMOVQ (end), tail

// LOAD leaves the rows' text, HEAD and MINUS, and in COUNT the bytes after the sign.
#define LOAD \
	NEXT_SPANS \
	LOAD_ROW(R8, R12, F4, F0) \
	LOAD_ROW(R9, R13, F5, F1) \
	LOAD_ROW(R10, R14, F6, F2) \
	LOAD_ROW(R11, R15, F7, F3) \
	vZIP1(32, 5, 4, T0) \
	vZIP1(32, 7, 6, T1) \
	vZIP1(64, T1, T0, HEAD) \
	VMOVI $0x2d, V31.B16 \
	vCMEQ(8, CONSTANT, HEAD, MINUS) \
	vCMTST(32, ONE, MINUS, MINUS) \
	vADD(32, MINUS, LENGTH, COUNT)

// CHECK_COUNT starts WRONG, with the rows that have no digit or more than most.
#define CHECK_COUNT(most) \
	USE(most) \
	vSUB(32, ONE, COUNT, T0) \
	vCMHS(32, CONSTANT, T0, WRONG)

// CHECK_ZEROS refuses a first digit of zero, where there are several whole ones.
#define CHECK_ZEROS(whole) \
	vCMHI(32, ONE, whole, T1) \
	vCMEQ(8, ZERO_DIGIT, HEAD, HEAD) \
	vSHL(32, 3, MINUS, T0) \
	vUSHL(32, T0, HEAD, HEAD) \
	vAND(ONE, HEAD, HEAD) \
	vAND(T1, HEAD, HEAD) \
	WRONG_IF(HEAD)

// Either of these picks eight bytes from each of two rows. The second steps over a point.
#define PICK(rows, spread, out) vTBL2(PLACES, rows, out)

#define PICK_AROUND_POINT(rows, spread, out) \
	vTBL(spread, CUT, T0) \
	vCMHS(8, T0, FROM_END, T0) \
	vADD(8, T0, PLACES, T0) \
	vTBL2(T0, rows, out)

// TO_DIGITS turns those bytes into digits, with zeros before a row's first.
#define TO_DIGITS(spread, text) \
	vSUB(8, ZERO_DIGIT, text, text) \
	vTBL(spread, COUNT, T0) \
	vCMHI(8, FROM_END, T0, T0) \
	vAND(T0, text, text)

// EIGHTS makes a number of each eight digits of a and then of b, and leaves T1 nonzero unless all are digits.
#define EIGHTS(a, b, out) \
	PAIRS(a, b, T1) \
	FOURS(T1, T1) \
	vTRN1(16, ZERO, T1, T0) \
	vUSHR(32, 16, T1, out) \
	vMLA(32, MYRIAD, T0, out) \
	vUMAXP(8, b, a, T1) \
	vUQSUB(8, NINE, T1, T1)

#define CONVERT(which, out) \
	FLDPQ which(CONSTANTS), (F26, F27) \
	TWO_ROWS(0, SPREAD_01, FIRST_TWO) \
	TWO_ROWS(2, SPREAD_23, LAST_TWO) \
	TO_DIGITS(SPREAD_01, FIRST_TWO) \
	TO_DIGITS(SPREAD_23, LAST_TWO) \
	EIGHTS(FIRST_TWO, LAST_TWO, out) \
	WRONG_IF(T1)

// MANTISSAS leaves the number that each row's digits make. Where no row has more than eight, which is
// usual, that takes half the work.
#define MANTISSAS(short) \
	USE(constants_eight) \
	vCMGT(32, CONSTANT, COUNT, T0) \
	vUMAXP(32, T0, T0, T0) \
	FMOVD F8, R8 \
	CONVERT(constants_lowDigits, LOW) \
	VMOVI $0, V7.B16 \
	CBZ   R8, short \
	CONVERT(constants_highDigits, HIGH) \
short: \
	USE(constants_e8) \
	vZIP1(32, ZERO, LOW, 0) \
	vZIP2(32, ZERO, LOW, 1) \
	vUMLAL(32, CONSTANT, HIGH, 0) \
	vUMLAL2(32, CONSTANT, HIGH, 1)

#define TWO_ROWS(rows, spread, out) PICK(rows, spread, out)

// integersNEON takes up to 16 digits.
//
// func integersNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·integersNEON(SB), NOSPLIT, $0-52
	START_NUMBERS
	MOVD NumberRules_Largest(RULES), R8
	VDUP R8, V28.D2

loop:
	LOAD
	CHECK_COUNT(constants_sixteen)
	CBZ NO_ZEROS, digits
	CHECK_ZEROS(COUNT)

digits:
	MANTISSAS(short)
	vCMHI(64, LIMIT, 0, T0)
	vCMHI(64, LIMIT, 1, T1)
	vUZP1(32, T1, T0, T0)
	WRONG_IF(T0)

	vZIP1(32, MINUS, MINUS, T0)
	vZIP2(32, MINUS, MINUS, T1)
	vEOR(T0, 0, 0)
	vEOR(T1, 1, 1)
	vSUB(64, T0, 0, 0)
	vSUB(64, T1, 1, 1)
	FINISH
	BGT loop

	MOVW SEEN, ret+48(FP)
	RET

#undef TWO_ROWS
#define TWO_ROWS(rows, spread, out) PICK_AROUND_POINT(rows, spread, out)

// POINTS gives each point's distance from the end, and 255 for any other byte.
#define POINTS(text, distances, out) \
	vCMEQ(8, POINT, text, out) \
	vORN(out, distances, out)

// shortDoublesNEON takes up to 15 digits. Both they and the power of ten are exact as doubles, so one
// division rounds correctly.
//
// func shortDoublesNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·shortDoublesNEON(SB), NOSPLIT, $0-52
	START_NUMBERS
	MOVD  NumberRules_Fraction(RULES), R8
	VDUP  R8, V28.S4
	MOVBU NumberRules_Point(RULES), R8
	VDUP  R8, V29.B16
	MOVD  $·ExactPowers(SB), R19

loop:
	LOAD

	// Find each row's last point. Any before it fails as a digit.
	USE(constants_fromEnd+16)
	POINTS(0, CONSTANT, 4)
	POINTS(1, CONSTANT, 5)
	POINTS(2, CONSTANT, 6)
	POINTS(3, CONSTANT, 7)
	vUMINP(8, 5, 4, T0)
	vUMINP(8, 7, 6, T1)
	vUMINP(8, T1, T0, T0)
	vUMINP(8, T0, T0, T0)
	vUMINP(8, T0, T0, T0)
	vSXTL(8, T0, T0)
	vSXTL(16, T0, T0)
	vCMHI(32, T0, COUNT, T1) // it is the row's own, and not an earlier field's
	vAND(T1, T0, FRACTION)
	vORN(T1, T0, CUT)
	vADD(32, T1, COUNT, COUNT)

	CHECK_COUNT(constants_fifteen)
	vCMGT(32, LIMIT, FRACTION, T0)
	WRONG_IF(T0)
	CBZ NO_ZEROS, digits
	vSUB(32, FRACTION, COUNT, T1)
	CHECK_ZEROS(T1)

digits:
	MANTISSAS(short)
	VMOV  V15.D[0], R8
	VMOV  V15.D[1], R10
	LSR   $32, R8, R9
	LSR   $32, R10, R11
	FMOVD (R19)(R8.UXTW<<3), F2
	FMOVD (R19)(R9<<3), F3
	FMOVD (R19)(R10.UXTW<<3), F4
	FMOVD (R19)(R11<<3), F5
	vZIP1(64, 3, 2, T0)
	vZIP1(64, 5, 4, T1)
	vUCVTF(0, 0)
	vUCVTF(1, 1)
	vFDIV(T0, 0, 0)
	vFDIV(T1, 1, 1)

	vSHL(32, 31, MINUS, MINUS)
	vZIP1(32, MINUS, ZERO, T0)
	vZIP2(32, MINUS, ZERO, T1)
	vORR(T0, 0, 0)
	vORR(T1, 1, 1)
	FINISH
	BGT loop

	MOVW SEEN, ret+48(FP)
	RET

#define FIRST    R8  // the address of the first byte after the sign
#define AFTER    R9  // and of the one after the mantissa
#define SIGN     R10
#define EXPONENT R11
#define DIGITS   R12
#define DECIMALS R13 // digits after the point, and later less the exponent
#define MANTISSA R14
#define SIZE     R15
#define TENTHS   R19
#define WINDOW   R20
#define E8       R21
#define MOST     R22 // the most decimals

// longDoublesNEON takes a row at a time, of up to 31 bytes, with up to 19 digits that count, and
// perhaps an exponent such as e-07. It rounds as ScaleByTen does. tenths[i] is 10^-i.
//
// func longDoublesNEON(r *NumberRules, data *byte, spans *index.Span, n int, values *int64, status *uint8, tenths *power) uint32
TEXT ·longDoublesNEON(SB), NOSPLIT, $0-60
	START_NUMBERS
	MOVBU NumberRules_Point(RULES), R8
	VDUP  R8, V29.B16
	FLDPQ constants_fromEnd(CONSTANTS), (F26, F27)
	MOVD  NumberRules_Fraction(RULES), MOST
	MOVD  tenths+48(FP), TENTHS
	ADD   $constants_window, CONSTANTS, WINDOW
	MOVD  $100000000, E8

loop:
	LDPW.P 8(SPANS), (FIRST, AFTER)
	SUB    FIRST, AFTER, SIZE
	ADD    DATA_AT, FIRST
	ADD    DATA_AT, AFTER
	MOVBU  (FIRST), R23
	CMP    $0x2d, R23              // '-'
	CSET   EQ, SIGN
	ADD    SIGN, FIRST
	MOVD   $0, EXPONENT
	MOVBU  -4(AFTER), R23
	ORR    $0x20, R23
	CMP    $0x65, R23              // 'e'
	BEQ    scientific

mantissa:
	SUB   FIRST, AFTER, DIGITS
	SUB   $1, DIGITS, R23
	CMP   $30, R23
	BHS   other
	FLDPQ -32(AFTER), (F0, F1)
	POINTS(0, 26, T0)
	POINTS(1, 27, T1)
	vUMIN(8, T1, T0, T0)
	vUMINV(8, T0, T0)
	FMOVS F8, DECIMALS
	CMP   DIGITS, DECIMALS
	BHS   whole
	SUBS  $1, DIGITS
	BEQ   other

	// The digits before the point move up over it.
	FMOVQ -33(AFTER), F2
	FMOVQ -17(AFTER), F3
	ADD   DECIMALS, WINDOW, R23
	FLDPQ (R23), (F4, F5)
	vBIF(4, 2, 0)
	vBIF(5, 3, 1)

digits:
	ADD   DIGITS, WINDOW, R23
	FLDPQ (R23), (F4, F5)
	vSUB(8, ZERO_DIGIT, 0, 0)
	vSUB(8, ZERO_DIGIT, 1, 1)
	vAND(4, 0, 0)
	vAND(5, 1, 1)
	EIGHTS(0, 1, 2)
	vUMAXP(32, T1, T1, T1)
	FMOVD F9, R23
	CBNZ  R23, other

	SUB   DECIMALS, DIGITS          // those before the point
	SUB   EXPONENT, DECIMALS
	ADD   $const_powerRange, DECIMALS, R23
	CMP   $(2*const_powerRange), R23
	CCMP  LS, DECIMALS, MOST, $0
	BGT   other
	CBZ   NO_ZEROS, value
	MOVBU (FIRST), R23
	CMP   $0x30, R23
	CCMP  EQ, DIGITS, $1, $4
	BGT   other

value:
	VMOV  V2.D[0], R23              // the digits before the last 24, and the eight after them
	VMOV  V2.D[1], R24
	LSR   $32, R23, MANTISSA
	CMP   $1000, MANTISSA
	CCMPW LO, R23, $0, $0
	BNE   other
	MOVWU R24, R23
	LSR   $32, R24
	MADD  E8, R23, MANTISSA, MANTISSA
	MADD  E8, R24, MANTISSA, MANTISSA
	CBZ   MANTISSA, sign

	ADD   DECIMALS<<4, TENTHS, R23
	LDP   power_mantissa(R23), (R23, EXPONENT)
	CLZ   MANTISSA, R24
	LSL   R24, MANTISSA
	SUB   R24, EXPONENT
	MUL   R23, MANTISSA, R24
	UMULH R23, MANTISSA
	EXTR  $63, R24, MANTISSA, R24
	CMP   $0, MANTISSA              // if the product's top bit is clear, shift it up by one
	CSEL  LT, MANTISSA, R24, MANTISSA
	CSET  GE, R24
	SUB   R24, EXPONENT
	SUB   $0x3fd, MANTISSA, R23
	TST   $0x7fc, R23
	BEQ   other                     // too near a half to tell
	LSR   $10, MANTISSA
	ADD   $1, MANTISSA
	LSR   $1, MANTISSA
	ADD   EXPONENT<<52, MANTISSA

sign:
	ORR    SIGN<<63, MANTISSA
	MOVD.P MANTISSA, 8(VALUES)
	MOVB.P ZR, 1(STATUS)

next:
	SUBS $1, LEFT
	BNE  loop
	MOVW SEEN, ret+56(FP)
	RET

scientific:
	// The 'e' may belong to the field before, so the row is odd only once that is ruled out.
	SUB   $4, AFTER, R23
	CMP   FIRST, R23
	BLO   mantissa
	MOVD  R23, AFTER
	MOVBU 1(AFTER), R23
	MOVBU 2(AFTER), R24
	MOVBU 3(AFTER), EXPONENT
	SUB   $0x30, R24
	SUB   $0x30, EXPONENT
	CMP   $9, R24
	CCMP  LS, EXPONENT, $9, $2
	BHI   other
	ADD   R24<<2, R24
	ADD   R24<<1, EXPONENT
	SUB   $0x2b, R23                // 0 for '+' and 2 for '-'
	TST   $~2, R23
	BNE   other
	CMP   $0, R23
	CNEG  NE, EXPONENT, EXPONENT
	B     mantissa

whole:
	// A longer integer might be rounded, which detection refuses.
	MOVD $0, DECIMALS
	CMP  $15, DIGITS
	BLS  digits

other:
	MOVD   $const_Null, R23
	CMP    $0, SIZE
	CINC   NE, R23, R23             // or Bad
	MOVD.P ZR, 8(VALUES)
	MOVB.P R23, 1(STATUS)
	ORR    R23, SEEN
	B      next
