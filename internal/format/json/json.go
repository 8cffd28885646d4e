// Package json is the format of JSON files. docs/json.md gives its rules.
//
// Opening a table settles its columns (table.go) or presumes them (presume.go), a scan cuts files into
// ranges (scan.go), and a sink makes batches of each (rows.go). The stages are the packages below this one:
// blocks reads a file, tape parses it, detect finds its columns, and shred converts and filters their values.
package json

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/text"
)

// A Format reads and writes JSON. It keeps what it read from pipes until it is closed.
type Format struct {
	// blockSize and rangeSize let tests reach with small files what takes large ones.
	blockSize int
	rangeSize int64

	pipes    input.Pipes
	recorded blocks.Budget
}

// New returns the format for one engine.
func New() *Format { return &Format{blockSize: 128 << 10, rangeSize: 4 << 20} }

func (*Format) Claims(name string) bool {
	plain, _ := text.CutCompression(strings.ToLower(name))
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, path.Ext(plain))
}

func (j *Format) Open(ctx context.Context, req format.Request) (format.Table, error) {
	return j.open(ctx, req, false)
}

// Close frees what was read from pipes.
func (j *Format) Close() error { return j.pipes.Close() }
