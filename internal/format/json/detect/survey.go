package detect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// A Survey is detection under way. Its ranges may be read in any order and more than once, by itself or by
// the witnesses of a scan, and it finds the same.
type Survey struct {
	req   Request
	tasks []task
	// numbers has the place of each in tasks.
	numbers map[taskKey]int

	mu  sync.Mutex
	row *shape
	// isFinishing says that the tasks are no longer for witnesses to do.
	isFinishing bool
}

type taskKey struct {
	path string
	from int64
}

type task struct {
	number int
	file   format.File
	blocks.Range

	done bool
	rows int64
	// err is kept here, so that the one which is reported doesn't depend on timing.
	err  error
	cuts []blocks.Range
}

// NewSurvey cuts the files into ranges.
func NewSurvey(ctx context.Context, req Request) (*Survey, error) {
	s := &Survey{req: req, numbers: map[taskKey]int{}, row: &shape{members: map[string]*shape{}}}
	for _, f := range req.Files {
		ranges, err := req.Spec.Split(ctx, f)
		if err != nil {
			return nil, err
		}
		for _, r := range ranges {
			s.numbers[taskKey{f.Path, r.From}] = len(s.tasks)
			s.tasks = append(s.tasks, task{number: len(s.tasks), file: f, Range: r})
		}
	}
	return s, nil
}

// IsEven reports whether the files could be cut into ranges of the usual size without being read.
func (s *Survey) IsEven() bool {
	return !slices.ContainsFunc(s.tasks, func(t task) bool { return t.To == 0 && t.file.Size > s.req.Spec.RangeSize })
}

var errSampled = errors.New("one block is enough")

// Sample reads a few blocks: the first, the last and some between. The finding's Rows are an estimate.
func (s *Survey) Sample(ctx context.Context) (*Finding, error) {
	const mostGaps = 16
	last := len(s.tasks) - 1
	var samples []task
	for i, gaps := 0, min(last, mostGaps); i <= gaps; i++ {
		t := s.tasks[i*last/max(gaps, 1)]
		if t.number == last {
			t.From = max(t.From, t.To-int64(s.req.Spec.BlockSize))
		}
		samples = append(samples, t)
	}
	var rows int64
	var size atomic.Int64
	found := s.run(samples, s.req.Spec.NewReader, func(by *surveyor, t *task) error {
		err := by.read(ctx, t, func() error {
			if size.Add(int64(by.reader.Size)); t.rows > 0 {
				return errSampled
			}
			return nil
		})
		if errors.Is(err, errSampled) {
			return nil
		}
		return err
	})
	for _, t := range samples {
		if rows += t.rows; t.err != nil {
			return nil, t.err
		}
	}
	if s.req.Use != nil && found.HasNumbered {
		s.useAll()
		return s.Sample(ctx)
	}
	found.Rows = int64(float64(rows) * float64(format.TotalSize(s.req.Files)) / float64(size.Load()+1))
	return found, nil
}

// useAll starts again with every column, for numbered names depend on the order of all the keys.
func (s *Survey) useAll() { s.req.Use, s.row = nil, &shape{members: map[string]*shape{}} }

// Finish reads the ranges that no witness has. It is called once.
func (s *Survey) Finish(ctx context.Context) (*Finding, error) {
	s.mu.Lock()
	s.isFinishing = true
	left := slices.DeleteFunc(slices.Clone(s.tasks), func(t task) bool { return t.done })
	s.mu.Unlock()

	newReader := s.req.Spec.NewReader
	if s.req.Keep {
		newReader = s.req.Spec.NewKeeper
	}
	found := s.run(left, newReader, func(by *surveyor, t *task) error { return by.read(ctx, t, func() error { return nil }) })
	for _, t := range slices.Concat(s.tasks, left) {
		if found.Rows += t.rows; t.err != nil {
			return nil, t.err
		} else if len(t.cuts) > 1 {
			found.Ranges[t.file.Path] = t.cuts
		}
	}
	if req := s.req; req.Use != nil && found.HasNumbered {
		req.Use = nil
		return Columns(ctx, req)
	}
	return found, nil
}

// run does tasks on several threads until one fails, and returns all that has been found by then.
func (s *Survey) run(tasks []task, newReader func(tape.Guide) *blocks.Reader, do func(*surveyor, *task) error) *Finding {
	surveyors := make([]*surveyor, min(max(s.req.Threads, 1), len(tasks)))
	var next atomic.Int64
	var group sync.WaitGroup
	for i := range surveyors {
		group.Go(func() {
			surveyors[i] = newSurveyor(&s.req, nil, newReader)
			for n := next.Add(1) - 1; n < int64(len(tasks)); n = next.Add(1) - 1 {
				if tasks[n].err = do(surveyors[i], &tasks[n]); tasks[n].err != nil {
					next.Store(int64(len(tasks)))
				}
			}
		})
	}
	group.Wait()
	return s.add(surveyors...)
}

// add takes in what some surveyors have seen, and returns all that has been found so far.
func (s *Survey) add(surveyors ...*surveyor) *Finding {
	s.mu.Lock()
	for _, by := range surveyors {
		s.row, by.hasNews, by.hasNewKeys = merge(s.row, by.row), false, false
	}
	row := merge(nil, s.row)
	s.mu.Unlock()
	keys := row.keys()
	return &Finding{
		Fields: row.fields(keys, &s.req), HasBroken: row.kinds&(1<<tape.Broken) != 0, HasNumbered: !slices.Equal(keys, names(keys)),
		Ranges: map[string][]blocks.Range{}, row: row,
	}
}

// Awaits reports whether a witness may read a range.
func (s *Survey) Awaits(f format.File, span blocks.Range) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.numbers[taskKey{f.Path, span.From}]
	return ok && !s.isFinishing
}

// A Witness parses blocks for a survey and a scan at once. Each goroutine needs its own.
type Witness struct {
	// Reader holds the block, whose entries are the scan's by the time that it is visited.
	Reader *blocks.Reader
	survey *Survey
	by     *surveyor
}

// NewWitness returns one for a scan with that guide.
func (s *Survey) NewWitness(scan tape.Guide) *Witness {
	by := newSurveyor(&s.req, scan, s.req.Spec.NewReader)
	return &Witness{Reader: by.reader, survey: s, by: by}
}

// Read visits each block of a range that the survey awaits. If a block has values unlike any that the
// witness has seen, then news is all that has been found so far, and otherwise it is nil.
func (w *Witness) Read(ctx context.Context, f format.File, span blocks.Range, visit func(news *Finding) error) error {
	s := w.survey
	t := task{number: s.numbers[taskKey{f.Path, span.From}], file: f, Range: span, done: true}
	err := w.by.read(ctx, &t, func() error {
		if w.by.hasNews {
			return visit(s.add(w.by))
		}
		return visit(nil)
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.by.hasNewKeys {
		s.row, w.by.hasNewKeys = merge(s.row, w.by.row), false
	}
	if !s.isFinishing {
		s.tasks[t.number] = t
	}
	return nil
}
