package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/source"
)

const lookupRows = 5_000_000

// A lookup is a service of 5 million rows (id, id % 7, 3 * id) that can look up by id, give the last that were
// updated, and count each team. With the option refuse it fails if it is asked for that id or for more than 50.
type lookup struct {
	sync.Mutex
	rows, reads int
}

// taken returns the rows that have left it and the reads that it has had since the last call.
func (l *lookup) taken() (rows, reads int) {
	l.Lock()
	defer l.Unlock()
	rows, reads, l.rows, l.reads = l.rows, l.reads, 0, 0
	return rows, reads
}

type lookupScan struct {
	*lookup
	refused   string
	ids       []any
	low, high int64
	grouped   bool
}

func (l *lookup) Open(_ context.Context, req source.Request) (source.Table, error) {
	return lookupScan{lookup: l, refused: req.Options.Get("refuse"), high: lookupRows - 1}, nil
}

func (lookupScan) Schema() *arrow.Schema {
	schema, _ := source.ParseSchema("id BIGINT, team BIGINT, updated BIGINT")
	return schema
}

func (s lookupScan) NewScan(context.Context) (source.Scan, error) { return &lookupReader{s}, nil }

type lookupReader struct{ lookupScan }

func (s *lookupReader) PushFilters(_ context.Context, filters []source.Filter) (left []source.Filter, err error) {
	for _, f := range filters {
		switch isID := slices.Equal(f.Path, []string{"id"}); {
		case isID && f.Op == source.In && (s.ids == nil || len(f.Values) < len(s.ids)):
			s.ids = f.Values
		case isID && f.Op == source.Greater:
			s.low = f.Values[0].(int64) + 1
		case isID && f.Op == source.GreaterOrEqual:
			s.low = f.Values[0].(int64)
		case isID && f.Op == source.LessOrEqual:
			s.high = f.Values[0].(int64)
		default:
			left = append(left, f)
		}
	}
	return left, nil
}

func (s *lookupReader) PushTopN(_ context.Context, orders []source.Order, limit int64) (bool, error) {
	if fmt.Sprint(orders) != "[updated DESC]" || s.ids != nil {
		return false, nil
	}
	s.low = max(s.low, s.high-limit+1)
	return true, nil
}

func (s *lookupReader) PushAggregation(_ context.Context, a source.Aggregation) (bool, error) {
	s.grouped = a.String() == "count(*), max(updated) GROUP BY team"
	return s.grouped, nil
}

func (*lookupReader) Partitions(context.Context) iter.Seq2[source.Partition, error] {
	return func(yield func(source.Partition, error) bool) { yield(nil, nil) }
}

func (s *lookupReader) Read(context.Context, source.Partition) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if s.refused != "" && (len(s.ids) > 50 || slices.ContainsFunc(s.ids, func(id any) bool { return fmt.Sprint(id) == s.refused })) {
			yield(nil, errors.New("414 URI Too Long"))
			return
		}
		var columns [3][]int64
		add := func(id int64) {
			if s.grouped && len(columns[0]) == 7 {
				team := (id - s.low) % 7
				columns[1][team]++
				columns[2][team] = 3 * id
			} else if s.grouped {
				columns = [3][]int64{append(columns[0], id%7), append(columns[1], 1), append(columns[2], 3*id)}
			} else {
				columns = [3][]int64{append(columns[0], id), append(columns[1], id%7), append(columns[2], 3*id)}
			}
		}
		for _, id := range s.ids {
			add(id.(int64))
		}
		for id := s.low; id <= s.high && s.ids == nil; id++ {
			add(id)
		}
		s.Lock()
		s.rows, s.reads = s.rows+len(columns[0]), s.reads+1
		s.Unlock()
		builder := array.NewRecordBuilder(memory.DefaultAllocator, s.Schema())
		for i, values := range columns {
			builder.Field(i).(*array.Int64Builder).AppendValues(values, nil)
		}
		yield(builder.NewRecordBatch(), nil)
	}
}

// users makes that table of a lookup, and ids.csv and the table ids with the 200 ids 0, 1000, 2000 and so on, each twice.
func (r *rig) users() *lookup {
	r.t.Helper()
	l := new(lookup)
	must(r.t, r.Register("lookup", l))
	r.exec(`CREATE TEMPORARY VIEW users USING lookup;
		CREATE TEMPORARY TABLE ids AS SELECT range % 200 * 1000 AS id FROM range(400) UNION ALL SELECT NULL;
		COPY (SELECT *, 1 AS n FROM ids) TO 'ids.csv'; COPY (FROM ids) TO 'ids.parquet'`)
	return l
}

func (r *rig) expectRead(l *lookup, rows int, statement, want string, args ...any) {
	r.t.Helper()
	r.expect(statement, want, args...)
	if got, _ := l.taken(); got != rows {
		r.t.Errorf("%s\ntook %d rows from the source, want %d", statement, got, rows)
	}
}

func TestOnlyTheRowsOfAJoinsKeysLeaveTheSource(t *testing.T) {
	r := newRig(t)
	l := r.users()
	r.exec("CREATE TEMPORARY VIEW active AS SELECT id AS n, team FROM users; CREATE TEMPORARY VIEW joined AS FROM ids JOIN users USING (id)")
	for _, small := range []string{"'ids.csv'", "'ids.parquet'", "ids", "(SELECT id::INTEGER AS id FROM ids)"} {
		for from, want := range map[string]string{
			"@ i JOIN users USING (id)":                                       "400",
			"users JOIN @ i USING (id)":                                       "400",
			"@ i NATURAL JOIN users":                                          "400",
			"users u, @ i WHERE i.id = u.id":                                  "400",
			"users u JOIN @ i ON u.id = i.id + 1":                             "400",
			"users u RIGHT JOIN @ i ON u.id = i.id AND u.team = 9":            "401",
			"@ i LEFT JOIN users USING (id)":                                  "401",
			"@ i JOIN active ON active.n = id":                                "400",
			"users SEMI JOIN @ i USING (id)":                                  "200",
			"@ i ANTI JOIN users USING (id)":                                  "1",
			"users WHERE id IN (SELECT id FROM @)":                            "200",
			"@ i WHERE id IN (SELECT id FROM users)":                          "400",
			"users u WHERE team < 9 AND EXISTS (FROM @ i WHERE id = u.id)":    "200",
			"@ i WHERE NOT EXISTS (SELECT 1 FROM users u WHERE u.id = i.id)":  "1",
			"@ i WHERE (SELECT max(team) FROM users u WHERE u.id = i.id) < 9": "400",
		} {
			r.expectRead(l, 200, "SELECT count(*) FROM "+strings.Replace(from, "@", small, 1), want)
		}
	}
	r.expectRead(l, 200, "SELECT count(*) FROM joined", "400")
	r.expectRead(l, 207, "SELECT count(*) FROM ids JOIN users a USING (id) JOIN users b ON b.id = a.team", "400")
	r.expectRead(l, 400, "SELECT count(*) FROM ids JOIN users a USING (id) LEFT JOIN users b USING (id)", "400")
	r.expectRead(l, 20, "SELECT count(*) FROM users a JOIN users b ON b.id = a.id WHERE b.id <= 9", "10")
	r.expectRead(l, 2, "SELECT count(*) FROM ids JOIN users USING (id) WHERE id IN (0, 1000)", "4")
	// The source seems to feed the limit until the query has started, and is still read once.
	r.expectRead(l, 200, "SELECT 1 FROM range(900000000) JOIN (FROM ids JOIN users USING (id)) ON id = range LIMIT 1", "1")
	r.expectRead(l, 1, "SELECT team FROM (VALUES ('009')) v(text) JOIN users ON id = text", "2")

	r.expect("SELECT count(*) FROM 'ids.csv' i JOIN users USING (id) WHERE i.id % 2 = 1", "0")
	if _, reads := l.taken(); reads != 0 {
		t.Errorf("with no keys the source was read %d times", reads)
	}
}

// A condition on k would make the view's join an inner one, but an outer join by k is none.
func TestTheKeptSideOfAnOuterJoinLosesNoRows(t *testing.T) {
	r := newRig(t)
	r.users()
	r.exec("CREATE TEMPORARY VIEW matched AS SELECT i.id AS k FROM (FROM users WHERE id <= 99) u LEFT JOIN ids i ON u.id = i.id")
	for _, from := range []string{"matched LEFT JOIN v USING (k)", "v RIGHT JOIN matched USING (k)", "matched ANTI JOIN v USING (k)"} {
		r.expect("WITH v AS (SELECT 5 AS k) SELECT count(*) FROM "+from, "101")
	}
}

func TestEachOfManySourcesGetsKeys(t *testing.T) {
	r := newRig(t)
	l := r.users()
	r.exec("CREATE TEMPORARY TABLE often AS SELECT range % 200 AS id, range % 2 AS odd FROM range(20000)")
	for _, sources := range []int{1, 3, 7} {
		for _, join := range []string{"JOIN users u# USING (id)", "JOIN users u# ON u#.id = u@.id", "LEFT JOIN users u# ON u#.id = u0.id", "JOIN (FROM users WHERE team < 9) u# USING (id)"} {
			joins := repeated(sources, join, " ")
			r.expectRead(l, 200*sources, "SELECT count(u1.id) FROM 'ids.csv' u0 "+joins, "400")
			// DuckDB would rather count each table's ids first.
			r.expectRead(l, 200*sources, "SELECT odd, count(*) FROM often u0 "+joins+" GROUP BY 1 ORDER BY 1", "0,10000|1,10000")
		}
	}
}

func TestAFilterPassesThroughTheJoinsThatGiveKeys(t *testing.T) {
	r := newRig(t)
	l := r.users()
	for _, from := range []string{
		"(FROM users WHERE id <= 99) a JOIN users b USING (id) JOIN users c USING (id)",
		"(FROM users WHERE id <= 99) a JOIN users b ON b.id = a.id JOIN users c ON c.id = a.id",
		"users a JOIN users b ON b.id = a.id JOIN (FROM users WHERE id <= 99) c ON c.id = b.id",
	} {
		r.expectRead(l, 300, "SELECT count(*) FROM "+from, "100")
	}
}

func TestKeysSpreadFromTheSourceThatHasAFilter(t *testing.T) {
	r := newRig(t)
	l := r.users()
	for _, join := range []string{"JOIN users u# USING (id)", "JOIN users u# ON u#.id = u@.id", "JOIN users u# ON u#.id = u0.id"} {
		for filtered := range 4 {
			r.expectRead(l, 12, fmt.Sprintf("SELECT count(*) FROM users u0 %s WHERE u%d.id IN (1, 5, 9)", repeated(3, join, " "), filtered), "3")
		}
	}
}

func TestKeysOfASmallTableDoNotDisplaceTheIDs(t *testing.T) {
	r := newRig(t)
	l := r.users()
	r.exec("COPY (SELECT range AS team FROM range(7)) TO 'teams.csv'; CREATE TEMPORARY TABLE teams AS FROM 'teams.csv'")
	for _, names := range []*strings.Replacer{strings.NewReplacer("$i", "ids", "$t", "teams"), strings.NewReplacer("$i", "'ids.csv'", "$t", "'teams.csv'")} {
		for from, rows := range map[string]int{
			"$i JOIN users USING (id) JOIN $t USING (team)":                                                                                             200,
			"$t t JOIN users u ON u.team = t.team JOIN $i i ON i.id = u.id":                                                                             200,
			"$t JOIN users a USING (team) JOIN users b USING (id) JOIN $i USING (id) JOIN users c USING (id)":                                           600,
			"$i i, users a, users b WHERE a.id = i.id AND b.id = i.id AND a.id = b.id":                                                                  400,
			"users a LEFT JOIN users b ON b.id = a.team CROSS JOIN range(2) WHERE a.id IN (SELECT id FROM $i)":                                          207,
			"(SELECT id, 3 * id AS updated FROM $i) JOIN users a USING (id, updated) JOIN users b USING (id, updated) JOIN users c USING (id, updated)": 600,
		} {
			r.expectRead(l, rows, "SELECT count(*) FROM "+names.Replace(from), "400")
		}
	}
}

// Joining the two large tables by their team, before the orders that tie them, would make 2,000 times the rows.
func TestKeysKeepAGoodOrderOfJoins(t *testing.T) {
	r := newRig(t)
	r.users()
	r.exec(`COPY (SELECT range AS team FROM range(7)) TO 'teams.csv';
		COPY (SELECT range AS id, range % 7 AS team, range AS updated FROM range(20000)) TO 'people' (FORMAT csv, PARTITION_BY (team));
		COPY (SELECT range AS id, range % 20000 AS team, range % 20000 AS updated FROM range(100000)) TO 'orders.csv'`)
	rowsOfJoin := regexp.MustCompile(`HASH_JOIN.*?(\d+) rows in`)
	for _, c := range [][2]string{{"'people/*/*.csv'", "'orders.csv'"}, {"(FROM users WHERE id <= 19999)", "(SELECT id AS team, updated FROM users WHERE id <= 6000)"}} {
		rows, err := r.Query(t.Context(), fmt.Sprintf(`EXPLAIN ANALYZE SELECT max(a.updated + b.updated + o.updated) FROM %s a, %[1]s b, %s o, 'teams.csv' t
			WHERE a.id = o.team AND b.id = o.updated AND a.team = b.team AND b.team = t.team`, c[0], c[1]))
		must(t, err)
		plan, err := textOf(rows)
		must(t, err)
		joins := rowsOfJoin.FindAllStringSubmatch(plan, -1)
		if len(joins) != 3 || slices.ContainsFunc(joins, func(join []string) bool { return len(join[1]) > 6 }) {
			t.Errorf("some join gives a million rows:\n%s", plan)
		}
	}
}

func TestMarksKeepTheNamesOfColumns(t *testing.T) {
	r := newRig(t)
	r.exec(`COPY (SELECT range AS "Id", range % 3 AS "Team" FROM range(9)) TO 'a.csv'; CREATE VIEW v AS SELECT ID, team AS t FROM 'a.csv'`)
	for leaf, want := range map[string]string{
		"v": "Id,t", "c": "Id,Team", "(SELECT id FROM c)": "Id", "(SELECT team AS ID, id AS n FROM c)": "ID,n", "(SELECT x.ID, * FROM c x)": "Id,Id_1,Team",
		"(SELECT team id FROM c)": "id", "(SELECT unnest({'iD': team}) AS s FROM c)": "iD", "(SELECT * RENAME (id AS ID) FROM c)": "ID,Team", "c x(iD)": "iD,Team",
	} {
		rows, err := r.Query(t.Context(), "WITH c AS (FROM 'a.csv') FROM "+leaf+" SEMI JOIN 'a.csv' b USING (id)")
		must(t, err)
		var names []string
		for _, f := range rows.Schema().Fields() {
			names = append(names, f.Name)
		}
		if rows.Release(); strings.Join(names, ",") != want {
			t.Errorf("%s has the columns %v, want %s", leaf, names, want)
		}
	}
}

// Keys of another type than their column show only once the query has started, which then starts again.
func TestAWriteThatStartsAgainWritesOnce(t *testing.T) {
	r := newRig(t)
	r.exec(`COPY (SELECT range AS id FROM range(100)) TO 'a.csv'`)
	const query = "SELECT a.id FROM 'a.csv' a JOIN (VALUES ('07'), ('8')) b(id) ON a.id = b.id"
	r.exec("CREATE TEMPORARY TABLE t AS SELECT -1 AS id UNION ALL " + query)
	r.exec("INSERT INTO t SELECT -1 UNION ALL " + query)
	r.exec("INSERT INTO t SELECT -1 WHERE now() > '2000-01-01' UNION ALL " + query)
	r.expect("SELECT id, count(*) FROM t GROUP BY 1 ORDER BY 1", "-1,3|7,3|8,3")
	r.expectParts("EXPLAIN ANALYZE "+query, "id IN (7, 8)")
}

func TestKeysReachTheSourceInEveryStatement(t *testing.T) {
	r := newRig(t)
	l := r.users()
	const query = "SELECT DISTINCT id, team FROM 'ids.csv' JOIN users USING (id)"
	for _, statement := range []string{
		"CREATE TABLE t AS " + query, "INSERT OVERWRITE t " + query, "CREATE TEMPORARY TABLE u AS " + query, "INSERT INTO u " + query,
		"COPY (" + query + ") TO 'out.csv'", "MERGE INTO t USING (" + query + ") s ON t.id = s.id WHEN MATCHED THEN UPDATE SET team = s.team + 1",
	} {
		r.exec(statement)
		if rows, _ := l.taken(); rows != 200 {
			t.Errorf("%s took %d rows", statement, rows)
		}
	}
	r.expect("SELECT count(*), min(team) FROM t", "200,1")

	prepared, err := r.Prepare(t.Context(), "SELECT count(*) FROM ids JOIN users USING (id) WHERE ids.id // 1000 < $1")
	must(t, err)
	for _, n := range []int{3, 50} {
		rows, err := prepared.Query(t.Context(), n)
		must(t, err)
		got, err := textOf(rows)
		must(t, err)
		if read, _ := l.taken(); got != fmt.Sprint(2*n) || read != n {
			t.Errorf("with %d it counted %s of %d rows read", n, got, read)
		}
	}

	r.exec("CREATE TABLE big AS SELECT range AS id, range % 4 AS part FROM range(1000)")
	confined := r.session(sluice.SessionConfig{Confined: true})
	confined.expectParts("EXPLAIN ANALYZE FROM big JOIN (VALUES (5), (7)) v(id) USING (id)", "id IN (5, 7)", "rows from the source: 2")
	confined.expectError("SELECT sluice_key('a', 1)", "not allowed")
	r.expectError("SELECT sluice_key('a', 1)", "sluice's own use")
}

func TestManyKeys(t *testing.T) {
	r := newRig(t)
	l := r.users()
	count := func(options string) string { return "SELECT count(*) FROM ids JOIN lookup(" + options + ") USING (id)" }
	r.expectRead(l, 199_001, count("sluice.maxKeys => 199"), "400")
	r.expectRead(l, 200, count("sluice.maxKeys => 200"), "400")
	r.expectParts("EXPLAIN ANALYZE "+count("refuse => 1, sluice.keysPerScan => 30"), "scans: 7", "rows from the source: 200", "and 180 more)")
	l.taken()
	if r.log.text != "" {
		t.Errorf("it warned: %s", r.log.text)
	}
	for _, options := range []string{"refuse => 1", "refuse => 199000, sluice.keysPerScan => 30"} {
		r.log.text = ""
		r.expect(count(options), "400")
		if strings.Count(r.log.text, "sluice.keysPerScan") != 1 || !strings.Contains(r.log.text, "414 URI Too Long") {
			t.Errorf("with %s the warnings are %q", options, r.log.text)
		}
	}
	list := make([]int, 200)
	for i := range list {
		list[i] = i % 70
	}
	l.taken()
	r.expectRead(l, 70, "SELECT count(id + 1) FROM lookup(refuse => -1, sluice.keysPerScan => 30) WHERE id = ANY($1)", "70", list)
	r.expectRead(l, 100, "SELECT count(id + 1) FROM lookup(refuse => -1) WHERE id = ANY($1) AND id <= 99", "70", list)
}

func TestSubqueriesAndListsReachTheSource(t *testing.T) {
	r := newRig(t)
	l := r.users()
	r.expectRead(l, 9, "SELECT count(*) FROM users WHERE id > (SELECT max(id) FROM ids) + 4800990", "9")
	r.expectRead(l, 1001, "SELECT count(*) FROM users WHERE id BETWEEN (SELECT min(id) FROM ids) AND 1000", "1001")
	r.expectRead(l, 0, "SELECT count(*) FROM users WHERE id > (SELECT max(id) FROM ids WHERE id < 0)", "0")
	r.expectRead(l, 2, "SELECT sum(id) FROM users WHERE id = 5 OR id = 70000", "70005")
	r.expectRead(l, 2, "SELECT sum(id) FROM users WHERE id = ANY($1)", "70005", []int{5, 70000})

	s := r.fruit()
	s.options = nil
	r.exec(`WITH c AS (SELECT max(id) AS last FROM 'ids.csv')
		FROM fruit(since => DATE '2024-03-01' - 1, last => (FROM c), ids => [1 + 1, $1], text => '${env:' || 'HOME}')`, 3)
	if got, want := fmt.Sprint(s.options), `[map[ids:["2","3"] last:199000 since:2024-02-29 text:${env:HOME}]]`; got != want {
		t.Errorf("got the options %s, want %s", got, want)
	}
	r.expectError("FROM fruit(since => (SELECT max(id) FROM ids WHERE false))", "option since is NULL")
	r.expectError("FROM ids, fruit(since => ids.id + 1)", "option since", "ids")
}

func TestTopNAndAggregatesTakeFewRows(t *testing.T) {
	r := newRig(t)
	l := r.users()
	r.expectRead(l, 10, "SELECT min(id) FROM (FROM users ORDER BY updated DESC LIMIT 10)", "4999990")
	r.expectRead(l, 12, "SELECT id FROM users WHERE id <= 99 ORDER BY updated DESC LIMIT $1 OFFSET 10", "89|88", 2)
	const grouped = "SELECT team, count(*), max(updated) FROM users GROUP BY team ORDER BY team LIMIT 2"
	r.expectRead(l, 7, grouped, "0,714286,14999985|1,714286,14999988")
	r.exec("CREATE TEMPORARY VIEW everyone AS SELECT * FROM users")
	for _, from := range []string{"everyone", "(SELECT updated, e.team AS team FROM everyone e WHERE id >= 0) u", "c"} {
		r.expectRead(l, 7, "WITH c AS (FROM users) "+strings.Replace(grouped, "users", from, 1), "0,714286,14999985|1,714286,14999988")
	}
	const counts = "SELECT team, count(*), max(updated) FROM everyone WHERE id <= 6 GROUP BY team"
	r.expectRead(l, 14, "SELECT count(*) FROM ("+counts+" UNION ALL "+counts+")", "14")
	r.expectParts("DESCRIBE "+grouped, "count_star(),", "max(updated),")
	r.expectRead(l, 100, "SELECT id FROM users WHERE id <= 99 AND id % 2 = 0 ORDER BY updated DESC LIMIT 1", "98")
}

func TestExplainSaysWhyNot(t *testing.T) {
	r := newRig(t)
	r.users()
	r.exec("CREATE TEMPORARY TABLE folded AS SELECT 'FIG' COLLATE NOCASE AS name")
	r.fruit()
	const join, top, count = "FROM ids JOIN users USING (id)", "FROM users ORDER BY updated DESC LIMIT 3", "SELECT count(*) FROM users"
	const scalar = "FROM users WHERE id > (SELECT max(id) FROM ids)"
	for query, want := range map[string]string{
		join:                                  "join keys: for id, offered once the other side has been read",
		scalar:                                "subquery value: for id, offered once the subquery has run",
		top:                                   "top-N: 3 by updated DESC, offered and taken",
		count:                                 "aggregation: count(*), offered but not taken",
		count + " WHERE team = 1":             "not offered, because the source didn't take every filter",
		"FROM users LEFT JOIN ids USING (id)": "because the join needs its rows that have no match too",
		"FROM users u JOIN ids ON u.id::VARCHAR = ids.id":                            "because no condition of the join compares a bare column",
		"FROM t JOIN folded USING (name)":                                            "because they are compared by a collation",
		"FROM t JOIN ids ON t.name = ids.id":                                         "because the column is VARCHAR and they are BIGINT",
		"FROM ids JOIN (SELECT id, sum(team + 1) FROM users GROUP BY id) USING (id)": "a GROUP BY or a sort lies between",
	} {
		r.expectParts("EXPLAIN "+query, want)
	}
	for setting, query := range map[string]string{"joinKeys": join, "subqueries": scalar, "topN": top, "aggregates": count} {
		r.exec("SET sluice.pushdown." + setting + " = false")
		r.expectParts("EXPLAIN "+query, "because sluice.pushdown."+setting+" is false")
		r.exec("SET sluice.pushdown." + setting + " = true")
	}
}

func TestKeysSkipFoldersAndConversion(t *testing.T) {
	r := newRig(t)
	for _, format := range []string{"csv", "parquet", "json"} {
		r.exec(fmt.Sprintf("CREATE TABLE by_%s USING %[1]s PARTITIONED BY (part) AS SELECT range AS id, range %% 5 AS part FROM range(1000)", format))
		r.expectParts("EXPLAIN ANALYZE FROM by_"+format+" JOIN (VALUES (1), (3)) v(part) USING (part)", "files skipped: 3")
		r.expectParts("EXPLAIN ANALYZE FROM by_"+format+" WHERE part = (SELECT max(range) FROM range(3))", "files skipped: 4")
	}
	r.expectParts("EXPLAIN ANALYZE FROM by_csv JOIN (VALUES (1), (3)) v(id) USING (id)", "records dropped: 998")
}

func TestASubquerysFilterSkipsFoldersAlongAChain(t *testing.T) {
	r := newRig(t)
	r.exec("CREATE TABLE t USING csv PARTITIONED BY (part) AS SELECT range AS id, range % 20 AS part FROM range(60); CREATE VIEW early AS FROM t WHERE t.part <= 2")
	for _, last := range []string{"(FROM t WHERE part <= 2)", "early"} {
		plan, err := r.text("EXPLAIN ANALYZE SELECT count(*) FROM t a JOIN t b ON b.part = a.part JOIN " + last + " c ON c.part = b.part")
		if err != nil || len(regexp.MustCompile(`files skipped: +17`).FindAllString(plan, -1)) != 3 {
			t.Errorf("each scan should skip 17 files: %v\n%s", err, plan)
		}
	}
}

func TestSmallFilesGetNoKeysThatTakeLongToPlan(t *testing.T) {
	r := newRig(t)
	r.exec("COPY (SELECT range AS id FROM range(100)) TO 'small.csv'; COPY (SELECT range AS id FROM range(1000000)) TO 'large.csv'")
	const join = "EXPLAIN ANALYZE FROM (VALUES (1), (3)) v(id) JOIN 'small.csv' a USING (id)"
	r.expectParts(join, "records dropped: 98")
	r.expectParts(join+" JOIN 'small.csv' b USING (id) JOIN 'large.csv' USING (id)", "less time than planning", "records dropped: 999998")
}

func TestKeysPassAlongAChainOfLargeFiles(t *testing.T) {
	r := newRig(t)
	r.exec("COPY (SELECT range AS id, range AS n FROM range(400000)) TO 'a.csv'")
	const chain = "EXPLAIN ANALYZE SELECT count(*) FROM 'a.csv' a JOIN 'a.csv' b ON b.id = a.id JOIN 'a.csv' c ON c.id = b.n"
	r.expectParts(chain, "about as large, and has no filter")
	for _, filter := range []string{" WHERE a.n % 100000 = 0", " AND c.n % 100000 = 0"} {
		rows, err := r.Query(t.Context(), chain+filter)
		must(t, err)
		if plan, err := textOf(rows); err != nil || strings.Count(plan, "399996") != 2 {
			t.Errorf("two scans should drop all but 4 records: %v\n%s", err, plan)
		}
	}
}

func TestCountingParquetReadsOnlyFooters(t *testing.T) {
	r := newRig(t)
	r.exec("COPY (SELECT range AS id, md5(range::VARCHAR) AS hash FROM range(5000)) TO 'a.parquet'")
	file, err := os.ReadFile("a.parquet")
	must(t, err)
	footer := int(file[len(file)-8]) | int(file[len(file)-7])<<8
	clear(file[4 : len(file)-8-footer])
	r.write("a.parquet", string(file))
	r.write("parts/k=1/a.parquet", string(file))
	r.write("parts/k=2/a.parquet", string(file))
	r.exec("CREATE TABLE parts USING parquet LOCATION 'parts'")
	r.expect("SELECT count(*) FROM 'a.parquet'", "5000")
	r.expect("SELECT count(*) FROM parts WHERE k = 2", "5000")
	r.session(sluice.SessionConfig{Confined: true}).expect("SELECT count(*) FROM parts", "10000")
	r.expectError("SELECT max(length(hash)) FROM 'a.parquet'", "")
}
