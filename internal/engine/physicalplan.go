package engine

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

const explainAsJSON = "EXPLAIN (FORMAT json) "

// readPhysicalPlan learns the struct fields, the limit and the destination of each scan.
func (r *Run) readPhysicalPlan() error {
	if r.isStandIn || !r.needs(r.gainsByPhysicalPlan()) && (!r.startsOnce() || len(r.joins.pushes) == 0) {
		return nil
	}
	explain := func(triesTopN bool) error {
		b := r.newBind(explainAsJSON+r.before, r.after)
		b.triesTopN = triesTopN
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

// gainsByPhysicalPlan returns a test of the tables, for which it reads the texts just once.
func (r *Run) gainsByPhysicalPlan() func(*Table) bool {
	anyMay := r.mayLimit() || r.has("IN")
	return func(t *Table) bool {
		return !t.AsSQL && (anyMay || t.Slow || slices.ContainsFunc(t.Columns.Fields(), hasStruct))
	}
}

// expectedUse is what the plan that runs will do with a table reference, as far as the passes can tell.
func (r *Run) expectedUse(number int) physical.Use {
	use := r.physical.references[number].useWithFilters()
	if r.isStandIn && r.joins.estimates[number] != 0 {
		return use.ReadLast()
	}
	return use
}

// useWithFilters allows for the filters that the scan accepted, which the plan that runs will check.
func (ref *reference) useWithFilters() physical.Use {
	use := ref.use
	if !ref.acceptsExact() || ref.aggregation != nil {
		return use
	}
	use.Paths, use.Limit = maps.Clone(use.Paths), scan.NoLimit
	for _, b := range ref.bindings {
		for _, path := range (source.Filter{Op: source.And, Children: b.filters}).Paths() {
			column := ref.table.Columns.FieldIndices(path[0])[0] + 1
			if !slices.ContainsFunc(use.Paths[column], func(read []string) bool { return slices.Equal(read, path) }) {
				use.Paths[column] = append(slices.Clip(use.Paths[column]), path)
			}
		}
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
