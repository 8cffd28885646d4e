package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/engine/physical"
)

const explainAsJSON = "EXPLAIN (FORMAT json) "

// readPhysicalPlan learns the struct fields, the limit and the destination of each scan.
func (r *Run) readPhysicalPlan() error {
	if r.isStandIn || !r.needs(r.gainsByPhysicalPlan) && (!r.startsOnce() || len(r.joins.pushes) == 0) {
		return nil
	}
	explain := func(acceptsExact bool) error {
		b := r.newBind(explainAsJSON+r.before, r.after)
		b.acceptsExact = acceptsExact
		err := b.readPlan(&b.roots)
		r.physical = b
		return err
	}
	// findTopN wants a plan without the filters that a source can be told exactly. Under a sort they change nothing else.
	if r.mayHaveTopN() && explain(true) == nil && len(r.physical.references) == 1 && r.physical.references[0].isJustSorted() {
		return nil
	}
	return explain(false)
}

func (r *Run) gainsByPhysicalPlan(t *Table) bool {
	return !t.AsSQL && (t.Slow || slices.ContainsFunc(t.Columns.Fields(), hasStruct) || r.mayLimit() || r.has("IN"))
}

// standIn spares readPhysicalPlan its bind. A scan's fields and its limit hold for any plan of the query. Where its
// rows go depends on the order of the joins, and is confirmed once the query has started.
func (r *Run) standIn(trial *bind) {
	if !r.startsOnce() && r.needs(r.gainsByPhysicalPlan) {
		r.physical, r.isStandIn = trial, true
	}
}

// expectedUse is what the plan that runs will do with a table reference, as far as the passes can tell.
func (r *Run) expectedUse(number int) physical.Use {
	use := r.physical.references[number].use
	if r.isStandIn && r.joins.estimates[number] != 0 {
		return use.ReadLast()
	}
	return use
}

// readPlan runs a bind that explains the query, and decodes the answer into a value that holds b.roots.
func (b *bind) readPlan(answer any) error {
	err := b.decode(answer)
	b.findUses()
	return err
}

// findUses tells each table reference what the bind's plan does with it.
func (b *bind) findUses() {
	for i, use := range b.labels.Uses(b.roots, b.texts()) {
		b.references[i].use = use
	}
}
