package client

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice/sluice/source"
)

// Rows of class Row always go through PySpark and pyarrow, and so show what tuples must give.
func TestPlainRowsGiveWhatPySparkWould(t *testing.T) {
	f := newFixture(t, scripted)
	outcome := func(kind, rows string) string {
		f.log = &sharedLog{}
		table := f.open(source.Request{Options: source.Options{"schema": `"v ` + kind + `"`, "rows": rows}})
		defer closeNow(table)
		s, err := table.NewScan(t.Context())
		f.must(err)
		defer closeNow(s)
		var columns []any
		for batch, err := range s.Read(t.Context(), partitionsOf(f, s)[0]) {
			if err != nil {
				return err.Error()
			}
			columns = append(columns, batch.Schema(), batch.Column(0))
		}
		return fmt.Sprint(columns, f.log)
	}
	for kind, lists := range map[string][]string{
		"BOOLEAN":  {`True, False, None`, `1`},
		"TINYINT":  {`-128, 127, None`, `128`},
		"SMALLINT": {`-2**15, 2**15 - 1`, `-2**15 - 1`},
		"INT":      {`-2**31, 2**31 - 1, 7, 7`, `2**31`, `True`, `1.5`, `"1"`, `__import__("numpy").int32(3)`},
		"BIGINT":   {`-2**63, 2**63 - 1, 2**31, -2**31 - 1, 2**45`, `2**63`, `-2**63 - 1`, `2**64 + 1`},
		"FLOAT":    {`0.1, -0.0, 1e-50, float("nan"), float("-inf"), 2**24`, `2**24 + 1`, `3.4028235e38`, `1e39`},
		"DOUBLE":   {`0.1, -0.0, 5e-324, float("nan"), float("inf"), -2**53, 3`, `2**53 + 1`, `True`},
		"STRING":   {`"", "a", "a", "é😀\0", "x" * 255, "x" * 256, None`, `"\ud800"`, `b"x"`, `1`, `__import__("http").HTTPStatus.OK`},
	} {
		for _, values := range lists {
			got, want := outcome(kind, `[(v,) for v in [`+values+`]]`), outcome(kind, `[Row(v=v) for v in [`+values+`]]`)
			if got != want {
				t.Errorf("%s of %s:\ngot  %s\nwant %s", kind, values, got, want)
			}
		}
	}
}

func TestPlainRowsNeedNoPyarrowUntilOneIsOdd(t *testing.T) {
	f := newFixture(t, `
SCHEMA = "s STRING"
class Reader(DataSourceReader):
    def read(self, partition):
        yield from ((str(n),) for n in range(10_000))
        note("pyarrow" in sys.modules)
        yield from ((n,) for n in range(10_000, 30_000))
        note("pyarrow" in sys.modules)
`)
	var want []string
	for n := range 30_000 {
		want = append(want, fmt.Sprintf(`["%d"]`, n))
	}
	f.wantRows(strings.Join(want, " "))
	f.wantRows(strings.Join(want, " "))
	f.equal(f.notes(), "False; True; True; True") // later forks have it from their parent
}

// largeBatches yields batches that go through shared memory, and some that are too small or too large for it.
const largeBatches = `
import numpy as np, pyarrow as pa
SCHEMA = "n BIGINT, pad BINARY"
def shares():
    return "sluice-batches" in open("/proc/self/maps").read()
class Reader(DataSourceReader):
    def read(self, partition):
        before()
        numbers, start = np.zeros(50_000, "int64"), 0
        for i, rows in enumerate([50_000, 3, 20_000, 1, 50_000, 50_000, 50_000] * 2):
            numbers[:rows] = range(start, start + rows)  # the same buffer each time
            yield pa.record_batch({"n": numbers[:rows], "pad": [b"x" * (9 << 20 if rows == 1 else 1)] * rows})
            start += rows
            between(i)
        note(shares())
def before(): pass
def between(i): pass
`

func TestLargeBatchesArriveWholeOrFail(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shares memory")
	}
	for name, c := range map[string]struct{ code, shares, fails string }{
		"shared":        {shares: "True"},
		"with no forks": {code: `threading.Thread(target=time.sleep, args=(999,), daemon=True).start()`, shares: "True"},
		"with no room to map it": {shares: "False", code: `
def before():
    def refuse(*_): raise OSError(12, "Cannot allocate memory")
    import mmap; mmap.mmap = refuse`},
		"while a stray fork yields too": {shares: "True", code: `
def between(i, forks=[]):
    if forks: os._exit(0)
    if i == 4:
        if os.fork(): os.wait()
        else: forks.append(1)`},
		"killed": {fails: "was killed", code: `
def between(i):
    if i == 5: os.kill(os.getpid(), signal.SIGKILL)`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, largeBatches+c.code)
			s, err := f.open(source.Request{}).NewScan(t.Context())
			f.must(err)
			var next int64
			for batch, failure := range s.Read(t.Context(), partitionsOf(f, s)[0]) {
				if err = failure; err != nil {
					break
				}
				for _, n := range batch.Column(0).(interface{ Int64Values() []int64 }).Int64Values() {
					if next++; n != next-1 {
						t.Fatalf("row %d is %d", next-1, n)
					}
				}
				batch.Release()
			}
			closeNow(s)
			if c.fails != "" {
				f.wantError(err, c.fails)
			} else {
				f.equal(fmt.Sprintln(next, err, f.notes()), fmt.Sprintln(440_008, nil, c.shares))
			}
			f.must(f.host.Close())
			if mapped, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(mapped), "sluice-batches") {
				t.Error("shared memory is still mapped")
			}
		})
	}
}
