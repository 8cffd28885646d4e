//go:build !purego

package simd

// Best is NEON, which every 64-bit Arm processor has. The kernels use nothing later than Armv8.0.
const Best = NEON
