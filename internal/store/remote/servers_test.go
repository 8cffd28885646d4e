package remote_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// TestMain hides any real credentials, and switches off each cloud's search of its metadata service.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "STORAGE_", "IDENTITY_", "MSI_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	noMetadata := httptest.NewServer(http.NotFoundHandler())
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "GCE_METADATA_HOST": noMetadata.Listener.Addr().String(),
		"GCE_METADATA_IP": noMetadata.Listener.Addr().String(), // which deltalake tries next
	} {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// A cloud is a real server of one protocol, with a bucket named box, behind a proxy.
type cloud struct {
	*proxy
	// top is the bucket's URL, and env is what reaches it.
	top string
	env map[string]string
}

func eachCloud(t *testing.T, test func(*testing.T, cloud)) {
	for name, start := range map[string]func(*testing.T) cloud{"s3": startS3, "gcs": startGCS, "azure": startAzure} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			test(t, c)
		})
	}
}

func program(t *testing.T, variable string) string {
	if os.Getenv(variable) == "" && os.Getenv("CI") == "" {
		t.Skipf("%s is not set: make test installs that server, if it has what it needs", variable)
	}
	return os.Getenv(variable)
}

// serve starts a program, in whose arguments PORT stands for its port and PROXY for the address of its proxy.
func serve(t *testing.T, command ...string) *proxy {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	p := newProxy(t, "http://"+free.Addr().String())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	for i := range command {
		command[i] = strings.NewReplacer("PORT", port, "PROXY", p.URL).Replace(command[i])
	}
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", free.Addr().String()); err == nil {
			must(t, conn.Close())
			return p
		} else if time.Now().After(deadline) {
			t.Fatalf("%s didn't start: %v", command[0], err)
		}
	}
}

func send(t *testing.T, method, address, body string, header ...string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	must(t, err)
	for ; len(header) > 0; header = header[2:] {
		req.Header.Set(header[0], header[1])
	}
	answer, err := http.DefaultClient.Do(req)
	must(t, err)
	text, _ := io.ReadAll(answer.Body)
	if must(t, answer.Body.Close()); answer.StatusCode >= 300 {
		t.Fatalf("%s %s: %s", method, address, text)
	}
}

func startS3(t *testing.T) cloud {
	p := serve(t, program(t, "SLUICE_PYTHON"), "-m", "moto.server", "-H", "127.0.0.1", "-p", "PORT")
	send(t, http.MethodPut, p.URL+"/box", "")
	return cloud{p, "s3://box", map[string]string{"AWS_ENDPOINT_URL": p.URL, "AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up-too"}}
}

func startGCS(t *testing.T) cloud {
	p := serve(t, program(t, "SLUICE_FAKE_GCS"), "-scheme", "http", "-host", "127.0.0.1", "-port", "PORT", "-backend", "memory", "-external-url", "PROXY", "-public-host", "127.0.0.1")
	send(t, http.MethodPost, p.URL+"/storage/v1/b", `{"name":"box"}`)
	return cloud{p, "gs://box", map[string]string{"STORAGE_EMULATOR_HOST": p.URL}}
}

func startAzure(t *testing.T) cloud {
	const account, version = "madeup", "2021-08-06"
	key := base64.StdEncoding.EncodeToString([]byte("a made-up key"))
	t.Setenv("AZURITE_ACCOUNTS", account+":"+key)
	p := serve(t, program(t, "SLUICE_AZURITE"), "--blobHost", "127.0.0.1", "--blobPort", "PORT", "--inMemoryPersistence", "--disableTelemetry", "--silent")
	now, mac := time.Now().UTC().Format(http.TimeFormat), hmac.New(sha256.New, []byte("a made-up key"))
	fmt.Fprintf(mac, "PUT%sx-ms-date:%s\nx-ms-version:%s\n/%s/%[4]s/box\nrestype:container", strings.Repeat("\n", 12), now, version, account)
	send(t, http.MethodPut, p.URL+"/"+account+"/box?restype=container", "",
		"X-Ms-Date", now, "X-Ms-Version", version, "Authorization", "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return cloud{p, "az://box", map[string]string{
		"AZURE_STORAGE_CONNECTION_STRING": fmt.Sprintf("AccountName=%s;AccountKey=%s;BlobEndpoint=%s/%[1]s", account, key, p.URL),
	}}
}

// A proxy notes the requests that pass, and can spoil them.
type proxy struct {
	*httptest.Server

	mu       sync.Mutex
	requests []string
	// before, unless it is nil, sees each request, and may answer in the server's place.
	before func(w http.ResponseWriter, r *http.Request) (answered bool)
	// chance, unless it is nil, fails one request in ten, and cuts one answer to a GET in four.
	chance  *rand.Rand
	spoiled int
}

func newProxy(t *testing.T, target string) *proxy {
	to, err := url.Parse(target)
	must(t, err)
	p, forward := &proxy{}, httputil.NewSingleHostReverseProxy(to)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		asked, _ := url.QueryUnescape(r.URL.RequestURI())
		p.requests = append(p.requests, r.Method+" "+asked)
		before, fails := p.before, p.chance != nil && p.chance.IntN(10) == 0
		if p.chance != nil && r.Method == http.MethodGet && p.chance.IntN(4) == 0 {
			w, p.spoiled = cutting{w}, p.spoiled+1
		}
		p.mu.Unlock()
		switch {
		case fails:
			w.WriteHeader(http.StatusServiceUnavailable)
		case before == nil || !before(w, r):
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

// A cutting writer breaks the connection half-way through its first write.
type cutting struct{ http.ResponseWriter }

func (c cutting) Write(p []byte) (int, error) {
	_, _ = c.ResponseWriter.Write(p[:len(p)/2])
	c.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func (p *proxy) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}

// taken returns the requests since it was last called.
func (p *proxy) taken() (requests []string) {
	p.change(func() { requests, p.requests = p.requests, nil })
	return requests
}
