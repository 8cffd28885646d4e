package engine

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/outline"
	"github.com/sluice/sluice/internal/engine/partial"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/sql/quote"
)

// An aggregation is a SELECT whose table's source may be able to give partial results.
type aggregation struct {
	*partial.Aggregation
	// edits go by text, since the table may be in a view.
	edits map[*query][]sql.Edit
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
			if a := r.aggregationOf(texts, t, s); a != nil {
				found = append(found, a)
			}
		}
	}
	if found == nil {
		return nil
	}
	edits := func(t outlined) (edits []sql.Edit) {
		for _, a := range found {
			edits = append(edits, a.edits[t.query]...)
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

func (r *Run) aggregationOf(texts outlines, t outlined, s *outline.Select) *aggregation {
	from := r.loneTable(texts, t, s)
	if from == nil || from.table.AsSQL {
		return nil
	}
	found := partial.Of(t.Outline, s, arrow.NewSchema(from.columns, nil), from.alias)
	if found == nil || !r.hooksOf(from.table).Aggregation {
		return nil
	}
	if adviser, ok := from.table.Table.(scan.AggregationAdviser); ok && !r.isUnadvised() {
		if why := adviser.AdviseAgainst(r.ctx, found.Aggregation); why != "" {
			r.advice[from.table] = why
			return nil
		}
	}
	a := &aggregation{Aggregation: found, edits: map[*query][]sql.Edit{t.query: found.Edits}}
	from.target.aggregation = a
	name := from.name.text
	a.edits[name.query] = append(a.edits[name.query], r.generate(name.At(from.name.From).Start, name.At(from.name.To-1).End, from.target))
	for _, list := range from.lists {
		for _, f := range found.Columns {
			a.edits[list.text.query] = append(a.edits[list.text.query], list.text.After(list.Span, ", "+quote.Ident(f.Name)))
		}
	}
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
