package json

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/source"
)

// telltales returns some texts of which a row must hold one if it is to pass the filters, or nil.
// That takes detection's word for how the files spell a field.
func telltales(filters []source.Filter, found *detect.Finding) (best []string) {
	const mostValues = 3
	shortest := func(texts []string) int {
		return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	}
	for _, f := range filters {
		if len(f.Values) == 0 || len(f.Values) > mostValues {
			continue
		}
		if texts := spellings(f, found.Kinds(f.Path)); texts != nil && (best == nil || shortest(texts) > shortest(best)) {
			best = texts
		}
	}
	return best
}

func spellings(f source.Filter, kinds []tape.Kind) (texts []string) {
	quotes, ok := map[source.Op][2]string{
		source.Equal: {`"`, `"`}, source.In: {`"`, `"`}, source.StartsWith: {`"`, ""}, source.EndsWith: {"", `"`}, source.Contains: {},
	}[f.Op]
	if !ok || len(kinds) == 0 {
		return nil
	}
	const fewBytes = 3 // which most rows would hold by chance
	for _, value := range f.Values {
		text, isText := value.(string)
		switch number, isNumber := value.(int64); {
		case isNumber && slices.Equal(kinds, []tape.Kind{tape.Integer}):
			text = strconv.FormatInt(number, 10)
		case isText && kinds[0].IsString() && kinds[len(kinds)-1].IsString() && !strings.ContainsAny(text, tape.ShortEscapes):
			text = quotes[0] + text + quotes[1]
		default:
			return nil
		}
		if texts = append(texts, text); len(text) < fewBytes {
			return nil
		}
	}
	if slices.Contains(kinds, tape.Unicode) {
		texts = append(texts, escapesOf(strings.Join(texts, ""))...)
	}
	return texts
}

// escapesOf returns a few texts, with one of which the \u escape of each of some characters starts.
// Those of letters then aren't those of accented ones, which most lines of a file may have.
func escapesOf(text string) (starts []string) {
	const most = 3
	for _, c := range []byte(text) {
		if c >= utf8.RuneSelf {
			return []string{`\u`}
		}
		// A quote in text only marks an end of the value.
		if start := `\u00` + strconv.Itoa(int(c>>4)); c != '"' && !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	if len(starts) > most {
		return []string{`\u00`}
	}
	return starts
}
