package json

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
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
	// visit is shown the batches in order.
	visit func(arrow.RecordBatch)
}

type result struct {
	schema   string
	rows     []string // as JSON
	pieces   int
	counters map[string]int64
	err      error
}

type memoryFile struct{ *strings.Reader }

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
	file := format.File{Path: "t.json", Size: int64(len(q.text)), Pipe: q.pipe, Open: func(context.Context) (store.File, error) {
		return memoryFile{strings.NewReader(q.text)}, nil
	}}
	if q.pipe {
		file.Size = 0
	}
	req := format.Request{
		Request: source.Request{Options: q.options, Settings: q.settings, Threads: max(q.threads, 1), Allocator: mem, Distributed: q.distributed}.WithDefaults(),
		Files:   func() []format.File { return []format.File{file} },
		Query:   pushdown.Query{Use: func() pushdown.ColumnUse { return q.use }},
	}
	if q.declared != "" {
		req.Schema, r.err = source.ParseSchema(q.declared)
		must(tb, r.err)
	}
	var f format.Format = j
	if q.rejects {
		f = j.Rejects()
	}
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
	for i, piece := range pieces {
		reader := s
		if req.Schema = visible; q.distributed {
			t, err := f.Open(tb.Context(), req)
			must(tb, err)
			reader, err = t.(format.Reader).NewScan(need)
			must(tb, err)
		}
		group.Go(func() error {
			for batch, err := range reader.Read(tb.Context(), file, piece) {
				if errs[i] = err; err == nil {
					batches[i] = append(batches[i], batch)
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	r.pieces, r.err, r.counters = len(pieces), cmp.Or(errs...), map[string]int64{}
	for _, c := range s.(source.CounterReporter).Counters() {
		r.counters[c.Name] = c.Value
	}
	for _, batch := range slices.Concat(batches...) {
		defer batch.Release()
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
	small, tasks, packed, kept, piped := q, q, q, q, q
	small.blockSize, small.rangeSize, small.threads = 1, 7, 3
	tasks.blockSize, tasks.rangeSize, tasks.distributed = 20, 16, !q.rejects
	packed.text, packed.blockSize = gzipped(q.text), 9
	kept.text, kept.rangeSize, kept.threads = packed.text, 11, 2
	piped.pipe, piped.rangeSize = true, 30
	for name, other := range map[string]query{"small pieces": small, "tasks": tasks, "gzip": packed, "kept gzip": kept, "a pipe": piped} {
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
	return fmt.Sprintf("blocks of %d, ranges of %d, %d threads, distributed %t, %v", q.blockSize, q.rangeSize, q.threads, q.distributed, q.options)
}
