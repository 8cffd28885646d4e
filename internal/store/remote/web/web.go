// Package web is the store of single files on web servers. Importing it registers it.
package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/store/remote"
	"github.com/sluice/sluice/source"
)

func init() {
	store.RegisterRemote("http", open)
	store.RegisterRemote("https", open)
}

type host struct {
	top, tempDirectory string
	// typed has the table's URLs, by key. They have the query and the password that its paths leave out.
	typed map[string]string

	mu sync.Mutex
	// copies has the files of a server that gives no ranges, by key.
	copies map[string]*download
}

type download struct {
	remote.Object
	file *os.File
}

func open(ctx context.Context, path string, options source.Options) (store.Store, error) {
	h := &host{tempDirectory: options.Get(store.TempOption), typed: map[string]string{}, copies: map[string]*download{}}
	h.top, _ = store.CutTop(path)
	var all []string
	_ = json.Unmarshal([]byte(options.Get("paths")), &all) // the listing has checked it
	for _, typed := range append(all, options.Get("path")) {
		resolved, _ := store.Resolve(typed, "")
		top, key := store.CutTop(resolved)
		if other, ok := h.typed[key]; ok && top == h.top && other != typed {
			return nil, fmt.Errorf("two URLs of %s differ only in their query: read each with a call of its own, and join those with UNION ALL", resolved)
		} else if top == h.top {
			h.typed[key] = typed
		}
	}
	return remote.New(ctx, h, options), nil
}

func (h *host) send(ctx context.Context, c *remote.Client, key string, header map[string]string) (*http.Response, error) {
	address, ok := h.typed[key]
	if !ok {
		address = h.top + "/" + key
	}
	req, err := remote.NewRequest(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity")
	for name, value := range header {
		req.Header.Set(name, value)
	}
	answer, err := c.Do(req, true)
	if err != nil || answer.StatusCode < http.StatusMultipleChoices {
		return answer, err
	}
	// A bucket says why it refuses a signed URL. Its message may quote the URL, and a page for people has no code.
	var refusal struct{ Code string }
	_, _ = remote.Decode(answer, xml.Unmarshal, &refusal)
	return nil, remote.StatusError(answer.StatusCode, refusal.Code)
}

// versionOf is empty if an answer has nothing to tell its version by.
func versionOf(header http.Header) string {
	return strings.TrimSuffix(header.Get("ETag")+"\n"+header.Get("Last-Modified"), "\n")
}

// Head asks for the first byte, since a signed URL allows no other method. A file is fetched whole if its
// server gives no ranges, or no way to tell that they are of one version.
func (h *host) Head(ctx context.Context, c *remote.Client, key string) (remote.Object, error) {
	if whole := h.copyOf(key); whole != nil {
		return whole.Object, nil
	}
	answer, err := h.send(ctx, c, key, map[string]string{"Range": "bytes=0-0"})
	if err == nil && answer.StatusCode == http.StatusPartialContent {
		_, _ = remote.ReadBody(answer)
		o := remote.ObjectOf(key, answer.Header)
		_, total, _ := strings.Cut(answer.Header.Get("Content-Range"), "/")
		if o.Size, err = strconv.ParseInt(total, 10, 64); err == nil && versionOf(answer.Header) != "" {
			o.Version = versionOf(answer.Header)
			return o, nil
		}
		err = store.ErrChanged
	}
	if errors.Is(err, store.ErrChanged) { // as an empty file answers too
		answer, err = h.send(ctx, c, key, nil)
	}
	if err != nil {
		return remote.Object{}, err
	}
	defer func() { _ = answer.Body.Close() }() // it was only read
	return h.download(key, answer)
}

func (h *host) download(key string, answer *http.Response) (o remote.Object, err error) {
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		return o, errors.New("the server sent a web page, and not a file: use the link that downloads it")
	}
	file, err := store.PrivateFile(h.tempDirectory)
	if err != nil {
		return o, err
	}
	o, hash := remote.ObjectOf(key, answer.Header), sha256.New()
	if o.Size, err = io.Copy(io.MultiWriter(file, hash), answer.Body); err != nil {
		return o, errors.Join(err, file.Close())
	}
	o.Version = fmt.Sprintf("%s%x", copied, hash.Sum(nil))
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.copies[key] != nil {
		return h.copies[key].Object, file.Close()
	}
	h.copies[key] = &download{o, file}
	return o, nil
}

// copied starts the version of a file that was fetched whole.
const copied = "sha256:"

func (h *host) copyOf(key string) *download {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.copies[key]
}

func (h *host) Get(ctx context.Context, c *remote.Client, o remote.Object, byteRange string) (*http.Response, string, error) {
	if !strings.HasPrefix(o.Version, copied) {
		answer, err := h.send(ctx, c, o.Key, map[string]string{"Range": byteRange})
		if err != nil {
			return nil, "", err
		}
		return answer, versionOf(answer.Header), nil
	}
	if _, err := h.Head(ctx, c, o.Key); err != nil { // another process may have listed it
		return nil, "", err
	}
	whole := h.copyOf(o.Key)
	var from, to int64
	if _, err := fmt.Sscanf(byteRange, "bytes=%d-%d", &from, &to); err != nil || whole == nil {
		return nil, "", store.ErrChanged
	}
	return &http.Response{
		StatusCode: http.StatusPartialContent, Body: io.NopCloser(io.NewSectionReader(whole.file, from, to-from+1)),
		Header: http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%d", from, to, whole.Size)}},
	}, whole.Version, nil
}

func (h *host) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, whole := range h.copies {
		err = errors.Join(err, whole.file.Close())
	}
	return err
}
