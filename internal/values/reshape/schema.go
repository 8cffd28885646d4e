package reshape

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/source"
)

// CheckPruned checks a source's answer to PruneColumns: it must hold all that is required, and
// nothing that the full schema lacks.
func CheckPruned(full, required, pruned *arrow.Schema) error {
	if m := firstMisfit(pruned.Fields(), full.Fields(), ""); m != nil {
		return fmt.Errorf("its pruned schema has %s%s", m.path, m.how)
	}
	if m := firstMisfit(required.Fields(), pruned.Fields(), ""); m != nil {
		return fmt.Errorf("its pruned schema lacks %s, which the query needs; return at least the required schema", m.path)
	}
	return nil
}

// CheckFieldNames refuses to read a column that holds a struct with two fields of one name, since a query
// would take one for the other.
func CheckFieldNames(table, read *arrow.Schema) error {
	if table == nil {
		return nil
	}
	for _, f := range table.Fields() {
		if name, found := repeatedField(f.Type); found && read.HasField(f.Name) {
			return fmt.Errorf("column %s has two fields named %s in one struct, letter case aside: rename one", f.Name, name)
		}
	}
	return nil
}

func repeatedField(t arrow.DataType) (name string, found bool) {
	nested, ok := t.(arrow.NestedType)
	if !ok {
		return "", false
	}
	seen := map[string]bool{}
	for _, f := range nested.Fields() {
		if seen[strings.ToLower(f.Name)] {
			return f.Name, true
		}
		seen[strings.ToLower(f.Name)] = true
		if name, found = repeatedField(f.Type); found {
			break
		}
	}
	return name, found
}

// Cut returns the part of full that shape names, with full's own types and metadata: a schema that
// has been through Spark's JSON has lost some of those. What full lacks stays as it is in shape.
func Cut(full, shape *arrow.Schema) *arrow.Schema {
	if full == nil {
		return shape
	}
	return arrow.NewSchema(cutFields(full.Fields(), shape.Fields()), nil)
}

func cutFields(full, shape []arrow.Field) []arrow.Field {
	index := fieldIndex{fields: full}
	for i, f := range shape {
		if at := index.find(f.Name, i); at >= 0 {
			shape[i] = cutField(full[at], f)
		}
	}
	return shape
}

func cutField(full, shape arrow.Field) arrow.Field {
	switch t := full.Type.(type) {
	case *arrow.StructType:
		if s, ok := shape.Type.(*arrow.StructType); ok {
			full.Type = arrow.StructOf(cutFields(t.Fields(), s.Fields())...)
		}
	case *arrow.MapType:
		if s, ok := shape.Type.(*arrow.MapType); ok {
			full.Type = arrow.MapOfFields(cutField(t.KeyField(), s.KeyField()), cutField(t.ItemField(), s.ItemField()))
		}
	case *arrow.ListType:
		if s, ok := shape.Type.(*arrow.ListType); ok {
			full.Type = arrow.ListOfField(cutField(t.ElemField(), s.ElemField()))
		}
	case *arrow.LargeListType:
		if s, ok := shape.Type.(*arrow.ListType); ok {
			full.Type = arrow.LargeListOfField(cutField(t.ElemField(), s.ElemField()))
		}
	}
	return full
}

// A misfit is a field of one schema that another lacks, or has with a different type. how follows the
// path in a message about a pruned schema.
type misfit struct{ path, how string }

// firstMisfit returns nil if inner can be cut from outer.
func firstMisfit(inner, outer []arrow.Field, parent string) *misfit {
	index := fieldIndex{fields: outer}
	used := make([]bool, len(outer))
	for i, f := range inner {
		path := join(parent, f.Name)
		at := index.find(f.Name, i)
		if at < 0 {
			return &misfit{path, ", which the table lacks; pruning may only leave fields out"}
		} else if used[at] {
			return &misfit{path, " twice"}
		}
		used[at] = true
		if m := typeMisfit(f.Type, outer[at].Type, path); m != nil {
			return m
		}
	}
	return nil
}

func typeMisfit(inner, outer arrow.DataType, path string) *misfit {
	if inner.ID() == outer.ID() {
		switch in := inner.(type) {
		case *arrow.StructType:
			return firstMisfit(in.Fields(), outer.(*arrow.StructType).Fields(), path)
		case *arrow.MapType:
			out := outer.(*arrow.MapType)
			if m := typeMisfit(in.KeyType(), out.KeyType(), join(path, "key")); m != nil {
				return m
			}
			return typeMisfit(in.ItemType(), out.ItemType(), join(path, "value"))
		case arrow.ListLikeType:
			return typeMisfit(in.Elem(), outer.(arrow.ListLikeType).Elem(), path)
		}
	}
	if arrow.TypeEqual(inner, outer) {
		return nil
	}
	return &misfit{path, fmt.Sprintf(" as %s, but the table has it as %s; pruning may not change a type", typeName(inner), typeName(outer))}
}

// A fieldIndex finds fields by name: exactly, or else ignoring case as SQL does.
type fieldIndex struct {
	fields []arrow.Field
	byName map[string]int // built when a guess first misses
}

// find returns the field's position, or -1. It tries guess first.
func (x *fieldIndex) find(name string, guess int) int {
	if guess < len(x.fields) && x.fields[guess].Name == name {
		return guess
	}
	if x.byName == nil {
		x.byName = make(map[string]int, len(x.fields))
		for i := len(x.fields) - 1; i >= 0; i-- {
			x.byName[x.fields[i].Name] = i
		}
	}
	if i, ok := x.byName[name]; ok {
		return i
	}
	found := -1
	for i, f := range x.fields {
		if strings.EqualFold(f.Name, name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// typeName gives Spark's name for a type, and Arrow's too where that says something more.
func typeName(t arrow.DataType) string {
	spark := source.FormatType(arrow.Field{Type: t, Nullable: true})
	if _, nested := t.(arrow.NestedType); nested || strings.EqualFold(spark, t.String()) {
		return spark
	}
	return fmt.Sprintf("%s (Arrow %s)", spark, t)
}

// MapLeaves changes the fields that aren't structs, lists or maps, at every depth.
func MapLeaves(fields []arrow.Field, change func(arrow.Field) arrow.Field) []arrow.Field {
	changed := make([]arrow.Field, len(fields))
	for i, f := range fields {
		switch t := f.Type.(type) {
		case *arrow.StructType:
			f.Type = arrow.StructOf(MapLeaves(t.Fields(), change)...)
		case *arrow.MapType:
			entry := MapLeaves([]arrow.Field{t.KeyField(), t.ItemField()}, change)
			f.Type = arrow.MapOfFields(entry[0], entry[1])
		case *arrow.ListType:
			f.Type = arrow.ListOfField(MapLeaves(t.Fields(), change)[0])
		case *arrow.FixedSizeListType:
			f.Type = arrow.FixedSizeListOfField(t.Len(), MapLeaves(t.Fields(), change)[0])
		default:
			f = change(f)
		}
		changed[i] = f
	}
	return changed
}
