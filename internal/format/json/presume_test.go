package json

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/csv/csvtest"
	"github.com/sluice/sluice/source"
)

// late puts a line among many usual ones, where no sample looks.
func late(line string) query {
	usual := `{"n":1,"s":{"t":"a","u":[true]},"d":"2024-01-02","none":null,"pad":"` + strings.Repeat("x", 200) + `"}` + "\n"
	text := strings.Repeat(usual, 1530) + line + "\n" + strings.Repeat(usual, 1470)
	return query{text: text, blockSize: 1000, rangeSize: 100_000, threads: 2, presumes: true}
}

func TestAPresumptionChangesNothingButHowMuchIsRead(t *testing.T) {
	permissive, dated := source.Options{"mode": "PERMISSIVE"}, source.Options{"dateFormat": "yyyy-MM-dd"}
	for _, c := range []struct {
		line    string
		options source.Options
		stands  bool
	}{
		{`{"s":{"u":[],"t":"\u00e9\n"},"n":null,"none":"x"}`, nil, true},
		{`{"n":9223372036854775807}`, nil, true},
		{`{"n":9223372036854775808}`, nil, false},
		{`{"n":-1}`, nil, false},
		{`{"n":-1}`, source.Options{"prefersBigint": "true"}, true},
		{`{"n":1.0}`, nil, false},
		{`{"n":"1"}`, nil, false},
		{`{"n":1,"n":2}`, nil, true},
		{`{"none":1}`, nil, false},
		{`{"new":1}`, nil, false},
		{`{"N":2}`, nil, false},
		{`{"s":{"T":"b"}}`, nil, false},
		{`{"s":{"u":[1]}}`, nil, false},
		{`{"s":{"v":"b"}}`, source.Options{"column.s.type": "MAP<STRING, STRING>"}, true},
		{`{"d":"2025-01-01"}`, dated, true},
		{`{"d":"soon"}`, dated, false},
		{`{"n":`, nil, false},
		{`{"n":`, permissive, false},
		{`{"n":0.5,`, source.Options{"mode": "DROPMALFORMED"}, true},
		{"{\"pad\":\"\xff\",\"n\":0.5}", source.Options{"mode": "DROPMALFORMED"}, true},
	} {
		q := late(c.line)
		q.options = c.options
		got := q.run(t)
		q.presumes = false
		want := q.run(t)
		if got.schema != want.schema || got.String() != want.String() {
			t.Errorf("%s: got %s and the error %v, want %s and %v", c.line, got.schema, got.err, want.schema, want.err)
		}
		// A query that starts again needs no second detection.
		passes := float64(got.bytesRead) / float64(len(q.text))
		if stood := got.starts == 1 && got.schema != ""; stood != c.stands || got.err == nil && (stood && passes > 1.3 || passes > 2.6) {
			t.Errorf("%s, %v: it started %d times, and read the file %.2f times", c.line, c.options, got.starts, passes)
		}
	}
}

func TestOnlyWhatAQueryUsesRefutesAPresumption(t *testing.T) {
	for line, starts := range map[string]int{`{"new":1,"d":2}`: 1, `{"N":1}`: 2, `{"PAD":1}`: 2, `{"s":{"u":[1]}}`: 2} {
		q := late(line)
		q.use = func(column string) bool { return slices.Contains([]string{"n", "s"}, strings.ToLower(column)) }
		q.paths = [][]string{{"n"}, {"s", "t"}}
		got := q.run(t)
		q.presumes = false
		if want := q.run(t); got.err != nil || got.String() != want.String() || got.starts != starts {
			t.Errorf("%s: it started %d times, with the error %v or other rows", line, got.starts, got.err)
		}
	}
}

func TestAColumnThatTheSampleLacksCanHaveOptions(t *testing.T) {
	q := late(`{"new":1}`)
	q.options, q.paths = source.Options{"column.new.type": "INT"}, [][]string{{"new"}}
	q.filters = []source.Filter{leaf(source.Equal, "new", arrow.PrimitiveTypes.Int32, int64(1))}
	q.run(t).expect(t, `{"new":1}`)
}

func TestASearchLearnsOfLateSpellings(t *testing.T) {
	for _, value := range []string{`"timeout"`, `"\u0074imeout"`, `["time\u006fut"]`} {
		q := late(`{"s":{"t":` + value + `}}`)
		q.paths, q.filters = [][]string{{"s", "t"}}, []source.Filter{leaf(source.Contains, "s.t", arrow.BinaryTypes.String, "timeout")}
		if got := q.run(t); len(got.rows) != 1 || got.starts != 1 {
			t.Errorf("%s: got %s after %d starts", value, got, got.starts)
		}
	}
}

// Rare keys come in the order in which they first appear, whichever ranges are read first, or not by the scan at all.
func TestRangesMayBeWitnessedInAnyOrder(t *testing.T) {
	stood := 0
	for seed := range *seeds {
		r := csvtest.Seeded(seed)
		var text strings.Builder
		for range 200 {
			key := csvtest.Pick(r, "a", "b", "c")
			if r.IntN(4) > 0 {
				key = "n"
			}
			fmt.Fprintf(&text, `{"%s":{"%s":1}}`+"\n", key, csvtest.Pick(r, "x", "y"))
		}
		q := query{text: text.String(), blockSize: 20 + r.IntN(100), rangeSize: 200, threads: 1 + r.IntN(2)}
		want := q.run(t)
		q.presumes, q.shuffle, q.confirmsAfter = true, r, r.IntN(30)
		got := q.run(t)
		if got.schema != want.schema || got.String() != want.String() {
			t.Fatalf("seed %d: got %s, want %s", seed, got.schema, want.schema)
		} else if got.starts == 1 {
			stood++
		}
	}
	if stood == 0 || stood == *seeds {
		t.Errorf("%d presumptions stood, which proves little", stood)
	}
}
