package remote_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/store/storetest"
)

// TestClouds starts each server once, for they are slow to start.
func TestClouds(t *testing.T) {
	eachCloud(t, func(t *testing.T, c cloud) {
		for name, test := range map[string]func(*testing.T, cloud, user){
			"store": func(t *testing.T, _ cloud, u user) { storetest.Run(t, u.store(), u.top) },
			"many":  testManyKeys, "formats": testFormats, "spoiled": testSpoiledAnswers, "replaced": testReplacedObject,
			"writes": testWrites, "narrow": testNarrowListing, "foreseen": testForeseenFilters,
			"errors": testErrors, "delta": testDelta,
		} {
			t.Run(name, func(t *testing.T) {
				defer c.change(func() { c.before, c.chance = nil, nil })
				test(t, c, newUser(t, c.top+"/"+name))
			})
		}
	})
}

func isRange(r *http.Request) bool { return r.Header.Get("Range")+r.Header.Get("X-Ms-Range") != "" }

func testManyKeys(t *testing.T, c cloud, u user) {
	const many = 1010
	files := map[string]string{"odd/k=a%2Fb c+d/é #1?.csv": "n\n1\n", "odd/k=100%25/a&b=c.csv": "n\n2\n"}
	for i := range many {
		files[fmt.Sprintf("flat/%04d.csv", i)] = fmt.Sprintf("n\n%d\n", i)
	}
	u.put(files)
	u.expect("SELECT *, _file FROM csv('TOP/odd') ORDER BY n", "1,a/b c+d,TOP/odd/k=a%2Fb c+d/é #1?.csv|2,100%,TOP/odd/k=100%25/a&b=c.csv")
	u.expect("FROM 'TOP/odd/k=a%2Fb c+d/é #1?.csv'", "1")

	// The first reads are held back until enough of them wait at once.
	const atOnce = 16
	var waiting atomic.Int32
	enough := make(chan struct{})
	c.change(func() {
		c.before = func(w http.ResponseWriter, r *http.Request) bool {
			if isRange(r) && waiting.Add(1) == atOnce {
				close(enough)
			} else if isRange(r) {
				select {
				case <-enough:
				case <-time.After(time.Minute):
					w.WriteHeader(http.StatusTeapot)
					return true
				}
			}
			return false
		}
	})
	u.expect("SELECT count(*), sum(n) FROM csv('TOP/flat')", fmt.Sprint(many, ",", many*(many-1)/2))
	if n := waiting.Load(); n != many {
		t.Errorf("%d files took %d requests", many, n)
	}
	c.taken()
	u.expect("SELECT sum(n) FROM 'TOP/flat/100*.csv'", "10045")
	if n := count(c.taken(), "prefix=many/flat/100"); n == 0 {
		t.Error("a glob listed its whole folder")
	}
}

func testFormats(_ *testing.T, _ cloud, u user) {
	u.exec("CREATE TEMPORARY TABLE t AS SELECT i, 'row ' || i AS s FROM range(1000) t(i)")
	for _, name := range []string{"a.csv", "a.csv.gz", "a.jsonl", "a.json.zst", "a.parquet", "a.xlsx"} {
		u.exec("COPY t TO 'TOP/" + name + "'")
		u.expect("SELECT sum(i), max(s) FROM 'TOP/"+name+"'", "499500,row 999")
	}
	u.exec("CREATE TABLE loaded (i BIGINT, s STRING); CREATE FLOW f AS INSERT INTO loaded FROM STREAM 'TOP/*.csv'; REFRESH FLOW f")
	u.put(map[string]string{"b.csv": "i,s\n1,x\n"})
	u.exec("REFRESH FLOW f; REFRESH FLOW f")
	u.expect("SELECT count(*) FROM loaded", "1001")
	u.put(map[string]string{"b.csv": "i,s\n2,y\n"})
	u.expectError("REFRESH FLOW f", "b.csv has changed")

	u.exec("CREATE TABLE kept USING parquet LOCATION 'TOP/a.parquet'")
	confined := u.with(sluice.SessionConfig{Confined: true})
	confined.expect("SELECT count(*), max(_file) FROM kept", "1000,a.parquet")
	confined.expectError("FROM 'TOP/a.parquet'", "not a table of the catalog")
}

// large takes several chunks, and several parts of an upload.
const large = "SELECT i, repeat(md5(i::VARCHAR), 8) AS s FROM range(70000) t(i)"

func testSpoiledAnswers(t *testing.T, c cloud, u user) {
	c.change(func() { c.chance = rand.New(rand.NewPCG(1, 1)) })
	want, err := u.text("SELECT count(*), sum(hash(i, s)) FROM (" + large + ")")
	must(t, err)
	u.exec("COPY (" + large + ") TO 'TOP/a.csv'; COPY (SELECT *, i % 5 AS k FROM (" + large + ")) TO 'TOP/p' (FORMAT parquet, PARTITION_BY (k))")
	for range 2 {
		u.expect("SELECT count(*), sum(hash(i, s)) FROM 'TOP/a.csv'", want)
		u.expect("SELECT count(*), sum(hash(i, s)) FROM parquet('TOP/p')", want)
	}
	c.change(func() {
		if c.chance = nil; c.spoiled < 5 {
			t.Errorf("only %d answers were cut", c.spoiled)
		}
	})
	if fetched, size := u.counter("SELECT max(s) FROM csv('TOP/a.csv', header => true)", "bytes fetched"), u.size("a.csv"); fetched < size || fetched > size+4096 {
		t.Errorf("detection and the scan fetched %d bytes of %d", fetched, size)
	}
}

func testReplacedObject(_ *testing.T, c cloud, u user) {
	rows := func(digit string) map[string]string {
		return map[string]string{"a.csv": "n\n" + strings.Repeat(strings.Repeat(digit, 15)+"\n", 400_000)}
	}
	u.put(rows("1"))
	var ranges atomic.Int32
	var once sync.Once
	c.change(func() {
		c.before = func(_ http.ResponseWriter, r *http.Request) bool {
			if isRange(r) && ranges.Add(1) > 1 {
				once.Do(func() { u.put(rows("2")) })
			}
			return false
		}
	})
	u.expectError("SELECT min(n), max(n) FROM 'TOP/a.csv'", "a.csv was changed or removed")
	u.expect("SELECT min(n) = max(n) FROM 'TOP/a.csv'", "true")
}

func testWrites(t *testing.T, c cloud, u user) {
	u.exec("COPY (SELECT 1 AS n) TO 'TOP/one.csv'")
	var seen sluice.Progress // at the last request
	c.change(func() {
		c.before = func(http.ResponseWriter, *http.Request) bool {
			c.change(func() { seen = u.Progress() })
			return false
		}
	})
	u.exec("COPY (" + large + ") TO 'TOP/large.csv'")
	c.change(func() {
		if seen.Sent < 16<<20 {
			t.Errorf("an upload showed %+v", seen)
		}
	})
	c.change(func() {
		c.before = func(_ http.ResponseWriter, r *http.Request) bool {
			if isRange(r) && !strings.Contains(r.Header.Get("Range")+r.Header.Get("X-Ms-Range"), "=0-") { // it waits for the first
				for began := time.Now(); u.Progress().Fetched < 1<<20 && time.Since(began) < 20*time.Second; {
					time.Sleep(time.Millisecond)
				}
				c.change(func() { seen = u.Progress() })
			}
			return false
		}
	})
	u.exec("DESCRIBE FROM 'TOP/large.csv'")
	c.change(func() {
		if c.before = nil; seen.Fetched < 1<<20 || seen.Sent > 0 {
			t.Errorf("detection showed %+v", seen)
		}
	})
	failing := "SELECT i % 3 AS k, if(i < 69000, s, error('stop')) AS s FROM (" + large + ")"
	u.expectError("COPY ("+failing+") TO 'TOP/one.csv'", "stop")
	u.expect("FROM 'TOP/one.csv'", "1")
	u.expectError("COPY ("+failing+") TO 'TOP/failed' (PARTITION_BY (k), maxRecordsPerFile 5000)", "stop")
	if store.Exists(t.Context(), u.store(), u.top+"/failed") {
		t.Error("a failed write left files")
	}

	c.taken()
	u.exec("COPY (SELECT i, i % 2 AS k FROM range(4) t(i)) TO 'TOP/t' (FORMAT jsonl, PARTITION_BY (k))")
	if requests := c.taken(); !strings.Contains(requests[len(requests)-1], "t/_SUCCESS") {
		t.Errorf("the last request was %s", requests[len(requests)-1])
	}
	u.exec("CREATE TABLE t USING json LOCATION 'TOP/t'")
	u.expectError("COPY t TO 'TOP/t' (FORMAT jsonl, PARTITION_BY (k), OVERWRITE)", "already holds data")
	for _, change := range []string{"INSERT INTO t VALUES (1, 1)", "DELETE FROM t WHERE i = 9", "OPTIMIZE t", "TRUNCATE t", "CREATE TABLE other LOCATION 'TOP/new' AS FROM t"} {
		u.expectError(change, "use COPY", "USING delta")
	}
	u.exec("DROP TABLE t")
	u.expect("SELECT sum(i), sum(k) FROM json('TOP/t')", "6,2")
}

func testNarrowListing(t *testing.T, c cloud, u user) {
	u.exec(`COPY (SELECT i, i // 4 AS y, i % 4 AS m FROM range(16) t(i)) TO 'TOP' (FORMAT parquet, PARTITION_BY (y, m));
		CREATE TABLE t USING parquet LOCATION 'TOP'`)
	c.taken()
	u.expect("SELECT i FROM t WHERE y = 2 AND m IN (1, 3) ORDER BY i", "9|11")
	if requests := c.taken(); count(requests, "y=1")+count(requests, "y=3")+count(requests, "m=2") > 0 || count(requests, "y=2/m=3") == 0 {
		t.Errorf("it asked for %q", requests)
	}
	u.expect("SELECT count(*), sum(i) FROM t", "16,120")
	u.expect("SELECT count(*) FROM t WHERE y = 7", "0")

	u.exec(`COPY t TO 'TOP/_text' (FORMAT csv, PARTITION_BY (y, m), sep ';');
		CREATE TABLE flat USING parquet LOCATION 'TOP/*/m=*/*.parquet'; CREATE TABLE deep USING parquet LOCATION 'TOP/**/*.parquet'`)
	for _, from := range []string{
		"flat", "deep", "parquet('TOP', columnsFrom => 'first')", "csv('TOP/_text/*/*/*.csv', columnsFrom => 'first')",
		"parquet('TOP')", "'TOP/*/*/*.parquet'", "csv('TOP/_text') AS t", "'TOP/_text/**/*.csv' LEFT JOIN range(2) r ON r.range = i",
	} {
		c.taken()
		u.expect("SELECT i, y + m FROM "+from+" WHERE y = 2 AND m IN (1, 3) ORDER BY i", "9,3|11,5")
		if requests := c.taken(); count(requests, "y=1")+count(requests, "y=3")+count(requests, "m=2") > 0 || count(requests, "y=2/m=3") == 0 {
			t.Errorf("%s asked for %q", from, requests)
		}
		u.expect("SELECT count(*), sum(i) FROM "+from, "16,120")
		u.expect("SELECT count(*) FROM "+from+" WHERE y = 7", "0")
	}
	c.taken()
	u.expect("SELECT sum(i) FROM 'TOP/**/*.parquet'", "120")
	if n := count(c.taken(), "prefix=narrow/y=1/m=1/"); n != 1 {
		t.Errorf("a folder was listed %d times", n)
	}

	// A key's type is from all the names that were seen, and a column that only a later folder has takes a look at all.
	u.put(map[string]string{"_odd/k=1/a.json": `{"a":1}`, "_odd/k=x/a.json": `{"a":2,"b":3}`})
	u.expect("FROM json('TOP/_odd', columnsFrom => 'first') ORDER BY a", "1,1|2,x")
	u.expect("FROM json('TOP/_odd', columnsFrom => 'all') WHERE k = '1'", "1,,1")
	u.expect("SELECT count(*) FROM json_rejects('TOP/_odd', columnsFrom => 'first')", "0")
	u.expectError("FROM json('TOP/_odd', columnsFrom => 'last')", "must be 'all' or 'first'")
}

// testForeseenFilters compares each query of a bare path with one that lists every folder.
func testForeseenFilters(t *testing.T, c cloud, u user) {
	u.put(map[string]string{
		"d=2020-01-01/m=1/a.csv": "n,user\n1,a\n", "d=2020-01-02/m=1/a.csv": "n,user\n2,b\n", "d=2020-01-02/m=2/a.csv": "n,user\n3,c\n",
		"d=2020-01-03/m=1/a.csv": "", "d=2020-01-04/m=1/a.csv": "n,user\n4,1\n", "d=2999-01-01/m=1/a.csv": "n,user\n5,e\n",
	})
	const other = "(VALUES (DATE '2020-01-02', 1), (DATE '2020-01-09', 7)) v(d, x)"
	for query, isNarrowed := range map[string]bool{
		"SELECT n FROM %s WHERE d = '2020-01-02' AND n > 2":                         true,
		"SELECT n FROM %s t WHERE t.d >= current_date - INTERVAL 1 DAY OR false":    false,
		"SELECT n FROM %s WHERE csv.d > current_date - 1":                           true,
		"SELECT n FROM %s WHERE d = '2020-01-03'":                                   true,
		"SELECT n FROM %s WHERE d = '2021-01-01'":                                   true,
		"SELECT n, _file FROM %s WHERE d BETWEEN '2020-01-01' AND '2020-01-02'":     true,
		"WITH a AS (FROM %s WHERE d < '2020-01-03') SELECT a.n, b.n FROM a, a b":    true,
		"SELECT n FROM %s t JOIN " + other + " ON x = m WHERE t.d = '2020-01-02'":   true,
		"SELECT n FROM %s t JOIN " + other + " ON x = m WHERE v.d = '2020-01-02'":   false,
		"SELECT x FROM " + other + " LEFT JOIN %s t ON x = n WHERE t.d IS NULL":     false,
		"SELECT x, n FROM %s t FULL JOIN " + other + " ON x = n WHERE t.d IS NULL":  false,
		"SELECT n FROM " + other + " JOIN %s USING (d) WHERE d = '2020-01-02'":      false,
		"SELECT n FROM %s WHERE d = '2020-01-02' OR n = 4":                          false,
		"SELECT n FROM %s WHERE m = length(user)":                                   false,
		"SELECT m FROM %s t(a, b, m, d) WHERE d = 2":                                false,
		"SELECT n FROM (FROM %s ORDER BY n LIMIT 2) WHERE d = '2020-01-02'":         false,
		"SELECT n FROM %[1]s WHERE d = '2020-01-01' UNION SELECT n FROM %[1]s":      false,
		"SELECT n FROM %s WHERE d = (SELECT min(d) FROM " + other + ") AND m = 1.0": false,
	} {
		query += " ORDER BY ALL"
		want, err := u.text(fmt.Sprintf(query, "csv('TOP', columnsFrom => 'all')"))
		must(t, err)
		c.taken()
		u.expect(fmt.Sprintf(query, "csv('TOP')"), want)
		if n := count(c.taken(), "d=2020-01-04"); isNarrowed && n > 0 {
			t.Errorf("%s asked %d times for a folder that it rules out", query, n)
		}
	}
	u.exec("COPY (SELECT n FROM csv('TOP') WHERE d = '2020-01-02') TO 'TOP/_copy.csv'")
	if count(c.taken(), "d=2020-01-04") > 0 {
		t.Error("COPY asked for a folder that it rules out")
	}

	// The first folders make m a number, and a later one shows that it is text.
	u.put(map[string]string{"_odd/k=1/m=1/a.json": `{"a":1}`, "_odd/k=2/m=01/a.json": `{"a":2,"b":3}`, "_odd/k=x/m=1/a.json": `{"a":3}`})
	u.expect("FROM json('TOP/_odd') WHERE k = '2' AND m = '01'", "2,3,2,01")
	u.expect("SELECT a FROM json('TOP/_odd') WHERE m <> '1'", "2")
	u.expect("SELECT a, typeof(k) FROM json('TOP/_odd') WHERE k = '1'", "1,VARCHAR")
	u.expectError("SELECT b FROM json('TOP/_odd') WHERE k = '1'", "columnsFrom to 'all'")
	u.put(map[string]string{"_deep/k=1/a.json": `{"s":{"a":1}}`, "_deep/k=2/a.json": `{"s":{"b":2}}`})
	u.expectError("SELECT s.b FROM json('TOP/_deep') WHERE k = 1", "columnsFrom to 'all'")
}

func testErrors(t *testing.T, c cloud, u user) {
	scheme, _, _ := strings.Cut(c.top, ":")
	u.expectError("FROM '"+scheme+"://nowhere/a.csv'", "no such bucket", "check its name")
	u.expectError("COPY (SELECT 1) TO '"+scheme+"://nowhere/a.csv'", "no such bucket")
	u.expectError("FROM 'TOP/missing.csv'", "missing.csv: no such file")
	c.change(func() {
		c.before = func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
	})
	u.expectError("FROM 'TOP/a.csv'", "access is denied", "check that the credentials")
	c.change(func() { c.before = nil })

	for name := range c.env {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	c.taken()
	options := ", endpoint => '" + c.URL + "', accountName => 'madeup'"
	_, err := u.text("FROM csv('TOP/a.csv'" + options + ")")
	if err == nil || !strings.Contains(err.Error(), "credentials") || !strings.Contains(err.Error(), "option anonymous") || len(c.taken()) > 0 {
		t.Errorf("without credentials it gave %v", err)
	}
	_, _ = u.text("FROM csv('TOP/a.csv', anonymous => true" + options + ")")
	if len(c.taken()) == 0 {
		t.Error("an anonymous read made no request")
	}
}
