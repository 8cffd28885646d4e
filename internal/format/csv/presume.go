package csv

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/csv/survey"
	"github.com/sluice/sluice/internal/format/input"
)

// A presumption is what a table needs that has been opened from a sample. It is confirmed by opening the
// table as usual, which reads nothing if a scan has left the findings of the whole files in the cache.
type presumption struct {
	usual format.Request
	// witnessed says that a scan has been given the job of a witness. unread counts the files that it has left.
	witnessed atomic.Bool
	unread    atomic.Int64
	// witnesses are those of the files that it has begun. The table's mutex guards them.
	witnesses []*survey.Witness

	once   sync.Once
	stands bool
}

// presume returns nil unless a sample spares a pass over the files. It leaves errors to the usual way.
func (c *Format) presume(ctx context.Context, req format.Request) *table {
	if !req.MayPresume || req.Schema != nil {
		return nil
	}
	limit, files := c.limitOnDetection(), req.Files()
	total, sample := format.TotalSize(files), limit/128
	if total > limit || total < 2*sample || total < int64(len(files))*sample/2 || slices.ContainsFunc(files, cannotSeek) {
		return nil
	}
	quiet := req
	quiet.Log = nil
	t, err := c.openWithin(ctx, quiet, sample)
	if err != nil {
		return nil
	}
	t.req.Log, t.presumption = req.Log, &presumption{usual: req}
	clear(t.warnings)
	for _, found := range t.findings {
		if !found.Whole {
			t.presumption.unread.Add(1)
		}
	}
	if t.presumption.unread.Load() == 0 {
		return nil // the cache knew them all
	}
	return t
}

func (t *table) Confirmer() func(context.Context) bool {
	if t.presumption == nil {
		return nil
	}
	return t.confirm
}

func (t *table) confirm(ctx context.Context) bool {
	p := t.presumption
	p.once.Do(func() {
		t.mu.Lock()
		begun := p.witnesses
		t.mu.Unlock()
		for _, w := range begun {
			if w.Finish(ctx) != nil {
				break // opening the table says why
			}
		}
		var warnings bytes.Buffer
		p.usual.Log = &warnings
		usual, err := t.src.open(ctx, p.usual)
		if err != nil {
			return
		}
		defer func() { _ = usual.Close() }() // it was only read
		p.stands = slices.EqualFunc(t.marked, usual.marked, arrow.Field.Equal) && maps.Equal(t.detected, usual.detected) &&
			maps.EqualFunc(t.findings, usual.findings, func(a, b *survey.Finding) bool {
				return a.Layout.Dialect == b.Layout.Dialect && a.Layout.SkipEmpty == b.Layout.SkipEmpty
			})
		if p.stands && t.req.Log != nil {
			_, _ = warnings.WriteTo(t.req.Log) // a log that can't be written fails no statement
		}
	})
	return p.stands
}

// becomesWitness reports whether a new scan is the one to survey the files.
func (t *table) becomesWitness() bool {
	return t.presumption != nil && !t.presumption.witnessed.Swap(true)
}

// witnessOf returns nil unless the scan finds the records of a file just as detection would.
func (s *scan) witnessOf(f *openFile, pieces int) *survey.Witness {
	found := s.findings[f.Path]
	if !s.isWitness || found == nil || f.Width != found.Layout.Width || f.Spare != found.Layout.Spare {
		return nil
	}
	w := survey.NewWitness(s.surveyed, f.File, found, f.chain, pieces)
	if w != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.presumption.witnesses = append(s.presumption.witnesses, w)
	}
	return w
}

var errPresumed = errors.New("the types of a sample don't fit the whole input")

// witness reads a piece, and after the last of all spares the query any more work on wrong types.
func (s *scan) witness(ctx context.Context, f *openFile, in *input.Input, p piece, to split.Visitor) error {
	whole, err := f.witness.Read(ctx, in, p.Index, to)
	if whole && s.presumption.unread.Add(-1) == 0 && !s.confirm(context.WithoutCancel(ctx)) {
		return errPresumed
	}
	return err
}
