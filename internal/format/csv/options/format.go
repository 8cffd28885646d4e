package options

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/source"
)

// formatKeys may be given for the table, or for one column as column.NAME.key.
var formatKeys = []string{
	"nullValue", "nullValues", "emptyValue", "nanValue", "positiveInf", "negativeInf",
	"decimalSeparator", "thousandsSeparator", "locale", "dateFormat", "timestampFormat", "timestampNTZFormat",
}

// usualNulls mean null in a column that isn't text, unless the options name others.
var usualNulls = []string{"NA", "N/A", "NULL", "n/a", "null", "#N/A", `\N`}

const columnPrefix = "column."

// ColumnKey returns the key of an option for one column.
func ColumnKey(column, key string) string { return columnPrefix + column + "." + key }

// CutColumn takes such a key apart.
func CutColumn(key string) (column, part string, ok bool) {
	dot := strings.LastIndexByte(key, '.')
	if dot < len(columnPrefix) || !strings.EqualFold(key[:len(columnPrefix)], columnPrefix) {
		return "", "", false
	}
	return key[len(columnPrefix):dot], key[dot+1:], true
}

// Columns returns, in lower case, the names of the columns that have options of their own.
func (o *Options) Columns() []string {
	var names []string
	for key := range o.given {
		if column, _, ok := CutColumn(key); ok {
			names = append(names, column)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckColumns fails if an option names a column that isn't among these.
func (o *Options) CheckColumns(fields []arrow.Field) error {
	names, known := make([]string, len(fields)), make(map[string]bool, len(fields))
	for i, f := range fields {
		names[i], known[strings.ToLower(f.Name)] = f.Name, true
	}
	for _, column := range o.Columns() {
		if known[column] {
			continue
		}
		hint := ""
		if nearest, ok := suggest.Nearest(column, names); ok {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		}
		return fmt.Errorf("an option starts with %s, but the table has no column %q%s", ColumnKey(column, ""), column, hint)
	}
	return nil
}

// Spelling returns a format option for a column: its own, or else the table's.
func (o *Options) Spelling(column, key string) (string, bool) {
	return o.lookup(ColumnKey(column, key), key)
}

// StatedType returns the field that the option column.NAME.type gives, if it is given.
func (o *Options) StatedType(column string) (f arrow.Field, stated bool, err error) {
	name, stated := o.lookup(ColumnKey(column, "type"))
	if !stated {
		return f, false, nil
	}
	f, err = ParseType(column, name)
	return f, true, err
}

// ParseType reads the value of the option column.NAME.type.
func ParseType(column, name string) (f arrow.Field, err error) {
	schema, err := source.ParseSchema("c " + name)
	if err != nil || schema.NumFields() != 1 {
		return f, fmt.Errorf("option %s must be a type such as STRING or DECIMAL(10,2), not '%s'", ColumnKey(column, "type"), name)
	}
	f = schema.Field(0)
	f.Name = column
	return f, nil
}

// Style returns the style of a column whose type the user chose.
func (o *Options) Style() convert.Style {
	if o.Spark {
		return convert.Spark
	}
	return convert.Declared
}

// Format says how a column's values are spelled.
func (o *Options) Format(field arrow.Field, style convert.Style) (convert.Format, error) {
	kind, typeName := convert.KindOf(field.Type), source.FormatType(field)
	f := convert.Format{Type: field.Type, Style: style, Zone: o.zone}
	if kind == convert.Unsupported || strings.EqualFold(typeName, "variant") {
		return f, fmt.Errorf("column %q is %s, which CSV can't hold; declare it as STRING and cast it in the query", field.Name, typeName)
	}
	if kind == convert.Text {
		_, _ = fmt.Sscanf(strings.ToLower(typeName), "char(%d)", &f.PadTo) // any other type leaves it 0
	}
	if empty, ok := o.Spelling(field.Name, "emptyValue"); ok {
		f.Empty = &empty
	}
	err := o.readNulls(&f, field.Name, kind)
	if kind.IsNumber() {
		err = cmp.Or(err, o.readNumbers(&f, field.Name, kind))
	} else if kind.IsTime() {
		err = cmp.Or(err, o.readPattern(&f, field.Name, kind))
	}
	return f, err
}

func (o *Options) readNulls(f *convert.Format, column string, kind convert.Kind) error {
	// A column's own option replaces both of the table's.
	one, many := ColumnKey(column, "nullValue"), ColumnKey(column, "nullValues")
	if !o.Has(one, many) {
		one, many = "nullValue", "nullValues"
	}
	if list, ok := o.lookup(many); ok {
		if err := json.Unmarshal([]byte(list), &f.Nulls); err != nil {
			return fmt.Errorf(`option %s must be a JSON list of texts such as '["NA", "-"]', not '%s'`, many, list)
		}
	}
	switch null, ok := o.lookup(one); {
	case ok:
		f.Nulls = append(f.Nulls, null)
	case o.Has(many):
	case o.Spark:
		f.Nulls = []string{""}
	case kind != convert.Text:
		f.Nulls = usualNulls
	}
	return nil
}

// StatesSeparators reports whether the options say how a column's numbers are punctuated.
func (o *Options) StatesSeparators(column string) bool {
	return slices.ContainsFunc([]string{"decimalSeparator", "thousandsSeparator", "locale"}, func(key string) bool {
		return o.Has(ColumnKey(column, key), key)
	})
}

func (o *Options) readNumbers(f *convert.Format, column string, kind convert.Kind) error {
	word := func(key, otherwise string) string {
		if value, ok := o.Spelling(column, key); ok {
			return value
		}
		return otherwise
	}
	f.NaN, f.PositiveInf, f.NegativeInf = word("nanValue", "NaN"), word("positiveInf", "Inf"), word("negativeInf", "-Inf")

	// Spark minds the locale for decimals alone.
	f.Point = '.'
	if locale, stated := o.Spelling(column, "locale"); o.Spark && kind == convert.Decimal || !o.Spark && stated {
		f.Point, f.Group = charset.Separators(locale)
	}
	if point, ok := o.Spelling(column, "decimalSeparator"); ok {
		if point != "." && point != "," {
			return fmt.Errorf("option decimalSeparator must be '.' or ',', not '%s'", point)
		}
		if f.Point = point[0]; f.Group == f.Point {
			f.Group = 0
		}
	}
	if group, ok := o.Spelling(column, "thousandsSeparator"); ok {
		if len(group) > 1 || !strings.Contains(",.' _", group) {
			return fmt.Errorf("option thousandsSeparator must be a comma, a full stop, an apostrophe, a space or an underscore, not '%s'", group)
		}
		if f.Group = (group + "\x00")[0]; f.Group == f.Point {
			f.Point = '.' + ',' - f.Group
			if _, stated := o.Spelling(column, "decimalSeparator"); stated {
				return fmt.Errorf("options decimalSeparator and thousandsSeparator are both '%s'", group)
			}
		}
	}
	return nil
}

func (o *Options) readPattern(f *convert.Format, column string, kind convert.Kind) (err error) {
	key := kind.PatternKey()
	pattern, ok := o.Spelling(column, key)
	if !ok {
		return nil
	}
	if f.Pattern, err = javatime.Compile(pattern); err != nil {
		return fmt.Errorf("option %s: %w", key, err)
	}
	f.PatternText, f.OrISO = pattern, strings.EqualFold(o.given["enabledatetimeparsingfallback"], "true")
	return nil
}

// checkFormats finds a bad format option even if no column turns out to use it.
func (o *Options) checkFormats() error {
	for _, column := range append(o.Columns(), "") {
		var f convert.Format
		err := cmp.Or(o.readNulls(&f, column, convert.Text), o.readNumbers(&f, column, convert.Double),
			o.readPattern(&f, column, convert.Date), o.readPattern(&f, column, convert.Timestamp),
			o.readPattern(&f, column, convert.TimestampNTZ))
		if err != nil {
			return err
		}
	}
	return nil
}
