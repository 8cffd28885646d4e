package querytest

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// In these templates, {small} is a relation of few rows with every flat column, {on} joins x and y, {kx} and {ky}
// are keys that can be compared, and {wx} and {wy} may be conditions.
var joinResults = []string{
	"SELECT {x}.id, {y}.id FROM {table} {x} {join} JOIN {small} {y} ON {on} WHERE {wx}",
	"SELECT {x}.id, {y}.id FROM {small} {y} {join} JOIN {table} {x} ON {on} AND {wx}",
	"SELECT {x}.id, {y}.id, {ox} FROM {small} {y}, {table} {x} WHERE {on} AND {wy}",
	"SELECT {x}.id, {y}.id FROM {table} {x} {join} JOIN {table} {y} ON {on} WHERE {wy}",
	"SELECT {x}.id FROM {table} {x} {semi} JOIN {small} {y} ON {on}",
	"SELECT {y}.id FROM {small} {y} {semi} JOIN {table} {x} ON {on} AND {wx}",
	"SELECT {x}.id, {y}.id FROM {small} {y} {join} JOIN {anyRows} {x} ON {x}.a = {y}.{number}",
	"SELECT {x}.id, {y}.id FROM {small} {y} JOIN {table} {x} ON {kx} {op} {ky} AND {x}.a = {y}.a",
	"SELECT count(*), sum({x}.id) FROM {small} {y} {join} JOIN {table} {x} ON {kx} {op} {ky}",
	"SELECT {x}.id, {y}.id FROM {small} {y} {join} JOIN {table} {x} ON {x}.a = {y}.a + {x}.id % 2 AND {x}.id = {y}.id",
	"SELECT {x}.id, {y}.id FROM {small} {y} JOIN {table} {x} ON {on} OR {x}.id = {y}.a",
	"SELECT {x}.id, {y}.id FROM {small} {y} JOIN {table} {x} ON {x}.{number} BETWEEN {y}.{number} AND {y}.{number}",
	"SELECT {y}.id, {x}.id FROM {small} {y} ASOF {left} JOIN {table} {x} ON {x}.a = {y}.a AND {y}.id >= {x}.id",
	"SELECT {x}.id, {y}.id, z.id FROM {small} {y} {join} JOIN {table} {x} ON {on} {join} JOIN {table} z ON z.id = {x}.a",
	"SELECT {x}.id, {y}.id, z.id FROM {table} z {join} JOIN ({table} {x} {join} JOIN {small} {y} ON {on}) ON z.id = {y}.a",
	"SELECT {x}.id, {y}.id, z.id FROM {table} z, {table} {x}, {small} {y} WHERE {x}.id = {y}.a AND z.id = {y}.a AND {y}.a {op} 4",
	"SELECT {x}.id, {y}.id, z.id FROM {small} {y} {join} JOIN {table} {x} ON {x}.id = {y}.a {join} JOIN {table} z ON z.id = {y}.a WHERE {wy}",
	"SELECT {x}.id, k, z.id FROM {table} {x} {join} JOIN (SELECT id AS k, a AS n FROM {small}) ON k = {x}.id AND n = {x}.a {join} JOIN {table} z ON z.a = k AND z.id > 70",
	"SELECT v.k, w.k, z.id FROM (SELECT 3 AS k) v, (SELECT a AS k FROM {small}) w {join} JOIN {table} {x} ON {x}.id = k JOIN {table} z ON z.id = {x}.id",
	"SELECT {x}.n, {y}.id FROM {small} {y} {join} JOIN (SELECT a, count(*) AS n FROM {table} GROUP BY a) {x} ON {x}.a = {y}.a",
	"SELECT {x}.id, {y}.id FROM {small} {y} {join} JOIN (SELECT id, a FROM {table} UNION ALL SELECT a, id FROM {table}) {x} ON {x}.a = {y}.a",
	"SELECT {x}.id, {y}.id FROM {small} {y} {join} JOIN {joined} {x} ON {on}",
	"SELECT {x}.id, {y}.id FROM {joined} {x} {join} JOIN {joined} {y} ON {x}.id = {y}.a",
	"WITH {cte} AS {materialized} (FROM {small}) SELECT {x}.id FROM {cte} {y} JOIN {table} {x} USING (a) UNION ALL SELECT id FROM {cte}",
	"WITH {cte} AS {materialized} (SELECT {x}.id FROM {small} {y} JOIN {table} {x} ON {on}) FROM {cte} p JOIN {cte} q ON p.id = q.id + 1",

	"SELECT {using}, {x}.id, {y}.id FROM {small} {y} {join} JOIN {table} {x} USING ({using}) WHERE {wx} AND {wy}",
	"SELECT {using}, {x}.id, {y}.id FROM {table} {x} {join} JOIN {small} {y} USING ({using}) WHERE {wy}",
	"SELECT a, {x}.id, {y}.id FROM {table} {x} {join} JOIN {table} {y} USING (a) WHERE {wa}",
	"SELECT a, {x}.id FROM {anyRows} {x} {join} JOIN (SELECT a FROM {table} WHERE {wa} UNION ALL SELECT 3) USING (a) WHERE {wa}",
	"SELECT {x}.id FROM {table} {x} {semi} JOIN {small} {y} USING ({using})",
	"SELECT {y}.id FROM {small} {y} {semi} JOIN {table} {x} USING ({using})",
	"SELECT id, {x}.a, z.id FROM (SELECT {number} AS id FROM {small}) {join} JOIN {table} {x} USING (id) {join} JOIN {table} z USING (id) WHERE {wx} AND id % 2 = 1",
	"SELECT a, {x}.id FROM (SELECT a, s FROM {small}) NATURAL {join} JOIN {table} {x}",
	"SELECT id, {x}.a, z.s, w.b FROM {small} {y} {join} JOIN {table} {x} USING (id) {join} JOIN {table} z USING (id) {join} JOIN {table} w USING (id) WHERE {wx}",
	"SELECT id, a, z.id FROM {table} {x} {join} JOIN (SELECT id FROM {small}) USING (id) {join} JOIN (SELECT a, id AS b FROM {table}) w USING (a) JOIN {table} z USING (id)",
	"SELECT {y}.ok, count(*), sum(z.a) FROM {small} {y} JOIN {table} {x} USING (a) JOIN {table} z USING (a) WHERE {wx} GROUP BY 1",
	"WITH {cte} AS (SELECT ID, a AS b, b AS a FROM {table} {x} WHERE {wx}) FROM {cte} {join} JOIN (SELECT {y}.a, id AS n FROM {small} {y}) USING (a) WHERE b > 2",
	"SELECT k, v.id, w.n FROM (SELECT {x}.id, {y}.a AS k FROM {table} {x} {join} JOIN {small} {y} ON {x}.id = {y}.id) v {join} JOIN (SELECT a AS k, id AS n FROM {table}) w USING (k)",
	"SELECT v.id, z.id FROM (SELECT {x}.id, {y}.a FROM {small} {y} {join} JOIN {table} {x} USING (id)) v {semi} JOIN {small} w USING (id) {join} JOIN {table} z ON z.id = v.a",
	"SELECT a, v.n, w.m, {y}.id FROM {small} {y} {join} JOIN (SELECT a, {call} AS n FROM {table} {x} WHERE {wx} GROUP BY a) v USING (a) {join} JOIN (SELECT a, {other} AS m, sum(id) FROM {table} {x} GROUP BY a) w USING (a) WHERE {wa}",
	"SELECT count(*) FROM (FROM {table} {x} {join} JOIN {small} {y} USING ({using}) WHERE {wx} LIMIT {n})",

	"SELECT {x}.id FROM {table} {x} WHERE {kx} {not}IN (SELECT {ky} FROM {small} {y}) AND {wx}",
	"SELECT {y}.id FROM {small} {y} WHERE {ky} {not}IN (SELECT {kx} FROM {table} {x} WHERE {wx})",
	"SELECT {x}.id FROM {table} {x} WHERE ({kx}, {x}.a) IN (SELECT {ky}, {y}.a FROM {small} {y})",
	"SELECT {x}.id FROM {table} {x} WHERE {kx} IN (SELECT {ky} FROM {small} {y} WHERE {y}.a <> {x}.a)",
	"SELECT {x}.id, {kx} IN (SELECT {ky} FROM {small} {y}) FROM {table} {x}",
	"SELECT {x}.id FROM {table} {x} WHERE {wx} AND {not}EXISTS (SELECT 1 FROM {small} {y} WHERE {on})",
	"SELECT {x}.id FROM {table} {x} WHERE EXISTS (FROM {small} {y} WHERE {on} AND {wy} AND {y}.id {op} {x}.id)",
	"SELECT {x}.id FROM {table} {x} WHERE EXISTS (SELECT count(*) FROM {small} {y} WHERE {on})",
	"SELECT {y}.id FROM {small} {y} WHERE {not}EXISTS (SELECT * FROM {table} {x} WHERE {on} AND {wx})",
	"SELECT {y}.id, (SELECT count(*) + max({x}.id) FROM {table} {x} WHERE {on}) FROM {small} {y}",
	"SELECT {y}.id, {x}.n FROM {small} {y}, LATERAL (SELECT sum({x}.id) AS n FROM {table} {x} WHERE {on}) {x}",

	"SELECT {x}.id FROM {table} {x} WHERE {kx} {op} (SELECT {extreme}({ky}) FROM {small} {y}) AND {wx}",
	"SELECT {x}.id FROM {table} {x} WHERE (SELECT {ky} FROM {table} {y} WHERE {y}.id = {n}) {op} {kx}",
	"SELECT count(*) FROM {anyRows} {x} WHERE {x}.id {op} (SELECT {extreme}({y}.a) FROM {small} {y}) + 20",
	"SELECT {x}.id FROM {table} {x} WHERE {x}.{number} BETWEEN (SELECT min({number}) FROM {small}) AND (SELECT max({number}) FROM {small})",
	"SELECT {x}.id FROM {table} {x} WHERE {x}.id {op} (SELECT max({y}.id) FROM {small} {y} WHERE {y}.a = {x}.a)",
	"SELECT {x}.id FROM {table} {x} WHERE {x}.a = ANY([1, NULL, {n}]) OR {x}.id = ANY([{n}, 7.5]) AND {wx}",
}

var aggregateResults = []string{
	"SELECT {call}, {call} FROM {table} {x} WHERE {wx}",
	"SELECT count(*) FROM {table} {x} WHERE {px}",
	"SELECT {key}, {call}, {call} FROM {table} {x} WHERE {wx} GROUP BY {key}",
	"SELECT {ox} AS k, {x}.a, {call} total FROM {table} {x} WHERE {wx} GROUP BY {all}",
	"SELECT {call} FROM {table} {x} WHERE {wx} GROUP BY {x}.a HAVING count(*) > 3 AND {x}.a {op} 4",
	"SELECT {x}.a, {call} FROM {table} {x} GROUP BY {grouping}({x}.a)",
	"SELECT {x}.a, count(*), {other} FROM {table} {x} WHERE {wx} GROUP BY 1",
	"SELECT count(*) FROM {table} {x} GROUP BY {x}.s COLLATE NOCASE",
	"SELECT DISTINCT {ox}, {x}.a FROM {table} {x} WHERE {wx}",
	"SELECT {key}, {call} FROM (FROM {table} {y} WHERE {wy}) {x} WHERE {wx} GROUP BY {key}",
	"WITH {cte} AS {materialized} (SELECT {y}.a, id AS id, s FROM {table} {y} WHERE {wy}) SELECT a, count(*), max(id) FROM (SELECT * FROM {cte}) WHERE {wa} GROUP BY a",
	"WITH {cte} AS {materialized} (FROM {table} {x} WHERE {wx}) SELECT a, sum(id) FROM {cte} GROUP BY a UNION ALL SELECT a, id FROM {cte}",
	"SELECT a, sum(id) FROM (SELECT id AS a, a AS id FROM {table}) GROUP BY a",
	"SELECT {x}.a, {call} FROM {anyRows} {x} GROUP BY 1",
	"SELECT m, k FROM (SELECT min(id) AS m, max(id), min(a), max(a) AS k, count(*) FROM {table} {x} WHERE {wx} GROUP BY ok)",
	"SELECT max(n), count(*) FROM (SELECT {x}.a, count({ox}) AS n, {call} FROM {table} {x} WHERE {wx} GROUP BY ALL) WHERE {wa}",
}

var topResults = []string{
	"SELECT {x}.id, {ox} FROM {table} {x} WHERE {wx} ORDER BY {ox} {direction}, {x}.id {direction} {limit}",
	"SELECT {key} FROM {table} {x} WHERE {wx} ORDER BY 1 {direction} {limit}", // it doesn't show which of a tie was taken
	"SELECT {x}.id AS a, {x}.a AS id FROM {table} {x} WHERE {wx} ORDER BY id {direction}, a {direction} {limit}",
	"SELECT {x}.id FROM {table} {x} ORDER BY {x}.s COLLATE NOCASE {direction}, {x}.id {limit}",
	"SELECT {x}.id FROM {unique} {x} WHERE {wx} ORDER BY {x}.a {direction}, {x}.id {limit}",
	"SELECT {x}.a, count(*) FROM {table} {x} GROUP BY 1 ORDER BY 2 {direction}, 1 {direction} {limit}",
}

var nestedResults = []string{
	"SELECT {part}, {part} FROM {table} {x} WHERE {wx}",
	"SELECT {part} FROM (SELECT id, box, items FROM {table} UNION ALL SELECT id, box, items FROM {table}) {x} WHERE {part} IS NOT NULL",
	"SELECT {part} FROM (SELECT box, items FROM {table} UNION SELECT box, items FROM {table}) {x}",
	"SELECT e.k, {part} FROM {table} {x}, unnest({x}.items) v(e)",
	"SELECT e.w, count(*) FROM (SELECT unnest(items) AS e FROM {table}) GROUP BY 1",
	"SELECT {part}, {y}.items[2].w FROM {table} {x} {join} JOIN {table} {y} ON {x}.items[1].k = {y}.id",
	"SELECT {part}, {y}.box.n FROM {table} {x} {join} JOIN {table} {y} USING (a) WHERE {y}.id < {n}",
	"SELECT {part} FROM {small} {y} {join} JOIN {table} {x} ON {x}.box.n = {y}.a",
	"SELECT {part} FROM (FROM {table} ORDER BY items, id LIMIT 20) {x}",
}

// comparableKeys lists the columns, and casts of them, that can be compared with each other.
var comparableKeys = [][]string{
	words("@id|@a|@a|@b|@big|@x|@f|@d|@wide|@a::DOUBLE|@big::HUGEINT|TRY_CAST(@a AS UTINYINT)|TRY_CAST(@big AS UBIGINT)|@a * 0.5|@a + 1"),
	words("@id|@a|@a|@b"),
	words("@day|@seen|@wall|@wall::TIMESTAMP_S"),
	words("@s|@s|@s|@s|@s COLLATE NOCASE|@s COLLATE NOACCENT|lower(@s)"),
	words("@ok"),
}

func (g *generator) pushdownQuery() query {
	results := pick(g, [][]string{joinResults, joinResults, joinResults, joinResults, joinResults, joinResults, aggregateResults, aggregateResults, topResults, nil})
	if results == nil && g.isFlat {
		results = joinResults
	} else if results == nil {
		results = nestedResults
	}
	template := pick(g, results)
	h := g.holes(template, pick(g, []int{0, 0, 1}))
	x, y := h["x"](), h["y"]()
	of := func(alias, key string) string { return strings.ReplaceAll(key, "@", alias+".") }
	oneOf := func(choices string) func() string { return func() string { return of(x, pick(g, words(choices))) } }
	pair := func() [2]string {
		keys := pick(g, comparableKeys)
		// Mostly the bare columns on the side of x, and often the same on both.
		kx, ky := pick(g, keys), pick(g, keys)
		if !strings.HasPrefix(kx, "@") || strings.ContainsAny(kx, ": ") {
			kx = pick(g, keys)
		}
		if g.oneIn(3) {
			ky = kx
		}
		if strings.Contains(kx, "COLLATE") && strings.Contains(ky, "COLLATE") {
			ky = kx
		}
		return [2]string{of(x, kx), of(y, ky)}
	}
	equality := func() string {
		keys := pair()
		if g.oneIn(20) {
			keys = pick(g, [][2]string{{x + ".a", "'0' || " + y + ".id"}, {x + ".day", y + ".day::VARCHAR"}, {"('0' || " + x + ".id)", y + ".a"}})
		}
		if g.oneIn(2) {
			slices.Reverse(keys[:])
		}
		return keys[0] + pick(g, words(" = | = | = | = | = | = | = | IS NOT DISTINCT FROM ")) + keys[1]
	}
	maybe := func(condition func() string) func() string {
		return func() string {
			if g.oneIn(2) {
				return "true"
			}
			return condition()
		}
	}
	keys := sync.OnceValue(pair)
	maps.Copy(h, holes{
		"small":  g.small,
		"joined": fixed(g.joined),
		"on": func() string {
			if g.oneIn(5) {
				return equality() + " AND " + equality()
			}
			return equality()
		},
		"kx": func() string { return keys()[0] }, "ky": func() string { return keys()[1] },
		"wx": maybe(h["px"]), "wy": maybe(h["py"]),
		"wa":     oneOf("a = 3|a IN (1, 5)|a = 2 OR a > 8|a IS NULL|a NOT IN (0, 3)|a > 1 AND a < 7|a IS DISTINCT FROM 4|true"),
		"using":  sync.OnceValue(oneOf("id|a|a|s|s|x|f|d|wide|day|seen|wall|ok|big|a, s|ok, b")),
		"number": oneOf("id|a|a|b|big|x|f|d|wide"), "op": oneOf("=|=|<|<=|>|>=|<>"), "extreme": oneOf("min|max"), "left": oneOf("|LEFT"),
		"n": oneOf("0|3|8|31|88|200"), "key": sync.OnceValue(h["ox"]), "all": oneOf("ALL|1, 2|k, a"),
		"direction": oneOf("|DESC|NULLS FIRST|DESC NULLS FIRST|DESC NULLS LAST"),
		"other":     oneOf("median(@a)|count(DISTINCT @b)|sum(@a + 1)|count(*) FILTER (@ok)|len(list(@a))|wavg(@a, @a)|count_star()|avg(@id) + \"sum\"(@a)|sum(count(*)) OVER ()|max(@id, 2)"),
		"call": func() string {
			if g.oneIn(2) {
				return oneOf("count(*)|count(1)|sum(@a)|sum(@big)|sum(@d)|sum(@wide)|avg(@a)|avg(@big)::FLOAT|avg(@d)::FLOAT|round(sum(@f), 2)|sum(@b) / count(@b)|typeof(sum(@a))")()
			}
			return oneOf("count|min|max")() + "(" + h["ox"]() + ")"
		},
		"part": oneOf("@items[1].k|@items[-1].w|len(@items)|@items[2] IS NULL|[e.k for e in @items]|list_filter(@items, lambda e: e.k > 2)[1].w|" +
			"[e.k + @box.n for e in @items]|@items[1]|@items::VARCHAR|@items[@box.n].k|@box.n|@box.at.v|@box.at|@box IS NULL|list_sort(@items)[1].w"),
	})
	return query{template: g.fill(template, h), ordered: slices.Contains(topResults, template)}
}

func (g *generator) small() string {
	from := "plain"
	switch g.IntN(8) {
	case 0:
		return "folded"
	case 1, 2:
		from = pick(g, g.tables)
	}
	return "(FROM " + from + " WHERE " + pick(g, words("id % 9 = 1|id % 3 = 2|id < 12|id = 7|a = 3|id > 99|a IS NULL|ok")) + ")"
}
