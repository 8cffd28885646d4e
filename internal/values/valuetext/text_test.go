package valuetext

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestEveryType(t *testing.T) {
	i32, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	members := []arrow.Field{{Name: "n", Type: i32, Nullable: true}, {Name: `s"`, Type: text, Nullable: true}}
	for _, c := range []struct {
		t        arrow.DataType
		in, want string // want is in, if it is empty
	}{
		{arrow.Null, `null`, ""},
		{arrow.FixedWidthTypes.Boolean, `true,null,false`, ""},
		{arrow.PrimitiveTypes.Int64, `0,-9223372036854775808,100000000`, ""},
		{arrow.PrimitiveTypes.Uint64, `18446744073709551615`, ""},
		{arrow.PrimitiveTypes.Float32, `0.1,16777216.0`, ""},
		{arrow.PrimitiveTypes.Float64, `1.0,-0.0,0.0001,1e-05,1e+16,-2.5,"NaN","Infinity","-Infinity"`, ""},
		{&arrow.Decimal128Type{Precision: 38, Scale: 3}, `"0.000","-0.005","1.500"`, `0.000,-0.005,1.500`},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `"-0.5"`, `-0.5`},
		{text, `"","a\"\\\n\u001b\u007f\u009bé😀"`, ""},
		{arrow.BinaryTypes.Binary, `"/wA=",""`, ""},
		{arrow.FixedWidthTypes.Date32, `19782,-719529,2932897,2147483647,-2147483647`, `"2024-02-29","-0001-12-31","+10000-01-01","infinity","-infinity"`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `-1,1000000`, `"1969-12-31T23:59:59.999999999","1970-01-01T00:00:00.001"`},
		{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, `1`, `"1970-01-01T00:00:00.000001Z"`},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Europe/Paris"}, `0,-3000000000`, `"1970-01-01T01:00:00+01:00","1874-12-07T18:49:21+00:09:21"`},
		{arrow.FixedWidthTypes.Time64us, `"04:05:06.5"`, `"04:05:06.500"`},
		{arrow.FixedWidthTypes.Duration_s, `-360001`, `"-100:00:01"`},
		{
			arrow.FixedWidthTypes.MonthDayNanoInterval, `{"months":14,"days":1,"nanoseconds":1000},{"days":-2},{}`,
			`"1 year 2 months 1 day 00:00:00.000001","-2 days","00:00:00"`,
		},
		{arrow.ListOf(i32), `[1,null],[],null`, ""},
		{arrow.FixedSizeListOf(2, i32), `[1,2],[3,4]`, ""},
		{arrow.StructOf(members...), `{"n":1,"s\"":null},null`, ""},
		{arrow.MapOf(arrow.ListOf(text), i32), `[{"key":["a"],"value":1}],[]`, `{"[\"a\"]":1},{}`},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: text}, `"b",null,"a","b"`, ""},
		{arrow.SparseUnionOf(members, []int8{0, 1}), `[0,1],[1,"a"],[1,null]`, `1,"a",null`},
		{arrow.DenseUnionOf(members, []int8{0, 1}), `[0,1],[1,"a"],[0,2]`, `1,"a",2`},
	} {
		// The second copy is read through a slice, so that offsets count.
		both, _, err := array.FromJSON(memory.DefaultAllocator, c.t, strings.NewReader("["+c.in+","+c.in+"]"))
		if err != nil {
			t.Fatalf("%s: %v", c.t, err)
		}
		a := array.NewSlice(both, int64(both.Len()/2), int64(both.Len()))
		var got []byte
		for row := range a.Len() {
			got = append((Style{}).JSON(a)(got, row), ',')
		}
		if c.want == "" {
			c.want = c.in
		}
		if string(got) != c.want+"," {
			t.Errorf("%s: got %s want %s", c.t, got, c.want)
		}
	}
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	same := func(got []byte, want string) {
		if string(got) != "x"+want {
			t.Fatalf("got %s, want x%s", got, want)
		}
	}
	x := func() []byte { return []byte("x") }
	for range 100_000 {
		n := int64(r.Uint64()) >> r.IntN(64)
		same(appendInt(x(), n), strconv.FormatInt(n, 10))

		for _, f := range []float64{float64(n) / math.Pow10(r.IntN(12)), math.Float64frombits(r.Uint64())} {
			if abs := math.Abs(f); abs >= 1e-4 && abs < 1e16 {
				want := strconv.FormatFloat(f, 'f', -1, 64)
				if !strings.Contains(want, ".") {
					want += ".0"
				}
				same(appendFloat(x(), f, 64), want)
			}
		}

		d, scale := decimal128.New(n>>r.IntN(64), r.Uint64()>>r.IntN(64)), r.IntN(39)
		same(appendDecimal(x(), d, scale), new(big.Rat).SetFrac(d.BigInt(), decimal128.GetScaleMultiplier(scale).BigInt()).FloatString(scale))

		moment := time.Unix(r.Int64N(300e9)-62e9, 0).UTC()
		days := moment.Truncate(24*time.Hour).Unix() / secondsPerDay
		same(appendClock(appendDate(x(), days), uint64(moment.Unix()-days*secondsPerDay), 0), moment.Format("2006-01-0215:04:05"))

		text := string(big.NewInt(n).Bytes())
		var got string
		if err := json.Unmarshal(AppendJSONString(nil, text), &got); err != nil || got != string([]rune(text)) {
			t.Fatalf("%q came back as %q, %v", text, got, err)
		}
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestStream(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	b := array.NewRecordBuilder(mem, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	defer b.Release()
	var want, got bytes.Buffer
	good, bad := NewStream(&got, NewCores(4), jsonLines), NewStream(failingWriter{}, NewCores(4), jsonLines)
	n := 0
	for _, size := range []int{3 * cellsPerChunk, 1, 0, 5000, 2} {
		for range size {
			b.Field(0).(*array.Int64Builder).Append(int64(n))
			want.WriteString(`{"n":` + strconv.Itoa(n) + "}\n")
			n++
		}
		batch := b.NewRecordBatch()
		if err := good.Write(batch); err != nil {
			t.Fatal(err)
		}
		_ = bad.Write(batch)
		batch.Release()
	}
	if err := good.Close(); err != nil || got.String() != want.String() {
		t.Errorf("got %d bytes and %v; want %d bytes, in order", got.Len(), err, want.Len())
	}
	if err := bad.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func jsonLines(dst []byte, batch arrow.RecordBatch) ([]byte, error) {
	object := Style{}.Rows(batch)
	for row := range int(batch.NumRows()) {
		dst = append(object(dst, row), '\n')
	}
	return dst, nil
}
