package sluice_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/keys"
	"github.com/sluice/sluice/internal/scan"
)

// groupedColumns have values whose sums are exact in any order, and texts that differ at every step of a key.
var groupedColumns = []struct {
	name, typ string
	values    []string
}{
	{"tiny", "TINYINT", []string{"-128", "127", "0"}},
	{"small", "SMALLINT", []string{"-32768", "32767", "5"}},
	{"n", "INT", []string{"2147483647", "2147483646", "-7", "0"}},
	{"big", "BIGINT", []string{"9223372036854775807", "9223372036854775806", "-9223372036854775808", "1"}},
	{"f", "FLOAT", []string{"0.5", "-2.25", "8"}},
	{"d", "DOUBLE", []string{"0.125", "-3", "1024.5", "0.125", "-3", "7", `"NaN"`, `"Infinity"`}},
	{"money", "DECIMAL(28,2)", []string{"99999999999999999999999999.99", "-0.01", "184467440737095516.16", "0"}},
	{"ok", "BOOLEAN", []string{"true", "false"}},
	{"day", "DATE", []string{`"1969-12-31"`, `"2024-02-29"`, `"0001-01-01"`}},
	{"seen", "TIMESTAMP", []string{`"2024-03-10T07:00:00Z"`, `"1900-01-01T00:00:00.000001Z"`}},
	{"code", "STRING", []string{`"a"`, `"é"`, `"1234567"`, `"12345678"`, `"12345679"`, `"12345678901234"`, `"123456789012345"`}},
	{"long", "STRING", []string{`"` + strings.Repeat("x", 40) + `a"`, `"` + strings.Repeat("x", 40) + `b"`, `"x"`}},
}

// writeGrouped writes the same rows as CSV and as JSON, with nulls, and with bad values if asked.
func writeGrouped(r *rig, name string, rows int, withBad bool) (columns string) {
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	var csv, json strings.Builder
	for id := range rows {
		fmt.Fprint(&csv, id)
		fmt.Fprintf(&json, `{"id":%d`, id)
		for _, c := range groupedColumns {
			value := c.values[random.IntN(len(c.values))]
			switch luck := random.IntN(40); {
			case luck < 3 && id > rows/4: // so that some batches have no nulls
				value = "null"
			case luck == 3 && withBad && c.typ != "STRING" && id%3 == 0:
				value = `"bad"`
			}
			fmt.Fprintf(&csv, ",%s", strings.TrimSuffix(value, "null"))
			fmt.Fprintf(&json, ",%q:%s", c.name, value)
		}
		csv.WriteString("\n")
		json.WriteString([]string{`,"s":null`, `,"s":{}`, `,"s":{"k":"a","v":3}`, `,"s":{"k":"b","v":-1}`}[random.IntN(4)] + "}\n")
	}
	r.write(name+".csv", csv.String())
	r.write(name+".jsonl", json.String())
	columns = "id INT"
	for _, c := range groupedColumns {
		columns += fmt.Sprintf(", %s %s", c.name, c.typ)
	}
	return columns
}

func TestFilesGroupAsTheEngineDoesInEveryMode(t *testing.T) {
	r := newRig(t)
	r.exec("SET sluice.csv.partitionSize = '64KiB'")
	queries := []string{
		"SELECT count(*), sum(big), avg(n), min(d), max(d), max(long) FROM t",
		"SELECT count(*), sum(n), min(code) FROM t WHERE id < 0",
		"SELECT id, count(*), count(n), sum(big), max(code) FROM t GROUP BY id",
		"SELECT id, min(day) FROM t WHERE n > 0 GROUP BY id",
		"SELECT DISTINCT code, ok, long FROM t WHERE tiny <> 0",
		"SELECT ok, count(*), sum(f) FROM t WHERE n IS NULL OR day < DATE '2000-01-01' GROUP BY ok",
		"SELECT day, count(*) FROM t WHERE n IS DISTINCT FROM 0 AND NOT (d > 1) GROUP BY day",
	}
	for i, c := range groupedColumns {
		other := groupedColumns[(i+5)%len(groupedColumns)].name
		queries = append(queries, fmt.Sprintf("SELECT %[1]s, count(*), count(%[2]s), min(%[2]s), max(%[2]s) FROM t WHERE small > 0 GROUP BY %[1]s", c.name, other))
		if i < 7 {
			queries = append(queries, fmt.Sprintf("SELECT code, %s, sum(%s), typeof(sum(%[2]s)) FROM t GROUP BY code, %[1]s", other, c.name))
		}
	}
	for _, mode := range []string{"FAILFAST", "PERMISSIVE", "DROPMALFORMED"} {
		columns := writeGrouped(r, mode, 2500, mode != "FAILFAST")
		for _, format := range []string{"csv", "json"} {
			using, own := fmt.Sprintf("(%s) USING csv OPTIONS (header false, path '%s.csv'", columns, mode), queries
			if format == "json" {
				using = fmt.Sprintf("(%s, s STRUCT<k: STRING, v: INT>) USING json OPTIONS (path '%s.jsonl'", columns, mode)
				own = append([]string{"SELECT s.k, count(s), count(s.v), sum(s.v), min(s.v) FROM t GROUP BY s.k", "SELECT ok, max(s.k) FROM t WHERE s.v < 0 GROUP BY ok"}, queries...)
			}
			r.exec(fmt.Sprintf("CREATE OR REPLACE TEMPORARY VIEW t %s, mode '%s')", using, mode))
			for _, query := range own {
				query += " ORDER BY ALL"
				var grouped atomic.Bool
				ctx := engine.WithTracer(r.deadline(), func(_ *arrow.Schema, _ []keys.Offer, report scan.Report) {
					grouped.Store(report.AggregationOutcome == scan.Accepted)
				})
				r.exec("SET sluice.pushdown.aggregates = false")
				want, err := r.text(query)
				must(t, err)
				r.exec("SET sluice.pushdown.aggregates = true")
				rows, err := r.Query(engine.WithoutAdvice(ctx), query)
				must(t, err)
				got, err := textOf(rows)
				if err != nil || got != want || !grouped.Load() {
					t.Errorf("%s, %s: %s\ngrouped by the reader: %v, error: %v\n got %.300s\nwant %.300s", format, mode, query, grouped.Load(), err, got, want)
				}
			}
		}
	}
}

// The random queries compare such an average as a FLOAT, since on a table of DuckDB's own its last digit
// also depends on whether the statistics show a null.
func TestAnAverageOfDecimalsRoundsAsTheEngineDoes(t *testing.T) {
	r := newRig(t)
	r.write("a.csv", "team,d\na,-9999.8\n"+strings.Repeat("a,0\n", 6))
	r.exec("CREATE TEMPORARY VIEW t (team STRING, d DECIMAL(9,2)) USING csv OPTIONS (path 'a.csv', header true)")
	for query, want := range map[string]string{
		"SELECT avg(d) FROM t GROUP BY team":           "-1428.5428571428572",
		"SELECT avg(d), count(d) FROM t GROUP BY team": "-1428.542857142857,7",
		"SELECT avg(d) FROM t":                         "-1428.542857142857",
	} {
		r.expect(query, want)
		rows, err := r.Query(engine.WithoutAdvice(r.deadline()), query)
		must(t, err)
		if got, err := textOf(rows); err != nil || got != want {
			t.Errorf("%s, when the reader groups: got %s, %v; want %s", query, got, err, want)
		}
	}
}

func TestFilesGroupOnlyWhereThatPays(t *testing.T) {
	r := newRig(t)
	r.exec("SET sluice.csv.partitionSize = '16KiB'")
	r.exec(`COPY (SELECT range AS id, range % 3 AS team, 0.5::DECIMAL(38,1) AS wide FROM range(9000)) TO 'large.csv';
		COPY (FROM 'large.csv' LIMIT 50) TO 'small.csv';
		CREATE TEMPORARY VIEW declared (id INT, team INT, wide DECIMAL(38,1)) USING csv OPTIONS (path 'large.csv', header true)`)
	for query, want := range map[string]string{
		"SELECT team, sum(id) FROM 'large.csv' GROUP BY team": "sum(id) GROUP BY team, offered and taken",
		"SELECT id, count(*) FROM 'large.csv' GROUP BY id":    "a sample has too many groups",
		"SELECT sum(id) FROM 'large.csv'":                     "there are no groups",
		"SELECT team, sum(id) FROM 'small.csv' GROUP BY team": "too small",
		"SELECT team, sum(wide) FROM declared GROUP BY team":  "offered but not taken",
	} {
		if plan, err := r.text("EXPLAIN " + query); err != nil || !strings.Contains(plan, want) {
			t.Errorf("the plan of %s should say %q, but is\n%s\n%v", query, want, plan, err)
		}
	}
}

func TestABadValueFailsAQueryThatTheReaderGroups(t *testing.T) {
	r := newRig(t)
	r.exec("SET sluice.csv.partitionSize = '4KiB'")
	r.write("a.csv", "team,n\n"+strings.Repeat("a,1\nb,2\n", 3000)+"a,x\n")
	r.exec("CREATE TEMPORARY VIEW t (team STRING, n INT) USING csv OPTIONS (path 'a.csv', header true)")
	if _, err := r.text("SELECT team, sum(n) FROM t GROUP BY team"); err == nil || !strings.Contains(err.Error(), "line 6002") {
		t.Errorf("want an error at line 6002, got %v", err)
	}
}
