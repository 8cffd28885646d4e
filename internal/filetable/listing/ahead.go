package listing

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/filetable/hive"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/store"
)

// A listed is what a store answered for a folder.
type listed struct {
	entries []store.Entry
	err     error
}

// listAhead asks a remote store for the folders among entries, many at once, since they are about to be
// read. passed, unless it is nil, tells those that won't be.
func (v *view) listAhead(entries []entry, passed func(entry) bool) {
	remote, ok := v.store.(store.Remote)
	if !ok {
		return
	}
	folders := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		return !e.Folder || v.asked[e.path] != nil || passed != nil && passed(e)
	})
	if len(folders) < 2 {
		return
	}
	answers := make([]chan listed, len(folders))
	for i, folder := range folders {
		answers[i] = make(chan listed, 1)
		v.asked[folder.path] = sync.OnceValue(func() listed { return <-answers[i] })
	}
	go func(ctx context.Context) {
		turns := make(chan struct{}, store.Waiting)
		for i, folder := range folders {
			turns <- struct{}{}
			go func() {
				defer func() { <-turns }()
				entries, err := remote.List(ctx, folder.path)
				answers[i] <- listed{entries, err}
			}()
		}
	}(v.ctx)
}

// list may leave out the names that don't start with prefix.
func (v *view) list(folder, prefix string) ([]store.Entry, error) {
	if answer := v.asked[folder]; answer != nil {
		return answer().entries, answer().err
	}
	if remote, ok := v.store.(store.Remote); ok {
		entries, err := remote.ListPrefix(v.ctx, folder, prefix)
		if prefix == "" {
			v.asked[folder] = func() listed { return listed{entries, err} }
		}
		return entries, err
	}
	return v.store.List(v.ctx, folder)
}

// narrow drops the key=value folders that the filters rule out, given the values of those above.
func (l *lister) narrow(entries []entry, above []hive.Value) []entry {
	if len(l.Filters) == 0 || l.selector.Recursive {
		return entries
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		value, keyed := hive.Parse(e.Name)
		out := e.Folder && keyed && l.rulesOut(e, append(slices.Clip(above), value))
		l.ruledOut = l.ruledOut || out
		return out
	})
}

// leave notes a folder that a search for the First files doesn't list.
func (l *lister) leave(folder entry) {
	l.cutShort = true
	if value, keyed := hive.Parse(folder.Name); keyed {
		l.unlisted = append(l.unlisted, value)
	}
}

// rulesOut reports whether the filters allow no row below a key=value folder. A value that can't be
// judged rules nothing out, and the scan then reports it.
func (l *lister) rulesOut(folder entry, values []hive.Value) bool {
	one := Listing{zone: l.zone, Files: []File{{Path: store.Join(folder.path, "file")}}}
	for _, column := range l.Keys {
		if slices.ContainsFunc(values, func(v hive.Value) bool {
			return format.FieldIndex(l.Keys, v.Key) == format.FieldIndex(l.Keys, column.Name)
		}) {
			one.Columns = append(one.Columns, column)
		}
	}
	kept, err := one.Keep(l.Filters)
	return err == nil && len(kept) == 0 && !slices.ContainsFunc(values, l.changesType)
}

// changesType reports whether a name may show that a key's type was guessed wrongly from others, as 01 does for an INT.
func (l *lister) changesType(v hive.Value) bool {
	i := format.FieldIndex(l.Keys, v.Key)
	if l.req.Schema != nil || v.Text == nil || i < 0 || l.Keys[i].Type.ID() == arrow.STRING {
		return false
	}
	return !arrow.TypeEqual(l.Keys[i].Type, hive.InferType([]string{*v.Text}, format.SparkDefaults(l.req)))
}
