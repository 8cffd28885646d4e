//go:build !(amd64 || arm64) || purego

package tape

import "github.com/sluice/sluice/internal/format/csv/index"

func follow(s *state, data []byte, at int, out []Entry) (*state, int, []Entry, bool) {
	return followPortable(s, data, at, out)
}

func unescape(dst []byte, at int, ends []int32, data []byte, spans []index.Span) int {
	return unescapePortable(dst, at, ends, data, spans)
}
