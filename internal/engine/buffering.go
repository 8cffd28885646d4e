package engine

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/physical"
)

// isAwaited reports whether a table's rows come slowly, and would be missed if DuckDB held them back.
func (r *Run) isAwaited(table *Table, use physical.Use) bool {
	return table.Slow && (use.FeedsLimit || use.FeedsResult && r.interactive)
}

// A buffering says where DuckDB must hold no rows back.
type buffering struct {
	// skipsResult keeps a result from gathering 10 MiB, and skipsOperators a filter or a join from gathering a chunk.
	skipsResult, skipsOperators bool
}

// allowFor suits a buffering to one more scan. After a long IN list, DuckDB lets full chunks overtake the rows that an operator holds.
func (r *Run) allowFor(b buffering, table *Table, use physical.Use) buffering {
	isAwaited := r.isAwaited(table, use)
	return buffering{b.skipsResult || isAwaited, b.skipsOperators || isAwaited || use.Unordered}
}

// setBuffering suits the connection to the plan that is expected.
func (r *Run) setBuffering() error {
	var want buffering
	for _, ref := range r.physical.references {
		want = r.allowFor(want, ref.table, r.expectedUse(ref.number))
	}
	return r.useBuffering(want)
}

func (r *Run) useBuffering(want buffering) error {
	change := func(setting, skipping string, skips, skipped bool) error {
		switch {
		case skips == skipped:
			return nil
		case skips:
			return r.Conn.Exec("SET " + setting + " = " + skipping)
		}
		return r.Conn.Exec("RESET " + setting)
	}
	has := r.buffering
	r.buffering = want
	return errors.Join(change("streaming_buffer_size", "'1B'", want.skipsResult, has.skipsResult),
		change("SESSION enable_caching_operators", "false", want.skipsOperators, has.skipsOperators))
}

// A flow is how rows are passing from a scan to DuckDB.
type flow struct {
	asking    atomic.Bool
	taken     atomic.Int64 // rows
	lastBatch atomic.Int64 // rows, or -1 at the end
}

func (f *flow) gave(batch arrow.RecordBatch) {
	if f.lastBatch.Store(-1); batch != nil {
		f.taken.Add(batch.NumRows())
		f.lastBatch.Store(batch.NumRows())
	}
	f.asking.Store(false)
}

// leaveWaitingToOthers runs before the result's reader takes one of DuckDB's tasks. If it took one
// that then waited for a source, it couldn't deliver the last rows until the next ones came. So while a
// source has nothing ready, DuckDB's own threads get a moment to take the task first.
func (r *Run) leaveWaitingToOthers() {
	for range 25 {
		if r.Threads < 2 || !r.mayWaitForSource() {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (r *Run) mayWaitForSource() bool {
	r.scans.Lock()
	defer r.scans.Unlock()
	for e := range r.scans.open {
		last := e.flow.lastBatch.Load()
		if !e.flow.asking.Load() && last >= 0 && last < duck.ChunkRows && e.scan.Report().Rows == e.flow.taken.Load() {
			return true
		}
	}
	return !r.scans.asked.Load()
}
