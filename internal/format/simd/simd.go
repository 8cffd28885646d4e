// Package simd says which of the readers' vector kernels run on this machine.
package simd

import "runtime"

// A Level is a set of instructions. Each includes those before it.
type Level uint8

// The levels.
const (
	Portable Level = iota
	AVX2
	AVX512

	NEON = Portable + 1 // Arm's only one
)

func (l Level) String() string {
	if l == NEON && runtime.GOARCH == "arm64" {
		return "NEON"
	}
	return [...]string{"portable", "AVX2", "AVX-512"}[l]
}

// Use is the level of the kernels that run. Tests lower it to compare them, but never while a scan runs.
var Use = Best
