package shred

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/column/filter"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/source"
)

// A step is the filters on one set of leaves, which are the table's columns or fields of its structs.
type step struct {
	*filter.Step
	// rough, unless it is nil, drops only rows that the step would, and can test strings that still have
	// their short escapes. So only the few that pass it are unescaped.
	rough *filter.Step
	cost  float64
}

// flatten gives each leaf of a filter a path of one name.
func flatten(f source.Filter) source.Filter {
	if f.Children = slices.Clone(f.Children); len(f.Path) > 0 {
		f.Path = []string{strings.Join(f.Path, "\x00")}
	}
	for i, child := range f.Children {
		f.Children[i] = flatten(child)
	}
	return f
}

// CanFilter reports whether a shredder can run a filter on these columns.
func CanFilter(fields []arrow.Field, f source.Filter) bool {
	_, refused := filter.Plan([]source.Filter{flatten(f)}, func(path string) (int, bool) {
		var t arrow.DataType = arrow.StructOf(fields...)
		for name := range strings.SplitSeq(path, "\x00") {
			holder, ok := t.(*arrow.StructType)
			if !ok {
				return 0, false
			}
			field, ok := holder.FieldByName(name)
			if t = field.Type; !ok {
				return 0, false
			}
		}
		return 0, convert.KindOf(t) != convert.Unsupported && t.ID() != arrow.NULL
	})
	return len(refused) == 0
}

// ignoresEscapes reports whether a filter is true of a string as it is written whenever it is of its value.
func ignoresEscapes(f source.Filter) bool {
	switch f.Op {
	case source.Equal, source.In, source.StartsWith, source.EndsWith, source.Contains:
		return !slices.ContainsFunc(f.Values, func(value any) bool {
			text, ok := value.(string)
			return !ok || strings.ContainsAny(text, tape.ShortEscapes)
		})
	}
	return false
}

func (s *Shredder) planFilters() {
	number := func(path string) (int, bool) {
		c := s.root
		for name := range strings.SplitSeq(path, "\x00") {
			i := slices.IndexFunc(c.children, func(child *column) bool { return child.Name == name })
			if i < 0 {
				return 0, false
			}
			c = c.children[i]
		}
		if !slices.Contains(s.tested, c) {
			s.tested = append(s.tested, c)
		}
		return slices.Index(s.tested, c), true
	}
	var all, rough []source.Filter
	for _, f := range s.Filters {
		if all = append(all, flatten(f)); ignoresEscapes(f) {
			rough = append(rough, flatten(f))
		}
	}
	steps, _ := filter.Plan(all, number)
	roughSteps, _ := filter.Plan(rough, number)
	s.batch.Vectors = make([]convert.Vector, len(s.tested))
	for n, c := range s.tested {
		c.vector, c.mayPostpone = &s.batch.Vectors[n], false
	}
	for _, exact := range steps {
		next := step{Step: exact}
		if i := slices.IndexFunc(roughSteps, func(r *filter.Step) bool { return slices.Equal(r.Columns, exact.Columns) }); i >= 0 {
			next.rough = roughSteps[i]
		}
		for _, n := range exact.Columns {
			next.cost += s.tested[n].converter.Cost()
		}
		s.steps = append(s.steps, next)
	}
	slices.SortStableFunc(s.steps, func(a, b step) int { return cmp.Compare(a.cost, b.cost) })
}

// Filter drops the rows that fail the filters, but none for which a filter's own value is bad.
func (s *Shredder) Filter() {
	before := len(s.rows)
	defer func() { s.isSelective = 4*len(s.rows) < before }()
	for _, step := range s.steps {
		if c := s.tested[step.Columns[0]]; step.rough != nil && !c.loaded {
			c.chosen = s.rows
			if c.loaded = !s.convert(c, true); !c.loaded {
				s.apply(step.rough)
			}
		}
		for _, n := range step.Columns {
			s.load(s.tested[n], s.rows)
		}
		s.apply(step.Step)
	}
}

func (s *Shredder) apply(step *filter.Step) {
	if len(s.rows) == 0 {
		return
	}
	s.batch.Input = s.input()
	if s.places = step.Keep(&s.batch, len(s.rows), s.places); len(s.places) == len(s.rows) {
		return
	}
	for i, place := range s.places {
		s.rows[i] = s.rows[place]
	}
	s.rows = s.rows[:len(s.places)]
	for _, c := range s.tested {
		if c.loaded {
			c.vector.Take(s.places)
		}
	}
}
