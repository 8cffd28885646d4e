// Package remote is the store of objects behind HTTP. It has what the clouds share: folders made of
// prefixes (store.go), retries (request.go), ranges of one version (read.go), reading ahead (cache.go)
// and uploads in parts (write.go). Each package below it is a [Service], which knows one protocol.
//
// The services use each cloud's own library for credentials, but not its storage client or gocloud.dev.
// Those make the command half as large again and slower to start, and gocloud.dev renames the Azure
// blobs that have % in their names, as Hive's folders do.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A Service is one bucket or host. Its calls are given the Client to send requests with, and are retried.
type Service interface {
	// Head describes an object.
	Head(ctx context.Context, c *Client, key string) (Object, error)
	// Get asks for a range, given as HTTP's header, of one version. It returns the version that it got,
	// if the answer says.
	Get(ctx context.Context, c *Client, o Object, byteRange string) (answer *http.Response, version string, err error)
}

// A Bucket is a Service that can also list and write.
type Bucket interface {
	Service
	// List returns a page of what starts with prefix, cut after the next slash. It is given the last page's Next.
	List(ctx context.Context, c *Client, prefix, next string, most int) (Page, error)
	Put(ctx context.Context, c *Client, key string, data []byte) error
	StartUpload(ctx context.Context, c *Client, key string) (Upload, error)
	Delete(ctx context.Context, c *Client, key string) error
}

// An Object is one version of what a key names.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	// Version changes whenever the content does.
	Version string
	Folder  bool
}

// ObjectOf reads the headers that HTTP has for an object.
func ObjectOf(key string, header http.Header) Object {
	o := Object{Key: key, Version: strings.Trim(header.Get("ETag"), `"`)}
	o.Size, _ = strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	o.Modified, _ = http.ParseTime(header.Get("Last-Modified"))
	return o
}

// A Page is a part of a listing. Its Prefixes end with a slash, and Next is empty on the last.
type Page struct {
	Objects  []Object
	Prefixes []string
	Next     string
}

// An Upload is an object that appears when its last part has been sent.
type Upload interface {
	// Part sends one, counting from 1. All but the last are multiples of a MiB.
	Part(ctx context.Context, c *Client, number int, offset int64, data []byte, last bool) error
	Finish(ctx context.Context, c *Client) error
	Abort(ctx context.Context, c *Client) error
}

// The errors that a Service tells apart, besides [fs.ErrNotExist] for a missing key and [store.ErrChanged].
var (
	ErrNoBucket = errors.New("there is no such bucket")
	ErrDenied   = errors.New("access is denied")
	// ErrRetry marks what may well work the next time.
	ErrRetry = errors.New("the server failed")
)

// StatusError is the error for an answer, given the server's own code and message.
func StatusError(status int, detail string) error {
	if detail = strings.Join(strings.Fields(detail), " "); detail == "" {
		detail = http.StatusText(status)
	}
	const longest = 300
	detail = fmt.Sprintf("%d %s", status, strings.ToValidUTF8(detail[:min(len(detail), longest)], ""))
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return store.ErrChanged
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w (%s)", ErrDenied, detail)
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500 && status != http.StatusNotImplemented:
		return fmt.Errorf("%w (%s)", ErrRetry, detail)
	}
	return fmt.Errorf("the server refused the request (%s)", detail)
}

// NoCredentials is the error for a chain that found none. where says how to give some.
func NoCredentials(cloud, where string) error {
	return fmt.Errorf("no credentials for %s were found: %s; for a public bucket, set the option anonymous to 'true'", cloud, where)
}

// IsAnonymous reads the option anonymous.
func IsAnonymous(options source.Options) (bool, error) {
	text := strings.ToLower(options.Get("anonymous"))
	if text != "" && text != "true" && text != "false" {
		return false, fmt.Errorf("option anonymous must be true or false, not '%s'", text)
	}
	return text == "true", nil
}

// Register makes a cloud the store of some schemes. open is given what follows scheme:// up to the next
// slash. Finding credentials can be slow, so its Bucket is kept for as long as the options, and the
// environment variables that start with one of prefixes, stay the same.
func Register(open func(ctx context.Context, name string, options source.Options) (Bucket, error), prefixes []string, schemes ...string) {
	var known sync.Map
	opener := func(ctx context.Context, path string, options source.Options) (store.Store, error) {
		top, _ := store.CutTop(path)
		_, name, _ := strings.Cut(top, "://")
		if name == "" {
			return nil, fmt.Errorf("%s names no bucket", path)
		}
		identity := slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
		})
		for _, option := range store.RemoteOptions {
			identity = append(identity, options.Get(option))
		}
		key := fmt.Sprintf("%q %q", name, identity)
		bucket, ok := known.Load(key)
		if !ok {
			var err error
			if bucket, err = open(ctx, name, options); err != nil {
				return nil, fmt.Errorf("%s: %w", top, err)
			}
			known.Store(key, bucket)
		}
		return New(ctx, bucket.(Bucket), options), nil
	}
	for _, scheme := range schemes {
		store.RegisterRemote(scheme, opener)
	}
}
