package format_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv"
	"github.com/sluice/sluice/internal/format/json"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

const packedRows = 50_000

// eachTextFormat gives a gzip file that is large enough to be kept after detection.
func eachTextFormat(t *testing.T, test func(t *testing.T, f format.Format, packed []byte)) {
	for name, c := range map[string]struct {
		format      format.Format
		header, row string
	}{
		"csv":  {csv.New(), "n,s\n", "%d,x%0100[1]d\n"},
		"json": {json.New(), "", `{"n":%d,"s":"x%0100[1]d"}` + "\n"},
	} {
		var packed bytes.Buffer
		w := must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
		must(io.WriteString(w, c.header))
		for i := range packedRows {
			must(fmt.Fprintf(w, c.row, i))
		}
		must(0, w.Close())
		t.Run(name, func(t *testing.T) { test(t, c.format, packed.Bytes()) })
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A watchedFile tells of each read.
type watchedFile struct {
	data  []byte
	watch func(offset int64, n int)
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(f.data).ReadAt(p, offset)
	f.watch(offset, n)
	return n, err
}

func (watchedFile) Close() error { return nil }

func watched(path string, data []byte, watch func(offset int64, n int)) format.File {
	return format.File{Path: path, Size: int64(len(data)), Open: func(context.Context) (store.File, error) { return watchedFile{data, watch}, nil }}
}

// countRows scans each file on a goroutine of its own.
func countRows(t *testing.T, f format.Format, declared *arrow.Schema, limit int64, files ...format.File) int64 {
	table := must(f.Open(t.Context(), format.Request{
		Request: source.Request{Schema: declared, Threads: 2}.WithDefaults(),
		Files:   func() []format.File { return files },
		Query:   scan.Query{Use: func() scan.ColumnUse { return nil }},
	}))
	defer func() { must(0, table.(io.Closer).Close()) }()
	s := must(table.(format.Reader).NewScan(format.ScanRequest{Files: files, Columns: arrow.NewSchema(table.Fields()[:1], nil), Limit: limit}))
	var rows atomic.Int64
	var group errgroup.Group
	for _, file := range files {
		group.Go(func() error {
			for _, piece := range must(s.Split(t.Context(), file)) {
				for batch, err := range s.Read(t.Context(), file, piece) {
					if err != nil {
						return err
					}
					rows.Add(batch.NumRows())
					batch.Release()
				}
			}
			return nil
		})
	}
	must(0, group.Wait())
	return rows.Load()
}

func TestLimitInflatesOnlyTheStart(t *testing.T) {
	eachTextFormat(t, func(t *testing.T, f format.Format, packed []byte) {
		var read atomic.Int64
		file := watched("t.gz", bytes.Repeat(packed, 4), func(_ int64, n int) { read.Add(int64(n)) })
		if rows := countRows(t, f, must(source.ParseSchema("n INT, s STRING")), 5, file); rows < 5 || read.Load() > 2<<20 {
			t.Errorf("read %d of %d bytes for %d rows", read.Load(), file.Size, rows)
		}
	})
}

func TestDetectionAndScanInflateOnce(t *testing.T) {
	eachTextFormat(t, func(t *testing.T, f format.Format, packed []byte) {
		var read atomic.Int64
		file := watched("t.gz", packed, func(_ int64, n int) { read.Add(int64(n)) })
		if rows := countRows(t, f, nil, scan.NoLimit, file); rows != packedRows || read.Load() > file.Size*5/4 {
			t.Errorf("read %d bytes of a file of %d, for %d rows", read.Load(), file.Size, rows)
		}
	})
}

func TestFilesInflateAtOnce(t *testing.T) {
	eachTextFormat(t, func(t *testing.T, f format.Format, packed []byte) {
		for _, declared := range []*arrow.Schema{nil, must(source.ParseSchema("n INT, s STRING"))} {
			// Neither file gets past its middle until the other is there too.
			meeting := make(chan struct{})
			file := func(path string) format.File {
				var once sync.Once
				return watched(path, packed, func(offset int64, _ int) {
					if offset > int64(len(packed)/2) {
						once.Do(func() {
							select {
							case meeting <- struct{}{}:
							case <-meeting:
							case <-time.After(time.Minute):
								t.Errorf("%s was read alone", path)
							}
						})
					}
				})
			}
			if rows := countRows(t, f, declared, scan.NoLimit, file("a.gz"), file("b.gz")); rows != 2*packedRows {
				t.Errorf("got %d rows", rows)
			}
		}
	})
}
