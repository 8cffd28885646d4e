// Package filetable makes a table of files, whatever their format and store.
//
// It lists the files once for each statement (package listing), gives their key=value folders and
// their paths as columns, skips those that filters rule out, and commits writes (package commit).
// What is in the files is the business of package format.
package filetable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/internal/filetable/commit"
	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A Source opens the tables of one format.
type Source struct {
	Format format.Format
	// Stdin is the file named "-". If it is nil, there is no such file.
	Stdin io.Reader
	// DuckDB is needed only by a format whose tables are a [format.SQLReader].
	DuckDB format.DuckDB
}

var (
	_ scan.FileSource  = (*Source)(nil)
	_ scan.QueryOpener = (*Source)(nil)
)

func (s *Source) Claims(path string) bool { return s.Format.Claims(path) }

func (s *Source) Open(ctx context.Context, req source.Request) (source.Table, error) {
	return s.OpenForQuery(ctx, req, scan.Query{})
}

func (s *Source) OpenForQuery(ctx context.Context, req source.Request, q scan.Query) (source.Table, error) {
	t := &table{source: s, req: req.WithDefaults()}
	t.reads = func() []source.Table { return []source.Table{t} }
	t.stores = &store.Set{TempDirectory: t.req.Settings.Get(store.TempOption)}
	if refuted := tableOf(q.Refuted); refuted != nil {
		t.stores, refuted.stores = refuted.stores, t.stores // with what they have fetched
		t.stores.Expect(store.SureRereading)
	}
	t.list = sync.OnceValues(func() (*listing.Listing, error) { return t.search(context.WithoutCancel(ctx), listing.Search{}) })
	if err := t.declareFromFirst(ctx); err != nil {
		_ = t.stores.Close() // it was only read
		return nil, err
	}
	var err error
	// A statement that only appends has no need of a listing, and in a bucket one may need only a part.
	if t.summary = summaryOf(ctx, t.req); t.summary != nil {
		t.keys = listing.ColumnsOf(t.req.Schema, t.summary.Keys)
	} else if t.req.Schema != nil && isRemote(t.req) {
		err = t.glance(ctx)
	} else if !t.listKept(ctx, q) {
		err = t.listNow(ctx)
	}
	if err == nil {
		if err = t.openFormat(ctx, q); err != nil {
			err = cmp.Or(t.verify(), err)
		}
	}
	// Finding the columns takes time, in which current_date may have moved on.
	if err == nil && t.foreseen != nil && !slices.EqualFunc(t.foreseen, q.Filters(t.keys), source.Filter.Equal) {
		_ = t.Close() // it was only read
		return s.OpenForQuery(ctx, req, scan.Query{Use: q.Use})
	}
	if err != nil {
		_ = t.stores.Close() // it was only read
		return nil, err
	}
	if t.Confirmer() != nil {
		t.stores.Expect(store.RareRereading)
	} else {
		t.stores.Expect(store.NoRereading)
	}
	return t.readable(), nil
}

func (t *table) openFormat(ctx context.Context, q scan.Query) (err error) {
	files := func() []format.File { return t.filesOf(t.known().Files) }
	req := format.Request{Request: t.req, Files: files, Keys: t.keys, Query: q, Remote: t.stores.HasRemote()}
	if refuted := tableOf(q.Refuted); refuted != nil {
		req.Earlier = refuted.format
	}
	if t.format, err = t.source.Format.Open(ctx, req); err == nil {
		t.setSchema()
	}
	return err
}

// readable returns the table with the methods that its format's way of reading needs.
func (t *table) readable() source.Table {
	if reader, ok := t.format.(format.SQLReader); ok {
		return sqlTable{t, reader}
	}
	return t
}

// summaryOf returns what the last commit noted of a table's folder, if that is all that opening needs.
func summaryOf(ctx context.Context, req source.Request) *commit.Summary {
	selector, err := listing.NewSelector(req, req.Location)
	if req.Schema == nil || err != nil || selector.Filters() || selector.Recursive {
		return nil
	}
	folder, err := writableFolder(ctx, req)
	if err != nil {
		return nil
	}
	summary := folder.Summary()
	if summary == nil || len(req.PartitionBy) > 0 && !slices.EqualFunc(req.PartitionBy, summary.Keys, strings.EqualFold) {
		return nil
	}
	return summary
}

// listNow leaves a missing path for a scan to report if the columns are declared, since a write makes it.
func (t *table) listNow(ctx context.Context) error {
	listed, err := t.search(ctx, listing.Search{})
	t.list = func() (*listing.Listing, error) { return listed, err }
	switch {
	case err != nil && (t.req.Schema == nil || !errors.Is(err, listing.ErrMissing)):
		return err
	case t.req.Schema == nil && len(listed.Files) == 0:
		paths, _ := listing.Paths(t.req.Options)
		return fmt.Errorf("%s has no files to find the columns in: give a column list", strings.Join(paths, ", "))
	}
	t.keys = listed.Columns
	return nil
}

// search lists, but for the path of standard input, and for what archives hold of other formats.
func (t *table) search(ctx context.Context, how listing.Search) (*listing.Listing, error) {
	s, req := t.source, t.req
	how.Stores = t.stores
	if paths, err := listing.Paths(req.Options); err != nil || len(paths) != 1 || paths[0] != format.Stdin {
		listed, err := how.List(ctx, req)
		if err == nil {
			if others := listed.KeepMembers(s.Claims); len(others) > 0 {
				req.Warnf("skipped %s of another format, such as %s", english.Plural(len(others), "file", ""), others[0])
			}
		}
		return listed, err
	}
	if s.Stdin == nil || req.Distributed {
		return nil, errors.New("standard input ('-') can't be read here: name a file")
	}
	return &listing.Listing{Files: []listing.File{{Path: format.Stdin, Info: store.Info{Pipe: true}}}}, nil
}

// Close frees what the format has kept for later statements.
func (s *Source) Close() error { return scan.Close(s.Format) }

// Rejects returns the source that lists the bad records of what a format would read.
func Rejects(of format.Rejecter, stdin io.Reader) scan.Diagnostic {
	return rejects{&Source{Format: of.Rejects(), Stdin: stdin}}
}

type rejects struct{ files *Source }

func (rejects) IsDiagnostic() {}

// Open leaves out the keys and _file, which a list of records has no use for.
func (r rejects) Open(ctx context.Context, req source.Request) (source.Table, error) {
	req.Schema, req.Options = nil, maps.Clone(req.Options)
	// Its own columns aren't those of the files, so they can't be declared.
	maps.DeleteFunc(req.Options, func(key, _ string) bool { return strings.EqualFold(key, "columnsFrom") })
	opened, err := r.files.Open(ctx, req)
	if t, ok := opened.(*table); ok {
		t.schema, t.constants, t.listed().Columns = arrow.NewSchema(t.format.Fields(), nil), nil, nil
	}
	return opened, err
}
