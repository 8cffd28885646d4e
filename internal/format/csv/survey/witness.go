package survey

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/input"
)

// A Witness surveys a whole file from the blocks that a scan reads anyway. It leaves its finding in the
// cache, where [Files] finds it.
type Witness struct {
	*surveyor
	file   format.File
	found  Finding
	survey *detect.Survey
	chain  *split.Chain

	mu       sync.Mutex
	surveyed []bool // by part
	left     int
}

// NewWitness goes on from the finding of a sample, along a scan's chain of some parts. It returns nil if a scan
// by that finding's layout wouldn't see every record.
func NewWitness(t Table, f format.File, sampled *Finding, chain *split.Chain, parts int) *Witness {
	if sampled.Whole || sampled.Layout.SkipEmpty {
		return nil
	}
	w := &Witness{surveyor: newSurveyor(t, nil), file: f, chain: chain, surveyed: make([]bool, parts), left: parts}
	w.found = Finding{Layout: new(*sampled.Layout), Names: sampled.Names, Size: sampled.Size, Whole: true, unchecked: sampled.unchecked}
	w.survey = w.begin(&w.found)
	return w
}

func (w *Witness) hasSurveyed(part int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.surveyed[part]
}

// Read is the chain's, for a visitor that may be nil. It reports whether that completed the survey.
func (w *Witness) Read(ctx context.Context, in *input.Input, part int, v split.Visitor) (whole bool, err error) {
	text := split.Text{ReaderAt: in.At, Size: in.Size}
	if w.hasSurveyed(part) {
		return false, w.chain.Read(ctx, text, part, v)
	}
	both := &beside{visitor: v, checker: w.checker(w.survey)}
	defer w.checkers.Put(both.checker)
	if err := w.chain.Read(ctx, text, part, both); err != nil {
		return false, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.surveyed[part] { // by Finish and a scan at once
		return false, nil
	}
	if err := both.checker.Flush(both.lines); err != nil {
		return false, err
	}
	w.surveyed[part] = true
	if w.left--; w.left > 0 {
		return false, nil
	}
	w.found.Profile = w.survey.Profile()
	w.conclude(&w.found, in, w.chain.End())
	w.Cache.put(cacheKey(w.file, w.key), &w.found)
	return true, nil
}

// Finish reads the parts that the scan has yet to complete. It doesn't wait for the scan, whose rows may have
// nowhere to go until then.
func (w *Witness) Finish(ctx context.Context) error {
	w.mu.Lock()
	left := w.left
	if w.mu.Unlock(); left == 0 {
		return nil
	}
	in, err := w.Open(ctx, w.file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(w.Threads)
	for part := range w.surveyed {
		if ctx.Err() == nil && !w.hasSurveyed(part) {
			readers.Go(func() error {
				_, err := w.Read(ctx, in, part, nil)
				return err
			})
		}
	}
	return readers.Wait()
}

// beside shows a checker what a visitor sees. It leaves the checker unflushed, so that a part counts whole or not at all.
type beside struct {
	visitor split.Visitor
	checker *detect.Checker
	lines   int64 // before the part
}

func (b *beside) Visit(in convert.Input, lines int64) error {
	if err := b.checker.Visit(in, lines); err != nil || b.visitor == nil {
		return err
	}
	return b.visitor.Visit(in, lines)
}

func (b *beside) Full() bool { return b.visitor != nil && b.visitor.Full() }

func (b *beside) Flush(lines int64) error {
	if b.lines = lines; b.visitor == nil {
		return nil
	}
	return b.visitor.Flush(lines)
}

func (b *beside) Reset() {
	if b.checker.Reset(); b.visitor != nil {
		b.visitor.Reset()
	}
}
