package filetable

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/sluice/sluice/internal/filetable/commit"
	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// fileColumn is the hidden column with each row's path, unless the table has another of that name.
var fileColumn = source.Hidden(arrow.Field{Name: "_file", Type: arrow.BinaryTypes.String, Nullable: true})

type table struct {
	source *Source
	req    source.Request
	// summary is nil if the files were listed when the table was opened.
	summary *commit.Summary
	// list lists the files once.
	list func() (*listing.Listing, error)
	// first, unless it is nil, has the files of the first folder, and list is then seldom needed. See glance.
	first  *listing.Listing
	stores *store.Set
	// foreseen are the query's filters on the keys, if only the folders that they keep were listed.
	foreseen []source.Filter
	// firstOptions are the options that were detected by declareFromFirst.
	firstOptions source.Options
	// keys are the columns that folders give.
	keys   []arrow.Field
	format format.Table
	schema *arrow.Schema
	// shownPath, if set, gives _file.
	shownPath func(path string) string
	// constants are the columns that are the same in all of a file's rows: the keys and _file.
	constants []arrow.Field
	// scanned says that the statement reads the listed files, and reads gives all that it has opened.
	scanned atomic.Bool
	reads   Reads
	// shared says that the format's table is another table's to close.
	shared bool

	// mayPublish is set by [AllowNewFolder].
	mayPublish bool
	// replaced, unless it is nil, makes the next write a rewrite of those files.
	replaced []listing.File
	// state, unless it is nil, changes with the next write.
	state *State
}

// listed has no files if listing failed. A scan reports why.
func (t *table) listed() *listing.Listing {
	listed, _ := t.list()
	return cmp.Or(listed, &listing.Listing{})
}

// known is a listing that has the keys, and some files if there are any, at the least cost.
func (t *table) known() *listing.Listing {
	if t.first != nil {
		return t.first
	}
	return t.listed()
}

// setSchema puts the keys after the files' columns, or where they are declared, and the hidden columns last.
func (t *table) setSchema() {
	own := t.format.Fields()
	visible := slices.IndexFunc(append(own, fileColumn), source.IsHidden)
	fields := slices.Concat(own[:visible], t.keys)
	if t.req.Schema != nil {
		places := map[string]int{}
		for i, f := range t.req.Schema.Fields() {
			places[f.Name] = i
		}
		slices.SortStableFunc(fields, func(a, b arrow.Field) int { return places[a.Name] - places[b.Name] })
	}
	t.constants = slices.Clip(t.keys)
	if format.FieldIndex(fields, fileColumn.Name) < 0 {
		fields, t.constants = append(fields, fileColumn), append(t.constants, fileColumn)
	}
	t.schema = arrow.NewSchema(append(fields, own[visible:]...), nil)
}

func (t *table) isConstant(name string) bool {
	return slices.ContainsFunc(t.constants, func(f arrow.Field) bool { return f.Name == name })
}

func (t *table) HiddenColumnsYield() bool {
	_, isSQL := t.format.(format.SQLReader)
	yielder, ok := t.format.(scan.Yielder)
	return isSQL || ok && yielder.HiddenColumnsYield()
}

func (t *table) HidePaths(shown func(string) string) { t.shownPath = shown }

// constant returns what one of the constants is in a file.
func (t *table) constant(path string, column arrow.Field) (scalar.Scalar, error) {
	if isPath(column) {
		if t.shownPath != nil {
			path = t.shownPath(path)
		}
		return scalar.NewStringScalar(validPath(path)), nil
	}
	return t.known().Value(path, column)
}

func isPath(constant arrow.Field) bool {
	return source.IsHidden(constant) || constant.Name == PathColumn
}

func validPath(path string) string { return strings.ToValidUTF8(path, "\ufffd") }

// fileOf shows a listed file to the format.
func (t *table) fileOf(f listing.File) format.File {
	file := format.File{Path: f.Path, Size: f.Size, ModTime: f.ModTime, Pipe: f.Pipe, Serial: f.Archive != nil, Remote: f.IsRemote() && f.Archive == nil, Open: f.Open}
	if f.Path == format.Stdin {
		file.Open = func(context.Context) (store.File, error) { return pipe{Reader: t.source.Stdin}, nil }
	} else if store.IsLocal(f.Path) && !file.Serial {
		file.Local = f.Location
	}
	return file
}

func (t *table) filesOf(listed []listing.File) []format.File {
	files := make([]format.File, len(listed))
	for i, f := range listed {
		files[i] = t.fileOf(f)
	}
	return files
}

// A pipe is standard input as a file that can only be read in order.
type pipe struct {
	io.Reader
	io.ReaderAt
}

func (pipe) Close() error { return nil }

// verify fails if any file is no longer as it was listed.
func (t *table) verify() error {
	for _, f := range t.known().Files {
		if f.Pipe {
			continue
		}
		if err := f.Verify(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) Schema() *arrow.Schema { return t.schema }

func (t *table) Close() error {
	if t.shared {
		return nil
	}
	return errors.Join(scan.Close(t.format), t.stores.Close())
}

// Concurrency is high for remote files, which are mostly waited for.
func (t *table) Concurrency() int {
	if t.stores.HasRemote() {
		return store.Waiting
	}
	return 0
}

func (t *table) Bytes() int64 {
	if t.first != nil {
		return 0
	}
	return format.TotalSize(t.filesOf(t.listed().Files))
}

func (t *table) IsSmall() bool {
	const mostFiles, mostBytes = 8, 4 << 20
	if t.stores.HasRemote() || len(t.keys) > 0 || t.first != nil {
		return false
	}
	files := t.filesOf(t.listed().Files)
	return len(files) <= mostFiles && format.TotalSize(files) <= mostBytes && !slices.ContainsFunc(files, func(f format.File) bool { return f.Pipe })
}

// Stating returns the schema for a table whose user has now given options that may have been detected.
func Stating(t source.Table, keys []string) *arrow.Schema {
	files := tableOf(t)
	if detector, ok := files.format.(format.Restater); ok {
		detector.Stating(keys)
		files.setSchema()
	}
	return files.schema
}

func (t *table) DetectedOptions() source.Options {
	if t.firstOptions != nil {
		return maps.Clone(t.firstOptions)
	}
	return scan.DetectedOptions(t.format)
}

func (t *table) Confirmer() func(context.Context) bool {
	presumer, ok := t.format.(scan.Presumer)
	if !ok || presumer.Confirmer() == nil {
		return nil
	}
	return func(ctx context.Context) bool {
		t.stores.Expect(store.SureRereading) // of what the scan has yet to read
		stands := presumer.Confirmer()(ctx)
		if stands {
			t.stores.Expect(store.NoRereading)
		}
		return stands
	}
}

func (t *table) EstimateRows() (int64, bool) {
	if estimator, ok := t.format.(source.Estimator); ok && t.first == nil {
		return estimator.EstimateRows()
	}
	return 0, false
}

// tableOf returns nil for a table of another source.
func tableOf(t source.Table) *table {
	if t, ok := t.(sqlTable); ok {
		return t.table
	}
	files, _ := t.(*table)
	return files
}

// HasFiles reports whether a table that a [Source] opened has any files but those of the writes with
// these IDs.
func HasFiles(t source.Table, writes ...string) bool {
	files := tableOf(t)
	return files != nil && slices.ContainsFunc(files.known().Files, func(f listing.File) bool {
		return !slices.ContainsFunc(writes, func(id string) bool { return isOf(f, id) })
	})
}
