package csv

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/source"
)

func one(text string) map[string]string { return map[string]string{"t.csv": text} }

func TestOneTableSavedInManyWays(t *testing.T) {
	const plain = "id,name,price,day,ok\n1,Zoë,1234.5,2023-04-25,true\n2,b c,-2.25,2023-01-02,false\n"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	latin, _ := charmap.Windows1252.NewEncoder().String(plain)
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)
	days := func(a, b string) string { return with("2023-04-25", a, "2023-01-02", b) }
	want := query{files: one(plain)}.run(t)
	if want.schema() != "id BIGINT, name STRING, price DOUBLE, day DATE, ok BOOLEAN" || want.log != "" || len(want.rows) != 2 {
		t.Fatalf("the plain file gave %s, %q and %q", want.schema(), want.rows, want.log)
	}
	for name, c := range map[string]struct{ text, says string }{
		"semicolons":         {with(",", ";"), ""},
		"tabs":               {with(",", "\t"), ""},
		"pipes and CR":       {with(",", "|", "\n", "\r"), ""},
		"spaced out":         {with(",b c", `, "b c"`, ",", ", "), ""},
		"spaced but quotes":  {with(",b c", `,"b c"`, ",", ", "), ""},
		"quoted":             {`"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\r\n\""), `"`), ""},
		"sep line":           {"sep=;\n" + with(",", ";"), ""},
		"trailing separator": {with("\n", ",\n"), ""},
		"padded names":       {with("id,", " id ,", "ok\n", "ok \n"), ""},
		"padded numbers":     {with("1234.5", " 1234.5 "), ""},
		"blank lines":        {"\n" + with("\n", "\n \n\n"), ""},
		"upper case":         {with("true", "TRUE", "false", "False"), ""},
		"mark":               {"\ufeff" + plain, ""},
		"UTF-16":             {wide, ""},
		"gzip by its magic":  {gzipped(plain), ""},
		"Windows-1252":       {latin, "read as windows-1252"},
		"decimal commas":     {with(",", ";", ".", ","), ""},
		"thousands commas":   {with("1234.5", `"1,234.5"`), ""},
		"thousands points":   {with(",", ";", "1234.5", "1.234,5", ".", ","), ""},
		"thousands spaces":   {with(",", ";", "1234.5", "1\u00a0234,5", ".", ","), ""},
		"exponents":          {with("1234.5", "1.2345E+03"), ""},
		"day first":          {days("25/04/2023", "02/01/2023"), ""},
		"month first":        {days("4-25-2023", "1-2-2023"), ""},
		"dotted":             {days("25.4.2023", "2.1.2023"), ""},
		"year first":         {days("2023/04/25", "2023/01/02"), ""},
		"month names":        {days("25 Apr 2023", "2 Jan 2023"), ""},
		"title":              {"Birds\n\n" + plain, "skipped 2 lines"},
		"padded title":       {"Birds,,,,\n,,,,\n" + plain, "skipped 2 lines"},
		"export details":     {"Exported:,today\nBy:,me\n" + plain, "skipped 2 lines"},
		"group names":        {"Who,,What,,\n" + plain, "skipped 1 line"},
		"notes as wide":      {"Report,a,b,c,d\nBy,e,f,g,h\n\n" + plain, "skipped 3 lines"},
		"wider notes":        {"Made from a, b, c, d, e, f and g\n\n" + plain, "skipped 2 lines"},
		"long notes":         {strings.Repeat("A note\nand another, with a comma\n", 2000) + plain, "skipped 4000 lines"},
		"long comments":      {strings.Repeat("##contig=<ID=1,length=2>\n", 2000) + with(",", "\t"), "skipped 2000 lines"},
		"spaces":             {with("b c", `"b c"`, ",", " "), ""},
		"aligned":            {"  " + with("b c", `"b c"`, ",", "   ", "\n", " \n  "), ""},
		"apostrophes":        {with("id,name,price,day,ok", "'id','name','price','day','ok'", "Zoë", "'Zoë'", "b c", "'b c'"), ""},
		"empty rows below":   {plain + ",,,,\n,,,,\n", "skipped 2 empty rows"},
	} {
		t.Run(name, func(t *testing.T) {
			got := query{files: one(c.text)}.run(t)
			must(t, got.err)
			if got.schema() != want.schema() || got.text() != want.text() || !strings.Contains(got.log, c.says) || c.says == "" && got.log != "" {
				t.Fatalf("got %s, %q and the log %q", got.schema(), got.rows, got.log)
			}
			detected := got.table.(source.Detector).DetectedOptions()
			for how, q := range map[string]query{"pasted": {}, "stored": {stored: got.table.Schema()}} {
				q.files, q.options = one(c.text), detected
				if again := q.run(t); again.err != nil || again.text() != want.text() {
					t.Fatalf("%s with %v: %q, %v", how, detected, again.rows, again.err)
				}
			}
		})
	}
}

func TestDetection(t *testing.T) {
	for name, c := range map[string]struct{ text, schema, rows, says string }{
		"no header":            {"1,a\n2,b\n", "_c0 BIGINT, _c1 STRING", "1|a\n2|b", "no header was found"},
		"years as data":        {"Ann,1990\nBob,1985\n", "_c0 STRING, _c1 BIGINT", "Ann|1990\nBob|1985", "no header was found"},
		"years, then nothing":  {"land,2022,\nPeru,10,\n", "land STRING, `2022` BIGINT", "Peru|10", ""},
		"years, then a gap":    {"Ann,1990,\nBob,12,x\n", "_c0 STRING, _c1 BIGINT, _c2 STRING", "Ann|1990|∅\nBob|12|x", "no header was found"},
		"years as names":       {"land,2022\nPeru,10\n", "land STRING, `2022` BIGINT", "Peru|10", ""},
		"sparse first row":     {"1,,\n2,a,b\n3,c,d\n", "_c0 BIGINT, _c1 STRING, _c2 STRING", "1|∅|∅\n2|a|b\n3|c|d", "no header"},
		"repeated names":       {"a,A,,a0\n1,2,3,4\n", "a0_ BIGINT, A1 BIGINT, _c2 BIGINT, a0 BIGINT", "1|2|3|4", ""},
		"commas in one column": {"name\nDoe, Ann\nRoe, Bo\n", "name STRING", "Doe, Ann\nRoe, Bo", ""},
		"one decimal column":   {"price\n1,5\n2,25\n", "price DOUBLE", "1.5\n2.25", ""},
		"nulls":                {"a,b,c\nNA,NA,\"\"\n1,x,y\n", "a BIGINT, b STRING, c STRING", "∅|NA|\n1|x|y", ""},
		"only NA":              {"a,b\n1,NA\n", "a BIGINT, b STRING", "1|NA", ""},
		"codes":                {"zip,tel,n\n01234,+4915112345,+5\n", "zip STRING, tel STRING, n BIGINT", "01234|+4915112345|5", ""},
		"never rounded":        {"a,b\n9007199254740993,1\n0.5,2\n", "a STRING, b BIGINT", "9007199254740993|1\n0.5|2", ""},
		"two numbers":          {"a;b\n1,234;x\n", "a STRING, b STRING", "1,234|x", "column.a.decimalSeparator"},
		"settled by a comma":   {"a;b;c\n1,234;1.234;2,5\n", "a DOUBLE, b BIGINT, c DOUBLE", "1.234|1234|2.5", ""},
		"settled by a point":   {"a;b;c\n1,234;1.234;2.5\n", "a BIGINT, b DOUBLE, c DOUBLE", "1234|1.234|2.5", ""},
		"two dates":            {"a,b\n1,3/4/2023\n", "a BIGINT, b STRING", "1|3/4/2023", "column.b.dateFormat"},
		"wall times":           {"a,b\n2023-04-05,25/4/2023 6:07\n2023-04-05 06:07:08,1/5/2023\n", "a TIMESTAMP_NTZ, b TIMESTAMP_NTZ", "", ""},
		"some offsets":         {"n,a\n1,2023-04-05T06:07:08Z\n2,2023-04-05T06:07:08\n", "n BIGINT, a STRING", "", ""},
		"a stray word":         {"n,a\n1,1\n2,2\n3,lots\n", "n BIGINT, a STRING", "", `line 4: column "a" is read as text because of "lots"`},
		"money":                {"n,a\n1,$1.50\n", "n BIGINT, a STRING", "", `line 2: column "a" is read as text because of "$1.50"`},
		"some commas":          {"a\nx,y\nz\np,q\nr,s\n", "a STRING", "x,y\nz\np,q\nr,s", ""},
		"long title":           {"# one\n# two\n# three\na,b\n1,2\n", "a BIGINT, b BIGINT", "1|2", "skipped 3 lines"},
		"commas at the end":    {"a\nx\np,q\nr,s\n", "a STRING", "x\np,q\nr,s", ""},
		"telephones":           {"tel\n+4917012345678\n+4917012345679\n", "tel STRING", "+4917012345678\n+4917012345679", ""},
		"a row of nulls":       {"a,b\n1,x\n,\n2,y\n", "a BIGINT, b STRING", "1|x\n∅|∅\n2|y", "line 3: an empty row"},
		"loss in brackets":     {"n;a\n1;(45,00)\n2;12,00\n3;(3,50)\n", "n BIGINT, a STRING", "", `line 2: column "a" is read as text because of "(45,00)"`},
		"later percents":       {"n,a\n1,0\n2,10%\n3,20%\n", "n BIGINT, a STRING", "", `line 3: column "a" is read as text because of "10%"`},
		"totals":               {"a,b\nx,1\ny,2\nTotal:,3\n", "a STRING, b BIGINT", "x|1\ny|2\nTotal:|3", "line 4: what seems to be a row of totals"},
		"total as a value":     {"a,b\nTotal,1\ny,2\nTotal,3\n", "a STRING, b BIGINT", "", ""},
		"full names":           {"full name\nAnn Lee\nBo Kim\n", "`full name` STRING", "Ann Lee\nBo Kim", ""},
		"models":               {"model name\nPixel 8\nGalaxy 24\n", "`model name` STRING", "Pixel 8\nGalaxy 24", "set the option sep to ' '"},
		"times with a space":   {"created at\n2024-01-01 10:00:00\n2024-01-02 11:00:00\n", "`created at` TIMESTAMP_NTZ", "", ""},
		"groups of digits":     {"my phone number\n555 123 4567\n555 765 4321\n", "`my phone number` STRING", "", "set the option sep"},
		"matrix":               {"1 2.5\n3 4.5\n5 6.5\n", "_c0 BIGINT, _c1 DOUBLE", "1|2.5\n3|4.5\n5|6.5", "no header"},
		"comments and spaces":  {"# made today\nx y\n1 2\n3 4\n", "x BIGINT, y BIGINT", "1|2\n3|4", "skipped 1 line"},
		"some apostrophes":     {"a,b\n'x',y\n'tis,z\n", "a STRING, b STRING", "'x'|y\n'tis|z", ""},
		"apostrophes below":    {"a,b\n1,'x'\n2,'y'\n", "a BIGINT, b STRING", "1|'x'\n2|'y'", "set the option quote"},
		"commas in them":       {"a,b\n1,'x, y'\n2,'it\\'s'\n", "a BIGINT, b STRING", "1|x, y\n2|it's", ""},
		"backslashes":          {"a,b\n1,\"x \\\"y\\\", \\\\\"\n2,z\n", "a BIGINT, b STRING", "1|x \"y\", \\\n2|z", ""},
		"paths":                {"a,b\n\"C:\\\",1\n\"\\\\host\\\",2\n", "a STRING, b BIGINT", "C:\\|1\n\\\\host\\|2", ""},
		"row names":            {"\"a\" \"b\"\n\"1\" 5 \"x\"\n\"2\" 6 \"y\"\n", "_c0 BIGINT, a BIGINT, b STRING", "1|5|x\n2|6|y", "one name short"},
		"labelled matrix":      {"a\tb\nx\t1\t2\ny\t3\t4\n", "_c0 STRING, a BIGINT, b BIGINT", "x|1|2\ny|3|4", "one name short"},
		"a gap in the rows":    {"a,b\nx,none\n\ny,none\nz,3\nw,4\n", "a STRING, b STRING", "x|none\ny|none\nz|3\nw|4", ""},
		"notes or rows":        {"Account,12\nBalance,5\n\nname,n\nx,1\ny,2\n", "Account STRING, `12` STRING", "", "set the option skipRows to 3"},
		"inch marks":           {"a,b\n12\" pipe,1\n3\" nail,2\n", "a STRING, b BIGINT", "12\" pipe|1\n3\" nail|2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := query{files: one(c.text)}.run(t)
			must(t, got.err)
			if got.schema() != c.schema || c.rows != "" && got.text() != c.rows || !strings.Contains(got.log, c.says) {
				t.Fatalf("got %s, %q and the log %q", got.schema(), got.rows, got.log)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("1,x\n", 5000)
	for name, c := range map[string]struct {
		query
		says []string
	}{
		"tie":              {query{files: one("a,b;c\n1,2;3\n")}, []string{"t.csv", `","`, `";"`, "option sep"}},
		"title and footer": {query{files: one("Birds\na,b\n1,2\n3,4\nEnd\n")}, []string{"line 5", "1 field, not 2"}},
		"widening rows":    {query{files: one("a,b\n1,2\n3,4\n5,6,7\n8,9,0\n")}, []string{"line 4", "3 fields, not 2"}},
		"short header":     {query{files: one("a,b\n1,2,3\n4,5,6\n")}, []string{"line 2", "3 fields, not 2"}},
		"short row":        {query{files: one("a,b\n" + long + "1\n")}, []string{`line 5002, column "b"`, "1 field,", "csv_rejects"}},
		"spare field":      {query{files: one("a,b\n" + strings.Repeat("1,x,\n", 5000) + "1,x,y\n")}, []string{"line 5002", "after its last column"}},
		"open quote":       {query{files: one("a,b\n1,x\n2,\"y\n" + long)}, []string{`line 3, column "b"`, "never closes"}},
		"closed by luck":   {query{files: one("a,b\n1,x\n2,\"y\n" + long + "3,\"z\"\n")}, []string{`line 3, column "b"`, "left open"}},
		"open in header":   {query{files: one("a,\"b\n" + long)}, []string{"line 1", "never closes"}},
		"mixed encodings":  {query{files: one("a,b\n1,é\n" + long + "2,\xe9\n")}, []string{`line 5003, column "b"`, "line 2", "option encoding"}},
		"not UTF-8":        {query{files: one("a,b\n1,\xe9\n"), options: source.Options{"encoding": "utf8"}}, []string{"line 2", "0xE9"}},
		"no mark":          {query{files: one("a\x00,\x00b\x00\n\x00")}, []string{"UTF-16"}},
		"cut-off archive":  {query{files: one(gzipped("a,b\n" + long)[:19000])}, []string{"t.csv"}},
		"other header":     {query{files: map[string]string{"a.csv": "x,y\n1,2\n", "b.csv": "x,z\n1,2\n"}}, []string{"a.csv", "b.csv", "unionByName"}},
		"other dates":      {query{files: map[string]string{"a.csv": "n,d\n1,25/4/2023\n", "b.csv": "n,d\n1,4/25/2023\n"}}, []string{"a.csv", "b.csv", "M/d/yyyy"}},
		"other numbers":    {query{files: map[string]string{"a.csv": "n;d\n1;2.5\n", "b.csv": "n;d\n1;2,5\n"}}, []string{"a.csv", "b.csv", "decimalSeparator"}},
		"unknown option":   {query{files: one("a\n"), options: source.Options{"hedaer": "true"}}, []string{"did you mean header"}},
		"unknown column":   {query{files: one("price\n1\n"), options: source.Options{"column.prize.type": "INT"}}, []string{`did you mean "price"`}},
		"unknown mode":     {query{files: one("a\n"), options: source.Options{"mode": "LAX"}}, []string{"PERMISSIVE", "LAX"}},
		"bad pattern":      {query{files: one("a\n"), options: source.Options{"dateFormat": "yyyy-'"}}, []string{"dateFormat"}},
		"bad value":        {query{files: one("a,b\n" + long + "x,y\n"), declared: "a INT, b STRING"}, []string{`line 5002, column "a"`, `"x"`, "INT"}},
		"moved column":     {query{files: one("b,c\nx,y\n"), declared: "a STRING, b STRING"}, []string{`"b" as column 1`, "enforceSchema"}},
		"width in a count": {
			query{files: one("a,b\n" + long + "1,2,3\n"), declared: "a INT, b STRING", columns: []string{}}, []string{"line 5002"},
		},
		"long record": {
			query{files: one("a,b\n" + long + strings.Repeat("x", 3000)), settings: source.Options{"sluice.csv.maxRecordSize": "2000"}},
			[]string{"line 5002", "maxRecordSize"},
		},
		"long quote in an archive": {
			query{files: one(gzipped("a,b\n" + long + "1,\"" + long + long + long + long)), settings: source.Options{"sluice.csv.maxRecordSize": "2000"}},
			[]string{"line 5002", "doesn't close", "maxRecordSize"},
		},
		"many columns": {query{files: one("a,b,c\n"), settings: source.Options{"sluice.csv.maxColumns": "2"}}, []string{"3 columns", "maxColumns"}},
		"long value":   {query{files: one("a\nxé\nxyz\n"), options: source.Options{"maxCharsPerColumn": "2"}}, []string{"line 3", "maxCharsPerColumn"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.dir, c.settings = writeFiles(t, t.TempDir(), c.files), maps.Collect(maps.All(c.settings))
			for _, size := range []string{"4MiB", "1000"} {
				for _, c.distributed = range []bool{false, true} {
					c.settings["sluice.csv.partitionSize"], c.threads = size, 3
					wantError(t, c.run(t).err, c.says...)
				}
			}
		})
	}
}

func TestSeveralFiles(t *testing.T) {
	got := query{options: source.Options{"unionByName": "true"}, files: map[string]string{
		"k=1/a.csv": "x,d\n1,3/4/2023\n", "k=1/empty.csv": "", "k=2/b.csv.gz": gzipped("y;D;x\n\xe9;25/4/2023;2.5\n"),
	}}.run(t)
	must(t, got.err)
	if got.schema() != "x DOUBLE, d DATE, y STRING, k INT" || got.text() != "1|2023-04-03|∅|1\n2.5|2023-04-25|é|2" {
		t.Fatalf("got %s and %q", got.schema(), got.rows)
	}
}

func TestDeclaredColumns(t *testing.T) {
	for name, c := range map[string]struct{ text, rows, says string }{
		"by name":        {"D,n\n2023-04-25,1.5\n", "1.5|2023-04-25", ""},
		"renamed":        {"x,y\n1.5,2023-04-25\n", "1.5|2023-04-25", ""},
		"no header":      {"1.5,2023-04-25\n", "1.5|2023-04-25", "no header"},
		"other spelling": {"n;d\n1,5;25.04.2023\nNA;\n", "1.5|2023-04-25\n∅|∅", ""},
	} {
		got := query{files: one(c.text), declared: "n DOUBLE, d DATE"}.run(t)
		if got.err != nil || got.text() != c.rows || !strings.Contains(got.log, c.says) || strings.Count(got.log, "\n") > min(len(c.says), 1) {
			t.Errorf("%s: got %q, the log %q and the error %v", name, got.rows, got.log, got.err)
		}
	}
}

func TestStoredTableJudgesEachNewFile(t *testing.T) {
	dir := writeFiles(t, t.TempDir(), map[string]string{"a.csv": "Title\n\nzip;price\n123;2,5\n"})
	first := query{dir: dir}.run(t)
	stored := query{dir: dir, stored: first.table.Schema(), options: first.table.(source.Detector).DetectedOptions()}

	writeFiles(t, dir, map[string]string{"b.csv": "price\tzip\n3,5\t4\n"})
	if got := stored.run(t); got.err != nil || got.text() != "123|2.5\n4|3.5" || got.log != "" {
		t.Fatalf("got %q, the log %q and the error %v", got.rows, got.log, got.err)
	}
	writeFiles(t, dir, map[string]string{"b.csv": "zip;price\n00123;1\n"})
	wantError(t, stored.run(t).err, "b.csv, line 2", "00123", "REFRESH TABLE")
	writeFiles(t, dir, map[string]string{"b.csv": "zip;cost\n1;1\n"})
	wantError(t, stored.run(t).err, "b.csv, line 1", `"price"`, "REFRESH TABLE")
}

func TestLargeInputIsSampled(t *testing.T) {
	rows := slices.Repeat([]string{"1,1,1"}, 20000)
	rows[len(rows)-1], rows[len(rows)/3] = "1,x,1", "1,1,y"
	text := "a,b,c\n" + strings.Join(rows, "\n")
	for name, c := range map[string]struct{ text, schema string }{
		"the end is a sample": {text, "a BIGINT, b STRING, c BIGINT"},
		"only the start":      {gzipped(text), "a BIGINT, b BIGINT, c BIGINT"},
	} {
		got := query{files: one(c.text), config: &Format{detectionLimit: 6400}, settings: source.Options{"sluice.csv.partitionSize": "500"}}.run(t)
		if got.schema() != c.schema {
			t.Errorf("%s: got %s", name, got.schema())
		}
		wantError(t, got.err, "line 6668", `"y"`, "column.c.type")
	}
}

func TestAMisfitInASampleIsGivenNoLine(t *testing.T) {
	text := "a,b\n" + strings.Repeat("1,1\n", 20000) + "1,x\n"
	got := query{files: one(text), config: &Format{detectionLimit: 6400}, settings: source.Options{"sluice.csv.partitionSize": "500"}}.run(t)
	if !strings.Contains(got.log, `because of "x"`) || strings.Contains(got.log, ", line ") {
		t.Errorf("got log %q", got.log)
	}
}

func TestDetectionKeepsLittleOfEachFile(t *testing.T) {
	const count, mostPerFile = 200, 4 << 10
	q := query{files: map[string]string{}}
	text := "a,b\n" + strings.Repeat("1,some text\n", 5000)
	for i := range count {
		q.files[fmt.Sprint(i, ".csv")] = text
	}
	live := func() int64 {
		runtime.GC()
		runtime.GC() // pools empty in two steps
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	req, before := q.request(t), live()
	table, err := newSource(New(), nil).Open(t.Context(), req)
	must(t, err)
	if kept := (live() - before) / count; kept > mostPerFile {
		t.Errorf("the table keeps %d bytes for each file", kept)
	}
	runtime.KeepAlive(table)
}

func TestAnUnchangedFileIsDetectedOnce(t *testing.T) {
	q := query{dir: writeFiles(t, t.TempDir(), one("a\n1\n")), src: newSource(New(), nil), columns: []string{}}
	path := filepath.Join(q.dir, "t.csv")
	info, err := os.Stat(path)
	must(t, err)
	q.run(t)
	// A change that keeps the size and the time shows whether the file is read again.
	writeFiles(t, q.dir, one("a\nx\n"))
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	before := q.run(t).schema()
	writeFiles(t, q.dir, one("a\nxy\n"))
	if after := q.run(t).schema(); before != "a BIGINT" || after != "a STRING" {
		t.Fatalf("got %s and then %s", before, after)
	}
}

func FuzzDetect(f *testing.F) {
	for _, text := range []string{
		"a,b\n1,\"x\ny\"\n2.5,z\n", "Title\n\nx;y;\n1,5;25.4.2023;\n;;\n", "sep=|\r\na|b\r\nNA|2023-04-05T06:07:08Z\r\n",
		"\xff\xfea\x00\n\x001\x00", "n, m\n\"1,234.5\", \xe9\n007, true\n",
	} {
		f.Add(text, uint8(5))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, size uint8) { checkDetection(t, dir, text, size) })
}

// checkDetection checks that whatever is detected fits the file, and doesn't depend on how it is cut up.
func checkDetection(t *testing.T, dir, text string, size uint8) {
	t.Helper()
	writeFiles(t, dir, one(text))
	whole := query{dir: dir}.run(t)
	cut := query{dir: dir, threads: 2, config: &Format{blockSize: int(size%32) + 1},
		settings: source.Options{"sluice.csv.partitionSize": fmt.Sprint(int(size) + 8 + len(text)/16)}}.run(t)
	if (whole.err == nil) != (cut.err == nil) || whole.err != nil && whole.table != nil {
		t.Fatalf("%q: whole: %v; cut up: %v", text, whole.err, cut.err)
	}
	if whole.err == nil && (whole.schema() != cut.schema() || whole.text() != cut.text() || !utf8.ValidString(whole.schema()+whole.text())) {
		t.Fatalf("%q: whole: %s %q; cut up: %s %q", text, whole.schema(), whole.rows, cut.schema(), cut.rows)
	}
}

func TestDetectionOfRandomTexts(t *testing.T) {
	dir := t.TempDir()
	values := []string{"", "a", "1", "007", "2.5", "1,234", "1.234", "NA", "true", "2022", "3/4/2023", "25/4/2023", "2023-04-05", `""`, `"x,y"`, " ", "é"}
	for seed := range 300 {
		r := csvtest.Seeded(seed)
		sep, width, noise := csvtest.Pick(r, ",", ";", "\t", ", "), 1+r.IntN(4), csvtest.Pick(r, 3, 15, 1000)
		few := []string{csvtest.Pick(r, values...), csvtest.Pick(r, values...), csvtest.Pick(r, values...), csvtest.Pick(r, values...), ""}
		var text strings.Builder
		for i := range r.IntN(8) * width {
			text.WriteString(few[i%width+r.IntN(2)])
			if r.IntN(noise) == 0 {
				text.WriteString(csvtest.Pick(r, "\n", "\r", sep, `"`, "|", "\xe9", "\x00", "x"))
			}
			text.WriteString(map[bool]string{true: "\n", false: sep}[(i+1)%width == 0])
		}
		checkDetection(t, dir, text.String(), uint8(r.IntN(20)))
	}
}
