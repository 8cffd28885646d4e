package json

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/format"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/values/valuetext"
	"github.com/sluice/sluice/source"
)

// A query is one reading of a file, as package filetable would do it.
type query struct {
	text     string
	pipe     bool
	options  source.Options
	settings source.Options
	declared string
	rejects  bool

	paths   [][]string // nil for all the columns that aren't hidden
	filters []source.Filter
	limit   int64
	use     pushdown.ColumnUse

	blockSize, rangeSize, threads int
	// distributed reads each piece through a table of its own, which is told the columns.
	distributed bool
	// presumes starts on a sample's columns, and again if they prove wrong.
	presumes bool
	// confirmsAfter, unless it is 0, is how many pieces are begun before the presumption is confirmed.
	confirmsAfter int
	// shuffle, unless it is nil, decides the order in which pieces are read.
	shuffle *rand.Rand
	// visit is shown the batches in order.
	visit func(arrow.RecordBatch)
}

type result struct {
	schema   string
	rows     []string // as JSON
	pieces   int
	counters map[string]int64
	err      error
	// starts is how often the table was opened, and bytesRead how much of the file was read in all.
	starts    int
	bytesRead int64
}

type memoryFile struct {
	*strings.Reader
	bytesRead *atomic.Int64
}

func (f memoryFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.Reader.ReadAt(p, at)
	f.bytesRead.Add(int64(n))
	return n, err
}

func (memoryFile) Close() error { return nil }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

var packers = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	return w
}}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := packers.Get().(*gzip.Writer)
	defer packers.Put(w)
	w.Reset(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// run also checks that the arrays are well formed, and that all memory is freed.
func (q query) run(tb testing.TB) (r result) {
	tb.Helper()
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(tb, 0)
	j := New()
	defer func() { must(tb, j.Close()) }()
	j.blockSize, j.rangeSize = cmp.Or(q.blockSize, j.blockSize), cmp.Or(int64(q.rangeSize), j.rangeSize)
	var bytesRead atomic.Int64
	file := format.File{Path: "t.json", Local: "t.json", Size: int64(len(q.text)), Pipe: q.pipe, Open: func(context.Context) (store.File, error) {
		return memoryFile{strings.NewReader(q.text), &bytesRead}, nil
	}}
	if q.pipe {
		file.Size = 0
	}
	req := format.Request{
		Request: source.Request{Options: q.options, Settings: q.settings, Threads: max(q.threads, 1), Allocator: mem, Distributed: q.distributed}.WithDefaults(),
		Files:   func() []format.File { return []format.File{file} },
		Query:   pushdown.Query{Use: func() pushdown.ColumnUse { return q.use }, MayPresume: q.presumes && !q.distributed},
	}
	if q.declared != "" {
		req.Schema, r.err = source.ParseSchema(q.declared)
		must(tb, r.err)
	}
	var f format.Format = j
	if q.rejects {
		f = j.Rejects()
	}
	r = q.start(tb, f, req)
	r.bytesRead = bytesRead.Load()
	return r
}

func (q query) start(tb testing.TB, f format.Format, req format.Request) (r result) {
	tb.Helper()
	file := req.Files()[0]
	t, err := f.Open(tb.Context(), req)
	if err != nil {
		return result{err: err}
	}
	defer func() { must(tb, t.(io.Closer).Close()) }()
	visible := arrow.NewSchema(slices.DeleteFunc(t.Fields(), source.IsHidden), nil)
	need := format.ScanRequest{Files: req.Files(), Columns: visible, Limit: cmp.Or(q.limit, pushdown.NoLimit)}
	if r.schema = source.FormatSchema(visible); q.paths != nil {
		need.Columns = source.Prune(arrow.NewSchema(t.Fields(), nil), q.paths)
	}
	for _, filter := range q.filters {
		if t.(format.Filterer).Takes(filter) {
			need.Filters = append(need.Filters, filter)
		}
	}
	s, err := t.(format.Reader).NewScan(need)
	must(tb, err)
	pieces, err := s.Split(tb.Context(), file)
	must(tb, err)

	batches, errs := make([][]arrow.RecordBatch, len(pieces)), make([]error, len(pieces))
	var group errgroup.Group
	group.SetLimit(req.Threads)
	stands := func() bool {
		p, ok := t.(pushdown.Presumer)
		return !ok || p.Confirmer() == nil || p.Confirmer()(tb.Context())
	}
	order := make([]int, len(pieces))
	for i := range order {
		order[i] = i
	}
	if q.shuffle != nil {
		order = q.shuffle.Perm(len(pieces))
	}
	for begun, i := range order {
		if begun > 0 && begun == q.confirmsAfter {
			stands()
		}
		reader := s
		if req.Schema = visible; q.distributed {
			t, err := f.Open(tb.Context(), req)
			must(tb, err)
			reader, err = t.(format.Reader).NewScan(need)
			must(tb, err)
		}
		group.Go(func() error {
			for batch, err := range reader.Read(tb.Context(), file, pieces[i]) {
				if errs[i] = err; err == nil {
					batches[i] = append(batches[i], batch)
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, batch := range slices.Concat(batches...) {
		defer batch.Release()
	}
	if !stands() {
		req.Schema, req.MayPresume, req.Earlier = nil, false, t
		r = q.start(tb, f, req)
		r.starts++
		return r
	}
	r.starts, r.pieces, r.err, r.counters = 1, len(pieces), cmp.Or(errs...), map[string]int64{}
	for _, c := range s.(source.CounterReporter).Counters() {
		r.counters[c.Name] = c.Value
	}
	for _, batch := range slices.Concat(batches...) {
		for _, column := range batch.Columns() {
			must(tb, array.ValidateFull(column))
		}
		object := valuetext.Style{}.Rows(batch)
		for row := range int(batch.NumRows()) {
			r.rows = append(r.rows, string(object(nil, row)))
		}
		if q.visit != nil {
			q.visit(batch)
		}
	}
	return r
}

// String gives the rows, or the error.
func (r result) String() string {
	if r.err != nil {
		return fmt.Sprint("error: ", r.err)
	}
	return strings.Join(r.rows, " ")
}

// everyWay runs a query whole, in small pieces, compressed and from a pipe, and demands one result.
func (q query) everyWay(t *testing.T) result {
	t.Helper()
	want := q.run(t)
	small, presumed, tasks, packed, kept, piped := q, q, q, q, q, q
	small.blockSize, small.rangeSize, small.threads = 1, 7, 3
	presumed.blockSize, presumed.rangeSize, presumed.threads, presumed.presumes = 1, 2, 2, true
	tasks.blockSize, tasks.rangeSize, tasks.distributed = 20, 16, !q.rejects
	packed.text, packed.blockSize = gzipped(q.text), 9
	kept.text, kept.rangeSize, kept.threads = packed.text, 11, 2
	piped.pipe, piped.rangeSize = true, 30
	for name, other := range map[string]query{"small pieces": small, "a presumption": presumed, "tasks": tasks, "gzip": packed, "kept gzip": kept, "a pipe": piped} {
		if got := other.run(t); got.String() != want.String() || got.schema != want.schema {
			t.Errorf("%q in %s gives\n%s %s, but whole\n%s %s", q.text, name, got.schema, got, want.schema, want)
		}
	}
	return want
}

func leaf(op source.Op, path string, t arrow.DataType, values ...any) source.Filter {
	return source.Filter{Op: op, Path: strings.Split(path, "."), Type: t, Values: values}
}

// String leaves out the text.
func (q query) String() string {
	return fmt.Sprintf("blocks of %d, ranges of %d, %d threads, distributed %t, presumes %t, %v", q.blockSize, q.rangeSize, q.threads, q.distributed, q.presumes, q.options)
}
