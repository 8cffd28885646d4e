package remote_test

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/store"
)

// newSite serves the working folder to a user, behind a proxy.
func newSite(t *testing.T) (*proxy, user) {
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	t.Cleanup(server.Close)
	p := newProxy(t, server.URL)
	return p, newUser(t, p.URL)
}

func TestASignedURLIsSentAndNeverShown(t *testing.T) {
	p, u := newSite(t)
	u.exec("COPY (SELECT 1 AS n) TO 'a b.csv'")
	const signature = "abcdef0123456789"
	p.before = func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("X-Amz-Signature") != signature {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.URL.Query().Get("X-Amz-Signature") != signature
	}
	signed := "'TOP/a%20b.csv?v=1&X-Amz-Signature=" + signature + "'"
	u.expect("SELECT *, _file FROM "+signed, "1,TOP/a%20b.csv")
	u.expectError("FROM 'TOP/a%20b.csv'", "access is denied")
	u.exec("CREATE TABLE t USING csv LOCATION " + signed + "; CREATE VIEW v AS FROM " + signed)
	u.expect("FROM t", "1")
	for _, statement := range []string{
		"EXPLAIN ANALYZE FROM " + signed, "SHOW CREATE TABLE t", "DESCRIBE EXTENDED t", "SHOW CREATE VIEW v",
		"SELECT other FROM " + signed, "FROM parquet(" + signed + ")", "FROM " + strings.Replace(signed, "a%20b", "missing", 1), "INSERT INTO t VALUES (1)",
	} {
		if shown, err := u.text(statement); strings.Contains(fmt.Sprint(shown, err), signature) {
			t.Errorf("%s shows %s, %v", statement, shown, err)
		}
	}
}

func TestASignedURLIsSentAsItIsSpelled(t *testing.T) {
	p, u := newSite(t)
	const signature = "x%2Bmade%2Fup0123456789%3D"
	const signed = "/box//k%3Da%252Fb%20c%2Bd/%c3%a9~(1),%3B.csv?z=a%20b+c&AWSAccessKeyId=a&Signature=" + signature + "&empty"
	p.before = func(w http.ResponseWriter, r *http.Request) bool {
		if r.RequestURI != signed {
			t.Errorf("it asked for %s", r.RequestURI)
		}
		http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code><Message>"+signature+"</Message></Error>", http.StatusForbidden)
		return true
	}
	if _, err := u.text("FROM 'TOP" + signed + "'"); !strings.Contains(fmt.Sprint(err), "403 SignatureDoesNotMatch") || strings.Contains(err.Error(), signature) {
		t.Errorf("got %v", err)
	}
}

func TestAServerWithoutRangesIsAskedOnce(t *testing.T) {
	p, u := newSite(t)
	u.exec("COPY (" + large + ") TO 'a.parquet'")
	p.before = func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("Range")
		return false
	}
	u.expect("SELECT max(i) FROM 'TOP/a.parquet'", "69999")
	if requests := p.taken(); len(requests) != 1 {
		t.Errorf("it asked for %q", requests)
	}
	u.expectError("FROM csv('TOP/')", "web page")
}

func TestAnArchiveIsReadByRanges(t *testing.T) {
	_, u := newSite(t)
	file, err := os.Create("a.zip")
	must(t, err)
	w := zip.NewWriter(file)
	member, err := w.Create("a.csv")
	must(t, err)
	_, err = member.Write([]byte("n\n" + strings.Repeat("1\n", 1000)))
	must(t, err)
	must(t, w.Close())
	must(t, file.Close())
	u.expect("SELECT sum(n) FROM 'TOP/a.zip'", "1000")
}

func TestWhatDetectionFetchedOutlastsMemory(t *testing.T) {
	p, u := newSite(t)
	const size = 150 << 20
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	must(t, os.WriteFile("big", content, 0o600))
	s := u.store().(store.Remote)
	defer func() { must(t, s.Close()) }()
	file, _, err := s.Open(t.Context(), p.URL+"/big")
	must(t, err)
	buffer := make([]byte, 300_001)
	for range 2 {
		for at := 0; at < size; at += len(buffer) {
			if n, err := file.ReadAt(buffer, int64(at)); string(buffer[:n]) != string(content[at:min(at+len(buffer), size)]) {
				t.Fatalf("the bytes at %d differ: %v", at, err)
			}
		}
		s.Expect(store.NoRereading)
	}
	if requests, fetched := s.Traffic(); fetched != size+1 || requests > size>>21 {
		t.Errorf("%d requests fetched %d bytes of %d", requests, fetched, size)
	}
}

func TestAFileThatIsScannedOnASamplesTypesIsFetchedOnce(t *testing.T) {
	p, u := newSite(t)
	var fetched atomic.Int64
	p.before = func(_ http.ResponseWriter, r *http.Request) bool {
		var from, to int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to); err == nil && to > 0 { // one byte is asked for to learn the size
			fetched.Add(to - from + 1)
		}
		return false
	}
	const rows = 20_000 // before the odd one, and again after it
	cases := []struct{ odd, query, want string }{
		{"2", "SELECT sum(n) FROM @", "40002"},
		{"2.5", "SELECT sum(n) FROM @", "40002.5"},
		{`"x"`, "SELECT max(n) FROM @ WHERE note LIKE 'a%'", "1"},
		{"2", "SELECT n, repeat(note, 2) FROM @", strings.Repeat("|1,"+strings.Repeat("a", 1000), rows)[1:] + "|2,bb" + strings.Repeat("|1,"+strings.Repeat("a", 1000), rows)},
	}
	for ending, spelling := range map[string][2]string{".csv": {"n,note\n", "%s,%s\n"}, ".jsonl": {"", `{"n":%s,"note":"%s"}` + "\n"}} {
		usual := strings.Repeat(fmt.Sprintf(spelling[1], "1", strings.Repeat("a", 500)), rows)
		for i, c := range cases {
			name, text := fmt.Sprint(i, ending), spelling[0]+usual+fmt.Sprintf(spelling[1], c.odd, "b")+usual
			must(t, os.WriteFile(name, []byte(text), 0o600))
			fetched.Store(0)
			u.expect(strings.Replace(c.query, "@", "'TOP/"+name+"'", 1), c.want)
			if fetched.Load() != int64(len(text)) {
				t.Errorf("%s with %s fetched %d bytes of %d", c.query, name, fetched.Load(), len(text))
			}
		}
	}
}
