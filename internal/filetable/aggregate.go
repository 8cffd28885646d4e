package filetable

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/filetable/group"
	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// A groupingScan is a scan of a [format.ExactFilterer], which lets it take an aggregation.
type groupingScan struct {
	*pieceScan
	reducer *group.Reducer
}

var (
	_ source.AggregationPusher = (*groupingScan)(nil)
	_ scan.AggregationAdviser  = (*table)(nil)
)

// PushAggregation must answer alike in each of Spark's processes, so it doesn't look at the files.
func (s *groupingScan) PushAggregation(_ context.Context, a source.Aggregation) (bool, error) {
	if s.reducer = group.New(a, s.filters, s.schema, s.req.Allocator); s.reducer != nil {
		s.output = source.Prune(s.schema, s.reducer.Paths())
	}
	return s.reducer != nil, nil
}

func (s *groupingScan) Read(ctx context.Context, p source.Partition) iter.Seq2[arrow.RecordBatch, error] {
	if s.reducer == nil {
		return s.pieceScan.Read(ctx, p)
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range s.pieceScan.Read(ctx, p) {
			if rows := batch; err == nil {
				batch, err = s.reducer.Reduce(rows)
				rows.Release()
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// AdviseAgainst is right for DuckDB, which is quick at all but finding groups.
func (t *table) AdviseAgainst(ctx context.Context, a source.Aggregation) string {
	// Fewer pieces or bytes take less time to group than an aggregation takes to plan.
	const fewPieces, fewBytes, sampleRows = 3, 16 << 20, 2048
	const small = "the table is too small to gain"
	files := t.known().Files
	if len(a.GroupBy) == 0 {
		return "the engine is as fast where there are no groups"
	} else if len(files) == 0 {
		return small
	}
	largest := t.fileOf(slices.MaxFunc(files, func(a, b listing.File) int { return cmp.Compare(a.Size, b.Size) }))
	if largest.Pipe || t.stores.HasRemote() {
		return "a sample of the groups can be taken only from a local file"
	}
	keys := slices.DeleteFunc(slices.Clone(a.GroupBy), func(path []string) bool { return t.isConstant(path[0]) })
	columns := source.Prune(t.schema, keys)
	const unread = "no sample of the groups could be read" // the scan says why
	reader, err := t.format.(format.Reader).NewScan(format.ScanRequest{Files: []format.File{largest}, Columns: columns, Limit: sampleRows})
	if err != nil {
		return unread
	}
	pieces, err := reader.Split(ctx, largest)
	if err != nil || len(pieces) == 0 {
		return unread
	} else if len(pieces) < fewPieces && format.TotalSize(t.filesOf(files)) < fewBytes {
		return small
	}
	for batch, err := range reader.Read(ctx, largest, pieces[0]) {
		if err != nil {
			break
		}
		sample, err := reshape.Fill(batch, columns, t.req.Allocator)
		if batch.Release(); err != nil {
			break
		}
		defer sample.Release()
		if group.AreFew(sample, keys) {
			return ""
		}
		return "a sample has too many groups to gain"
	}
	return unread
}
