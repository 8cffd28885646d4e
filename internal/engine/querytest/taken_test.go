package querytest

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

var kinds = words("filters|limit|struct fields|fields in lists|top-N|aggregation|aggregation in files|key lists|key bounds|subquery values|no keys|split keys")

// noting returns a context whose queries store in taken each of the kinds that a source took.
func noting(ctx context.Context, taken *sync.Map) context.Context {
	return engine.WithTracer(engine.WithoutAdvice(ctx), func(table *arrow.Schema, offers []keys.Offer, report scan.Report) {
		note := func(kind string, happened bool) {
			if happened {
				taken.Store(kind, true)
			}
		}
		note("filters", len(report.Taken) > 0)
		note("limit", report.LimitTaken)
		note("top-N", report.TopNOutcome == scan.Accepted)
		note("aggregation", report.AggregationOutcome == scan.Accepted)
		note("aggregation in files", report.AggregationOutcome == scan.Accepted && table.HasField("_file"))
		note("split keys", slices.ContainsFunc(report.Counters, func(c source.Counter) bool { return c.Name == "scans" }))
		for _, offer := range offers {
			note("no keys", offer.NoMatch)
			for _, f := range offer.Filters {
				if slices.ContainsFunc(report.Taken, f.Equal) {
					note("subquery values", offer.IsScalar)
					note("key lists", f.Op == source.In)
					note("key bounds", f.Op != source.In && !offer.IsScalar)
				}
			}
		}
		if report.Given == nil || report.AggregationOutcome == scan.Accepted {
			return
		}
		for _, f := range report.Given.Fields() {
			if whole, _ := table.FieldsByName(f.Name); !arrow.TypeEqual(whole[0].Type, f.Type) {
				note("struct fields", f.Type.ID() == arrow.STRUCT)
				note("fields in lists", f.Type.ID() == arrow.LIST)
			}
		}
	})
}

// withoutFallbacks is a log without the warnings that the picky source causes.
type withoutFallbacks struct{ io.Writer }

func (w withoutFallbacks) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("the request is too long")) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
