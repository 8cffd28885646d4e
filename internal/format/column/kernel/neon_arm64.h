// NEON's instructions, of which Go's assembler knows too few. They take the numbers of registers, in Go's
// order: the destination d is last, and vSUB(8, m, n, d) is d = n - m, in lanes of 8 bits.

#define OP(code, m, n, d) WORD $((code) | (m)<<16 | (n)<<5 | (d))
#define SIZED(code, bits, m, n, d) OP(code | (bits/16 - bits/64)<<22, m, n, d)

#define vAND(m, n, d) OP(0x4e201c00, m, n, d)
#define vBIC(m, n, d) OP(0x4e601c00, m, n, d) // n &^ m
#define vORR(m, n, d) OP(0x4ea01c00, m, n, d)
#define vORN(m, n, d) OP(0x4ee01c00, m, n, d) // n | ^m
#define vEOR(m, n, d) OP(0x6e201c00, m, n, d)
#define vBIF(m, n, d) OP(0x6ee01c00, m, n, d) // d takes n's bits where m has none

#define vADD(bits, m, n, d)   SIZED(0x4e208400, bits, m, n, d)
#define vSUB(bits, m, n, d)   SIZED(0x6e208400, bits, m, n, d)
#define vUQSUB(bits, m, n, d) SIZED(0x6e202c00, bits, m, n, d) // stops at 0
#define vMUL(bits, m, n, d)   SIZED(0x4e209c00, bits, m, n, d)
#define vMLA(bits, m, n, d)   SIZED(0x4e209400, bits, m, n, d) // d += n * m
#define vUMAX(bits, m, n, d)  SIZED(0x6e206400, bits, m, n, d)
#define vUMIN(bits, m, n, d)  SIZED(0x6e206c00, bits, m, n, d)
#define vUMAXP(bits, m, n, d) SIZED(0x6e20a400, bits, m, n, d) // of neighbours: n's, then m's
#define vUMINP(bits, m, n, d) SIZED(0x6e20ac00, bits, m, n, d)
#define vUMINV(bits, n, d)    SIZED(0x6e31a800, bits, 0, n, d) // of all lanes

// Comparisons give all ones or zero.
#define vCMEQ(bits, m, n, d)  SIZED(0x6e208c00, bits, m, n, d)
#define vCMTST(bits, m, n, d) SIZED(0x4e208c00, bits, m, n, d) // n & m != 0
#define vCMHI(bits, m, n, d)  SIZED(0x6e203400, bits, m, n, d) // n > m, unsigned
#define vCMHS(bits, m, n, d)  SIZED(0x6e203c00, bits, m, n, d) // n >= m, unsigned
#define vCMGT(bits, m, n, d)  SIZED(0x4e203400, bits, m, n, d) // n > m, signed

#define vSHL(bits, by, n, d)  OP(0x4f005400, bits + by, n, d)
#define vUSHR(bits, by, n, d) OP(0x6f000400, 2*bits - by, n, d)
#define vUSRA(bits, by, n, d) OP(0x6f001400, 2*bits - by, n, d) // d += n >> by
#define vUSHL(bits, m, n, d)  SIZED(0x6e204400, bits, m, n, d)  // to the right if m is negative

#define vUZP1(bits, m, n, d) SIZED(0x4e001800, bits, m, n, d) // the even lanes of n, then those of m
#define vUZP2(bits, m, n, d) SIZED(0x4e005800, bits, m, n, d) // the odd ones
#define vZIP1(bits, m, n, d) SIZED(0x4e003800, bits, m, n, d) // the first halves of n and m, in turn
#define vZIP2(bits, m, n, d) SIZED(0x4e007800, bits, m, n, d) // the second halves
#define vTRN1(bits, m, n, d) SIZED(0x4e002800, bits, m, n, d) // the even lanes of n and m, in turn
#define vTBL(m, n, d)        OP(0x4e000000, m, n, d)          // the bytes of n at the places in m, or 0
#define vTBL2(m, n, d)       OP(0x4e002000, m, n, d)          // those of n and the register after it

// These widen the first half of their lanes, or with a 2 the second half.
#define vSXTL(bits, n, d)      OP(0x0f00a400, bits, n, d)
#define vUMLAL(bits, m, n, d)  SIZED(0x2e208000, bits, m, n, d)
#define vUMLAL2(bits, m, n, d) SIZED(0x6e208000, bits, m, n, d)
#define vSMULL(bits, m, n, d)  SIZED(0x0e20c000, bits, m, n, d)
#define vSMULL2(bits, m, n, d) SIZED(0x4e20c000, bits, m, n, d)
#define vSMLAL(bits, m, n, d)  SIZED(0x0e208000, bits, m, n, d)
#define vSMLAL2(bits, m, n, d) SIZED(0x4e208000, bits, m, n, d)
#define vUADDW(bits, m, n, d)  SIZED(0x2e201000, bits, m, n, d) // n is wide already
#define vUADDW2(bits, m, n, d) SIZED(0x6e201000, bits, m, n, d)

// On doubles.
#define vUCVTF(n, d)   OP(0x6e61d800, 0, n, d)
#define vFDIV(m, n, d) OP(0x6e60fc00, m, n, d)
