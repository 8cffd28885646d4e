//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// followAVX2 is the twin of followPortable. It leaves NaN, the infinities and numbers of 32 bytes or
// more to the general parser. Its loads stay within the 64 zeros after the text, since no step and no
// value matches a zero.
//
//	SI  data              R8  where the step starts   R9  the state    DX  the step being tried
//	DI  the next entry    R10 the end of the entries  R11 where the value starts, and CX where it ends
//	R12 the value's kind  Y0  the bytes at R8
//	Y14 every byte of the strings so far, ORed

#define SPLAT(value, x, y) \
	MOVL         value, AX \
	VMOVD        AX, x \
	VPBROADCASTB x, y

// EMIT writes the entry, keeps it only if it is wanted, and goes on to the next state.
#define EMIT \
	ORL  step_tag(DX), R12 \
	MOVL R12, Entry_tag(DI) \
	MOVL R11, Entry_Start(DI) \
	MOVL CX, Entry_End(DI) \
	ADDQ step_stride(DX), DI \
	MOVQ step_to(DX), R9 \
	JMP  next

// FINISH takes a value that ends at CX and is followed by gap more bytes. If the step is steady, where it
// ends is worked out again from the expected size, behind a branch, so that later loads needn't wait for CX.
#define FINISH(gap, varies, changed) \
	CMPQ step_steady(DX), $0 \
	JLE  varies \
	MOVQ step_size(DX), AX \
	ADDQ R11, AX \
	CMPQ AX, CX \
	JNE  changed \
	INCQ step_steady(DX) \
	LEAQ gap(AX), R8 \
	EMIT \
changed: \
	MOVQ CX, AX \
	SUBQ R11, AX \
	MOVQ AX, step_size(DX) \
	SUBQ $const_surprise, step_steady(DX) \
varies: \
	LEAQ gap(CX), R8 \
	EMIT

#define V(name) ·vectors+name(SB)

// ESCAPES leaves in Y2 the classes of the chunk in Y1. AX keeps the quotes that aren't escaped, and R15 gets
// the bytes up to and with the first. R14 gets each escaped u, and CX the flaws: controls, and escapes
// that don't exist. R13 is 1 if the chunk's first byte is escaped. A subtraction runs along each row of
// backslashes, and tells those that start an escape.
#define ESCAPES \
	VPCMPEQB  Y1, Y6, Y3 \
	VPMOVMSKB Y3, CX \
	VPSRLW    $4, Y1, Y2 \
	VPAND     V(vectorSet_lowNibble), Y2, Y2 \
	VPSHUFB   Y2, Y4, Y2 \
	VPSHUFB   Y1, Y15, Y3 \
	VPAND     Y2, Y3, Y2 \
	ANDNL     CX, R13, CX \
	LEAL      (CX)(CX*1), R14 \
	ORL       $0xaaaaaaaa, R14 \
	SUBL      CX, R14 \
	XORL      $0xaaaaaaaa, R14 \
	ANDL      R14, CX \
	LEAL      (R13)(CX*2), R14 \
	MOVL      CX, R13 \
	SHRL      $31, R13 \
	ANDNL     AX, R14, AX \
	VPADDUSB  V(vectorSet_x78), Y2, Y3 \
	VPMOVMSKB Y3, CX \
	ANDNL     R14, CX, CX \
	VPSLLW    $7, Y2, Y3 \
	VPMOVMSKB Y3, R15 \
	ORL       R15, CX \
	VPMOVMSKB Y2, R15 \
	ANDL      R15, R14 \
	BLSMSKL   AX, R15

// ADVANCE loads the next chunk, and marks its quotes in AX.
#define ADVANCE \
	ADDQ      $32, BX \
	VMOVDQU   (SI)(BX*1), Y1 \
	VPCMPEQB  Y1, Y5, Y2 \
	VPMOVMSKB Y2, AX \
	VPOR      Y1, Y14, Y14

// func followAVX2(s *state, data *byte, at int, out *Entry, room int) (to *state, end, written int, high uint32)
TEXT ·followAVX2(SB), NOSPLIT, $16-68
	MOVQ  s+0(FP), R9
	MOVQ  data+8(FP), SI
	MOVQ  at+16(FP), R8
	MOVQ  out+24(FP), DI
	MOVQ  room+32(FP), R10
	ADDQ  DI, R10
	SPLAT($0x22, X5, Y5)   // "
	SPLAT($0x5c, X6, Y6)   // backslash
	SPLAT($0x1f, X7, Y7)   // the last control character
	SPLAT($0x53, X8, Y8)   // takes - to the least signed byte
	SPLAT($0x8c, X9, Y9)   // and 9 to this
	SPLAT($0x50, X10, Y10) // takes 0 to the least signed byte
	SPLAT($0x89, X11, Y11) // and 9 to this
	SPLAT($0x2e, X12, Y12) // .
	SPLAT($0x3a, X13, Y13) // :
	VMOVDQU V(vectorSet_classesByLow), Y15
	VPXOR   Y14, Y14, Y14
	MOVQ    $0, gap-8(SP)

	PCALIGN $32

next:
	MOVQ    state_first(R9), DX
	CMPQ    DI, R10
	JAE     done
	VMOVDQU (SI)(R8*1), Y0
	TESTQ   DX, DX
	JZ      hashed

try:
	VPCMPEQB  step_head(DX), Y0, Y1
	VPMOVMSKB Y1, AX
	ORL       step_ignored(DX), AX
	INCL      AX
	JNZ       other
	MOVQ      step_text+8(DX), BX
	LEAQ      (R8)(BX*1), R11
	CMPQ      BX, $32
	JA        long

matched:
	CMPQ    step_follows(DX), $const_nothingFollows
	JEQ     opening

value:
	MOVBLZX (SI)(R11*1), R14
	CMPL    R14, $0x22
	JNE     bare
	INCQ    R11
	MOVQ    R11, BX
	MOVL    $const_String, R12

	// BX is where a chunk of the string starts, AX has its quotes, and CX its backslashes and controls.
chunk:
	VMOVDQU   (SI)(BX*1), Y1
	VPCMPEQB  Y1, Y5, Y2
	VPMOVMSKB Y2, AX
	VPMINUB   Y1, Y7, Y4
	VPCMPEQB  Y1, Y6, Y3
	VPCMPEQB  Y1, Y4, Y4
	VPOR      Y3, Y4, Y3
	VPMOVMSKB Y3, CX
	VPOR      Y1, Y14, Y14
	BLSMSKL   AX, R14
	TESTL     R14, CX
	JNZ       escapes
	TESTL     AX, AX
	JZ        nextChunk

closed:
	TZCNTL AX, AX
	LEAQ   (BX)(AX*1), CX
	FINISH(1, stringVaries, stringChanged)

nextChunk:
	ADDQ $32, BX
	JMP  chunk

other:
	MOVQ  step_other(DX), DX
	TESTQ DX, DX
	JNZ   try
	JMP   done

opening:
	MOVQ R11, R8
	DECQ R11
	XORL CX, CX
	XORL R12, R12
	EMIT

	// From its first backslash on, a string is checked with no branch for each escape.
escapes:
	VMOVDQU V(vectorSet_classesByHigh), Y4
	XORL    R13, R13

escapedChunk:
	ESCAPES
	ORL   R14, CX
	TESTL R15, CX
	JNZ   notShort
	MOVL  $const_Escaped, R12
	TESTL AX, AX
	JNZ   closed
	ADVANCE
	JMP   escapedChunk

notShort:
	XORL R14, CX
	XORL R12, R12
	JMP  digits

	// One \u seldom comes alone, so every chunk after one is checked for them. R12 marks the bytes that
	// must be hex digits, in this chunk and the next.
unicodeChunk:
	ADVANCE
	ESCAPES

digits:
	IMUL3Q    $0x1e, R14, R14
	SHRQ      $32, R12
	ORQ       R14, R12
	VPSLLW    $5, Y2, Y2
	VPADDUSB  V(vectorSet_x40), Y2, Y2
	VPMOVMSKB Y2, R14
	ANDNL     R12, R14, R14
	ORL       R14, CX
	TESTL     R15, CX
	JNZ       other
	TESTL     AX, AX
	JZ        unicodeChunk
	MOVL      $const_Unicode, R12
	JMP       closed

	// This is the twin of bucketOf. AX is where the colon is.
hashed:
	MOVQ      state_table(R9), DX
	TESTQ     DX, DX
	JZ        done
	MOVBLZX   (SI)(R8*1), AX
	CMPL      AX, $0x2c // ,
	JNE       noComma

keyed:
	VPCMPEQB  Y0, Y13, Y1
	VPMOVMSKB Y1, AX
	TZCNTL    AX, AX
	JCS       farColon

bucket:
	MOVQ    gap-8(SP), R13
	ADDQ    AX, R13
	XORL    CX, CX
	MOVL    AX, BX
	SUBL    $8, BX
	CMOVLLT CX, BX
	MOVL    AX, CX
	SUBL    BX, CX
	SHLL    $3, CX
	ADDQ    R8, BX
	BZHIQ   CX, (SI)(BX*1), BX
	BZHIQ   CX, (SI)(R8*1), CX
	ROLQ    $const_rotation, CX
	XORQ    CX, BX
	ADDQ    BX, AX
	MOVQ    $const_golden, CX
	IMULQ   CX, AX
	SHRQ    $(64-const_tableBits), AX
	MOVQ    table_buckets(DX)(AX*8), DX
	TESTQ   DX, DX
	JZ      done

	// A scalar mostly starts as far after its colon as the others. Reading it from there, behind a branch,
	// needn't wait for the step to be found.
	VPCMPEQB  step_head(DX), Y0, Y1
	VPMOVMSKB Y1, AX
	ORL       step_ignored(DX), AX
	INCL      AX
	JNZ       other
	CMPQ      R13, step_scalarAt(DX)
	JNE       otherGap
	LEAQ      (R8)(R13*1), R11
	JMP       value

otherGap:
	MOVQ state_table(R9), AX
	MOVQ table_gap(AX), AX
	MOVQ AX, gap-8(SP)
	JMP  try

	// Where an object ends is hard to guess, and this is the soonest that it can be told.
noComma:
	CMPB table_starts(DX)(AX*1), $const_startsKeyless
	JNE  keyed
	MOVQ table_keyless(DX), DX
	JMP  try

farColon:
	VPCMPEQB  32(SI)(R8*1), Y13, Y1
	VPMOVMSKB Y1, AX
	TZCNTL    AX, AX
	ADDL      $32, AX
	JMP       bucket

bare:
	CMPQ step_follows(DX), $const_keyFollows
	JEQ  other
	CMPL R14, $0x39
	JA   word

	// BX becomes the length of the run of bytes from - to 9, and R13 that of its sign.
	VMOVDQU   (SI)(R11*1), Y1
	VPADDB    Y1, Y8, Y2
	VPCMPGTB  Y9, Y2, Y2
	VPMOVMSKB Y2, BX
	TZCNTL    BX, BX
	JCS       other
	XORL      R13, R13
	CMPL      R14, $0x2d
	SETEQ     R13
	CMPL      BX, R13
	JLS       other

	// AX marks what is no digit after the sign. That may be one point, with digits on both sides.
	VPADDB    Y1, Y10, Y2
	VPCMPGTB  Y11, Y2, Y2
	VPMOVMSKB Y2, AX
	VPCMPEQB  Y1, Y12, Y3
	VPMOVMSKB Y3, CX
	BZHIL     BX, AX, AX
	XORL      R13, AX
	ANDNL     AX, CX, CX
	BLSRL     AX, R14
	ORL       R14, CX
	LEAL      1(R13), R14
	ANDL      AX, R14
	ORL       R14, CX
	LEAL      -1(BX), R14
	SHRXL     R14, AX, R14
	ORL       R14, CX
	JNZ       other

	// A leading zero stands alone.
	ADDQ    R11, R13
	MOVWLZX (SI)(R13*1), R14
	ANDL    $0xf0ff, R14
	CMPL    R14, $0x3030
	JEQ     other

	MOVL    $const_Real, R12
	CMPL    AX, $1
	SBBL    $0, R12           // Integer comes just before Real
	LEAQ    (R11)(BX*1), CX
	MOVBLZX (SI)(CX*1), AX
	ORL     $0x20, AX
	CMPL    AX, $0x65         // e
	JEQ     exponent

scalar:
	FINISH(0, scalarVaries, scalarChanged)

exponent:
	MOVL    $const_Real, R12
	INCQ    CX
	MOVBLZX (SI)(CX*1), AX
	SUBL    $0x2b, AX
	TESTL   $~2, AX // + or -
	JNZ     unsigned
	INCQ    CX

unsigned:
	MOVBLZX (SI)(CX*1), AX
	SUBL    $0x30, AX
	CMPL    AX, $9
	JA      other

digit:
	INCQ    CX
	MOVBLZX (SI)(CX*1), AX
	SUBL    $0x30, AX
	CMPL    AX, $9
	JLS     digit
	JMP     scalar

word:
	MOVL (SI)(R11*1), AX
	LEAQ 4(R11), CX
	MOVL $const_Null, R12
	CMPL AX, $0x6c6c756e // null
	JEQ  scalar

	// true and false come in any order, so no branch tells them apart.
	XORL    BX, BX
	CMPL    R14, $0x66 // f
	SETEQ   BX
	MOVL    $0x65757274, AX // true
	MOVL    $0x65736c61, R15 // alse
	CMOVLEQ R15, AX
	ADDQ    BX, CX
	MOVL    $const_Boolean, R12
	CMPL    AX, -4(SI)(CX*1)
	JEQ     scalar
	JMP     other

	// The rest of a long text is compared a vector at a time, of which the last ends where it does.
long:
	MOVQ step_text(DX), R13
	LEAQ (SI)(R8*1), R14
	SUBQ $32, BX
	XORL CX, CX

more:
	ADDQ      $32, CX
	CMPQ      CX, BX
	CMOVQHI   BX, CX
	VMOVDQU   (R14)(CX*1), Y1
	VPCMPEQB  (R13)(CX*1), Y1, Y1
	VPMOVMSKB Y1, AX
	INCL      AX
	JNZ       other
	CMPQ      CX, BX
	JNE       more
	JMP       matched

done:
	MOVQ      R9, to+40(FP)
	MOVQ      R8, end+48(FP)
	SUBQ      out+24(FP), DI
	MOVQ      DI, written+56(FP)
	VPMOVMSKB Y14, AX
	MOVL      AX, high+64(FP)
	VZEROUPPER
	RET
