package engine

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/recycle"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// An execution is one scan of a binding. A recursive query has one for each step.
type execution struct {
	*binding
	demand scan.Demand
	output *arrow.Schema
	// wanted are the labels' numbers for the output columns, and from their places in the demand's. That is
	// -1 for the one with no values.
	wanted, from []int

	startOnce sync.Once
	scan      *scan.Scan // set under the lock of the run's scans, unless it failed or no row could match
	err       error
	flow      flow
}

var errDropped = errors.New("the scan is no longer wanted")

func (b *binding) Start(places []int) (duck.Scan, error) {
	columns := make([]int, len(places))
	for i, place := range places {
		columns[i] = b.told[place]
	}
	e := &execution{binding: b, demand: b.demand(columns, b.filters), wanted: columns, from: make([]int, len(columns))}
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i], e.from[i] = b.schema.Field(places[i]), -1
		if column > 0 && b.aggregation == nil {
			e.from[i] = e.demand.Required.FieldIndices(b.columns[column-1].Name)[0]
		}
	}
	e.output = arrow.NewSchema(fields, nil)
	return e, nil
}

func (e *execution) Schema() *arrow.Schema { return e.output }

// Threads is one in three cases, in which read-ahead still keeps the source parallel. Each of DuckDB's
// threads counts a LIMIT alone, so if the matches fell to different ones an endless source would never
// stop. Slow rows that are awaited must leave the reader's thread free. And a join forgets the partitions' order.
func (e *execution) Threads() int {
	if e.hasOneThread() {
		return 1
	}
	return min(e.bind.Threads, e.table.Policy.Concurrency)
}

func (ref *reference) hasOneThread() bool {
	return ref.use.FeedsLimit || ref.bind.isAwaited(ref.table, ref.use) || ref.use.Unordered
}

func (e *execution) NewCursor() duck.Cursor { return &cursor{execution: e} }

// start is the one step that follows planning. It runs when DuckDB first asks the scan for rows, and tells
// the source its filters, columns and limit. So it is here that the demand can take filters whose values
// exist only while the query runs, and a scan that is never asked for rows never disturbs its source.
func (e *execution) start() {
	b := e.bind
	select {
	case <-b.released:
	case <-b.ctx.Done():
	}
	if b.cause() != nil || b.dropped.Load() {
		e.err = errDropped
		return
	}
	keys, mayMatch := e.joinKeys()
	if !mayMatch {
		e.trace(scan.Report{})
		return
	}
	started, err := scan.StartWithKeys(b.ctx, e.negotiate, e.demand, e.table.Policy, keys, recycle.Allocator{})
	e.err = err
	if err == nil {
		b.scans.Lock()
		defer b.scans.Unlock()
		e.scan, b.scans.open[e] = started, true
	}
}

// Close is called by DuckDB, which can't hear of an error, so that fails the run.
func (e *execution) Close() {
	if err := e.close(); err != nil {
		e.bind.fail(err)
	}
}

func (e *execution) close() error {
	e.startOnce.Do(func() { e.err = errDropped })
	if e.scan == nil {
		return nil
	}
	err := e.scan.Close()
	r := e.bind
	r.scans.Lock()
	defer r.scans.Unlock()
	if r.scans.open[e] {
		delete(r.scans.open, e)
		report := e.scan.Report()
		r.scans.closedRows += report.Rows
		e.record(report)
		e.trace(report)
	}
	return err
}

// record adds a closed scan to the binding's totals.
func (b *binding) record(report scan.Report) {
	report.Partitions += b.report.Partitions
	report.Rows += b.report.Rows
	report.Time += b.report.Time
	report.Counters = slices.Clone(report.Counters)
	for _, earlier := range b.report.Counters {
		if i := slices.IndexFunc(report.Counters, func(c source.Counter) bool { return c.Name == earlier.Name }); i >= 0 {
			report.Counters[i].Value += earlier.Value
		}
	}
	b.report = report
	b.executions++
}

// openScans are the scans of a run that have started, and haven't been closed.
type openScans struct {
	sync.Mutex
	open       map[*execution]bool
	closedRows int64       // given by the scans that are no longer open
	asked      atomic.Bool // some scan has been asked for rows
}

func (s *openScans) close() (err error) {
	s.Lock()
	open := slices.Collect(maps.Keys(s.open))
	s.Unlock()
	for _, e := range open {
		err = errors.Join(err, e.close())
	}
	return err
}

// Progress returns the rows that sources have given, and the least share that is done of a scan under
// way, or -1. Any goroutine may call it.
func (r *Run) Progress() (rows int64, share float64) {
	r.scans.Lock()
	defer r.scans.Unlock()
	rows, share = r.scans.closedRows, -1
	for e := range r.scans.open {
		report := e.scan.Report()
		rows += report.Rows
		if report.Progress >= 0 && (share < 0 || report.Progress < share) {
			share = report.Progress
		}
	}
	return rows, share
}

// A cursor reads whole partitions, one after another.
type cursor struct {
	*execution
	joinOnce sync.Once
	part     *scan.Part
}

func (c *cursor) Next() (arrow.RecordBatch, int64, error) {
	c.flow.asking.Store(true)
	c.bind.scans.asked.Store(true)
	batch, err := c.next()
	c.flow.gave(batch)
	if err != nil && !errors.Is(err, errDropped) {
		c.bind.fail(err) // frees the threads that wait for other sources
	}
	if batch == nil {
		return nil, 0, err
	}
	defer batch.Release()
	return c.widen(batch), c.part.Index(), nil
}

func (c *cursor) next() (batch arrow.RecordBatch, err error) {
	c.startOnce.Do(c.start)
	if c.scan == nil {
		return nil, c.err
	}
	c.joinOnce.Do(c.scan.AddConsumer)
	for {
		if c.part == nil {
			if c.part, err = c.scan.Next(c.bind.ctx); c.part == nil {
				return nil, err
			}
		}
		if batch, err = c.part.Next(c.bind.ctx); batch != nil || err != nil {
			return batch, err
		}
		c.Close()
	}
}

// widen gives DuckDB the types that it bound, with nulls for the fields that nothing reads.
func (c *cursor) widen(batch arrow.RecordBatch) arrow.RecordBatch {
	columns := make([]arrow.Array, len(c.from))
	fields := make([]arrow.Field, len(c.from))
	for i, from := range c.from {
		switch {
		case c.wanted[i] == 0:
			columns[i] = array.NewNull(int(batch.NumRows()))
		case c.aggregation != nil:
			columns[i] = c.aggregation.Column(batch, c.allColumns()[c.wanted[i]-1].Name, c.output.Field(i).Type, recycle.Allocator{})
		default:
			columns[i] = reshape.Widen(batch.Column(from), c.output.Field(i).Type, recycle.Allocator{})
		}
		defer columns[i].Release()
		fields[i].Type = columns[i].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

func (c *cursor) Close() {
	if c.part != nil {
		c.part.Close()
		c.part = nil
	}
}
