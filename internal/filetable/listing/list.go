// Package listing finds a table's files in their stores, and the columns that their folders give.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/filetable/commit"
	"github.com/sluice/sluice/internal/filetable/hive"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// A Listing is a table's files at one moment.
type Listing struct {
	// Files come path by path, each path's sorted by name. An existing folder may have none.
	Files []File
	// Keys are those of the key=value folders that every file lies in, outermost first.
	Keys []string
	// Columns are those that Keys give. Where the request has a schema they are its fields, and keys
	// that it lacks are left out.
	Columns []arrow.Field
	// Foreign says that there was something besides part files and key=value folders.
	Foreign bool
	// CutShort says that a search for the First files left folders unlisted.
	CutShort bool
	// tables are the folders that it looked in, or at the key=value folders of.
	tables []commit.Folder
	// zone is the one that a TIMESTAMP in a folder's name is read in.
	zone *time.Location
}

// List finds the files that a request names. A path that doesn't exist is [ErrMissing], and comes
// with an empty listing whose Columns are those of PARTITIONED BY.
func List(ctx context.Context, req source.Request) (*Listing, error) { return Search{}.List(ctx, req) }

// A Search is a way to list that saves requests to a [store.Remote].
type Search struct {
	// Stores may be nil.
	Stores *store.Set
	// Filters rule out key=value folders, which then aren't listed. Keys are the columns that those give.
	Filters []source.Filter
	Keys    []arrow.Field
	// First ends the search at the first folder that has files.
	First bool
}

// List is like the function [List].
func (s Search) List(ctx context.Context, req source.Request) (*Listing, error) {
	return s.list(ctx, req, false)
}

// ListUnderLock is for a caller that keeps commits out of the one folder that it cares about.
func ListUnderLock(ctx context.Context, req source.Request) ([]File, error) {
	req.Log = nil
	l, err := Search{}.list(ctx, req, true)
	if err != nil && !errors.Is(err, ErrMissing) {
		return nil, err
	}
	return l.Files, nil
}

// Covers reports whether a file in a table's folder could have been listed.
func (l *Listing) Covers(ctx context.Context, folder commit.Folder) bool {
	target, _ := folder.FS.Stat(ctx, folder.Path)
	return len(l.Files) == 0 || strings.Contains(path.Base(folder.Path), "=") || slices.ContainsFunc(l.tables, func(f commit.Folder) bool {
		info, _ := f.FS.Stat(ctx, f.Path)
		return f.Path == folder.Path || info.Identity != nil && info.Identity == target.Identity
	})
}

func (s Search) list(ctx context.Context, req source.Request, underLock bool) (*Listing, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	paths, err := Paths(req.Options)
	if err != nil {
		return nil, err
	}
	zone, err := format.Zone(req)
	if err != nil {
		return nil, err
	}
	selector, err := NewSelector(req, zone)
	if err != nil {
		return nil, err
	}
	var l *lister
	for held := false; !held; held = l.close() {
		l = &lister{Search: s, zone: zone, req: req, view: newView(ctx, underLock), selector: selector}
		for i := 0; i < len(paths) && l.err == nil; i++ {
			l.err = l.addPath(paths[i])
		}
	}
	listing := &Listing{zone: zone, Foreign: l.foreign, CutShort: l.cutShort, tables: l.tables}
	if listing.Columns, err = DeclaredKeys(req); err != nil || l.err != nil {
		return listing, cmp.Or(err, l.err)
	}
	if len(l.passed) > 0 {
		req.Warnf("skipped %d subfolder(s) not named key=value, such as %s; set recursiveFileLookup 'true' to read them", len(l.passed), l.passed[0])
	}
	return listing, listing.add(req, l.found, l.unlisted)
}

type lister struct {
	*view
	Search
	zone     *time.Location
	req      source.Request
	selector Selector
	found    []foundFile
	passed   []string // subfolders that weren't read
	// members is the glob, if the path has one, that chooses among those of an archive.
	members           []string
	foreign, cutShort bool
	// unlisted are the names of the key=value folders that a search for the First files left.
	unlisted []hive.Value
	// ruledOut says that the filters kept a glob from some folder.
	ruledOut bool
	err      error
}

// A foundFile has the key=value folders that it lies in. Files of one folder share those.
type foundFile struct {
	File
	values []hive.Value
}

func (l *lister) addPath(typed string) error {
	path, err := store.Resolve(typed, l.req.Dir)
	if err != nil {
		return err
	}
	if l.store, err = l.Stores.For(l.ctx, path, l.req.Options); err != nil {
		return err
	}
	entries, base, err := l.find(path)
	l.members = nil
	if archive, members, ok := cutArchive(path); ok && errors.Is(err, ErrMissing) {
		if l.members, err = expandGlob(members); err == nil {
			entries, base, err = l.find(archive)
			entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Folder })
		}
	}
	if err != nil {
		return err
	}
	if given, ok := l.req.Options.Lookup("basePath"); ok {
		if base, err = store.Resolve(given, l.req.Dir); err != nil {
			return err
		}
	}
	first := len(l.found)
	if !l.First {
		l.listAhead(entries, nil)
	}
	for _, e := range entries {
		dir := e.path
		if !e.Folder {
			dir = store.Parent(dir)
		}
		values, err := l.valuesBetween(base, dir)
		if err != nil {
			return err
		}
		if e.Folder {
			err = l.addFolder(e, values, nil)
		} else {
			err = l.addFile(e, values, true)
		}
		if err != nil {
			return err
		}
	}
	if l.members != nil && len(l.found) == first && !l.ruledOut {
		return fmt.Errorf("%s: %w", path, ErrMissing)
	}
	if len(entries) > 1 {
		l.found = append(l.found[:first], withoutRepeats(l.found[first:])...)
	}
	return nil
}

// withoutRepeats keeps each file once: a glob may match both it and its folder.
func withoutRepeats(files []foundFile) []foundFile {
	seen := make(map[string]bool, len(files))
	return slices.DeleteFunc(files, func(f foundFile) bool {
		repeated := seen[f.Path]
		seen[f.Path] = true
		return repeated
	})
}

// find resolves a path or a glob. Folders below base, if it isn't empty, give columns.
func (l *lister) find(path string) (found []entry, base string, err error) {
	e, ok, err := l.lookup(path)
	if ok || err != nil {
		return []entry{e}, "", err
	}
	dir, glob := splitGlob(l.ctx, l.store, path)
	if !isGlob(glob) || store.IsWeb(path) {
		return nil, "", fmt.Errorf("%s: %w", path, ErrMissing)
	}
	if found, err = l.glob(dir, glob); err != nil && !store.IsMissing(err) {
		return nil, "", err
	}
	if len(found) == 0 && !l.ruledOut {
		return nil, "", fmt.Errorf("nothing matches %s: %w", path, ErrMissing)
	}
	if format.SparkDefaults(l.req) && len(l.req.PartitionBy) == 0 {
		dir = ""
	}
	return found, dir, err
}

func (l *lister) valuesBetween(base, dir string) (values []hive.Value, err error) {
	if base == "" || l.selector.Recursive {
		return nil, nil
	}
	below, ok := strings.CutPrefix(dir+"/", strings.TrimSuffix(base, "/")+"/")
	if !ok {
		return nil, fmt.Errorf("option basePath must be a folder above the files, and %s isn't above %s", base, dir)
	}
	for name := range strings.SplitSeq(below, "/") {
		if value, ok := hive.Parse(name); ok {
			values = append(values, value)
		}
	}
	return values, nil
}

func (l *lister) stat(e entry) (store.Info, error) {
	if e.Info != nil {
		return *e.Info, nil
	}
	return l.store.Stat(l.ctx, cmp.Or(e.staged, e.path))
}

// addFolder is given the Identity of each folder above.
func (l *lister) addFolder(folder entry, values []hive.Value, above []any) error {
	info, err := l.stat(folder)
	if err != nil {
		return err
	}
	if info.Identity != nil && slices.Contains(above, info.Identity) {
		return fmt.Errorf("%s links to a folder above itself: remove the link, or name the files with a glob", folder.path)
	}
	above = append(above, info.Identity)
	if l.First && len(l.found) > 0 {
		l.leave(folder)
		return nil
	}
	entries, err := l.readDir(folder.path, "")
	entries = l.narrow(entries, values)
	if !l.First {
		l.listAhead(entries, func(e entry) bool {
			return IsHidden(e.Entry) || !l.selector.Recursive && !strings.Contains(e.Name, "=")
		})
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		e := entries[i]
		switch value, keyed := hive.Parse(e.Name); {
		case IsLog(e.Entry):
			l.foreign = true
			l.req.Warnf("%s is not read, so files that it has retired are read as data", e.path)
		case IsHidden(e.Entry):
		case !e.Folder:
			err = l.addFile(e, values, false)
		case l.selector.Recursive:
			err = l.addFolder(e, nil, above)
		case keyed:
			err = l.addFolder(e, append(slices.Clip(values), value), above)
		default:
			l.passed, l.foreign = append(l.passed, e.path), true
		}
	}
	return err
}

// addFile takes a pipe only if it was named: one that lies in a folder could block for ever.
func (l *lister) addFile(e entry, values []hive.Value, named bool) error {
	info, err := l.stat(e)
	l.foreign = l.foreign || !commit.IsPart(e.Name)
	if err != nil || info.Pipe && !named || !l.selector.Keeps(e.Name, info.ModTime) {
		return err
	}
	f := File{Store: l.store, Path: e.path, Info: info, Location: cmp.Or(e.staged, e.path)}
	var archive *Archive
	if IsArchive(e.Name) && !info.Pipe {
		archive, err = OpenArchive(l.ctx, f, l.req.Options)
	}
	if archive != nil {
		l.addMembers(archive, values)
	} else {
		l.found = append(l.found, foundFile{f, values})
	}
	return err
}
