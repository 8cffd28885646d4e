package source

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/sluice/sluice/internal/values/sparktype"
)

// String writes the filter as a condition in sluice's SQL, for people to read. It is not safe to send to
// another database, whose quoting may differ: bind Values as parameters there.
func (f Filter) String() string {
	switch f.Op {
	case And, Or:
		parts := make([]string, len(f.Children))
		for i, child := range f.Children {
			parts[i] = child.String()
			if child.Op == And || child.Op == Or {
				parts[i] = "(" + parts[i] + ")"
			}
		}
		return strings.Join(parts, " "+strings.ToUpper(string(f.Op))+" ")
	case Not:
		if len(f.Children) == 1 {
			return f.Children[0].negatedString()
		}
	case Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual:
		return f.fieldSQL() + " " + string(f.Op) + " " + f.valuesSQL()
	case EqualNullSafe:
		return f.fieldSQL() + " IS NOT DISTINCT FROM " + f.valuesSQL()
	case In:
		return f.fieldSQL() + " IN (" + f.valuesSQL() + ")"
	case IsNull:
		return f.fieldSQL() + " IS NULL"
	case StartsWith, EndsWith, Contains:
	}
	return string(f.Op) + "(" + f.fieldSQL() + ", " + f.valuesSQL() + ")"
}

func (f Filter) negatedString() string {
	switch f.Op {
	case IsNull:
		return f.fieldSQL() + " IS NOT NULL"
	case In:
		return f.fieldSQL() + " NOT IN (" + f.valuesSQL() + ")"
	case EqualNullSafe:
		return f.fieldSQL() + " IS DISTINCT FROM " + f.valuesSQL()
	default:
		return "NOT (" + f.String() + ")"
	}
}

func (f Filter) fieldSQL() string { return pathSQL(f.Path) }

func pathSQL(path []string) string {
	names := make([]string, len(path))
	for i, name := range path {
		names[i] = sqlName(name)
	}
	return strings.Join(names, ".")
}

func (f Filter) valuesSQL() string {
	texts := make([]string, len(f.Values))
	for i, v := range f.Values {
		texts[i] = literal(v, f.Type)
	}
	return strings.Join(texts, ", ")
}

func literal(value any, t arrow.DataType) string {
	switch v := value.(type) {
	case string:
		return "'" + strings.ReplaceAll(v, "'", "''") + "'"
	case []byte:
		return fmt.Sprintf("from_hex('%x')", v)
	case float32:
		return "'" + formatFloat(float64(v), 32) + "'::FLOAT"
	case float64:
		// A long number would be read as a DECIMAL, and rounded twice.
		if text := formatFloat(v, 64); math.IsNaN(v) || math.IsInf(v, 0) || len(text) > 15 {
			return "'" + text + "'::DOUBLE"
		}
		return formatFloat(v, 64)
	case arrow.Date32:
		return "DATE '" + v.ToTime().Format(time.DateOnly) + "'"
	case arrow.Timestamp:
		text := time.UnixMicro(int64(v)).UTC().Format("2006-01-02 15:04:05.999999")
		if ts, ok := sparktype.ValueType(t).(*arrow.TimestampType); ok && ts.TimeZone != "" {
			return "TIMESTAMPTZ '" + text + "+00'"
		}
		return "TIMESTAMP '" + text + "'"
	case decimal128.Num:
		return sparktype.FormatDecimal(v, t)
	}
	return fmt.Sprint(value)
}

func formatFloat(v float64, bits int) string {
	switch {
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	case v == math.Trunc(v) && math.Abs(v) < 1e15:
		return strconv.FormatFloat(v, 'f', -1, bits)
	}
	return strconv.FormatFloat(v, 'g', -1, bits)
}

var reservedWords = strings.Fields("all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast " +
	"check collate collation column concurrently constraint create cross default deferrable desc describe distinct do else " +
	"end except false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is isnull " +
	"join lambda lateral leading left like limit natural not notnull null offset on only or order outer overlaps pivot " +
	"pivot_longer pivot_wider placing positional primary qualify references returning right select semi show similar some " +
	"summarize symmetric table tablesample then to trailing true union unique unpack unpivot using variadic verbose when " +
	"where window with")

// sqlName quotes a name unless it is plain and no keyword that DuckDB reserves.
func sqlName(name string) string {
	if sparktype.IsPlainName(name) && !slices.Contains(reservedWords, strings.ToLower(name)) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
