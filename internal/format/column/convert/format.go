// Package convert turns the fields of an indexed block into values, a column at a time, and builds
// Arrow arrays of them.
//
// A kernel takes the common spellings, four rows to a vector, and marks each row good, null or odd.
// The general routines (number.go, decimal.go and datetime.go) define what is valid, and settle the
// odd rows. So a kernel may call any row odd, but must never give a value that they wouldn't.
package convert

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/values/javatime"
)

// A Style says how freely values may be spelled.
type Style uint8

const (
	// Spark takes what Spark takes: no space around an integer, but "2023" as a date.
	Spark Style = iota
	// Declared is for a type that the user chose. It takes spaces around any value, but no value
	// that would lose a part, such as a date's time of day.
	Declared
	// Detected is for a type that was detected. It also refuses what the type would alter, such as 007.
	Detected
)

// A Format says how one column's values are spelled. It doesn't change once it is in use.
type Format struct {
	Type  arrow.DataType
	Style Style
	// Padded asks for two digits in the month and the day of ISO 8601.
	Padded bool
	// PadTo is the n of CHAR(n), or 0.
	PadTo int

	// Nulls are the texts that mean null, besides an empty field without quotes.
	Nulls []string
	// Empty, unless it is nil, is what an empty field in quotes stands for.
	Empty *string

	// Point is the decimal separator, or 0 for a full stop. Group is the thousands separator, or 0.
	// A space stands for no-break spaces too.
	Point, Group byte
	// NaN, PositiveInf and NegativeInf are spellings besides Java's own.
	NaN, PositiveInf, NegativeInf string

	// Pattern spells dates or times, which are ISO 8601 if it is nil. PatternText is its source.
	Pattern     *javatime.Pattern
	PatternText string
	// OrISO takes ISO 8601 where Pattern doesn't match.
	OrISO bool
	// Zone places a TIMESTAMP that has no offset.
	Zone *time.Location
}

// A Kind is a family of types that convert alike.
type Kind uint8

// The kinds. A Vector holds a Boolean as 0 or 1, a Float as the bits of the float64 that equals it,
// and a Decimal unscaled.
const (
	Unsupported Kind = iota
	Text
	Boolean
	Integer
	Float
	Double
	Decimal
	Date
	Timestamp
	TimestampNTZ
	Void
)

// KindOf returns the kind of a type.
func KindOf(t arrow.DataType) Kind {
	switch t := t.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		return Text
	case *arrow.BooleanType:
		return Boolean
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		return Integer
	case *arrow.Float32Type:
		return Float
	case *arrow.Float64Type:
		return Double
	case *arrow.Decimal128Type:
		return Decimal
	case *arrow.Date32Type:
		return Date
	case *arrow.NullType:
		return Void
	case *arrow.TimestampType:
		switch {
		case t.Unit != arrow.Microsecond:
		case t.TimeZone == "":
			return TimestampNTZ
		default:
			return Timestamp
		}
	}
	return Unsupported
}

// IsNumber reports whether a kind is spelled with a Format's Point and Group.
func (k Kind) IsNumber() bool { return k >= Integer && k <= Decimal }

// IsTime reports whether a kind is spelled with a Format's Pattern.
func (k Kind) IsTime() bool { return k >= Date && k <= TimestampNTZ }

// PatternKey names the option that holds the Pattern of a kind of date or time.
func (k Kind) PatternKey() string {
	return [...]string{"dateFormat", "timestampFormat", "timestampNTZFormat"}[k-Date]
}

// narrowDigits is the most digits of a decimal that needs no Vector.High.
const narrowDigits = 18

// IsWide reports whether a type's values need Vector.High.
func IsWide(t arrow.DataType) bool {
	d, ok := t.(*arrow.Decimal128Type)
	return ok && d.Precision > narrowDigits
}

func largestInteger(t arrow.DataType) int64 {
	return math.MaxInt64 >> (64 - t.(arrow.FixedWidthDataType).BitWidth())
}
