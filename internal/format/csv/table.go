package csv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/detect"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/survey"
	"github.com/sluice/sluice/internal/format/csv/write"
	"github.com/sluice/sluice/internal/format/text"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

// A role says where a column's values come from.
type role uint8

const (
	fromField   role = iota
	fromRecord       // the text of a bad record
	fromLineNum      // _line
)

const lineColumn = "_line"

type column struct {
	arrow.Field
	role role
	// place is its number among the table's fields.
	place  int
	format convert.Format
}

type table struct {
	src   *Format
	req   format.Request
	files func() []format.File
	// o has the user's options and the formats that were detected.
	o       *options.Options
	sniffer *detect.Sniffer

	columns []column
	// marked are all the columns, with their origin.
	marked []arrow.Field
	// fields are the columns that files hold.
	fields []arrow.Field
	origin origin
	// detected is all that detection found, now or when the table was stored.
	detected source.Options
	// findings has, by path, the files that detection looked at in this statement.
	findings map[string]*survey.Finding
	surveyed survey.Table
	estimate int64
	// presumption is nil unless the findings are those of a sample, which a scan is to check.
	presumption *presumption

	mu       sync.Mutex
	unpacked map[string]*survey.Unpacked
	warnings map[string][]string // those that were shown, by format
	warnOnce sync.Once
}

var (
	_ source.Detector      = (*table)(nil)
	_ source.Estimator     = (*table)(nil)
	_ pushdown.Presumer    = (*table)(nil)
	_ format.Writable      = (*table)(nil)
	_ format.ExactFilterer = (*table)(nil)
)

func (c *Format) open(ctx context.Context, req format.Request) (*table, error) {
	return c.openWithin(ctx, req, c.limitOnDetection())
}

// openWithin detects from all of an input up to limit, and from samples of a larger one.
func (c *Format) openWithin(ctx context.Context, req format.Request, limit int64) (_ *table, err error) {
	t := &table{
		src: c, req: req, files: sync.OnceValue(req.Files), origin: originOf(req.Schema), estimate: -1,
		unpacked: map[string]*survey.Unpacked{}, warnings: map[string][]string{},
	}
	stated := req.Request
	stated.Options, t.detected = t.origin.separate(req.Options)
	if t.o, err = options.Parse(stated); err != nil {
		return nil, err
	}
	t.sniffer = detect.NewSniffer(t.o)
	if req.Schema == nil {
		err = t.discover(ctx, t.columnUse(), limit)
	} else if err = t.setColumns(req.Stored(req.Schema.Fields())); err == nil && !t.origin.settled {
		t.detectForDeclared(ctx)
	}
	if err == nil {
		err = t.finishColumns()
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// columnUse is nil for a small input, which takes no longer to check than its query would to look into.
func (t *table) columnUse() pushdown.ColumnUse {
	// With enforceSchema, a file's own names needn't be the table's.
	if t.req.Use == nil || t.o.EnforceSchema != options.Detect || format.TotalSize(t.files()) < t.src.limitOnDetection()/64 {
		return nil
	}
	return t.req.Use()
}

// setColumns gives each field its role, and adds _line if that name is free.
func (t *table) setColumns(fields []arrow.Field) error {
	t.columns, t.fields = nil, nil
	for _, f := range fields {
		c := column{Field: f, place: len(t.fields)}
		switch {
		case !t.origin.discovered && strings.EqualFold(f.Name, t.o.CorruptColumn):
			if c.role = fromRecord; f.Type.ID() != arrow.STRING {
				return fmt.Errorf("column %q holds corrupt records, so it must be a STRING, not %s", f.Name, source.FormatType(f))
			}
		default:
			t.fields = append(t.fields, f)
		}
		t.columns = append(t.columns, c)
	}
	if len(t.fields) > t.o.MaxColumns {
		return fmt.Errorf("the table has %d columns, and the limit is %d (the setting sluice.csv.maxColumns)", len(t.fields), t.o.MaxColumns)
	}
	if format.FieldIndex(fields, lineColumn) < 0 && !t.req.IsKey(lineColumn) {
		line := source.Hidden(arrow.Field{Name: lineColumn, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
		t.columns = append(t.columns, column{Field: line, role: fromLineNum})
	}
	return nil
}

// finishColumns gives each field its format.
func (t *table) finishColumns() (err error) {
	formats, _ := t.origin.separate(t.detected)
	t.o = t.o.With(formats)
	fields := make([]arrow.Field, len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		if c.role == fromField {
			if c.format, err = t.o.Format(c.Field, t.style(c.Field)); err != nil {
				return err
			}
		}
		fields[i] = c.Field
	}
	t.origin.mark(fields)
	t.marked = fields
	return t.o.CheckColumns(slices.Concat(fields, t.req.Keys))
}

func (t *table) style(f arrow.Field) convert.Style {
	switch typeOrigin(f) {
	case typeDetected:
		return convert.Detected
	case typeInferred:
		return convert.Spark
	}
	return t.o.Style()
}

func (t *table) Fields() []arrow.Field { return t.marked }

func (t *table) DetectedOptions() source.Options { return maps.Clone(t.detected) }

func (t *table) EstimateRows() (int64, bool) {
	if t.estimate >= 0 {
		return t.estimate, true
	}
	const bytesPerField, compressionRatio = 10, 4
	var size int64
	for _, f := range t.files() {
		if f.Pipe {
			return 0, false
		}
		if _, compression := text.CutCompression(f.Path); compression != text.Plain {
			f.Size *= compressionRatio
		}
		size += f.Size
	}
	return size/int64(bytesPerField*len(t.fields)+1) + 1, true
}

func (t *table) NewWriter(schema *arrow.Schema) (format.Writer, error) {
	req := t.req.Request
	req.Options = maps.Clone(req.Options)
	maps.Copy(req.Options, t.detected)
	// A new file is judged by itself, so it needn't share the habits of the others.
	for _, key := range t.origin.perFile {
		if key != "sep" && key != "header" && key != "escape" {
			maps.DeleteFunc(req.Options, func(k, _ string) bool { return strings.EqualFold(k, key) })
		}
	}
	if err := t.checkWritable(); err != nil {
		return format.Writer{}, err
	}
	return write.NewWriter(req, schema)
}

// checkWritable refuses a table that couldn't read back any file written for it.
func (t *table) checkWritable() error {
	record := slices.IndexFunc(t.columns, func(c column) bool { return c.role == fromRecord })
	switch {
	case record >= 0:
		return fmt.Errorf("column %q is for corrupt records and has no place in the files, so it can't be written: "+
			"rename it, or set the option columnNameOfCorruptRecord to another name", t.columns[record].Name)
	case t.o.TrailingSep == options.Yes:
		return errors.New("the table expects a separator at the end of each record (trailingSeparator), and none is written: write through a table without that option")
	case t.o.SkipFooter > 0:
		return errors.New("the table skips the last lines of each file (skipFooter), which would lose rows: write through a table without that option")
	case t.o.Dialect.Merge:
		return errors.New("the table takes a run of separators for one (mergeSeparators), so it can't hold a null: write through a table without that option")
	case t.o.Dialect.Delimiter == index.NoDelimiter && len(t.fields) > 1:
		return fmt.Errorf("option sep is empty, which means one column, but the table has %d: give it a separator", len(t.fields))
	}
	return nil
}

// Close frees the archives that detection unpacked.
func (t *table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var err error
	for _, u := range t.unpacked {
		err = errors.Join(err, u.Close())
	}
	clear(t.unpacked)
	return err
}

// warnf shows the first few different warnings that have one format, so that many files make no flood.
func (t *table) warnf(format string, args ...any) {
	const most = 3
	message := fmt.Sprintf(format, args...)
	t.mu.Lock()
	shown := t.warnings[format]
	isNew := len(shown) <= most && !slices.Contains(shown, message)
	if isNew {
		t.warnings[format] = append(shown, message)
	}
	t.mu.Unlock()
	if isNew && len(shown) < most {
		t.req.Warnf(format, args...)
	} else if isNew {
		t.req.Warnf("there is more of the same, which isn't shown")
	}
}
