package listing

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zip"

	"github.com/sluice/sluice/internal/filetable/hive"
	"github.com/sluice/sluice/internal/format/zipfile"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

const archiveEnding = ".zip"

// IsArchive reports whether a name is that of a zip archive.
func IsArchive(name string) bool { return strings.EqualFold(path.Ext(name), archiveEnding) }

// cutArchive cuts a path such as a.zip/*.csv into the archive and a glob of its members.
func cutArchive(full string) (archive, members string, ok bool) {
	for at := range full {
		if full[at] == '/' && IsArchive(full[:at]) {
			return full[:at], full[at+1:], true
		}
	}
	return full, "", false
}

// An Archive is a zip file. Its members are listed as files below its path.
type Archive struct {
	File
	members map[string]*zip.File // by path

	// The file is open while any member is.
	mu    sync.Mutex
	file  store.File
	users int
}

// OpenArchive reads an archive's directory. It returns nil if the file is none, whatever its name.
func OpenArchive(ctx context.Context, f File, options source.Options) (*Archive, error) {
	limit, err := zipfile.Limit(options, f.Size)
	if err != nil {
		return nil, err
	}
	a := &Archive{File: f, members: map[string]*zip.File{}}
	if err := a.acquire(ctx); err != nil {
		return nil, err
	}
	defer a.release()
	var magic [2]byte
	if _, _ = a.ReadAt(magic[:], 0); string(magic[:]) != "PK" { // the format's reader meets any error again
		return nil, nil
	}
	directory, err := zipfile.Open(f.Path, a, f.Size, limit)
	if err != nil {
		return nil, err
	}
	for _, member := range directory.File {
		name := strings.Trim(strings.ReplaceAll(member.Name, `\`, "/"), "/")
		if member.FileInfo().IsDir() || isHiddenMember(name) {
			continue
		}
		at := store.Join(f.Path, strings.TrimPrefix(name, "./"))
		if a.members[at] != nil {
			return nil, fmt.Errorf("%s has two files named %s: unpack it, and rename one", f.Path, name)
		}
		a.members[at] = member
	}
	return a, nil
}

// isHiddenMember is true of what a folder's listing would pass over, and so of __MACOSX and .DS_Store.
func isHiddenMember(name string) bool {
	segments := strings.Split(name, "/")
	for i, segment := range segments {
		if segment != "" && segment != "." && segment != ".." && IsHidden(store.Entry{Name: segment, Folder: i < len(segments)-1}) {
			return true
		}
	}
	return name == ""
}

func (a *Archive) acquire(ctx context.Context) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.users == 0 {
		// It may outlast this member, and its table ends any request.
		if a.file, err = a.Open(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	a.users++
	return nil
}

func (a *Archive) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.users--; a.users == 0 {
		_ = a.file.Close() // it was only read
	}
}

// ReadAt is for the zip reader.
func (a *Archive) ReadAt(p []byte, offset int64) (int, error) { return a.file.ReadAt(p, offset) }

func (a *Archive) openMember(ctx context.Context, at string) (store.File, error) {
	if a.members[at] == nil {
		return nil, fmt.Errorf("%s was %w", at, store.ErrRemoved)
	}
	if err := a.acquire(ctx); err != nil {
		return nil, err
	}
	r, err := zipfile.Unpack(at, a.members[at])
	if err != nil {
		a.release()
		return nil, err
	}
	return member{r, a, at}, nil
}

// A member is a file that can only be read in order.
type member struct {
	io.ReadCloser
	archive *Archive
	path    string
}

func (m member) ReadAt([]byte, int64) (int, error) {
	return 0, fmt.Errorf("%s can be read only in order, which its format doesn't allow: unpack the archive", m.path)
}

func (m member) Close() error {
	defer m.archive.release()
	return m.ReadCloser.Close()
}

// addMembers adds the members that the path's glob names, in whatever subfolder.
func (l *lister) addMembers(a *Archive, values []hive.Value) {
	l.foreign = true
	for _, at := range slices.Sorted(maps.Keys(a.members)) {
		name := at[len(a.Path)+1:]
		if !l.namesMember(name) {
			continue
		}
		values := slices.Clip(values)
		for folder := range strings.SplitSeq(path.Dir(name), "/") {
			if value, ok := hive.Parse(folder); ok && !l.selector.Recursive {
				values = append(values, value)
			}
		}
		info := store.Info{Size: int64(a.members[at].UncompressedSize64), ModTime: a.ModTime}
		l.found = append(l.found, foundFile{File{Store: a.Store, Path: at, Info: info, Location: at, Archive: a}, values})
	}
}

// namesMember reports whether the glob matches a member or a folder above it.
func (l *lister) namesMember(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if slices.ContainsFunc(l.members, func(pattern string) bool { return pattern == name || matches(pattern, name) }) {
			return true
		}
	}
	return l.members == nil
}

// KeepMembers drops the members that a format doesn't claim, from each archive of which it claims any.
// It returns their paths.
func (l *Listing) KeepMembers(claims func(path string) bool) (dropped []string) {
	claimed := map[*Archive]bool{}
	for _, f := range l.Files {
		if f.Archive != nil && claims(path.Base(f.Path)) {
			claimed[f.Archive] = true
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(f File) bool {
		drop := claimed[f.Archive] && !claims(path.Base(f.Path))
		if drop {
			dropped = append(dropped, f.Path)
		}
		return drop
	})
	return dropped
}
