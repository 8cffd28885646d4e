// Package coltype maps the types of a query's columns to those that a table holds, which are Spark's.
package coltype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/recycle"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// StoredSchema maps a query's columns to Spark's types, which are all that a table holds. DuckDB's
// own writers would store a sum, which is a HUGEINT, as a rounded DOUBLE.
func StoredSchema(columns []duck.Column, schema *arrow.Schema) (*arrow.Schema, error) {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		var ok bool
		if fields[i], ok = StoredField(schema.Field(i)); !ok || !column.Exportable {
			return nil, fmt.Errorf("column %s has the type %s, which a table can't hold: cast it, as in CAST(%s AS VARCHAR)",
				column.Name, column.Type, quote.Ident(column.Name))
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// StoredField maps one column, and reports whether Spark has a type for it. What has none becomes STRING.
func StoredField(f arrow.Field) (arrow.Field, bool) {
	stored, ok := arrow.Field{Name: f.Name, Nullable: true}, true
	child := func(f arrow.Field, name string) arrow.Field {
		f.Name = name
		f, fits := StoredField(f)
		ok = ok && fits && name != ""
		return f
	}
	switch t := f.Type.(type) {
	case *arrow.StructType:
		fields := t.Fields()
		for i, f := range fields {
			fields[i] = child(f, f.Name)
		}
		stored.Type = arrow.StructOf(fields...)
	case *arrow.MapType:
		stored.Type = arrow.MapOf(child(t.KeyField(), "key").Type, child(t.ItemField(), "value").Type)
	case arrow.ListLikeType:
		stored.Type = arrow.ListOfField(child(t.ElemField(), "element"))
	default:
		if stored.Type = storedType(t); stored.Type == nil {
			stored.Type, ok = arrow.BinaryTypes.String, false
		}
	}
	return stored, ok
}

func storedType(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.NULL, arrow.BOOL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64,
		arrow.DECIMAL128, arrow.STRING, arrow.BINARY, arrow.DATE32:
		return t
	case arrow.UINT8:
		return arrow.PrimitiveTypes.Int16
	case arrow.UINT16:
		return arrow.PrimitiveTypes.Int32
	case arrow.UINT32:
		return arrow.PrimitiveTypes.Int64
	case arrow.UINT64:
		return &arrow.Decimal128Type{Precision: 20}
	case arrow.DICTIONARY: // ENUM
		return arrow.BinaryTypes.String
	case arrow.TIMESTAMP:
		if t.(*arrow.TimestampType).TimeZone == "" {
			return &arrow.TimestampType{Unit: arrow.Microsecond}
		}
		return arrow.FixedWidthTypes.Timestamp_us
	default:
		return nil
	}
}

// Store gives a batch of a result the schema of a table, and fails rather than change a value. The
// caller releases both.
func Store(batch arrow.RecordBatch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	for i, column := range batch.Columns() {
		if overflows(column) {
			name := batch.ColumnName(i)
			return nil, fmt.Errorf("column %s has a number of more than 38 digits: cast it, as in CAST(%s AS VARCHAR)", name, quote.Ident(name))
		}
	}
	return reshape.Batch(batch, schema, recycle.Allocator{})
}

// overflows looks for a HUGEINT that doesn't fit the DECIMAL(38,0) that DuckDB exports it as.
func overflows(a arrow.Array) bool {
	switch a := a.(type) {
	case *array.Decimal128:
		if t := a.DataType().(*arrow.Decimal128Type); t.Precision < 38 || t.Scale > 0 {
			return false
		}
		for i, v := range a.Values() {
			if a.IsValid(i) && (!v.FitsInPrecision(38) || v.Abs().Sign() < 0) {
				return true
			}
		}
	case *array.Struct:
		for i := range a.NumField() {
			if overflows(a.Field(i)) {
				return true
			}
		}
	case array.ListLike:
		return overflows(a.ListValues())
	}
	return false
}

// CheckColumns refuses columns that SQL couldn't tell apart.
func CheckColumns(schema *arrow.Schema) error {
	seen := make(map[string]bool, schema.NumFields())
	for i, f := range schema.Fields() {
		name := strings.ToLower(f.Name)
		switch {
		case name == "" || strings.ContainsRune(name, 0):
			return fmt.Errorf("column %d has no usable name: give it one", i+1)
		case seen[name]:
			return fmt.Errorf("two columns are named %s, letter case aside: rename one", f.Name)
		}
		seen[name] = true
	}
	return nil
}

// Visible returns the columns that * gives and that a write fills.
func Visible(schema *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), source.IsHidden), nil)
}

// Listed gives a query's columns as listings show them: in Spark's types, or else as text.
func Listed(schema *arrow.Schema, names []string) *arrow.Schema {
	fields := schema.Fields()
	for i, f := range fields {
		fields[i], _ = StoredField(f)
		if i < len(names) {
			fields[i].Name = names[i]
		}
	}
	return arrow.NewSchema(fields, nil)
}
