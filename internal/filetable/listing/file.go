package listing

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/store"
)

var (
	// ErrMissing marks a path that doesn't exist, or a glob that matches nothing.
	ErrMissing = errors.New("no such file or folder")
	// ErrReplaced marks a file that was changed or removed after it was listed.
	ErrReplaced = store.ErrChanged
)

// A File is one listed file.
type File struct {
	Store store.Store
	Path  string
	store.Info
	// Location is where it was when it was listed: at Path, or where a pending commit has it staged.
	Location string
	// Archive is nil unless the file is a member of one.
	Archive *Archive
}

// Open opens the file for reading. It fails with [ErrReplaced] if the file is no longer the one
// that was listed; if the file is gone, the error is [io/fs.ErrNotExist] as well.
func (f File) Open(ctx context.Context) (store.File, error) {
	if f.Archive != nil {
		return f.Archive.openMember(ctx, f.Path)
	}
	if remote, ok := f.Store.(store.Remote); ok {
		return remote.OpenListed(ctx, f.Path, f.Info)
	}
	file, info, err := f.Store.Open(ctx, f.Location)
	if f.Location != f.Path && store.IsMissing(err) {
		file, info, err = f.Store.Open(ctx, f.Path)
	}
	if changed := f.compare(info, err); changed != nil {
		if err == nil {
			_ = file.Close()
		}
		return nil, changed
	}
	return file, nil
}

// IsRemote reports whether its store is a [store.Remote].
func (f File) IsRemote() bool {
	_, ok := f.Store.(store.Remote)
	return ok
}

// Verify fails as Open would, without opening the file.
func (f File) Verify(ctx context.Context) error {
	switch {
	case f.IsRemote():
		return nil // each read checks
	case f.Archive != nil:
		return f.Archive.Verify(ctx)
	}
	info, err := f.Store.Stat(ctx, f.Location)
	if f.Location != f.Path && store.IsMissing(err) {
		info, err = f.Store.Stat(ctx, f.Path)
	}
	return f.compare(info, err)
}

func (f File) compare(info store.Info, err error) error {
	switch {
	case store.IsMissing(err):
		return fmt.Errorf("%s was %w", f.Path, store.ErrRemoved)
	case err != nil:
		return err
	case !f.Pipe && (info.Size != f.Size || !info.ModTime.Equal(f.ModTime)):
		return fmt.Errorf("%s was %w", f.Path, ErrReplaced)
	}
	return nil
}
