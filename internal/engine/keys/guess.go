package keys

import "github.com/sluice/sluice/internal/engine/outline"

// A Guess is a push that the text allows. Only a bind can tell its types, and whether it reaches a scan.
type Guess struct {
	Push
	Select *outline.Select
	// ToLeaf and FromLeaf are those of Select that the sides are columns of, or nil if the text doesn't show that.
	ToLeaf, FromLeaf *outline.Tables
}

// Guesses may have both directions of a site, and the text can be marked for all of them at once. ok is
// false if the marks of some site depend on its types.
func (s *Sites) Guesses() (guesses []Guess, ok bool) {
	for _, site := range s.List {
		if site.selection == nil || site.exists != nil || site.filters != nil {
			return nil, false
		}
		for i, side := range site.Sides {
			to, from := s.originOf(site, side), s.originOf(site, site.Sides[1-i])
			if side.MayLoseRows && !to.isOuter && !site.keepsUnmatched(to.leaf) {
				guesses = append(guesses, Guess{site.Toward(i), site.selection, to.leaf, from.leaf})
			}
		}
	}
	return guesses, true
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
