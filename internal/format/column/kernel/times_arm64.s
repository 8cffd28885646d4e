//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"
#include "vectors_arm64.h"

// The twins of TimesPortable.

#define SHAPE R0

#define DATE          12 // in four bytes: the century, year, month and day. Then the days since 1970
#define TIME          13 // the hour, minute and second
#define FINE          14 // the three pairs of digits of a fraction
#define OFFSET        15 // its hour and minute
#define BASE          20 // and 21, for the second 16 bytes
#define LIMIT         22 // and 23
#define PLACES        24 // of YYYYMMDDhhmmss in the text
#define FINE_PLACES   25
#define SHAPE_LENGTH  26
#define OFFSET_HOUR   27 // the seconds that each adds
#define OFFSET_MINUTE 28
#define LOW_BYTE      29

#define START_TIMES \
	START \
	MOVD  s+0(FP), SHAPE \
	FLDPQ Shape_base(SHAPE), (F20, F21) \
	FLDPQ Shape_limit(SHAPE), (F22, F23) \
	FMOVQ Shape_first(SHAPE), F24 \
	MOVD  Shape_Length(SHAPE), R8 \
	VDUP  R8, V26.S4 \
	MOVD  $0xff, R8 \
	VDUP  R8, V29.S4

// BYTE_OF gives one of the four bytes of each row.
#define BYTE_OF(which, rows, out) \
	vUSHR(32, 8*which, rows, out) \
	vAND(LOW_BYTE, out, out)

// CHECK_SHAPE starts WRONG, from what breaks the shape in each row, and from their lengths.
#define CHECK_SHAPE(a, b, c, d) \
	vUMAXP(8, b, a, T0) \
	vUMAXP(8, d, c, T1) \
	vUMAXP(8, T1, T0, WRONG) \
	vEOR(SHAPE_LENGTH, LENGTH, T0) \
	WRONG_IF(T0)

#define MONTH 2
#define DAYS  3
#define YEAR  4

#define BY_MONTH(table) \
	USE(table) \
	vTBL(MONTH, CONSTANT, T0)

// TO_DAYS turns DATE into days since 1970, as javatime.DaysOf does: its years start in March, and 400
// years early. A day that the month lacks is WRONG, and so is 29 February.
#define TO_DAYS \
	BYTE_OF(2, DATE, MONTH) \
	vUSHR(32, 24, DATE, DAYS) \
	vSUB(32, ONE, DAYS, DAYS) \
	BY_MONTH(constants_monthDays) \
	vCMHS(32, T0, DAYS, T0) \
	WRONG_IF(T0) \
	BY_MONTH(constants_fromMarchLow) \
	vADD(32, T0, DAYS, DAYS) \
	BY_MONTH(constants_fromMarchHigh) \
	vSHL(32, 8, T0, T0) \
	vADD(32, T0, DAYS, DAYS) \
	FOURS(DATE, YEAR) \
	vTRN1(16, ZERO, YEAR, YEAR) \
	BY_MONTH(constants_beforeMarch) \
	vSUB(32, T0, YEAR, YEAR) \
	USE(constants_era) \
	vADD(32, CONSTANT, YEAR, YEAR) \
	USE(constants_perFourYears) \
	vMUL(32, CONSTANT, YEAR, T0) \
	vUSRA(32, 2, T0, DAYS) \
	USE(constants_hundredth) \
	vMUL(32, CONSTANT, YEAR, T0) \
	vUSRA(32, 21, T0, DAYS) /* a leap day every 400 years, */ \
	vUSHR(32, 19, T0, T0) /* but none every 100 */ \
	USE(constants_epoch) \
	vADD(32, CONSTANT, T0, T0) \
	vSUB(32, T0, DAYS, DATE)

// READ_DATE leaves a row's digits in text, and what breaks the shape in wrong.
#define READ_DATE(start, register, text, wrong) \
	ADD   DATA_AT, start \
	FMOVQ (start), register \
	vSUB(8, BASE, text, text) \
	vUQSUB(8, LIMIT, text, wrong) \
	vTBL(PLACES, text, text)

// func datesNEON(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·datesNEON(SB), NOSPLIT, $0-52
	START_TIMES

loop:
	NEXT_SPANS
	READ_DATE(R8, F0, 0, 4)
	READ_DATE(R9, F1, 1, 5)
	READ_DATE(R10, F2, 2, 6)
	READ_DATE(R11, F3, 3, 7)
	CHECK_SHAPE(4, 5, 6, 7)
	vZIP1(64, 1, 0, 0)
	vZIP1(64, 3, 2, 2)
	PAIRS(0, 2, DATE)
	TO_DAYS
	vCMGT(32, DATE, ZERO, T0) // the sign
	vZIP1(32, T0, DATE, 0)
	vZIP2(32, T0, DATE, 1)
	FINISH
	BGT loop

	MOVW SEEN, ret+48(FP)
	RET

// READ_TIME leaves the digits of a row's date and time in text, those of its fraction and offset in the
// register after that, and what breaks the shape in wrong.
#define READ_TIME(start, first, second, text, wrong) \
	ADD   DATA_AT, start \
	FLDPQ (start), (first, second) \
	vSUB(8, BASE, text, text) \
	vSUB(8, BASE+1, text+1, text+1) \
	vUQSUB(8, LIMIT, text, wrong) \
	vUQSUB(8, LIMIT+1, text+1, T0) \
	vORR(T0, wrong, wrong) \
	vTBL2(PLACES, text, text) \
	vTBL(FINE_PLACES, text+1, text+1)

// SPLIT makes pairs of four rows' digits, and parts each row's first four from its last four.
#define SPLIT(a, b, c, d, first, last) \
	PAIRS(a, b, a) \
	PAIRS(c, d, c) \
	vUZP1(32, c, a, first) \
	vUZP2(32, c, a, last)

#define CHECK_LIMITS(limits, rows) \
	USE(limits) \
	vUQSUB(8, CONSTANT, rows, T0) \
	WRONG_IF(T0)

// TOTAL adds up the three bytes of each row, with the first two times their units.
#define TOTAL(rows, firstUnit, secondUnit) \
	vAND(LOW_BYTE, rows, T0) \
	BYTE_OF(1, rows, T1) \
	vUSHR(32, 16, rows, rows) \
	USE(firstUnit) \
	vMLA(32, CONSTANT, T0, rows) \
	USE(secondUnit) \
	vMLA(32, CONSTANT, T1, rows)

// func timestampsNEON(s *Shape, data *byte, spans *index.Span, n int, values *int64, status *uint8) uint32
TEXT ·timestampsNEON(SB), NOSPLIT, $0-52
	START_TIMES
	FMOVQ Shape_second(SHAPE), F8
	VMOVI $16, V9.B16
	vADD(8, T1, T0, T0)
	vUMIN(8, T0, PLACES, PLACES)
	FMOVQ Shape_fine(SHAPE), F25
	MOVH  Shape_offsetUnits(SHAPE), R8
	MOVH  Shape_offsetUnits+2(SHAPE), R16
	VDUP  R8, V27.S4
	VDUP  R16, V28.S4

loop:
	NEXT_SPANS
	READ_TIME(R8, F0, F1, 0, 12)
	READ_TIME(R9, F2, F3, 2, 13)
	READ_TIME(R10, F4, F5, 4, 14)
	READ_TIME(R11, F6, F7, 6, 15)
	CHECK_SHAPE(12, 13, 14, 15)
	SPLIT(0, 2, 4, 6, DATE, TIME)
	SPLIT(1, 3, 5, 7, FINE, OFFSET)
	CHECK_LIMITS(constants_timeLimits, TIME)
	TOTAL(TIME, constants_hour, constants_minute)
	TOTAL(FINE, constants_myriad, constants_wideHundred)
	CBZ R16, days

	CHECK_LIMITS(constants_offsetLimits, OFFSET)
	vAND(LOW_BYTE, OFFSET, T0)
	vUSHR(32, 8, OFFSET, T1)
	vMLA(32, OFFSET_HOUR, T0, TIME)
	vMLA(32, OFFSET_MINUTE, T1, TIME)

days:
	TO_DAYS
	USE(constants_dayMicros)
	vSMULL(32, CONSTANT, DATE, 0)
	vSMULL2(32, CONSTANT, DATE, 1)
	vSHL(64, 13, 0, 0)
	vSHL(64, 13, 1, 1)
	USE(constants_million)
	vSMLAL(32, CONSTANT, TIME, 0)
	vSMLAL2(32, CONSTANT, TIME, 1)
	vUADDW(32, FINE, 0, 0)
	vUADDW2(32, FINE, 1, 1)
	FINISH
	BGT loop

	MOVW SEEN, ret+48(FP)
	RET
