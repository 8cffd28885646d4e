// Package filter tests the rows of a block against a query's filters, on the vectors that package
// convert gives. Each Not is moved down to the leaves first, so a node need only say where it is true.
package filter

import (
	"slices"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/source"
)

// A Step is the filters that test one set of columns. Goroutines may share it.
type Step struct {
	Columns []int
	root    node
}

// A Batch is what a step tests: some rows of a block, of which Vectors has at least its columns.
type Batch struct {
	Input   convert.Input
	Vectors []convert.Vector
	masks   [][]uint8 // spare
}

// A node sets out[i] to 1 if it is true of row i, and to 0 if it is false or null.
type node interface {
	test(b *Batch, out []uint8)
}

// Plan groups filters into steps, and returns those that it can't run. columnOf gives the number of
// a column that filters may test.
func Plan(filters []source.Filter, columnOf func(name string) (int, bool)) (steps []*Step, left []source.Filter) {
	for _, f := range filters {
		c := compiler{columnOf: columnOf}
		root, ok := c.compile(f, false)
		if !ok {
			left = append(left, f)
			continue
		}
		// Each part of an And drops rows alone, whatever is bad in the other parts' columns.
		if f.Op == source.And {
			parts, _ := Plan(f.Children, columnOf)
			for _, part := range parts {
				steps = add(steps, part)
			}
			continue
		}
		slices.Sort(c.columns)
		steps = add(steps, &Step{slices.Compact(c.columns), root})
	}
	return steps, left
}

func add(steps []*Step, step *Step) []*Step {
	for _, other := range steps {
		if slices.Equal(other.Columns, step.Columns) {
			other.root = join(true, other.root, step.root)
			return steps
		}
	}
	return append(steps, step)
}

// Keep returns the places of the rows, out of n, that the step doesn't drop, in dst's memory. A row
// with a Bad value in one of the step's columns is never dropped, for the mode must decide on it.
func (s *Step) Keep(b *Batch, n int, dst []uint32) []uint32 {
	mask := b.mask(n)
	defer b.release(mask)
	s.root.test(b, mask)
	for _, column := range s.Columns {
		for i := range b.Vectors[column].With(convert.Bad) {
			mask[i] = 1
		}
	}
	dst = slices.Grow(dst[:0], n+slack)[:n+slack]
	return dst[:places(dst, mask)]
}

// slack is the spare capacity of masks and places, which lets kernels work several rows at a time.
const slack = 8

// placesPortable writes the places of a mask's ones to dst, and counts them.
func placesPortable(dst []uint32, mask []uint8) (kept int) {
	for i, keep := range mask {
		dst[kept] = uint32(i)
		kept += int(keep)
	}
	return kept
}

func (b *Batch) mask(n int) []uint8 {
	var mask []uint8
	if last := len(b.masks) - 1; last >= 0 {
		mask, b.masks = b.masks[last], b.masks[:last]
	}
	return slices.Grow(mask[:0], n+slack)[:n]
}

func (b *Batch) release(mask []uint8) { b.masks = append(b.masks, mask) }

type compiler struct {
	columnOf func(string) (int, bool)
	columns  []int
}

func (c *compiler) compile(f source.Filter, negate bool) (node, bool) {
	switch f.Op {
	case source.Not:
		if len(f.Children) != 1 {
			return nil, false
		}
		return c.compile(f.Children[0], !negate)
	case source.And, source.Or:
		var joined node
		for _, child := range withOneList(f) {
			next, ok := c.compile(child, negate)
			if !ok {
				return nil, false
			}
			joined = join((f.Op == source.And) != negate, joined, next)
		}
		return joined, joined != nil
	}
	if len(f.Path) != 1 {
		return nil, false
	}
	column, ok := c.columnOf(f.Path[0])
	if !ok {
		return nil, false
	}
	c.columns = append(c.columns, column)
	l := &leaf{column: column, negate: negate}
	switch {
	case f.Op == source.IsNull:
		l.matcher, l.negate, l.ofNull = nothing{}, negate, !negate
		return l, true
	case len(f.Values) == 0 || len(f.Values) > 1 && f.Op != source.In:
		return nil, false
	case f.Op == source.EqualNullSafe:
		f.Op, l.ofNull = source.Equal, negate
	case f.Op == source.NotEqual:
		f.Op, l.negate = source.Equal, !negate
	}
	if convert.KindOf(f.Type) == convert.Text {
		l.matcher = textMatcher(f)
	} else {
		l.matcher = valueMatcher(f)
	}
	return l, l.matcher != nil
}

// withOneList returns a filter's children. Of an Or, those that list values of one column become one.
func withOneList(f source.Filter) (children []source.Filter) {
	isList := func(c source.Filter) bool { return f.Op == source.Or && (c.Op == source.In || c.Op == source.Equal) }
	for _, child := range f.Children {
		i := slices.IndexFunc(children, func(c source.Filter) bool { return isList(c) && slices.Equal(c.Path, child.Path) })
		if i >= 0 && isList(child) {
			children[i].Op, children[i].Values = source.In, slices.Concat(children[i].Values, child.Values)
		} else {
			children = append(children, child)
		}
	}
	return children
}

// A matcher sets out[i] to 1 if value i matches and to 0 if not. For a null it may do either.
type matcher interface {
	match(in convert.Input, v *convert.Vector, out []uint8)
}

type nothing struct{}

func (nothing) match(_ convert.Input, _ *convert.Vector, out []uint8) { clear(out) }

type leaf struct {
	column int
	matcher
	negate bool // it is true of the values that don't match
	ofNull bool // it is true of a null
}

func (l *leaf) test(b *Batch, out []uint8) {
	v := &b.Vectors[l.column]
	l.match(b.Input, v, out)
	if v.Seen == convert.Good && !l.negate {
		return
	}
	negate, ofNull := bit(l.negate), bit(l.ofNull)
	status := v.Status[:len(out)]
	for i, matched := range out {
		null := status[i] & convert.Null
		out[i] = (matched^negate)&^null | null&ofNull
	}
}

// A junction is an And or an Or.
type junction struct {
	all   bool
	parts []node
}

// join makes one range of two on a column, as BETWEEN gives, and otherwise a junction.
func join(all bool, a, b node) node {
	if a == nil {
		return b
	}
	if both := intersect(a, b); all && both != nil {
		return both
	}
	if j, ok := a.(*junction); ok && j.all == all {
		return &junction{all, append(slices.Clip(j.parts), b)}
	}
	return &junction{all, []node{a, b}}
}

func (j *junction) test(b *Batch, out []uint8) {
	j.parts[0].test(b, out)
	next := b.mask(len(out))
	defer b.release(next)
	for _, part := range j.parts[1:] {
		part.test(b, next)
		next := next[:len(out)]
		if j.all {
			for i := range out {
				out[i] &= next[i]
			}
		} else {
			for i := range out {
				out[i] |= next[i]
			}
		}
	}
}

// bit compiles to code without a branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
