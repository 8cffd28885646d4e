package keys

import (
	"slices"

	"github.com/sluice/sluice/internal/engine/outline"
)

// A Guess is a push that the text allows. Only a bind can tell its types, and whether it reaches a scan.
type Guess struct {
	Push
	Select *outline.Select
	// ToLeaf and FromLeaf are those of Select that the sides are columns of, or nil if the text doesn't show that.
	ToLeaf, FromLeaf *outline.Tables
	// ToColumn and FromColumn are the sides' names within those leaves, in lower case.
	ToColumn, FromColumn string
	// IsFromFiltered says that some condition other than a site's may drop rows of FromLeaf.
	IsFromFiltered bool
}

// Guesses may have both directions of a site, and the text can be marked for all of them at once. ok is
// false if the marks of some site depend on its types.
func (s *Sites) Guesses() (guesses []Guess, ok bool) {
	filtered := map[*outline.Select]map[*outline.Tables]bool{}
	for _, site := range s.List {
		if site.selection == nil || site.exists != nil || site.filters != nil {
			return nil, false
		}
		if filtered[site.selection] == nil {
			filtered[site.selection] = s.filteredLeaves(site.selection)
		}
		isFiltered := filtered[site.selection]
		for i, side := range site.Sides {
			to, from := s.originOf(site, side), s.originOf(site, site.Sides[1-i])
			if side.MayLoseRows && !to.isOuter && !site.keepsUnmatched(to.leaf) {
				guesses = append(guesses, Guess{site.Toward(i), site.selection, to.leaf, from.leaf, to.column(), from.column(), isFiltered[from.leaf] || isFiltered[nil]})
			}
		}
	}
	return guesses, true
}

// filteredLeaves has nil if any may be.
func (s *Sites) filteredLeaves(selection *outline.Select) map[*outline.Tables]bool {
	filtered := map[*outline.Tables]bool{nil: s.At(selection.From).Depth > 0} // by the query around
	conjuncts := s.Conjuncts(selection.Clauses["WHERE"])
	selection.Tables.Walk(func(join *outline.Tables) { conjuncts = append(conjuncts, s.Conjuncts(join.On)...) })
	for _, conjunct := range conjuncts {
		if slices.ContainsFunc(s.List, func(site *Site) bool { return site.conjunct == conjunct && site.equatesColumns() }) {
			continue
		}
		for _, path := range s.Paths(conjunct) {
			filtered[s.findOrigin(&Site{selection: selection}, path).leaf] = true
		}
	}
	return filtered
}

// InOuterJoin reports whether the site is in the ON of a join that keeps some side's rows without a match.
func (s *Site) InOuterJoin() bool {
	return s.join != nil && losesRows[s.join.Kind] != [2]bool{true, true}
}

// keepsUnmatched reports whether the site is in the ON of a join that keeps a leaf's rows without a match.
func (s *Site) keepsUnmatched(leaf *outline.Tables) bool {
	if s.join == nil || leaf == nil {
		return false
	} else if leaf.From >= s.join.Right.From {
		return !losesRows[s.join.Kind][1]
	}
	return !losesRows[s.join.Kind][0]
}
