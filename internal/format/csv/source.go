// Package csv is the format of CSV files. docs/csv.md gives its rules.
//
// Opening a table settles its columns (table.go), by detection if they aren't declared (discover.go, presume.go).
// A scan cuts files into pieces (scan.go), matches each file's fields with the columns (file.go),
// and turns blocks into batches (rows.go). The stages are the packages below this one: input opens a
// file, split reads it as blocks, index finds their fields, convert makes values, and filter tests them.
package csv

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/survey"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/text"
)

// A Format reads and writes CSV. It remembers what it detected, and what it read from pipes, until it
// is closed.
type Format struct {
	// blockSize and detectionLimit let tests reach with small files what takes large ones.
	blockSize      int
	detectionLimit int64

	cache survey.Cache
	pipes input.Pipes
}

// New returns the format for one engine.
func New() *Format { return &Format{} }

func (c *Format) limitOnDetection() int64 { return cmp.Or(c.detectionLimit, survey.DetectionLimit) }

// Claims is true of standard input too.
func (*Format) Claims(name string) bool {
	plain, compression := text.CutCompression(strings.ToLower(name))
	switch filepath.Ext(plain) {
	case ".csv", ".tsv", ".psv", ".tab":
		return true
	case ".txt", "":
		return compression != text.Plain || name == format.Stdin || name == "/dev/stdin" || strings.HasPrefix(name, "/dev/fd/")
	}
	return false
}

func (c *Format) Open(ctx context.Context, req format.Request) (format.Table, error) {
	if req.Use != nil {
		req.Use = sync.OnceValue(req.Use)
	}
	if t := c.presume(ctx, req); t != nil {
		return t, nil
	}
	return c.open(ctx, req)
}

// Close frees what was read from pipes.
func (c *Format) Close() error { return c.pipes.Close() }
