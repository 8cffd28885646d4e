package recycle

// Slab returns fresh memory of several megabytes, for a caller that will fill it. Where the system has huge pages,
// they spare most of the faults of doing so.
func Slab(size int) []byte {
	slab := make([]byte, size)
	preferHugePages(slab)
	return slab
}
