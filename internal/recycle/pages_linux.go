package recycle

import "syscall"

// PreferHugePages spares most of the faults of filling fresh memory, where the system has them.
func PreferHugePages(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // it is only advice
}
