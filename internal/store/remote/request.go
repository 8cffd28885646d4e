package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/version"
)

const (
	maxTries = 8
	// stall is the longest that a connection may carry nothing.
	stall = time.Minute
)

var transport = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	// Ranges come faster over several connections than as streams of one, and must be of the stored bytes.
	t.Protocols, t.DisableCompression = new(http.Protocols), true
	t.Protocols.SetHTTP1(true)
	t.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = 256, 64, 64
	return t
})

// A Client sends one table's requests, and counts them.
type Client struct {
	requests, bytes atomic.Int64
	transfer        *store.Transfer
}

// NewRequest makes a request whose body can be sent again.
func NewRequest(ctx context.Context, method, address string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the address isn't a valid URL: %w", withoutURL(err))
	}
	req.Header.Set("User-Agent", "sluice/"+version.Number)
	return req, nil
}

// withoutURL drops the URL that an error quotes, for it may be signed.
func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

var errStalled = fmt.Errorf("it sent nothing for %v", stall)

// Do sends a request. It follows a redirect only if told to, since a signed request can't be sent elsewhere.
func (c *Client) Do(req *http.Request, follow bool) (*http.Response, error) {
	c.requests.Add(1)
	client := http.Client{Transport: transport()}
	if !follow {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	const slowestUpload = 64 << 10 // bytes a second
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watchedBody{client: c, ctx: ctx, cancel: cancel}
	body.watch = time.AfterFunc(stall+time.Duration(req.ContentLength/slowestUpload)*time.Second, func() { cancel(errStalled) })
	if req = req.WithContext(ctx); req.ContentLength > 0 {
		req.Body = sentBody{req.Body, c.transfer}
	}
	answer, err := client.Do(req) //nolint:bodyclose // the caller does
	if body.watch.Stop(); err != nil {
		defer cancel(nil)
		return nil, body.explain(err)
	}
	body.ReadCloser, answer.Body = answer.Body, body
	return answer, nil
}

// A sentBody counts its bytes.
type sentBody struct {
	io.ReadCloser
	transfer *store.Transfer
}

func (b sentBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.transfer.Sent.Add(int64(n))
	return n, err
}

// A watchedBody counts its bytes, and fails when none come.
type watchedBody struct {
	io.ReadCloser
	client *Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	watch  *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watch.Reset(stall)
	n, err := b.ReadCloser.Read(p)
	b.watch.Stop()
	b.client.transfer.Fetched.Add(int64(n))
	if b.client.bytes.Add(int64(n)); err != nil && err != io.EOF { //nolint:errorlint // only io.EOF itself is the end
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// explain marks a fault of the network as worth a retry, unless it is one that lasts.
func (b *watchedBody) explain(err error) error {
	err = withoutURL(err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch cause := context.Cause(b.ctx); {
	case errors.Is(cause, errStalled):
		err = cause
	case cause != nil:
		return b.ctx.Err()
	case lookup != nil && lookup.IsNotFound, untrusted, errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("the server can't be reached: %w", err)
	}
	return fmt.Errorf("%w: %s", ErrRetry, err.Error())
}

// ReadBody reads and closes a short answer.
func ReadBody(answer *http.Response) ([]byte, error) {
	const longest = 64 << 20
	defer func() { _ = answer.Body.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(answer.Body, longest))
}

// Decode reads and closes an answer, whose body goes into result unless that is nil.
func Decode(answer *http.Response, unmarshal func([]byte, any) error, result any) (http.Header, error) {
	text, err := ReadBody(answer)
	if err == nil && result != nil {
		if err = unmarshal(text, result); err != nil {
			err = fmt.Errorf("the answer isn't in that cloud's protocol, so check the endpoint: %s", err.Error())
		}
	}
	return answer.Header, err
}

// Escape spells a key in a URL's path, with nothing left that a signature might spell otherwise.
func Escape(key string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(key))
}

// retry calls try until it works, or fails for good. A try that has made progress starts the count again.
func retry(ctx context.Context, try func() (progress bool, err error)) error {
	for tries := 1; ; tries++ {
		progress, err := try()
		if progress {
			tries = 1
		}
		if !errors.Is(err, ErrRetry) {
			return err
		}
		if tries == maxTries {
			return fmt.Errorf("%w; it was tried %d times, so check the network and the address", err, tries)
		}
		wait := 20 * time.Millisecond << tries
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait/2 + rand.N(wait)):
		}
	}
}

func retryCall(ctx context.Context, call func() error) error {
	return retry(ctx, func() (bool, error) { return false, call() })
}
