package remote_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func testDelta(t *testing.T, c cloud, u user) {
	program(t, "SLUICE_PYTHON")
	t.Setenv("HTTPS_PROXY", c.URL) // so that an endpoint which deltalake ignored would still be on this machine
	t.Setenv("AWS_REGION", "us-east-1")
	if strings.HasPrefix(c.top, "gs:") {
		c.change(func() { c.before = completeXMLAPI })
	}
	u.exec(`CREATE TABLE t USING delta OPTIONS (partitionBy 'k') LOCATION 'TOP' AS SELECT 1 AS n, 'a b' AS k;
		INSERT INTO t SELECT n + 1, 'c' FROM t; INSERT OVERWRITE t SELECT n * 10, k FROM t`)
	u.expect("FROM t ORDER BY n", "10,a b|20,c")
	u.expect("SELECT n FROM delta('TOP', versionAsOf => 1) WHERE k = 'c'", "2")
	u.expect("SELECT sum(n) FROM 'TOP/*/*.parquet'", "33")
}

var listedObject = regexp.MustCompile(`(?s)<Contents>.*?<Key>(.*?)</Key>.*?</Contents>`)

// completeXMLAPI adds what deltalake needs of Google's XML API, and fake-gcs-server lacks: a listing
// that starts after a key, and a PUT, which becomes the same request of the JSON API.
func completeXMLAPI(w http.ResponseWriter, r *http.Request) (answered bool) {
	if query := r.URL.Query(); query.Has("start-after") {
		after := query.Get("start-after")
		query.Del("start-after")
		all, _ := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+r.Host+"/box?"+query.Encode(), nil)
		answer, err := http.DefaultClient.Do(all)
		if err != nil {
			return false
		}
		defer func() { _ = answer.Body.Close() }()
		listing, _ := io.ReadAll(answer.Body)
		_, _ = w.Write(listedObject.ReplaceAllFunc(listing, func(object []byte) []byte {
			if string(listedObject.FindSubmatch(object)[1]) <= after {
				return nil
			}
			return object
		}))
		return true
	}
	if key, ok := strings.CutPrefix(r.URL.Path, "/box/"); ok && r.Method == http.MethodPut {
		query := url.Values{"uploadType": {"media"}, "name": {key}}
		if generation := r.Header.Get("X-Goog-If-Generation-Match"); generation != "" {
			query.Set("ifGenerationMatch", generation)
		}
		r.Method, r.URL = http.MethodPost, &url.URL{Path: "/upload/storage/v1/b/box/o", RawQuery: query.Encode()}
		w.Header().Set("ETag", `"any"`)
	}
	return false
}
