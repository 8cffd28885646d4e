// Package keys lets a scan be told the values that its column is compared with: a join's keys, or a subquery's
// value. DuckDB's C API has no filters that are filled while a query runs, so the query's text is marked.
//
// A = B becomes A = key(B), which records the values of B. A bind with probe(A) beside it shows the scan that may be told them:
// probe is true, and DuckDB's own filter pushdown carries it to the scan of A only where that scan may drop rows.
package keys

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// A Site is a comparison that a row must pass.
type Site struct {
	// Op compares the first side with the second.
	Op    source.Op
	Sides [2]*Side
	// IsScalar says that one side has a scalar subquery.
	IsScalar bool

	// selection holds a USING or a comparison of two sides, and is nil for IN and BETWEEN. join is the one whose ON does, if any.
	selection *outline.Select
	join      *outline.Tables
	conjunct  outline.Span
	// bound is the other bound of a BETWEEN, which has a say in the type that is compared.
	bound  *Side
	exists *exists
	// filters are the conditions of WHERE on the column of a USING.
	filters []outline.Span
}

// A Side is an expression, a column of the subquery after IN, or a leaf's column that USING names.
type Side struct {
	*duck.Tap
	// MayLoseRows is false if the text alone shows that a scan can't be told the other side's values.
	MayLoseRows bool

	expression outline.Span
	isColumn   bool
	isOuter    bool // in EXISTS, it is a column of the query around
	subquery   outline.Span
	position   int
	width      int
	leaf       *Leaf
	column     string
	origin     *origin // once it has been asked for
}

// A Leaf is a table, a subquery or the like in a FROM clause.
type Leaf struct {
	*outline.Tables
	// Alias qualifies its columns, whether or not one is written.
	Alias   string
	Columns []string
	filters []outline.Span
	// taps go by column. All joins by a column share one, since each tap takes time to plan.
	taps map[string]*duck.Tap
}

func (l *Leaf) column(name string) string {
	if i := slices.IndexFunc(l.Columns, func(c string) bool { return strings.EqualFold(c, name) }); i >= 0 {
		return l.Columns[i]
	}
	return ""
}

// An exists is an EXISTS that can be written as IN. DuckDB would read the query around it first.
type exists struct {
	outline.Comparison
	inner *outline.Select
	sites []*Site
}

// Sites are those of one text.
type Sites struct {
	*outline.Outline
	List []*Site

	describe Describer
	leaves   map[*outline.Tables]*Leaf
	taps     []*duck.Tap
	// within has the EXISTS that each Select is all of.
	within map[*outline.Select]*exists
}

// A Describer gives a leaf's alias, and its columns if it can tell them.
type Describer func(*outline.Select, *outline.Tables) (alias string, columns []string)

// Find finds a text's sites. The result must be closed.
func Find(o *outline.Outline, describe Describer) *Sites {
	s := &Sites{Outline: o, describe: describe, leaves: map[*outline.Tables]*Leaf{}, within: map[*outline.Select]*exists{}}
	for _, selection := range o.Selects {
		if selection.Recursive {
			continue
		}
		selection.Tables.Walk(func(join *outline.Tables) {
			if _, mayPush := losesRows[join.Kind]; mayPush {
				s.readCondition(selection, join, join.On)
				s.readUsing(selection, join)
			}
		})
		s.readCondition(selection, nil, selection.Clauses["WHERE"])
	}
	return s
}

// Close frees the taps.
func (s *Sites) Close() {
	for _, tap := range s.taps {
		tap.Close()
	}
}

func (s *Sites) newSide(side Side) *Side {
	side.Tap = s.newTap()
	return &side
}

func (s *Sites) newTap() *duck.Tap {
	s.taps = append(s.taps, duck.NewTap())
	return s.taps[len(s.taps)-1]
}

func (s *Sites) sideOf(expression outline.Span) *Side {
	isColumn := s.Path(expression) != nil
	return s.newSide(Side{expression: expression, isColumn: isColumn, MayLoseRows: isColumn})
}

var ops = map[string]source.Op{
	"=": source.Equal, "<>": source.NotEqual, "<": source.Less, "<=": source.LessOrEqual, ">": source.Greater, ">=": source.GreaterOrEqual,
}

func (s *Sites) readCondition(selection *outline.Select, join *outline.Tables, condition outline.Span) {
	// The columns of a lone table can be compared only with each other, unless a query around it has some.
	isAlone := selection.Tables != nil && selection.Tables.IsLeaf() && s.At(selection.From).Depth == 0
	for _, conjunct := range s.Conjuncts(condition) {
		switch c, ok := s.Comparison(conjunct); {
		case !ok, isAlone && !s.HasSubquery(conjunct):
		case c.Op == "EXISTS":
			s.readExists(c)
		case c.Op == "IN":
			s.readIn(c)
		case c.Op == "BETWEEN":
			s.readBetween(c)
		case s.IsConstant(c.Left) || s.IsConstant(c.Right) || s.Path(c.Left) == nil && s.Path(c.Right) == nil:
		case c.Op != "<>" || s.HasSubquery(conjunct):
			site := &Site{Op: ops[c.Op], Sides: [2]*Side{s.sideOf(c.Left), s.sideOf(c.Right)}, IsScalar: s.HasSubquery(conjunct), conjunct: conjunct}
			site.selection, site.join, s.List = selection, join, append(s.List, site)
			if e := s.within[selection]; e != nil && join == nil {
				s.correlate(e, site)
			}
		}
	}
}

func (s *Sites) readBetween(c outline.Comparison) {
	isLone := func(bound outline.Span, kind sql.Kind) bool {
		bound = s.Bare(bound)
		return bound.To == bound.From+1 && s.At(bound.From).Kind == kind
	}
	if s.Path(c.Left) == nil || c.Upper.IsEmpty() || isLone(c.Right, sql.Param) || isLone(c.Upper, sql.Param) || s.IsConstant(c.Right) && s.IsConstant(c.Upper) {
		return
	}
	var bounds [2]*Side
	for i, bound := range []outline.Span{c.Right, c.Upper} {
		if !isLone(bound, sql.String) { // which takes the column's type, but not once it is in a call
			bounds[i] = s.newSide(Side{expression: bound})
		}
	}
	for i, op := range []source.Op{source.GreaterOrEqual, source.LessOrEqual} {
		if b := bounds[i]; b != nil && !s.IsConstant(b.expression) {
			s.List = append(s.List, &Site{Op: op, Sides: [2]*Side{s.sideOf(c.Left), b}, IsScalar: s.HasSubquery(b.expression), conjunct: c.Span, bound: bounds[1-i]})
		}
	}
}

func (s *Sites) readIn(c outline.Comparison) {
	if !s.IsSubquery(c.Right) {
		return
	}
	columns := []outline.Span{c.Left}
	if row := s.Bare(c.Left); s.At(row.From).Is("(") && s.Group(row.From) == row && !s.IsSubquery(row) {
		columns = s.Outline.List(row.Inside())
	}
	for i, column := range columns {
		if !s.IsConstant(column) {
			inner := s.newSide(Side{subquery: c.Right, position: i, width: len(columns), MayLoseRows: true})
			s.List = append(s.List, &Site{Op: source.Equal, Sides: [2]*Side{s.sideOf(column), inner}, conjunct: c.Span})
		}
	}
}

// readExists notes a subquery that only filters its tables. Its own conditions are read later.
func (s *Sites) readExists(c outline.Comparison) {
	inner := s.Around(c.Right.From + 1)
	if inner == nil || inner.Span != c.Right.Inside() || inner.Tables == nil {
		return
	}
	for clause := range inner.Clauses {
		if clause != "SELECT" && clause != "FROM" && clause != "WHERE" {
			return
		}
	}
	list := inner.Clauses["SELECT"]
	isPlain := func(t sql.Token) bool { return t.Kind != sql.Param && (t.Kind != sql.Symbol || t.IsAny("*", ".", ",")) }
	for _, token := range s.Tokens[list.From:list.To] {
		if !isPlain(token) {
			return // it may aggregate
		}
	}
	if list.IsEmpty() || s.At(inner.From).Is("SELECT") {
		s.within[inner] = &exists{Comparison: c, inner: inner}
	}
}

// correlate adds a site to an EXISTS if it equates a column of the subquery's with one from outside.
func (s *Sites) correlate(e *exists, site *Site) {
	if site.Op != source.Equal || !site.Sides[0].isColumn || !site.Sides[1].isColumn {
		return
	}
	var isInner [2]bool
	known := true
	e.inner.Tables.Walk(func(t *outline.Tables) {
		if !t.IsLeaf() {
			return
		}
		leaf := s.leafOf(e.inner, t)
		known = known && leaf != nil
		for i, side := range site.Sides {
			first := s.Path(side.expression)[0]
			isInner[i] = isInner[i] || known && (strings.EqualFold(first, leaf.Alias) || leaf.column(first) != "")
		}
	})
	if !known || isInner[0] == isInner[1] {
		return
	}
	if isInner[0] {
		site.Sides[0], site.Sides[1] = site.Sides[1], site.Sides[0]
	}
	// An alias in the select list would hide a column of the query around.
	list, name := e.inner.Clauses["SELECT"], s.Path(site.Sides[0].expression)[0]
	if !slices.ContainsFunc(s.Tokens[list.From:list.To], func(t sql.Token) bool { return strings.EqualFold(t.Text, name) }) {
		site.Sides[0].isOuter, site.exists, e.sites = true, e, append(e.sites, site)
	}
}

func (s *Sites) leafOf(selection *outline.Select, t *outline.Tables) *Leaf {
	leaf, ok := s.leaves[t]
	if !ok {
		if alias, columns := s.describe(selection, t); columns != nil {
			leaf = &Leaf{Tables: t, Alias: alias, Columns: columns, taps: map[string]*duck.Tap{}}
		}
		s.leaves[t] = leaf
	}
	return leaf
}
