//go:build !(amd64 || arm64) || purego

package simd

// Best is Portable, for this build has no assembly.
const Best = Portable
