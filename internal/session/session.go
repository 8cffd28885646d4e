package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/session/registry"
	"github.com/sluice/sluice/internal/settings"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// Limits is documented as sluice.SessionConfig.
type Limits struct {
	Confined  bool
	Stateless string
	Log       io.Writer
}

// A Session runs one statement at a time.
type Session struct {
	engine *Engine
	config Limits
	zone   atomic.Pointer[time.Location]
	run    atomic.Pointer[engine.Run] // for Progress
	// transfer is that of the running statement.
	transfer atomic.Pointer[store.Transfer]

	// busy is full from a statement's start until its result is closed, and guards the fields below.
	busy      chan struct{}
	conn      *duck.Conn // nil until a statement needs it
	settings  settings.Values
	temporary map[string]*entry // by name in lower case
	sources   *registry.Registry
	serial    int

	life      context.Context
	end       context.CancelCauseFunc
	closeOnce sync.Once
}

var errSessionClosed = errors.New("the session is closed")

// NewSession is cheap: it connects to DuckDB when a statement needs that.
func (e *Engine) NewSession(config Limits) (*Session, error) {
	s := &Session{
		engine: e, config: config, busy: make(chan struct{}, 1),
		settings: settings.Values{}, temporary: map[string]*entry{}, sources: registry.New(e.builtins, e.catalog, e.host),
	}
	s.config.Log = cmp.Or(config.Log, e.config.Log)
	s.life, s.end = context.WithCancelCause(context.Background())
	e.lock.Lock()
	defer e.lock.Unlock()
	if e.sessions == nil {
		return nil, errors.New("the engine is closed")
	}
	if err := s.setZone(e.settings.Get(settings.TimeZone)); err != nil {
		return nil, err
	}
	if config.Confined && e.confined == nil {
		instance, err := confine.Start(e.duckSettings())
		if err != nil {
			return nil, err
		}
		e.confined = instance
	}
	e.sessions[s] = true
	return s, nil
}

// Close cancels a running statement, and drops the temporary objects.
func (s *Session) Close() error {
	s.closeOnce.Do(func() {
		s.end(errSessionClosed)
		s.busy <- struct{}{}
		if s.conn != nil {
			s.conn.Close()
		}
		s.engine.lock.Lock()
		defer s.engine.lock.Unlock()
		delete(s.engine.sessions, s)
	})
	return nil
}

// Zone is the session's time zone.
func (s *Session) Zone() *time.Location { return s.zone.Load() }

// Progress is that of the running query. Any goroutine may call it.
func (s *Session) Progress() (rows int64, share float64) {
	if run := s.run.Load(); run != nil {
		return run.Progress()
	}
	return 0, -1
}

// Transferred is how many bytes the running statement has fetched from buckets and web servers, and sent to
// them. Any goroutine may call it.
func (s *Session) Transferred() (fetched, sent int64) {
	if t := s.transfer.Load(); t != nil {
		return t.Fetched.Load(), t.Sent.Load()
	}
	return 0, 0
}

func (s *Session) connection() (*duck.Conn, error) {
	if s.conn != nil {
		return s.conn, nil
	}
	db, err := s.engine.database()
	if err != nil {
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	if s.config.Confined {
		db = s.engine.confined.DB
	}
	s.conn, err = engine.Connect(db, s.Zone())
	return s.conn, err
}

func fold(name string) string { return strings.ToLower(name) }

// Register adds a Go source for this session.
func (s *Session) Register(name string, src source.Source) error {
	if src == nil {
		return fmt.Errorf("data source %s is nil", name)
	}
	return s.do(context.Background(), func(st *statement) error { return st.sources.Register(name, src) })
}

// RegisterFrom adds the sources of a file, module or program for this session.
func (s *Session) RegisterFrom(ctx context.Context, location string) error {
	return s.do(ctx, func(st *statement) error {
		return st.sources.Create(st.ctx, &sql.CreateDataSource{Create: sql.Create{Temporary: true}, Location: location}, catalog.Replace)
	})
}

// RegisterClass adds a pickled class for this session.
func (s *Session) RegisterClass(ctx context.Context, pickle []byte, python string) error {
	return s.do(ctx, func(st *statement) error {
		if s.config.Confined {
			return confine.NotAllowed("registering a source")
		}
		return st.sources.RegisterClass(st.ctx, pickle, python)
	})
}

func modeOf(c sql.Create) catalog.Mode {
	switch {
	case c.Replace:
		return catalog.Replace
	case c.IfNotExists:
		return catalog.IfNotExists
	}
	return catalog.Create
}
