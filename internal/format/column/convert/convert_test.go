package convert

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/values/javatime"
)

var (
	bigint    = arrow.PrimitiveTypes.Int64
	double    = arrow.PrimitiveTypes.Float64
	date      = arrow.FixedWidthTypes.Date32
	timestamp = &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	wallTime  = &arrow.TimestampType{Unit: arrow.Microsecond}
)

// blockOf puts each text in a row of its own, between other fields that a kernel must not mind.
func blockOf(texts []string) Input {
	var all strings.Builder
	for i, text := range texts {
		if i%3 == 0 && text != "" || strings.ContainsAny(text, "|\"\r\n") {
			text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
		all.WriteString("-1.5|" + text + "|9.9\n")
	}
	b := &index.Block{Dialect: index.Dialect{Delimiter: "|", Quote: '"', MultiLine: true}, Width: 3}
	copy(b.Buffer(all.Len()), all.String())
	b.Index(all.Len(), all.Len(), true)
	return Input{Block: b}
}

func withPattern(t arrow.DataType, pattern string) Format {
	p, err := javatime.Compile(pattern)
	if err != nil {
		panic(err)
	}
	return Format{Type: t, Pattern: p, PatternText: pattern, Zone: time.UTC}
}

func paris() *time.Location {
	zone, err := javatime.LoadZone("Europe/Paris")
	if err != nil {
		panic(err)
	}
	return zone
}

var formats = []Format{
	{Type: arrow.FixedWidthTypes.Boolean},
	{Type: arrow.PrimitiveTypes.Int8},
	{Type: arrow.PrimitiveTypes.Int32, Nulls: []string{"-1", "NA"}},
	{Type: bigint},
	{Type: bigint, Group: ','},
	{Type: double},
	{Type: double, Point: ',', Group: '.'},
	{Type: arrow.PrimitiveTypes.Float32},
	{Type: &arrow.Decimal128Type{Precision: 6, Scale: 2}},
	{Type: &arrow.Decimal128Type{Precision: 18, Scale: 4}},
	{Type: &arrow.Decimal128Type{Precision: 38, Scale: 10}},
	{Type: &arrow.Decimal128Type{Precision: 38, Scale: 30}},
	{Type: date},
	{Type: wallTime},
	{Type: timestamp, Zone: time.UTC},
	{Type: timestamp, Zone: paris()},
	withPattern(date, "d/M/yyyy"),
	withPattern(date, "yyyyMMdd"),
	withPattern(date, "dd/MM/yyyy HH:mm"),
	withPattern(wallTime, "M/d/yyyy[ H:mm[:ss[.SSSSSS]]]"),
	withPattern(timestamp, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
	withPattern(timestamp, "dd-MM-yyyy HH-mm-ss"),
}

// checkKernels compares Convert, on each path, with the general routine.
func checkKernels(t *testing.T, f Format, texts []string) {
	t.Helper()
	csvtest.Paths(func(path string) {
		in, v := blockOf(texts), Vector{}
		New(f).Convert(in, in.Rows, 1, &v, nil)
		general := New(f)
		for i, text := range texts {
			low, high, status := general.Parse([]byte(text))
			if v.Status[i] != status || status&^v.Seen != 0 || v.Values[i] != low || len(v.High) > 0 && v.High[i] != high {
				t.Fatalf("%s, %s %q in style %d: %q (after %q) gave %d, status %d; want %d, status %d",
					path, f.Type, f.PatternText, f.Style, text, texts[0], v.Values[i], v.Status[i], low, status)
			}
		}
	})
}

func digits(r *rand.Rand, most int) string {
	text := make([]byte, r.IntN(most+1))
	for i := range text {
		text[i] = csvtest.Pick(r, '0', '9', '0'+byte(r.IntN(10)), '0'+byte(r.IntN(10)))
	}
	return string(text)
}

// sampler returns a maker of values in one of the spellings that a kind may have.
func sampler(r *rand.Rand, f Format) func() string {
	kind := KindOf(f.Type)
	if kind == Boolean {
		return func() string { return csvtest.Pick(r, "true", "FALSE", "True", "false", "truee", "fals") }
	}
	if kind.IsNumber() {
		whole, fraction := csvtest.Pick(r, 1, 3, 8, 16, 21), csvtest.Pick(r, 0, 0, 2, 8, 17, 25)
		scientific := r.IntN(4) == 0
		return func() string {
			text := csvtest.Pick(r, "", "", "-") + digits(r, whole)
			if fraction > 0 && r.IntN(8) > 0 {
				text += string(max(f.Point, '.'*(1-min(f.Point, 1)))) + digits(r, fraction)
			}
			if scientific {
				text += fmt.Sprintf("%c%+03d", csvtest.Pick(r, 'e', 'E'), r.IntN(csvtest.Pick(r, 10, 199))-csvtest.Pick(r, 5, 99))
			}
			return text
		}
	}
	layout := csvtest.Pick(r, time.DateOnly, time.DateTime, time.RFC3339, time.RFC3339Nano, "2006-01-02T15:04:05.000Z07:00", "2006-1-2 15:04",
		"2006-01-02 15:04:05.000000-0700", "2006-01-02 15:04:05-07", "2006-01-02T15:04:05.000000000Z", "2006-01-02 15:04:05 UTC")
	zone := time.FixedZone("", csvtest.Pick(r, 0, 3600, -12600, 18*3600))
	return func() string {
		at := time.UnixMicro(r.Int64N(csvtest.Pick[int64](r, 4e15, 315e15)) - csvtest.Pick[int64](r, 0, 62167e12)).In(zone)
		if f.Pattern != nil {
			return string(f.Pattern.Append(nil, at.UnixMicro(), zone))
		}
		return at.Format(layout)
	}
}

func TestKernelsAgreeWithTheGeneralRoutines(t *testing.T) {
	for seed := range 3000 {
		r := csvtest.Seeded(seed)
		f := formats[seed%len(formats)]
		f.Style = Style(r.IntN(3))
		next := sampler(r, f)
		texts := make([]string, 1+r.IntN(150))
		for i := range texts {
			text := []byte(next())
			if len(text) > 0 && r.IntN(4) == 0 {
				text[r.IntN(len(text))] = csvtest.Pick[byte](r, '0', '1', '2', '3', '6', '9', '-', '+', '.', ',', ' ', 'e', '/', ':', '"', 0xb0, 0)
			}
			if texts[i] = string(text); r.IntN(12) == 0 {
				texts[i] = csvtest.Pick(r, "", "-", ".", "-.", "NA", "-1", "NaN", strings.Repeat("1", 257), strings.Repeat("0", 255)+"1")
			}
		}
		checkKernels(t, f, texts)
	}
}

// Rounding is hardest for values at or next to the half between two doubles.
func TestLongDoublesRoundAsTheStandardLibrary(t *testing.T) {
	for seed := range 200 {
		r, texts := csvtest.Seeded(seed), make([]string, 500)
		for i := range texts {
			f := math.Pow(10, r.Float64()*20-5)
			half := new(big.Float).SetPrec(60).SetFloat64(f)
			half.Add(half, big.NewFloat((math.Nextafter(f, math.Inf(1))-f)/2))
			after := csvtest.Pick(r, 17, 18, 19) - 1 - int(math.Floor(math.Log10(f)))
			texts[i] = csvtest.Pick(r, "", "-") + csvtest.Pick(r, half.Text('f', after), strconv.FormatFloat(f, 'f', -1, 64))
		}
		csvtest.Paths(func(path string) {
			in, v := blockOf(texts), Vector{}
			New(Format{Type: double}).Convert(in, in.Rows, 1, &v, nil)
			for i, text := range texts {
				if want, _ := strconv.ParseFloat(text, 64); uint64(v.Values[i]) != math.Float64bits(want) {
					t.Fatalf("%s: %s = %v, want %v", path, text, math.Float64frombits(uint64(v.Values[i])), want)
				}
			}
		})
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(uint8(3), "12", "-9223372036854775808")
	f.Add(uint8(5), "0.1", "-1.7976931348623157e308")
	f.Add(uint8(5), "0.12345678901234567", "9007199254740993.0")
	f.Add(uint8(10), "1.5", "-0.00000000005")
	f.Add(uint8(14), "2024-02-28T01:02:03.456+01:00", "2024-02-29T23:59:59.999+17:59")
	f.Add(uint8(19), "12/31/2024 1:02", "02/30/2024 9:00")
	f.Fuzz(func(t *testing.T, choice uint8, first, second string) {
		format := formats[int(choice)%len(formats)]
		format.Style = Style(int(choice) / len(formats) % 3)
		checkKernels(t, format, []string{first, second, first, second, second})
		checkAgainstLibrary(t, first)
	})
}

// checkAgainstLibrary compares what the general routines accept with the standard library's reading.
func checkAgainstLibrary(t *testing.T, text string) {
	t.Helper()
	parse := func(typ arrow.DataType) (int64, int64, bool) {
		low, high, status := New(Format{Type: typ}).Parse([]byte(text))
		return low, high, status == Good
	}
	want, err := strconv.ParseInt(text, 10, 64)
	if got, _, ok := parse(bigint); ok != (err == nil) || ok && got != want {
		t.Fatalf("BIGINT %q = %d, %v; want %d, %v", text, got, ok, want, err)
	}
	if strings.Trim(text, "0123456789+-.eE") != "" || len(text) > 500 {
		return
	}
	for size, typ := range map[int]arrow.DataType{32: arrow.PrimitiveTypes.Float32, 64: double} {
		want, err := strconv.ParseFloat(text, size)
		if got, _, ok := parse(typ); ok != (err == nil || math.IsInf(want, 0)) || ok && uint64(got) != math.Float64bits(want) {
			t.Fatalf("%s %q = %v, %v; want %v, %v", typ, text, math.Float64frombits(uint64(got)), ok, want, err)
		}
	}
	if low, high, ok := parse(&arrow.Decimal128Type{Precision: 30, Scale: 5}); ok && !strings.ContainsAny(text, "eE") {
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(5), ".", "", 1), 10) // rounds half away from zero
		got := new(big.Int).Lsh(big.NewInt(high), 64)
		if got.Add(got, new(big.Int).SetUint64(uint64(low))); got.Cmp(want) != 0 {
			t.Fatalf("DECIMAL %q = %v, want %v", text, got, want)
		}
	}
}

func TestNumbersAgreeWithTheStandardLibrary(t *testing.T) {
	r := csvtest.Seeded(1)
	for range 20000 {
		f := math.Float64frombits(r.Uint64())
		halfway := new(big.Float).SetPrec(54).SetUint64(1<<53 | r.Uint64()>>11 | 1)
		for _, text := range []string{
			strconv.FormatFloat(f, 'g', -1, 64), strconv.FormatFloat(r.Float64()*1000, 'f', -1, 64), halfway.Text('f', 1),
			"-" + digits(r, 20), digits(r, 12) + "." + digits(r, 12), fmt.Sprintf("%se%d", digits(r, 19), r.IntN(140)-70),
		} {
			checkAgainstLibrary(t, text)
		}
	}
}

func TestTimesAgreeWithTheStandardLibrary(t *testing.T) {
	r, zone := csvtest.Seeded(1), paris()
	local := New(Format{Type: timestamp, Zone: zone})
	for range 20000 {
		at := time.UnixMicro(r.Int64N(315e15) - 62167e12).In(time.FixedZone("", 60*(r.IntN(1440)-720)))
		if got, _, _ := local.Parse([]byte(at.Format(time.RFC3339Nano))); got != at.UnixMicro() {
			t.Fatalf("%s = %d", at, got)
		}
		wall := time.Unix(1.6e9+r.Int64N(1e8)/1800*1800, 0).UTC()
		if got, _, _ := local.Parse([]byte(wall.Format(time.DateTime))); got != javatime.ToInstant(wall.UnixMicro(), zone) {
			t.Fatalf("%s in Paris = %d", wall, got)
		}
	}
}

func TestStyles(t *testing.T) {
	for _, c := range []struct {
		typ  arrow.DataType
		text string
		want [3]bool // in the styles Spark, Declared and Detected
	}{
		{bigint, " 4", [3]bool{false, true, true}},
		{bigint, "007", [3]bool{true, true, false}},
		{bigint, "+4915112345678", [3]bool{true, true, false}},
		{bigint, "\u22125", [3]bool{false, true, true}},
		{double, "9007199254740993", [3]bool{true, true, false}},
		{double, "4000000000000000000000001", [3]bool{true, true, false}},
		{double, "1e999", [3]bool{true, true, false}},
		{double, "inf", [3]bool{false, true, true}},
		{double, "1d", [3]bool{true}},
		{double, "0x1p3", [3]bool{}},
		{date, "2023", [3]bool{true, false, false}},
		{date, "2023-04-05 06:07:08", [3]bool{true, false, false}},
		{date, "2023-04-05 00:00:00", [3]bool{true, true, false}},
		{date, "+10000-01-01", [3]bool{true, true, false}},
		{timestamp, "2023-04-05 06:07:08", [3]bool{true, true, false}},
		{timestamp, "2023-04-05 06:07:08 Europe/Paris", [3]bool{true, true, false}},
		{timestamp, "1880-04-05T06:07:08+00:09:21", [3]bool{true, true, true}},
		{wallTime, "2023-04-05T06:07:08Z", [3]bool{}},
	} {
		for style, want := range c.want {
			_, _, status := New(Format{Type: c.typ, Style: Style(style), Zone: time.UTC}).Parse([]byte(c.text))
			if (status == Good) != want {
				t.Errorf("%s %q in style %d has status %d", c.typ, c.text, style, status)
			}
		}
	}
}

func benchmarkTexts(text func(r *rand.Rand) string) Input {
	r, texts := csvtest.Seeded(1), make([]string, 4000)
	for i := range texts {
		texts[i] = text(r)
	}
	return blockOf(texts)
}

func BenchmarkConvert(b *testing.B) {
	at := func(layout string) func(r *rand.Rand) string {
		return func(r *rand.Rand) string { return time.UnixMilli(r.Int64N(17e11)).UTC().Format(layout) }
	}
	cents := func(r *rand.Rand) string { return strconv.FormatFloat(float64(r.IntN(1e7))/100, 'f', -1, 64) }
	for _, c := range []struct {
		name string
		typ  arrow.DataType
		text func(r *rand.Rand) string
	}{
		{"integer", bigint, func(r *rand.Rand) string { return strconv.Itoa(r.IntN(2e6) - 1e6) }},
		{"long integer", bigint, func(r *rand.Rand) string { return strconv.Itoa(r.Int()) }},
		{"double", double, cents},
		{"long double", double, func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64()*100, 'f', -1, 64) }},
		{"exponent", double, func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64(), 'e', -1, 64) }},
		{"decimal", &arrow.Decimal128Type{Precision: 15, Scale: 2}, cents},
		{"date", date, at(time.DateOnly)},
		{"timestamp", timestamp, at("2006-01-02T15:04:05.000Z")},
		{"uneven timestamp", timestamp, at("2006-01-02 15:04:05.999")},
	} {
		in := benchmarkTexts(c.text)
		csvtest.Bench(b, c.name, func(b *testing.B) {
			converter, v := New(Format{Type: c.typ, Style: Declared, Zone: time.UTC}), Vector{}
			for b.Loop() {
				converter.Convert(in, in.Rows, 1, &v, nil)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(in.Rows)), "ns/value")
		})
	}
}
