package sparkfunc

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/dlclark/regexp2"
)

var regexes cache[*regex]

// search is the functions of regular expressions. A list is given as JSON.
func search(function, subject, pattern, third, fourth string) ([]byte, error) {
	re, err := regexes.get(pattern, compileRegex)
	if err != nil {
		return nil, err
	}
	text := []rune(subject)
	switch function {
	case "regexp_replace":
		return re.replace(text, third, integer(fourth))
	case "split":
		return re.split(text, integer(third))
	}
	most := 1
	if function == "regexp_extract_all" {
		most = len(text) + 1
	}
	matches, err := re.find(text, most)
	switch {
	case err != nil:
		return nil, err
	case function == "rlike":
		return strconv.AppendBool(nil, len(matches) > 0), nil
	case function == "regexp_instr" && len(matches) > 0:
		return spell(int64(matches[0].Index) + 1), nil
	case function == "regexp_instr":
		return spell(0), nil
	}
	groups := make([]string, len(matches))
	for i, match := range matches {
		if groups[i], err = re.group(match, integer(third)); err != nil {
			return nil, err
		}
	}
	if function == "regexp_extract_all" {
		return json.Marshal(groups)
	}
	return []byte(strings.Join(groups, "")), nil
}

func (re *regex) find(text []rune, most int) (matches []*regexp2.Match, err error) {
	match, err := re.FindRunesMatch(text)
	for ; match != nil; match, err = re.FindNextMatch(match) {
		if matches = append(matches, match); len(matches) == most {
			break
		}
		// Java would go on between the two halves of the character.
		if match.Length == 0 && match.Index < len(text) && text[match.Index] > 0xffff {
			return nil, refusal("an empty match of %q before a character past U+FFFF", re.source)
		}
	}
	if err != nil {
		return nil, refusal("a match of %q that takes over %v", re.source, re.MatchTimeout)
	}
	return matches, nil
}

func (re *regex) group(match *regexp2.Match, number int) (string, error) {
	if number < 0 || number > re.groups {
		return "", failure("INVALID_PARAMETER_VALUE", "The pattern %q has no group %d.", re.source, number)
	}
	return match.GroupByNumber(number).String(), nil
}

func (re *regex) replace(text []rune, replacement string, position int) ([]byte, error) {
	if position < 1 {
		return nil, failure("INVALID_PARAMETER_VALUE", "The position %d isn't positive.", position)
	}
	if position > max(len(text), 1) {
		return []byte(string(text)), nil
	}
	out, text := []byte(string(text[:position-1])), text[position-1:]
	matches, err := re.find(text, len(text)+1)
	if err != nil {
		return nil, err
	}
	end := 0
	for _, match := range matches {
		if out, err = re.expand(append(out, string(text[end:match.Index])...), replacement, match); err != nil {
			return nil, err
		}
		end = match.Index + match.Length
	}
	return append(out, string(text[end:])...), nil
}

// expand appends a replacement, in which $1 and ${name} are groups and a backslash escapes.
func (re *regex) expand(out []byte, replacement string, match *regexp2.Match) ([]byte, error) {
	for rest := replacement; rest != ""; {
		c, number := rest[0], -1
		switch rest = rest[1:]; {
		case c != '\\' && c != '$':
			out = append(out, c)
			continue
		case c == '\\' && rest != "":
			out, rest = append(out, rest[0]), rest[1:]
			continue
		case strings.HasPrefix(rest, "{"):
			if name, after, closed := strings.Cut(rest[1:], "}"); closed && re.names[name] > 0 {
				number, rest = re.names[name], after
			}
		case rest != "" && unicode.IsDigit(rune(rest[0])):
			number, rest = groupNumber(rest, re.groups)
		}
		group, err := re.group(match, number)
		if err != nil {
			return nil, failure("INVALID_REGEXP_REPLACE", "The replacement %q names no group of %q: escape $ and \\ with \\.", replacement, re.source)
		}
		out = append(out, group...)
	}
	return out, nil
}

// groupNumber reads a digit, and more for as long as there is such a group.
func groupNumber(text string, groups int) (number int, rest string) {
	n := 1
	for n < len(text) && unicode.IsDigit(rune(text[n])) && integer(text[:n+1]) <= groups {
		n++
	}
	return integer(text[:n]), text[n:]
}

func (re *regex) split(text []rune, limit int) ([]byte, error) {
	if re.source == "" && len(text) > 0 { // Spark takes the characters, and adds no empty text
		return json.Marshal(strings.SplitN(string(text), "", cmp.Or(limit, -1)))
	}
	matches, err := re.find(text, len(text)+1)
	if err != nil {
		return nil, err
	}
	var parts []string
	end := 0
	for _, match := range matches {
		if len(parts)+1 == limit {
			break
		}
		if match.Index+match.Length > 0 {
			parts, end = append(parts, string(text[end:match.Index])), match.Index+match.Length
		}
	}
	return json.Marshal(append(parts, string(text[end:])))
}
