package sparktype

import (
	"bytes"
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// FieldAt returns the column or struct field with exactly that path. Its Type is nil if there is none.
func FieldAt(schema *arrow.Schema, path []string) (found arrow.Field) {
	if len(path) == 0 || !schema.HasField(path[0]) {
		return arrow.Field{}
	}
	found = schema.Field(schema.FieldIndices(path[0])[0])
	for _, name := range path[1:] {
		parent, isStruct := found.Type.(*arrow.StructType)
		if !isStruct {
			return arrow.Field{}
		}
		found, _ = parent.FieldByName(name)
	}
	return found
}

// IsVariant reports whether f holds JSON, which is text to a query but not to its source.
func IsVariant(f arrow.Field) bool { return f.Type != nil && Format(f) == "VARIANT" }

// IsOrdered reports whether a source and the engine can agree on the order of f's values. These are the
// types that a filter's constants can have.
func IsOrdered(f arrow.Field) bool {
	switch t := f.Type.(type) {
	case *arrow.BooleanType, *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type,
		*arrow.Float32Type, *arrow.Float64Type, *arrow.Decimal128Type, *arrow.BinaryType, *arrow.Date32Type:
		return true
	case *arrow.TimestampType:
		return t.Unit == arrow.Microsecond
	case *arrow.StringType:
		return !IsVariant(f)
	}
	return false
}

// CompareValues orders two of a filter's constants, of one type, as the engine does.
func CompareValues(a, b any) int {
	switch a := a.(type) {
	case bool:
		return strings.Compare(strconv.FormatBool(a), strconv.FormatBool(b.(bool)))
	case string:
		return strings.Compare(a, b.(string))
	case []byte:
		return bytes.Compare(a, b.([]byte))
	case decimal128.Num:
		return a.Cmp(b.(decimal128.Num))
	case float32, float64:
		// Reversed twice, since cmp.Compare puts NaN first.
		return cmp.Compare(-reflect.ValueOf(b).Float(), -reflect.ValueOf(a).Float())
	}
	return cmp.Compare(reflect.ValueOf(a).Int(), reflect.ValueOf(b).Int())
}
