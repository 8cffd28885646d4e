//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Go's assembler lacks these. They take the numbers of registers, and work on bytes.
#define CMHI(m, n, d)  WORD $(0x6e203400 | m<<16 | n<<5 | d) // all ones where n > m
#define ORN(m, n, d)   WORD $(0x4ee01c00 | m<<16 | n<<5 | d) // n | ^m
#define UMAXP(m, n, d) WORD $(0x6e20a400 | m<<16 | n<<5 | d) // the greater of each two neighbours
#define UMINV(n, d)    WORD $(0x6e31a800 | n<<5 | d)         // the least of all

// Places in the text are addresses until they are stored.
#define STATE   R0
#define TEXT_AT R1
#define AT      R2 // where the step starts
#define OUT     R3
#define OUT_END R4
#define STEP    R5
#define START   R6 // of the value
#define AFTER   R7 // its end
#define KIND    R8
#define T0      R9
#define T1      R10
#define T2      R11
#define T3      R12
#define ZEROS   R13 // '0' in each byte
#define PAST_9  R14 // what carries a byte above 9 into its high bit
#define ESCAPES R15
#define IS_HEX  R16
#define NULL    R17
#define TRUE    R19
#define ALSE    R20
#define GOLDEN  R21

// V0 and V1 hold the 32 bytes at AT, and V16 and V17 the numbers from 0 to 31.
#define TWO        V18
#define BACKSLASH  V20
#define COLON      V21
#define EVERY_BYTE V22 // of the strings so far, ORed

// FIRST gives the place of the first of 32 bytes that V4 and V5 mark, or 255.
#define FIRST(out) \
	ORN(4, 16, 4) \
	ORN(5, 17, 5) \
	VUMIN V5.B16, V4.B16, V4.B16 \
	UMINV(4, 4) \
	FMOVS F4, out

// SPECIAL marks backslashes, quotes and control characters. With bit 1 flipped, the last two are the bytes
// below 0x21, which V19 holds.
#define SPECIAL(text, marks, number) \
	VEOR  TWO.B16, text.B16, marks.B16 \
	CMHI(number, 19, number) \
	VCMEQ BACKSLASH.B16, text.B16, text.B16 \
	VORR  text.B16, marks.B16, marks.B16

// SKIP_DIGITS moves AFTER past the digits there. Numbers are short, and a word has the answer sooner than a vector.
#define SKIP_DIGITS(again) \
again: \
	MOVD.P 8(AFTER), T0 \
	EOR    ZEROS, T0 \
	ADD    PAST_9, T0, T1 \
	ORR    T1, T0 \
	ANDS   $0x8080808080808080, T0 \
	BEQ    again \
	SUB    $8, AFTER \
	RBIT   T0, T0 \
	CLZ    T0, T0 \
	ADD    T0>>3, AFTER

// SOME_DIGITS skips the digits that start at T2, of which there must be one.
#define SOME_DIGITS(again) \
	MOVD T2, AFTER \
	SKIP_DIGITS(again) \
	CMP  T2, AFTER \
	BEQ  other

// EMIT writes the entry, keeps it only if it is wanted, and goes on to the next state.
#define EMIT \
	MOVWU step_tag(STEP), T0 \
	MOVD  step_stride(STEP), T1 \
	MOVD  step_to(STEP), STATE \
	ORR   T0, KIND \
	SUB   TEXT_AT, START \
	SUB   TEXT_AT, AFTER \
	MOVW  KIND, Entry_tag(OUT) \
	STPW  (START, AFTER), Entry_Start(OUT) \
	ADD   T1, OUT \
	B     next

// FINISH takes a value that is followed by gap more bytes. If the step is steady, where it ends is worked
// out again from the expected size, behind a branch, so that later loads needn't wait for AFTER.
#define FINISH(gap, varies, changed) \
	MOVD step_steady(STEP), T1 \
	CMP  $0, T1 \
	BLE  varies \
	MOVD step_size(STEP), T0 \
	ADD  START, T0 \
	CMP  T0, AFTER \
	BNE  changed \
	ADD  $1, T1 \
	MOVD T1, step_steady(STEP) \
	ADD  $gap, T0, AT \
	EMIT \
changed: \
	SUB  START, AFTER, T0 \
	SUB  $const_surprise, T1 \
	MOVD T0, step_size(STEP) \
	MOVD T1, step_steady(STEP) \
varies: \
	ADD  $gap, AFTER, AT \
	EMIT

#define HEX_DIGIT(offset) \
	MOVBU offset(AFTER), T1 \
	MOVBU (IS_HEX)(T1), T1 \
	AND   T1, T0

// followNEON is the twin of followPortable. It leaves NaN and the infinities to the general parser. Its
// loads stay within the 64 zeros after the text, since no step and no value matches a zero.
//
// func followNEON(s *state, data *byte, at int, out *Entry, room int) (to *state, end, written int, high bool)
TEXT ·followNEON(SB), NOSPLIT, $0-65
	MOVD  s+0(FP), STATE
	MOVD  data+8(FP), TEXT_AT
	MOVD  at+16(FP), AT
	MOVD  out+24(FP), OUT
	MOVD  room+32(FP), OUT_END
	ADD   TEXT_AT, AT
	ADD   OUT, OUT_END
	MOVD  $0x3030303030303030, ZEROS
	MOVD  $0x7676767676767676, PAST_9
	MOVD  $·escapes(SB), ESCAPES
	MOVD  $·isHex(SB), IS_HEX
	MOVD  $0x6c6c756e, NULL
	MOVD  $0x65757274, TRUE
	MOVD  $0x65736c61, ALSE
	MOVD  $const_golden, GOLDEN
	VMOVQ $0x0706050403020100, $0x0f0e0d0c0b0a0908, V16
	VMOVQ $0x1716151413121110, $0x1f1e1d1c1b1a1918, V17
	VMOVI $2, TWO.B16
	VMOVI $0x21, V19.B16
	VMOVI $0x5c, BACKSLASH.B16
	VMOVI $0x3a, COLON.B16
	VMOVI $0, EVERY_BYTE.B16

	PCALIGN $16

next:
	MOVD  state_first(STATE), STEP
	CMP   OUT_END, OUT
	BHS   done
	FLDPQ (AT), (F0, F1)
	CBZ   STEP, hashed

try:
	// A head is zero past its text and nowhere else, so the minimum keeps only the differences that count.
	FLDPQ step_head(STEP), (F2, F3)
	VEOR  V2.B16, V0.B16, V4.B16
	VEOR  V3.B16, V1.B16, V5.B16
	VUMIN V2.B16, V4.B16, V4.B16
	VUMIN V3.B16, V5.B16, V5.B16
	VORR  V5.B16, V4.B16, V4.B16
	UMAXP(4, 4, 4)
	FMOVD F4, T0
	CBNZ  T0, other
	MOVD  step_text+8(STEP), T0
	ADD   T0, AT, START
	CMP   $32, T0
	BHI   long

matched:
	MOVD  step_follows(STEP), T3
	CMP   $const_nothingFollows, T3
	BEQ   opening
	MOVBU (START), T2
	CMP   $0x22, T2                 // "
	BNE   bare
	ADD   $1, START
	MOVD  START, AFTER
	MOVD  $const_String, KIND

chunk:
	FLDPQ (AFTER), (F2, F3)
	VORR  V2.B16, V3.B16, V4.B16
	VORR  V4.B16, EVERY_BYTE.B16, EVERY_BYTE.B16
	SPECIAL(V2, V4, 4)
	SPECIAL(V3, V5, 5)
	FIRST(T0)
	TBNZ  $7, T0, nextChunk
	ADD   T0, AFTER
	MOVBU (AFTER), T0
	CMP   $0x22, T0
	BNE   escape
	FINISH(1, stringVaries, stringChanged)

nextChunk:
	ADD $32, AFTER
	B   chunk

escape:
	CMP   $0x5c, T0
	BNE   other
	MOVBU 1(AFTER), T0
	MOVBU (ESCAPES)(T0), T1
	CBZ   T1, unicode
	ADD   $2, AFTER
	CMP   $const_String, KIND
	CINC  EQ, KIND, KIND      // Escaped comes next

escaped:
	// One escape seldom comes alone.
	MOVBU (AFTER), T0
	CMP   $0x5c, T0
	BEQ   escape
	B     chunk

unicode:
	CMP  $0x75, T0            // u
	CSET EQ, T0
	HEX_DIGIT(2)
	HEX_DIGIT(3)
	HEX_DIGIT(4)
	HEX_DIGIT(5)
	CBZ  T0, other
	ADD  $6, AFTER
	MOVD $const_Unicode, KIND
	B    escaped

other:
	MOVD step_other(STEP), STEP
	CBNZ STEP, try
	B    done

opening:
	MOVD START, AT
	SUB  $1, START
	MOVD TEXT_AT, AFTER
	MOVD $0, KIND
	EMIT

bare:
	CMP  $const_keyFollows, T3
	BEQ  other
	CMP  $0x39, T2             // 9
	BHI  word
	CMP  $0x2d, T2             // -
	CINC EQ, START, T2
	SOME_DIGITS(whole)

	// A leading zero stands alone.
	MOVBU (T2), T0
	SUB   T2, AFTER, T1
	CMP   $0x30, T0
	CCMP  EQ, T1, $1, $4
	BNE   other
	MOVD  $const_Integer, KIND
	MOVBU (AFTER), T0
	CMP   $0x2e, T0            // .
	BNE   exponent
	ADD   $1, AFTER, T2
	SOME_DIGITS(fraction)
	MOVD  $const_Real, KIND
	MOVBU (AFTER), T0

exponent:
	ORR   $0x20, T0
	CMP   $0x65, T0         // e
	BNE   scalar
	ADD   $1, AFTER, T2
	MOVBU (T2), T0
	SUB   $0x2b, T0
	TST   $~2, T0           // + or -
	CINC  EQ, T2, T2
	SOME_DIGITS(power)
	MOVD  $const_Real, KIND

scalar:
	FINISH(0, scalarVaries, scalarChanged)

word:
	MOVWU (START), T0
	ADD   $4, START, AFTER
	MOVD  $const_Null, KIND
	CMP   NULL, T0
	BEQ   scalar

	// true and false come in any order, so no branch tells them apart.
	CMP   $0x66, T2            // f
	CSEL  EQ, ALSE, TRUE, T1
	CINC  EQ, AFTER, AFTER
	MOVWU -4(AFTER), T0
	MOVD  $const_Boolean, KIND
	CMP   T1, T0
	BEQ   scalar
	B     other

long:
	// The rest of a long text is compared 16 bytes at a time, of which the last end where it does.
	MOVD step_text(STEP), T2
	SUB  $16, T0, T3
	MOVD $16, T1

more:
	ADD   $16, T1
	CMP   T3, T1
	CSEL  HI, T3, T1, T1
	ADD   T1, AT, T0
	FMOVQ (T0), F4
	ADD   T1, T2, T0
	FMOVQ (T0), F5
	VEOR  V5.B16, V4.B16, V4.B16
	UMAXP(4, 4, 4)
	FMOVD F4, T0
	CBNZ  T0, other
	CMP   T3, T1
	BNE   more
	B     matched

hashed:
	// This is the twin of bucketOf. T0 is how many bytes come before the colon.
	MOVD  state_table(STATE), STEP
	CBZ   STEP, done
	VCMEQ COLON.B16, V0.B16, V4.B16
	VCMEQ COLON.B16, V1.B16, V5.B16
	FIRST(T0)
	TBNZ  $7, T0, farColon

bucket:
	SUBS $8, T0, T1
	CSEL LT, ZR, T1, T1
	MOVD (AT), T2
	MOVD (AT)(T1), T3
	LSL  $3, T0, T1
	MOVD $-1, KIND
	LSL  T1, KIND, T1
	CSEL LT, T1, ZR, T1                      // the bytes of a word that are past the colon
	BIC  T1, T2
	BIC  T1, T3
	EOR  T2@>(64-const_rotation), T3
	ADD  T3, T0
	MUL  GOLDEN, T0
	LSR  $(64-const_tableBits), T0
	ADD  $table_buckets, STEP
	MOVD (STEP)(T0<<3), STEP
	CBNZ STEP, try

done:
	MOVD STATE, to+40(FP)
	SUB  TEXT_AT, AT
	MOVD AT, end+48(FP)
	MOVD out+24(FP), T0
	SUB  T0, OUT
	MOVD OUT, written+56(FP)
	UMAXP(22, 22, 4)
	FMOVD F4, T0
	TST  $0x8080808080808080, T0
	CSET NE, T0
	MOVB T0, high+64(FP)
	RET

farColon:
	FLDPQ 32(AT), (F4, F5)
	VCMEQ COLON.B16, V4.B16, V4.B16
	VCMEQ COLON.B16, V5.B16, V5.B16
	FIRST(T0)
	ADD   $32, T0
	MOVD  $const_keyReach, T1
	CMP   T1, T0
	CSEL  HI, T1, T0, T0
	B     bucket
