// Package process starts, calls and stops the processes that serve the wire protocol.
package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/internal/worker/wire"
)

var errClosed = errors.New("the engine is closed")

// A Worker is a process that serves the wire protocol, as its client sees it.
type Worker struct {
	Conn  *wire.Conn
	Hello wire.Hello

	supervisor *Supervisor
	title      string // for messages: "the Python worker"

	requests, replies, output *os.File
	shared                    *wire.SharedMemory
	log                       atomic.Pointer[io.Writer]
	outputDone                chan struct{}

	pid    int
	target int // what to kill: the process group, as a negative number, unless it shares ours
	forked bool
	wait   Waiter

	busy     atomic.Bool // inside a call
	stopped  atomic.Bool
	hangOnce sync.Once
	stopOnce sync.Once
	fate     string
}

// A Waiter collects a process once it has been killed. It returns false if its status is lost.
type Waiter func() (syscall.WaitStatus, bool)

// newWorker makes the channels, and has start give their far ends to a process: requests, replies,
// output, and shared memory if that is wanted and can be had.
func (s *Supervisor) newWorker(title string, log io.Writer, share bool, start func(w *Worker, far []*os.File) error) (*Worker, error) {
	near, far, err := newChannels()
	if err != nil {
		return nil, fmt.Errorf("can't start %s: %w", title, err)
	}
	w := &Worker{supervisor: s, title: title, requests: near[0], replies: near[1], output: near[2], outputDone: make(chan struct{})}
	if share {
		var file *os.File
		if w.shared, file = wire.NewSharedMemory(); file != nil {
			far = append(far, file)
		}
	}
	err = start(w, far)
	closeFiles(far...)
	if err != nil {
		w.shared.Close()
		closeFiles(w.requests, w.replies, w.output)
		return nil, err
	}
	w.target = -w.pid
	if s.Debug {
		w.target = w.pid
	}
	w.Conn = wire.NewConn(w.replies, w.requests)
	w.Conn.Shared = w.shared
	w.SetLog(log)
	go w.copyOutput()
	if !s.watch(w) {
		w.Stop()
		return nil, errClosed
	}
	return w, nil
}

// Spawn starts a new process and greets it. extra are its descriptors from 5 on.
func (s *Supervisor) Spawn(ctx context.Context, title string, cmd *exec.Cmd, log io.Writer, extra ...*os.File) (*Worker, error) {
	w, err := s.newWorker(title, log, true, func(w *Worker, far []*os.File) error {
		cmd.Env = append(cmd.Environ(), wire.PipesVariable+"=3,4")
		cmd.ExtraFiles = slices.Concat(far[:2], extra, far[3:])
		cmd.Stdout, cmd.Stderr = far[2], far[2]
		// Only the terminal's own process group may read from it.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !s.Debug}
		if s.Debug {
			cmd.Stdin = os.Stdin
		}
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("can't start %s: %w", title, err)
		}
		w.pid = cmd.Process.Pid
		w.wait = func() (syscall.WaitStatus, bool) {
			if _ = cmd.Wait(); cmd.ProcessState == nil {
				return 0, false
			}
			return cmd.ProcessState.Sys().(syscall.WaitStatus), true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	hello := wire.Hello{Version: wire.Version}
	w.shared.Offer(&hello, 5+len(extra))
	if _, err = w.Call(ctx, wire.TypeHello, hello, nil, &w.Hello); err == nil {
		err = w.Hello.Check()
	}
	if err != nil {
		w.Stop()
		return nil, err
	}
	if !w.Hello.Can(wire.CanShareMemory) {
		w.Conn.Shared = nil
		w.shared.Close()
	}
	return w, nil
}

// Fork returns a copy of w, which fork has it make. The copy takes the given channels.
func (w *Worker) Fork(log io.Writer, fork func(channels []*os.File) (pid int, wait Waiter, err error)) (*Worker, error) {
	return w.supervisor.newWorker(w.title, log, w.Hello.Can(wire.CanShareMemory), func(child *Worker, far []*os.File) (err error) {
		child.forked, child.Hello = true, w.Hello
		child.pid, child.wait, err = fork(far)
		return err
	})
}

// SetLog says where the process's output goes from now on.
func (w *Worker) SetLog(log io.Writer) { w.log.Store(&log) }

// Stopped reports whether the worker has been told to finish.
func (w *Worker) Stopped() bool { return w.stopped.Load() }

// Call makes one call. See [wire.Conn.Call].
func (w *Worker) Call(ctx context.Context, kind string, request any, body []byte, reply any) (answer []byte, err error) {
	err = w.During(ctx, func() (err error) {
		answer, err = w.Conn.Call(kind, request, body, reply)
		return err
	})
	return answer, err
}

// During runs an exchange. If ctx ends first, or the connection breaks, it stops the worker.
func (w *Worker) During(ctx context.Context, exchange func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.busy.Store(true)
	finish := context.AfterFunc(ctx, w.HangUp)
	err := exchange()
	if !finish() {
		w.Stop()
		return ctx.Err()
	}
	w.busy.Store(false)
	if !errors.Is(err, wire.ErrBroken) {
		return err
	}
	w.Stop()
	if _, failedIO := errors.AsType[*os.PathError](err); failedIO || errors.Is(err, io.ErrUnexpectedEOF) {
		return &DeathError{w.title + " " + w.fate}
	}
	return fmt.Errorf("%s broke the wire protocol: %w", w.title, err)
}

// A DeathError says that a worker ended in the middle of its work.
type DeathError struct{ Message string }

func (e *DeathError) Error() string { return e.Message }

// HangUp tells the worker to finish. The signal goes first, so that it can't land in the clean-up
// that the closed pipes start.
func (w *Worker) HangUp() {
	w.hangOnce.Do(func() {
		w.stopped.Store(true)
		if w.busy.Load() {
			_ = syscall.Kill(w.pid, syscall.SIGTERM)
		}
		closeFiles(w.requests, w.replies)
	})
}

// Stop returns once the process and all that it started are gone, and its output has been shown.
func (w *Worker) Stop() {
	w.stopOnce.Do(func() {
		w.HangUp()
		finished := w.awaitOutput()
		_ = syscall.Kill(w.target, syscall.SIGKILL)
		w.supervisor.forget(w)
		status, known := w.wait()
		if !finished {
			w.awaitOutput() // unless a daemon has left the group with the pipe
		}
		closeFiles(w.output)
		w.shared.Close()
		w.fate = describeExit(status, known)
	})
}

func (w *Worker) awaitOutput() bool {
	select {
	case <-w.outputDone:
		return true
	case <-time.After(w.supervisor.Grace):
		return false
	}
}

// copyOutput passes on whole lines, so that those of different workers don't mix.
func (w *Worker) copyOutput() {
	defer close(w.outputDone)
	for lines := bufio.NewReader(w.output); ; {
		var line []byte
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) && len(line) < 1<<20 {
			var part []byte
			part, err = lines.ReadSlice('\n')
			line = append(line, part...)
		}
		ended := err != nil && !errors.Is(err, bufio.ErrBufferFull)
		if ended && len(line) > 0 {
			line = append(line, '\n')
		}
		if len(line) > 0 {
			_, _ = (*w.log.Load()).Write(line)
		}
		if ended {
			return
		}
	}
}

func describeExit(status syscall.WaitStatus, known bool) string {
	switch {
	case !known:
		return "ended unexpectedly"
	case status.Signaled() && status.Signal() == syscall.SIGKILL:
		return "was killed (SIGKILL), perhaps for lack of memory"
	case status.Signaled():
		return fmt.Sprintf("was killed (%s: %s)", unix.SignalName(status.Signal()), status.Signal())
	}
	return fmt.Sprintf("exited unexpectedly with status %d", status.ExitStatus())
}

// StopAll stops workers side by side. It skips nil ones.
func StopAll(workers ...*Worker) {
	var group sync.WaitGroup
	for _, w := range workers {
		if w != nil {
			group.Go(w.Stop)
		}
	}
	group.Wait()
}

// WorkingFolder is dir while that exists, and otherwise this process's own.
func WorkingFolder(dir string) string {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir, _ = os.Getwd()
	}
	return dir
}

// socketBuffer is what to ask for. The system may give less.
const socketBuffer = 1 << 20

// newChannels makes both ends of a worker's requests, replies and output. The first two are socket
// pairs, which move a batch for less than half of a pipe's CPU time: a pipe allocates page by page.
func newChannels() (near, far []*os.File, err error) {
	sockets := func() (near, far *os.File, err error) { return SocketPair(true) }
	for _, open := range []func() (near, far *os.File, err error){sockets, sockets, os.Pipe} {
		ours, theirs, err := open()
		if err != nil {
			closeFiles(append(near, far...)...)
			return nil, nil, err
		}
		near, far = append(near, ours), append(far, theirs)
	}
	return near, far, nil
}

// SocketPair makes two connected sockets. Closing a pollable near end interrupts a read or a write.
func SocketPair(pollable bool) (near, far *os.File, err error) {
	syscall.ForkLock.RLock() // macOS can't mark them close-on-exec as it makes them
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range pair {
		unix.CloseOnExec(fd)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, socketBuffer)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer)
	}
	err = unix.SetNonblock(pair[0], pollable)
	near, far = os.NewFile(uintptr(pair[0]), "worker"), os.NewFile(uintptr(pair[1]), "sluice")
	if err != nil {
		closeFiles(near, far)
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	return near, far, nil
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
