package shred

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// nested is what a struct, a list or a map has besides its children.
type nested struct {
	// bounds has where the items of each cell start, and then where the last end.
	bounds []uint32
	// chosenItems are the items of the chosen cells.
	chosenItems []uint32
	keys        map[[2]int64]bool
	textKeys    map[string]bool

	// valid and offsets are the batch's so far.
	valid        []byte
	rows, absent int
	offsets      []int32
}

// load converts the chosen cells of a column, with all that they hold.
func (s *Shredder) load(c *column, chosen []uint32) {
	if c.chosen = chosen; c.loaded {
		return
	}
	c.loaded = true
	if c.nests == tape.Null {
		s.convert(c, false)
		return
	}
	v := c.resetVector()
	var statuses [tape.Kinds]uint8 // by kind, so that nulls cost no branch
	for kind := range statuses {
		statuses[kind] = convert.Bad
	}
	statuses[tape.Null], statuses[c.nests] = convert.Null, convert.Good
	seen := convert.Good
	for i, place := range chosen {
		status := statuses[c.cells[place].Kind()]
		v.Status[i], seen = status, seen|status
	}
	v.Seen = seen
	if c.items != nil {
		chosen = c.chooseItems()
	}
	for _, child := range c.children {
		s.load(child, chosen)
	}
	if c.Type.ID() == arrow.MAP {
		s.checkKeys(c)
	}
}

// resetVector makes the vector have a Good status for each chosen cell, and no values.
func (c *column) resetVector() *convert.Vector {
	c.complete()
	v := c.vector
	v.Status, v.Seen = sized(v.Status, len(c.chosen)), convert.Good
	clear(v.Status)
	return v
}

// sized leaves the spare capacity that the kernels of package convert need.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n+spare)[:n] }

const spare = 8

func everyPlace(places []uint32, n int) []uint32 {
	places = sized(places, n)
	for i := range places {
		places[i] = uint32(i)
	}
	return places
}

func (c *column) chooseItems() []uint32 {
	c.bounds = sized(c.bounds, len(c.cells)+1)
	next, bounds, nests := uint32(*c.itemCount), c.bounds, c.nests
	bounds[len(c.cells)] = next
	for i := len(c.cells) - 1; i >= 0; i-- {
		if e := c.cells[i]; e.Kind() == nests {
			next = e.End
		}
		bounds[i] = next
	}
	if len(c.chosen) == len(c.cells) {
		c.chosenItems = everyPlace(c.chosenItems, *c.itemCount)
		return c.chosenItems
	}
	items := c.chosenItems[:0]
	for _, place := range c.chosen {
		for item := c.bounds[place]; item < c.bounds[place+1]; item++ {
			items = append(items, item)
		}
	}
	c.chosenItems = items
	return items
}

// checkKeys makes Bad each map that has a key twice, or one that doesn't convert.
func (s *Shredder) checkKeys(c *column) {
	keys, at := c.items.vector, 0
	c.keys, c.textKeys = map[[2]int64]bool{}, map[string]bool{}
	for i, place := range c.chosen {
		clear(c.keys)
		clear(c.textKeys)
		size, unfit := int(c.bounds[place+1]-c.bounds[place]), false
		for end := at + size; at < end; at++ {
			switch {
			case keys.Status[at] != convert.Good:
				keys.Mark(at, convert.Bad)
				unfit = true
			case c.items.kind == convert.Text:
				c.textKeys[string(s.block.Bytes(keys.Spans[at]))] = true
			case len(keys.High) > 0:
				c.keys[[2]int64{keys.Values[at], keys.High[at]}] = true
			default:
				c.keys[[2]int64{keys.Values[at]}] = true
			}
		}
		if unfit || len(c.keys)+len(c.textKeys) < size {
			c.vector.Mark(i, convert.Bad)
		}
	}
}

// append adds the loaded values to the batch, and returns roughly the bytes that the column has in it.
func (s *Shredder) append(c *column) (size int) {
	if c.nests == tape.Null {
		c.builder.Growth, c.rows = s.Growth, c.rows+c.vector.Len()
		if c.isPostponed {
			c.builder.AppendRewritten(c.vector, tape.UnescapeSlack, s.block.Unescape)
		} else {
			c.builder.Append(s.input(), c.vector)
		}
		return c.builder.Size()
	}
	if c.Type.ID() == arrow.MAP && c.vector.Seen&convert.Bad != 0 {
		s.dropBadMaps(c)
	}
	c.valid = append(c.valid, make([]byte, (c.rows+len(c.chosen))/8+1-len(c.valid))...)
	bitutil.SetBitsTo(c.valid, int64(c.rows), int64(len(c.chosen)), true)
	for i := range c.vector.With(convert.Null | convert.Bad) {
		bitutil.ClearBit(c.valid, c.rows+i)
		c.absent++
	}
	c.rows += len(c.chosen)
	if c.items != nil {
		if len(c.offsets) == 0 {
			c.offsets = append(c.offsets, 0)
		}
		end := c.offsets[len(c.offsets)-1]
		for i, place := range c.chosen {
			if size := int32(c.bounds[place+1] - c.bounds[place]); c.vector.Status[i] != convert.Bad { // a null has none
				end += size
			}
			c.offsets = append(c.offsets, end)
		}
	}
	for _, child := range c.children {
		size += s.append(child)
	}
	return size + len(c.valid) + len(c.offsets)*arrow.Int32SizeBytes
}

// dropBadMaps loads a map's children again without the items of its Bad cells, since no key may be null.
func (s *Shredder) dropBadMaps(c *column) {
	items := c.chosenItems[:0]
	for i, place := range c.chosen {
		for item := c.bounds[place]; item < c.bounds[place+1] && c.vector.Status[i] == convert.Good; item++ {
			items = append(items, item)
		}
	}
	for _, child := range c.children {
		child.unload()
		s.load(child, items)
	}
}

func (c *column) unload() {
	c.loaded = false
	for _, child := range c.children {
		child.unload()
	}
}

// finish returns the column's part of the batch.
func (s *Shredder) finish(c *column) arrow.ArrayData {
	if c.nests == tape.Null {
		return c.finishLeaf(s.Allocator)
	}
	var children []arrow.ArrayData
	for _, child := range c.children {
		data := s.finish(child)
		defer data.Release()
		children = append(children, data)
	}
	if t, ok := c.Type.(*arrow.MapType); ok {
		entries := array.NewData(t.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)
		defer entries.Release()
		children = []arrow.ArrayData{entries}
	}
	buffers := []*memory.Buffer{nil}
	if c.absent > 0 {
		buffers[0] = s.copyOut(c.valid)
		defer buffers[0].Release()
	}
	if c.items != nil {
		buffers = append(buffers, s.copyOut(arrow.GetBytes(c.offsets)))
		defer buffers[1].Release()
	}
	return array.NewData(c.Type, c.rows, buffers, children, c.absent, 0)
}

func (s *Shredder) copyOut(data []byte) *memory.Buffer {
	buffer := memory.NewResizableBuffer(s.Allocator)
	buffer.Resize(len(data))
	copy(buffer.Bytes(), data)
	return buffer
}
