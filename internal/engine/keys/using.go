package keys

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// losesRows says, for the kinds of join whose keys can be pushed, whether each side's unmatched rows are dropped.
var losesRows = map[string][2]bool{
	"INNER": {true, true}, "SEMI": {true, true}, "LEFT": {false, true}, "ANTI": {false, true}, "RIGHT": {true, false},
}

// readUsing marks the leaves themselves, for USING has no condition to add to.
func (s *Sites) readUsing(selection *outline.Select, join *outline.Tables) {
	names := join.Using
	if join.Natural && join.Right.IsLeaf() {
		if right := s.leafOf(selection, join.Right); right != nil {
			names = right.Columns
		}
	}
	for _, name := range names {
		left, _ := s.owner(selection, join.Left, name)
		right, _ := s.owner(selection, join.Right, name)
		if left == nil || right == nil {
			continue
		}
		site := &Site{Op: source.Equal, selection: selection, filters: s.filtersOn(selection, left, name)}
		for i, leaf := range []*Leaf{left, right} {
			site.Sides[i] = s.sideAt(selection, leaf, name)
			site.Sides[i].MayLoseRows = losesRows[join.Kind][i]
		}
		s.List = append(s.List, site)
	}
}

// sideAt returns a side that is marked around a leaf, for one of its columns.
func (s *Sites) sideAt(selection *outline.Select, leaf *Leaf, name string) *Side {
	if len(leaf.taps) == 0 {
		leaf.filters = s.filtersOf(selection, leaf)
	}
	column := leaf.column(name)
	if leaf.taps[column] == nil {
		leaf.taps[column] = s.newTap()
	}
	return &Side{Tap: leaf.taps[column], leaf: leaf, column: column}
}

// filtersOn finds the conditions of WHERE that compare a leaf's column, by its bare name, with literals. No null
// passes one, and none can fail.
func (s *Sites) filtersOn(selection *outline.Select, leaf *Leaf, column string) (filters []outline.Span) {
	isOther := func(term outline.Span) bool {
		first, rest := s.At(term.From), s.Tokens[term.From+1:term.To]
		return !first.IsName() || !strings.EqualFold(first.Text, column) || slices.ContainsFunc(rest, func(t sql.Token) bool {
			return t.Kind != sql.String && t.Kind != sql.Number && t.Kind != sql.Param &&
				!t.IsAny("(", ",", ")", "=", "<>", "!=", "<", "<=", ">", ">=", "NOT", "IN", "LIKE", "BETWEEN", "AND")
		})
	}
	for _, conjunct := range s.Conjuncts(selection.Clauses["WHERE"]) {
		if !slices.ContainsFunc(s.Terms(conjunct), isOther) {
			if owner, _ := s.owner(selection, selection.Tables, column); owner == leaf {
				filters = append(filters, conjunct)
			}
		}
	}
	return filters
}

// owner finds the leaf that one side of a join takes a column from. known says that there is none if it is nil.
func (s *Sites) owner(selection *outline.Select, t *outline.Tables, column string) (leaf *Leaf, known bool) {
	if t.IsLeaf() {
		if leaf = s.leafOf(selection, t); leaf == nil || leaf.column(column) == "" {
			return nil, leaf != nil
		}
		return leaf, true
	}
	if !slices.Contains([]string{"INNER", "CROSS", "LEFT", "SEMI", "ANTI"}, t.Kind) {
		return nil, false
	}
	if leaf, known = s.owner(selection, t.Left, column); leaf != nil || !known || t.Kind == "SEMI" || t.Kind == "ANTI" {
		return leaf, known
	}
	return s.owner(selection, t.Right, column)
}

// filtersOf finds the conditions of WHERE that test one leaf alone, and so could be applied to it beforehand too.
// A leaf's keys are recorded before any join, and DuckDB leaves some filters until after that.
func (s *Sites) filtersOf(selection *outline.Select, leaf *Leaf) (filters []outline.Span) {
	if !selection.Tables.KeepsAsIs(leaf.Span) {
		return nil
	}
	isOther := func(name string) bool {
		if owner, _ := s.owner(selection, selection.Tables, name); owner != nil {
			return owner != leaf
		}
		return !strings.EqualFold(name, leaf.Alias)
	}
	for _, conjunct := range s.Conjuncts(selection.Clauses["WHERE"]) {
		names := s.Mentions(conjunct)
		if names != nil && !slices.ContainsFunc(names, isOther) && s.IsRepeatable(conjunct) {
			filters = append(filters, conjunct)
		}
	}
	return filters
}
