package write

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/source"
)

// OptionKeys are the options that only writing reads. It follows the reader's options as well.
var OptionKeys = []string{"compression", "escapeFormulas", "escapeQuotes", "extension", "quoteAll"}

// A dialect is how records are spelled, whatever their columns.
type dialect struct {
	sep, lineSep     string
	quote            string // empty if nothing can be quoted
	escape           string // goes before a quote inside quotes
	escapeEscape     string // goes before an escape inside quotes, if that isn't the quote
	comment          string
	null, empty      string
	header, quoteAll bool
	escapeQuotes     bool
	trimLeft         bool
	trimRight        bool
	escapeFormulas   bool
	// oneLine says that the table is read a line at a time, so a value can't hold a line break.
	oneLine bool
	// spark says that omitted options take Spark's defaults.
	spark   bool
	charset *charset.Charset
	zone    *time.Location // nil for that of each column's type
}

func parseDialect(req source.Request) (d dialect, err error) {
	o := req.Options
	d.spark = format.SparkDefaults(req)
	var errs []error
	flag := func(key string, otherwise bool) bool {
		value, err := format.Bool(o, key, otherwise)
		errs = append(errs, err)
		return value
	}
	char := func(key, otherwise string) string {
		value := first(o, otherwise, key)
		if utf8.RuneCountInString(value) > 1 {
			errs = append(errs, fmt.Errorf("option %s must be one character, not '%s'", key, value))
		}
		return strings.TrimPrefix(value, "\x00")
	}
	if d.sep = UnescapeSep(first(o, "", "sep", "delimiter")); d.sep == "" {
		d.sep = ","
	}
	if d.lineSep = o.Get("lineSep"); d.lineSep == "" {
		d.lineSep = "\n"
	}
	d.quote = char("quote", `"`)
	if d.escape = d.quote; d.spark {
		d.escape = `\`
	}
	if d.escape = char("escape", d.escape); d.escape == "" {
		d.escape = d.quote
	}
	d.escapeEscape = char("charToEscapeQuoteEscaping", d.escape)
	d.comment = char("comment", "")
	d.null, d.empty = o.Get("nullValue"), first(o, d.quote+d.quote, "emptyValue")
	d.header, d.quoteAll, d.escapeQuotes = flag("header", !d.spark), flag("quoteAll", false), flag("escapeQuotes", true)
	d.trimLeft, d.trimRight = flag("ignoreLeadingWhiteSpace", false), flag("ignoreTrailingWhiteSpace", false)
	d.escapeFormulas, d.oneLine = flag("escapeFormulas", false), !flag("multiLine", !d.spark)
	d.charset, err = charset.Lookup(first(o, "UTF-8", "encoding", "charset"))
	errs = append(errs, err)
	if _, given := o.Lookup("timeZone"); given || req.Location != nil {
		d.zone, err = format.Zone(req)
	}
	if strings.Contains(d.sep, d.lineSep) || d.quote != "" && strings.Contains(d.sep+d.lineSep, d.quote) {
		errs = append(errs, errors.New("options sep, quote and lineSep must differ"))
	}
	return d, errors.Join(append(errs, err)...)
}

// first returns the first of the options that is given.
func first(o source.Options, otherwise string, keys ...string) string {
	for _, key := range keys {
		if value, ok := o.Lookup(key); ok {
			return value
		}
	}
	return otherwise
}

// columnOption returns an option that may be given for one column or for all.
func columnOption(o source.Options, column, key, otherwise string) string {
	return first(o, otherwise, "column."+column+"."+key, key)
}

// UnescapeSep reads \t and its like, as Spark does.
func UnescapeSep(sep string) string {
	if plain, err := strconv.Unquote(`"` + sep + `"`); err == nil {
		return plain
	}
	return sep
}
