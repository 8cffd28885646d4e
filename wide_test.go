package sluice_test

import (
	"fmt"
	"strings"
	"testing"
)

// DuckDB is told only of the columns that a query can use, which must never show in an answer.
func TestWideTablesAnswerAsDuckDBsOwnDo(t *testing.T) {
	r := newRig(t)
	var columns, renamed []string
	for i := range 40 {
		columns = append(columns, fmt.Sprintf("(range * %d) %% %d AS c%d", i+1, i+2, i))
		renamed = append(renamed, fmt.Sprint("r", i))
	}
	r.exec(`CREATE TEMPORARY TABLE own AS SELECT range % 5 AS id, ` + strings.Join(columns, ", ") + `, '0' || range % 5 || 'x' AS code FROM range(60);
		COPY own TO 'wide.csv'; COPY own TO 'wide.parquet';
		CREATE TEMPORARY VIEW text USING csv OPTIONS (path 'wide.csv'); CREATE TEMPORARY VIEW columnar USING parquet OPTIONS (path 'wide.parquet')`)
	tables := []string{"own", "text", "columnar"}
	for _, table := range tables {
		r.exec(strings.ReplaceAll(`CREATE TEMPORARY VIEW @_all AS FROM @; CREATE TEMPORARY VIEW @_renamed (a, b, `+strings.Join(renamed, ", ")+`) AS FROM @;
			CREATE TEMPORARY VIEW @_distinct AS SELECT DISTINCT * FROM @`, "@", table))
	}
	for _, query := range []string{
		"SELECT count(*) FROM @",
		"SELECT sum(C7), max(code) FROM @ WHERE c30 > 3",
		"SELECT sum(a.c9 * b.c20) FROM @ a JOIN @ b USING (id)",
		"FROM @ a JOIN @ b USING (id) WHERE a.c38 = 1 AND b.c39 = 1 ORDER BY a.c37, b.c36",
		"WITH w AS (FROM @ WHERE c3 = 1) SELECT sum(c11) FROM w JOIN @_all USING (c11)",
		"SELECT sum(c12_1) FROM (FROM @ a JOIN @ b ON a.id = b.c5)",
		"SELECT count(*) FROM (SELECT DISTINCT * FROM @)",
		"SELECT count(*) FROM (SELECT * FROM @ GROUP BY ALL)",
		"SELECT count(*) FROM (FROM @ UNION FROM @)",
		"SELECT count(*) FROM @ a NATURAL JOIN @ b",
		"SELECT count(*) FROM @_distinct",
		"SELECT sum(r0) FROM @_renamed",
		"SELECT sum(c) FROM @_all t(a, b, c)",
		"SELECT sum(c) FROM (FROM @) t(a, b, c) WHERE c20 >= 0 AND c21 >= 0",
		"WITH t(a, b, c) AS (FROM @) SELECT sum(c) FROM t WHERE c20 >= 0 AND c21 >= 0",
		"SELECT sum(#3) FROM @ WHERE c20 >= 0 AND c21 >= 0",
		"SELECT c38 FROM (FROM @ ORDER BY 2, c39, c38 LIMIT 3)",
		"SELECT c38 FROM (FROM @ ORDER BY ALL LIMIT 3)",
		"SELECT count(*) FROM @ WHERE COLUMNS('c1.') > 0 AND c10 >= 0",
		"SELECT count(DISTINCT t) FROM @ t",
		"SELECT count(DISTINCT t) FROM (FROM @) t",
		"SELECT count(DISTINCT unnamed_subquery) FROM (FROM @)",
		"WITH w AS (FROM @) SELECT count(DISTINCT w) FROM w",
		"SELECT count(*) FROM @ a WHERE EXISTS (FROM @ b WHERE b.c8 = a.c30)",
	} {
		rows, err := r.Query(t.Context(), strings.ReplaceAll(query, "@", "own"))
		must(t, err)
		want, err := textOf(rows)
		must(t, err)
		for _, table := range tables[1:] {
			r.expect(strings.ReplaceAll(query, "@", table), want)
		}
	}
	r.expectError("SELECT cod FROM text", `"code"`)
	r.expectError("SELECT 1 WHERE 1 IN (FROM text)", "42 columns")
	r.expectError("SELECT id FROM (SELECT * FROM text GROUP BY id)", "GROUP BY")
}
