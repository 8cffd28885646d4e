//go:build !(amd64 || arm64) || purego

package tape

func follow(s *state, data []byte, at int, out []Entry) (*state, int, []Entry, bool) {
	return followPortable(s, data, at, out)
}

func unescape(dst, text []byte, size int) (read, written int) {
	return unescapePortable(dst, text, size)
}
