package engine

import (
	"errors"
	"slices"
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

// setBuffering keeps a result from gathering 10 MiB, and a filter or a join a chunk's worth of rows, if
// some table's rows are awaited.
func (r *Run) setBuffering() error {
	isAwaited := func(ref *reference) bool { return r.isAwaited(ref.table, r.expectedUse(ref.number)) }
	if !slices.ContainsFunc(r.physical.references, isAwaited) {
		return r.restoreBuffering()
	} else if r.unbuffered {
		return nil
	}
	r.unbuffered = true
	return errors.Join(r.Conn.Exec("SET streaming_buffer_size = '1B'"), r.Conn.Exec("SET SESSION enable_caching_operators = false"))
}

func (r *Run) restoreBuffering() error {
	if !r.unbuffered {
		return nil
	}
	r.unbuffered = false
	return errors.Join(r.Conn.Exec("RESET streaming_buffer_size"), r.Conn.Exec("RESET SESSION enable_caching_operators"))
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
