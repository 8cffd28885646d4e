package listing

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/filetable/commit"
	"github.com/sluice/sluice/internal/filetable/hive"
	"github.com/sluice/sluice/internal/store"
)

const maxGlobAlternatives = 100_000

const globMarks = `*?[{\`

func isGlob(text string) bool { return strings.ContainsAny(text, globMarks) }

// matches reports whether a name fits one checked segment of a glob.
func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok
}

// expandGlob checks a Hadoop glob, and returns it as patterns for path.Match, without braces.
func expandGlob(glob string) ([]string, error) {
	var done []string
	for todo := []string{strings.ReplaceAll(glob, "[!", "[^")}; len(todo) > 0; {
		pattern := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		marks := firstBraces(pattern)
		for i := 1; i < len(marks); i++ {
			todo = append(todo, pattern[:marks[0]]+pattern[marks[i-1]+1:marks[i]]+pattern[marks[len(marks)-1]+1:])
		}
		if len(todo)+len(done) > maxGlobAlternatives {
			return nil, fmt.Errorf("the glob %s has more than %d alternatives: use * instead", glob, maxGlobAlternatives)
		}
		if marks == nil {
			if _, err := path.Match(pattern, ""); err != nil {
				return nil, fmt.Errorf(`%s is not a valid glob: close each [, or put \ before it`, glob)
			}
			done = append(done, pattern)
		}
	}
	return done, nil
}

// firstBraces returns the positions of the first group's opening brace, commas and closing brace.
func firstBraces(pattern string) []int {
	var marks []int
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(marks, i)
			}
		}
	}
	return nil
}

// splitGlob cuts a path after its longest start that exists, so that the names of real folders
// are never read as patterns.
func splitGlob(ctx context.Context, s store.Store, full string) (dir, glob string) {
	if _, ok := s.(store.Remote); ok && isGlob(full) { // each look would be a request
		dir = store.Parent(full[:strings.IndexAny(full, globMarks)] + "*")
		return dir, strings.TrimPrefix(full[len(dir):], "/")
	} else if ok {
		return full, ""
	}
	for dir = full; !store.Exists(ctx, s, dir) && dir != store.Parent(dir); {
		dir = store.Parent(dir)
	}
	return dir, strings.TrimPrefix(full[len(dir):], "/")
}

// IsGlob reports whether a path is a pattern, and not a name.
func IsGlob(ctx context.Context, s store.Store, path string) bool {
	_, rest := splitGlob(ctx, s, path)
	return isGlob(rest)
}

// glob returns what matches a glob below dir, sorted by path. The libraries for this can't pass over
// hidden names unless a segment asks for them, nor bound the alternatives that braces make.
func (l *lister) glob(dir, glob string) ([]entry, error) {
	patterns, err := expandGlob(glob)
	if err != nil {
		return nil, err
	}
	var found []entry
	for _, pattern := range patterns {
		if err := l.match(dir, strings.Split(pattern, "/"), nil, &found); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(found, func(a, b entry) bool { return a.path == b.path }), nil
}

// match is given the values of the key=value folders that the glob has passed through.
func (l *lister) match(dir string, segments []string, values []hive.Value, found *[]entry) error {
	segment, rest := segments[0], segments[1:]
	entries, err := l.matching(dir, segment)
	if err == nil && segment == "**" && len(rest) > 0 {
		err = l.match(dir, rest, values, found)
	}
	if entries = l.narrow(entries, values); !l.First && (len(rest) > 0 || segment == "**") {
		l.listAhead(entries, nil)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		e, below, within := entries[i], rest, values
		if value, keyed := hive.Parse(e.Name); keyed {
			within = append(slices.Clip(values), value)
		}
		if segment == "**" && e.Folder {
			below = segments
		}
		switch {
		case len(below) == 0:
			*found = append(*found, e)
		case !e.Folder, segment == "**" && e.Link: // a link could lead in a circle
		case l.First && slices.ContainsFunc(*found, l.isRead):
			l.leave(e)
		default:
			err = l.match(e.path, below, within, found)
		}
	}
	return err
}

// isRead reports whether a match is sure to give the listing a file.
func (l *lister) isRead(e entry) bool {
	return !e.Folder && !IsArchive(e.Name) && !l.selector.Filters()
}

// matching returns the entries of a folder that fit one segment.
func (v *view) matching(dir, segment string) ([]entry, error) {
	if !isGlob(segment) && (v.asked[dir] == nil || segment == "" || segment == ".") {
		e, ok, err := v.lookup(store.Join(dir, segment))
		if !ok {
			return nil, err
		}
		return []entry{e}, nil
	}
	all, err := v.readDir(dir, segment[:max(strings.IndexAny(segment, globMarks), 0)])
	return slices.DeleteFunc(all, func(e entry) bool {
		asked := e.Name[0] == segment[0] && e.Name != commit.ControlFolder
		return !matches(segment, e.Name) || IsHidden(e.Entry) && !asked
	}), err
}
