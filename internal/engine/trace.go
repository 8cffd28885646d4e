package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/scan"
)

// A Tracer is told of each scan that has ended, or that had no keys to start with. It may be called by any goroutine.
type Tracer func(table *arrow.Schema, offers []keys.Offer, report scan.Report)

type tracerKey struct{}

// WithTracer returns a context whose queries tell a Tracer what EXPLAIN ANALYZE would show, and still give their rows.
func WithTracer(ctx context.Context, tracer Tracer) context.Context {
	return context.WithValue(ctx, tracerKey{}, tracer)
}

type unadvisedKey struct{}

// WithoutAdvice returns a context whose queries offer keys and aggregations even to a table that would gain nothing,
// and leave out columns however few there are. It lets tests reach with small tables what takes large ones.
func WithoutAdvice(ctx context.Context) context.Context {
	return context.WithValue(ctx, unadvisedKey{}, true)
}

func (r *Run) isUnadvised() bool { return r.ctx.Value(unadvisedKey{}) != nil }

func (b *binding) trace(report scan.Report) {
	if tracer, ok := b.bind.ctx.Value(tracerKey{}).(Tracer); ok {
		tracer(b.table.Columns, b.offers, report)
	}
}
