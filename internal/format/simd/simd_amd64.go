//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// Best is the highest level that the processor has. GODEBUG=cpu.avx512f=off or cpu.avx2=off lowers it.
var Best = best()

func best() Level {
	x := &cpu.X86
	switch {
	case !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 || !x.HasPCLMULQDQ || !x.HasPOPCNT: // LZCNT comes with BMI2
		return Portable
	case !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512DQ || !x.HasAVX512VL || !x.HasAVX512VPOPCNTDQ || !x.HasAVX512VBMI2:
		// Asking for VBMI2 also leaves out the early processors that AVX-512 slows down.
		return AVX2
	}
	return AVX512
}
