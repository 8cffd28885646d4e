//go:build !(amd64 || arm64) || purego

package filter

func (n *needle) find(data []byte, from, to int) int { return n.findPortable(data, from, to) }
