//go:build !linux

package blocks

func preferHugePages([]byte) {}
