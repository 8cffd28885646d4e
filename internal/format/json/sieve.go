package json

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/source"
)

// telltales returns lists of texts, the likeliest to be rare first. A row must hold some text of each list
// if it is to pass the filters. That takes detection's word for how the files spell a field.
func telltales(filters []source.Filter, found *detect.Finding) (lists [][]string) {
	const mostValues = 3
	var best, plain, escaped []string
	for _, f := range filters {
		if len(f.Values) == 0 || len(f.Values) > mostValues {
			continue
		}
		kinds := found.Kinds(f.Path)
		texts := spellings(f, kinds)
		if texts != nil && (best == nil || shortest(texts) > shortest(best)) {
			best = texts
		}
		if slices.Contains(texts, anyEscape) && plain == nil && escaped == nil {
			plain, escaped = spellings(asciiPart(f), kinds), escapedSpellings(f.Values)
		}
	}
	return slices.DeleteFunc([][]string{best, plain, escaped}, func(texts []string) bool { return texts == nil })
}

func byLength(a, b string) int    { return len(a) - len(b) }
func shortest(texts []string) int { return len(slices.MinFunc(texts, byLength)) }

// fewBytes is the size below which most rows would hold a text by chance.
const fewBytes = 3

func spellings(f source.Filter, kinds []tape.Kind) (texts []string) {
	quotes, ok := map[source.Op][2]string{
		source.Equal: {`"`, `"`}, source.In: {`"`, `"`}, source.StartsWith: {`"`, ""}, source.EndsWith: {"", `"`}, source.Contains: {},
	}[f.Op]
	if !ok || len(kinds) == 0 {
		return nil
	}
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

// anyEscape is in nearly every line of a file that escapes all but ASCII, so such a file needs other lists.
const anyEscape = `\u`

// escapesOf returns a few texts, with one of which the \u escape of each of some characters starts.
// Those of letters then aren't those of accented ones, which most lines of a file may have.
func escapesOf(text string) (starts []string) {
	const most = 3
	for _, c := range []byte(text) {
		if c >= utf8.RuneSelf {
			return []string{anyEscape}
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

// asciiPart weakens a filter on texts to a search for the longest run of ASCII in each.
func asciiPart(f source.Filter) source.Filter {
	weaker := source.Filter{Op: source.Contains}
	for _, value := range f.Values {
		runs := append(strings.FieldsFunc(value.(string), func(r rune) bool { return r >= utf8.RuneSelf }), "")
		weaker.Values = append(weaker.Values, slices.MaxFunc(runs, byLength))
	}
	return weaker
}

// escapedSpellings returns nil unless each text has a run of characters other than ASCII. Such a run is
// either all escapes, or has the first byte of one of them.
func escapedSpellings(values []any) (texts []string) {
	const mostTexts = 8
	for _, value := range values {
		var best, bestRun string
		// U+FFFD may stand for half of a surrogate pair.
		for run := range strings.FieldsFuncSeq(value.(string), func(r rune) bool { return r < utf8.RuneSelf || r == utf8.RuneError }) {
			var escapes []byte
			for _, unit := range utf16.Encode([]rune(run)) {
				escapes = fmt.Appendf(escapes, `\u%04x`, unit)
			}
			if part := withOneHexLetter(string(escapes)); len(part) > len(best) {
				best, bestRun = part, run
			}
		}
		if len(best) < fewBytes {
			return nil
		}
		texts = append(texts, best, strings.ReplaceAll(strings.ToUpper(best), "U", "u"))
		for at := range bestRun {
			texts = append(texts, bestRun[at:at+1])
		}
	}
	slices.Sort(texts)
	if texts = slices.Compact(texts); len(texts) > mostTexts {
		return nil
	}
	return texts
}

// withOneHexLetter returns the longest part of some escapes that letter case can spell in at most two ways.
// It ends where an escape does, since a search tries the last byte first, and that one varies most.
func withOneHexLetter(escapes string) (longest string) {
	const width = len(`\u0000`)
	start, lastLetter := 0, -1
	for end, c := range escapes {
		if c >= 'a' && c <= 'f' {
			start, lastLetter = lastLetter+1, end
		}
		if end%width == width-1 && end+1-start >= len(longest) {
			longest = escapes[start : end+1]
		}
	}
	return longest
}
