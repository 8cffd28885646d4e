package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"sync"

	"github.com/sluice/sluice/source"
)

// A Remote is a Store whose every call is a request over a network. It keeps some of what it has fetched,
// so each table has its own, from a [Set].
type Remote interface {
	Store
	io.Closer
	// ListPrefix is List for the names that start with prefix.
	ListPrefix(ctx context.Context, folder, prefix string) ([]Entry, error)
	// OpenListed makes no request. Reading fails with [ErrChanged] unless the file is still as listed.
	OpenListed(ctx context.Context, path string, listed Info) (File, error)
	// Expect says whether what is read from now on will be read again.
	Expect(Rereading)
	// Traffic counts the requests so far, and the bytes of their answers.
	Traffic() (requests, bytes int64)
}

// A Rereading is the chance that bytes will be read again.
type Rereading int

const (
	// SureRereading is detection's, whose bytes the scan will want.
	SureRereading Rereading = iota
	// RareRereading is that of a scan that starts again if a sample's types prove wrong.
	RareRereading
	// NoRereading is any other scan's.
	NoRereading
)

// ErrChanged marks a file that was changed or removed after it was listed.
var ErrChanged = errors.New("changed or removed while it was being read; run the statement again")

// ErrRemoved is [ErrChanged] for a file that is gone, and is [fs.ErrNotExist] as well.
var ErrRemoved error = removedError{}

type removedError struct{}

func (removedError) Error() string   { return ErrChanged.Error() }
func (removedError) Unwrap() []error { return []error{ErrChanged, fs.ErrNotExist} }

// RemoteOptions are the options with which a Remote is reached.
var RemoteOptions = []string{
	"anonymous", "endpoint", "region", "accessKeyId", "secretAccessKey", "sessionToken",
	"credentials", "accountName", "accountKey", "sasToken", "connectionString",
}

// Waiting is how many files of a Remote are waited for at once.
const Waiting = 24

// An AheadReader is a File that can start fetching before it is read.
type AheadReader interface {
	ReadAhead()
}

// A RangeCopier is a File whose ReadAt fetches more than it is asked for, and keeps it.
type RangeCopier interface {
	CopyRange(w io.Writer, offset, length int64) error
}

// CopyRange writes a range of a file, and fetches nothing else.
func CopyRange(w io.Writer, f File, offset, length int64) error {
	if copier, ok := f.(RangeCopier); ok {
		return copier.CopyRange(w, offset, length)
	}
	_, err := io.CopyN(w, io.NewSectionReader(f, offset, length), length)
	return err
}

// A Set opens each of a table's stores once. A nil Set opens one at each call.
type Set struct {
	TempDirectory string

	mu      sync.Mutex
	remotes map[string]Remote // by the top of the store
	expects Rereading
}

// For is like the function [For].
func (s *Set) For(ctx context.Context, path string, options source.Options) (Store, error) {
	if s == nil || IsLocal(path) {
		return For(ctx, path, options)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	top, _ := CutTop(path)
	if known := s.remotes[top]; known != nil {
		return known, nil
	}
	options = maps.Clone(options)
	options[TempOption] = s.TempDirectory
	opened, err := For(ctx, path, options)
	if remote, ok := opened.(Remote); ok && err == nil {
		if s.remotes == nil {
			s.remotes = map[string]Remote{}
		}
		s.remotes[top] = remote
		remote.Expect(s.expects)
	}
	return opened, err
}

func (s *Set) each(visit func(Remote)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, remote := range s.remotes {
		visit(remote)
	}
}

// HasRemote reports whether it has opened any.
func (s *Set) HasRemote() (has bool) {
	s.each(func(Remote) { has = true })
	return has
}

// Expect tells each Remote, and those opened later.
func (s *Set) Expect(r Rereading) {
	s.mu.Lock()
	s.expects = r
	s.mu.Unlock()
	s.each(func(remote Remote) { remote.Expect(r) })
}

// Counters reports the traffic of each Remote, if there is any.
func (s *Set) Counters() []source.Counter {
	if !s.HasRemote() {
		return nil
	}
	counters := []source.Counter{{Name: "requests"}, {Name: "bytes fetched"}}
	s.each(func(r Remote) {
		requests, bytes := r.Traffic()
		counters[0].Value, counters[1].Value = counters[0].Value+requests, counters[1].Value+bytes
	})
	return counters
}

// Close closes each Remote.
func (s *Set) Close() (err error) {
	s.each(func(r Remote) { err = errors.Join(err, r.Close()) })
	return err
}
