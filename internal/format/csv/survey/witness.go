package survey

import (
	"context"
	"sync"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/input"
	"github.com/sluice/sluice/internal/format/csv/split"
)

// A Witness surveys a whole file from the blocks that a scan reads anyway. It leaves its finding in the
// cache, where [Files] finds it.
type Witness struct {
	*surveyor
	file   format.File
	found  Finding
	survey *detect.Survey

	mu      sync.Mutex
	claimed map[int]bool
	read    int
}

// NewWitness goes on from the finding of a sample. It returns nil if a scan by that one's layout wouldn't see every record.
func NewWitness(t Table, f format.File, sampled *Finding) *Witness {
	if sampled.Whole || sampled.Layout.SkipEmpty {
		return nil
	}
	w := &Witness{surveyor: newSurveyor(t, nil), file: f, claimed: map[int]bool{}}
	w.found = Finding{Layout: new(*sampled.Layout), Names: sampled.Names, Size: sampled.Size, Whole: true, unchecked: sampled.unchecked}
	w.survey = w.begin(&w.found)
	return w
}

// Read is chain.Read for one of count parts, and reports whether the whole file has now been surveyed.
func (w *Witness) Read(ctx context.Context, chain *split.Chain, in *input.Input, part, count int, v split.Visitor) (whole bool, err error) {
	text := split.Text{ReaderAt: in.At, Size: in.Size}
	w.mu.Lock()
	again := w.claimed[part]
	w.claimed[part] = true
	w.mu.Unlock()
	if again {
		return false, chain.Read(ctx, text, part, v)
	}
	c := w.checker(w.survey)
	defer w.checkers.Put(c)
	if err := chain.Read(ctx, text, part, beside{v, c}); err != nil {
		return false, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.read++; w.read < count {
		return false, nil
	}
	w.found.Profile = w.survey.Profile()
	w.conclude(&w.found, in, chain.End())
	w.Cache.put(cacheKey(w.file, w.key), &w.found)
	return true, nil
}

// beside shows a checker what a visitor sees.
type beside struct {
	split.Visitor
	checker *detect.Checker
}

func (b beside) Visit(in convert.Input, lines int64) error {
	if err := b.checker.Visit(in, lines); err != nil {
		return err
	}
	return b.Visitor.Visit(in, lines)
}

func (b beside) Flush(lines int64) error {
	if err := b.checker.Flush(lines); err != nil {
		return err
	}
	return b.Visitor.Flush(lines)
}

func (b beside) Reset() {
	b.checker.Reset()
	b.Visitor.Reset()
}
