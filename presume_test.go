package sluice_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// largeCSV is large enough for a query to start on the types of a sample, which leaves out its middle.
func largeCSV(middle, end string) string {
	rows := strings.Repeat("1,7,a,"+strings.Repeat("x", 400)+"\n2,5,b,"+strings.Repeat("y", 400)+"\n", 5300)
	return "id,n,team,note\n" + rows + rows[:len(rows)/10] + middle + rows + rows + rows + end
}

func TestAQueryOfPresumedTypesEndsAsOneOfDetectedTypes(t *testing.T) {
	r := newRig(t)
	r.write("one.csv", "other\nx\n")
	for i, c := range []struct{ name, middle, end, query, want string }{
		{"they stand", "", "", "SELECT team, sum(n), typeof(min(n)) FROM t GROUP BY team ORDER BY team", "a,152110,BIGINT|b,108650,BIGINT"},
		{"a double", "3,0.5,c,z\n", "", "SELECT sum(n), typeof(min(n)) FROM t", "260760.5,DOUBLE"},
		{"text in a row that the filter drops", "3,007,c,z\n", "", "SELECT DISTINCT n, typeof(n) FROM t WHERE id = 1", "7,VARCHAR"},
		{"text past the limit", "3,many,c,z\n", "", "SELECT typeof(n) FROM t LIMIT 1", "VARCHAR"},
		{"a query that binds only to the true type", "3,many,c,z\n", "", "SELECT upper(n) FROM t WHERE id = 3", "MANY"},
		{"a query that binds only to the presumed type", "3,many,c,z\n", "", "SELECT sum(n) FROM t", "sum(VARCHAR)"},
		{"a short row", "3,4\n", "", "SELECT n FROM t LIMIT 1", "line 11662"},
		{"an empty row in the middle, and one at the end", ",,,\n", ",,,\n", "SELECT count(*), count(id) FROM t", "43462,43460"},
		{"empty rows at the end", "", ",,,\n,,,\n", "SELECT count(*), count(id) FROM t", "43460,43460"},
		{"a backslash", `3,4,"say \"c\"",z` + "\n", "", "SELECT team FROM t WHERE id = 3", `say "c"`},
		{"another encoding", "3,4,caf\xe9,z\n", "", "SELECT team FROM t WHERE id = 3", "café"},
		{"a warning", "", "Total,260760,,\n", "SELECT max(n) FROM t", "260760"},
	} {
		// A second table keeps a query from presuming, and another file from using what the first one found.
		var answers, warnings [2]string
		for n, from := range []string{"FROM '%s'", "FROM '%s', 'one.csv'"} {
			path := fmt.Sprintf("%d-%d.csv", i, n)
			r.write(path, largeCSV(c.middle, c.end))
			r.log.text = ""
			answer, err := r.text(strings.Replace(c.query, "FROM t", fmt.Sprintf(from, path), 1))
			if err != nil {
				answer = err.Error()
			}
			answers[n], warnings[n] = strings.ReplaceAll(answer, path, ""), strings.ReplaceAll(r.log.text, path, "")
			must(t, os.Remove(path))
		}
		if answers[0] != answers[1] || warnings[0] != warnings[1] || !strings.Contains(answers[0], c.want) {
			t.Errorf("%s: want %s, and the same both ways, but got %q with the warnings %q", c.name, c.want, answers, warnings)
		}
	}
}

func TestAQueryOfPresumedJSONColumnsEndsAsOneOfDetectedColumns(t *testing.T) {
	r := newRig(t)
	r.write("one.csv", "other\nx\n")
	rows := strings.Repeat(`{"id":1,"n":7,"s":{"a":"`+strings.Repeat("x", 400)+`"}}`+"\n", 7000)
	for _, c := range []struct{ middle, query, want string }{
		{"", "SELECT sum(n), typeof(min(n)) FROM t GROUP BY id", "147000,BIGINT"},
		{`{"n":0.5}`, "SELECT sum(n), typeof(min(n)) FROM t", "147000.5,DOUBLE"},
		{`{"n":"many"}`, "SELECT typeof(n) FROM t LIMIT 1", "VARCHAR"},
		{`{"n":"many"}`, "SELECT sum(n) FROM t", "sum(VARCHAR)"},
		{`{"id":3,"late":4}`, "SELECT late, typeof(late) FROM t WHERE id = 3", "4,BIGINT"},
		{`{"late":4}`, "SELECT lat FROM t", `"late"`},
		{`{"id":3,"s":{"b":5}}`, "SELECT s::VARCHAR FROM t WHERE id = 3", "'b': 5"},
		{`{"id":3,"N":5}`, "SELECT count(n) FROM t", "21000"},
		{`{"id":3,"late":4}`, "SELECT id FROM t", "1|3|1"},
		{`{"id":3,`, "SELECT n FROM t LIMIT 1", "line 7001"},
	} {
		r.write("t.jsonl", rows+c.middle+"\n"+rows+rows)
		for _, from := range []string{"FROM 't.jsonl'", "FROM 't.jsonl' CROSS JOIN 'one.csv'"} { // a second table keeps a query from presuming
			answer, err := r.text(strings.Replace(c.query, "FROM t", from, 1))
			if err != nil {
				answer = err.Error()
			}
			if !strings.Contains(answer, c.want) {
				t.Errorf("%s %s, with %s: want %s, got %.300s", c.query, from, c.middle, c.want, answer)
			}
		}
	}
}
