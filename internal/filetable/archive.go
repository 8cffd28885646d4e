package filetable

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// Archives reads zip archives with whichever of some sources claims their members.
type Archives map[string]*Source

var (
	_ scan.FileSource  = Archives{}
	_ scan.QueryOpener = Archives{}
)

func (Archives) Claims(path string) bool { return listing.IsArchive(path) }

func (a Archives) Open(ctx context.Context, req source.Request) (source.Table, error) {
	return a.OpenForQuery(ctx, req, scan.Query{})
}

func (a Archives) OpenForQuery(ctx context.Context, req source.Request, q scan.Query) (source.Table, error) {
	quiet := req.WithDefaults()
	quiet.Log = nil
	listed, err := listing.List(ctx, quiet)
	if err != nil {
		return nil, err
	}
	var names, examples []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if i := slices.IndexFunc(listed.Files, func(f listing.File) bool { return a[name].Claims(path.Base(f.Path)) }); i >= 0 {
			names, examples = append(names, name), append(examples, listed.Files[i].Path)
		}
	}
	paths, _ := listing.Paths(req.Options)
	switch typed := strings.Join(paths, ", "); {
	case len(listed.Files) == 0:
		return nil, fmt.Errorf("%s holds no files", typed)
	case len(names) == 0:
		return nil, fmt.Errorf("%s holds no file with a known ending, but such as %s: name the format, as in csv('%s')", typed, path.Base(listed.Files[0].Path), paths[0])
	case len(names) > 1:
		return nil, fmt.Errorf("%s holds files of several formats (%s): name one, as in %s('%s') or '%s'", typed, strings.Join(names, ", "), names[0], paths[0], examples[0])
	}
	return a[names[0]].OpenForQuery(ctx, req, q)
}

// archiveOf reads the directory of a partition's archive, once for all of its members.
func (s *pieceScan) archiveOf(ctx context.Context, p *partition) (*listing.Archive, error) {
	once, _ := s.archives.LoadOrStore(string(p.Path), sync.OnceValues(func() (*listing.Archive, error) {
		f, err := s.listedFile(ctx, p)
		if err != nil {
			return nil, err
		}
		return listing.OpenArchive(ctx, f, s.req.Options)
	}))
	return once.(func() (*listing.Archive, error))()
}
