package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/param"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
)

// A Setup is what a Run works with.
type Setup struct {
	Conn *duck.Conn
	// Names and Params are nil for SQL that sluice wrote.
	Names   Names
	Params  *param.Values
	Threads int
	// Zone labels the instants of a result.
	Zone string
	// Pushes says which of the optional kinds of pushdown are on.
	Pushes Pushes
	// Warnf shows the user a warning. It may be nil if no kind is on.
	Warnf func(format string, args ...any)
}

// Pushes has a switch for each kind of pushdown that can be turned off.
type Pushes struct{ JoinKeys, Subqueries, TopN, Aggregates, NestedFields bool }

// A Run is one query's time on a connection: one call of Query, Exec, Describe or Explain, and then
// Close. Its errors have offsets into that query.
type Run struct {
	Setup
	typed       *sql.Text
	lexErr      error
	ctx         context.Context
	fail        context.CancelCauseFunc
	stopWatcher func()

	plan
	current *bind
	result  *duck.Result
	scans   openScans
	begun   begunScans
	// resolving says that DuckDB is in the middle of a bind, so that the connection can run nothing else.
	resolving bool
	// interactive says that somebody is waiting for the first rows.
	interactive bool
	buffering   buffering // that the connection is set to
	// holdsClock says that it has begun a transaction, and isWriting that its statement writes, and has not succeeded yet.
	holdsClock, isWriting bool
}

// NewRun takes the connection until Close. ctx covers the whole run.
func NewRun(ctx context.Context, setup Setup, typed string) *Run {
	r := &Run{Setup: setup, current: new(bind), scans: openScans{open: map[*execution]bool{}}}
	r.begun = begunScans{hooks: map[*Table]scan.Pushdown{}, untold: map[*Table]*scan.Negotiation{}, offered: map[int]*scan.Negotiation{}}
	r.typed, r.lexErr = sql.NewText(typed)
	r.plan = plan{
		views: map[*Relation]*query{}, generated: map[string]target{}, showsHidden: func(*Table) bool { return false },
		sqlScans: map[int]*sqlScan{}, wholeScans: map[*Relation]*sqlScan{}, physical: new(bind),
		openers: map[scopedName]func() (*Relation, error){}, estimated: map[*Table]int64{}, advice: map[*Table]string{},
		aggregations: map[int]*aggregation{}, topN: map[int]*scan.TopN{}, nested: map[int]map[int][][]string{},
	}
	r.logical = sync.OnceValue(r.readLogicalPlan)
	r.ctx, r.fail = context.WithCancelCause(ctx)
	r.stopWatcher = interruptWhenDone(r.ctx, r.Conn)
	return r
}

// Substitute runs an edited form of the query in its place, unless that is nil.
func (r *Run) Substitute(edited *sql.Text) { r.typed = cmp.Or(edited, r.typed) }

// interruptWhenDone keeps interrupting, because DuckDB forgets an interrupt when a statement starts.
func interruptWhenDone(ctx context.Context, conn *duck.Conn) (stop func()) {
	stopped, finished := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(finished)
		for {
			conn.Interrupt()
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		close(stopped)
		if !unwatch() {
			<-finished
		}
	}
}

var errClosed = errors.New("the statement was closed")

func (r *Run) cause() error { return context.Cause(r.ctx) }

// Close stops the query and every scan, and frees the connection.
func (r *Run) Close() error {
	r.stopWatcher()
	r.fail(errClosed)
	if r.result != nil {
		r.result.Close()
	}
	err := r.scans.close()
	r.endBind()
	r.joins.close()
	return errors.Join(err, r.begun.close(), r.releaseClock(), r.useBuffering(buffering{}))
}

// Exec runs a statement that ends with the query, such as CREATE TABLE t AS, and counts its rows.
func (r *Run) Exec(statement string) (rows int64, err error) {
	r.nestIn(statement)
	r.isWriting = true
	if err := r.makePlan(toExecute); err != nil {
		return 0, err
	}
	result, err := r.start()
	if err != nil {
		return 0, err
	}
	defer result.duck.Close()
	result.bind.release()
	count, err := result.duck.Value()
	rows, _ = count.(int64)
	r.isWriting = err != nil
	return rows, result.bind.explainError(err)
}
