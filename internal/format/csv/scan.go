package csv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/filter"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/csv/survey"
	"github.com/sluice/sluice/internal/format/input"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// A piece is the records of a file that start in one stretch of it.
type piece struct {
	// Index is its number, of Count in the file. A file that can't seek has one piece.
	Index, Count int
	// From is its start, if probes have proven that.
	From *split.Mark `json:",omitempty"`
}

// A sink turns the blocks of a piece into batches.
type sink interface {
	split.Visitor
	// begin prepares for about size bytes of a file.
	begin(f *openFile, size int64, emit func(arrow.RecordBatch) error)
}

type scan struct {
	*table
	newSink func() sink

	// kept are the files that no filter rules out.
	kept []format.File
	// needed are the columns to give, by their number in the table. Steps go by places in needed.
	needed []int
	output *arrow.Schema
	limit  int64
	steps  []*filter.Step
	// size is that of the pieces.
	size int64
	// isWitness says that it surveys the files too, to confirm a presumption.
	isWitness bool

	probing

	sinks sync.Pool
	// open has the files that are being read, by path. The table's mutex guards it.
	open map[string]*openFile

	format.Tally
}

// An openFile is what the pieces of one file share.
type openFile struct {
	format.File
	*binding
	chain   *split.Chain
	witness *survey.Witness

	mu   sync.Mutex
	left int // pieces
}

func (t *table) Takes(f source.Filter) bool {
	_, refused := filter.Plan([]source.Filter{f}, func(name string) (int, bool) {
		i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
		return i, i >= 0 && t.columns[i].role == fromField
	})
	return len(refused) == 0 && t.o.FilterPushdown
}

func (*table) FiltersExactly() {}

func (t *table) NewScan(req format.ScanRequest) (format.Scan, error) {
	s := t.newScan(req)
	if len(s.needed) == 1 && s.columns[s.needed[0]].role == fromRecord {
		return nil, fmt.Errorf("a query can't read %s alone, for only the columns that it reads can make a record corrupt; "+
			"read those too, or use csv_rejects", req.Columns.Field(0).Name)
	}
	s.newSink = func() sink { return newRowSink(s) }
	s.isWitness = req.Limit == pushdown.NoLimit && t.becomesWitness()
	return s, nil
}

func (t *table) newScan(req format.ScanRequest) *scan {
	s := &scan{table: t, kept: req.Files, output: req.Columns, limit: req.Limit, open: map[string]*openFile{}}
	numbers := make(map[string]int, len(t.columns))
	for i, c := range t.columns {
		numbers[c.Name] = i
	}
	for _, f := range req.Columns.Fields() {
		s.needed = append(s.needed, numbers[f.Name])
	}
	s.steps, _ = filter.Plan(req.Filters, func(name string) (int, bool) {
		n := slices.Index(s.needed, numbers[name])
		return n, n >= 0
	})
	s.size = t.partitionSize(req)
	return s
}

func (s *scan) Split(ctx context.Context, f format.File) (pieces []format.Piece, err error) {
	count := 1
	if f.Size > s.size && !f.Serial || f.Pipe {
		in, err := s.openFile(ctx, f)
		if s.ignores(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		count = split.Parts(in.Size, s.size)
		_ = in.Close() // it was only read
	}
	for i := range count {
		encoded, _ := json.Marshal(piece{Index: i, Count: count, From: s.provenStart(f, i)})
		pieces = append(pieces, encoded)
	}
	return pieces, nil
}

// errStopped says that the caller wants no more batches.
var errStopped = errors.New("stopped")

func (s *scan) Read(ctx context.Context, file format.File, encoded format.Piece) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var p piece
		err := json.Unmarshal(encoded, &p)
		if err == nil {
			err = s.read(ctx, file, p, func(batch arrow.RecordBatch) error {
				if !yield(batch, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) && !errors.Is(err, split.ErrEnough) && !s.ignores(err) {
			yield(nil, err)
		}
	}
}

func (s *scan) read(ctx context.Context, file format.File, p piece, emit func(arrow.RecordBatch) error) error {
	in, err := s.openFile(ctx, file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	f, err := s.share(in, file, p.Count)
	if err != nil {
		return err
	}
	defer s.unshare(f)
	if in.At == nil {
		return s.readStream(ctx, in, f, emit)
	}

	text, size := split.Text{ReaderAt: in.At, Size: in.Size}, s.size
	to := s.takeSink(f, min(size, in.Size), emit)
	defer s.freeSink(to)
	stop := min(int64(p.Index+1)*size, in.Size)
	switch {
	case f.witness != nil:
		err = s.witness(ctx, f, in, p, to)
	case p.Count == 1:
		_, err = split.Read(ctx, &f.Spec, text, f.first, in.Size, to)
	case p.From != nil:
		_, err = split.Read(ctx, &f.Spec, text, *p.From, stop, to)
	case s.req.Distributed && s.cutsByBytes(f.binding):
		err = readByBytes(ctx, f.binding, text, int64(p.Index)*size, stop, to)
	default:
		err = f.chain.Read(ctx, text, p.Index, to)
	}
	return err
}

// share returns the state of a piece's file, which the first to ask works out.
func (s *scan) share(in *input.Input, file format.File, pieces int) (*openFile, error) {
	s.mu.Lock()
	f := s.open[file.Path]
	if f == nil {
		f = &openFile{File: file, left: pieces}
		s.open[file.Path] = f
	}
	s.mu.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.binding != nil {
		return f, nil
	}
	b, err := s.bindFile(in, file)
	if err != nil {
		return nil, err
	}
	f.binding, f.chain = b, split.NewChain(&b.Spec, b.first, s.size)
	if in.At != nil {
		f.witness = s.witnessOf(f, pieces)
	}
	return f, nil
}

func (s *scan) unshare(f *openFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.left--; f.left == 0 {
		delete(s.open, f.Path)
	}
}

func (s *scan) bindFile(in *input.Input, f format.File) (*binding, error) {
	found := s.findings[f.Path]
	if found == nil {
		l, err := s.sniff(in, f)
		if err != nil {
			return nil, err
		}
		s.warnOfLayout(l)
		found = &survey.Finding{Layout: l}
	}
	b, err := s.bind(found.Layout)
	if err != nil {
		return nil, err
	}
	const fewRows, smallBlock, cellsPerBlock = 1000, 32 << 10, 32 << 20
	if s.limit != pushdown.NoLimit && s.limit <= fewRows {
		b.BlockSize = min(b.BlockSize, smallBlock)
	}
	if !s.o.Mode.Fails() {
		// A block of short rows, each padded with nulls, must still fit in memory.
		b.BlockSize = min(b.BlockSize, max(cellsPerBlock/max(len(s.needed), 1), smallBlock))
	}
	return b, nil
}

func (s *scan) takeSink(f *openFile, size int64, emit func(arrow.RecordBatch) error) sink {
	to, _ := s.sinks.Get().(sink)
	if to == nil {
		to = s.newSink()
	}
	to.begin(f, size, emit)
	return to
}

func (s *scan) freeSink(to sink) {
	to.Reset()
	s.sinks.Put(to)
}

// readStream parses on several goroutines, and emits their batches on its own.
func (s *scan) readStream(ctx context.Context, in *input.Input, f *openFile, emit func(arrow.RecordBatch) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	batches := make(chan arrow.RecordBatch)
	chunk := survey.ChunkSize(s.size)
	visitors := make([]split.Visitor, min(s.req.Threads, max(s.req.Threads/max(len(s.kept), 1), 2)))
	for i := range visitors {
		to := s.takeSink(f, int64(chunk), func(batch arrow.RecordBatch) error {
			batches <- batch
			return nil
		})
		defer s.freeSink(to)
		visitors[i] = to
	}
	var streamErr, emitErr error
	go func() {
		defer close(batches)
		_, streamErr = split.Stream(ctx, &f.Spec, in.Stream, f.first, chunk, visitors, nil)
	}()
	var rows int64
	for batch := range batches {
		if emitErr != nil {
			batch.Release()
			continue
		}
		rows += batch.NumRows()
		if emitErr = emit(batch); emitErr == nil && s.limit != pushdown.NoLimit && rows >= s.limit {
			emitErr = split.ErrEnough
		}
		if emitErr != nil {
			cancel()
		}
	}
	if emitErr != nil {
		return emitErr
	}
	return streamErr
}
