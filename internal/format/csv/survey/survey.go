// Package survey reads as much of a table's files as detection needs, on several cores, and remembers
// what it found.
package survey

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
)

const (
	// Detection reads all of an input up to DetectionLimit, and a quarter as much of a larger one. A
	// driver that plans for other processes reads far less.
	DetectionLimit            = 1 << 30
	distributedDetectionLimit = 16 << 20
	// sampleSize is that of one sample, and the least that is read of any file.
	sampleSize = 256 << 10
	// An archive from this size up is kept unpacked for the scan.
	worthKeeping = 4 << 20
)

// A Finding is what detection found in one file.
type Finding struct {
	Layout  *detect.Layout
	Names   []string
	Profile detect.Profile
	// Encoding is the file's, unless that is UTF-8.
	Encoding string
	// Whole says that every record was looked at. Size is the text's, as far as is known.
	Whole bool
	Size  int64

	budget budget
	// unchecked are the columns that were of no use to a query.
	unchecked []string
}

// A budget is what decides how much of a file is read: the limit, and the size of all the table's files.
type budget struct{ limit, total int64 }

// A Table is what a survey needs of a table.
type Table struct {
	format.Request
	Options *options.Options
	Menus   *detect.Menus
	Use     scan.ColumnUse
	Cache   *Cache
	// Limit is the size of the largest input that is read whole.
	Limit int64
	// WillReadAll says that all of the input will be read, whether now or to confirm a sample.
	WillReadAll bool
	Open        func(context.Context, format.File) (*input.Input, error)
	// Sniff is told whether the file has been seen to escape quotes with a backslash.
	Sniff func(in *input.Input, f format.File, escaped bool) (*detect.Layout, error)
	// Ignores reports whether a file that failed so is passed over.
	Ignores func(error) bool
	// Keep is given the text of an archive that was unpacked whole.
	Keep func(path string, text *Unpacked)
}

type surveyor struct {
	Table
	checkers sync.Pool
	budget
	// share is the part of each file to read. streamed counts the bytes read of those that can't seek.
	share    float64
	streamed atomic.Int64
	key      string
	// waiting is how many samples of one file are waited for at once.
	waiting int
}

func newSurveyor(t Table, files []format.File) *surveyor {
	s := &surveyor{Table: t, budget: budget{t.Limit, format.TotalSize(files)}, share: 1, key: t.Options.Fingerprint()}
	if t.Distributed {
		s.limit = min(s.limit, distributedDetectionLimit)
	}
	if s.total > s.limit {
		s.share = float64(s.limit) / 4 / float64(s.total)
	}
	s.waiting = t.FilesAtOnce() / max(len(files), 1)
	return s
}

// Files returns the findings of the files, with nil for one that is ignored.
func Files(ctx context.Context, t Table, files []format.File) ([]*Finding, error) {
	s := newSurveyor(t, files)
	// Errors are kept by file, so that the one reported doesn't depend on timing.
	findings, errs := make([]*Finding, len(files)), make([]error, len(files))
	threads := max(t.Threads/len(findings), 1)
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(t.FilesAtOnce())
	for i, f := range files {
		if failed.Load() {
			break
		}
		group.Go(func() error {
			inner := threads
			if f.Size > s.total/int64(t.Threads) {
				inner = t.Threads
			}
			if findings[i], errs[i] = s.find(ctx, f, inner); t.Ignores(errs[i]) {
				findings[i], errs[i] = nil, nil
			}
			if errs[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return findings, cmp.Or(errs...)
}

func (s *surveyor) find(ctx context.Context, f format.File, threads int) (*Finding, error) {
	key, use := cacheKey(f, s.key), s.Use
	if found := s.Cache.get(key); found != nil && (found.Whole || found.budget == s.budget) {
		if !slices.ContainsFunc(found.unchecked, use.Allows) {
			return found, nil
		}
		use = nil // so that there is no third time
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.WillReadAll {
		f.ReadAhead(ctx)
	}
	found, err := s.survey(ctx, f, use, threads, false)
	if errors.Is(err, split.ErrEscaped) { // the file's start didn't show that
		if again, otherErr := s.survey(ctx, f, use, threads, true); otherErr == nil {
			found, err = again, nil
		}
	}
	if err == nil {
		s.Cache.put(key, found)
	}
	return found, err
}

func (s *surveyor) survey(ctx context.Context, f format.File, use scan.ColumnUse, threads int, escaped bool) (*Finding, error) {
	in, err := s.Open(ctx, f)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // it was only read
	l, err := s.Sniff(in, f, escaped)
	if err != nil {
		return nil, err
	}
	found := &Finding{Layout: l, Names: detect.ColumnNames(l.Header, l.Fields()), Size: max(in.Size, f.Size), budget: s.budget}
	l.Columns = found.Names
	end := l.First
	if s.Options.InferSchema != options.No && l.Width > 0 {
		found.unchecked = slices.DeleteFunc(slices.Clone(found.Names), use.Allows)
		survey := s.begin(found)
		if in.At != nil {
			end, found.Whole, err = s.readSeekable(ctx, in, l, survey, threads)
		} else {
			end, found.Whole, err = s.readStream(ctx, f, in, l, survey, threads)
		}
		if err != nil {
			return nil, err
		}
		found.Profile = survey.Profile()
	}
	s.conclude(found, in, end)
	return found, nil
}

func (s *surveyor) begin(found *Finding) *detect.Survey {
	survey, unchecked := detect.NewSurvey(s.Menus, found.Names, s.refuser(found.Layout)), found.unchecked
	for i, name := range found.Names {
		if len(unchecked) > 0 && unchecked[0] == name {
			survey.Skip(i)
			unchecked = unchecked[1:]
		}
	}
	return survey
}

// conclude adds to a finding what follows from its profile, and from the mark at which the reading ended.
func (s *surveyor) conclude(found *Finding, in *input.Input, end split.Mark) {
	l := found.Layout
	if p := found.Profile; p.EmptyRows > 0 && p.FirstEmpty > p.LastFilled && p.LastFilled > 0 && s.Options.SkipEmpty == options.Detect && !l.Written {
		l.SkipEmpty = true
	}
	if end.Legacy.Line > 0 {
		found.Encoding = "windows-1252"
	} else if in.Stored != nil && in.Stored.Encoding != nil {
		found.Encoding = in.Stored.Name
	}
}

// refuser returns what detection does with a bad record: in the strict mode, it fails as a scan would.
func (s *surveyor) refuser(l *detect.Layout) func(*index.Block, int64, *index.Fault) error {
	return func(b *index.Block, lines int64, f *index.Fault) error {
		if s.Options.Mode == options.Strict && s.Options.IsMalformed(f, l.Width, true) {
			return l.Refuse(b, lines, f)
		}
		return nil
	}
}

// checker lends a checker that has joined a survey.
func (s *surveyor) checker(survey *detect.Survey) *detect.Checker {
	c, _ := s.checkers.Get().(*detect.Checker)
	if c == nil {
		c = detect.NewChecker()
	}
	return c.Join(survey)
}

// readSeekable reads a file's start in proven parts. If that isn't all, it adds samples of the rest.
func (s *surveyor) readSeekable(ctx context.Context, in *input.Input, l *detect.Layout, survey *detect.Survey, threads int) (split.Mark, bool, error) {
	text, size := split.Text{ReaderAt: in.At, Size: in.Size}, s.Options.PartitionSize
	sample := min(sampleSize, max(s.limit/64, 1))
	share := s.share
	if in.Size > s.limit {
		share = min(share, float64(s.limit)/4/float64(in.Size))
	}
	start, samples := in.Size, 0
	if budget := max(int64(share*float64(in.Size)), 2*sample); budget < in.Size-l.First.Offset && share < 1 {
		start, samples = l.First.Offset+budget/2, int(budget/2/sample)
		size, threads = min(size, start), max(threads, s.waiting)
	}
	chain, parts := split.NewChain(&l.Spec, l.First, size), split.Parts(start, size)

	errs := make([]error, parts+samples)
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(threads, len(errs)) {
		workers.Go(func() {
			c := s.checker(survey)
			defer s.checkers.Put(c)
			for !failed.Load() {
				i := int(next.Add(1) - 1)
				switch {
				case i >= len(errs):
					return
				case i < parts:
					errs[i] = chain.Read(ctx, text, i, c.Join(survey))
				default:
					rest := in.Size - int64(parts)*size
					end := in.Size - rest/int64(samples)*int64(len(errs)-1-i)
					errs[i] = split.Sample(ctx, &l.Spec, text, max(end-sample, int64(parts)*size), end, c.Join(survey))
				}
				failed.CompareAndSwap(false, errs[i] != nil)
			}
		})
	}
	workers.Wait()
	return chain.End(), int64(parts)*size >= in.Size, cmp.Or(errs...)
}

func (s *surveyor) readStream(ctx context.Context, f format.File, in *input.Input, l *detect.Layout, survey *detect.Survey, threads int) (split.Mark, bool, error) {
	visitors := make([]split.Visitor, threads)
	for i := range visitors {
		c := s.checker(survey)
		defer s.checkers.Put(c)
		visitors[i] = c
	}
	var u *Unpacked
	var keep func([]byte, int64)
	if f.Size >= worthKeeping && !s.Distributed {
		// Without room for it, the scan unpacks the file again.
		if file, err := store.PrivateFile(s.Options.TempDirectory); err == nil {
			u = &Unpacked{File: file}
			keep = u.keep
		}
	}
	budgeted := func(ctx context.Context, offset int64) io.Reader {
		return &budgetedReader{Reader: in.Stream(ctx, offset), surveyor: s}
	}
	end, err := split.Stream(ctx, &l.Spec, budgeted, l.First, ChunkSize(s.Options.PartitionSize), visitors, keep)
	if u != nil && err == nil && !u.failed.Load() {
		u.Size = end.Offset
		s.Keep(f.Path, u)
	} else if u != nil {
		_ = u.Close() // nothing needs it
	}
	if errors.Is(err, errBudgetSpent) {
		return l.First, false, nil
	}
	return end, true, err
}

// ChunkSize is how much of a stream one core parses at a time.
func ChunkSize(partitionSize int64) int { return int(max(partitionSize/2, 1)) }

var errBudgetSpent = errors.New("detection has read enough")

// A budgetedReader ends once it has given a sample, if the table's streams have given the limit.
type budgetedReader struct {
	io.Reader
	surveyor *surveyor
	given    int64
}

func (r *budgetedReader) Read(p []byte) (int, error) {
	if r.given >= min(sampleSize, r.surveyor.limit) && r.surveyor.streamed.Load() > r.surveyor.limit {
		return 0, errBudgetSpent
	}
	n, err := r.Reader.Read(p)
	r.given += int64(n)
	r.surveyor.streamed.Add(int64(n))
	return n, err
}

// An Unpacked holds an archive's records at their offsets, so that it is unpacked only once.
type Unpacked struct {
	*os.File
	Size   int64
	failed atomic.Bool
}

func (u *Unpacked) keep(piece []byte, offset int64) {
	if u.failed.Load() {
		return
	}
	if _, err := u.WriteAt(piece, offset); err != nil {
		u.failed.Store(true)
	}
}
