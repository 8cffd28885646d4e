//go:build !linux

package recycle

// PreferHugePages spares most of the faults of filling fresh memory, where the system has them.
func PreferHugePages([]byte) {}
