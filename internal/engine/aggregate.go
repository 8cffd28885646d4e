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
	"github.com/sluice/sluice/source"
)

// An aggregation is a SELECT whose table's source may be able to give partial results.
type aggregation struct {
	*partial.Aggregation
	// naming gives the table a name of its own, in namedIn, which may be a view. rewriting also reads its partial results.
	naming    sql.Edit
	namedIn   *query
	rewriting map[*query][]sql.Edit
	// outcome is NotWanted if the source wasn't asked, or its answer no longer counts. filters are those that it was told.
	outcome scan.Outcome
	filters []source.Filter
}

func (a *aggregation) isTaken() bool { return a.outcome == scan.Accepted }

// pushAggregates offers a source the GROUP BY of a SELECT that reads its table alone. The filters of such a
// scan can't be checked again, so the source is asked now, and the text is rewritten only if it accepts.
func (r *Run) pushAggregates() error {
	if !r.Pushes.Aggregates || !r.has(append([]string{"GROUP", "DISTINCT"}, partial.Functions...)...) || !r.mayRewrite() {
		return nil
	}
	texts := r.outlines()
	var found []*aggregation
	naming := map[*query][]sql.Edit{}
	for _, t := range texts {
		for _, s := range t.Selects {
			if a := r.aggregationOf(texts, t, s); a != nil {
				found, naming[a.namedIn] = append(found, a), append(naming[a.namedIn], a.naming)
			}
		}
	}
	if found == nil {
		return nil
	}
	// The user's own text is tried first, since that trial serves the later passes if every source declines.
	taken, err := r.offerAggregations(found, texts, naming)
	if err != nil || len(taken) == 0 {
		return err
	}
	if err := r.rewriteFor(taken, texts); err != nil {
		return err
	}
	kept, err := r.offerAggregations(taken, r.outlines(), nil)
	if err != nil || len(kept) == len(taken) {
		return err
	}
	r.forgetTrial()
	return r.rewriteFor(kept, texts)
}

func (r *Run) rewriteFor(taken []*aggregation, texts outlines) error {
	return texts.editKeepingNames(r.Conn.DB(), func(t outlined) (edits []sql.Edit) {
		for _, a := range taken {
			edits = append(edits, a.rewriting[t.query]...)
		}
		return edits
	})
}

// offerAggregations returns those that a trial allows and their sources take.
func (r *Run) offerAggregations(candidates []*aggregation, texts outlines, edits map[*query][]sql.Edit) (taken []*aggregation, err error) {
	r.findSites()
	r.try(texts, edits)
	for _, a := range candidates {
		ref, functions := r.trial.readerOf(a)
		switch {
		case ref == nil:
			a.outcome = scan.NotWanted
		case !a.isTaken() || !a.Offers(functions) || !sameFilters(a.filters, ref.lastFilters()):
			a.Narrow(functions)
			a.filters = ref.lastFilters()
			report, err := r.offerEarly(ref, scan.Demand{Filters: a.filters, Aggregation: &a.Aggregation.Aggregation})
			if err != nil {
				return nil, err
			}
			a.outcome, r.aggregations[ref.number] = report.AggregationOutcome, a
		}
		if a.isTaken() {
			taken = append(taken, a)
		}
	}
	return taken, nil
}

// readerOf returns the table reference under an aggregation, and the places of the functions that are needed, if the trial allows
// partial results. That is a guess until the text has been rewritten. The trial may be nil.
func (b *bind) readerOf(a *aggregation) (ref *reference, functions []int) {
	if b == nil {
		return nil, nil
	}
	readers := slices.DeleteFunc(slices.Clone(b.references), func(ref *reference) bool { return ref.candidate != a })
	if len(readers) != 1 { // in a view that is used twice
		return nil, nil
	}
	ref = readers[0]
	place, ok := ref.onlyPlace()
	if !ok || place.Aggregate == nil {
		return nil, nil
	}
	planned := place.Aggregate.Functions()
	var paths [][]string
	for _, column := range slices.Sorted(maps.Keys(ref.use.Paths)) {
		if column > len(ref.columns) {
			functions = append(functions, column-len(ref.columns)-1)
		} else {
			paths = append(paths, ref.use.Paths[column]...)
		}
	}
	if ref.aggregation == nil {
		functions, ok = a.Needed(planned, paths)
	} else {
		// Each partial column is read by one function, so any more are functions that no source knows.
		ok = len(planned) == len(functions) && a.AreGroups(paths)
	}
	if !ok || len(functions)+len(a.GroupBy) == 0 {
		return nil, nil
	}
	return ref, functions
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
	a := &aggregation{Aggregation: found, rewriting: map[*query][]sql.Edit{t.query: found.Edits}}
	from.target.candidate = a
	name := from.name.text
	a.naming, a.namedIn = r.generate(name.At(from.name.From).Start, name.At(from.name.To-1).End, from.target), name.query
	a.rewriting[a.namedIn] = append(a.rewriting[a.namedIn], a.naming)
	for _, list := range from.lists {
		for _, f := range found.Columns {
			a.rewriting[list.text.query] = append(a.rewriting[list.text.query], list.text.After(list.Span, ", "+quote.Ident(f.Name)))
		}
	}
	return a
}
