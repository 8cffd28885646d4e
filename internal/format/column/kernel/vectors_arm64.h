// What the kernels share. Most take four rows at a time, with a lane of 32 bits for each.

#define DATA_AT   R1
#define SPANS     R2
#define LEFT      R3 // rows
#define VALUES    R4
#define STATUS    R5
#define SEEN      R6
#define CONSTANTS R7

// Vector registers. Those up to 7 hold text, and at last 0 and 1 hold the values.
#define T0       8
#define T1       9
#define WRONG    10 // nonzero for a row that can't be converted
#define LENGTH   11
#define ZERO     16
#define ONE      17
#define TEN      18 // in each byte
#define HUNDRED  19 // in each 16 bits
#define CONSTANT 31 // the one that USE loaded last

// USE loads a constant that has no register of its own. Loads have ports to spare, and vectors don't.
#define USE(field) FMOVQ field(CONSTANTS), F31

#define START \
	MOVD  data+8(FP), DATA_AT \
	MOVD  spans+16(FP), SPANS \
	MOVD  n+24(FP), LEFT \
	MOVD  values+32(FP), VALUES \
	MOVD  status+40(FP), STATUS \
	MOVD  $0, SEEN \
	MOVD  $·neon(SB), CONSTANTS \
	VMOVI $0, V16.B16 \
	FMOVQ constants_one(CONSTANTS), F17 \
	VMOVI $10, V18.B16 \
	FMOVQ constants_hundred(CONSTANTS), F19

// NEXT_SPANS leaves four rows' starts in R8 to R11, their ends in R12 to R15, and their LENGTH.
#define NEXT_SPANS \
	LDPW   (SPANS), (R8, R12) \
	LDPW   8(SPANS), (R9, R13) \
	LDPW   16(SPANS), (R10, R14) \
	LDPW   24(SPANS), (R11, R15) \
	VLD2.P 32(SPANS), [V8.S4, V9.S4] \
	vSUB(32, T0, T1, LENGTH)

// PAIRS makes a number of each two digits of a and then of b.
#define PAIRS(a, b, out) \
	vUZP1(8, b, a, T0) \
	vUZP2(8, b, a, out) \
	vMLA(8, TEN, T0, out)

// FOURS makes a number, in 16 bits, of each two pairs.
#define FOURS(pairs, out) \
	vTRN1(8, ZERO, pairs, T0) \
	vUSHR(16, 8, pairs, out) \
	vMLA(16, HUNDRED, T0, out)

#define WRONG_IF(mask) vORR(mask, WRONG, WRONG)

// FINISH stores four values and their statuses, and sets the flags by the rows that are left.
#define FINISH \
	vCMEQ(32, ZERO, WRONG, WRONG) \
	vZIP1(32, WRONG, WRONG, T0) \
	vZIP2(32, WRONG, WRONG, T1) \
	vAND(T0, 0, 0) \
	vAND(T1, 1, 1) \
	VST1.P [V0.D2, V1.D2], 32(VALUES) \
	vCMTST(32, LENGTH, LENGTH, T0) \
	vSUB(32, T0, ONE, T0) /* Null, or one more for Bad */ \
	vBIC(WRONG, T0, T0) \
	USE(constants_lowBytes) \
	vTBL(CONSTANT, T0, T0) \
	FMOVS  F8, R8 \
	MOVW.P R8, 4(STATUS) \
	ORRW   R8, SEEN \
	SUBS   $4, LEFT
