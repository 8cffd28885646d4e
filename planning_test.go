package sluice_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice"
)

func TestEveryPlanOfAQuerySeesOneTime(t *testing.T) {
	r := newRig(t)
	r.users()
	r.exec("CREATE TABLE parts USING parquet PARTITIONED BY (k) AS SELECT 1 AS n, range AS k FROM range(20); CREATE VIEW present AS FROM parts WHERE k = epoch_us(now()) % 20")
	r.exec("CREATE TEMPORARY TABLE kept AS FROM present")
	for range 25 {
		r.expect("SELECT sum(n) FROM parts WHERE k = epoch_us(current_timestamp) % 20", "1")
		r.expect("SELECT n::VARIANT FROM present", "1") // which starts again, to cast that
		r.expect(`SELECT sum(n) - epoch_us(now()) % 1000, count(last) > 0
			FROM (SELECT count(*) AS n, max(updated) AS last FROM users WHERE id <= epoch_us(now()) % 1000 GROUP BY team)`, "1,true")
		r.exec("INSERT INTO kept FROM present")
	}
	r.expectError("INSERT INTO kept SELECT CASE WHEN range < 9999 THEN 1 ELSE error('late') END, epoch(now()) FROM range(10000)", "late")
	r.expectError("SELECT error('at ' || now())", "at 2")
	r.expect("SELECT count(*) FROM kept", "26")
	r.expect("PIVOT (SELECT n, k FROM parts WHERE k < 2 AND current_date > '2000-01-01') ON k USING sum(n)", "1,1")
}

func TestALimitHoldsOverAnOuterJoinWithAnEmptySide(t *testing.T) {
	r := newRig(t)
	r.exec(`CREATE TEMPORARY TABLE t AS SELECT range AS id FROM range(90); CREATE TEMPORARY VIEW nothing AS FROM t WHERE id > 99;
		CREATE TEMPORARY VIEW joined AS FROM t LEFT JOIN nothing USING (id)`)
	for _, query := range []string{
		"FROM t LEFT JOIN (FROM t WHERE id > 99) USING (id) LIMIT 3", "FROM nothing RIGHT JOIN t USING (id) FETCH FIRST 3 ROWS ONLY", "FROM joined LIMIT 3",
		"(FROM t FULL JOIN nothing USING (id)) UNION ALL (FROM nothing) LIMIT 1 + 2", "FROM joined OFFSET 1 LIMIT 3", "SELECT j.limit FROM (SELECT id AS limit FROM joined) j LIMIT 3",
		"FROM query('FROM t LEFT JOIN nothing USING (id)') LIMIT 3", "FROM query('FROM joined ' || 'LIMIT 3')", "FROM query('FROM query(''FROM joined LIMIT 3'')')",
	} {
		r.expect("SELECT count(*) FROM ("+query+")", "3")
	}
	r.expect("SELECT (SELECT id < 90 FROM joined LIMIT 1)", "true")
	r.expect(`SELECT "(SELECT 1 LIMIT 1)" FROM query('SELECT (SELECT 1 LIMIT 1)')`, "1")
	r.expectError("FROM query('FROM (joined LIMIT')", "syntax error")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// repeated joins n copies of a text, in which # is the copy's number and @ that of the one before.
func repeated(n int, text, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(text)
	}
	return strings.Join(copies, separator)
}

// fruitlessQueries gain nothing from keys, top-N or aggregates: every table has the ids 0 to 99, and lookup declines
// these sorts and sums. The folder has too many files to count as small, and a filter makes its keys seem worth pushing.
func fruitlessQueries() [][2]string {
	const few = "(FROM lookup() WHERE id <= 99)"
	queries := [][2]string{
		{"filter", "FROM 'a.csv' WHERE id = 5"},
		{"group", "SELECT team, count(*) FROM 'a.csv' GROUP BY team ORDER BY 2 LIMIT 3"},
		{"top-N declined", "FROM " + few + " ORDER BY team LIMIT 3"},
		{"aggregate declined", "SELECT sum(team) FROM lookup() WHERE id <= 99"},
		{"100 aggregates declined", "SELECT " + repeated(100, "sum(team) + #", ", ") + " FROM lookup() WHERE id <= 99"},
		{"100 averages declined", "SELECT " + repeated(100, "avg(team) + #", ", ") + " FROM lookup() WHERE id <= 99"},
		{"100 aggregates of a file", "SELECT " + repeated(100, "sum(c#)", ", ") + " FROM 'wide.csv' WHERE id % 2 < 2"},
		{"outer join", "SELECT count(*) FROM " + few + " LEFT JOIN 'a.csv' USING (id)"},
		{"group under join", "FROM 'a.csv' JOIN (SELECT id, sum(team + 1) FROM " + few + " GROUP BY id) USING (id)"},
		{"subquery value", "SELECT count(*) FROM " + few + " WHERE id >= (SELECT min(id) FROM 'a.csv')"},
		{"IN and EXISTS", "SELECT count(*) FROM " + few + " x WHERE id IN (SELECT id FROM 'a.csv') AND EXISTS (FROM 'a.csv' a WHERE a.id = x.id)"},
		{"100 columns", "FROM 'wide.csv' a JOIN 'wide.csv' b USING (id)"},
		{"text with numbers", "SELECT count(*) FROM 'folder/*.csv' a JOIN (SELECT id::VARCHAR AS id FROM 'folder/*.csv') b USING (id)"},
	}
	for _, tables := range []int{2, 4, 8, 16} {
		add := func(name, query string) { queries = append(queries, [2]string{fmt.Sprint(tables, " ", name), query}) }
		chain := func(first, next string) string {
			return "SELECT count(*) FROM " + first + " t0 " + repeated(tables-1, "JOIN "+next, " ")
		}
		add("small files", chain("'a.csv'", "'a.csv' t# USING (id)"))
		add("folders by ON", chain("'folder/*.csv'", "'folder/*.csv' t# ON t#.id = t@.id")+" WHERE t0.team < 7")
		add("folders by USING", chain("'folder/*.csv'", "'folder/*.csv' t# USING (id)")+" WHERE t0.team < 7")
		add("folders filtered by key", chain("(FROM 'folder/*.csv' WHERE id <= 99)", "'folder/*.csv' t# USING (id)"))
		add("folders chained to a filter", chain("(FROM 'folder/*.csv' WHERE id <= 99)", "'folder/*.csv' t# ON t#.id = t@.id"))
		add("partitioned Parquet by id", chain("parts", "parts t# ON t#.id = t@.id"))
		add("partitioned Parquet by folder", chain("parts", "parts t# USING (id, team)"))
		add("Parquet and folders", chain("'a.parquet'", "'folder/*.csv' t# ON t#.id = t0.id"))
		add("sources by ON", chain("'a.csv'", few+" t# ON t#.id = t@.id"))
		add("sources by USING", chain("'a.csv'", few+" t# USING (id)"))
		add("sources by LEFT JOIN", strings.ReplaceAll(chain("'a.csv'", few+" t# ON t#.id = t0.id"), "JOIN", "LEFT JOIN"))
		add("sources by LEFT USING", strings.ReplaceAll(chain("'a.csv'", few+" t# USING (id)"), "JOIN", "LEFT JOIN"))
		add("sources and a group", chain("(SELECT id, sum(team) FROM lookup() WHERE id <= 99 GROUP BY id)", few+" t# USING (id)"))
		add("sources alone", chain(few, few+" t# USING (id)"))
		add("sources in CTEs", "WITH "+repeated(tables-1, "c# AS (SELECT id, team + 1 AS n# FROM lookup() WHERE id <= 99)", ", ")+" "+
			chain("'a.csv'", "c# USING (id)")+" GROUP BY n1 ORDER BY 1 LIMIT 3")
	}
	return queries
}

// BenchmarkPlanning gives the median CPU time of the fruitlessQueries, with every optional kind of pushdown on and off in turn.
func BenchmarkPlanning(b *testing.B) {
	b.Chdir(b.TempDir())
	engine, err := sluice.Open(sluice.Config{Catalog: "catalog.db"})
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	check(err)
	defer func() { check(engine.Close()) }()
	var sessions [2]*sluice.Session
	for i, on := range []bool{false, true} {
		sessions[i], err = engine.NewSession(sluice.SessionConfig{})
		check(err)
		check(sessions[i].Register("lookup", new(lookup)))
		for _, kind := range []string{"joinKeys", "subqueries", "topN", "aggregates", "nestedFields"} {
			_, err = sessions[i].Exec(b.Context(), fmt.Sprintf("SET sluice.pushdown.%s = %t", kind, on))
			check(err)
		}
	}
	check(os.Mkdir("folder", 0o700))
	_, err = sessions[0].Exec(b.Context(), `COPY (SELECT range AS id, range % 7 AS team FROM range(100)) TO 'a.csv'; COPY (FROM 'a.csv') TO 'a.parquet';
		COPY (SELECT id, `+repeated(100, "id AS c#", ", ")+` FROM 'a.csv') TO 'wide.csv';
		CREATE TABLE parts USING parquet PARTITIONED BY (team) AS FROM 'a.csv';`+
		repeated(10, "COPY (FROM 'a.csv' WHERE id % 10 = @) TO 'folder/#.csv'", ";"))
	check(err)
	for _, c := range fruitlessQueries() {
		b.Run(c[0], func(b *testing.B) {
			var planned, ended [2][]time.Duration
			for b.Loop() {
				for i, session := range sessions {
					began := cpuTime(b)
					rows, err := session.Query(b.Context(), c[1])
					check(err)
					planned[i] = append(planned[i], cpuTime(b)-began)
					_, err = textOf(rows)
					check(err)
					ended[i] = append(ended[i], cpuTime(b)-began)
				}
			}
			median := func(times []time.Duration) float64 { slices.Sort(times); return times[len(times)/2].Seconds() * 1000 }
			more := func(times [2][]time.Duration) float64 { // by pairs, since the machine's speed drifts
				for i, off := range times[0] {
					times[1][i] -= off
				}
				return median(times[1])
			}
			b.ReportMetric(more(planned), "ms-more-to-plan")
			b.ReportMetric(more(ended), "ms-more-in-all")
			b.ReportMetric(median(ended[0]), "ms-off")
		})
	}
}
