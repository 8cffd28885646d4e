package keys

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/source"
)

// An origin is where the text shows a side to come from.
type origin struct {
	// leaf is nil if that isn't known. path starts at its column, and is in lower case.
	leaf *outline.Tables
	path string
	// isOuter says that it is a column of a query around the site's.
	isOuter bool
}

func (o origin) column() string {
	column, _, _ := strings.Cut(o.path, "\x00")
	return column
}

// Giver is the same for the pushes whose keys the text shows to come from one leaf or one subquery.
func (s *Sites) Giver(p Push) any {
	if !p.From.subquery.IsEmpty() {
		return p.From.subquery
	} else if p.IsAtLeaf() {
		return p.From.leaf.Tables
	}
	if paths := s.Paths(p.From.expression); paths != nil && p.selection != nil {
		if leaf := s.findOrigin(p.Site, paths[0]).leaf; leaf != nil {
			return leaf
		}
	}
	return p.From
}

func (s *Sites) originOf(site *Site, side *Side) origin {
	if side.leaf != nil {
		return origin{leaf: side.leaf.Tables, path: strings.ToLower(side.column)}
	} else if side.origin == nil {
		side.origin = new(s.findOrigin(site, s.Path(side.expression)))
	}
	return *side.origin
}

func (s *Sites) findOrigin(site *Site, path []string) (found origin) {
	scope := []*outline.Tables{site.selection.Tables}
	if site.join != nil {
		scope = []*outline.Tables{site.join.Left, site.join.Right}
	}
	if path == nil || scope[0] == nil {
		return origin{}
	}
	var named []*outline.Tables
	for _, tables := range scope {
		tables.Walk(func(t *outline.Tables) {
			if len(path) > 1 && t.IsLeaf() && strings.EqualFold(path[0], s.aliasOf(site.selection, t)) {
				named = append(named, t)
			}
		})
	}
	if named != nil {
		if found.path = strings.ToLower(strings.Join(path[1:], "\x00")); len(named) == 1 {
			found.leaf = named[0]
		}
		return found
	}
	found.path = strings.ToLower(strings.Join(path, "\x00"))
	for _, tables := range scope {
		if owner, known := s.owner(site.selection, tables, path[0]); owner != nil {
			found.leaf = owner.Tables
			return found
		} else if !known {
			return found
		}
	}
	found.isOuter = s.At(site.selection.From).Depth > 0
	return found
}

func (s *Sites) aliasOf(selection *outline.Select, t *outline.Tables) string {
	if t.Alias == "" && t.Name != "" {
		if leaf := s.leafOf(selection, t); leaf != nil {
			return leaf.Alias
		}
	}
	return cmp.Or(t.Alias, t.Name)
}

// KeepingOrder returns a push whose marks don't mislead DuckDB about the best order of the joins, if there is one.
// DuckDB estimates equalities of bare columns together if they share a column or a pair of tables, and
// may be off by thousands of times if a call hides one. The keys of those are recorded at their leaf, as for USING.
func (s *Sites) KeepingOrder(p Push) (_ Push, ok bool) {
	if p.IsAtLeaf() || p.exists != nil || !s.isEntangled(p.Site) {
		return p, true
	}
	from := s.originOf(p.Site, p.From)
	if from.leaf == nil || p.cast != "" {
		return p, false
	}
	leaf := s.leafOf(p.selection, from.leaf)
	if leaf == nil || leaf.column(from.path) == "" {
		return p, false
	}
	p.From = s.sideAt(p.selection, leaf, from.path)
	return p, true
}

func (s *Sites) isEntangled(site *Site) bool {
	if !site.equatesColumns() || site.selection.Tables == nil || site.selection.Tables.Leaves() < 3 {
		return false
	}
	a, b := s.originOf(site, site.Sides[0]), s.originOf(site, site.Sides[1])
	maySame := func(x, y origin) bool { return x.leaf == y.leaf || x.leaf == nil || y.leaf == nil }
	return slices.ContainsFunc(s.List, func(other *Site) bool {
		if other == site || other.selection != site.selection || !other.equatesColumns() {
			return false
		}
		c, d := s.originOf(other, other.Sides[0]), s.originOf(other, other.Sides[1])
		isShared := func(x origin) bool { return x.path == a.path && maySame(x, a) || x.path == b.path && maySame(x, b) }
		return isShared(c) || isShared(d) || maySame(a, c) && maySame(b, d) || maySame(a, d) && maySame(b, c)
	})
}

func (s *Site) equatesColumns() bool {
	isColumn := func(side *Side) bool { return side.isColumn || side.leaf != nil }
	return s.selection != nil && s.Op == source.Equal && isColumn(s.Sides[0]) && isColumn(s.Sides[1])
}
