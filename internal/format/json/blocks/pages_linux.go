package blocks

import "syscall"

// preferHugePages spares most of the faults of filling fresh memory.
func preferHugePages(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // it is only advice
}
