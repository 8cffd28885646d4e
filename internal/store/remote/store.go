package remote

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A Store is a Service as a [store.Remote].
type Store struct {
	service Service
	client  Client
	cache   *cache
}

var _ store.Remote = (*Store)(nil)

// New returns the store of one table. It closes a service that is an [io.Closer].
func New(ctx context.Context, service Service, options source.Options) *Store {
	s := &Store{service: service, client: Client{transfer: store.TransferOf(ctx)}}
	s.cache = newCache(s.copyRange, options.Get(store.TempOption))
	return s
}

func (s *Store) Expect(r store.Rereading) { s.cache.expect(r) }

func (s *Store) Traffic() (requests, bytes int64) {
	return s.client.requests.Load(), s.client.bytes.Load()
}

func (s *Store) Close() error {
	err := s.cache.close()
	if closer, ok := s.service.(io.Closer); ok {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func (s *Store) bucket(path string) (Bucket, error) {
	if b, ok := s.service.(Bucket); ok {
		return b, nil
	}
	return nil, fmt.Errorf("%s can only be read, and as one file: a URL can't be listed or written", path)
}

// explain names the path, and the remedy.
func explain(path string, err error) error {
	top, _ := store.CutTop(path)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, ErrNoBucket):
		return fmt.Errorf("%s: %w: check its name, and the endpoint or account", top, err)
	case errors.Is(err, ErrDenied):
		return fmt.Errorf("%s: %w: check that the credentials are the right ones and haven't expired, and that they have the rights to it", path, err)
	case errors.Is(err, store.ErrChanged):
		return fmt.Errorf("%s was %w", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// infoOf puts the version in the time's nanoseconds, which a listing and a HEAD don't agree on anyway.
// So whatever knows a file by its size and time tells apart two that were written in one second.
func infoOf(o Object) store.Info {
	hash := fnv.New32a()
	hash.Write([]byte(o.Version))
	modified := o.Modified.Truncate(time.Second).Add(time.Duration(hash.Sum32()) % time.Second)
	return store.Info{Size: o.Size, ModTime: modified, Folder: o.Folder, Version: o.Version}
}

// Stat takes a path for a folder if any key lies below it.
func (s *Store) Stat(ctx context.Context, path string) (store.Info, error) {
	_, key := store.CutTop(path)
	bucket, lists := s.service.(Bucket)
	err := fs.ErrNotExist
	if key != "" || !lists {
		var o Object
		err = retryCall(ctx, func() (err error) {
			o, err = s.service.Head(ctx, &s.client, key)
			return err
		})
		// An empty object may only stand for the folder of its name.
		if err == nil && (o.Size > 0 || o.Folder || !lists) || err != nil && (!lists || !store.IsMissing(err) && !errors.Is(err, ErrDenied)) {
			return infoOf(o), explain(path, err)
		}
		if err == nil {
			isFolder, _ := s.hasKeysBelow(ctx, bucket, key)
			o.Folder = isFolder
			return infoOf(o), nil
		}
	}
	// A listing also says more of what is wrong than a HEAD, whose answer has no body.
	isFolder, listErr := s.hasKeysBelow(ctx, bucket, key)
	switch {
	case listErr == nil && (isFolder || key == ""):
		return store.Info{Folder: true}, nil
	case listErr != nil && (key == "" || !errors.Is(listErr, ErrDenied) || errors.Is(err, ErrDenied)):
		err = listErr
	}
	return store.Info{}, explain(path, err)
}

func (s *Store) hasKeysBelow(ctx context.Context, b Bucket, key string) (has bool, err error) {
	err = s.eachPage(ctx, b, folderPrefix(key), 1, func(p Page) bool {
		has = len(p.Objects)+len(p.Prefixes) > 0
		return !has
	})
	return has, err
}

func folderPrefix(key string) string { return strings.TrimPrefix(key+"/", "/") }

func (s *Store) eachPage(ctx context.Context, b Bucket, prefix string, most int, visit func(Page) (more bool)) error {
	for next := ""; ; {
		var page Page
		err := retryCall(ctx, func() (err error) {
			page, err = b.List(ctx, &s.client, prefix, next, most)
			return err
		})
		if store.IsMissing(err) {
			return ErrNoBucket
		}
		if err != nil || !visit(page) || page.Next == "" {
			return err
		}
		next = page.Next
	}
}

func (s *Store) List(ctx context.Context, folder string) ([]store.Entry, error) {
	return s.ListPrefix(ctx, folder, "")
}

// ListPrefix leaves out the empty objects with which programs mark folders.
func (s *Store) ListPrefix(ctx context.Context, folder, prefix string) ([]store.Entry, error) {
	bucket, err := s.bucket(folder)
	if err != nil {
		return nil, err
	}
	const pageSize = 1000
	_, key := store.CutTop(folder)
	above, files, folders := folderPrefix(key), map[string]store.Info{}, map[string]bool{}
	err = s.eachPage(ctx, bucket, above+prefix, pageSize, func(p Page) bool {
		for _, o := range p.Objects {
			if name := strings.TrimPrefix(o.Key, above); o.Size > 0 || !strings.HasSuffix(name, "/") && !strings.HasSuffix(name, "_$folder$") {
				files[name] = infoOf(o)
			}
		}
		for _, below := range p.Prefixes {
			folders[strings.TrimSuffix(strings.TrimPrefix(below, above), "/")] = true
		}
		return true
	})
	var entries []store.Entry
	for name := range maps.Keys(folders) {
		entries = append(entries, store.Entry{Name: name, Folder: true, Info: &store.Info{Folder: true}})
	}
	for name, info := range files {
		if info.Size > 0 || !folders[name] {
			entries = append(entries, store.Entry{Name: name, Info: &info})
		}
	}
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Name == "" })
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, explain(folder, err)
}

func (s *Store) Remove(ctx context.Context, path string) error {
	bucket, err := s.bucket(path)
	if err != nil {
		return err
	}
	_, key := store.CutTop(path)
	return explain(path, retryCall(ctx, func() error { return bucket.Delete(ctx, &s.client, key) }))
}
