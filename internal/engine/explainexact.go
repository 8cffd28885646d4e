package engine

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
)

var outcomes = map[scan.Outcome]string{
	scan.NoHook:     "not offered, because the source has no hook for it",
	scan.FilterLeft: "not offered, because the source didn't take every filter",
	scan.UnfitType:  "not offered, because no source is asked that of such a type",
	scan.Declined:   "offered but not taken",
	scan.Accepted:   "offered and taken",
}

// writeExact says what became of a top-N or an aggregation. A source without the hook gets no such line.
func (e *explanation) writeExact(ref *reference, report scan.Report, place physical.Place) {
	r := e.bind
	const needs = "none offered, because it needs bare columns, and no condition that the source can't be told exactly"
	switch top := report.TopN; {
	case top != nil:
		orders := make([]string, len(top.Orders))
		for i, order := range top.Orders {
			orders[i] = order.String()
		}
		e.line("top-N", fmt.Sprintf("%d by %s, %s", top.Limit, strings.Join(orders, ", "), outcomes[report.TopNOutcome]))
	case !place.UnderTop || place.UnderAggregate || place.Join != nil || !r.hooksOf(ref.table).TopN:
	case !r.Pushes.TopN:
		e.line("top-N", "none offered, because sluice.pushdown.topN is false")
	default:
		e.line("top-N", needs)
	}
	switch a := r.aggregations[ref.number]; {
	case a != nil && a.outcome != scan.NotWanted:
		e.line("aggregation", a.String()+", "+outcomes[a.outcome])
	case !place.UnderAggregate || place.Join != nil || !r.hooksOf(ref.table).Aggregation:
	case !r.Pushes.Aggregates:
		e.line("aggregation", "none offered, because sluice.pushdown.aggregates is false")
	case r.advice[ref.table] != "":
		e.line("aggregation", "none offered, because "+r.advice[ref.table])
	default:
		e.line("aggregation", needs+", in a SELECT of this table alone with only count, sum, min, max and avg")
	}
}
