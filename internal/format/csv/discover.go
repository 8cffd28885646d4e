package csv

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/csv/survey"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// discover finds the columns of a table that declares none. It reads all of an input up to limit.
func (t *table) discover(ctx context.Context, use pushdown.ColumnUse, limit int64) error {
	menus := detect.NewMenus(t.o)
	t.surveyed = survey.Table{
		Request: t.req, Options: t.o, Menus: menus, Use: use, Cache: &t.src.cache, Limit: limit,
		WillReadAll: !t.req.Distributed && t.o.InferSchema != options.No && format.TotalSize(t.files()) <= t.src.limitOnDetection(),
		Open:        t.openFile, Sniff: t.sniffEscaped, Ignores: t.ignores, Keep: t.keepUnpacked,
	}
	all, err := survey.Files(ctx, t.surveyed, t.files())
	if err != nil {
		return err
	}
	t.origin.discovered, t.findings = true, map[string]*survey.Finding{}
	var findings []*survey.Finding // of the files that have anything in them
	for i, found := range all {
		if found != nil {
			t.findings[t.files()[i].Path] = found
		}
		if found != nil && found.Layout.Width > 0 {
			findings = append(findings, found)
		}
	}
	columns, err := t.gatherEvidence(menus, findings, use)
	if err != nil {
		return err
	}
	if use != nil && slices.ContainsFunc(columns, (*detect.Evidence).FollowsOthers) {
		return t.discover(ctx, nil, limit)
	}
	verdicts, err := detect.Settle(columns)
	if err != nil {
		return err
	}
	var fields []arrow.Field
	for i, e := range columns {
		f, err := t.fieldOf(e.Name, verdicts[i])
		if err != nil {
			return err
		}
		fields = append(fields, f)
	}
	if len(fields)+len(t.req.Keys) == 0 {
		fields = append(fields, arrow.Field{Name: "_c0", Type: arrow.BinaryTypes.String, Nullable: true})
	}
	t.report(findings)
	return t.setColumns(fields)
}

// gatherEvidence lines up the files' columns: by name if they have headers, and else by position.
func (t *table) gatherEvidence(menus *detect.Menus, findings []*survey.Finding, use pushdown.ColumnUse) ([]*detect.Evidence, error) {
	var columns []*detect.Evidence
	byName := map[string]*detect.Evidence{}
	for n, found := range findings {
		first, names := findings[0], found.Names
		if n == 0 {
			t.origin.named = found.Layout.Header != nil && (t.o.EnforceSchema == options.Detect || t.o.UnionByName)
		} else if err := t.checkAlike(first, found); err != nil {
			return nil, err
		}
		if !t.origin.named {
			names = first.Names[:min(len(names), len(first.Names))]
		}
		for i, name := range names {
			if t.req.IsKey(name) {
				continue
			}
			e := byName[strings.ToLower(name)]
			if e == nil {
				e = detect.NewEvidence(menus, name)
				columns, byName[strings.ToLower(name)] = append(columns, e), e
			}
			if i < len(found.Profile.Columns) && use.Allows(name) {
				e.Add(found.Layout.Name, found.Profile.Columns[i])
			}
		}
	}
	return columns, nil
}

func (t *table) checkAlike(a, b *survey.Finding) error {
	if (a.Layout.Header == nil) != (b.Layout.Header == nil) {
		if a.Layout.Header == nil {
			a, b = b, a
		}
		return fmt.Errorf("%s seems to have a header and %s none, so their columns can't be matched, even with unionByName; set the option header",
			a.Layout.Name, b.Layout.Name)
	}
	if !t.origin.named || t.o.UnionByName || slices.Equal(a.Names, b.Names) {
		return nil
	}
	for _, pair := range [...][2]*survey.Finding{{a, b}, {b, a}} {
		has := map[string]bool{}
		for _, name := range pair[1].Names {
			has[strings.ToLower(name)] = true
		}
		for _, name := range pair[0].Names {
			if !has[strings.ToLower(name)] && !t.req.IsKey(name) {
				return fmt.Errorf("%s has a column %q that %s lacks; set the option unionByName to 'true' to read all the columns, with nulls where a file lacks one, or give one file's path",
					pair[0].Layout.Name, name, pair[1].Layout.Name)
			}
		}
	}
	return nil
}

func (t *table) fieldOf(name string, v detect.Verdict) (arrow.Field, error) {
	if f, stated, err := t.o.StatedType(name); stated {
		return f, err
	}
	if v.Note != "" {
		t.warnf("%s", v.Note)
	}
	maps.Copy(t.detected, v.Spelling)
	f := arrow.Field{Name: name, Type: v.Type, Nullable: true}
	switch {
	case v.Type.ID() == arrow.STRING:
		return f, nil
	case t.o.InferSchema == options.Yes:
		return withMetadata(f, typeKey, typeInferred), nil
	}
	return withMetadata(f, typeKey, typeDetected), nil
}

// report warns of what the user might not expect, estimates the rows, and notes the layout.
func (t *table) report(findings []*survey.Finding) {
	t.estimate = 0
	for _, found := range findings {
		l, p := found.Layout, found.Profile
		t.warnOfLayout(l)
		if found.Encoding == "windows-1252" && t.o.Charset == nil {
			t.warnf("%s isn't UTF-8, and is read as windows-1252; if its text looks wrong, set the option encoding", l.Name)
		}
		switch {
		case p.EmptyRows == 0 || t.o.SkipEmpty != options.Detect:
		case l.SkipEmpty:
			t.warnf("%s: skipped %s at the end; set the option skipEmptyRows to 'false' to keep them", l.Name, count(p.EmptyRows, "empty row"))
		case p.FirstEmpty < split.UnknownLine:
			t.warnf("%s, line %d: an empty row is read as a row of nulls (%d in all); set the option skipEmptyRows to 'true' to skip them",
				l.Name, p.FirstEmpty, p.EmptyRows)
		}
		if e := p.Ending; e.Totals > 0 && e.Totals < split.UnknownLine && found.Whole {
			t.warnf("%s, line %d: what seems to be a row of totals is read as data; set the option skipFooter to %d to skip it",
				l.Name, e.Totals, e.Lines+int64(t.o.SkipFooter))
		}
		if found.Whole {
			t.estimate += p.Rows
		} else {
			t.estimate += max(p.Rows, found.Size/int64(max(l.RecordSize, 1)))
		}
	}
	t.noteLayout(findings)
}

// noteLayout adds to the detected options those of the layout that the files share.
func (t *table) noteLayout(findings []*survey.Finding) {
	if t.o.Spark || len(findings) == 0 {
		return
	}
	shared := layoutOptions(findings[0])
	for _, found := range findings[1:] {
		other := layoutOptions(found)
		maps.DeleteFunc(shared, func(key, value string) bool { return other[key] != value })
	}
	if slices.ContainsFunc(findings, func(found *survey.Finding) bool { return found.Layout.Dialect.Escape != 0 }) {
		shared["escape"] = `\` // the others may have no quote to escape
	}
	for _, key := range layoutKeys {
		if value, ok := shared[key]; ok && !t.states(key) {
			t.detected[key], t.origin.perFile = value, append(t.origin.perFile, key)
		}
	}
}

func (t *table) states(key string) bool {
	return t.o.Has(key) || key == "sep" && t.o.Has("delimiter") || key == "encoding" && t.o.Has("charset")
}

func layoutOptions(found *survey.Finding) source.Options {
	l := found.Layout
	o := source.Options{
		"sep": strings.TrimPrefix(l.Dialect.Delimiter, index.NoDelimiter), "header": strconv.FormatBool(l.Header != nil),
		"encoding": cmp.Or(found.Encoding, "UTF-8"),
	}
	if l.SkipRows > 0 {
		o["skipRows"] = strconv.Itoa(l.SkipRows)
	}
	if l.Dialect.Quote == '\'' {
		o["quote"] = "'"
	}
	for key, on := range map[string]bool{
		"ignoreLeadingWhiteSpace": l.Dialect.TrimLeading, "trailingSeparator": l.Spare, "skipEmptyRows": l.SkipEmpty,
		"mergeSeparators": l.Dialect.Merge, "rowNames": l.RowNames,
	} {
		if on {
			o[key] = "true"
		}
	}
	return o
}

// detectForDeclared looks at the start of the first file, for its layout and for how it spells numbers
// and dates. It leaves any error to the scan, which may never get to that file.
func (t *table) detectForDeclared(ctx context.Context) {
	if t.o.Spark {
		return
	}
	if len(t.files()) == 0 {
		t.stateEverything()
		return
	}
	f := t.files()[0]
	in, err := t.openFile(ctx, f)
	if err != nil {
		return
	}
	defer func() { _ = in.Close() }() // it was only read
	l, err := t.sniff(in, f)
	if err != nil || l.Width == 0 {
		return
	}
	b, err := t.bind(l)
	if err != nil {
		return
	}
	t.warnOfLayout(l)
	t.noteLayout([]*survey.Finding{{Layout: l}})
	delete(t.detected, "encoding") // the start doesn't tell

	const firstBytes = 64 << 10
	head, whole, err := in.Head(int(l.First.Offset) + firstBytes)
	if err == nil {
		t.detectSpellings(ctx, b, split.Text{ReaderAt: bytes.NewReader(head), Size: int64(len(head)), Unfinished: !whole})
	}
}

func (t *table) detectSpellings(ctx context.Context, b *binding, head split.Text) {
	menus, names := detect.DeclaredMenus(t.o, t.fields), make([]string, b.Width)
	for i, place := range b.places {
		if place >= 0 {
			names[place] = t.fields[i].Name
		}
	}
	sample := detect.NewSurvey(menus, names, func(*index.Block, int64, *index.Fault) error { return nil })
	if _, err := split.Read(ctx, &b.Spec, head, b.first, head.Size, detect.NewChecker().Join(sample)); err != nil {
		return
	}
	var columns []*detect.Evidence
	for place, name := range names {
		e := detect.NewEvidence(menus, name)
		e.Add(b.Name, sample.Profile().Columns[place])
		columns = append(columns, e)
	}
	verdicts, _ := detect.Settle(columns) // one file can't clash with itself
	for _, v := range verdicts {
		maps.Copy(t.detected, v.Spelling)
	}
}

// stateEverything gives a table with no files its whole dialect, so that what is written to it never
// has to be guessed at.
func (t *table) stateEverything() {
	all := source.Options{
		"header": "true", "sep": ",", "quote": `"`, "multiLine": "true", "encoding": "UTF-8", "skipRows": "0",
		"ignoreLeadingWhiteSpace": "false", "trailingSeparator": "false", "skipEmptyRows": "false",
	}
	if len(t.fields) == 1 {
		all["skipBlankLines"] = "false"
	}
	for key, value := range all {
		if !t.states(key) {
			t.detected[key] = value
		}
	}
}
