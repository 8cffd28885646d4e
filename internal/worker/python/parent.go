package python

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/internal/worker/process"
)

// loadReply answers "load", one of the calls that only a Python worker has.
type loadReply struct {
	Files map[string]stamp
	Forks bool
}

// A stamp is a file's time of change, in nanoseconds, and its size.
type stamp [2]int64

// A parentKey holds all that decides what importing a source does.
type parentKey struct {
	python, dir, file, module, root, function string
	pickle, environment                       [sha256.Size]byte
}

// A Parent has imported a source once and read nothing, and gives fresh processes that are in that
// state: its forks, or else new interpreters.
type Parent struct {
	pool *Pool
	key  parentKey
	code Source

	loaded chan struct{} // closed once err, files and forks are set
	err    error
	files  map[string]stamp
	forks  bool
	dead   atomic.Bool

	mu      sync.Mutex          // one call at a time
	running *interpreterProcess // without forks, it is handed out as the first worker

	users    int // guarded by the pool's mutex, like lastUsed
	lastUsed int64
}

// An interpreterProcess is a new interpreter that runs the worker.
type interpreterProcess struct {
	*process.Worker
	socket *os.File // takes the pipes for a fork
}

func (p *interpreterProcess) close() {
	if p != nil {
		p.Stop()
		_ = p.socket.Close()
	}
}

func (pool *Pool) startPython(ctx context.Context, interpreter, dir string, log io.Writer) (*interpreterProcess, error) {
	at, err := pool.install()
	if err != nil {
		return nil, err
	}
	near, far, err := process.SocketPair(false)
	if err != nil {
		return nil, fmt.Errorf("can't start Python: %w", err)
	}
	defer func() { _ = far.Close() }()
	bytecode := filepath.Join(filepath.Dir(at), "bytecode") // for libraries that have none
	cmd := exec.Command(interpreter, "-c", launcher, at, bytecode, strconv.FormatBool(pool.Supervisor.Debug))
	cmd.Dir = dir
	w, err := pool.Supervisor.Spawn(ctx, "the Python worker", cmd, log, far)
	if err != nil {
		_ = near.Close()
		if _, died := errors.AsType[*process.DeathError](err); died {
			err = fmt.Errorf("%w before it was ready; is %s a working Python?", err, interpreter)
		}
		return nil, err
	}
	takeRows(w.Conn)
	return &interpreterProcess{w, near}, nil
}

// load imports the source in running, or in a new interpreter if that is nil.
func (p *Parent) load(ctx context.Context, running *interpreterProcess, log io.Writer, fork bool) (_ *interpreterProcess, reply loadReply, err error) {
	if p.code.File != "" && !exists(p.code.File) {
		return nil, reply, fmt.Errorf("its file %s is gone: restore it, or run CREATE OR REPLACE DATA SOURCE", p.code.File)
	}
	if running == nil {
		if running, err = p.pool.startPython(ctx, p.key.python, p.key.dir, log); err != nil {
			return nil, reply, err
		}
	}
	request := map[string]any{"file": p.code.File, "module": p.code.Module, "root": p.code.Root, "function": p.code.Function, "fork": fork}
	if _, err = running.Call(ctx, "load", request, p.code.Pickle, &reply); err != nil {
		running.close()
		return nil, reply, fmt.Errorf("can't load %s: %w", p.code, err)
	}
	return running, reply, nil
}

// stale reports whether a new import might differ.
func (p *Parent) stale() bool {
	for path, was := range p.files {
		if info, err := os.Stat(path); err != nil || was != (stamp{info.ModTime().UnixNano(), info.Size()}) {
			return true
		}
	}
	return p.dead.Load()
}

// Start gives a fresh worker. rows says that it will read or write them, and so may need pyarrow.
func (p *Parent) Start(ctx context.Context, log io.Writer, rows bool) (*process.Worker, error) {
	if p.forks && !p.dead.Load() {
		w, err := p.forkUnlessDone(ctx, log, rows)
		if err == nil || !p.dead.Load() {
			return w, err
		}
	}
	var running *interpreterProcess
	if !p.forks {
		p.mu.Lock()
		running, p.running = p.running, nil
		p.mu.Unlock()
	}
	if running == nil {
		var err error
		if running, _, err = p.load(ctx, nil, log, false); err != nil {
			return nil, err
		}
	}
	running.SetLog(log)
	_ = running.socket.Close()
	return running.Worker, nil
}

// forkUnlessDone leaves the parent to finish if ctx ends, since other statements share it.
func (p *Parent) forkUnlessDone(ctx context.Context, log io.Writer, rows bool) (*process.Worker, error) {
	type result struct {
		worker *process.Worker
		err    error
	}
	results := make(chan result)
	p.retain()
	go func() {
		defer p.Release()
		w, err := p.fork(log, rows)
		if err == nil {
			takeRows(w.Conn)
		}
		select {
		case results <- result{w, err}:
		case <-ctx.Done():
			process.StopAll(w)
		}
	}()
	select {
	case r := <-results:
		return r.worker, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Parent) fork(log io.Writer, rows bool) (*process.Worker, error) {
	return p.running.Fork(log, func(channels []*os.File) (int, process.Waiter, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		var descriptors []int
		for _, channel := range channels {
			descriptors = append(descriptors, int(channel.Fd()))
		}
		err := unix.Sendmsg(int(p.running.socket.Fd()), []byte{0}, unix.UnixRights(descriptors...), nil, 0)
		var child struct{ PID int }
		if err == nil {
			_, err = p.running.Call(context.Background(), "fork", map[string]bool{"rows": rows}, nil, &child)
		}
		if err != nil {
			p.dead.Store(true)
			return 0, nil, err
		}
		p.retain()
		return child.PID, func() (syscall.WaitStatus, bool) {
			defer p.Release()
			p.mu.Lock()
			defer p.mu.Unlock()
			var reply struct{ Status uint32 }
			_, err := p.running.Call(context.Background(), "reap", map[string]int{"pid": child.PID}, nil, &reply)
			return syscall.WaitStatus(reply.Status), err == nil
		}, nil
	})
}

// borrow lends a worker for a call that leaves it as it was.
func (p *Parent) borrow(ctx context.Context, use func(*process.Worker) error) error {
	w, err := p.Start(ctx, p.pool.Log, false)
	if err != nil {
		return err
	}
	err = use(w)
	p.mu.Lock()
	keep := !p.forks && p.running == nil && !w.Stopped()
	if keep { // that saves the next statement an import
		p.running = &interpreterProcess{Worker: w}
	}
	p.mu.Unlock()
	if !keep {
		w.Stop()
	}
	return err
}
