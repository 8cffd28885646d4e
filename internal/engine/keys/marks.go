package keys

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
	"github.com/sluice/sluice/source"
)

// A Push is a site in one direction: the scans of one side are told the values of the other.
type Push struct {
	*Site
	To, From *Side
	// Op compares To with From.
	Op source.Op
	// cast is the type that DuckDB gives From in order to compare it, if the key must be recorded after that.
	cast string
}

var mirrored = map[source.Op]source.Op{
	source.Less: source.Greater, source.LessOrEqual: source.GreaterOrEqual, source.Greater: source.Less, source.GreaterOrEqual: source.LessOrEqual,
}

// Toward returns the push to one side.
func (s *Site) Toward(side int) Push {
	p := Push{Site: s, To: s.Sides[side], From: s.Sides[1-side], Op: s.Op}
	if side == 1 {
		p.Op = cmp.Or(mirrored[s.Op], s.Op)
	}
	return p
}

// Typed follows a bind that showed the types of both sides. It adds the cast that they need, and reports whether they allow the push.
func (p Push) Typed() (_ Push, ok bool) {
	how := comparing(p.To.Type, p.From.Type)
	// IN, unlike =, casts its subquery's times as if the zone were UTC.
	castsOtherwise := func(other *Site) bool { return comparing(other.Sides[0].Type, other.Sides[1].Type) != exactly }
	switch {
	case p.InExists() && slices.ContainsFunc(p.exists.sites, castsOtherwise),
		how == asColumn && !p.From.subquery.IsEmpty() && p.To.Type.Name == "TIMESTAMP WITH TIME ZONE",
		how == asColumn && p.IsAtLeaf(): // the cast would show in the leaf's column
		return p, false
	case how == asColumn:
		p.cast = p.To.Type.Name
	}
	if p.bound != nil {
		other := comparing(p.To.Type, p.bound.Type)
		return p, how != inexactly && (other == exactly || other == asColumn)
	}
	return p, how != inexactly
}

// InExists reports whether the push turns an EXISTS into IN.
func (p Push) InExists() bool { return p.To.isOuter }

// IsAtLeaf reports whether its keys are recorded in a query around their leaf.
func (p Push) IsAtLeaf() bool { return p.From.leaf != nil }

// A marking gathers edits. Where several fall at one place, those of probes come first.
type marking struct {
	*Sites
	probes, edits []sql.Edit
	wraps         []*wrap
}

// A wrap is a query around a leaf, or around the subquery after IN.
type wrap struct {
	*Side
	conditions []string
	keys       []Push
}

func (w *wrap) require(condition string) {
	if !slices.Contains(w.conditions, condition) {
		w.conditions = append(w.conditions, condition)
	}
}

// Trial returns the edits with which a bind shows the type of every side, and the scans that each comes from.
// They keep the query's meaning, so that a scan that its probe reaches may drop rows in the query itself.
func (s *Sites) Trial() []sql.Edit {
	m := marking{Sites: s}
	tapped, mayLose := map[*duck.Tap]bool{}, map[*duck.Tap]bool{}
	for _, site := range s.List {
		for _, side := range site.Sides {
			mayLose[side.Tap] = mayLose[side.Tap] || side.MayLoseRows
		}
	}
	for _, site := range s.List {
		for _, side := range append(site.Sides[:], site.bound) {
			if side == nil || tapped[side.Tap] {
				continue
			}
			switch tapped[side.Tap] = true; {
			case mayLose[side.Tap]:
				m.probe(site, side)
			case side.leaf != nil:
				m.wrapOf(side).require(side.NullProbe(side.name()))
			default:
				m.key(Push{From: side})
			}
		}
	}
	return m.finish()
}

// Marks returns the edits that make those of the pushes that are this text's. They need probes only if no bind has shown their scans.
func (s *Sites) Marks(pushes []Push, withProbes bool) []sql.Edit {
	pushes = slices.DeleteFunc(slices.Clone(pushes), func(p Push) bool { return !slices.Contains(s.List, p.Site) })
	m := marking{Sites: s}
	rewritten := map[*exists]bool{}
	for _, p := range pushes {
		if p.InExists() && !rewritten[p.exists] {
			rewritten[p.exists] = true
			m.existsAsIn(p.exists, pushes)
		}
	}
	for _, p := range pushes {
		if !rewritten[p.exists] {
			if withProbes {
				m.probe(p.Site, p.To)
			}
			m.key(p)
		}
	}
	for _, site := range s.List {
		m.copyFilters(site)
	}
	return m.finish()
}

// copyFilters gives the right leaf of a USING the filters that DuckDB applies only to the left one.
func (m *marking) copyFilters(site *Site) {
	left, right := site.Sides[0], site.Sides[1]
	if right.MayLoseRows && left.Type == right.Type && comparing(left.Type, right.Type) == exactly {
		m.filter(right, site.filters)
	}
}

func (m *marking) filter(side *Side, conditions []outline.Span) {
	for _, condition := range conditions {
		m.wrapOf(side).require("(" + m.Source(condition) + ")")
	}
}

func (m *marking) probe(site *Site, side *Side) {
	if side.expression.IsEmpty() {
		m.wrapOf(side).require(side.Probe(side.name()))
		return
	}
	conjunct := site.conjunct
	if side.isOuter {
		conjunct = site.exists.Span
	}
	m.probes = append(m.probes, m.Before(conjunct, side.Probe(m.Source(side.expression))+" AND"))
}

func (m *marking) key(p Push) {
	if p.From.expression.IsEmpty() {
		w := m.wrapOf(p.From)
		if p.IsAtLeaf() {
			m.filter(p.From, p.From.leaf.filters)
		}
		if !slices.ContainsFunc(w.keys, func(other Push) bool { return other.From.Tap == p.From.Tap }) {
			w.keys = append(w.keys, p)
		}
		return
	}
	before, after := p.around()
	m.edits = append(m.edits, m.Before(p.From.expression, before), m.After(p.From.expression, after))
}

func (p Push) around() (before, after string) {
	before, after = p.From.Key()
	if p.cast != "" {
		return before + "CAST(", " AS " + p.cast + ")" + after
	}
	return before, after
}

// selected is the key as an item of a select list. A plan shows its alias in place of its expression.
func (p Push) selected(expression string) string {
	before, after := p.around()
	return before + expression + after + " AS " + p.From.Handle
}

func (s *Side) name() string {
	if s.leaf != nil {
		return quote.Ident(s.column)
	}
	return positionName(s.position)
}

func positionName(i int) string { return fmt.Sprintf(`"column %d"`, i+1) }

func (m *marking) wrapOf(side *Side) *wrap {
	i := slices.IndexFunc(m.wraps, func(w *wrap) bool { return w.leaf == side.leaf && w.subquery == side.subquery })
	if i < 0 {
		i, m.wraps = len(m.wraps), append(m.wraps, &wrap{Side: side})
	}
	return m.wraps[i]
}

func (m *marking) finish() []sql.Edit {
	for _, w := range m.wraps {
		after, span, alias := "", w.subquery, ""
		if w.leaf != nil {
			span, alias = w.leaf.Span, w.leaf.Alias
		} else {
			names := make([]string, w.width)
			for i := range names {
				names[i] = positionName(i)
			}
			after = "q(" + strings.Join(names, ", ") + ")"
		}
		if w.conditions != nil {
			after += " WHERE " + strings.Join(w.conditions, " AND ")
		}
		before := "(FROM"
		var handles, replaced, selected []string
		for _, p := range w.keys {
			handles, replaced = append(handles, p.From.Handle), append(replaced, p.From.Handle+" AS "+p.From.name())
			selected = append(selected, p.selected(p.From.name()))
		}
		if after += ")"; w.keys != nil {
			before = fmt.Sprintf("(SELECT * EXCLUDE (%s) REPLACE (%s) FROM (SELECT *, %s FROM", strings.Join(handles, ", "), strings.Join(replaced, ", "), strings.Join(selected, ", "))
			after += ")"
		}
		if alias != "" {
			after += " " + quote.Ident(alias)
		}
		m.edits = append(m.edits, m.Before(span, before), m.After(span, after))
	}
	return append(m.probes, m.edits...)
}

// existsAsIn writes EXISTS (FROM t WHERE t.b = a AND c) as a IN (SELECT t.b FROM t WHERE true AND c).
func (m *marking) existsAsIn(e *exists, pushes []Push) {
	var outer, inner []string
	for _, site := range e.sites {
		column := m.Source(site.Sides[1].expression)
		if i := slices.IndexFunc(pushes, func(p Push) bool { return p.To == site.Sides[0] }); i >= 0 {
			column = pushes[i].selected(column)
		}
		outer, inner = append(outer, m.Source(site.Sides[0].expression)), append(inner, column)
		m.edits = append(m.edits, m.Replace(site.conjunct, "true"))
	}
	head := outline.Span{From: e.From, To: e.inner.Clauses["FROM"].From - 1}
	m.edits = append(m.edits, m.Replace(head, "("+strings.Join(outer, ", ")+") IN (SELECT "+strings.Join(inner, ", ")))
}
