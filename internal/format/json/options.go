package json

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	csv "github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/values/javatime"
	"github.com/sluice/sluice/source"
)

const pushdownSetting = "spark.sql.json.filterPushdown.enabled"

// Settings lists the settings that the JSON source reads.
var Settings = []csv.Setting{
	{Name: pushdownSetting, Default: "true", Help: "whether the JSON parser applies filters", Check: format.Either("true", "false")},
}

// timeTypes are those that have a pattern, in the order in which detection prefers them.
var timeTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Date32, &arrow.TimestampType{Unit: arrow.Microsecond}, arrow.FixedWidthTypes.Timestamp_us,
}

// patternKeys may be given for the table, or for one column as column.NAME.key.
var patternKeys = []string{"dateFormat", "timestampFormat", "timestampNTZFormat"}

type options struct {
	mode          csv.Mode
	corruptColumn string
	multiLine     bool
	prefersBigint bool
	likeSpark     bool
	// charset is nil unless it was stated.
	charset *charset.Charset
	zone    *time.Location
	// patterns are by their option's key, and types by their column's name, both in lower case.
	patterns map[string]*javatime.Pattern
	types    map[string]arrow.Field
	// columns are those that have options of their own.
	columns []string
}

func parseOptions(req source.Request) (o options, err error) {
	o.patterns, o.types = map[string]*javatime.Pattern{}, map[string]arrow.Field{}
	own := source.Options{}
	for _, key := range slices.Sorted(maps.Keys(req.Options)) {
		value := req.Options[key]
		column, part, ofColumn := csv.CutColumn(key)
		if ofColumn {
			o.columns = append(o.columns, column)
		} else {
			own[key], part = value, key
		}
		switch {
		case slices.ContainsFunc(patternKeys, func(k string) bool { return strings.EqualFold(k, part) }):
			if o.patterns[strings.ToLower(key)], err = javatime.Compile(value); err != nil {
				return o, fmt.Errorf("option %s: %w", key, err)
			}
		case ofColumn && strings.EqualFold(part, "type"):
			if o.types[strings.ToLower(column)], err = csv.ParseType(column, value); err != nil {
				return o, err
			}
		case ofColumn:
			return o, fmt.Errorf("json has no option %s: a column's options are type, %s", key, strings.Join(patternKeys, ", "))
		}
	}
	keys := []string{"mode", "columnNameOfCorruptRecord", "multiLine", "prefersBigint", "likeSpark", "encoding", "compression", "ignoreNullFields"}
	if err := format.CheckOptions("json", own, append(keys, patternKeys...)...); err != nil {
		return o, err
	}
	o.corruptColumn = cmp.Or(own.Get("columnNameOfCorruptRecord"), "_corrupt_record")
	mode := cmp.Or(own.Get("mode"), csv.ModeNames[csv.Strict])
	place := slices.Index(csv.ModeNames, strings.ToUpper(mode))
	if o.mode = csv.Mode(place); place < 0 {
		return o, fmt.Errorf("option mode must be one of %s, not '%s'", strings.Join(csv.ModeNames, ", "), mode)
	}
	if name, ok := own.Lookup("encoding"); ok {
		if o.charset, err = charset.Lookup(name); err != nil {
			return o, err
		}
	}
	if o.multiLine, err = format.Bool(own, "multiLine", false); err != nil {
		return o, err
	}
	if o.prefersBigint, err = format.Bool(own, "prefersBigint", false); err != nil {
		return o, err
	}
	if o.likeSpark, err = format.Bool(own, "likeSpark", false); err != nil {
		return o, err
	}
	o.zone, err = format.Zone(req)
	return o, err
}

// pattern returns the one that is stated for a type within a column, or nil.
func (o *options) pattern(column string, t arrow.DataType) *javatime.Pattern {
	kind := convert.KindOf(t)
	if !kind.IsTime() {
		return nil
	}
	return cmp.Or(o.patterns[strings.ToLower(csv.ColumnKey(column, kind.PatternKey()))], o.patterns[strings.ToLower(kind.PatternKey())])
}

func (o *options) spell(column string, f *convert.Format) {
	if f.Zone, f.Pattern = o.zone, o.pattern(column, f.Type); f.Pattern != nil {
		f.PatternText = f.Pattern.String()
	}
}

func (o *options) times(column string) (times []detect.Time) {
	for _, t := range timeTypes {
		if pattern := o.pattern(column, t); pattern != nil {
			times = append(times, detect.Time{Type: t, Pattern: pattern})
		}
	}
	return times
}

func (o *options) isStated(column string) bool {
	_, stated := o.types[strings.ToLower(column)]
	return stated
}
