package json

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/shred"
	"github.com/sluice/sluice/source"
)

// A sink reads a range of a file, and emits its batches.
type sink interface {
	read(ctx context.Context, f format.File, r blocks.Range, emit func(arrow.RecordBatch) error) error
}

type scan struct {
	*table
	plan shred.Plan
	// numbered says that the sinks need to know their lines.
	numbered bool
	sinks    sync.Pool

	format.Tally
}

func (t *table) Takes(f source.Filter) bool {
	return !strings.EqualFold(t.req.Settings.Get(pushdownSetting), "false") && shred.CanFilter(t.fields, f) &&
		!slices.ContainsFunc(f.Paths(), func(path []string) bool { return path[0] == t.corrupt })
}

func (*table) FiltersExactly() {}

func (t *table) newScan(needed []arrow.Field, filters []source.Filter) *scan {
	return &scan{table: t, plan: shred.Plan{Fields: t.fields, Needed: needed, Filters: filters, Spell: t.spell, Allocator: t.req.Allocator, LikeSpark: t.likeSpark}}
}

func (t *table) NewScan(req format.ScanRequest) (format.Scan, error) {
	needed, line := req.Columns.Fields(), -1
	if t.hasLine() {
		if line = format.FieldIndex(needed, lineColumn.Name); line >= 0 {
			needed = slices.Delete(needed, line, line+1)
		}
	}
	output := req.Columns
	// Only the columns that are read can make a row corrupt, so asking for nothing else asks about them all.
	if len(needed) == 1 && needed[0].Name == t.corrupt {
		if t.likeSpark {
			return nil, fmt.Errorf("a query reads %s alone, %s: read another column too, or cache the rows", t.corrupt, format.UnlikeSpark)
		}
		if needed, output = t.fields, arrow.NewSchema(t.Fields(), nil); line >= 0 {
			line = len(needed)
		} else {
			output = arrow.NewSchema(needed, nil)
		}
	}
	s := t.newScan(needed, req.Filters)
	if s.numbered = line >= 0; t.presumption != nil {
		t.presumption.isScanned.Store(true)
	}
	s.sinks.New = func() any { return newRowSink(s, output, line, req.Limit) }
	return s, nil
}

func (s *scan) Split(ctx context.Context, f format.File) (pieces []format.Piece, err error) {
	var ranges []blocks.Range
	if s.found != nil {
		ranges = slices.Clone(s.found.Ranges[f.Path])
	}
	if ranges == nil {
		ranges, err = s.spec.Split(ctx, f)
	}
	if err == nil && s.numbered {
		err = s.spec.CountLines(ctx, f, ranges)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range ranges {
		encoded, _ := json.Marshal(r)
		pieces = append(pieces, encoded)
	}
	return pieces, nil
}

// errEnough says that no more batches are wanted.
var errEnough = errors.New("enough was read")

func (s *scan) Read(ctx context.Context, f format.File, piece format.Piece) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var r blocks.Range
		err := json.Unmarshal(piece, &r)
		if err == nil && (f.Size > 0 || f.Pipe) {
			to := s.sinks.Get().(sink)
			defer s.sinks.Put(to)
			err = to.read(ctx, f, r, func(batch arrow.RecordBatch) error {
				if !yield(batch, nil) {
					return errEnough
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}
