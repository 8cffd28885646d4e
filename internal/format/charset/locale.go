package charset

import (
	"slices"
	"strings"
)

// Separators returns the decimal and thousands separators of a locale such as de-DE. A space stands
// for no-break spaces too. A locale that isn't known here has those of English.
func Separators(locale string) (point, group byte) {
	language, region, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(locale, "_", "-")), "-")
	among := func(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
	switch {
	case among(language, "de it") && among(region, "ch li"):
		return '.', '\''
	case language == "es" && among(region, "mx us pr do gt hn ni pa pe sv 419"):
		return '.', ','
	case language == "pt" && region == "pt", language == "de" && region == "at",
		among(language, "af be bg cs et fi fr hu hy ka kk lt lv nb nn no pl ru sk sq sv uk uz"):
		return ',', ' '
	case among(language, "az bs ca da de el es eu gl hr id is it mk nl pt ro sl sr tr vi"):
		return ',', '.'
	}
	return '.', ','
}
