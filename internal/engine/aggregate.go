package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/engine/partial"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// An aggregation is a SELECT whose table's source may be able to give partial results.
type aggregation struct {
	*partial.Aggregation
	query *query
	// outcome is NotWanted if the source wasn't asked.
	outcome scan.Outcome
}

// pushAggregates offers a source the GROUP BY of a SELECT that reads its table alone. The filters of such a
// scan can't be checked again, so the source is asked now, and the text is rewritten only if it accepts.
func (r *Run) pushAggregates() error {
	if !r.Pushes.Aggregates || !r.has(append([]string{"GROUP", "DISTINCT"}, partial.Functions...)...) || !r.mayRewrite() {
		return nil
	}
	texts := r.outlines()
	var found []*aggregation
	for _, t := range texts {
		for _, s := range t.Selects {
			if a := r.aggregationOf(t, s); a != nil {
				found = append(found, a)
			}
		}
	}
	if found == nil {
		return nil
	}
	edits := func(t outlined) (edits []sql.Edit) {
		for _, a := range found {
			if a.query == t.query {
				edits = append(edits, a.Edits...)
			}
		}
		return edits
	}
	texts.edit(edits)
	trial := r.newTrial(explainAsJSON)
	trial.acceptsExact = true
	if trial.readPlan(&trial.roots) == nil { // or else the query's own bind says why
		for _, ref := range trial.references {
			if err := trial.offerAggregation(ref); err != nil {
				return err
			}
		}
		if len(trial.references) == 1 && trial.references[0].isJustAggregated() {
			r.standIn(trial)
		}
	}
	found = slices.DeleteFunc(found, func(a *aggregation) bool { return a.outcome != scan.Accepted })
	return texts.editKeepingNames(r.Conn.DB(), edits)
}

// isJustAggregated reports whether its use is the same with partial results as without: whole columns, and no limit.
func (ref *reference) isJustAggregated() bool {
	place, ok := ref.onlyPlace()
	return ok && place.Aggregate != nil && !slices.ContainsFunc(ref.columns, hasStruct)
}

func (r *Run) aggregationOf(t outlined, s *outline.Select) *aggregation {
	from := s.Tables
	if from == nil || s.Recursive || from.Renames {
		return nil
	}
	target, relation := r.tableOf(t, from)
	if relation == nil || relation.Table == nil || relation.Table.AsSQL || target.hidden != nil {
		return nil
	}
	found := partial.Of(t.Outline, s, relation.Table.Columns, cmp.Or(from.Alias, relation.Alias))
	if found == nil || !r.hooksOf(relation.Table).Aggregation {
		return nil
	}
	if adviser, ok := relation.Table.Table.(scan.AggregationAdviser); ok && !r.isUnadvised() {
		if why := adviser.AdviseAgainst(r.ctx, found.Aggregation); why != "" {
			r.advice[relation.Table] = why
			return nil
		}
	}
	a := &aggregation{Aggregation: found, query: t.query}
	target.aggregation = a
	a.Edits = append(a.Edits, r.generate(t.At(from.Named.From).Start, t.At(from.Named.To-1).End, target))
	return a
}

// offerAggregation asks the source, if the plan shows that partial results would give the same answer.
func (b *bind) offerAggregation(ref *reference) error {
	a := ref.aggregation
	isCopy := func(other *reference) bool { return other != ref && other.aggregation == a } // in a view that is used twice
	place, ok := ref.onlyPlace()
	if a == nil || !ok || place.Aggregate == nil || slices.ContainsFunc(b.references, isCopy) {
		return nil
	}
	var read []int
	for _, column := range slices.Sorted(maps.Keys(ref.use.Paths)) {
		if column > len(ref.columns) {
			read = append(read, column-len(ref.columns)-1)
		} else if !a.AreGroups(ref.use.Paths[column]) {
			return nil
		}
	}
	// Each partial column is read by one function, so any more are functions that no source knows.
	if place.Aggregate.Functions() != len(read) || len(read)+len(a.GroupBy) == 0 {
		return nil
	}
	a.Narrow(read)
	demand := scan.Demand{Filters: ref.bindings[len(ref.bindings)-1].filters, Aggregation: &a.Aggregation.Aggregation}
	report, err := b.offerEarly(ref, demand)
	a.outcome, b.aggregations[ref.number] = report.AggregationOutcome, a
	return err
}
