//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define STATE           R0
#define TEXT_AT         R1
#define CHUNKS          R2
#define POS             R3
#define AT              R4
#define INSIDE          R5
#define LAST_BOUNDARIES R6  // of the chunk before, of which only the top bit counts
#define LAST_CLOSES     R7
#define LAST_RETURNS    R8
#define SEEN_QUOTES     R9
#define SEEN_RETURNS    R10
#define SEEN_DOUBLED    R11
#define QUOTING         R12
#define SINGLE_LINE     R13
#define DENSITY         R14 // 32 times the separators in a chunk, lately
#define TOP_BIT         R15
#define DELIMITERS      R16
#define SEPARATORS      R16
#define FEEDS           R17
#define LINE_ENDS       R17
#define QUOTES          R19
#define RETURNS         R20
#define NOW_INSIDE      R21
#define BOUNDARIES      R22
#define CLOSES          R23
#define MISPLACED       R24
#define T0              R25
#define T1              R26

// Once a chunk's separators are known, those from QUOTES to MISPLACED have other uses.
#define T2              R19
#define T3              R20
#define LOWEST          R21
#define FOUND           R22
#define NEXT_POS        R23
#define GUESS           R24

#define EVERY_BYTE      V16 // so far, ORed
#define LINES           V17 // in eight parts
#define RECORDS         V18
#define ODD_BITS        V24
#define ODD_PAIRS       V25
#define HIGH_NIBBLES    V26

// NEON has no instruction that makes a mask of bits. But VLD4 deals the chunk's bytes out to V0 to V3
// in turn, so one lane's four comparisons are four neighbouring bits. NIBBLES puts them in both
// halves of that lane.
#define NIBBLES(every, out) \
	VCMEQ every.B16, V0.B16, out.B16 \
	VCMEQ every.B16, V1.B16, V4.B16 \
	VCMEQ every.B16, V2.B16, V5.B16 \
	VCMEQ every.B16, V3.B16, V6.B16 \
	VBIT  ODD_BITS.B16, V4.B16, out.B16 \
	VBIT  ODD_BITS.B16, V6.B16, V5.B16 \
	VBIT  ODD_PAIRS.B16, V5.B16, out.B16

// MASKS gives the masks of the chunk's bytes that equal those of two vectors.
#define MASKS(everyA, everyB, a, b) \
	NIBBLES(everyA, V7) \
	NIBBLES(everyB, V8) \
	VUZP1 V8.B16, V7.B16, V4.B16 \
	VUZP2 V8.B16, V7.B16, V5.B16 \
	VBIT  HIGH_NIBBLES.B16, V5.B16, V4.B16 \
	VMOV  V4.D[0], a \
	VMOV  V4.D[1], b

// PLACE gives the place of the next separator, and clears its bit. Their mask is reversed by now.
#define PLACE(out) \
	CLZ  SEPARATORS, out \
	LSR  out, TOP_BIT, LOWEST \
	BIC  LOWEST, SEPARATORS \
	ADDW AT, out

#define SPLAT(field, every) \
	MOVBU field(STATE), T0 \
	VDUP  T0, every.B16

#define LOAD_CARRY(field, last) \
	MOVD field(STATE), last \
	LSL  $63, last

#define STORE_CARRY(last, field) \
	LSR  $63, last \
	MOVD last, field(STATE)

#define ADD_TO(value, field) \
	MOVD field(STATE), T1 \
	ADD  value, T1 \
	MOVD T1, field(STATE)

// scanNEON is the twin of scanPortable.
//
// func scanNEON(s *scanner, data *byte, chunks int, pos *uint32) int
TEXT ·scanNEON(SB), NOSPLIT, $0-40
	MOVD s+0(FP), STATE
	MOVD data+8(FP), TEXT_AT
	MOVD chunks+16(FP), CHUNKS
	MOVD pos+24(FP), POS
	MOVD scanner_at(STATE), AT
	MOVD scanner_inside(STATE), INSIDE
	MOVD scanner_quotes(STATE), SEEN_QUOTES
	MOVD scanner_returns(STATE), SEEN_RETURNS
	MOVD scanner_doubled(STATE), SEEN_DOUBLED
	MOVD scanner_quoting(STATE), QUOTING
	MOVD scanner_singleLine(STATE), SINGLE_LINE
	LOAD_CARRY(scanner_afterBoundary, LAST_BOUNDARIES)
	LOAD_CARRY(scanner_afterClose, LAST_CLOSES)
	LOAD_CARRY(scanner_afterReturn, LAST_RETURNS)
	ADD  AT, TEXT_AT
	MOVD $(32*6), DENSITY
	MOVD $(1<<63), TOP_BIT

	SPLAT(scanner_delimiter, V20)
	SPLAT(scanner_lineFeed, V21)
	SPLAT(scanner_quote, V22)
	SPLAT(scanner_carriage, V23)
	VMOVI $0xaa, ODD_BITS.B16
	VMOVI $0xcc, ODD_PAIRS.B16
	VMOVI $0xf0, HIGH_NIBBLES.B16
	VMOVI $0, EVERY_BYTE.B16
	VMOVI $0, LINES.B16
	VMOVI $0, RECORDS.B16

	PCALIGN $16

chunk:
	VLD4.P 64(TEXT_AT), [V0.B16, V1.B16, V2.B16, V3.B16]
	MASKS(V20, V21, DELIMITERS, FEEDS)
	MASKS(V22, V23, QUOTES, RETURNS)
	AND    QUOTING, QUOTES
	ORR    QUOTES, SEEN_QUOTES
	ORR    RETURNS, SEEN_RETURNS
	ORR    SEEN_QUOTES, SEEN_RETURNS, T0
	CBNZ   T0, quotesOrReturns

	// Until the first of those, every delimiter and line feed separates.
	ORR  FEEDS, DELIMITERS, SEPARATORS
	MOVD SEPARATORS, LAST_BOUNDARIES
	MOVD FEEDS, T1

count:
	// Only vectors can count bits. T1 has the line ends outside quotes.
	FMOVD   SEPARATORS, F4
	FMOVD   LINE_ENDS, F5
	FMOVD   T1, F6
	VCNT    V4.B8, V4.B8
	VCNT    V5.B8, V5.B8
	VCNT    V6.B8, V6.B8
	VUADDLV V4.B8, V4
	VUADDW  V5.B8, LINES.H8, LINES.H8
	VUADDW  V6.B8, RECORDS.H8, RECORDS.H8
	VORR    V0.B16, V1.B16, V0.B16
	VORR    V2.B16, V3.B16, V2.B16
	VORR    V0.B16, V2.B16, V0.B16
	VORR    V0.B16, EVERY_BYTE.B16, EVERY_BYTE.B16
	FMOVS   F4, FOUND

	// Write as many places as the density suggests, and one or two more, for a branch on the real
	// number would often be mispredicted. Those too many are overwritten later.
	RBIT SEPARATORS, SEPARATORS
	MOVD POS, NEXT_POS
	ADD  $48, DENSITY, GUESS

four:
	PLACE(T0)
	PLACE(T1)
	PLACE(T2)
	PLACE(T3)
	STPW   (T2, T3), 8(NEXT_POS)
	STPW.P (T0, T1), 16(NEXT_POS)
	SUBS   $(32*4), GUESS
	CCMP   LE, SEPARATORS, $0, $0
	BNE    four

	ADD  FOUND<<2, POS
	SUB  DENSITY>>5, DENSITY
	ADD  FOUND, DENSITY
	ADD  $64, AT
	SUBS $1, CHUNKS
	BNE  chunk

done:
	MOVD    AT, scanner_at(STATE)
	MOVD    INSIDE, scanner_inside(STATE)
	MOVD    SEEN_QUOTES, scanner_quotes(STATE)
	MOVD    SEEN_RETURNS, scanner_returns(STATE)
	MOVD    SEEN_DOUBLED, scanner_doubled(STATE)
	STORE_CARRY(LAST_BOUNDARIES, scanner_afterBoundary)
	STORE_CARRY(LAST_CLOSES, scanner_afterClose)
	STORE_CARRY(LAST_RETURNS, scanner_afterReturn)
	VUADDLV LINES.H8, V4
	FMOVS   F4, T0
	ADD_TO(T0, scanner_lines)
	VUADDLV RECORDS.H8, V4
	FMOVS   F4, T0
	ADD_TO(T0, scanner_records)
	VMOV    EVERY_BYTE.D[0], T0
	VMOV    EVERY_BYTE.D[1], T1
	ORR     T1, T0
	AND     $0x8080808080808080, T0
	MOVD    scanner_high(STATE), T1
	ORR     T0, T1
	MOVD    T1, scanner_high(STATE)
	MOVD    pos+24(FP), T0
	SUB     T0, POS
	LSR     $2, POS
	MOVD    POS, ret+32(FP)
	RET

quotesOrReturns:
	// The prefix XOR takes six instructions, no longer than a carry-less product and its moves.
	EOR QUOTES<<1, QUOTES, T0
	EOR T0<<2, T0
	EOR T0<<4, T0
	EOR T0<<8, T0
	EOR T0<<16, T0
	EOR T0<<32, T0
	EOR INSIDE, T0, NOW_INSIDE

	// EXTR $63 turns a mask into that of the bytes after its bytes.
	ORR  DELIMITERS, FEEDS, BOUNDARIES
	ORR  QUOTES, RETURNS, T0
	ORR  T0, BOUNDARIES
	EXTR $63, LAST_RETURNS, RETURNS, T0
	BIC  T0, FEEDS
	ORR  RETURNS, FEEDS, LINE_ENDS
	BIC  NOW_INSIDE, QUOTES, CLOSES
	AND  NOW_INSIDE, QUOTES          // those that open

	// Out of place are: after a closing quote, anything but a boundary; an opening quote after no
	// boundary; and a line end in quotes, unless the dialect allows it.
	EXTR $63, LAST_CLOSES, CLOSES, T1
	BIC  BOUNDARIES, T1, MISPLACED
	EXTR $63, LAST_BOUNDARIES, BOUNDARIES, T0
	BIC  T0, QUOTES, T0
	ORR  T0, MISPLACED
	AND  SINGLE_LINE, LINE_ENDS, T0
	AND  NOW_INSIDE, T0
	ORR  T0, MISPLACED
	CBNZ MISPLACED, done

	AND  QUOTES, T1
	ORR  T1, SEEN_DOUBLED
	ASR  $63, NOW_INSIDE, INSIDE
	MOVD BOUNDARIES, LAST_BOUNDARIES
	MOVD CLOSES, LAST_CLOSES
	MOVD RETURNS, LAST_RETURNS
	ORR  LINE_ENDS, DELIMITERS, SEPARATORS
	BIC  NOW_INSIDE, SEPARATORS
	BIC  NOW_INSIDE, LINE_ENDS, T1
	B    count
