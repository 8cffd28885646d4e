package filetable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// A pushdown is what a scan has been told, however its files are read.
type pushdown struct {
	*table
	// kept are the files that no offered filter rules out, of listedFiles. In a table that has only been
	// glanced at, narrow settles them.
	kept        []listing.File
	listedFiles int
	offered     []source.Filter
	// filters are those for which takes is true. Others are taken too if folders decide them.
	filters []source.Filter
	takes   func(source.Filter) bool
	output  *arrow.Schema
	limit   int64
}

func (t *table) newPushdown(takes func(source.Filter) bool) (pushdown, error) {
	t.scanned.Store(true)
	p := pushdown{table: t, kept: t.known().Files, listedFiles: len(t.known().Files), takes: takes, output: t.schema, limit: scan.NoLimit}
	if t.first != nil {
		return p, nil
	}
	_, err := t.list()
	if len(p.kept) > 0 && !slices.EqualFunc(t.listed().Columns, t.keys, arrow.Field.Equal) && t.summary != nil {
		err = fmt.Errorf("the table's folders were %w", listing.ErrReplaced)
	}
	if t.req.Distributed && errors.Is(err, listing.ErrMissing) {
		return p, nil // only the driver lists partitions, and so only it needs the files
	}
	return p, err
}

func (p *pushdown) PushFilters(_ context.Context, filters []source.Filter) (left []source.Filter, err error) {
	for _, f := range filters {
		if p.takes(f) {
			p.filters = append(p.filters, f)
		} else if !p.known().Decides(f) {
			left = append(left, f)
		}
	}
	p.offered = filters
	p.kept, err = p.known().Keep(filters)
	return left, err
}

// narrow lists the folders that the filters leave, if the table has only been glanced at.
func (p *pushdown) narrow(ctx context.Context) error {
	if p.first == nil {
		_, err := p.list()
		return err
	}
	listed, err := p.search(ctx, listing.Search{Filters: p.offered, Keys: p.keys})
	switch {
	case err != nil:
		return err
	case len(listed.Files) > 0 && !slices.EqualFunc(listed.Keys, p.first.Keys, strings.EqualFold):
		return fmt.Errorf("key=value folders disagree: %s and %s lie under different keys; move one", p.first.Files[0].Path, listed.Files[0].Path)
	}
	p.listedFiles = len(listed.Files)
	p.kept, err = listed.Keep(p.offered)
	return err
}

func (p *pushdown) PruneColumns(_ context.Context, required *arrow.Schema) (*arrow.Schema, error) {
	p.output = required
	return required, nil
}

func (p *pushdown) PushLimit(_ context.Context, limit int64) (bool, error) {
	p.limit = limit
	return true, nil
}

func (p *pushdown) Counters() []source.Counter {
	return append([]source.Counter{{Name: "files skipped", Value: int64(p.listedFiles - len(p.kept))}}, p.stores.Counters()...)
}

// Close leaves the table open, which outlives its scans.
func (*pushdown) Close() error { return nil }

// A pieceScan reads files through a [format.Reader]. Each piece is a partition.
type pieceScan struct {
	pushdown
	// start makes the format's scan, once the pushdown calls are over.
	start func() (format.Scan, error)
	// stored is the part of the output that the files hold.
	stored *arrow.Schema
	// done counts the stored bytes of the partitions that have been read, out of total.
	done, total atomic.Int64
	listing     sync.Once
	listErr     error
	// archives is for archiveOf.
	archives sync.Map
}

var (
	_ scan.BriefScan        = (*pieceScan)(nil)
	_ scan.ProgressReporter = (*pieceScan)(nil)
	_ scan.PartitionSizer   = (*pieceScan)(nil)
	_ scan.Prober           = (*pieceScan)(nil)
)

func (t *table) NewScan(context.Context) (_ source.Scan, err error) {
	s := &pieceScan{}
	s.pushdown, err = t.newPushdown(func(f source.Filter) bool {
		filterer, ok := t.format.(format.Filterer)
		return ok && !slices.ContainsFunc(f.Paths(), func(path []string) bool { return t.isConstant(path[0]) }) && filterer.Takes(f)
	})
	if err != nil {
		return nil, err
	}
	s.start = sync.OnceValues(func() (format.Scan, error) {
		s.stored = s.output
		if fields := slices.DeleteFunc(s.output.Fields(), func(f arrow.Field) bool { return t.isConstant(f.Name) }); len(fields) < s.output.NumFields() {
			s.stored = arrow.NewSchema(fields, nil)
		}
		return t.format.(format.Reader).NewScan(format.ScanRequest{Files: t.filesOf(s.kept), Columns: s.stored, Filters: s.filters, Limit: s.limit})
	})
	if _, ok := t.format.(format.ExactFilterer); ok {
		return &groupingScan{pieceScan: s}, nil
	}
	return s, nil
}

// A partition is all that another process needs to read a piece. Paths are bytes, for JSON would
// change those that aren't UTF-8.
type partition struct {
	Path, Location []byte
	store.Info
	Piece format.Piece
	// Count is that of the file's pieces.
	Count int
	// Archive names the one that holds the file, if any does.
	Archive *partition `json:",omitempty"`
}

func partitionOf(f listing.File) *partition {
	p := &partition{Path: []byte(f.Path), Location: []byte(f.Location), Info: f.Info}
	if f.Archive != nil {
		p.Archive = partitionOf(f.Archive.File)
	}
	return p
}

func (s *pieceScan) listedFile(ctx context.Context, p *partition) (f listing.File, err error) {
	f = listing.File{Path: string(p.Path), Location: string(p.Location), Info: p.Info}
	if f.Store, err = s.stores.For(ctx, f.Path, s.req.Options); err == nil && p.Archive != nil {
		f.Archive, err = s.archiveOf(ctx, p.Archive)
	}
	return f, err
}

func encodePartition(f listing.File, piece format.Piece, count int) source.Partition {
	p := partitionOf(f)
	p.Piece, p.Count = piece, count
	encoded, _ := json.Marshal(p)
	return encoded
}

func decodePartition(encoded []byte) (p partition, err error) {
	if err := json.Unmarshal(encoded, &p); err != nil {
		return p, fmt.Errorf("reading a partition: %w", err)
	}
	return p, nil
}

func (p partition) bytes() int64 { return p.Size / int64(max(p.Count, 1)) }

// open returns what a partition names, and the format's scan.
func (s *pieceScan) open(ctx context.Context, encoded []byte) (reader format.Scan, f format.File, p partition, err error) {
	if p, err = decodePartition(encoded); err != nil {
		return nil, f, p, err
	}
	listed, err := s.listedFile(ctx, &p)
	if err == nil {
		reader, err = s.start()
	}
	return reader, s.fileOf(listed), p, err
}

func (s *pieceScan) listOnce(ctx context.Context) error {
	s.listing.Do(func() { s.listErr = s.narrow(ctx) })
	return s.listErr
}

func (s *pieceScan) Partitions(ctx context.Context) iter.Seq2[source.Partition, error] {
	return func(yield func(source.Partition, error) bool) {
		var reader format.Scan
		err := s.listOnce(ctx)
		if err == nil {
			reader, err = s.start()
		}
		for _, f := range s.kept {
			s.total.Add(f.Size)
		}
		for i := 0; i < len(s.kept) && err == nil; i++ {
			var pieces []format.Piece
			if pieces, err = reader.Split(ctx, s.fileOf(s.kept[i])); len(pieces) == 1 && len(s.kept) == 1 {
				s.total.Store(0) // a lone piece tells nothing until it ends
			}
			for _, piece := range pieces {
				if !yield(encodePartition(s.kept[i], piece, len(pieces)), nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s *pieceScan) Read(ctx context.Context, encoded source.Partition) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		reader, f, p, err := s.open(ctx, encoded)
		if err != nil {
			yield(nil, err)
			return
		}
		defer s.done.Add(p.bytes())
		for batch, err := range reader.Read(ctx, f, p.Piece) {
			more := false
			if err == nil {
				more, err = s.complete(f.Path, batch, yield)
			}
			if err != nil {
				yield(nil, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

// maxConstantBytes bounds what a path, repeated for each row, adds to a batch.
const maxConstantBytes = 32 << 20

// complete takes over a batch of the format's, and yields its rows with the file's constants.
func (s *pieceScan) complete(path string, batch arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) (more bool, err error) {
	if batch.Schema() == s.output {
		return yield(batch, nil), nil
	}
	defer batch.Release()
	stored, err := reshape.Fill(batch, s.stored, s.req.Allocator)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	defer stored.Release()
	for from, step := int64(0), int64(maxConstantBytes/len(path)); from < stored.NumRows(); from += step {
		whole, err := s.withConstants(path, stored, from, min(from+step, stored.NumRows()))
		if err != nil || !yield(whole, nil) {
			return false, err
		}
	}
	return true, nil
}

func (s *pieceScan) withConstants(path string, stored arrow.RecordBatch, from, to int64) (arrow.RecordBatch, error) {
	columns, rest := make([]arrow.Array, s.output.NumFields()), stored.Columns()
	for i, f := range s.output.Fields() {
		if s.isConstant(f.Name) {
			value, err := s.constant(path, f)
			if err == nil {
				columns[i], err = scalar.MakeArrayFromScalar(value, int(to-from), s.req.Allocator)
			}
			if err != nil {
				return nil, err
			}
		} else {
			columns[i], rest = array.NewSlice(rest[0], from, to), rest[1:]
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(s.output, columns, to-from), nil
}

func (s *pieceScan) Counters() (counters []source.Counter) {
	reader, _ := s.start()
	if reporter, ok := reader.(source.CounterReporter); ok {
		counters = reporter.Counters()
	}
	return append(counters, s.pushdown.Counters()...)
}

func (s *pieceScan) Progress() float64 {
	if total := s.total.Load(); total > 0 {
		return float64(s.done.Load()) / float64(total)
	}
	return -1
}

func (s *pieceScan) PartitionBytes(encoded source.Partition) int64 {
	p, _ := decodePartition(encoded)
	return p.bytes()
}

// IsBrief is true of a range of a local file, and not of a stream of any length.
func (s *pieceScan) IsBrief(encoded source.Partition) bool {
	p, _ := decodePartition(encoded)
	return p.Count > 1 && store.IsLocal(string(p.Path))
}

func (s *pieceScan) NextProbes(ctx context.Context, answers [][]byte) (encoded [][]byte, err error) {
	if err := s.listOnce(ctx); err != nil {
		return nil, err
	}
	reader, err := s.start()
	prober, ok := reader.(format.Prober)
	if !ok {
		return nil, err
	}
	probes, err := prober.NextProbes(ctx, answers)
	byPath := make(map[string]listing.File, len(s.kept))
	for _, f := range s.kept {
		byPath[f.Path] = f
	}
	for _, p := range probes {
		encoded = append(encoded, encodePartition(byPath[p.File.Path], p.Piece, 0))
	}
	return encoded, err
}

func (s *pieceScan) Probe(ctx context.Context, encoded []byte) ([]byte, error) {
	reader, f, p, err := s.open(ctx, encoded)
	if err != nil {
		return nil, err
	}
	return reader.(format.Prober).Probe(ctx, format.Probe{File: f, Piece: p.Piece})
}
