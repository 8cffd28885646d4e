// Package valuetext spells Arrow values as text and as JSON, for files and for the command's output.
//
// Numbers keep every digit, dates and times are ISO 8601, binary is base64, and nested values are
// JSON. The type is looked at once for an array, and each value then costs one call.
package valuetext

import (
	"encoding/base64"
	"math/big"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/sluice/sluice/internal/values/javatime"
)

// An Appender appends the value in one row of an array. It may scribble on dst's spare capacity.
// It is safe for concurrent use while the array lives.
type Appender func(dst []byte, row int) []byte

// A Style varies the spelling. Its zero value is the one that [Text] uses.
type Style struct {
	// Zone, if set, takes the place of the zone in an instant's type.
	Zone *time.Location
	// OmitNulls leaves null fields out of JSON objects, as Spark's files do.
	OmitNulls bool
	// JavaNumbers writes exponents when and as Spark's files do, such as 1.0E10.
	JavaNumbers bool
	// Pattern, if set, may give the pattern of the dates or timestamps within a column of JSON rows. It
	// spells instants in PatternZone.
	Pattern     func(column string, t arrow.DataType) *javatime.Pattern
	PatternZone *time.Location

	column *string // the one that is being spelled
}

// Text returns an appender of plain, unquoted text. It must not be given a row that is null: see [Nulls].
func Text(a arrow.Array) Appender { return Style{}.Text(a) }

// Nulls returns a test of whether a row is null, or nil if none is. Unlike the array's own, it
// sees into unions and dictionaries.
func Nulls(a arrow.Array) func(row int) bool {
	switch a := a.(type) {
	case *array.Null:
		return func(int) bool { return true }
	case array.ExtensionArray:
		return Nulls(a.Storage())
	}
	if parts, find := indirect(a); find != nil {
		tests := make([]func(int) bool, len(parts))
		for i, part := range parts {
			tests[i] = Nulls(part)
		}
		_, hasBitmap := a.(*array.Dictionary)
		return func(row int) bool {
			if hasBitmap && a.IsNull(row) {
				return true
			}
			part, at := find(row)
			return tests[part] != nil && tests[part](at)
		}
	}
	valid, offset := a.NullBitmapBytes(), a.Data().Offset()
	if len(valid) == 0 || a.Data().NullN() == 0 {
		return nil
	}
	return func(row int) bool { return valid[(offset+row)>>3]>>((offset+row)&7)&1 == 0 }
}

// indirect handles arrays whose values lie in other arrays. find says in which, and where.
func indirect(a arrow.Array) (parts []arrow.Array, find func(row int) (part, at int)) {
	switch a := a.(type) {
	case *array.Dictionary:
		return []arrow.Array{a.Dictionary()}, func(row int) (int, int) { return 0, a.GetValueIndex(row) }
	case *array.RunEndEncoded:
		return []arrow.Array{a.Values()}, func(row int) (int, int) { return 0, a.GetPhysicalIndex(row) }
	case array.Union:
		for i := range a.NumFields() {
			parts = append(parts, a.Field(i))
		}
		if dense, ok := a.(*array.DenseUnion); ok {
			return parts, func(row int) (int, int) { return a.ChildID(row), int(dense.ValueOffset(row)) }
		}
		return parts, func(row int) (int, int) { return a.ChildID(row), row }
	}
	return nil, nil
}

func through(parts []arrow.Array, find func(int) (int, int), appender func(arrow.Array) Appender) Appender {
	appenders := make([]Appender, len(parts))
	for i, part := range parts {
		appenders[i] = appender(part)
	}
	return func(dst []byte, row int) []byte {
		part, at := find(row)
		return appenders[part](dst, at)
	}
}

// Text is the function [Text] in this style.
func (s Style) Text(a arrow.Array) Appender {
	if number := s.numbers(a); number != nil {
		return number
	}
	if moment := s.moments(a); moment != nil {
		return moment
	}
	if parts, find := indirect(a); find != nil {
		return through(parts, find, s.Text)
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		if a.ExtensionType().ExtensionName() != "arrow.uuid" {
			return s.Text(a.Storage())
		}
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, a.Value(row)) }
	case interface{ Value(int) string }:
		return func(dst []byte, row int) []byte { return append(dst, a.Value(row)...) }
	case interface{ Value(int) []byte }:
		return func(dst []byte, row int) []byte { return base64.StdEncoding.AppendEncode(dst, a.Value(row)) }
	case *array.Struct, array.ListLike:
		return s.JSON(a)
	}
	return func(dst []byte, row int) []byte { return append(dst, a.ValueStr(row)...) }
}

func signed[T int8 | int16 | int32 | int64](values []T) Appender {
	return func(dst []byte, row int) []byte { return appendInt(dst, int64(values[row])) }
}

func unsigned[T uint8 | uint16 | uint32 | uint64](values []T) Appender {
	return func(dst []byte, row int) []byte { return appendUint(dst, uint64(values[row])) }
}

// numbers returns nil for any other array.
func (s Style) numbers(a arrow.Array) Appender {
	if s.JavaNumbers {
		if java := javaNumbers(a); java != nil {
			return java
		}
	}
	switch a := a.(type) {
	case *array.Int8:
		return signed(a.Int8Values())
	case *array.Int16:
		return signed(a.Int16Values())
	case *array.Int32:
		return signed(a.Int32Values())
	case *array.Int64:
		return signed(a.Int64Values())
	case *array.Uint8:
		return unsigned(a.Uint8Values())
	case *array.Uint16:
		return unsigned(a.Uint16Values())
	case *array.Uint32:
		return unsigned(a.Uint32Values())
	case *array.Uint64:
		return unsigned(a.Uint64Values())
	case *array.Float16:
		return func(dst []byte, row int) []byte { return appendFloat(dst, float64(a.Value(row).Float32()), 32) }
	case *array.Float32:
		return func(dst []byte, row int) []byte { return appendFloat(dst, float64(a.Value(row)), 32) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return appendFloat(dst, a.Value(row), 64) }
	}
	return decimals(a)
}

func decimals(a arrow.Array) Appender {
	t, ok := a.DataType().(arrow.DecimalType)
	if !ok {
		return nil
	}
	scale := int(t.GetScale())
	switch a := a.(type) {
	case *array.Decimal32:
		return func(dst []byte, row int) []byte {
			return appendDecimal(dst, decimal128.FromI64(int64(a.Value(row))), scale)
		}
	case *array.Decimal64:
		return func(dst []byte, row int) []byte {
			return appendDecimal(dst, decimal128.FromI64(int64(a.Value(row))), scale)
		}
	case *array.Decimal128:
		values := a.Values()
		return func(dst []byte, row int) []byte { return appendDecimal(dst, values[row], scale) }
	case *array.Decimal256:
		return func(dst []byte, row int) []byte {
			v := a.Value(row).BigInt()
			if v.Sign() < 0 {
				dst = append(dst, '-')
			}
			return placePoint(new(big.Int).Abs(v).Append(dst, 10), len(dst), scale)
		}
	}
	return nil
}

func clocks[T ~int32 | ~int64](values []T, t arrow.DataType) Appender {
	unit := t.(arrow.TemporalWithUnit).TimeUnit()
	return func(dst []byte, row int) []byte { return appendTime(dst, int64(values[row]), unit) }
}

// moments handles dates, times and intervals, and returns nil for any other array.
func (s Style) moments(a arrow.Array) Appender {
	switch a := a.(type) {
	case *array.Timestamp:
		return s.timestamps(a)
	case *array.Date32:
		values := a.Date32Values()
		return func(dst []byte, row int) []byte { return appendDate(dst, int64(values[row])) }
	case *array.Date64:
		return func(dst []byte, row int) []byte {
			days, _ := javatime.FloorDiv(int64(a.Value(row)), secondsPerDay*1000)
			return appendDate(dst, days)
		}
	case *array.Time32:
		return clocks(a.Time32Values(), a.DataType())
	case *array.Time64:
		return clocks(a.Time64Values(), a.DataType())
	case *array.Duration:
		return clocks(a.DurationValues(), a.DataType())
	case *array.MonthInterval:
		return func(dst []byte, row int) []byte { return appendInterval(dst, int32(a.Value(row)), 0, 0) }
	case *array.DayTimeInterval:
		return func(dst []byte, row int) []byte {
			return appendInterval(dst, 0, a.Value(row).Days, int64(a.Value(row).Milliseconds)*1e6)
		}
	case *array.MonthDayNanoInterval:
		return func(dst []byte, row int) []byte {
			v := a.Value(row)
			return appendInterval(dst, v.Months, v.Days, v.Nanoseconds)
		}
	}
	return nil
}
