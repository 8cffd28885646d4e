package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/store"
)

// A listed is a path, as one version of it was listed.
type listed struct {
	path, version string
	size          int64
}

func (s *Store) Open(ctx context.Context, path string) (store.File, store.Info, error) {
	info, err := s.Stat(ctx, path)
	if err != nil {
		return nil, info, err
	}
	f, err := s.OpenListed(ctx, path, info)
	return f, info, err
}

func (s *Store) OpenListed(ctx context.Context, path string, info store.Info) (store.File, error) {
	return &file{ctx, s, listed{path, info.Version, info.Size}}, nil
}

type file struct {
	ctx   context.Context
	store *Store
	listed
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return f.store.cache.readAt(f.ctx, f.listed, p, offset)
}

func (f *file) ReadAhead() { f.store.cache.readAhead(f.listed) }

func (f *file) CopyRange(w io.Writer, offset, length int64) error {
	if offset < 0 || length < 0 || length > f.size-offset {
		return fmt.Errorf("%s: %w", f.path, io.ErrUnexpectedEOF)
	}
	return f.store.copyRange(f.ctx, f.listed, w, offset, length)
}

func (*file) Close() error { return nil }

// copyRange goes on from where an answer broke off. It checks each answer's version too, since not
// every server minds a condition.
func (s *Store) copyRange(ctx context.Context, f listed, w io.Writer, offset, length int64) error {
	_, key := store.CutTop(f.path)
	err := retry(ctx, func() (progress bool, err error) {
		if length == 0 {
			return false, nil
		}
		wanted := fmt.Sprintf("%d-%d", offset, offset+length-1)
		answer, version, err := s.service.Get(ctx, &s.client, Object{Key: key, Size: f.size, Version: f.version}, "bytes="+wanted)
		if err != nil {
			return false, err
		}
		defer func() { _ = answer.Body.Close() }() // it was only read
		got, total, _ := strings.Cut(strings.TrimPrefix(answer.Header.Get("Content-Range"), "bytes "), "/")
		if answer.StatusCode != http.StatusPartialContent {
			got, total = fmt.Sprintf("0-%d", f.size-1), fmt.Sprint(answer.ContentLength)
		}
		switch {
		case version != "" && version != f.version, total != fmt.Sprint(f.size) && total != "*" && total != "-1":
			return false, store.ErrChanged
		case !strings.HasPrefix(got, fmt.Sprint(offset, "-")):
			return false, fmt.Errorf("the server was asked for the bytes %s, and sent %s", wanted, got)
		}
		n, err := io.CopyN(w, answer.Body, length)
		if offset, length = offset+n, length-n; errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: its answer ended early", ErrRetry)
		} else if err == nil {
			_, _ = answer.Body.Read(make([]byte, 1)) // seeing the end frees the connection for another request
		}
		return n > 0, err
	})
	if store.IsMissing(err) {
		err = store.ErrRemoved
	}
	return explain(f.path, err)
}
