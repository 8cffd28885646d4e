package listing

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice/sluice/internal/filetable/commit"
	"github.com/sluice/sluice/internal/store"
)

// IsHidden reports whether Spark would pass over an entry.
func IsHidden(e store.Entry) bool {
	return e.Name[0] == '.' || e.Name[0] == '_' && (!e.Folder || !strings.Contains(e.Name, "=")) || strings.HasSuffix(e.Name, "._COPYING_")
}

// Logs are the folders in which other table formats keep their own lists of files.
var Logs = []string{"_delta_log", "_spark_metadata"}

// IsLog reports whether an entry is one of Logs.
func IsLog(e store.Entry) bool { return e.Folder && slices.Contains(Logs, e.Name) }

type entry struct {
	store.Entry
	path   string
	staged string // where a pending commit still keeps it
}

// A view is a store as it is once pending commits are applied. It holds a snapshot of each table that
// it meets, so that no commit moves files while they are listed.
type view struct {
	ctx       context.Context
	store     store.Store
	entered   map[string]bool
	underLock bool            // the caller holds a lock, which a snapshot would wait for
	tables    []commit.Folder // those entered that aren't key=value folders
	snapshots []*commit.Snapshot
	added     map[string][]entry // by folder
	removed   map[string]bool
	asked     map[string]func() listed // of a remote store, by folder
}

func newView(ctx context.Context, underLock bool) *view {
	return &view{ctx: ctx, underLock: underLock, entered: map[string]bool{}, added: map[string][]entry{}, removed: map[string]bool{}, asked: map[string]func() listed{}}
}

// close reports whether every snapshot held.
func (v *view) close() bool {
	return len(slices.DeleteFunc(v.snapshots, (*commit.Snapshot).Close)) == 0
}

// enter takes in the tables that dir may belong to: itself, and those above its key=value folders.
func (v *view) enter(dir string) error {
	fs, commits := v.store.(store.FileSystem)
	if !commits || v.underLock || v.entered[dir] {
		return nil
	}
	v.entered[dir] = true
	if strings.Contains(path.Base(dir), "=") {
		if err := v.enter(store.Parent(dir)); err != nil {
			return err
		}
	} else {
		v.tables = append(v.tables, commit.Folder{FS: fs, Path: dir})
	}
	snapshot, err := commit.Folder{FS: fs, Path: dir}.Snapshot(v.ctx)
	v.snapshots = append(v.snapshots, snapshot)
	for _, removed := range snapshot.Removed {
		v.removed[removed] = true
	}
	for target, staged := range snapshot.Added {
		folder := store.Parent(target)
		v.added[folder] = append(v.added[folder], entry{store.Entry{Name: path.Base(target)}, target, staged})
	}
	return err
}

// readDir lists a folder, sorted by name. It may leave out the names that don't start with prefix.
func (v *view) readDir(dir, prefix string) ([]entry, error) {
	if err := errors.Join(v.ctx.Err(), v.enter(dir)); err != nil {
		return nil, err
	}
	found, err := v.list(dir, prefix)
	entries := make([]entry, 0, len(found))
	for _, e := range found {
		if at := store.Join(dir, e.Name); !v.removed[at] {
			entries = append(entries, entry{Entry: e, path: at})
		}
	}
	if added := v.added[dir]; len(added) > 0 {
		entries = append(entries, added...)
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	}
	return entries, err
}

// lookup finds one path.
func (v *view) lookup(at string) (e entry, ok bool, err error) {
	dir, name := store.Parent(at), path.Base(at)
	if commit.IsPart(name) || strings.Contains(name, "=") {
		if err := v.enter(dir); err != nil {
			return e, false, err
		}
	}
	if i := slices.IndexFunc(v.added[dir], func(e entry) bool { return e.path == at }); i >= 0 {
		return v.added[dir][i], true, nil
	}
	info, err := v.store.Stat(v.ctx, at)
	if store.IsMissing(err) || errors.Is(err, syscall.ENAMETOOLONG) || v.removed[at] {
		return e, false, nil
	}
	return entry{Entry: store.Entry{Name: name, Folder: info.Folder, Info: &info}, path: at}, err == nil, err
}
