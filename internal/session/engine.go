// Package session carries out statements: it keeps the settings and the temporary objects, stores
// definitions in the catalog, opens sources, and hands queries to package engine.
package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice/sluice/internal/builtin"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/sparkfunc"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/secret"
	"github.com/sluice/sluice/internal/session/confine"
	"github.com/sluice/sluice/internal/settings"
	"github.com/sluice/sluice/internal/worker/client"
	"github.com/sluice/sluice/source"
)

// Config is documented as sluice.Config.
type Config struct {
	Catalog  string
	Python   string
	Settings map[string]string
	Stdin    io.Reader
	Log      io.Writer
	Debug    bool
}

// An Engine is what sessions share.
type Engine struct {
	config   Config
	catalog  *catalog.Catalog
	host     *client.Host
	hostLog  *secret.Writer
	builtins map[string]source.Source
	redactor secret.Redactor
	// database waits for DuckDB, which starts in the background while Python imports a source.
	database func() (*duck.DB, error)

	lock     sync.Mutex
	settings settings.Values // the engine's own, and a new session's
	confined *confine.Instance
	spills   []string
	sessions map[*Session]bool // nil once closed
}

// Open starts DuckDB. The catalog and Python are left alone until a statement needs them.
func Open(config Config) (_ *Engine, err error) {
	e := &Engine{config: config, settings: settings.Values{}, sessions: map[*Session]bool{}}
	e.config.Log = cmp.Or[io.Writer](config.Log, os.Stderr)
	for _, key := range slices.Sorted(maps.Keys(config.Settings)) {
		s, err := settings.Check(key, config.Settings[key])
		if err != nil {
			return nil, err
		}
		e.settings[s.Name] = config.Settings[key]
	}
	if config.Catalog == "" {
		if config.Catalog, err = catalog.DefaultPath(); err != nil {
			return nil, err
		}
	}
	duckConfig := e.duckSettings()
	e.database = sync.OnceValues(func() (*duck.DB, error) { return openDatabase(duckConfig) })
	go e.database() //nolint:errcheck // whoever needs it gets the error
	e.catalog = catalog.Open(config.Catalog)
	e.hostLog = e.redactor.Writer(e.config.Log)
	e.host = client.NewHost(client.Config{Python: config.Python, Log: e.hostLog, Debug: config.Debug})
	e.builtins = builtin.Sources(builtin.Env{Stdin: config.Stdin, DuckDB: engine.Trusted(e.database)})
	return e, nil
}

func (e *Engine) duckSettings() map[string]string {
	config := map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		// DuckDB doesn't know that a scan drops rows that fail the filters it was offered, so nothing
		// may let one scan serve two places. window_self_join reads a source twice.
		"disabled_optimizers": "common_subplan,aggregate_reuse,self_join_aggregate,window_self_join",
		// It would read every column on the outer side of a correlated subquery.
		"delim_join_as_cte": "false",
		"threads":           strconv.Itoa(e.settings.Threads()),
		"temp_directory":    e.newSpillFolder(e.settings.Get(settings.TempDirectory)),
	}
	if limit, ok := e.settings[settings.MemoryLimit]; ok {
		config["memory_limit"] = limit
	}
	return config
}

// newSpillFolder makes a folder that only its owner can enter, and that Close removes. DuckDB would
// leave that to the umask.
func (e *Engine) newSpillFolder(parent string) string {
	if absolute, err := filepath.Abs(parent); err == nil {
		parent = absolute
	}
	folder := filepath.Join(parent, "sluice-spill-"+rand.Text())
	_ = os.Mkdir(folder, 0o700) // DuckDB fails in the same way if it has to spill, and few queries do
	e.spills = append(e.spills, folder)
	return folder
}

// Close closes the sessions, and stops every worker.
func (e *Engine) Close() (err error) {
	e.lock.Lock()
	sessions := e.sessions
	e.sessions = nil
	e.lock.Unlock()
	if sessions == nil {
		return nil
	}
	for s := range sessions {
		err = errors.Join(err, s.Close())
	}
	for _, src := range e.builtins {
		err = errors.Join(err, scan.Close(src))
	}
	err = errors.Join(err, e.host.Close(), e.hostLog.Flush(), e.catalog.Close())
	if e.confined != nil {
		e.confined.Close()
	}
	if db, _ := e.database(); db != nil {
		db.Close()
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	for _, folder := range e.spills {
		// Where it couldn't be made, as on a read-only disk, removing it would fail too.
		if _, missing := os.Lstat(folder); missing == nil {
			err = errors.Join(err, os.RemoveAll(folder))
		}
	}
	return err
}

func openDatabase(config map[string]string) (*duck.DB, error) {
	db, err := duck.Open(config)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(engine.Define(db), db.Define(sparkfunc.Name, sparkfunc.Arity, sparkfunc.Call)); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}
