package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/source"
)

// A Merger finds the columns of files that each have a schema of their own. Columns and struct fields
// match by name, and one whose type varies gets a type that holds them all, or comes nearest to that.
type Merger struct {
	Request Request
	Fields  []arrow.Field
	places  map[string]int // by name in lower case
	from    []string       // for each field, the file that gave it its type
}

// Add takes in one file's columns.
func (m *Merger) Add(file string, fields []arrow.Field) error {
	if m.places == nil {
		m.places = map[string]int{}
	}
	for _, f := range m.Request.Stored(fields) {
		i, known := m.places[strings.ToLower(f.Name)]
		if !known {
			m.places[strings.ToLower(f.Name)] = len(m.Fields)
			m.Fields, m.from = append(m.Fields, f), append(m.from, file)
			continue
		}
		var u uniter
		had := m.Fields[i]
		united := u.unite(had.Type, f.Type)
		if u.clash || u.mixedTimes {
			differ := fmt.Sprintf("column %s is %s in %s, but %s in %s", f.Name, source.FormatType(had), m.from[i], source.FormatType(f), file)
			if u.clash {
				return fmt.Errorf("%s, and no type holds both: read them apart, or give a column list without it", differ)
			}
			m.Request.Warnf("%s, so its times that have no zone are taken to be in UTC", differ)
		}
		if !arrow.TypeEqual(united, had.Type) {
			m.Fields[i], m.from[i] = arrow.Field{Name: had.Name, Type: united, Nullable: true}, file
		}
	}
	return nil
}

// A uniter notes the doubts that it meets, at any depth.
type uniter struct{ clash, mixedTimes bool }

func (u *uniter) unite(a, b arrow.DataType) arrow.DataType {
	if a.ID() != b.ID() && rank(a) > rank(b) {
		a, b = b, a
	}
	switch {
	case a.ID() == arrow.NULL || arrow.TypeEqual(a, b):
		return b
	case arrow.IsNested(b.ID()):
		return u.uniteNested(a, b)
	case IsNumber(a) && IsNumber(b):
		return uniteNumbers(a, b)
	case a.ID() == arrow.BOOL && IsNumber(b), a.ID() == arrow.STRING && b.ID() == arrow.BINARY:
		return b
	case b.ID() == arrow.TIMESTAMP && (a.ID() == arrow.DATE32 || a.ID() == arrow.TIMESTAMP):
		if a.ID() == arrow.DATE32 && b.(*arrow.TimestampType).TimeZone == "" {
			return b
		}
		u.mixedTimes = true
		return arrow.FixedWidthTypes.Timestamp_us
	}
	return arrow.BinaryTypes.String
}

// rank orders types from the narrowest, with the nested ones last.
func rank(t arrow.DataType) int {
	return slices.Index([]arrow.Type{
		arrow.NULL, arrow.BOOL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.DECIMAL128, arrow.FLOAT32, arrow.FLOAT64,
		arrow.DATE32, arrow.TIMESTAMP, arrow.STRING, arrow.BINARY, arrow.LIST, arrow.MAP, arrow.STRUCT,
	}, t.ID())
}

func (u *uniter) uniteNested(a, b arrow.DataType) arrow.DataType {
	if a.ID() != b.ID() {
		u.clash = true
		return b
	}
	switch a := a.(type) {
	case *arrow.MapType:
		b := b.(*arrow.MapType)
		return arrow.MapOf(u.unite(a.KeyType(), b.KeyType()), u.unite(a.ItemType(), b.ItemType()))
	case *arrow.ListType:
		return arrow.ListOfField(arrow.Field{Name: a.ElemField().Name, Type: u.unite(a.Elem(), b.(*arrow.ListType).Elem()), Nullable: true})
	}
	fields := a.(*arrow.StructType).Fields()
	for _, f := range b.(*arrow.StructType).Fields() {
		if i := FieldIndex(fields, f.Name); i >= 0 {
			fields[i].Type = u.unite(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return arrow.StructOf(fields...)
}

// uniteNumbers is given the type of lower rank first. A value that the result can't hold is refused
// when it is read.
func uniteNumbers(a, b arrow.DataType) arrow.DataType {
	switch {
	case b.ID() == arrow.DECIMAL128:
		aWhole, aScale := Digits(a)
		bWhole, bScale := Digits(b)
		scale := max(aScale, bScale)
		return &arrow.Decimal128Type{Precision: min(max(aWhole, bWhole)+scale, 38), Scale: scale}
	case b.ID() == arrow.FLOAT32 && rank(a) > rank(arrow.PrimitiveTypes.Int16):
		return arrow.PrimitiveTypes.Float64
	}
	return b
}

// IsNumber reports whether t is an integer, a decimal or a float.
func IsNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) || arrow.IsFloating(t.ID())
}

// Digits returns how many decimal digits a signed integer or a decimal may have before the point, and after it.
func Digits(t arrow.DataType) (whole, scale int32) {
	if d, ok := t.(arrow.DecimalType); ok {
		return d.GetPrecision() - d.GetScale(), d.GetScale()
	}
	return map[arrow.Type]int32{arrow.INT8: 3, arrow.INT16: 5, arrow.INT32: 10, arrow.INT64: 19}[t.ID()], 0
}

// Lacking names a column or a struct field, at any depth, that found has and fields lack, or returns "".
func Lacking(fields, found []arrow.Field) string {
	for _, f := range found {
		at := FieldIndex(fields, f.Name)
		if at < 0 {
			return f.Name
		}
		if inner := lackingIn(fields[at].Type, f.Type); inner != "" {
			return f.Name + "." + inner
		}
	}
	return ""
}

func lackingIn(own, found arrow.DataType) string {
	if own.ID() != found.ID() {
		return ""
	}
	switch own := own.(type) {
	case *arrow.StructType:
		return Lacking(own.Fields(), found.(*arrow.StructType).Fields())
	case arrow.ListLikeType:
		return lackingIn(own.Elem(), found.(arrow.ListLikeType).Elem())
	}
	return ""
}

// Undeclared is the error for a column that a file has, and its table lacks.
func Undeclared(file, column string) error {
	return fmt.Errorf("%s has a column %s that the table lacks: add it with ALTER TABLE … ADD COLUMN, or run REFRESH TABLE", file, column)
}
