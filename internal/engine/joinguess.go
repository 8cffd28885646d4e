package engine

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// A local file's keys don't change the order of the joins. So they need no trial: the text is marked for every
// direction that might pay, and the plan that DuckDB makes of it picks among them.

// A guess has the tables of its sides, where the text shows them.
type guess struct {
	keys.Guess
	to, from *Table
}

// guessPushes reports whether the query can do without a trial.
func (r *Run) guessPushes() bool {
	most := slices.MaxFunc(r.tables, func(a, b *Table) int { return a.Policy.MaxKeys - b.Policy.MaxKeys }).Policy.MaxKeys
	maySkim := r.maySkim()
	var pushes []*push
	for _, t := range r.joins.texts {
		guesses, ok := r.guessesIn(t)
		if !ok {
			return false
		}
		for _, g := range r.promising(t, slices.Clone(guesses)) {
			p, ok := r.joins.sites[t.query].KeepingOrder(g.Push)
			if !ok || p.IsAtLeaf() && r.mayHideFilter(g, guesses) {
				return false
			}
			pushes = append(pushes, &push{Push: p, query: t.query, most: most, hidesNothing: !maySkim || g.from != nil && !g.from.isSkimmed()})
		}
	}
	r.joins.pushes, r.joins.isGuess = pushes, pushes != nil
	return true
}

// mayHideFilter reports whether marks around a subquery or a view could keep its filter on the key from a table
// further along a chain of joins, which may be read before it has keys.
func (r *Run) mayHideFilter(g guess, all []guess) bool {
	goesOn := func(next guess) bool {
		return next.FromLeaf == g.ToLeaf && next.FromColumn == g.ToColumn && next.ToLeaf != g.FromLeaf
	}
	if g.from != nil || !slices.ContainsFunc(all, goesOn) {
		return false
	}
	isKey := func(name string) bool { return strings.EqualFold(name, g.FromColumn) }
	for _, t := range r.joins.texts {
		for _, s := range t.Selects {
			if s != g.Select && slices.ContainsFunc(slices.Concat(t.Paths(s.Clauses["WHERE"])...), isKey) {
				return true
			}
		}
	}
	return false
}

// guessesIn returns those that may lead to a table that takes keys, and is read late enough.
func (r *Run) guessesIn(t outlined) (guesses []guess, ok bool) {
	all, ok := r.joins.sites[t.query].Guesses()
	for _, g := range all {
		to, mayBeTable := r.tableIn(t, g.Select, g.ToLeaf)
		from, _ := r.tableIn(t, g.Select, g.FromLeaf)
		switch isOn := g.IsScalar && r.Pushes.Subqueries || !g.IsScalar && r.Pushes.JoinKeys; {
		case !mayBeTable, to != nil && r.whyNoKeys(to) != "":
		case to != nil && !g.ToLeaf.Renames && to.ignoresKeysOf(g.ToColumn):
		case to == nil && slices.ContainsFunc(r.tables, (*Table).skipsFiles), to != nil && to.AsSQL, !isOn:
			return nil, false // the trial shows which tables to lend, and what EXPLAIN should say
		case to == nil || from == nil || !r.isFarSmaller(to, from):
			guesses = append(guesses, guess{g, to, from})
		}
	}
	return guesses, ok
}

// promising leaves out, from a join of many tables, the keys of one that is about as large as their target, and that
// neither a filter nor other keys make smaller. They take time to plan and to record, and seldom drop a row.
func (r *Run) promising(t outlined, guesses []guess) (kept []guess) {
	isPromising := func(g guess) bool {
		isNarrowed := func(other guess) bool {
			return other.Site != g.Site && (other.ToLeaf == g.FromLeaf || other.ToLeaf == nil)
		}
		if g.to == nil || g.from == nil || g.IsFromFiltered || t.query.isView || g.Select.Tables.Leaves() < 3 || r.isUnadvised() {
			return true
		}
		_, isKnown := r.estimateOf(g.from)
		return !isKnown || r.isFarSmaller(g.from, g.to) || slices.ContainsFunc(kept, isNarrowed)
	}
	for {
		i := slices.IndexFunc(guesses, isPromising)
		if i < 0 {
			break
		}
		kept, guesses = append(kept, guesses[i]), slices.Delete(guesses, i, i+1)
	}
	for _, g := range guesses {
		r.joins.unpromising[g.to] = true
	}
	return kept
}

// tableIn returns the table that a leaf names, and whether it is one or may pass on the rows of some. The leaf may be nil.
func (r *Run) tableIn(t outlined, s *outline.Select, leaf *outline.Tables) (table *Table, mayBe bool) {
	if leaf == nil {
		return nil, true
	}
	if _, relation := r.tableOf(t, leaf); relation != nil {
		return relation.Table, relation.Table != nil || relation.View != nil
	}
	if inner := t.Only(t.QueryOf(s, leaf)); inner != nil && (!inner.Clauses["GROUP"].IsEmpty() || !inner.Clauses["LIMIT"].IsEmpty()) {
		return nil, false
	}
	return nil, slices.ContainsFunc(t.TableNames(), func(name sql.TableName) bool {
		return leaf.From <= name.First && name.First < leaf.To && !name.IsCall
	})
}

// isSkimmed reports whether DuckDB reads the table by itself, and could save much by skipping parts of it.
func (t *Table) isSkimmed() bool { return t.AsSQL && !t.isSmall() }

// maySkim reports whether any table is skimmed, or a text calls what may be one of DuckDB's own readers.
func (r *Run) maySkim() bool {
	isCall := func(name sql.TableName) bool {
		return name.IsCall && !slices.Contains(rowMakers, strings.ToLower(name.Name))
	}
	return slices.ContainsFunc(r.tables, (*Table).isSkimmed) ||
		slices.ContainsFunc(r.texts(), func(t *sql.Text) bool { return slices.ContainsFunc(t.TableNames(), isCall) })
}

// isFarSmaller reports whether DuckDB will read a table before another, even if only the other has a filter.
func (r *Run) isFarSmaller(t, other *Table) bool {
	rows, known := r.estimateOf(t)
	otherRows, isOtherKnown := r.estimateOf(other)
	if sized, ok := other.Table.(scan.SizedTable); ok && other.AsSQL {
		otherRows, isOtherKnown = sized.Bytes()/int64(max(other.Columns.NumFields(), 1)), true // at a byte a value
	}
	return known && isOtherKnown && rows < otherRows/filterShare
}

// settleGuesses gives each push its targets and its cast, and reports whether the marks suit the types.
func (b *bind) settleGuesses() (suit bool) {
	j := &b.joins
	suit, j.isGuess = true, false
	for _, p := range j.pushes {
		d := b.direction(p.query, p.Push)
		suit, p.Push = suit && d.typesAgree && d.Push == p.Push, d.Push
		p.aimAt(d.viable)
	}
	return suit
}

// isHarmless reports whether a push's marks can stay though it has no targets, since they don't slow the query.
func (b *bind) isHarmless(p *push) bool {
	return p.hidesNothing && !physical.Shows(b.roots, duck.ProbeFunction+"('"+p.To.Handle)
}
