package csv

import (
	"context"
	"io"
	"iter"
	"maps"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/csvtest"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

type countedText struct {
	io.ReaderAt
	read *atomic.Int64
}

func (c countedText) ReadAt(p []byte, at int64) (int, error) {
	c.read.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, at)
}

func (countedText) Close() error { return nil }

func TestAScanFindsWhatDetectionDoesWithNoSecondPass(t *testing.T) {
	stood := 0
	const seeds = 40
	for seed := range seeds {
		r := csvtest.Seeded(seed)
		usual := strings.Repeat("1,2020-01-02,\"a\nb"+strings.Repeat("c", 200)+"\",\n", 1500+r.IntN(500))
		odd := csvtest.Pick(r, "", "", "2,2021-03-04,d,\n", "1.5,2020-01-02,a,\n", "1,NA,a,\n", "1,2020-01-02,a,7\n", "1,2020-01-02,caf\xe9,\n", ",,,\n")
		text := "n,day,note,spare\n" + usual + odd + usual + usual + csvtest.Pick(r, "", "", ",,,\n")

		var read atomic.Int64
		file := format.File{Path: "a.csv", Local: "a.csv", Size: int64(len(text)), Open: func(context.Context) (store.File, error) {
			return countedText{strings.NewReader(text), &read}, nil
		}}
		req := format.Request{
			Request: source.Request{Threads: 1 + seed%2*3, Settings: source.Options{"sluice.csv.partitionSize": "256KiB"}}.WithDefaults(),
			Files:   func() []format.File { return []format.File{file} },
		}
		want, err := New().open(t.Context(), req)
		must(t, err)
		once := read.Swap(0)

		c := &Format{detectionLimit: 16 << 20}
		req.MayPresume = true
		presumed := c.presume(t.Context(), req)
		sampled := read.Swap(0)
		if presumed == nil || sampled > once/2 {
			t.Fatalf("seed %d: the sample took %d bytes of %d", seed, sampled, once)
		}
		s, err := presumed.NewScan(format.ScanRequest{Files: req.Files(), Columns: arrow.NewSchema(nil, nil), Limit: pushdown.NoLimit})
		must(t, err)
		pieces, err := s.Split(t.Context(), file)
		must(t, err)
		order := r.Perm(len(pieces))
		if seed%3 == 0 { // its rows leave early
			order = order[:len(pieces)/2]
		}
		for _, i := range order {
			for batch, err := range s.Read(t.Context(), file, pieces[i]) {
				if err == nil { // the last piece fails if the presumption does
					batch.Release()
				}
			}
		}
		// This piece is held up while it hands on a batch.
		next, stop := iter.Pull2(s.Read(t.Context(), file, pieces[r.IntN(len(pieces))]))
		if batch, _, _ := next(); batch != nil {
			batch.Release()
		}
		read.Store(0)
		stands := presumed.confirm(t.Context())
		left := int64(len(pieces) - len(order))
		// Of several threads, one may read a piece only to prove where the next starts.
		if req.Threads == 1 && read.Load() > left*(280<<10) && !presumed.findings[file.Path].Layout.SkipEmpty {
			t.Errorf("seed %d: confirming read %d bytes for %d pieces", seed, read.Load(), left)
		}
		stop()
		got, err := c.open(t.Context(), req)
		must(t, err)
		a, b := got.findings[file.Path].Profile, want.findings[file.Path].Profile
		if !reflect.DeepEqual(got.marked, want.marked) || !maps.Equal(got.detected, want.detected) || a.Rows != b.Rows || a.EmptyRows != b.EmptyRows {
			t.Errorf("seed %d: the scan found %v %v, and detection %v %v", seed, got.marked, got.detected, want.marked, want.detected)
		}
		if stands != (reflect.DeepEqual(presumed.marked, want.marked) && maps.Equal(presumed.detected, want.detected)) {
			t.Errorf("seed %d: stands is %v for %v %v, where detection finds %v %v", seed, stands, presumed.marked, presumed.detected, want.marked, want.detected)
		}
		if stands {
			stood++
		}
	}
	if stood < seeds/5 || stood > seeds*4/5 {
		t.Errorf("%d of %d presumptions stood, which proves little", stood, seeds)
	}
}
