package sluice_test

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/source"
)

func TestFiltersAreOfferedOnlyWhenTheyKeepEveryRow(t *testing.T) {
	r := newRig(t)
	s := r.fruit()
	for _, c := range []struct{ where, ids, offered string }{
		{"id = 2", "2", "{id = 2}"},
		{"1 < id", "2|3", "{id > 1}"},
		{"id > 1 AND id < 3", "2", "{id > 1} {id < 3}"},
		{"NOT (id BETWEEN 2 AND 2.5)", "1|3", ""},
		{"NOT (id > 1 AND id < 3) OR ripe", "1|3|null", "{(id <= 1 OR id >= 3) OR ripe = true}"},
		{"(id = 1 AND length(name) = 9) OR id = 3", "3", "{id IN (1, 3)}"},
		{"id = 1 OR length(name) = 3", "1|null", ""},
		{"id IN (1, 9, NULL)", "1", "{id IN (1, 9)}"},
		{"id NOT IN (1, 9, NULL) OR id = 3", "3", ""},
		{"id NOT IN (1, 9)", "2|3", "{id NOT IN (1, 9)}"},
		{"id IS DISTINCT FROM 1", "2|3|null", "{id IS DISTINCT FROM 1}"},
		{"id IS NOT DISTINCT FROM NULL", "null", "{id IS NULL}"},
		{"id > 2.5", "3", ""},
		{"price > 1", "1|2", "{price > 1}"},
		{"price = 0", "3", "{price = 0}"},
		{"name LIKE 'a_p%'", "1|2", ""},
		{`name LIKE 'a\_p%' ESCAPE '\'`, "2", ""},
		{"name ILIKE 'f%'", "null", ""},
		{"name COLLATE NOCASE = 'FIG'", "null", ""},
		{"name LIKE '%pp%'", "1", "{contains(name, 'pp')}"},
		{"ripe", "1|null", "{ripe = true}"},
		{"year(day) = 2025", "3", "{day >= DATE '2025-01-01'} {day <= DATE '2025-12-31'}"},
		{"day < 'infinity'", "1|3", ""},
		{"cost >= 2", "3", "{cost >= 2.00}"},
		{"farm.site.ZONE > 5", "null", "{farm.site.zone > 5}"},
		{"farm['name'] = 'Dale'", "2", "{farm.name = 'Dale'}"},
		{"farm.site IS NULL", "2|3", "{farm.site IS NULL}"},
	} {
		r.expect("SELECT id FROM t WHERE "+c.where, c.ids)
		if _, offered, _ := strings.Cut(s.takeAsked(), "]"); strings.TrimSpace(offered) != c.offered {
			t.Errorf("%s was offered as %s, want %s", c.where, offered, c.offered)
		}
	}
}

func TestInstantsAreOfferedInTheSessionsZone(t *testing.T) {
	r := newRig(t)
	r.fruit()
	r.exec("SET spark.sql.session.timeZone = Asia/Tokyo")
	r.expect("SELECT id, seen FROM t WHERE seen = '2024-01-01 21:00:00'", "1,2024-01-01T21:00:00+09:00")
}

func TestEachScanIsAskedForWhatItNeeds(t *testing.T) {
	r := newRig(t)
	s := r.fruit()
	r.exec("CREATE TEMPORARY VIEW two AS SELECT id, farm FROM t LIMIT 2")
	for _, c := range []struct{ query, rows, asked string }{
		{"SELECT count(*) FROM t", "4", "[]"},
		{"SELECT farm.site.code FROM t WHERE id = 1", "h", "[id farm.site.code] {id = 1}"},
		{"SELECT count(*) FROM t WHERE farm IS NULL", "1", "[farm.name farm.site.zone farm.site.code] {farm IS NULL}"},
		{
			"SELECT a.name, b.farm.site.zone FROM t a JOIN t b ON a.ripe = b.ripe WHERE a.id = 1 AND b.name = 'Fig'", "apple,7",
			"[id name ripe] {id = 1} / [name ripe farm.site.zone] {name = 'Fig'} {ripe IN (true)}",
		},
		{"SELECT id FROM t LIMIT 2 OFFSET 1", "2|3", "[id] limit 3"},
		{"SELECT farm.name FROM two", "Hill|Dale", "[farm.name] limit 2"},
		{"SELECT id FROM t WHERE id + length(name) > 6 LIMIT 1", "2", "[id name]"},
		{"SELECT id FROM t ORDER BY id DESC LIMIT 1", "3", "[id]"},
		{"SELECT id FROM t LIMIT 1 OFFSET (2 + random() * 0)::INT", "3", "[id]"},
		{"SELECT id FROM t LIMIT 0", "", ""},
		{
			"WITH c AS NOT MATERIALIZED (SELECT id FROM t) SELECT (FROM c LIMIT 1), (SELECT count(*) FROM c)", "1,4",
			"[] / [id]",
		},
		// DuckDB's own rewrites would merge these scans, read the source twice, and read every column.
		{
			"SELECT count(*) FROM (SELECT id FROM t WHERE id IN (1, 3, 5, 7, 9, 11, 20) AND ripe UNION ALL SELECT id FROM t WHERE id IN (1, 3, 5, 7, 9, 11, 20) AND ripe IS NULL)", "2",
			"[id ripe] {id IN (1, 3, 5, 7, 9, 11, 20)} {ripe = true} / [id ripe] {id IN (1, 3, 5, 7, 9, 11, 20)} {ripe IS NULL}",
		},
		{"SELECT count(*) OVER (PARTITION BY ripe) FROM t WHERE id = 1", "1", "[id ripe] {id = 1}"},
		{"SELECT count(*) FROM t x WHERE EXISTS (FROM range(3) r(n) WHERE n = x.id + 1)", "1", "[id]"},
		{"PIVOT (SELECT ripe FROM t WHERE id = 1) ON ripe USING count(*) LIMIT 1", "1", "[id ripe] {id = 1} / [id ripe] {ripe IS NOT NULL} {id = 1}"},
	} {
		r.expect(c.query, c.rows)
		if asked := s.takeAsked(); asked != c.asked {
			t.Errorf("%s\nasked %s\n want %s", c.query, asked, c.asked)
		}
	}
}

func TestParametersArePushedAsValues(t *testing.T) {
	r := newRig(t)
	s := r.fruit()
	r.expect("SELECT name FROM t WHERE id = ?", "apple", 1)
	r.expect("SELECT name FROM t LIMIT ?", "apple", 1)
	if asked, want := s.takeAsked(), "[id name] {id = 1} / [name] limit 1"; asked != want {
		t.Errorf("asked %s, want %s", asked, want)
	}
}

func TestDottedFieldNamesAreNotConfused(t *testing.T) {
	r := newRig(t)
	must(t, r.Register("odd", newSpy(t, "`p.a` INT, p STRUCT<`a.b`: INT, a: STRUCT<b: INT>, `x\ny`: INT, x: INT>, q STRUCT<`a.b`: INT, a: STRUCT<b: INT>>",
		`[{"p.a": 1, "p": {"a.b": 2, "a": {"b": 3}, "x\ny": 4, "x": 5}, "q": {"a.b": 6, "a": {"b": 7}}}]`)))
	r.expect("SELECT `p.a`, p.`x\ny`, q.`a.b` FROM odd()", "1,4,6")
	r.expect("SELECT q.a.b FROM odd()", "7")
}

func TestAScanThatIsReshapedIsPlannedOnce(t *testing.T) {
	r := newRig(t)
	s := r.fruit()
	r.expect("SELECT id::BIT FROM t WHERE id = 1", strings.Repeat("0", 31)+"1")
	r.exec("CREATE TABLE copy (n BIGINT); INSERT INTO copy SELECT id FROM t WHERE id = 2")
	if asked, want := s.takeAsked(), "[id] {id = 1} / [id] {id = 2}"; asked != want {
		t.Errorf("asked %s, want %s", asked, want)
	}
}

type number struct {
	N int64 `sluice:"n"`
}

// endless counts upward, in partitions of 100,000, without end.
var endless = source.Structs[number]{
	Partitions: func(context.Context, source.Query) iter.Seq2[source.Partition, error] {
		return func(yield func(source.Partition, error) bool) {
			for i := 0; ; i++ {
				if !yield(source.Partition(strconv.Itoa(i)), nil) {
					return
				}
			}
		}
	},
	Read: func(_ context.Context, q source.Query) iter.Seq2[number, error] {
		partition, _ := strconv.ParseInt(string(q.Partition), 10, 64)
		return func(yield func(number, error) bool) {
			for n := range int64(100_000) {
				if !yield(number{partition*100_000 + n}, nil) {
					return
				}
			}
		}
	},
}

func TestALimitStopsAnEndlessSource(t *testing.T) {
	r := newRig(t)
	must(t, r.Register("endless", endless))
	r.expect("FROM endless() LIMIT 2", "0|1")
	r.expect("FROM endless() WHERE n IN (5, 100005) LIMIT 2", "5|100005")
	r.expect("SELECT n FROM endless() JOIN (VALUES (7), (200007)) v(n) USING (n) LIMIT 2", "7|200007")
	r.expect("SELECT EXISTS (FROM endless() WHERE n = 300000)", "true")
}

func TestRowsComeInPartitionOrder(t *testing.T) {
	r := newRig(t)
	must(t, r.Register("endless", endless))
	rows, err := r.Query(r.deadline(), "FROM endless()")
	must(t, err)
	defer rows.Release()
	for next := int64(0); next < 1_000_000; {
		if !rows.Next() {
			t.Fatal(rows.Err())
		}
		for _, n := range rows.RecordBatch().Column(0).(interface{ Int64Values() []int64 }).Int64Values() {
			if n != next {
				t.Fatalf("row %d is %d", next, n)
			}
			next++
		}
	}
}

func TestALongInListKeepsTheOrderOfAFile(t *testing.T) {
	r := newRig(t)
	var file strings.Builder
	for n := range 2_000_000 {
		file.WriteString(strconv.Itoa(n) + ",abcdefgh\n")
	}
	r.write("big.csv", file.String())
	got, err := r.text("SELECT _c0 // 500000 FROM csv('big.csv', header => false) WHERE _c0 % 100000 IN (1, 20, 300, 4000, 50000, 6, 70)")
	if parts := strings.Split(got, "|"); err != nil || len(parts) != 140 || !slices.IsSorted(parts) {
		t.Errorf("got %s, %v", got, err)
	}
	const listed = "FROM csv('big.csv', header => false) WHERE _c0 % 100 IN (1, 20, 30, 40, 50, 6, 99)"
	got, err = r.text("SELECT _c0 + 10000000 " + listed)
	if parts := strings.Split(got, "|"); err != nil || len(parts) != 140_000 || !slices.IsSorted(parts) {
		t.Errorf("got %d rows, perhaps out of order, and %v", len(parts), err)
	}
	r.expect("SELECT max(_c0) FROM ("+listed+" LIMIT 50%)", "999999")
	r.expect("SELECT max(_c0) FROM (WITH c AS MATERIALIZED ("+listed+") (FROM c LIMIT 50%) UNION ALL (SELECT 0, _c1 FROM c))", "999999")
}

func TestExplainSaysWhatWasPushed(t *testing.T) {
	r := newRig(t)
	s := r.fruit()
	const query = "SELECT farm.name FROM t WHERE id > 1 AND id + length(name) > 0"
	r.expectParts("EXPLAIN "+query, "Scan 1: t, from the source fruit", "filters offered: id > 1", "filters taken: id > 1",
		`kept by the engine: (id > 1) AND`, "length(", "columns offered: id, name, farm.name", "columns read: all 8", "limit: none offered")
	if asked := s.takeAsked(); asked != "" {
		t.Errorf("EXPLAIN read the source: %s", asked)
	}
	r.expectParts("EXPLAIN ANALYZE "+query, "partitions: 3", "rows from the source: 2", "rows kept: 1", "time: ")
	r.expectParts("EXPLAIN FROM t LIMIT 2", "limit: 2, offered and taken")
	r.expectParts("EXPLAIN WITH c AS NOT MATERIALIZED (FROM t) SELECT name FROM c WHERE id = 1 UNION ALL SELECT name FROM c WHERE id = 2",
		"filters taken: id = 1 kept by the engine: (id = 1)", "filters taken: id = 2 kept by the engine: (id = 2)")
}
