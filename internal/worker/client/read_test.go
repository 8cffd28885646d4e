package client

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	engine "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// scripted takes its schema and its rows from options, as Python expressions.
const scripted = `
import pyarrow as pa
from datetime import *
from decimal import Decimal
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import Row, UserDefinedType

class Point(UserDefinedType):
    @classmethod
    def sqlType(cls): return ArrayType(DoubleType())
    @classmethod
    def module(cls): return __name__
    def serialize(self, value): return [value.real, value.imag]

class Reader(DataSourceReader):
    def __init__(self, rows): self.rows = rows
    def read(self, partition):
        yield from eval(self.rows)

class Scripted(Demo):
    def schema(self): return eval(self.options["Schema"])
    def reader(self, schema): return Reader(self.options["ROWS"])
`

func TestValues(t *testing.T) {
	t.Setenv("TZ", "Asia/Kolkata")
	f := newFixture(t, scripted)
	for _, c := range []struct{ name, schema, rows, want, fails string }{
		{name: "row forms", schema: `"a INT, b STRING"`, rows: `[(1, "x"), [2, None], Row(b="z", a=3), Row(4, "w")]`, want: `[1,"x"] [2,null] [3,"z"] [4,"w"]`},
		{name: "anything is text", schema: `"s VARCHAR(9)"`, rows: `[(b"x",), (True,), (1.5,)]`, want: `["b'x'"] ["true"] ["1.5"]`},
		{name: "bytes alone are text too", schema: `"s STRING"`, rows: `[(b"x",)]`, want: `["b'x'"]`},
		{name: "local time", schema: `"t TIMESTAMP"`, rows: `[(datetime(2024, 1, 1, 5, 30),), (datetime(2024, 1, 1, tzinfo=timezone.utc),)]`, want: `["2024-01-01T00:00:00Z"] ["2024-01-01T00:00:00Z"]`},
		{name: "nested", schema: `"s STRUCT<a: ARRAY<STRING>, m: MAP<STRING, INT>>"`, rows: `[({"a": [1], "m": {"k": 2}},)]`, want: `[{"a":["1"],"m":[{"key":"k","value":2}]}]`},
		{name: "variant", schema: `"v VARIANT, a ARRAY<VARIANT>"`, rows: `[(VariantVal.parseJson('{"a": 1}'), [VariantVal.parseJson("2"), None])]`, want: `["{\"a\":1}",["2",null]]`},
		{name: "variant in a batch", schema: `"v VARIANT"`, rows: `[pa.record_batch({"v": [vars(VariantVal.parseJson("[1]")), None]})]`, want: `["[1]"] [null]`},
		{name: "user-defined type", schema: `StructType().add("p", Point())`, rows: `[(1 + 2j,)]`, want: `[[1,2]]`},
		{name: "batches are cast", schema: `pa.schema({"n": pa.int32(), "s": pa.string()})`, rows: `[pa.record_batch({"s": pa.array(["a"]).dictionary_encode(), "n": [1]}), pa.table({"n": [None], "s": ["b"]})]`, want: `[1,"a"] [null,"b"]`},
		{name: "to_arrow_schema needs no zone", schema: `"t TIMESTAMP"`, rows: `[pa.record_batch([[0]], to_arrow_schema(StructType().add("t", "timestamp")))]`, want: `["1970-01-01T00:00:00Z"]`},
		{name: "not UTF-8", schema: `"a ARRAY<STRING>"`, rows: `[pa.record_batch({"a": pa.array([[b"\xff"]]).view(pa.list_(pa.string()))})]`, fails: `column a holds text that isn't UTF-8 ("\xff")`},
		{name: "a character cut in two", schema: `"s STRING"`, rows: `[pa.record_batch({"s": pa.array([b"\xc3", b"\xa9"]).view(pa.string())})]`, fails: `isn't UTF-8`},
		{name: "offsets out of order", schema: `"s STRING"`, rows: `[pa.record_batch({"s": pa.Array.from_buffers(pa.string(), 3, [None, pa.array([0, 2, 1, 2], "int32").buffers()[1], pa.py_buffer(b"ab")])})]`, fails: `column s isn't valid Arrow data: its offsets are out of order`},
		{name: "wrong value", schema: `"n INT"`, rows: `[(1,), ("two",)]`, fails: `column n is INT, but read() yielded the str 'two'`},
		{name: "wrong class", schema: `"d DECIMAL(4,1)"`, rows: `[(1,)]`, fails: `column d is DECIMAL(4,1), but read() yielded the int 1`},
		{name: "ragged", schema: `"a INT, b INT"`, rows: `[(1,), (2, 3, 4)]`, fails: `a row of 1 values, but the schema has 2: (a, b)`},
		{name: "dict", schema: `"n INT"`, rows: `[{"n": 1}]`, fails: `read() yielded a dict`},
		{name: "rows after batches", schema: `"n INT"`, rows: `[pa.record_batch({"n": [1]}), (2,)]`, fails: `read() yielded a tuple`},
		{name: "other names", schema: `"n INT"`, rows: `[pa.record_batch({"m": [1]})]`, fails: `the columns (m), but the schema has (n)`},
		{name: "bad value, then slow rows for ever", schema: `"n INT"`, rows: `(("x",) for _ in itertools.count() if not __import__("time").sleep(0.05))`, fails: `the str 'x'`},
		{name: "bad DDL", schema: `"n INTT"`, fails: `its schema isn't valid`},
		{name: "no schema", schema: `42`, fails: `schema() must return a DDL string, a StructType or a pyarrow.Schema, not int`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := &fixture{T: t, host: f.host, log: f.log, code: f.code, policy: f.policy}
			var got string
			table, err := f.tryOpen(source.Request{Options: source.Options{"schema": c.schema, "rows": c.rows}})
			if err == nil {
				got, err = f.scan(t.Context(), table, everything(table))
			}
			if c.fails != "" {
				f.wantError(err, "data source demo: ", c.fails)
				return
			}
			f.must(err)
			f.equal(got, c.want)
		})
	}
}

func TestLongAndLargeReadsLoseNothing(t *testing.T) {
	f := newFixture(t, scripted)
	for _, rows := range []string{
		`((i, "x") for i in range(300_000) if i % 50_000 or not __import__("time").sleep(0.12))`,
		`[pa.record_batch({"n": range(300_000), "s": ["x" * 40] * 300_000})]`,
	} {
		s, err := f.open(source.Request{Options: source.Options{"schema": `"n BIGINT, s STRING"`, "rows": rows}}).NewScan(t.Context())
		f.must(err)
		var next, batches int64
		for batch, err := range s.Read(t.Context(), partitionsOf(f, s)[0]) {
			f.must(err)
			for _, n := range batch.Column(0).(interface{ Int64Values() []int64 }).Int64Values() {
				if next++; n != next-1 {
					t.Fatalf("row %d is %d", next-1, n)
				}
			}
			batches++
			batch.Release()
		}
		if closeNow(s); next != 300_000 || batches < 2 {
			t.Fatalf("%d rows in %d batches", next, batches)
		}
	}
}

func partitionsOf(f *fixture, s source.Scan) (all []source.Partition) {
	for p, err := range s.Partitions(f.Context()) {
		f.must(err)
		all = append(all, p)
	}
	return all
}

func TestHooks(t *testing.T) {
	f := newFixture(t, `
SCHEMA = "n INT, x DOUBLE, d DECIMAL(5,2), t TIMESTAMP, day DATE, v VARIANT, s STRUCT<a: STRING, b: BINARY>"

class Reader(DataSourceReader):
    def pushFilters(self, filters):
        for f in filters:
            note(f)
        yield filters[0]
    def pruneColumns(self, requiredSchema):
        note(requiredSchema.simpleString())
        return requiredSchema
    def pushLimit(self, limit):
        note(limit)
        return True
    def read(self, partition):
        try:
            yield from ((("a",),) for _ in itertools.count())
        finally:
            note("closed")
`)
	table := f.open(source.Request{})
	leaf := func(op source.Op, column int, values ...any) source.Filter {
		field := table.Schema().Field(column)
		return source.Filter{Op: op, Path: []string{field.Name}, Type: field.Type, Values: values}
	}
	combine := func(op source.Op, children ...source.Filter) source.Filter {
		return source.Filter{Op: op, Children: children}
	}
	offered := []source.Filter{
		leaf(source.NotEqual, 0, int32(1)),
		combine(source.Not, leaf(source.IsNull, 0)),
		leaf(source.In, 1, 0.5, math.Inf(1)),
		leaf(source.Less, 2, decimal128.FromI64(1250)),
		leaf(source.GreaterOrEqual, 3, arrow.Timestamp(1)),
		{Op: source.EqualNullSafe, Path: []string{"s", "b"}, Type: arrow.BinaryTypes.Binary, Values: []any{[]byte("hi")}},
	}
	withheld := []source.Filter{
		combine(source.Or, offered[0], offered[1]), leaf(source.Equal, 1, math.NaN()),
		leaf(source.Less, 4, arrow.Date32(math.MaxInt32)), leaf(source.Equal, 5, "1"),
	}
	s, report, err := engine.Negotiate(t.Context(), "demo", table, engine.Demand{Filters: append(withheld, offered...), Required: table.Schema()}, f.policy)
	f.must(err)
	if own, err := engine.OwnPushdown(t.Context(), s); err != nil || !own.Filters || !own.Columns || !own.Limit {
		t.Errorf("own hooks: %+v", own)
	}
	closeNow(s)
	if len(report.Withheld) != len(withheld) || len(report.Left) != 1 || !report.Left[0].Equal(offered[0]) {
		t.Fatalf("withheld %v, left %v", report.Withheld, report.Left)
	}
	seen, _, _ := strings.Cut(f.notes(), "; struct<")
	f.equal(seen, "Not(child=EqualTo(attribute=('n',), value=1)); IsNotNull(attribute=('n',)); In(attribute=('x',), value=(0.5, inf)); "+
		"LessThan(attribute=('d',), value=Decimal('12.50')); "+
		"GreaterThanOrEqual(attribute=('t',), value=datetime.datetime(1970, 1, 1, 0, 0, 0, 1, tzinfo=datetime.timezone.utc)); "+
		"EqualNullSafe(attribute=('s', 'b'), value=b'hi')")

	f.write("notes.txt", "")
	rows, err := f.scan(t.Context(), table, engine.Demand{Required: source.Prune(table.Schema(), [][]string{{"s", "a"}}), Limit: 2})
	f.must(err)
	f.equal(rows, `[{"a":"a"}] [{"a":"a"}]`)
	f.equal(f.notes(), "struct<s:struct<a:string>>; 2; closed")

	off := f.open(source.Request{Settings: source.Options{"spark.sql.python.filterPushdown.enabled": "false"}})
	_, err = f.scan(t.Context(), off, everything(off))
	f.wantError(err, "Reader implements pushFilters()", "spark.sql.python.filterPushdown.enabled")
}

func TestReaderWithoutHooksConvertsOnlyWhatIsNeeded(t *testing.T) {
	f := newFixture(t, `
SCHEMA = "bad INT, n INT"
class Reader(DataSourceReader):
    def read(self, partition):
        for n in range(3):
            yield "not a number", n
        raise RuntimeError("read past the limit")
`)
	table := f.open(source.Request{})
	for want, paths := range map[string][][]string{"[0] [1] [2]": {{"n"}}, "[] [] []": nil} {
		rows, err := f.scan(t.Context(), table, engine.Demand{Required: source.Prune(table.Schema(), paths), Limit: 3})
		f.must(err)
		f.equal(rows, want)
	}
}

func TestScansCopyTheInstanceThatGaveTheSchema(t *testing.T) {
	f := newFixture(t, `
class Reader(DataSourceReader):
    def __init__(self, n): self.n = n
    def read(self, partition): yield (self.n,)

class Counting(Demo):
    def schema(self):
        note("schema")
        self.n = 7
        return SCHEMA
    def reader(self, schema):
        self.n = getattr(self, "n", 0) + 1
        return Reader(self.n)
`)
	discovered, declared := f.open(source.Request{}), f.open(source.Request{Schema: f.schema("n INT")})
	for _, c := range []struct {
		table source.Table
		want  string
	}{{discovered, "[8]"}, {discovered, "[8]"}, {declared, "[1]"}} {
		rows, err := f.scan(t.Context(), c.table, everything(c.table))
		f.must(err)
		f.equal(rows, c.want)
	}
	f.equal(f.notes(), "schema")
}

func TestAnotherHostReadsFromSavedState(t *testing.T) {
	f := newFixture(t, `
from pyspark import TaskContext
SCHEMA = "n INT, task INT, attempt INT"
class Reader(DataSourceReader):
    def partitions(self):
        note("planned")
        self.values = list(range(100, 10_000))
        return [InputPartition(i) for i in range(3)]
    def read(self, partition):
        yield self.values[partition.value], TaskContext.get().partitionId(), TaskContext.get().attemptNumber()
`)
	planner, err := f.open(source.Request{}).NewScan(t.Context())
	f.must(err)
	last := partitionsOf(f, planner)[2]
	state, err := planner.(engine.Stateful).State(t.Context())
	f.must(err)
	if len(last) > 200 {
		t.Errorf("a partition takes %d bytes", len(last))
	}
	root, files, err := f.host.Files(t.Context(), f.code)
	f.must(err)
	f.equal(strings.Join(files, " "), "demo.py")
	f.must(f.host.Close())

	moved := t.TempDir() + "/copy"
	f.must(os.CopyFS(moved, os.DirFS(root)))
	f.host, f.code = NewHost(Config{}), f.code.Rebase(root, moved, f.code.Python)
	reader, err := f.open(source.Request{Schema: f.schema("n INT, task INT, attempt INT")}).NewScan(t.Context())
	f.must(err)
	f.must(reader.(engine.Stateful).Restore(t.Context(), state))
	var rows []string
	reader.(engine.AttemptCounter).SetAttempt(engine.Attempt{Number: 3})
	for batch, err := range reader.Read(t.Context(), last) {
		f.must(err)
		rows = append(rows, rowsOf(batch)...)
	}
	f.equal(strings.Join(rows, " ")+" "+f.notes(), "[102,2,3] planned")
}

func TestWhatSparkRefusesWorksWithWarnings(t *testing.T) {
	f := newFixture(t, `
import sqlite3
class Reader(DataSourceReader):
    def __init__(self):
        self.db, self.seen = sqlite3.connect(":memory:"), []
    def partitions(self):
        yield from range(1, 4)
    def read(self, partition):
        self.seen.append(partition)
        return self.db.execute("SELECT ?", [sum(self.seen)]).fetchall()
`)
	f.wantRows("[1] [2] [3]")

	s, err := f.open(source.Request{}).NewScan(t.Context())
	f.must(err)
	defer closeNow(s)
	partitionsOf(f, s)
	_, err = s.(engine.Stateful).State(t.Context())
	f.wantError(err, "the reader can't be pickled", "create self.db in read()")
	warnings, err := s.(pythonScan).SparkWarnings(t.Context())
	if f.must(err); len(warnings) != 3 || !strings.Contains(warnings[0], "returns a generator") {
		t.Fatalf("warnings: %q", warnings)
	}
}

func TestErrorsShowTheAuthorsFramesAlone(t *testing.T) {
	f := newFixture(t, `
import json
class Reader(DataSourceReader):
    def read(self, partition):
        print("fetching", end="")
        yield (json.loads("{"),)
`)
	_, err := f.query()
	f.wantError(err, "data source demo: read() failed: JSONDecodeError: Expecting", "demo.py\", line 23, in read\n    yield (json.loads(\"{\"),)")
	if strings.Count(err.Error(), "File ") != 1 {
		t.Errorf("other frames in: %v", err)
	}
	f.equal(f.log.String(), "fetching\n")
}

func TestPandasIsImportedOnlyWhenUsedAndThenWorks(t *testing.T) {
	f := newFixture(t, `
SCHEMA = "s STRING"
class Reader(DataSourceReader):
    def partitions(self): return [InputPartition(i) for i in range(2)]
    def read(self, partition):
        import pyarrow as pa
        pa.array([1.5], pa.float64())
        yield ("pandas" in sys.modules,)
        if partition.value == 1:
            yield (type(pa.scalar(1, pa.timestamp("ns")).as_py()).__name__,)
            import pandas
            yield (pa.array(pandas.Series([float("nan")])).null_count,)
`)
	f.policy.Concurrency = 1
	f.wantRows(`["false"] ["false"] ["Timestamp"] ["1"]`)
}
