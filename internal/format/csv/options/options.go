// Package options reads the options and settings of the CSV source. An option that is given means
// what it means in Spark. One that is left out is detected, or takes Spark's default if the settings
// say so.
package options

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/write"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/source"
)

// A Choice is an option that is true, false or left to detection.
type Choice uint8

// The choices.
const (
	Detect Choice = iota
	No
	Yes
)

// ChoiceOf returns Yes or No.
func ChoiceOf(yes bool) Choice {
	if yes {
		return Yes
	}
	return No
}

// A Mode says what a bad record does.
type Mode uint8

// The modes.
const (
	Strict Mode = iota
	Permissive
	DropMalformed
	FailFast
)

// ModeNames are the values of the option mode.
var ModeNames = []string{"STRICT", "PERMISSIVE", "DROPMALFORMED", "FAILFAST"}

// Fails reports whether a bad record ends the query.
func (m Mode) Fails() bool { return m == Strict || m == FailFast }

// Options are a table's.
type Options struct {
	Limits
	// Spark says that omitted options take Spark's defaults.
	Spark bool
	// RefuseDoubled makes an error of a doubled quote, which Spark misreads unless the quote is its own escape.
	RefuseDoubled bool

	// Dialect has no Delimiter if that is to be detected. Its TrimLeading and KeepBlank are false
	// unless they were stated.
	Dialect                       index.Dialect
	TrimLeading, SkipBlank, Merge Choice
	// Charset is nil if it is to be detected.
	Charset *charset.Charset
	// SkipRows is the number of lines before the header, or -1 to detect it.
	SkipRows int
	// SkipFooter is the number of lines below the table.
	SkipFooter int
	// RowNames says that the header lacks the first column's name.
	RowNames                         Choice
	Header, TrailingSep, SkipEmpty   Choice
	InferSchema, EnforceSchema       Choice
	UnionByName, PreferDate, Pruning bool

	Mode Mode
	// RefuseStray makes an error of text after a closing quote, whatever the mode.
	RefuseStray                  bool
	CorruptColumn                string
	IgnoreMissing, IgnoreCorrupt bool
	// MaxChars limits a text value, unless it is -1.
	MaxChars int

	zone *time.Location
	// given has every option, with its key in lower case.
	given map[string]string
}

var readKeys = []string{
	"sep", "delimiter", "quote", "escape", "charToEscapeQuoteEscaping", "comment", "lineSep", "multiLine",
	"unescapedQuoteHandling", "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace", "encoding", "charset",
	"header", "skipRows", "skipFooter", "rowNames", "mergeSeparators", "trailingSeparator", "skipEmptyRows", "skipBlankLines",
	"inferSchema", "enforceSchema", "unionByName", "preferDate", "columnPruning",
	"mode", "columnNameOfCorruptRecord", "ignoreMissingFiles", "ignoreCorruptFiles", "maxColumns", "maxCharsPerColumn",
	"enableDateTimeParsingFallback", "likeSpark",
	// These are Spark's, and change nothing here.
	"samplingRatio", "inputBufferSize", "codec",
}

// A reader keeps the first error of many lookups.
type reader struct {
	*Options
	err error
}

// Parse reads a request's options and settings.
func Parse(req source.Request) (*Options, error) {
	o := &Options{Spark: format.SparkDefaults(req), given: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(req.Options)) {
		if err := checkKey(key); err != nil {
			return nil, err
		}
		o.given[strings.ToLower(key)] = req.Options[key]
	}
	r := reader{Options: o}
	o.Limits, r.err = parseLimits(req.Settings)
	r.readDialect()
	r.readShape()
	r.readMode()
	if r.err == nil {
		o.zone, r.err = format.Zone(req)
	}
	if r.err == nil {
		r.err = o.checkFormats()
	}
	return o, r.err
}

func checkKey(key string) error {
	known := slices.Concat(readKeys, formatKeys, format.TableOptions, write.OptionKeys)
	prefix, name := "", key
	if _, part, ok := CutColumn(key); ok {
		prefix, name, known = key[:len(key)-len(part)], part, append(slices.Clone(formatKeys), "type")
	}
	if slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
		return nil
	}
	if nearest, ok := suggest.Nearest(name, known); ok {
		return fmt.Errorf("csv has no option %s; did you mean %s?", key, prefix+nearest)
	}
	return fmt.Errorf("csv has no option %s; docs/csv.md lists its options", key)
}

// lookup returns the first of the options that is given.
func (o *Options) lookup(keys ...string) (string, bool) {
	for _, key := range keys {
		if value, ok := o.given[strings.ToLower(key)]; ok {
			return value, true
		}
	}
	return "", false
}

// Has reports whether any of the options is given.
func (o *Options) Has(keys ...string) bool {
	_, ok := o.lookup(keys...)
	return ok
}

func (r *reader) fail(format string, args ...any) { r.err = cmp.Or(r.err, fmt.Errorf(format, args...)) }

// choice reads an option that is true or false. Left out, it is ifSpark under Spark's defaults.
func (r *reader) choice(key string, ifSpark bool) Choice {
	value, ok := r.lookup(key)
	if !ok && !r.Spark {
		return Detect
	}
	yes := ifSpark
	if ok {
		var err error
		yes, err = format.Bool(source.Options{key: value}, key, false)
		r.err = cmp.Or(r.err, err)
	}
	return ChoiceOf(yes)
}

func (r *reader) number(key string, least, otherwise int) int {
	value, ok := r.lookup(key)
	if !ok {
		return otherwise
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < least {
		r.fail("option %s must be a whole number from %d up, not '%s'", key, least, value)
	}
	return n
}

// char reads an option that is one ASCII character, or empty for none.
func (r *reader) char(key string, otherwise byte) byte {
	value, ok := r.lookup(key)
	switch {
	case !ok:
		return otherwise
	case value == "":
		return 0
	case len(value) > 1 || value[0] >= 0x80 || value[0] == '\n' || value[0] == '\r':
		r.fail("option %s must be one ASCII character, or empty for none, not %q", key, value)
	}
	return value[0]
}

func (r *reader) oneOf(key string, otherwise int, names ...string) int {
	value, ok := r.lookup(key)
	if !ok {
		return otherwise
	}
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, value) })
	if i < 0 {
		r.fail("option %s must be one of %s, not '%s'", key, strings.Join(names, ", "), value)
	}
	return max(i, 0)
}

func (r *reader) readDialect() {
	d := &r.Dialect
	var escape byte
	if r.Spark {
		d.Delimiter, escape, r.Charset = ",", '\\', charset.UTF8
	}
	if sep, ok := r.lookup("sep", "delimiter"); ok {
		d.Delimiter = ParseDelimiter(sep)
	}
	d.Quote, d.Comment = r.char("quote", '"'), r.char("comment", 0)
	d.Escape = r.char("escape", escape)
	r.RefuseDoubled = r.choice("likeSpark", false) == Yes && d.Escape != d.Quote
	if d.Escape == d.Quote || d.Quote == 0 {
		d.Escape = 0
	}
	if d.EscapeEscape = r.char("charToEscapeQuoteEscaping", d.Escape); d.Escape == 0 {
		d.EscapeEscape = 0
	}
	d.LineSep, _ = r.lookup("lineSep")
	d.MultiLine = r.choice("multiLine", false) != No
	r.TrimLeading, r.SkipBlank = r.choice("ignoreLeadingWhiteSpace", false), r.choice("skipBlankLines", true)
	d.TrimLeading, d.TrimTrailing = r.TrimLeading == Yes, r.choice("ignoreTrailingWhiteSpace", false) == Yes
	r.Merge = r.choice("mergeSeparators", false)
	d.KeepBlank, d.Merge = r.SkipBlank == No, r.Merge == Yes

	handling := r.oneOf("unescapedQuoteHandling", 0,
		"STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "BACK_TO_DELIMITER", "SKIP_VALUE", "RAISE_ERROR")
	if r.RefuseStray = handling > int(index.SkipValue); !r.RefuseStray {
		d.Stray = index.StrayQuote(handling)
	}
	if name, ok := r.lookup("encoding", "charset"); ok {
		var err error
		r.Charset, err = charset.Lookup(name)
		r.err = cmp.Or(r.err, err)
	}

	lineEnds := cmp.Or(d.LineSep, "\r\n")
	switch {
	case r.Has("lineSep") && d.LineSep == "":
		r.fail("option lineSep can't be empty")
	case len(d.LineSep) > 1 && d.LineSep[0] == d.LineSep[len(d.LineSep)-1]:
		r.fail("option lineSep can't start and end with the same character, for a run of them would have two readings")
	case strings.ContainsAny(d.Delimiter, lineEnds), d.Quote != 0 && strings.IndexByte(d.Delimiter+lineEnds, d.Quote) >= 0:
		r.err = cmp.Or(r.err, errors.New("options sep, quote and lineSep must have no character in common"))
	}
}

// ParseDelimiter reads the option sep, in which \t and its like stand for control characters.
func ParseDelimiter(sep string) string {
	if sep == "" {
		return index.NoDelimiter
	}
	return write.UnescapeSep(sep)
}

func (r *reader) readShape() {
	if r.SkipRows = r.number("skipRows", 0, -1); r.Spark {
		r.SkipRows = max(r.SkipRows, 0)
	}
	r.SkipFooter = r.number("skipFooter", 0, 0)
	r.Header, r.RowNames = r.choice("header", false), r.choice("rowNames", false)
	r.TrailingSep, r.SkipEmpty = r.choice("trailingSeparator", false), r.choice("skipEmptyRows", false)
	r.InferSchema, r.EnforceSchema = r.choice("inferSchema", false), r.choice("enforceSchema", true)
	r.UnionByName = r.choice("unionByName", false) == Yes
	r.PreferDate, r.Pruning = r.choice("preferDate", true) != No, r.choice("columnPruning", true) != No
	r.choice("enableDateTimeParsingFallback", false)
	r.MaxColumns, r.MaxChars = r.number("maxColumns", 1, r.MaxColumns), r.number("maxCharsPerColumn", -1, -1)
}

func (r *reader) readMode() {
	mode := Strict
	if r.Spark {
		mode = Permissive
	}
	r.Mode = Mode(r.oneOf("mode", int(mode), ModeNames...))
	r.CorruptColumn, _ = r.lookup("columnNameOfCorruptRecord")
	r.CorruptColumn = cmp.Or(r.CorruptColumn, "_corrupt_record")
	r.IgnoreMissing, r.IgnoreCorrupt = r.choice("ignoreMissingFiles", false) == Yes, r.choice("ignoreCorruptFiles", false) == Yes
}

// Minds reports whether a flaw in a record's quotes makes the record bad. Spark reads on.
func (o *Options) Minds(flaw index.Flaw) bool {
	switch flaw {
	case index.TextAfter:
		return o.RefuseStray || !o.Has("unescapedQuoteHandling") && (!o.Spark || o.Mode == Strict)
	case index.Unclosed:
		return !o.Spark || o.Mode == Strict
	}
	return false
}

// IsMalformed reports whether a fault makes its record bad.
func (o *Options) IsMalformed(f *index.Fault, width int, checksWidth bool) bool {
	// A fault with the right width and no flaw is a value in the spare field.
	return o.Minds(f.Flaw) || checksWidth && (f.Fields != width || f.Flaw == index.NoFlaw)
}

// Fingerprint is equal for options that detect the same things in a file.
func (o *Options) Fingerprint() string {
	given := maps.Clone(o.given)
	for _, key := range format.TableOptions {
		delete(given, strings.ToLower(key))
	}
	return fmt.Sprintf("%q %v %v", given, o.Spark, o.Limits)
}

// With returns a copy that has these format options too, where it doesn't have them already.
func (o *Options) With(more source.Options) *Options {
	both := *o
	both.given = maps.Clone(o.given)
	for key, value := range more {
		if !o.Has(key) {
			both.given[strings.ToLower(key)] = value
		}
	}
	return &both
}
