package json

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/source"
)

// column makes a line of each value, under the key v.
func column(values ...string) string {
	return `{"v":` + strings.Join(values, "}\n"+`{"v":`) + "}\n"
}

func (r result) expect(t *testing.T, rows string) {
	t.Helper()
	if r.String() != rows {
		t.Errorf("got  %s\nwant %s", r, rows)
	}
}

func (r result) expectError(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if r.err == nil || !strings.Contains(r.err.Error(), part) {
			t.Errorf("got %s, want an error with %q", r, part)
		}
	}
}

func rowsOf(values ...string) string {
	return strings.ReplaceAll(strings.TrimSpace(column(values...)), "\n", " ")
}

func TestDetectedTypes(t *testing.T) {
	wide, vast := strings.Repeat("9", 38), strings.Repeat("9", 39)
	for _, c := range []struct {
		values   []string
		typeName string
		want     []string // nil for the same
	}{
		{[]string{"9223372036854775807", "0", "null"}, "BIGINT", nil},
		{[]string{"-1", "-9223372036854775808"}, "BIGINT", nil},
		{[]string{"1", "2", "-1"}, "DECIMAL(38,0)", nil},
		{[]string{"[-1]", "[-2,0]"}, "ARRAY<DECIMAL(38,0)>", nil},
		{[]string{"1", "9223372036854775808"}, "DECIMAL(38,0)", nil},
		{[]string{"-9223372036854775809", wide}, "DECIMAL(38,0)", nil},
		{[]string{"1", vast}, "STRING", []string{`"1"`, `"` + vast + `"`}},
		{[]string{"1", "2.5", "1e400", "nan", "-INFINITY"}, "DOUBLE", []string{"1.0", "2.5", `"Infinity"`, `"NaN"`, `"-Infinity"`}},
		{[]string{"true", "false"}, "BOOLEAN", nil},
		{[]string{`"2024-01-01"`, `"12"`, `""`}, "STRING", nil},
		{[]string{"null"}, "STRING", nil},
		{[]string{"{}"}, "STRING", []string{`"{}"`}},
		{[]string{`{"a":1,"":2}`}, "STRING", []string{`"{\"a\":1,\"\":2}"`}},
		{[]string{"{}", `{"a":null}`}, "STRUCT<a: STRING>", []string{`{"a":null}`, `{"a":null}`}},
		{[]string{"[]", "[[]]", "null", "[null,[1,]]"}, "ARRAY<ARRAY<BIGINT>>", []string{"[]", "[[]]", "null", "[null,[1]]"}},
		{[]string{`[{"b":1},{"a":true}]`}, "ARRAY<STRUCT<b: BIGINT, a: BOOLEAN>>", []string{`[{"b":1,"a":null},{"b":null,"a":true}]`}},
		{
			[]string{`"a"`, "true", "1.50", "1e2", "1E-7", "1e16", "-0", "0.10000000000000000001", `{"a": [1.50, 1e21, 1e-6,], "b": "\u00e9\/\u001f"}`}, "STRING",
			[]string{`"a"`, `"true"`, `"1.5"`, `"100.0"`, `"1e-07"`, `"1e+16"`, `"0"`, `"0.10000000000000000001"`, `"{\"a\":[1.5,1e21,0.000001],\"b\":\"é/\\u001F\"}"`},
		},
	} {
		got := query{text: column(c.values...)}.everyWay(t)
		if c.want == nil {
			c.want = c.values
		}
		if got.expect(t, rowsOf(c.want...)); got.schema != "v "+c.typeName {
			t.Errorf("%s: got %s, want %s", c.values, got.schema, c.typeName)
		}
	}
}

func TestBothSignsAreABigintOnRequest(t *testing.T) {
	for last, want := range map[string]string{"-9223372036854775808": "v BIGINT", "-9223372036854775809": "v DECIMAL(38,0)"} {
		if got := (query{text: column("1", last), options: source.Options{"prefersBigint": "true"}}).everyWay(t); got.schema != want {
			t.Errorf("with %s, got %s", last, got.schema)
		}
	}
}

func TestDeclaredTypes(t *testing.T) {
	const bad = "bad"
	for typeName, values := range map[string]map[string]string{
		"INT":                     {`" 12 "`: "12", "2.0": "2", "-1e3": "-1000", "true": "1", `""`: "null", "2.0000000000001": bad, "3000000000": bad, "[1]": bad, `"x"`: bad},
		"BOOLEAN":                 {"0": "false", "2": "true", `"TRUE"`: "true", `"no"`: "false", `"x"`: bad},
		"FLOAT":                   {"0.1": "0.1", `"Infinity"`: `"Infinity"`, "1e39": bad},
		"DECIMAL(38,18)":          {"1.2345678901234567895": "1.234567890123456790", "1e20": bad},
		"DATE":                    {`"2024-01-02T23:00:00-05:00"`: `"2024-01-02"`, `"2024/1/2"`: `"2024-01-02"`, `"infinity"`: `"infinity"`, "19000": bad, `"2024-01-02 x"`: bad},
		"TIMESTAMP":               {`"2024-01-02 10:00"`: `"2024-01-02T01:00:00Z"`, `"2024-01-02T24:00:00+01:00"`: `"2024-01-02T23:00:00Z"`, "1700000000": bad},
		"TIMESTAMP_NTZ":           {`"2024-01-02T10:00:00Z"`: `"2024-01-02T10:00:00"`, `"2024-01-02T10:00:00.5+02:00"`: `"2024-01-02T10:00:00.500"`, `"Z"`: bad},
		"TIME":                    {`"10:00:01.5"`: `"10:00:01.500"`, `"25:00"`: bad},
		"INTERVAL":                {`"1 year -2 months 3 days -04:05:06"`: `"10 months 3 days -04:05:06"`, `"1.5 hours"`: `"01:30:00"`, `"1 moon"`: bad},
		"INTERVAL DAY TO SECOND":  {`"1 day 02:00:00"`: `"26:00:00"`, `"1 month"`: bad, `"999999999 days"`: bad},
		"INTERVAL YEAR TO MONTH":  {`"-1 year"`: `"-1 year"`, `"1 day"`: bad},
		"BINARY":                  {`"a\/8="`: `"a/8="`, `""`: `""`, `"aGk"`: bad},
		"VARIANT":                 {`"[1]"`: `"[1]"`, `{"a": 1}`: `"{\"a\":1}"`, `"a"`: `"\"a\""`},
		"VOID":                    {"[1]": "null"},
		"MAP<INT, ARRAY<STRING>>": {`{"1":["a"],"2":null}`: `{"1":["a"],"2":null}`, "{}": "{}", `{"1":[],"01":[]}`: bad, `{"x":["a"]}`: bad, `{"":[]}`: bad, "[]": bad},
		"MAP<STRING, INT>":        {`{"":1,"\u0061":2}`: `{"":1,"a":2}`, `{"a":1,"\u0061":2}`: bad},
		"STRUCT<x: INT>":          {`{"y":1,"y":2}`: `{"x":null}`, "1": bad},
	} {
		for value, want := range values {
			q := query{text: column("null", value, value), declared: "v " + typeName, options: source.Options{"timeZone": "Asia/Tokyo"}}
			if want == bad {
				q.everyWay(t).expectError(t, `t.json, line 2, column "v`, "set mode to 'PERMISSIVE'")
				q.options, want = source.Options{"mode": "permissive"}, "null"
			}
			q.everyWay(t).expect(t, rowsOf("null", want, want))
		}
	}
}

func TestKeysThatSQLCannotTellApart(t *testing.T) {
	const cases = `{"userId":10}` + "\n" + `{"userID":20}`
	query{text: cases}.everyWay(t).expect(t, `{"userId":10,"userID_1":null} {"userId":null,"userID_1":20}`)
	query{text: cases, declared: "userId INT"}.everyWay(t).expect(t, `{"userId":10} {"userId":20}`)
	query{text: `{"a":1,"A":2,"a_1":3,"":4}`}.everyWay(t).expect(t, `{"a":1,"A_2":2,"a_1":3,"_1":4}`)
	query{text: cases, rangeSize: 8, use: func(c string) bool { return c == "userID_1" }, paths: [][]string{{"userID_1"}}}.run(t).
		expect(t, `{"userID_1":null} {"userID_1":20}`)
	query{text: `{"S":{"l":[1]},"s":{"l":[2]}} {"s":{"l":[3]},"S":{"l":[4]}} {"S":{"L":[5]}}`, declared: "s STRUCT<l: ARRAY<INT>>"}.everyWay(t).
		expect(t, `{"s":{"l":[2]}} {"s":{"l":[3]}} {"s":{"l":[5]}}`)

	twice := query{text: `{"l":[1],"n":1}` + "\n" + `{"l":[2],"l":[3],"n":2}` + "\n" + `{"l":[4],"n":3}`}
	twice.everyWay(t).expectError(t, `line 2, column "l": the object has this key twice`)
	twice.options = source.Options{"mode": "PERMISSIVE"}
	twice.everyWay(t).expect(t, `{"l":[1],"n":1} {"l":null,"n":2} {"l":[4],"n":3}`)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`[{"a":"é"},{"a":"b"}]`)
	for _, text := range []string{
		"{\"a\":\"é\"}\n{\"a\":\"b\"}", "\ufeff{\"a\":\"é\"}\r\n\r\n\ufeff{\"a\":\"b\"}\r\n", "\n\n  {\"a\": \"é\"}\n\t{\"a\": \"b\",}  \n\n",
		"{\"a\":\"é\"}\r{\"a\":\"b\"}\r", `{"a":"é"}{"a":"b"}`, "{\n  \"a\": \"é\"\n}\n{\n  \"a\": \"b\"\n}\n", "{\"a\":\"é\"}\n{\n\"a\":\"b\"\n}",
		"\ufeff [\r\n  {\r\n    \"a\": \"é\"\r\n  },\r\n  {\"a\": \"b\"},\r\n]\r\n", "[{\"a\":\"é\"}]\n[]\n[{\"a\":\"b\"}]", utf16,
	} {
		query{text: text}.everyWay(t).expect(t, `{"a":"é"} {"a":"b"}`)
	}
	legacy := query{text: "{\"a\":\"b\"}\n{\"a\":\"\xe9\"}"}
	legacy.everyWay(t).expectError(t, "line 2: the byte 0xE9 isn't UTF-8; set the option encoding")
	legacy.options = source.Options{"encoding": "latin1"}
	legacy.everyWay(t).expect(t, `{"a":"b"} {"a":"é"}`)
}

func TestErrorsGiveTheTrueLine(t *testing.T) {
	good := strings.Repeat("{\"a\":1,\"b\":\"x\"}\r\n\n", 3)
	for text, want := range map[string]string{
		good + `{"a":1,"b":oops}` + "\n" + good:            "line 7: found `oops}` where a value should be; mend the file, or set mode",
		good + `{"a":1,"b":"x` + "\n" + good:               "line 7: the line ends before its row does; mend the file, set the option multiLine",
		good + `{"a":1,"b":"\x"}`:                          "line 7: a string holds a backslash that starts no escape",
		good + `{"a":1,"b":`:                               "line 7: the file is cut off",
		good + "[1]\n":                                     "line 7: each row must be an object",
		"[\n{\"a\":1},\n{\"a\":2},\n":                      "the file is cut off, for its array has no closing ]",
		"[\n{\"a\":1},\n{\"a\":2}":                         "line 3: the file is cut off, for its array has no closing ]",
		"[\n{\"a\":1},\n{\"a\":2}\n{\"a\":3}]":             "line 4: found `{\"a\":3}]` where a comma or ] should be",
		"{\n \"a\": 1,\n \"b\": 'x'\n}\n":                  "line 3: found `'x'` where a value should be",
		"{\n \"a\": 1,\n \"b\": \"x\n}\n":                  "line 3: a string holds the control character '\\n'",
		`{"b":` + strings.Repeat("[", tape.MaxDepth) + "1": "line 1 (at its byte 1005): objects and arrays nest more than 1000 deep",
	} {
		query{text: text}.everyWay(t).expectError(t, want)
		query{text: text, declared: "a INT", paths: [][]string{}}.everyWay(t).expectError(t, want)
	}
	deepest := `{"a":1,"b":` + strings.Repeat("[", tape.MaxDepth-1) + strings.Repeat("]", tape.MaxDepth-1) + "}"
	query{text: deepest, paths: [][]string{{"a"}}}.run(t).expect(t, `{"a":1}`)
}

func TestModes(t *testing.T) {
	const text = "{\"n\":1,\"s\":\"a\"}\n{\"n\":\"x\",\"s\":\"b\"}\r\n\n{\"n\":3,\"lost\":1,\r\n[INFO] up\n{\"n\":5,\"s\":\"\xff\"}\n{\"n\":6}"
	in := func(mode string, paths ...[]string) result {
		return query{text: text, declared: "n INT, s STRING, bad STRING", paths: paths, options: source.Options{"mode": mode, "columnNameOfCorruptRecord": "bad"}}.everyWay(t)
	}
	in("FAILFAST").expectError(t, "line 2, column \"n\": `\"x\"` isn't a valid INT")
	in("STRICT", []string{"s"}).expectError(t, "line 4")
	in("DROPMALFORMED", []string{"n"}, []string{"_line"}).expect(t, `{"n":1,"_line":1} {"n":6,"_line":7}`)
	in("DROPMALFORMED", []string{"s"}).expect(t, `{"s":"a"} {"s":"b"} {"s":null}`)
	kept := `{"n":1,"s":"a","bad":null} {"n":null,"s":"b","bad":"{\"n\":\"x\",\"s\":\"b\"}"} {"n":null,"s":null,"bad":"{\"n\":3,\"lost\":1,"} ` +
		`{"n":null,"s":null,"bad":"[INFO] up"} {"n":null,"s":null,"bad":"{\"n\":5,\"s\":\"�\"}"} {"n":6,"s":null,"bad":null}`
	in("PERMISSIVE").expect(t, kept)
	in("PERMISSIVE", []string{"bad"}).expect(t, kept)

	if got := (query{text: text, options: source.Options{"mode": "PERMISSIVE"}}).everyWay(t); got.schema != "n STRING, s STRING, _corrupt_record STRING" {
		t.Errorf("got %s", got.schema)
	}
	query{text: text, rejects: true, options: source.Options{"column.n.type": "INT"}}.everyWay(t).expect(t,
		`{"file":"t.json","line":2,"column":"n","reason":"`+"`"+`\"x\"`+"`"+` isn't a valid INT","text":"{\"n\":\"x\",\"s\":\"b\"}"} `+
			`{"file":"t.json","line":4,"column":null,"reason":"the line ends before its row does","text":"{\"n\":3,\"lost\":1,"} `+
			`{"file":"t.json","line":5,"column":null,"reason":"each row must be an object, but this one starts with `+"`[INFO] up`"+`","text":"[INFO] up"} `+
			`{"file":"t.json","line":6,"column":null,"reason":"the byte 0xFF isn't UTF-8","text":"{\"n\":5,\"s\":\"�\"}"}`)

	query{text: "\ufeff", rejects: true}.everyWay(t).expect(t, "")

	array := query{text: "[{\"n\":1},\n[2], 3,\n{\"n\":4}]", options: source.Options{"mode": "PERMISSIVE"}, paths: [][]string{{"n"}, {"_corrupt_record"}, {"_line"}}}
	array.everyWay(t).expect(t, `{"n":1,"_corrupt_record":null,"_line":1} {"n":null,"_corrupt_record":"[2]","_line":2} `+
		`{"n":null,"_corrupt_record":"3","_line":2} {"n":4,"_corrupt_record":null,"_line":3}`)
	array.text = strings.TrimSuffix(array.text, "]")
	array.everyWay(t).expectError(t, "no closing ]")
	query{text: `[{"n":1}`, rejects: true}.everyWay(t).expect(t,
		`{"file":"t.json","line":1,"column":null,"reason":"the file is cut off, for its array has no closing ]","text":""}`)
}

func TestPatterns(t *testing.T) {
	q := query{
		text:    `{"d":"25/04/2023","t":["25/04/2023 10:30"],"us":"04/25/2023","s":"25/04/2023"}` + "\n" + `{"s":"soon"}`,
		options: source.Options{"dateFormat": "dd/MM/yyyy", "timestampFormat": "dd/MM/yyyy HH:mm", "column.US.dateFormat": "MM/dd/yyyy", "timeZone": "Europe/Oslo"},
	}
	q.everyWay(t).expect(t, `{"d":"2023-04-25","t":["2023-04-25T08:30:00Z"],"us":"2023-04-25","s":"25/04/2023"} {"d":null,"t":null,"us":null,"s":"soon"}`)
	q.declared = "s DATE, us DATE"
	q.everyWay(t).expectError(t, "line 2, column \"s\": `\"soon\"` isn't a DATE in the format 'dd/MM/yyyy'", "set the option dateFormat")
	for option, want := range map[string]string{"mod": "did you mean mode?", "mode": "must be one of", "column.x.type": "no column \"x\"", "column.s.sep": "no option"} {
		query{text: q.text, options: source.Options{option: "INT"}}.run(t).expectError(t, want)
	}
}

func TestOnlyWhatAQueryNeedsIsLookedAt(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, `{"id":%d,"l":[{"a":1,"b":2}],"s":{"t":"row %d.","u":true}}`+"\n", i, i)
	}
	q := query{text: text.String(), rangeSize: 10_000, paths: [][]string{{"id"}, {"l", source.Elements, "b"}}}
	q.filters = []source.Filter{leaf(source.Less, "id", arrow.PrimitiveTypes.Int64, int64(2))}
	got := q.run(t)
	got.expect(t, `{"id":0,"l":[{"b":2}]} {"id":1,"l":[{"b":2}]}`)
	if n := got.counters["fields converted"]; n < 1002 || n > 1010 || got.counters["records dropped"] != 998 || got.pieces < 5 {
		t.Errorf("got %v in %d pieces", got.counters, got.pieces)
	}
	q.settings = source.Options{pushdownSetting: "false"}
	if got := q.run(t); len(got.rows) != 1000 {
		t.Errorf("with no pushdown, got %d rows", len(got.rows))
	}

	search := query{text: q.text + `{"s":{"t":"row 77.","t":"x"}}`, paths: [][]string{{"s", "t"}}, rangeSize: 40_000, blockSize: 3000}
	search.use, search.filters = func(column string) bool { return column == "s" }, []source.Filter{leaf(source.EndsWith, "s.t", arrow.BinaryTypes.String, "77.")}
	if got = search.run(t); got.schema != "s STRUCT<t: STRING, u: BOOLEAN>, id STRING, l STRING" || got.counters["records scanned"] > 11 {
		t.Errorf("got %s and %v", got.schema, got.counters)
	}
	got.expectError(t, `line 1001, column "s.t"`)

	query{text: q.text + "broken", declared: "id INT", limit: 2}.run(t).expect(t, `{"id":0} {"id":1}`)
	if got := (query{text: "[" + strings.ReplaceAll(q.text, "\n", ",") + "]", rangeSize: 10_000, blockSize: 1000}).run(t); got.pieces < 5 || len(got.rows) != 1000 {
		t.Errorf("an array gave %d rows in %d pieces", len(got.rows), got.pieces)
	}
}

func TestLongRows(t *testing.T) {
	row := func(size int) string { return `{"a":1,"s":"` + strings.Repeat("x", size-len(`{"a":1,"s":""}`)) + `"}` }
	long := "{\"a\":0}\n" + row(9<<20) + "\n{\"a\":2}\n"
	for _, text := range []string{long, gzipped(long), "[" + strings.ReplaceAll(long, "\n", ",") + "]"} {
		query{text: text, declared: "a INT"}.run(t).expect(t, `{"a":0} {"a":1} {"a":2}`)
	}
	tooLong := query{text: "{\"a\":0}\n" + row(blocks.MaxRow+1)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tooLong.run(t).expectError(t, "line 2: the row is longer than 64 MiB")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > blocks.MaxRow/2 {
		t.Errorf("refusing it took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestASearchOfEscapedTextSkipsLinesAndMissesNoSpelling(t *testing.T) {
	for word, spellings := range map[string][]string{
		"товар": {`\u0442\u043e\u0432\u0430\u0440`, `\u0442\u043E\u0432\u0430\u0440`, `\u0442\u043eв\u0430\u0440`, `\u0442\u043e\u0432\u0430р`, "товар"},
		"東京 a":  {`\u6771\u4eac a`, `\u6771\u4EaC\u0020a`, `東\u4eac a`},
		"crème": {`cr\u00e8me`, `cr\u00E8me`, `\u0063rème`},
		"santé": {`sant\u00e9`, `s\u0061nté`},
		"😀":     {`\ud83d\ude00`, `\uD83D\uDe00`, "😀"},
	} {
		var text strings.Builder
		for _, spelling := range spellings {
			text.WriteString(strings.Repeat(column(`"\u043c\u0438\u0440 caf\u00e9"`), 500) + column(`"x`+spelling+`y"`))
		}
		q := query{text: text.String(), blockSize: 1000, rangeSize: 10_000, filters: []source.Filter{leaf(source.Contains, "v", arrow.BinaryTypes.String, word)}}
		for _, q.presumes = range []bool{false, true} {
			if got := q.run(t); len(got.rows) != len(spellings) || got.counters["records scanned"] > int64(250*len(spellings)) {
				t.Errorf("%s: got %s and %v", word, got, got.counters)
			}
		}
	}
}
