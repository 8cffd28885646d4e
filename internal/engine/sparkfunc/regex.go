package sparkfunc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// A regex is one of Java 17's, rewritten in the constructs whose meaning regexp2 shares.
type regex struct {
	*regexp2.Regexp
	source string
	groups int
	names  map[string]int
}

const (
	lineEnds      = `\n\r\x{85}\x{2028}\x{2029}`
	anything      = `[\s\S]`
	beforeLineEnd = `(?=[` + lineEnds + `])(?!(?<=\r)\n)`
	endOfText     = `(?:\z|` + beforeLineEnd + `(?=(?:\r\n|` + anything + `)\z))`
	endOfLine     = `(?:\z|` + beforeLineEnd + `)`
	startOfLine   = `(?:(?!\z)(?:\A|(?<=[` + lineEnds + `])(?!(?<=\r)\n)))`
	afterWord     = `(?<=_|[\p{L}\p{Nd}]\p{Mn}*)`
	beforeWord    = `(?=[\p{L}\p{Nd}_]|(?<=[\p{L}\p{Nd}]\p{Mn}*)\p{Mn})`
	boundary      = `(?:` + afterWord + `(?!` + beforeWord + `)|(?!` + afterWord + `)` + beforeWord + `)`
	deepest       = 200
)

// namedClass gives the members of \d, \p{Alpha} and their like, which in Java are ASCII's alone.
func namedClass(name string) string {
	const table = ` d=0-9 w=a-zA-Z0-9_ s=\x20\t-\r v=\n-\r\x{85}\x{2028}\x{2029}` +
		` h=\x20\t\xa0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}` +
		` {Lower}=a-z {Upper}=A-Z {ASCII}=\x00-\x7f {Alpha}=a-zA-Z {Digit}=0-9 {Alnum}=a-zA-Z0-9 {XDigit}=0-9a-fA-F` +
		` {Punct}=!-/:-@\x5b-\x60\x7b-~ {Graph}=!-~ {Print}=\x20-~ {Blank}=\x20\t {Cntrl}=\x00-\x1f\x7f {Space}=\x20\t-\r `
	_, rest, _ := strings.Cut(table, " "+name+"=")
	members, _, _ := strings.Cut(rest, " ")
	return members
}

type translator struct {
	regex
	rest  string
	flags string // those of i, m, s and u that are on
	depth int
	err   error
}

func compileRegex(source string) (*regex, error) {
	t := &translator{regex: regex{source: source, names: map[string]int{}}, rest: source}
	pattern := t.alternatives()
	if t.rest != "" {
		t.refuse("a stray )")
	}
	if t.err != nil {
		return nil, t.err
	}
	compiled, err := regexp2.Compile(pattern, regexp2.None)
	if err != nil {
		return nil, refusal("the regular expression %q, which may be malformed", source)
	}
	compiled.MatchTimeout = 10 * time.Second // a match can't be cancelled
	t.Regexp = compiled
	return &t.regex, nil
}

func (t *translator) refuse(what string) string {
	if t.rest = ""; t.err == nil {
		t.err = refusal("%s in the regular expression %q", what, t.source)
	}
	return ""
}

// take passes over the first of the prefixes that comes next, and returns it.
func (t *translator) take(prefixes ...string) string {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(t.rest, prefix); ok {
			t.rest = rest
			return prefix
		}
	}
	return ""
}

func (t *translator) until(end string) string {
	text, rest, found := strings.Cut(t.rest, end)
	if t.rest = rest; !found {
		t.refuse("a missing " + end)
	}
	return text
}

func (t *translator) next() rune {
	if t.rest == "" {
		t.refuse("an unexpected end")
	}
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

func (t *translator) has(flag string) bool { return strings.Contains(t.flags, flag) }

func (t *translator) alternatives() string {
	var out strings.Builder
	for t.rest != "" && t.rest[0] != ')' {
		if t.take(`\Q`) != "" {
			text, rest, _ := strings.Cut(t.rest, `\E`)
			t.rest = escaped(text) + rest
		} else if t.take("|") != "" {
			out.WriteString("|")
		} else {
			out.WriteString(t.repeated(t.atom()))
		}
	}
	return out.String()
}

func escaped(text string) string {
	var out strings.Builder
	for _, c := range text {
		fmt.Fprintf(&out, `\x{%x}`, c)
	}
	return out.String()
}

func (t *translator) repeated(atom string) string {
	count := t.take("*", "+", "?", "{")
	if count == "{" {
		bounds := t.until("}")
		if bounds == "" || bounds[0] == ',' || strings.Trim(bounds, "0123456789,") != "" || strings.Count(bounds, ",") > 1 {
			return t.refuse("a stray {")
		}
		count += bounds + "}"
	}
	switch {
	case count == "":
		return atom
	case t.take("+") != "":
		return "(?>" + atom + count + ")"
	}
	return atom + count + t.take("?")
}

func (t *translator) atom() string {
	switch c := t.next(); {
	case c == '(':
		return t.parenthesized()
	case c == '[':
		return t.class()
	case c == '\\':
		return t.escape()
	case c == '.' && t.has("s"):
		return anything
	case c == '.':
		return "[^" + lineEnds + "]"
	case c == '^' && t.has("m"):
		return startOfLine
	case c == '^':
		return `(?:\A)`
	case c == '$' && t.has("m"):
		return endOfLine
	case c == '$':
		return endOfText
	case strings.ContainsRune("*+?{", c):
		return t.refuse("a stray " + string(c))
	default:
		return "[" + t.span(c, c) + "]"
	}
}

func (t *translator) parenthesized() string {
	if t.depth++; t.depth > deepest {
		return t.refuse("such deep nesting")
	}
	defer func() { t.depth-- }()
	outer, kind := t.flags, t.take("?:", "?=", "?!", "?<=", "?<!", "?>", "?<", "?")
	switch kind {
	case "?":
		end := strings.IndexAny(t.rest, ":)")
		on, off, _ := strings.Cut(t.rest[:max(end, 0)], "-")
		if end < 0 || strings.Trim(on+off, "imsu") != "" {
			return t.refuse("a flag other than i, m, s and u")
		}
		t.flags = strings.Map(func(flag rune) rune {
			if strings.ContainsRune(off, flag) {
				return -1
			}
			return flag
		}, t.flags+on)
		if t.rest, kind = t.rest[end:], "?:"; t.next() == ')' {
			return ""
		}
	case "?<":
		name := t.until(">")
		if _, taken := t.names[name]; taken || !groupName.MatchString(name) {
			t.refuse("this name of a group")
		}
		t.names[name], kind = t.groups+1, ""
	}
	if kind == "" {
		t.groups++
	}
	inner := t.alternatives()
	t.until(")")
	t.flags = outer
	return "(" + kind + inner + ")"
}

var groupName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*$`)

// span gives the members of a class from low to high. Without the flag u, only ASCII's letters have two cases.
func (t *translator) span(low, high rune) string {
	members := fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
	last := 'z'
	if t.has("u") {
		last = 0x24f // past Latin, Java's cases aren't always Unicode's
		if t.has("i") && high > last {
			return t.refuse("(?iu) beside letters that aren't Latin")
		}
	}
	for c := max(low, 'A'); t.has("i") && c <= min(high, last); c++ {
		if unicode.IsLetter(c) {
			members += string([]rune{unicode.ToUpper(c), unicode.ToLower(c)})
		}
	}
	return members
}

// class gives what matches one character of a class, which may hold others, and intersect them.
func (t *translator) class() string {
	if t.depth++; t.depth > deepest {
		return t.refuse("such deep nesting")
	}
	defer func() { t.depth-- }()
	negated := t.take("^") != ""
	var conditions, members string
	var others []string
	union := func() string {
		if members != "" {
			others = append(others, "["+members+"]")
		}
		if len(others) == 0 {
			t.refuse("a stray &&")
		}
		united := "(?>" + strings.Join(others, "|") + ")"
		members, others = "", nil
		return united
	}
	for first := true; t.err == nil && (first || t.take("]") == ""); first = false {
		if t.take("&&") != "" {
			conditions += "(?=" + union() + ")"
		} else if t.take("[") != "" {
			others = append(others, t.class())
		} else if low, set := t.member(); set != "" {
			others = append(others, set)
		} else if len(t.rest) > 1 && !strings.ContainsAny(t.rest[1:2], "[]") && t.take("-") != "" {
			high, _ := t.member()
			members += t.span(low, high)
		} else {
			members += t.span(low, low)
		}
	}
	if negated {
		return "(?:(?!" + conditions + union() + ")" + anything + ")"
	}
	return "(?:" + conditions + union() + ")"
}

// member reads a character, or else a set of them.
func (t *translator) member() (c rune, set string) {
	if c = t.next(); c != '\\' {
		return c, ""
	}
	return t.escapedMember()
}

func (t *translator) escapedMember() (c rune, set string) {
	c = t.next()
	members := namedClass(string(unicode.ToLower(c)))
	switch {
	case c == 'p' || c == 'P':
		members = t.property()
	case c == 'x' && t.take("{") != "":
		return t.code(t.until("}")), ""
	case c == 'x':
		return t.code(string([]rune{t.next(), t.next()})), ""
	case c == '0':
		return t.octal(), ""
	case c == 'u':
		return t.code(string([]rune{t.next(), t.next(), t.next(), t.next()})), ""
	case strings.ContainsRune("tnrfae", c):
		return rune("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", c)]), ""
	case c >= utf8.RuneSelf || !unicode.IsLetter(c) && !unicode.IsDigit(c):
		return c, ""
	}
	if members == "" {
		return 0, t.refuse(`this \` + string(c))
	}
	if unicode.IsUpper(c) {
		members = "^" + members
	}
	return 0, "[" + members + "]"
}

func (t *translator) code(digits string) rune {
	n, err := strconv.ParseUint(digits, 16, 31)
	if err != nil || !utf8.ValidRune(rune(n)) {
		t.refuse("the character " + digits)
	}
	return rune(n)
}

func (t *translator) octal() rune {
	for size := min(len(t.rest), 3); size > 0; size-- {
		if n, err := strconv.ParseUint(t.rest[:size], 8, 8); err == nil {
			t.rest = t.rest[size:]
			return rune(n)
		}
	}
	t.refuse(`a stray \0`)
	return 0
}

func (t *translator) property() string {
	name := string(t.next())
	if name == "{" {
		name = t.until("}")
	}
	bare, prefixed := strings.CutPrefix(name, "Is")
	switch {
	case t.has("i") && strings.Contains(" Lower Upper Ll Lu Lt ", " "+bare+" "):
		return ""
	case unicode.Categories[bare] != nil, prefixed && unicode.Scripts[bare] != nil:
		return `\p{` + bare + `}`
	}
	return namedClass("{" + name + "}")
}

func (t *translator) escape() string {
	var group int
	switch kind := t.take("A", "z", "Z", "b", "B", "R", "k<"); {
	case kind == "A" || kind == "z":
		return `(?:\` + kind + ")"
	case kind == "Z":
		return endOfText
	case kind == "b":
		return boundary
	case kind == "B":
		return "(?!" + boundary + ")"
	case kind == "R":
		return `(?:\r\n|[` + namedClass("v") + "])"
	case kind == "k<":
		group = t.names[t.until(">")]
	case t.rest != "" && '1' <= t.rest[0] && t.rest[0] <= '9':
		group, t.rest = groupNumber(t.rest, t.groups)
	default:
		c, set := t.escapedMember()
		if set == "" {
			set = "[" + t.span(c, c) + "]"
		}
		return set
	}
	if group == 0 || t.has("i") {
		return t.refuse("this back reference")
	}
	return fmt.Sprintf(`(?:\%d)`, group)
}
