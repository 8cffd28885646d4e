package sparkfunc

import (
	"strings"

	"github.com/hbollon/go-edlib"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// soundex leaves text that doesn't start with an ASCII letter as it is.
func soundex(text string) []byte {
	const codes = "01230127022455012623017202" // 7 is for H and W, which don't part two equal codes
	code := func(c byte) (byte, bool) {
		if place := c | 0x20 - 'a'; place < 26 {
			return codes[place], true
		}
		return '0', false
	}
	if text == "" {
		return []byte{}
	}
	last, isLetter := code(text[0])
	if !isLetter {
		return []byte(text)
	}
	out := []byte{text[0] &^ 0x20}
	for _, c := range []byte(text[1:]) {
		if next, _ := code(c); next != '7' {
			if next != '0' && next != last {
				out = append(out, next)
			}
			last = next
		}
	}
	return append(out, "000"...)[:4]
}

func levenshtein(a, b string) []byte { return spell(int64(edlib.LevenshteinDistance(a, b))) }

// substringIndex counts delimiters that overlap, too.
func substringIndex(text, delimiter string, count int) []byte {
	if count == 0 || delimiter == "" {
		return []byte{}
	}
	var places []int
	for at := range len(text) {
		if strings.HasPrefix(text[at:], delimiter) {
			places = append(places, at)
		}
	}
	switch {
	case max(count, -count) > len(places):
		return []byte(text)
	case count > 0:
		return []byte(text[:places[count-1]])
	}
	return []byte(text[places[len(places)+count]+len(delimiter):])
}

// changeCase has Unicode's full mappings, by which one letter may become several. Only a space starts a word.
func changeCase(title bool, text string) []byte {
	if !title {
		return []byte(cases.Upper(language.Und).String(text))
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		if letters := []rune(word); len(letters) == len(word) && word != "" { // ASCII
			words[i] = strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
		} else if word != "" {
			first, lower := string(letters[0]), cases.Lower(language.Und)
			words[i] = cases.Title(language.Und).String(first) + lower.String(word)[len(lower.String(first)):]
		}
	}
	return []byte(strings.Join(words, " "))
}
