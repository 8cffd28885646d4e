package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/store"
)

// A Spool keeps what is read from a pipe in a private file, so that it can be read again. It reads
// the pipe only as far as it is asked to.
type Spool struct {
	file *os.File
	// source is held by the one goroutine that is reading it.
	source chan io.Reader
	buffer []byte

	mu      sync.Mutex
	size    int64
	err     error // io.EOF once the pipe has ended
	changed chan struct{}
}

// Pipes keeps a spool for each pipe, by its path, since a pipe can be read only once.
type Pipes struct {
	mu     sync.Mutex
	spools map[string]*Spool
}

// Spool returns a pipe's spool, which is in dir, or in the system's temporary folder if dir is empty.
func (p *Pipes) Spool(f format.File, dir string) (spool *Spool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spools == nil {
		p.spools = map[string]*Spool{}
	}
	if p.spools[f.Path] == nil {
		p.spools[f.Path], err = newSpool(&lazyPipe{File: f}, dir)
	}
	return p.spools[f.Path], err
}

// Close frees the spools. A read of a pipe that is under way ends when the pipe answers.
func (p *Pipes) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, spool := range p.spools {
		if spool != nil {
			err = errors.Join(err, spool.file.Close())
		}
	}
	clear(p.spools)
	return err
}

// A lazyPipe opens at its first Read, since opening waits for a writer, and closes at its end.
type lazyPipe struct {
	format.File
	open store.File
}

func (p *lazyPipe) Read(buffer []byte) (n int, err error) {
	if p.open == nil {
		if p.open, err = p.Open(context.Background()); err != nil {
			return 0, err
		}
	}
	if n, err = p.open.(io.Reader).Read(buffer); err != nil {
		_ = p.open.Close() // it was only read
	}
	return n, err
}

func newSpool(source io.Reader, dir string) (*Spool, error) {
	file, err := store.PrivateFile(dir)
	if err != nil {
		return nil, err
	}
	s := &Spool{file: file, source: make(chan io.Reader, 1), buffer: make([]byte, 256<<10), changed: make(chan struct{})}
	s.source <- source
	return s, nil
}

// whole returns the size, and whether the pipe has ended.
func (s *Spool) whole() (int64, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size, errors.Is(s.err, io.EOF)
}

// await returns the size once it is over offset, or else why it never will be.
func (s *Spool) await(ctx context.Context, offset int64) (int64, error) {
	for {
		s.mu.Lock()
		size, err, changed := s.size, s.err, s.changed
		s.mu.Unlock()
		if size > offset {
			return size, nil
		}
		if err != nil {
			return size, err
		}
		select {
		case source := <-s.source:
			go s.fill(source) // a pipe's read can't be cancelled, so nobody may wait in it
		case <-changed:
		case <-ctx.Done():
			return size, ctx.Err()
		}
	}
}

func (s *Spool) fill(source io.Reader) {
	n, err := source.Read(s.buffer)
	if _, writeErr := s.file.Write(s.buffer[:n]); writeErr != nil {
		n, err = 0, fmt.Errorf("keeping piped input in a temporary file (the setting sluice.tempDirectory says where): %w", writeErr)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size, s.err = s.size+int64(n), err
	close(s.changed)
	s.changed = make(chan struct{})
	if err == nil {
		s.source <- source
	}
}

type spoolReader struct {
	*Spool
	ctx    context.Context
	offset int64
}

func (r *spoolReader) Read(p []byte) (int, error) {
	size, err := r.await(r.ctx, r.offset)
	if err != nil {
		return 0, err
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), size-r.offset)], r.offset)
	r.offset += int64(n)
	return n, err
}
