package json

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/json/detect"
	pushdown "github.com/sluice/sluice/internal/scan"
)

// A presumption is what a table needs whose columns are those of a sample. Its scan carries the survey on, and
// confirming it reads whatever the scan hasn't.
type presumption struct {
	survey *detect.Survey
	files  []format.File
	use    pushdown.ColumnUse

	isScanned atomic.Bool
	// outcome changes once, since a witness may weigh part of the files after the whole has been.
	outcome atomic.Int32
	once    sync.Once
	// whole is the finding of all the files, once they have been read with no error.
	whole *detect.Finding
}

// The outcomes.
const (
	undecided = iota
	refuted
	confirmed
)

var errPresumed = errors.New("the columns of a sample don't fit the whole input")

// presume reports whether it took the columns from a sample. It leaves errors to the usual way. It leaves
// to that also a large file that can't be cut blindly, since one thread would have to convert all of it.
func (t *table) presume(ctx context.Context, req detect.Request) bool {
	const fewRanges = 2
	if !t.req.MayPresume || format.TotalSize(req.Files) <= fewRanges*t.spec.RangeSize ||
		slices.ContainsFunc(req.Files, func(f format.File) bool { return f.Serial || f.Pipe }) {
		return false
	}
	survey, err := detect.NewSurvey(ctx, req)
	if err != nil || !survey.IsEven() {
		return false
	}
	if t.found, err = survey.Sample(ctx); err != nil {
		return false
	}
	if t.presumption = (&presumption{survey: survey, files: req.Files}); !t.found.HasNumbered {
		t.presumption.use = req.Use
	}
	return true
}

// weigh refutes the presumption if the query could tell the table from that of a fuller finding. Until it
// has a scan it may be about to fail, with a message that lists the columns which it doesn't use.
func (t *table) weigh(found *detect.Finding) {
	p := t.presumption
	used := func(fields []arrow.Field) []arrow.Field {
		return slices.DeleteFunc(fields, func(f arrow.Field) bool { return p.isScanned.Load() && !p.use.Allows(f.Name) })
	}
	if found.HasNumbered != t.found.HasNumbered ||
		!slices.EqualFunc(used(t.columnsOf(t.found)), used(t.columnsOf(found)), arrow.Field.Equal) {
		p.outcome.CompareAndSwap(undecided, refuted)
	}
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
		var err error
		if p.whole, err = p.survey.Finish(ctx); err != nil {
			p.outcome.Store(refuted)
			return
		}
		t.weigh(p.whole)
		p.outcome.CompareAndSwap(undecided, confirmed)
	})
	return p.outcome.Load() == confirmed
}

// inherit reports whether it took over the finding and the recordings of a refuted table of the same files.
func (t *table) inherit(req detect.Request) bool {
	same := func(a, b format.File) bool { return a.Path == b.Path && a.Size == b.Size && a.ModTime.Equal(b.ModTime) }
	old, ok := t.req.Earlier.(*table)
	if !ok || old.presumption.whole == nil || !slices.EqualFunc(old.presumption.files, req.Files, same) || !old.presumption.whole.Covers(req.Use) {
		return false
	}
	t.found, t.spec = old.presumption.whole, old.spec
	return true
}
