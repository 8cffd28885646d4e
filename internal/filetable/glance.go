package filetable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

func isRemote(req source.Request) bool {
	paths, _ := listing.Paths(req.Options)
	return slices.ContainsFunc(paths, store.IsRemote)
}

// glance finds the keys from the first folder that has files. If there are more folders, each scan lists
// those that its filters leave.
func (t *table) glance(ctx context.Context) error {
	first, err := t.search(ctx, listing.Search{First: true})
	if err != nil && !errors.Is(err, listing.ErrMissing) {
		return err
	}
	if t.keys = first.Columns; first.CutShort {
		t.first = first
	} else {
		t.list = func() (*listing.Listing, error) { return first, err }
	}
	return nil
}

// listKept reports whether it could make do with the folders of a bucket that the query's filters keep.
// If there are none, the first folder gives the columns. It leaves errors to a full listing.
func (t *table) listKept(ctx context.Context, q scan.Query) bool {
	if _, chosen := t.req.Options.Lookup("columnsFrom"); chosen || q.Filters == nil || t.req.Schema != nil || !isRemote(t.req) {
		return false
	}
	hasData := func(l *listing.Listing) bool {
		return slices.ContainsFunc(l.Files, func(f listing.File) bool { return f.Size > 0 })
	}
	listed, err := t.search(ctx, listing.Search{First: true})
	if err != nil || !hasData(listed) {
		return false
	}
	if first := listed; first.CutShort {
		filters := q.Filters(first.Columns)
		if filters == nil {
			return false
		}
		kept, err := t.search(ctx, listing.Search{Filters: filters, Keys: first.Columns})
		if err != nil {
			return false
		}
		if hasData(kept) {
			// The filters were made for these types. Any name can be read as text.
			holds := func(key, found arrow.Field) bool {
				return key.Equal(found) || key.Name == found.Name && key.Type.ID() == arrow.STRING
			}
			if !slices.EqualFunc(first.Columns, kept.Columns, holds) {
				return false
			}
			listed, kept.Columns = kept, first.Columns
		}
		t.foreseen = filters
	}
	t.keys, t.list = listed.Columns, func() (*listing.Listing, error) { return listed, nil }
	return true
}

// declareFromFirst declares those of the first folder that has files, if the option columnsFrom says so.
// It takes the user's word, since any other file could add a column or widen a type.
func (t *table) declareFromFirst(ctx context.Context) error {
	switch from, given := t.req.Options.Lookup("columnsFrom"); {
	case given && !strings.EqualFold(from, "all") && !strings.EqualFold(from, "first"):
		return fmt.Errorf("option columnsFrom must be 'all' or 'first', not '%s'", from)
	case !strings.EqualFold(from, "first") || t.req.Schema != nil:
		return nil
	}
	first, err := t.search(ctx, listing.Search{First: true})
	if err != nil || !first.CutShort {
		return err
	}
	sample := &table{source: t.source, req: t.req, stores: t.stores, first: first, keys: first.Columns}
	if err := sample.openFormat(ctx, scan.Query{}); err != nil {
		return err
	}
	t.req.Schema = arrow.NewSchema(slices.DeleteFunc(sample.schema.Fields(), source.IsHidden), nil)
	t.firstOptions = sample.DetectedOptions()
	t.req.Options = scan.Overlay(t.firstOptions, t.req.Options)
	return scan.Close(sample.format)
}
