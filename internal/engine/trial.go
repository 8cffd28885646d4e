package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/source"
)

// try reads the plan of the query with some edits, which may be nil, and with a probe on both sides of each comparison that
// findSites has found. One such trial serves the aggregates, the join keys and, where it can, readPhysicalPlan. If it fails,
// r.trial is nil, and the query's own bind says why.
func (r *Run) try(texts outlines, edits map[*query][]sql.Edit) {
	r.forgetTrial()
	texts.edit(func(t outlined) []sql.Edit { return append(r.joins.trialEdits(t), edits[t.query]...) })
	defer texts.restore()
	trial := r.newTrial(explainAsJSON)
	trial.triesPushes = true
	if trial.readPlan(&trial.roots) != nil {
		return
	}
	r.trial = trial
	// A scan's fields and its limit hold for any plan of the query. Where its rows go depends on the order of the
	// joins, and is confirmed once the query has started.
	if !r.startsOnce() && r.needs(r.gainsByPhysicalPlan()) {
		r.physical, r.isStandIn = trial, true
	}
}

func (r *Run) forgetTrial() { r.trial, r.physical, r.isStandIn = nil, new(bind), false }

// trialFilters returns those that a joined scan was offered in the trial, which hold for any plan of the query. DuckDB
// copies a filter across an equality, but not once marks hide its columns.
func (ref *reference) trialFilters() []source.Filter {
	trial := ref.bind.trial
	if trial == nil || ref.number >= len(trial.references) || ref.aggregation != nil {
		return nil
	}
	tried := trial.references[ref.number]
	if tried.relation != ref.relation || len(tried.bindings) != 1 || tried.bindings[0].probes == nil {
		return nil
	}
	return slices.Clone(tried.lastFilters())
}
