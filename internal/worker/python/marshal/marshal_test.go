package marshal

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/recycle"
)

// sample is what Python 3.11 wrote for [(7, 2, "é", None, s), row, row, (7, None, s, False, 2.5)], where s is
// "sh1" and row is [-2**63, 1.5, s, True, "x"]. Package client tests values against real workers.
const sample = "[\x04\x00\x00\x00)\x05\xe9\x07\x00\x00\x00\xe9\x02\x00\x00\x00\xf5\x02\x00\x00\x00\xc3\xa9N\xfa\x03sh1\xdb\x05\x00\x00\x00\xec\xfb\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00\x08\x00\xe7\x00\x00\x00\x00\x00\x00\xf8?r\x03\x00\x00\x00T\xda\x01xr\x04\x00\x00\x00)\x05r\x00\x00\x00\x00Nr\x03\x00\x00\x00F\xe7\x00\x00\x00\x00\x00\x00\x04@"

var sampleColumns = []Column{{2, "s", "string"}, {0, "n", "long"}, {1, "x", "double"}, {3, "b", "boolean"}}

func TestRowsAreTakenOnlyWhole(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	batch := Rows([]byte(sample), 5, sampleColumns, mem)
	if batch == nil {
		t.Fatal("declined")
	}
	defer batch.Release()
	want := `[["é" "sh1" "sh1" "sh1"] [7 -9223372036854775808 -9223372036854775808 7] [2 1.5 1.5 (null)] [(null) true true false]]`
	if got := fmt.Sprint(batch.Columns()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for cut := range len(sample) {
		if Rows([]byte(sample[:cut]), 5, sampleColumns, mem) != nil {
			t.Errorf("took the first %d bytes", cut)
		}
	}
	if Rows([]byte(sample+"N"), 5, sampleColumns, mem) != nil || Rows([]byte(sample), 4, sampleColumns, mem) != nil {
		t.Error("took rows with more in them")
	}
}

func FuzzRows(f *testing.F) {
	f.Add([]byte(sample), 5)
	f.Add([]byte("\xdb\x01\x00\x00\x00r\x00\x00\x00\x00"), 1)      // a list that holds itself
	f.Add([]byte("[\x01\x00\x00\x00)\x01\xf2\x00\x00\x00\x00"), 1) // a reference to itself
	f.Fuzz(func(t *testing.T, data []byte, width int) {
		for _, wanted := range [][]Column{sampleColumns, nil} {
			if batch := Rows(data, width, wanted, memory.DefaultAllocator); batch != nil {
				for _, column := range batch.Columns() {
					if err := array.Validate(column); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
	})
}

func BenchmarkRows(b *testing.B) {
	const rows = 8192
	data := binary.LittleEndian.AppendUint32([]byte{tagList}, rows)
	for i := range rows {
		data = binary.LittleEndian.AppendUint32(append(data, ")\x05i"...), uint32(i))
		data = fmt.Appendf(data, "g12345678z\x09label-%03d%cN", i%1000, "TFF"[i%3])
	}
	for b.Loop() {
		Rows(data, 5, sampleColumns, recycle.Allocator{}).Release()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
