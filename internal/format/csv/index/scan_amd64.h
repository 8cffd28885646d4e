// What scanAVX512 does with the masks of a chunk.
//
//	DI  the scanner   SI  data     R8  the next byte   R9  the end
//	R10 the next entry of pos      R11 inside          X12 all ones

#define START \
	MOVQ     s+0(FP), DI \
	MOVQ     data+8(FP), SI \
	MOVQ     chunks+16(FP), R9 \
	MOVQ     pos+24(FP), R10 \
	MOVQ     scanner_at(DI), R8 \
	SHLQ     $6, R9 \
	ADDQ     R8, R9 \
	MOVQ     scanner_inside(DI), R11 \
	VPCMPEQB X12, X12, X12

// FINISH takes in AX the high bits that were seen.
#define FINISH \
	ORQ  AX, scanner_high(DI) \
	MOVQ R8, scanner_at(DI) \
	MOVQ R11, scanner_inside(DI) \
	SUBQ pos+24(FP), R10 \
	SHRQ $2, R10 \
	MOVQ R10, ret+32(FP) \
	VZEROUPPER \
	RET

// INSIDE turns R11 into the mask of the bytes inside the quotes of BX, by prefix XOR.
#define INSIDE \
	ANDQ       scanner_quoting(DI), BX \
	ORQ        BX, scanner_quotes(DI) \
	VMOVQ      BX, X4 \
	VPCLMULQDQ $0, X12, X4, X4 \
	VMOVQ      X4, CX \
	XORQ       CX, R11

// LINEENDS turns the line feeds in DX into line ends, given the carriage returns in R12.
#define LINEENDS \
	LEAQ  (R12)(R12*1), CX \
	ORQ   scanner_afterReturn(DI), CX \
	ANDNQ DX, CX, DX \
	ORQ   R12, DX \
	ORQ   R12, scanner_returns(DI) \
	SHRQ  $63, R12 \
	MOVQ  R12, scanner_afterReturn(DI)

// MISPLACED leaves in R12 what is out of place, and sets the flags by it: a byte after a closing quote
// (R14) that is no boundary (R13), an opening quote (BX) after no boundary, and a line end in quotes.
#define MISPLACED \
	ANDNQ BX, R11, R12 \
	ANDQ  R11, BX \
	LEAQ  (R12)(R12*1), R14 \
	ORQ   scanner_afterClose(DI), R14 \
	SHRQ  $63, R12 \
	MOVQ  R12, scanner_afterClose(DI) \
	ANDNQ R14, R13, R12 \
	ANDQ  BX, R14 \
	ORQ   R14, scanner_doubled(DI) \
	LEAQ  (R13)(R13*1), CX \
	ORQ   scanner_afterBoundary(DI), CX \
	SHRQ  $63, R13 \
	MOVQ  R13, scanner_afterBoundary(DI) \
	ANDNQ BX, CX, CX \
	ORQ   CX, R12 \
	MOVQ  scanner_singleLine(DI), CX \
	ANDQ  DX, CX \
	ANDQ  R11, CX \
	ORQ   CX, R12

// SEPARATORS takes a chunk's delimiters (AX), quotes (BX), line feeds (DX) and carriage returns
// (R12), and leaves its separators in AX. It jumps to stop if a quote is out of place.
#define SEPARATORS(stop) \
	INSIDE \
	MOVQ    AX, R13 \
	ORQ     BX, R13 \
	ORQ     DX, R13 \
	ORQ     R12, R13 \
	LINEENDS \
	MISPLACED \
	JNZ     stop \
	POPCNTQ DX, CX \
	ADDQ    CX, scanner_lines(DI) \
	ORQ     DX, AX \
	ANDNQ   DX, R11, DX \
	POPCNTQ DX, DX \
	ADDQ    DX, scanner_records(DI) \
	ANDNQ   AX, R11, AX \
	SARQ    $63, R11
