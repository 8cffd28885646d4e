package csv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/csv/survey"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/text"
)

// isWritten reports whether a file is named as sluice and Spark name those that they write.
func isWritten(f format.File) bool { return strings.HasPrefix(filepath.Base(f.Path), "part-") }

func (t *table) openFile(ctx context.Context, f format.File) (*input.Input, error) {
	t.mu.Lock()
	u := t.unpacked[f.Path]
	t.mu.Unlock()
	if u != nil {
		return &input.Input{At: u, Size: u.Size}, verify(ctx, f)
	}
	d := &t.o.Dialect
	req := input.Request{
		File: f, Charset: t.o.Charset, Footer: input.Footer{Lines: t.o.SkipFooter, LineSep: d.LineSep, MaxSize: t.o.MaxRecord},
		Recode: strings.ContainsFunc(d.Delimiter+d.LineSep, func(r rune) bool { return r >= utf8.RuneSelf }),
	}
	if f.Pipe {
		var err error
		if req.Spool, err = t.src.pipes.Spool(f, t.o.TempDirectory); err != nil {
			return nil, err
		}
	}
	return input.Open(ctx, req)
}

func (t *table) keepUnpacked(path string, text *survey.Unpacked) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unpacked[path] = text
}

// verify fails if a file has changed since it was listed.
func verify(ctx context.Context, f format.File) error {
	file, err := f.Open(ctx)
	if err != nil {
		return err
	}
	return file.Close()
}

// ignores reports whether the options say to pass over the rest of a file that failed so.
func (t *table) ignores(err error) bool {
	ignored := t.o.IgnoreMissing && errors.Is(err, fs.ErrNotExist) || t.o.IgnoreCorrupt && errors.Is(err, input.ErrDamaged)
	if ignored {
		t.warnf("ignored: %v", err)
	}
	return ignored
}

func (t *table) sniff(in *input.Input, f format.File) (*detect.Layout, error) {
	return t.sniffEscaped(in, f, t.detected["escape"] != "")
}

func (t *table) sniffEscaped(in *input.Input, f format.File, escaped bool) (*detect.Layout, error) {
	hints := detect.Hints{Name: f.Name(), Fields: t.fields, Added: len(t.fields) - len(slices.DeleteFunc(slices.Clone(t.fields), isAdded)), Written: isWritten(f)}
	hints.Escaped, hints.Plain = escaped, t.origin.plain
	if sep, ok := t.detected["sep"]; ok {
		hints.Delimiter = options.ParseDelimiter(sep)
	} else if plain, _ := text.CutCompression(f.Path); strings.EqualFold(filepath.Ext(plain), ".tsv") {
		hints.Delimiter = "\t"
	}
	if header, ok := t.detected["header"]; ok {
		hints.Header = options.ChoiceOf(header == "true")
	}
	l, err := t.sniffer.Sniff(in, hints)
	if err != nil {
		return nil, err
	}
	l.SkipEmpty = l.SkipEmpty || t.detected["skipEmptyRows"] == "true" && !hints.Written
	l.BlockSize = t.blockSize(l.Width)
	return l, nil
}

// blockSize is small enough to stay in a core's cache, unless that would leave few rows to a column.
func (t *table) blockSize(width int) int {
	if t.src.blockSize > 0 {
		return t.src.blockSize
	}
	return min(max(256<<10, width<<12), 4<<20)
}

func cannotSeek(f format.File) bool {
	_, compression := text.CutCompression(f.Path)
	return f.Serial || f.Pipe || compression != text.Plain
}

// isStream reports whether a file is anything but a plain one on this machine.
func isStream(f format.File) bool { return f.Local == "" || cannotSeek(f) }

// partitionSize grows with the columns, since a batch costs something for each, and where filters keep
// batches small. That holds as long as there are partitions enough to keep the threads level.
// Other processes must agree on it, so for them it doesn't.
func (t *table) partitionSize(req format.ScanRequest) int64 {
	const usual, filtered, perColumn, largest, perThread = 4 << 20, 12 << 20, 128 << 10, 32 << 20, 8
	if t.o.PartitionSize != usual || t.req.Distributed {
		return t.o.PartitionSize
	}
	size := int64(req.Columns.NumFields()) * perColumn
	if len(req.Filters) > 0 && !slices.ContainsFunc(req.Files, isStream) {
		size = max(size, filtered)
	}
	return max(usual, min(size, format.TotalSize(req.Files)/int64(perThread*t.req.Threads), largest))
}

// warnOfLayout tells of what was skipped or presumed, unless the detected options say so already.
func (t *table) warnOfLayout(l *detect.Layout) {
	isNews := func(key, value string) bool { return t.detected[key] != value }
	if l.Titled && isNews("skipRows", strconv.Itoa(l.SkipRows)) {
		t.warnf("%s: skipped %s above the table as a title; the option skipRows says how many to skip", l.Name, count(int64(l.SkipRows), "line"))
	}
	if l.RowNames && t.o.RowNames == options.Detect && isNews("rowNames", "true") {
		t.warnf("%s: the header is one name short, so the first column is taken for row names; the option rowNames says whether it is", l.Name)
	}
	if l.Doubt != "" && !t.origin.settled {
		t.warnf("%s: %s", l.Name, l.Doubt)
	}
	switch {
	case t.o.Header != options.Detect || l.Width == 0:
	case l.Header == nil && isNews("header", "false"):
		t.warnf("%s: no header was found, so the first row is data; if it is a header, set the option header to 'true'", l.Name)
	case l.Presumed && !t.origin.discovered && isNews("header", "true"):
		t.warnf("%s: the first row was taken for a header, though it doesn't name the columns; if it is data, set the option header to 'false'", l.Name)
	}
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A binding says how to read one file's records as rows of the table.
type binding struct {
	split.Spec
	first split.Mark
	// places gives each of the table's fields its place in a record, or -1 if the file lacks it.
	places []int
}

// bind matches a file's fields with the table's: by name if the header allows, and else by position.
func (t *table) bind(l *detect.Layout) (*binding, error) {
	b := &binding{Spec: l.Spec, first: l.First, places: make([]int, len(t.fields))}
	if l.Header != nil && (t.o.EnforceSchema == options.Detect || t.o.UnionByName) {
		b.Columns = detect.ColumnNames(l.Header, len(l.Header))
		if matched, err := t.bindByName(b, l); matched || err != nil {
			return b, err
		}
	}
	if l.Header == nil && l.Width > 0 && t.origin.named && t.o.EnforceSchema != options.Yes {
		return nil, l.Errorf(l.First.Line+1, -1, "the file has no header, unlike the table's other files; set the option header")
	}
	return b, t.bindByPosition(b, l)
}

func isAdded(f arrow.Field) bool { return f.Metadata.FindKey(format.AddedKey) >= 0 }

// bindByName reports whether the header names the table's fields. It fails if it names only some, in
// a way that would make a reading by position wrong.
func (t *table) bindByName(b *binding, l *detect.Layout) (bool, error) {
	unused := make(map[string]int, len(b.Columns))
	for place, name := range b.Columns {
		if !t.req.IsKey(name) {
			unused[strings.ToLower(name)] = place
		}
	}
	lacking, moved := -1, -1
	for i, f := range t.fields {
		place, found := unused[strings.ToLower(f.Name)]
		delete(unused, strings.ToLower(f.Name))
		if b.places[i] = place; !found {
			if b.places[i] = -1; !isAdded(f) {
				lacking = i
			}
		} else if place != i && moved < 0 {
			moved = i
		}
	}
	const remedy = "set the option unionByName to 'true' to read it by name"
	switch {
	case t.o.UnionByName && len(unused) > 0 && t.origin.settled:
		t.warnOnce.Do(func() { t.req.Warnf("%v", format.Undeclared(l.Name, slices.Min(slices.Collect(maps.Keys(unused))))) })
		return true, nil
	case lacking < 0 && len(unused) == 0, t.o.UnionByName:
		return true, nil
	case t.origin.named && lacking >= 0:
		return false, l.Errorf(l.HeaderLine, -1, "the header lacks the table's column %q; %s, or run REFRESH TABLE", t.fields[lacking].Name, remedy)
	case t.origin.named:
		extra := slices.IndexFunc(b.Columns, func(name string) bool { _, ok := unused[strings.ToLower(name)]; return ok })
		return false, l.Errorf(l.HeaderLine, -1, "the header has a column %q that the table lacks; %s, or add the column with ALTER TABLE or REFRESH TABLE", b.Columns[extra], remedy)
	case moved >= 0:
		return false, l.Errorf(l.HeaderLine, -1, "the header has %q as column %d, but the table as column %d; %s, or enforceSchema to 'true' to read it by position",
			t.fields[moved].Name, b.places[moved]+1, moved+1, remedy)
	}
	return false, nil
}

func (t *table) bindByPosition(b *binding, l *detect.Layout) error {
	// A field that a folder gives too is passed over.
	width := 0
	skip := func() {
		for len(l.Header) > len(t.fields) && width < len(l.Header) && t.req.IsKey(l.Header[width]) {
			b.Columns, width = append(b.Columns, l.Header[width]), width+1
		}
	}
	b.Columns = make([]string, 0, len(t.fields))
	for i, f := range t.fields {
		if skip(); isAdded(f) && width >= l.Fields() && l.Width > 0 {
			b.places[i] = -1 // the file is older than the column
			continue
		}
		b.Columns, b.places[i], width = append(b.Columns, f.Name), width, width+1
	}
	skip()
	if b.Spare = l.Spare && l.Fields() == width; !b.Spare {
		b.Width = width
	}
	if l.Header == nil {
		return nil
	}
	checked := t.o.EnforceSchema == options.No
	if len(l.Header) != width && (checked || t.o.Mode == options.Strict && t.o.EnforceSchema != options.Yes) {
		return l.Errorf(l.HeaderLine, -1, "the header has %s, but the table has %d; declare them all, as ALTER TABLE … ADD COLUMN does, or set the option sep, skipRows or unionByName",
			count(int64(len(l.Header)), "column"), width)
	}
	if checked {
		for i, name := range detect.ColumnNames(l.Header, width) {
			if !strings.EqualFold(name, b.Columns[i]) {
				return l.Errorf(l.HeaderLine, -1, "the header has %q where the table has %q; set the option enforceSchema to 'true' to go by position", name, b.Columns[i])
			}
		}
	}
	return nil
}
