package duck_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/engine/duck"
)

func connect(t *testing.T) *duck.Conn {
	t.Helper()
	db, err := duck.Open(map[string]string{"threads": "2"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func expect(t *testing.T, conn *duck.Conn, sql, want string, params ...duck.Param) {
	t.Helper()
	got, err := conn.Strings(sql, params...)
	if err != nil || strings.Join(got, "|") != want {
		t.Errorf("%s = %q, %v; want %s", sql, got, err, want)
	}
}

// oneBatch is a table, its binding, its scan and its cursor.
type oneBatch struct {
	batch   arrow.RecordBatch
	offered *[]duck.Expr
	given   bool
}

func (b *oneBatch) Bind() duck.Binding        { return &oneBatch{batch: b.batch, offered: b.offered} }
func (b *oneBatch) Schema() *arrow.Schema     { return b.batch.Schema() }
func (*oneBatch) EstimatedDistinct(int) int64 { return 0 }
func (b *oneBatch) EstimatedRows() int64      { return b.batch.NumRows() }
func (b *oneBatch) Offer(e duck.Expr) bool    { *b.offered = append(*b.offered, e); return false }
func (b *oneBatch) Threads() int              { return 1 }
func (b *oneBatch) NewCursor() duck.Cursor    { return b }
func (b *oneBatch) Close()                    {}

func (b *oneBatch) Start(columns []int) (duck.Scan, error) {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, i := range columns {
		fields, arrays = append(fields, b.Schema().Field(i)), append(arrays, b.batch.Column(i))
	}
	return &oneBatch{batch: array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, b.batch.NumRows())}, nil
}

func (b *oneBatch) Next() (arrow.RecordBatch, int64, error) {
	if b.given {
		return nil, 0, nil
	}
	b.given = true
	return b.batch, 0, nil
}

func lend(t *testing.T, conn *duck.Conn, batch arrow.RecordBatch) *[]duck.Expr {
	offered := new([]duck.Expr)
	sql, revoke := duck.Lend(&oneBatch{batch: batch, offered: offered})
	t.Cleanup(revoke)
	conn.SetResolver(func(name []string) (duck.Replacement, error) {
		if !slices.Equal(name, []string{"t"}) {
			return duck.Replacement{}, fmt.Errorf("no %q", name)
		}
		return duck.Replacement{Query: "FROM " + sql, Alias: "t"}, nil
	})
	return offered
}

func nestedRows(t *testing.T, mem memory.Allocator, n int) arrow.RecordBatch {
	inner := arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "i", Type: arrow.PrimitiveTypes.Int64},
		{Name: "p", Nullable: true, Type: arrow.StructOf(
			arrow.Field{Name: "q", Type: inner, Nullable: true},
			arrow.Field{Name: "l", Type: arrow.ListOf(inner), Nullable: true},
			arrow.Field{Name: "m", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64), Nullable: true},
		)},
	}, nil)
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"i": %d, "p": {"q": {"s": "%[1]d"}, "l": [null, {"s": "%[1]d"}], "m": [{"key": "k", "value": %[1]d}]}}`, i)
		if i%7 == 0 {
			rows[i] = fmt.Sprintf(`{"i": %d, "p": null}`, i)
		}
	}
	batch, _, err := array.RecordFromJSON(mem, schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func TestNestedGoMemoryArrivesWholeAndIsReleased(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	whole := nestedRows(t, mem, 5000)
	defer whole.Release()
	conn := connect(t)
	for _, skip := range []int64{0, 3, 2049} {
		batch := whole.NewSlice(skip, whole.NumRows())
		lend(t, conn, batch)
		expect(t, conn, `SELECT count(*) FROM t WHERE if(i % 7 = 0, p IS NULL AND p.q.s IS NULL,
			p.q.s = i::TEXT AND p.l[1] IS NULL AND p.l[2].s = i::TEXT AND p.m['k'] = i)`, fmt.Sprint(batch.NumRows()))
		batch.Release()
	}
}

func TestTextOfEveryLengthEqualsDuckDBsOwn(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true}, {Name: "i", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range 5000 {
		builder.Field(0).(*array.StringBuilder).AppendValues([]string{alphabet[:i%17]}, []bool{i%11 != 0})
		builder.Field(1).(*array.Int64Builder).Append(int64(i))
	}
	whole, conn := builder.NewRecordBatch(), connect(t)
	for _, cut := range [][2]int64{{0, 5000}, {3, 4999}, {17, 18}, {2051, 4100}} {
		lend(t, conn, whole.NewSlice(cut[0], cut[1]))
		expect(t, conn, `SELECT count(*) FROM (SELECT s, if(i % 11 = 0, NULL, left('`+alphabet+`', i % 17)) AS want FROM t)
			WHERE s IS NOT DISTINCT FROM want AND hash(s) = hash(want)`, fmt.Sprint(cut[1]-cut[0]))
		expect(t, conn, `SELECT count(*) FROM (SELECT DISTINCT s FROM t ORDER BY s) WHERE NOT starts_with('`+alphabet+`', s)`, "0")
	}
}

func TestFiltersAreOfferedAndStillApplied(t *testing.T) {
	conn := connect(t)
	offered := lend(t, conn, nestedRows(t, memory.DefaultAllocator, 10))
	expect(t, conn, "SELECT t.i FROM t WHERE i > $n", "8|9", duck.Param{Name: "n", Value: int64(7)})
	if len(*offered) != 1 || (*offered)[0].Kind != duck.Greater || (*offered)[0].Args[1].Value != int64(7) {
		t.Errorf("offered %+v", *offered)
	}
}

func TestParameters(t *testing.T) {
	conn := connect(t)
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, "null"},
		{true, "BOOLEAN true"},
		{int64(1), "INTEGER 1"},
		{int64(1 << 40), "BIGINT 1099511627776"},
		{uint64(1 << 63), "UBIGINT 9223372036854775808"},
		{float32(0.5), "FLOAT 0.5"},
		{0.25, "DOUBLE 0.25"},
		{duck.Decimal{Unscaled: decimal128.FromI64(-150), Precision: 20, Scale: 2}, "DECIMAL(20,2) -1.50"},
		{"", "VARCHAR "},
		{"it's", "VARCHAR it's"},
		{[]byte{0, 'a'}, `BLOB \x00a`},
		{arrow.Date32(1), "DATE 1970-01-02"},
		{arrow.Time64(1e6), "TIME 00:00:01"},
		{arrow.Timestamp(1e6), "TIMESTAMP 1970-01-01 00:00:01"},
		{arrow.MonthDayNanoInterval{Days: 2}, "INTERVAL 2 days"},
		{[]any{int64(1), nil, int64(1 << 40)}, "BIGINT[] [1, NULL, 1099511627776]"},
	} {
		expect(t, conn, "SELECT coalesce(typeof(v) || ' ' || v::TEXT, 'null') FROM (SELECT $1 AS v)", c.want, duck.Param{Name: "1", Value: c.value})
	}
	expect(t, conn, "SELECT len($1)", "0", duck.Param{Name: "1", Value: []any{}})
	expect(t, conn, "SELECT epoch_us($2)", "5", duck.Param{Name: "2", Value: duck.Instant(5)})
}

func TestErrorsSayWhatAndWhere(t *testing.T) {
	conn := connect(t)
	var e *duck.Error
	if err := conn.Exec("SELECT 'é' FROM nope(1)"); !errors.As(err, &e) || e.Position != 17 || e.Missing != "Table Function" || e.Name != "nope" {
		t.Errorf("got %#v", err)
	}
	if err := conn.Exec("SELECT 1; SELECT 2"); err == nil {
		t.Error("two statements ran")
	}
	if err := conn.Exec("FROM " + duck.TableFunction + "('guess')"); err == nil {
		t.Error("a guessed handle worked")
	}
	conn.SetResolver(func([]string) (duck.Replacement, error) { panic("boom") })
	if err := conn.Exec("FROM 'x.csv'"); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("a panic gave %v", err)
	}
	expect(t, conn, "SELECT 1", "1")
}

func TestSettingsHoldOnEveryConnection(t *testing.T) {
	db, err := duck.Open(map[string]string{"threads": "3", "delim_join_as_cte": "false", "disabled_optimizers": "common_subplan"})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	expect(t, conn, `SELECT concat_ws(' ', current_setting('delim_join_as_cte'), current_setting('disable_database_invalidation'),
		current_setting('disabled_optimizers'), current_setting('threads'))`, "false true common_subplan 3")
}

func TestKinds(t *testing.T) {
	conn := connect(t)
	for sql, want := range map[string]duck.Kind{
		"SUMMARIZE SELECT 1":                        duck.Select,
		"PIVOT (SELECT 1 a) ON a USING count(*)":    duck.Several,
		"WITH c AS (SELECT 1) INSERT INTO t FROM c": 2,
	} {
		if got, err := conn.KindOf(sql); got != want {
			t.Errorf("KindOf(%s) = %v, %v", sql, got, err)
		}
	}
	expect(t, conn, "PIVOT (SELECT 'x' a) ON a USING count(*)", "1")
}

func TestBindFindsTypesThatArrowCannotHold(t *testing.T) {
	s, err := connect(t).Bind("SELECT [1]::INT[1] a, {x: ['1'::BIT]} b, 1::VARIANT c, $n::BIGINT d")
	want := []duck.Column{{"a", "INTEGER[1]", true}, {"b", "STRUCT(x BIT[])", false}, {"c", "VARIANT", false}, {"d", "BIGINT", true}}
	if err != nil || !slices.Equal(s.Columns, want) || len(s.Params) != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestDefine(t *testing.T) {
	conn := connect(t)
	err := conn.DB().Define("joined", 2, func(args []string) ([]byte, error) {
		switch args[0] {
		case "7":
			return nil, nil
		case "bad":
			return nil, errors.New("no good")
		}
		return []byte(args[0] + args[1]), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	// The filter selects rows, and the texts are on both sides of the length that is stored in place.
	expect(t, conn, `SELECT count(*) FILTER (joined(a, b) IS DISTINCT FROM nullif(a, '7') || b)::VARCHAR
		FROM (SELECT (range % 11)::VARCHAR a, nullif(repeat('é', range % 9), 'é') b FROM range(9000)) WHERE a <> '3'`, "0")
	expect(t, conn, "SELECT '<' || joined('', '') || '>'", "<>")
	if _, err := conn.Strings("SELECT joined('bad', '')"); err == nil || !strings.Contains(err.Error(), "no good") {
		t.Errorf("got %v", err)
	}
}
