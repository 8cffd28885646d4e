package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/param"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/session/listing"
	"github.com/sluice/sluice/internal/settings"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A statement keeps its session busy, and holds all that it opens, until end.
type statement struct {
	*Session
	ctx      context.Context
	params   *param.Values
	settings settings.Values // as they were at its start
	log      *secret.Writer
	scope    *scope

	// However often it is bound, a statement looks up and opens each thing once.
	stored     memo[*entry] // nil for a name that the catalog lacks
	tables     memo[*engine.Table]
	relations  memo[*engine.Relation]
	opened     []source.Table
	mirror     memo[*listing.Mirror]
	isQuery    bool          // it is one query and nothing else
	mayPresume bool          // that query can start again
	refuted    source.Table  // the table that made it do so
	lastCall   *engine.Table // the latest path or source call, for DESCRIBE
	series     *series       // nil unless it is an INSERT with several rows of arguments
	// given are tables under names of sluice's own.
	given map[string]*engine.Relation
	// stream opens what follows FROM STREAM. It is nil where that isn't allowed.
	stream func(table *entry) (*engine.Table, error)
	// flow is nil unless the statement defines a flow or is a batch of one.
	flow *flowBatch

	paths confine.Paths // of the tables that it opened, if it is confined

	cleanups []func() error
	// checks run when a query has given its last row.
	checks []func() error
}

// reads is a [filetable.Reads].
func (st *statement) reads() []source.Table { return st.opened }

// A memo keeps outcomes by key, failures too.
type memo[T any] map[string]func() (T, error)

func (m memo[T]) once(key string, f func() (T, error)) (T, error) {
	if m[key] == nil {
		m[key] = sync.OnceValues(f)
	}
	return m[key]()
}

func (s *Session) begin(ctx context.Context, args []any) (*statement, error) {
	params, err := param.New(args)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(ctx.Err(), context.Cause(s.life)); err != nil {
		return nil, err
	}
	select {
	case s.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.life.Done():
		return nil, errSessionClosed
	}
	st := &statement{Session: s, params: params, settings: s.currentSettings(), log: s.engine.redactor.Writer(s.config.Log)}
	st.forget()
	transfer := &store.Transfer{}
	s.transfer.Store(transfer)
	ctx, cancel := context.WithCancelCause(transfer.Counting(ctx))
	unwatch := context.AfterFunc(s.life, func() { cancel(errSessionClosed) })
	st.ctx, st.scope = ctx, &scope{st: st}
	st.onEnd(func() error {
		unwatch()
		s.transfer.Store(nil)
		cancel(nil)
		_ = st.log.Flush() // a log that can't be written fails no statement
		return nil
	})
	return st, nil
}

func (st *statement) forget() {
	st.stored, st.tables, st.relations = memo[*entry]{}, memo[*engine.Table]{}, memo[*engine.Relation]{}
	st.mirror, st.given = memo[*listing.Mirror]{}, map[string]*engine.Relation{}
}

// nested runs f as a statement within this one, which finds and opens its tables anew, and closes them
// when f returns.
func (st *statement) nested(f func(*statement) error) error {
	inner := &statement{Session: st.Session, ctx: st.ctx, params: st.params, settings: st.settings, log: st.log, stream: st.stream, flow: st.flow}
	inner.forget()
	inner.scope = &scope{st: inner, view: st.scope.view}
	return inner.cleanUp(f(inner))
}

func (st *statement) onEnd(cleanup func() error) { st.cleanups = append(st.cleanups, cleanup) }

// end frees the session, and returns the statement's error, if any, fit to be shown.
func (st *statement) end(err error) error {
	err = st.cleanUp(err)
	<-st.busy
	if st.config.Confined {
		err = st.paths.Hide(err)
	}
	return st.engine.redactor.Error(err)
}

func (st *statement) cleanUp(err error) error {
	if err != nil && st.ctx.Err() != nil {
		err = context.Cause(st.ctx) // whatever else failed did so because of this
	}
	for _, cleanup := range slices.Backward(st.cleanups) {
		if failed := cleanup(); err == nil {
			err = failed
		}
	}
	st.run.Store(nil)
	return err
}

// do runs f as a statement of its own.
func (s *Session) do(ctx context.Context, f func(*statement) error) error {
	st, err := s.begin(ctx, nil)
	if err != nil {
		return err
	}
	return st.end(f(st))
}

func (st *statement) warnf(format string, args ...any) {
	fmt.Fprintf(st.log, "warning: "+format+"\n", args...)
}

// Execute runs one statement. A query's rows are read from the result; anything else has run already.
// With allArgs, every argument without a name must be used.
func (s *Session) Execute(ctx context.Context, text string, args []any, allArgs bool) (*Result, error) {
	st, err := s.begin(ctx, args)
	if err != nil {
		return nil, err
	}
	result, err := st.execute(text, allArgs)
	if err == nil && result != nil && result.rows != nil {
		context.AfterFunc(st.ctx, func() { _ = result.Close() }) // its reader hears of the error
		return result, nil
	}
	if err != nil {
		sql.LearnSecrets(text, &s.engine.redactor)
	}
	return cmp.Or(result, new(Result)), st.end(err)
}

func (st *statement) execute(text string, allArgs bool) (*Result, error) {
	parsed, err := sql.Parse(text, st.params.Text)
	if err != nil {
		return nil, err
	}
	if allArgs {
		if err := st.params.CheckUsed(sql.QueryOf(parsed)); err != nil {
			return nil, err
		}
	}
	if err := st.permit(parsed); err != nil {
		return nil, err
	}
	st.allowLook(parsed)
	if columns, list := st.listingOf(parsed); list != nil {
		rows, err := list()
		return &Result{Schema: columns.Schema(), IsText: len(columns) == 1, ready: columns.Batch(rows)}, err
	}
	switch p := parsed.(type) {
	case *sql.Query:
		return st.query(*p)
	case *sql.Insert:
		return st.insert(p)
	case *sql.Merge:
		return st.merge(p)
	case *sql.Truncate:
		return st.truncate(p.Table)
	case *sql.Optimize:
		return st.optimize(p.Table)
	case *sql.Copy:
		return st.copy(p)
	case *sql.Alter:
		return nil, st.alter(p)
	case *sql.CreateFlow:
		return nil, st.createFlow(p)
	case *sql.RefreshFlow:
		written, err := st.runFlow(p.Name, 0, io.Discard)
		return &Result{Written: &written}, err
	case *sql.CreateTable:
		return st.createTable(p)
	case *sql.CreateView:
		return nil, st.createView(p)
	case *sql.CreateDataSource:
		return nil, st.sources.Create(st.ctx, p, modeOf(p.Create))
	case *sql.Drop:
		return nil, st.drop(p)
	case *sql.Refresh:
		return nil, st.refresh(p.Table)
	case *sql.Set:
		return nil, st.set(p.Key, *p.Value)
	}
	return nil, fmt.Errorf("internal error: no way to run a %T", parsed)
}
