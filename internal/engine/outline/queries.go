package outline

import (
	"slices"
	"strings"
)

// Only returns the Select that is all of a query but for its CTEs, or nil.
func (o *Outline) Only(query Span) *Select {
	for _, s := range o.Selects {
		if s.To == query.To && (s.From == query.From || slices.Contains(s.with, Span{query.From, s.From})) {
			return s
		}
	}
	return nil
}

// QueryOf returns the query of a leaf of s that is a subquery or a CTE. It is empty for any other, and for a CTE that
// may be recursive or renames its columns.
func (o *Outline) QueryOf(s *Select, leaf *Tables) Span {
	if group := o.Group(leaf.From); o.IsSubquery(group) {
		return group.Inside()
	}
	for _, with := range slices.Backward(s.with) {
		if leaf.Name == "" || o.At(with.From+1).Is("RECURSIVE") {
			break
		}
		for _, cte := range o.List(Span{with.From + 1, with.To}) {
			if !strings.EqualFold(o.At(cte.From).Text, leaf.Name) {
				continue
			}
			for i := range o.top(cte) {
				if o.At(i).Is("(") && o.At(cte.From+1).Is("AS") {
					return o.Group(i).Inside()
				}
			}
			return Span{}
		}
	}
	return Span{}
}

// BareLimits returns the keywords that start a LIMIT or a FETCH with no OFFSET beside it.
func (o *Outline) BareLimits() []Span { return o.bareLimits(Span{0, len(o.Tokens)}) }

func (o *Outline) bareLimits(level Span) (limits []Span) {
	var own []Span
	hasOffset := false
	for i := range o.top(level) {
		switch group := o.Group(i); {
		case group.To > i+1:
			limits = append(limits, o.bareLimits(group.Inside())...)
		case o.IsKeyword(i, "OFFSET"):
			hasOffset = true
		case o.IsKeyword(i, "LIMIT"), o.IsKeyword(i, "FETCH") && o.At(i+1).IsAny("FIRST", "NEXT"):
			own = append(own, group)
		}
	}
	if hasOffset {
		return limits
	}
	return append(limits, own...)
}
