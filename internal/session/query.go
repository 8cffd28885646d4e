package session

import (
	"cmp"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/session/merge"
	"github.com/sluice/sluice/internal/settings"
	"github.com/sluice/sluice/internal/sql"
)

func (st *statement) newRun(query string, names *scope) (*engine.Run, error) {
	conn, err := st.connection()
	if err != nil {
		return nil, err
	}
	setup := engine.Setup{Conn: conn, Names: names, Params: st.params, Threads: st.settings.Threads(), Zone: st.Zone().String(), Warnf: st.warnf}
	on := st.settings.IsOn
	setup.Pushes = engine.Pushes{
		JoinKeys: on(settings.PushJoinKeys), Subqueries: on(settings.PushSubqueries), TopN: on(settings.PushTopN),
		Aggregates: on(settings.PushAggregates), NestedFields: on(settings.PushNestedFields),
	}
	run := engine.NewRun(st.ctx, setup, query)
	st.run.Store(run)
	return run, nil
}

// withRun does something with a query other than reading its rows.
func withRun[T any](names *scope, query sql.Query, f func(*engine.Run) (T, error)) (result T, err error) {
	run, err := names.st.newRun(query.Text, names)
	if err != nil {
		return result, err
	}
	result, err = f(run)
	closeErr := run.Close()
	return result, within(query, cmp.Or(names.st.verify(err), closeErr))
}

// exec runs one of DuckDB's statements that ends with a query.
func (st *statement) exec(statement string, query sql.Query) (*Result, error) {
	written, err := withRun(st.scope, query, func(run *engine.Run) (int64, error) { return run.Exec(statement) })
	return &Result{Written: &written}, err
}

// within places an error in the statement that a query is part of.
func within(query sql.Query, err error) error {
	if placed, ok := errors.AsType[*sql.Error](err); ok && placed.Offset >= 0 {
		return &sql.Error{Message: err.Error(), Offset: query.Offset + placed.Offset, Kind: placed.Kind}
	}
	return err
}

// verify ends a query, and returns err unless files that DuckDB read have been replaced meanwhile. That
// says more than DuckDB's complaint about a file that has gone.
func (st *statement) verify(err error) error {
	for _, check := range st.checks {
		if replaced := check(); replaced != nil {
			return replaced
		}
	}
	return err
}

// rows are a running query's. They are closed when their statement ends.
type rows struct {
	*engine.Result
	st    *statement
	query sql.Query
	// close frees the connection before then.
	close func() error
	// plan is nil unless they are a rewrite's. count is how many have been stored.
	plan  *merge.Plan
	count int64
	// fetched, unless it is nil, gives the outcome of a call of next that was made early.
	fetched func() (arrow.RecordBatch, error)
}

func (st *statement) startQuery(query sql.Query, shape engine.Shape, interactive bool) (*rows, error) {
	return st.startRun(query, func(run *engine.Run) (*engine.Result, error) { return run.Query(shape, interactive) })
}

func (st *statement) startRun(query sql.Query, start func(*engine.Run) (*engine.Result, error)) (*rows, error) {
	run, err := st.newRun(query.Text, st.scope)
	if err != nil {
		return nil, err
	}
	closeRun := sync.OnceValue(run.Close)
	st.onEnd(closeRun)
	result, err := start(run)
	if err != nil {
		_ = closeRun() // the statement's end reports that
		return nil, within(query, st.verify(err))
	}
	return &rows{Result: result, st: st, query: query, close: closeRun}, nil
}

// next returns a batch for the caller to release, or nil at the end.
func (r *rows) next() (arrow.RecordBatch, error) {
	if fetched := r.fetched; fetched != nil {
		r.fetched = nil
		return fetched()
	}
	batch, err := r.Next()
	if batch == nil {
		return nil, within(r.query, r.st.verify(err))
	}
	return batch, nil
}

func (st *statement) query(query sql.Query) (*Result, error) {
	st.isQuery, st.mayPresume = true, st.readsOneTable(query)
	r, err := st.startQuery(query, engine.Displayable, true)
	if !st.confirm(r) {
		st.mayPresume = false
		st.forget()
		r, err = st.startQuery(query, engine.Displayable, true)
	}
	if err != nil {
		return nil, err
	}
	return &Result{Schema: r.Schema, columns: r.Columns, rows: r}, nil
}

func (st *statement) explain(e *sql.Explain) ([][]any, error) {
	text, err := withRun(st.scope, e.Query, func(run *engine.Run) (string, error) { return run.Explain(e.Analyze) })
	return [][]any{{st.engine.redactor.String(text)}}, err
}

// A Result is what a statement gave.
type Result struct {
	// Schema is nil if the statement gives no rows.
	Schema *arrow.Schema
	// IsText says that the rows are one value of several lines.
	IsText bool
	// Written is nil unless the statement was a write.
	Written *int64
	// Changes is nil unless it changed rows in place.
	Changes *merge.Changes

	lock    sync.Mutex // a cancel may close a result that is being read
	columns []duck.Column
	rows    *rows             // a query's rows
	ready   arrow.RecordBatch // a listing's rows
	err     error
}

// Next returns a batch for the caller to release, or nil at the end, which ends the statement.
func (r *Result) Next() (batch arrow.RecordBatch, err error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.rows == nil {
		batch, r.ready = r.ready, nil
		return batch, r.err
	}
	if batch, err = r.rows.next(); batch == nil {
		r.end(err)
	}
	return batch, r.err
}

// Close ends the statement, if reading to the end hasn't.
func (r *Result) Close() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.rows != nil {
		// Rows that were cut short by a cancel or by Session.Close mustn't look complete.
		r.end(r.rows.st.ctx.Err())
	}
	return r.err
}

func (r *Result) end(err error) {
	r.rows, r.err = nil, r.rows.st.end(err)
}

// StoredSchema is Schema in Spark's types.
func (r *Result) StoredSchema() (*arrow.Schema, error) {
	if r.columns == nil {
		return r.Schema, nil
	}
	return coltype.StoredSchema(r.columns, r.Schema)
}
