//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The first two kernels read text: SI is the next group, DI its masks, DX the scanner and CX the groups left.
//
//	Y8 delimiter   Y9 quote   Y10 line feed   Y11 carriage return   Y13 every byte so far, ORed

#define START \
	MOVQ         s+0(FP), DX \
	MOVQ         text+8(FP), SI \
	MOVQ         groups+16(FP), CX \
	MOVQ         m+24(FP), DI \
	VPBROADCASTB scanner_delimiter(DX), Y8 \
	VPBROADCASTB scanner_quote(DX), Y9 \
	VPBROADCASTB scanner_lineFeed(DX), Y10 \
	VPBROADCASTB scanner_carriage(DX), Y11 \
	VPXOR        Y13, Y13, Y13

#define EIGHT(step) step(0); step(1); step(2); step(3); step(4); step(5); step(6); step(7)

#define NEXTGROUP \
	ADDQ $const_group, SI \
	ADDQ $32, DI \
	DECQ CX

#define FINISH \
	VPMOVMSKB Y13, AX \
	ORQ       AX, scanner_high(DX) \
	VZEROUPPER

// PLAIN counts line feeds in the bytes of Y4, and marks quotes and carriage returns in Y5.
#define PLAIN(i) \
	VMOVDQU   (32*i)(SI), Y0 \
	VPCMPEQB  Y0, Y10, Y1 \
	VPCMPEQB  Y0, Y8, Y2 \
	VPSUBB    Y1, Y4, Y4 \
	VPOR      Y1, Y2, Y2 \
	VPMOVMSKB Y2, AX \
	MOVL      AX, (masks_separators+4*i)(DI) \
	VPCMPEQB  Y0, Y9, Y1 \
	VPCMPEQB  Y0, Y11, Y2 \
	VPOR      Y1, Y2, Y2 \
	VPOR      Y2, Y5, Y5 \
	VPOR      Y0, Y13, Y13

// func plainSeparatorsAVX2(s *scanner, text *byte, groups int, m *masks) int
TEXT ·plainSeparatorsAVX2(SB), NOSPLIT, $0-40
	START
	VPXOR Y5, Y5, Y5
	VPXOR Y6, Y6, Y6 // the lines, in four parts

loop:
	VPXOR     Y4, Y4, Y4
	EIGHT(PLAIN)
	VPMOVMSKB Y5, AX
	TESTL     AX, AX
	JNZ       end
	VPSADBW   Y5, Y4, Y4
	VPADDQ    Y4, Y6, Y6
	NEXTGROUP
	JNZ       loop

end:
	VEXTRACTI128 $1, Y6, X4
	VPADDQ       X4, X6, X6
	VMOVQ        X6, AX
	VPEXTRQ      $1, X6, BX
	ADDQ         BX, AX
	ADDQ         AX, scanner_lines(DX)
	ADDQ         AX, scanner_records(DX)
	MOVQ         groups+16(FP), AX
	SUBQ         CX, AX
	MOVQ         AX, ret+32(FP)
	FINISH
	RET

#define MASK(marks, field, i) \
	VPMOVMSKB marks, AX \
	MOVL      AX, (field+4*i)(DI)

#define CLASSIFY(i) \
	VMOVDQU  (32*i)(SI), Y0 \
	VPCMPEQB Y0, Y8, Y1 \
	VPCMPEQB Y0, Y9, Y2 \
	VPCMPEQB Y0, Y10, Y3 \
	VPCMPEQB Y0, Y11, Y4 \
	VPOR     Y4, Y1, Y1 \
	VPOR     Y4, Y3, Y3 \
	MASK(Y1, masks_separators, i) \
	MASK(Y2, masks_quotes, i) \
	MASK(Y3, masks_feeds, i) \
	VPOR     Y0, Y13, Y13

// func classifyAVX2(s *scanner, text *byte, groups int, m *masks)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-32
	START

loop:
	EIGHT(CLASSIFY)
	NEXTGROUP
	JNZ loop

	FINISH
	RET

// FOLLOWERS turns masks into those of the bytes after their bytes. The first lane of carry has the bit for
// the first byte, and that of next is left the bit for the next group's. It spoils Y7.
#define FOLLOWERS(mask, carry, next) \
	VPSRLQ   $63, mask, next \
	VPERMQ   $0x93, next, next \
	VPBLENDD $3, carry, next, Y7 \
	VPADDQ   mask, mask, mask \
	VPOR     Y7, mask, mask

#define FOLD(shift) \
	VPSLLQ $shift, Y1, Y2 \
	VPXOR  Y2, Y1, Y1

// COUNT adds the bits of the four words at offset(SP) to total.
#define COUNT(offset, total) \
	POPCNTQ (offset)(SP), AX \
	POPCNTQ (offset+8)(SP), BX \
	POPCNTQ (offset+16)(SP), R10 \
	POPCNTQ (offset+24)(SP), R11 \
	ADDQ    BX, AX \
	ADDQ    R11, R10 \
	ADDQ    AX, total \
	ADDQ    R10, total

// NOTE makes a field of the scanner nonzero if a vector is.
#define NOTE(vector, field) \
	VPTEST vector, vector \
	SETNE  AX \
	ORB    AX, field(DX)

// separatorsAVX2 is the logic of scanPortable, with a chunk in each lane. It has two loops, since the
// processor overlaps the rounds of short ones better.
//
// func separatorsAVX2(s *scanner, groups int, m *masks) int
TEXT ·separatorsAVX2(SB), NOSPLIT, $64-32
	MOVQ         s+0(FP), DX
	MOVQ         groups+8(FP), CX
	MOVQ         m+16(FP), DI
	VPBROADCASTQ scanner_quoting(DX), Y9
	VPBROADCASTQ scanner_inside(DX), Y8
	VPXOR        Y10, Y10, Y10
	VPXOR        Y11, Y11, Y11

inside:
	// The bytes inside quotes come by prefix XOR, within the lanes and then across them.
	VPAND      masks_quotes(DI), Y9, Y0
	VMOVDQU    Y0, masks_quotes(DI)
	VPOR       Y0, Y11, Y11
	VPADDQ     Y0, Y0, Y1
	VPXOR      Y0, Y1, Y1
	FOLD(2)
	FOLD(4)
	FOLD(8)
	FOLD(16)
	FOLD(32)
	VPCMPGTQ   Y1, Y10, Y2
	VPSLLDQ    $8, Y2, Y3
	VPXOR      Y2, Y3, Y3
	VPSHUFD    $0xee, Y3, Y4
	VPERM2I128 $0x01, Y4, Y4, Y5
	VPBLENDD   $0x0f, Y10, Y5, Y6
	VPXOR      Y2, Y1, Y1
	VPXOR      Y6, Y3, Y3
	VPXOR      Y3, Y1, Y1
	VPXOR      Y8, Y1, Y1
	VMOVDQU    Y1, masks_inside(DI)
	VPXOR      Y4, Y5, Y5
	VPXOR      Y5, Y8, Y8
	ADDQ       $32, DI
	DECQ       CX
	JNZ        inside

	NOTE(Y11, scanner_quotes)

	// Y8 afterReturn   Y9 afterBoundary   Y10 afterClose   Y12 returns   Y13 doubled   R8 lines   R9 records
	MOVQ         groups+8(FP), CX
	MOVQ         m+16(FP), DI
	VPBROADCASTQ scanner_singleLine(DX), Y11
	VMOVQ        scanner_afterReturn(DX), X8
	VMOVQ        scanner_afterBoundary(DX), X9
	VMOVQ        scanner_afterClose(DX), X10
	VPXOR        Y12, Y12, Y12
	VPXOR        Y13, Y13, Y13
	MOVQ         scanner_lines(DX), R8
	MOVQ         scanner_records(DX), R9

loop:
	VMOVDQU masks_quotes(DI), Y0
	VMOVDQU masks_inside(DI), Y1

	// Y2 becomes the line ends, which leave out the LF of a CRLF, and Y3 the boundaries.
	VMOVDQU masks_separators(DI), Y3
	VMOVDQU masks_feeds(DI), Y2
	VPAND   Y2, Y3, Y4
	VPOR    Y4, Y12, Y12
	FOLLOWERS(Y4, Y8, Y14)
	VPANDN  Y4, Y3, Y4
	VPOR    Y2, Y3, Y3
	VPANDN  Y2, Y4, Y2
	VPOR    Y0, Y3, Y3

	// Y4 becomes what is out of place.
	VPANDN Y0, Y1, Y4        // closing quotes
	VPAND  Y1, Y0, Y0        // opening quotes
	FOLLOWERS(Y4, Y10, Y6)
	VPAND  Y0, Y4, Y15       // doubled quotes
	VPANDN Y4, Y3, Y4
	FOLLOWERS(Y3, Y9, Y5)
	VPANDN Y0, Y3, Y3
	VPOR   Y3, Y4, Y4
	VPAND  Y11, Y2, Y3
	VPAND  Y1, Y3, Y3
	VPOR   Y3, Y4, Y4
	VPTEST Y4, Y4
	JNZ    end

	VMOVDQA Y14, Y8
	VMOVDQA Y5, Y9
	VMOVDQA Y6, Y10
	VPOR    Y15, Y13, Y13
	VMOVDQU Y2, (SP)
	VPANDN  Y2, Y1, Y3
	VMOVDQU Y3, 32(SP)
	VPOR    masks_separators(DI), Y2, Y2
	VPANDN  Y2, Y1, Y2
	VMOVDQU Y2, masks_separators(DI)
	COUNT(0, R8)
	COUNT(32, R9)
	ADDQ    $32, DI
	DECQ    CX
	JNZ     loop

end:
	VMOVQ X8, scanner_afterReturn(DX)
	VMOVQ X9, scanner_afterBoundary(DX)
	VMOVQ X10, scanner_afterClose(DX)
	NOTE(Y12, scanner_returns)
	NOTE(Y13, scanner_doubled)
	MOVQ  R8, scanner_lines(DX)
	MOVQ  R9, scanner_records(DX)
	MOVQ  groups+8(FP), AX
	SUBQ  CX, AX
	MOVQ  AX, ret+24(FP)
	VZEROUPPER
	RET

// Each byte of lane i is 32*i less a float's bias of 127.
DATA  laneStarts<>+0(SB)/8, $0xa1a1a1a181818181
DATA  laneStarts<>+8(SB)/8, $0xe1e1e1e1c1c1c1c1
DATA  laneStarts<>+16(SB)/8, $0x2121212101010101
DATA  laneStarts<>+24(SB)/8, $0x6161616141414141
GLOBL laneStarts<>(SB), RODATA|NOPTR, $32

// LOWEST clears the lowest bit in each 32-bit lane of Y0, and leaves it as a float, whose exponent is its place.
#define LOWEST(out) \
	VPADDD    Y15, Y0, Y1 \
	VPANDN    Y0, Y1, out \
	VPAND     Y1, Y0, Y0 \
	VCVTDQ2PS out, out

// FOUR takes four bits from each lane of Y0, and leaves their places within the group as that lane's bytes.
// Bit 31 makes a negative float, whose sign spoils the next byte. But no bit can follow that one.
#define FOUR(out) \
	LOWEST(out) \
	VPSRLD $23, out, out \
	LOWEST(Y2) \
	VPSRLD $15, Y2, Y2 \
	VPOR   Y2, out, out \
	LOWEST(Y2) \
	VPSRLD $7, Y2, Y2 \
	VPOR   Y2, out, out \
	LOWEST(Y2) \
	VPADDD Y2, Y2, Y2 \
	VPOR   Y2, out, out \
	VPADDB Y14, out, out

// SPILL stores the eight places that Y3 and Y4 have for each lane, with the lanes in the order 0 1 4 5 2 3 6 7.
#define SPILL(to) \
	VPUNPCKLDQ Y4, Y3, Y1 \
	VPUNPCKHDQ Y4, Y3, Y2 \
	VMOVDQU    Y1, (to) \
	VMOVDQU    Y2, 32(to)

// WRITE writes a vector of places, whether or not so many are real. The next lane's overwrite the others.
#define WRITE(from, vector, first, to) \
	VPMOVZXBD from, vector \
	VPADDD    first, vector, vector \
	VMOVDQU   vector, to

#define ADVANCE(lane) \
	POPCNTL (masks_separators+4*lane)(SI), AX \
	LEAQ    (DI)(AX*4), DI

#define SPARSE(lane) \
	WRITE((4*lane)(R8), X1, X13, (DI)) \
	ADVANCE(lane)

#define USUAL(lane, spilled) \
	WRITE((8*spilled)(R8), Y1, Y13, (DI)) \
	ADVANCE(lane)

#define DENSE(lane, spilled) \
	WRITE((64+8*spilled)(R8), Y1, Y13, 32(DI)) \
	USUAL(lane, spilled)

#define DENSEST(lane, spilled) \
	WRITE((128+8*spilled)(R8), Y1, Y13, 64(DI)) \
	WRITE((192+8*spilled)(R8), Y1, Y13, 96(DI)) \
	DENSE(lane, spilled)

#define LANES(write) \
	write(0, 0) \
	write(1, 1) \
	write(2, 4) \
	write(3, 5) \
	write(4, 2) \
	write(5, 3) \
	write(6, 6) \
	write(7, 7)

#define EIGHTMORE(offset) \
	FOUR(Y3) \
	FOUR(Y4) \
	LEAQ offset(R8), AX \
	SPILL(AX)

// placesAVX2 takes a group's mask as eight lanes, and lists 4, 8, 16 or 32 bits of each, as the fullest needs.
//
//	SI the masks   DI pos   CX groups left   R8 scratch   Y12 a group's size   Y13 where this one starts
//
// func placesAVX2(m *masks, groups int, first uint32, pos *uint32) int
TEXT ·placesAVX2(SB), NOSPLIT, $288-40
	MOVQ         m+0(FP), SI
	MOVQ         groups+8(FP), CX
	MOVQ         pos+24(FP), DI
	MOVL         first+16(FP), AX
	VMOVD        AX, X13
	VPBROADCASTD X13, Y13
	LEAQ         31(SP), R8
	ANDQ         $-32, R8
	VMOVDQU      laneStarts<>(SB), Y14
	VPCMPEQD     Y15, Y15, Y15
	VPSRLD       $31, Y15, Y12
	VPSLLD       $8, Y12, Y12

loop:
	VMOVDQU masks_separators(SI), Y0
	FOUR(Y3)
	VPTEST  Y0, Y0
	JNZ     usual
	VMOVDQU Y3, (R8)
	EIGHT(SPARSE)

next:
	VPADDD Y12, Y13, Y13
	ADDQ   $32, SI
	DECQ   CX
	JNZ    loop

	SUBQ pos+24(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+32(FP)
	VZEROUPPER
	RET

usual:
	FOUR(Y4)
	SPILL(R8)
	VPTEST Y0, Y0
	JNZ    dense
	LANES(USUAL)
	JMP    next

dense:
	EIGHTMORE(64)
	VPTEST Y0, Y0
	JNZ    densest
	LANES(DENSE)
	JMP    next

densest:
	EIGHTMORE(128)
	EIGHTMORE(192)
	LANES(DENSEST)
	JMP next
