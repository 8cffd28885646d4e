package write

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/internal/values/valuetext"
	"github.com/sluice/sluice/source"
)

// DetectedKey, in a field's metadata, says that its type was found in files, and how.
const DetectedKey = "sluice.csv.type"

// A column holds the options that apply to one field.
type column struct {
	name    string
	null    string
	nullErr error    // why a null wouldn't be read back, if it wouldn't
	nulls   []string // values that the reader takes for null
	pattern *javatime.Pattern
	// shortYears says that the reader takes only years of four digits.
	shortYears bool
	point      string            // the decimal separator, if it isn't a full stop
	specials   map[string]string // other spellings of NaN and the infinities
}

func newColumn(field arrow.Field, d dialect, o source.Options) (c column, err error) {
	c = column{name: field.Name, null: columnOption(o, field.Name, "nullValue", d.null)}
	option := func(key string) string { return columnOption(o, field.Name, key, "") }
	if list := option("nullValues"); list != "" && json.Unmarshal([]byte(list), &c.nulls) != nil {
		return c, fmt.Errorf(`option nullValues must be a JSON list, such as '["NA", "-"]', not '%s'`, list)
	}
	c.nulls = slices.DeleteFunc(append(c.nulls, c.null), func(s string) bool { return s == "" })
	if kind := convert.KindOf(field.Type); kind.IsTime() && option(kind.PatternKey()) != "" {
		key := kind.PatternKey()
		if c.pattern, err = javatime.Compile(option(key)); err != nil {
			return c, fmt.Errorf("option %s: %w", key, err)
		}
	}
	_, detected := field.Metadata.GetValue(DetectedKey)
	c.shortYears = convert.KindOf(field.Type).IsTime() && (detected || c.pattern != nil)
	if id := field.Type.ID(); arrow.IsFloating(id) || arrow.IsDecimal(id) {
		point := byte('.')
		if option("thousandsSeparator") == "." {
			point = ','
		} else if !d.spark || arrow.IsDecimal(id) {
			point, _ = charset.Separators(option("locale"))
		}
		c.point = strings.TrimPrefix(cmp.Or(option("decimalSeparator"), string(point)), ".")
		for key, usual := range map[string]string{"nanValue": "NaN", "positiveInf": "Infinity", "negativeInf": "-Infinity"} {
			if spelling := option(key); spelling != "" {
				if c.specials == nil {
					c.specials = map[string]string{}
				}
				c.specials[usual] = spelling
			}
		}
	}
	return c, nil
}

// alphabet holds every byte that package valuetext uses for a number, a date or a time.
const alphabet = "0123456789+-.:TZ NaIinfty eul rsmohd"

// appender picks the cheapest way to write an array's values. It reports bad values to fail.
func (e *Encoder) appender(c *column, a arrow.Array, fail func(error)) valuetext.Appender {
	if e.table {
		if c.nullErr != nil && a.NullN() > 0 {
			fail(c.nullErr)
		}
		if err := cmp.Or(e.checkValues(a), e.checkYears(c, a)); err != nil {
			fail(err)
		}
	}
	text, isText := a.(interface{ Value(int) string })
	if isText && e.quoter.plain && len(c.nulls) == 0 {
		return func(dst []byte, row int) []byte {
			value := text.Value(row)
			if value == "" {
				return append(dst, e.empty...)
			}
			dst, err := e.appendField(dst, value, false)
			if err != nil {
				fail(err)
			}
			return dst
		}
	}
	value, measure := e.spell(c, a), isMeasure(a.DataType())
	custom := c.pattern != nil || c.point != "" || c.specials != nil || len(c.nulls) > 0
	if measure && !custom && !e.quoteAll && !strings.ContainsAny(e.sep+e.quote+e.lineSep+e.comment, alphabet) {
		return value
	}
	var scratch []byte
	return func(dst []byte, row int) []byte {
		scratch = value(scratch[:0], row)
		text := unsafe.String(unsafe.SliceData(scratch), len(scratch))
		var err error
		switch {
		case slices.Contains(c.nulls, text):
			// Quotes keep text from being null, but not under Spark's rules.
			if dst, err = e.appendField(dst, text, true); e.table && (measure || e.spark || e.quote == "") {
				err = fmt.Errorf("the value %s would be read back as null: choose another nullValue", text)
			}
		case measure && text != "":
			dst, err = e.appendField(dst, text, false)
		default:
			dst, err = e.appendText(dst, text)
		}
		if err != nil {
			fail(err)
		}
		return dst
	}
}

// isMeasure reports whether values of t are numbers, booleans or times, and so never formulas.
func isMeasure(t arrow.DataType) bool {
	id := t.ID()
	return id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) ||
		id >= arrow.DATE32 && id <= arrow.INTERVAL_DAY_TIME || id == arrow.DURATION || id == arrow.INTERVAL_MONTH_DAY_NANO
}

// spell returns an appender of unquoted text.
func (e *Encoder) spell(c *column, a arrow.Array) valuetext.Appender {
	switch a := a.(type) {
	case *array.Binary:
		if e.table {
			return func(dst []byte, row int) []byte { return append(dst, a.Value(row)...) }
		}
	case *array.Date32:
		if c.pattern != nil {
			return func(dst []byte, row int) []byte {
				return c.pattern.Append(dst, int64(a.Value(row))*javatime.MicrosPerDay, time.UTC)
			}
		}
	case *array.Timestamp:
		if t, zone := a.DataType().(*arrow.TimestampType), e.zone; c.pattern != nil {
			if t.TimeZone == "" || zone == nil {
				zone = time.UTC
			}
			return func(dst []byte, row int) []byte {
				return c.pattern.Append(dst, a.Value(row).ToTime(t.Unit).UnixMicro(), zone)
			}
		}
	}
	usual := valuetext.Style{Zone: e.zone, JavaNumbers: e.spark}.Text(a)
	if c.point == "" && c.specials == nil {
		return usual
	}
	return func(dst []byte, row int) []byte {
		out := usual(dst, row)
		if spelling, ok := c.specials[string(out[len(dst):])]; ok {
			return append(out[:len(dst)], spelling...)
		}
		if at := bytes.IndexByte(out[len(dst):], '.'); at >= 0 && c.point != "" {
			return slices.Replace(out, len(dst)+at, len(dst)+at+1, []byte(c.point)...)
		}
		return out
	}
}

var errBinary = errors.New("a BINARY value isn't valid UTF-8, so CSV can't hold it: write base64(column), or use parquet")

// checkValues refuses what a table's reader couldn't give back.
func (e *Encoder) checkValues(a arrow.Array) error {
	binary, isBinary := a.(*array.Binary)
	text, isText := a.(*array.String)
	if isText && e.charset.Encoding == nil || !isText && !isBinary {
		return nil
	}
	for row := range a.Len() {
		var err error
		switch {
		case a.IsNull(row):
		case isText:
			err = e.checkCharset(text.Value(row))
		case !utf8.Valid(binary.Value(row)):
			err = errBinary
		default:
			err = e.checkCharset(binary.ValueString(row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) checkYears(c *column, a arrow.Array) error {
	if !c.shortYears {
		return nil
	}
	iso := valuetext.Style{Zone: e.zone}.Text(a)
	var spelled []byte
	for row := range a.Len() {
		if spelled = iso(spelled[:0], row); a.IsValid(row) && bytes.IndexByte(spelled, '-') != len("9999") {
			return fmt.Errorf("%s would not be read back, for its year isn't one of four digits: declare the column's type with no pattern, or use parquet", spelled)
		}
	}
	return nil
}

func (e *Encoder) checkCharset(text string) error {
	if e.charset.Encoding == nil || !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return nil
	}
	if _, err := e.charset.Encoding.NewEncoder().String(text); err != nil {
		return fmt.Errorf("%.60q has a character that the encoding %s lacks: use UTF-8", text, e.charset.Name)
	}
	return nil
}
