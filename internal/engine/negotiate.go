package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// begunScans are those that planning began in order to ask a source something. Execution goes on with them,
// since beginning one may start a process.
type begunScans struct {
	sync.Mutex
	hooks map[*Table]scan.Pushdown
	// untold have been told nothing, and offered their filters and an aggregation. Those go by table reference.
	untold  map[*Table]*scan.Negotiation
	offered map[int]*scan.Negotiation
}

func (s *begunScans) close() (err error) {
	for _, n := range s.untold {
		err = errors.Join(err, n.Close())
	}
	for _, n := range s.offered {
		err = errors.Join(err, n.Close())
	}
	s.untold, s.offered = nil, nil
	return err
}

func take[K comparable](s *begunScans, from map[K]*scan.Negotiation, key K) *scan.Negotiation {
	s.Lock()
	defer s.Unlock()
	n := from[key]
	delete(from, key)
	return n
}

func (r *Run) begin(ctx context.Context, t *Table) (*scan.Negotiation, error) {
	if n := take(&r.begun, r.begun.untold, t); n != nil {
		return n, nil
	}
	return scan.Begin(ctx, t.Source, t.Table, t.Policy)
}

// hooksOf says which kinds of pushdown a table's source has. One that fails to say has none, and fails
// again if it is read.
func (r *Run) hooksOf(t *Table) scan.Pushdown {
	hooks, asked := r.begun.hooks[t]
	if asked {
		return hooks
	}
	if n, err := r.begin(r.ctx, t); err == nil {
		if hooks, err = n.Hooks(r.ctx); err == nil {
			r.begun.untold[t] = n
		} else {
			_ = n.Close()
		}
	}
	r.begun.hooks[t] = hooks
	return hooks
}

// offerEarly tells a table reference's source its filters and its aggregation while the query is planned.
func (r *Run) offerEarly(ref *reference, d scan.Demand) (scan.Report, error) {
	if earlier := take(&r.begun, r.begun.offered, ref.number); earlier != nil {
		if err := earlier.Close(); err != nil {
			return scan.Report{}, err
		}
	}
	n, err := r.begin(r.ctx, ref.table)
	if err != nil {
		return scan.Report{}, err
	}
	r.begun.offered[ref.number] = n
	err = n.Offer(r.ctx, d)
	return n.Report, err
}

// negotiate makes the pushdown calls for one scan. The caller starts or closes the result.
func (ref *reference) negotiate(ctx context.Context, d scan.Demand) (*scan.Negotiation, error) {
	r := ref.bind
	n := take(&r.begun, r.begun.offered, ref.number)
	if n == nil && ref.aggregation != nil {
		return nil, errors.New("internal error: an aggregation was read twice; SET sluice.pushdown.aggregates = false avoids this")
	}
	if n != nil && (ref.aggregation != nil || n.Report.AggregationOutcome != scan.Accepted && sameFilters(slices.Concat(n.Report.Offered, n.Report.Withheld), d.Filters)) {
		if err := n.Narrow(ctx, d); err != nil {
			return nil, errors.Join(err, n.Close())
		}
		return n, nil
	}
	if n != nil {
		if err := n.Close(); err != nil {
			return nil, err
		}
	}
	n, err := r.begin(ctx, ref.table)
	if err != nil {
		return nil, err
	}
	return n, n.Settle(ctx, d)
}

func sameFilters(a, b []source.Filter) bool {
	covers := func(all, some []source.Filter) bool {
		return !slices.ContainsFunc(some, func(f source.Filter) bool { return !slices.ContainsFunc(all, f.Equal) })
	}
	return covers(a, b) && covers(b, a)
}
