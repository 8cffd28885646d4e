// Package shred turns the entries of a block of JSON into Arrow columns of any depth. It sorts the
// entries by column, runs the filters, and has package convert make values of the rows that are left.
package shred

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/values/sparktype"
)

// repeated takes the place of the kind of a value whose key comes twice in its object.
const repeated = tape.Broken + 1

// A column is the row, one of the table's columns, or a field, element, key or value within one.
type column struct {
	arrow.Field
	// path names it in messages, and top is the name of the table's column that it is part of.
	path, top string
	parent    *column
	children  []*column
	// nests is the kind of value that holds its children, or Null if it is a leaf.
	nests tape.Kind

	// items is the first child of a list or a map, whose cells keep in End the place of their first item.
	items *column
	// names and needed, for a struct, find the child of a key. Fields that aren't needed are nil.
	names  *detect.Names
	needed []*column
	// id is that of its values, and looseID that of those whose key isn't exactly its name.
	id, looseID tape.ID

	cellStore
	// chosen are the places in cells of the rows that are still in, and loaded says that vector has them.
	chosen []uint32
	loaded bool
	vector *convert.Vector

	leaf
	nested
}

// newColumn makes the column of a field that was cut from the type full.
func (s *Shredder) newColumn(f arrow.Field, full arrow.DataType, parent *column, step string) *column {
	c := &column{Field: f, parent: parent, vector: &convert.Vector{}}
	c.id, c.looseID = tape.ID(len(s.byID)), tape.ID(len(s.byID)+1)
	s.byID, s.columns = append(s.byID, c, c), append(s.columns, c)
	if c.count, c.after, c.opens = &c.used, &c.used, 1; parent != nil && parent.names != nil {
		c.count, c.after, c.opens = parent.count, &parent.used, 0
	}
	if parent != nil {
		if c.path, c.top = parent.path+step, parent.top; parent.parent == nil {
			c.path, c.top = f.Name, f.Name
		}
	}
	switch t := f.Type.(type) {
	case *arrow.StructType:
		all := full.(*arrow.StructType).Fields()
		c.nests, c.names, c.needed = tape.Object, detect.NamesOf(all), make([]*column, len(all))
		for _, f := range t.Fields() {
			place, _ := c.names.Find(f.Name)
			child := s.newColumn(f, all[place].Type, c, "."+f.Name)
			c.needed[place], c.children = child, append(c.children, child)
		}
	case *arrow.MapType:
		c.nests, c.items = tape.Object, s.newColumn(t.KeyField(), full.(*arrow.MapType).KeyType(), c, keysStep)
		c.children = []*column{c.items, s.newColumn(t.ItemField(), full.(*arrow.MapType).ItemType(), c, "[]")}
	case *arrow.ListType:
		c.nests, c.items = tape.Array, s.newColumn(t.ElemField(), full.(*arrow.ListType).Elem(), c, "[]")
		c.children = []*column{c.items}
	default:
		c.leaf = newLeaf(f.Type, s.Allocator, func(f *convert.Format) {
			if step != keysStep { // keys are always written in ISO 8601
				s.Spell(c.top, f)
			}
		})
		c.isVariant, c.takes = sparktype.IsVariant(f), everyKind
		if s.LikeSpark && step != keysStep {
			c.takes = kindsInSpark(c.kind)
		}
		c.mayPostpone = f.Type.ID() == arrow.STRING && !c.isVariant && step != keysStep
	}
	if c.itemCount, c.holdsItems = new(int), repeated; c.items != nil {
		c.itemCount, c.holdsItems = c.items.count, c.nests
	}
	return c
}

const keysStep = " (a key)"

// CheckType refuses a type that no JSON converts to.
func CheckType(t arrow.DataType) error {
	switch t := t.(type) {
	case *arrow.StructType, *arrow.ListType, *arrow.MapType:
		for _, f := range t.(arrow.NestedType).Fields() {
			if err := CheckType(f.Type); err != nil {
				return err
			}
		}
	default:
		if convert.KindOf(t) == convert.Unsupported && clockOf(t) == nil {
			return fmt.Errorf("JSON can't be read as %s", t)
		}
	}
	return nil
}

// Pairs implements [tape.Guide].
func (s *Shredder) Pairs(object tape.ID) (keys, values tape.ID) {
	if c := s.byID[object]; c.Type.ID() == arrow.MAP {
		return c.children[0].id, c.children[1].id
	}
	return tape.Skip, tape.Skip
}

// Member implements [tape.Guide].
func (s *Shredder) Member(object tape.ID, key []byte) tape.ID {
	c := s.byID[object]
	if c.names == nil {
		return tape.Skip
	}
	switch place, exact := c.names.Find(string(key)); {
	case place < 0 || c.needed[place] == nil || !exact && s.LikeSpark:
		return tape.Skip
	case exact:
		return c.needed[place].id
	default:
		return c.needed[place].looseID
	}
}

// Element implements [tape.Guide].
func (s *Shredder) Element(array tape.ID) tape.ID {
	if c := s.byID[array]; c.nests == tape.Array {
		return c.items.id
	}
	return tape.Skip
}
