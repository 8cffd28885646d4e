package sluice

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/session"
	"github.com/sluice/sluice/source"
)

// A Session has its own settings, temporary objects and registered sources. It runs one statement
// at a time: a call waits until the [Rows] before it have been read to the end or released.
type Session struct{ inner *session.Session }

// Close cancels a running statement, and drops the temporary objects.
func (s *Session) Close() error { return s.inner.Close() }

// Register makes a Go source known to this session, in place of any of that name.
func (s *Session) Register(name string, src source.Source) error { return s.inner.Register(name, src) }

// RegisterFrom makes the sources of a Python file, a module or a program known to this session. It
// takes whatever CREATE DATA SOURCE takes.
func (s *Session) RegisterFrom(ctx context.Context, location string) error {
	return s.inner.RegisterFrom(ctx, location)
}

// RegisterClass makes a pickled PySpark DataSource class known to this session, to be run by the
// interpreter python. A table that is created over it keeps both.
func (s *Session) RegisterClass(ctx context.Context, pickle []byte, python string) error {
	return s.inner.RegisterClass(ctx, pickle, python)
}

// Query runs one statement of any kind. A query's rows stream until ctx is done; anything else has
// finished when Query returns.
//
// Arguments fill ? and $1 in order, and a [database/sql.NamedArg] fills $name. Each is nil, a bool,
// a number, a string, a []byte, a [time.Time], a [time.Duration], a slice of those, or an
// [arrow.Array] with one value.
func (s *Session) Query(ctx context.Context, statement string, args ...any) (*Rows, error) {
	result, err := s.inner.Execute(ctx, statement, args, true)
	if err != nil {
		return nil, publicError(err, 0)
	}
	return newRows(result), nil
}

// Exec runs the statements of a script in turn, and stops at the first that fails. It discards their
// results, and returns how many rows they wrote. Each statement is given all the arguments.
func (s *Session) Exec(ctx context.Context, script string, args ...any) (written int64, err error) {
	statements, _ := Split(script)
	for _, statement := range statements {
		result, err := s.inner.Execute(ctx, statement.Text, args, len(statements) == 1)
		if err == nil {
			err = drain(result)
		}
		if err != nil {
			return written, publicError(err, statement.Offset)
		}
		if result.Written != nil {
			written += *result.Written
		}
	}
	return written, nil
}

func drain(result *session.Result) error {
	for {
		batch, err := result.Next()
		if batch == nil {
			return err
		}
		batch.Release()
	}
}

// RunFlow refreshes a flow, and logs a line for each batch. Unless every is 0, it then does so again at that
// interval, and retries a failure with back-off, until ctx is done or the flow or one of its tables is dropped.
func (s *Session) RunFlow(ctx context.Context, name string, every time.Duration) error {
	return s.inner.RunFlow(ctx, name, max(every, 0))
}

// A Statement has been checked, and can be run any number of times. Each run sees the tables as
// they are then.
type Statement struct {
	session         *Session
	text            string
	params, columns *arrow.Schema
}

// Prepare checks one statement without running it. Only a PIVOT without IN reads its source, to
// learn its columns.
func (s *Session) Prepare(ctx context.Context, statement string) (*Statement, error) {
	params, columns, err := s.inner.Prepare(ctx, statement)
	if err != nil {
		return nil, publicError(err, 0)
	}
	return &Statement{s, statement, params, columns}, nil
}

// Params lists the parameters, "1", "2" and so on for ?. A type that isn't known is [arrow.Null].
func (s *Statement) Params() *arrow.Schema { return s.params }

// Schema is nil if the statement gives no rows. Where columns depend on a parameter's value, only
// those of the [Rows] are exact.
func (s *Statement) Schema() *arrow.Schema { return s.columns }

// Query runs the statement, as [Session.Query] does.
func (s *Statement) Query(ctx context.Context, args ...any) (*Rows, error) {
	return s.session.Query(ctx, s.text, args...)
}

// TableInfo describes a table or a view.
type TableInfo struct {
	Name            string
	View, Temporary bool
	// Source is empty for a view, and for a temporary table that holds a query's rows.
	Source string
	// Schema is as it was when the table was defined. It is nil for a sink that has none.
	Schema *arrow.Schema
}

// Tables lists what a query can name. It starts no source.
func (s *Session) Tables(ctx context.Context) ([]TableInfo, error) {
	listed, err := s.inner.Tables(ctx)
	tables := make([]TableInfo, len(listed))
	for i, table := range listed {
		tables[i] = TableInfo(table)
	}
	return tables, err
}

// Keywords lists SQL's keywords, in upper case.
func (s *Session) Keywords(ctx context.Context) ([]string, error) { return s.inner.Keywords(ctx) }

// Location is the session's time zone.
func (s *Session) Location() *time.Location { return s.inner.Zone() }

// Progress says how far a statement has come.
type Progress struct {
	// Rows is how many its sources have given.
	Rows int64
	// Fraction is how much of the scans under way is done, from 0 to 1, or negative if unknown.
	Fraction float64
	// Fetched and Sent count the bytes of files in buckets and on web servers, detection's included.
	Fetched, Sent int64
}

// Progress may be called from any goroutine while a statement runs.
func (s *Session) Progress() Progress {
	rows, fraction := s.inner.Progress()
	fetched, sent := s.inner.Transferred()
	return Progress{rows, fraction, fetched, sent}
}
