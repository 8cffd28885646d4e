package json

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format"
	csv "github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/json/blocks"
	"github.com/sluice/sluice/internal/format/json/detect"
	"github.com/sluice/sluice/internal/format/json/shred"
	"github.com/sluice/sluice/internal/format/text"
	pushdown "github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/source"
)

var lineColumn = source.Hidden(arrow.Field{Name: "_line", Type: arrow.PrimitiveTypes.Int64, Nullable: true})

type table struct {
	src *Format
	req format.Request
	options
	spec *blocks.Spec
	// fields are the columns that keys fill.
	fields []arrow.Field
	// corrupt is the name of the one that gets the text of bad rows, if there is one.
	corrupt string
	// found is nil if the columns were declared.
	found *detect.Finding
	// presumption is nil unless found is only a sample's.
	presumption *presumption
}

var (
	_ source.Estimator     = (*table)(nil)
	_ format.Writable      = (*table)(nil)
	_ format.ExactFilterer = (*table)(nil)
	_ format.TextTable     = (*table)(nil)
	_ format.Auditor       = (*table)(nil)
	_ pushdown.Presumer    = (*table)(nil)
)

// open is told whether the table is only for listing its bad rows, which then never stop it.
func (j *Format) open(ctx context.Context, req format.Request, listing bool) (_ *table, err error) {
	t := &table{src: j, req: req}
	if t.options, err = parseOptions(req.Request); err != nil {
		return nil, err
	}
	t.spec = &blocks.Spec{MultiLine: t.multiLine, LikeSpark: t.likeSpark, BlockSize: j.blockSize, RangeSize: j.rangeSize}
	t.spec.Recordings.Budget = &j.recorded
	t.spec.Kept.Dir = req.Settings.Get("sluice.tempDirectory")
	t.spec.Open = func(ctx context.Context, f format.File) (_ *input.Input, err error) {
		open := input.Request{File: f, Charset: t.charset, Recode: true}
		if f.Pipe {
			if open.Spool, err = j.pipes.Spool(f, t.spec.Kept.Dir); err != nil {
				return nil, err
			}
		}
		return input.Open(ctx, open)
	}
	if req.Schema != nil {
		t.fields = req.Stored(req.Schema.Fields())
	} else {
		err = t.discover(ctx, listing)
	}
	if err == nil {
		err = t.checkColumns()
	}
	if err != nil {
		_ = t.Close()                                     // nothing needs what it kept
		if req.MayPresume = false; t.presumption != nil { // the sample may lack a column
			return j.open(ctx, req, listing)
		}
		return nil, err
	}
	return t, nil
}

// Close frees what detection kept.
func (t *table) Close() error {
	return errors.Join(t.spec.Kept.Close(), t.spec.Recordings.Close())
}

func (t *table) detection(files []format.File) detect.Request {
	files = slices.DeleteFunc(slices.Clone(files), func(f format.File) bool { return f.Size == 0 && !f.Pipe })
	return detect.Request{Spec: t.spec, Files: files, Threads: t.req.FilesAtOnce(), IsStated: t.isStated, Times: t.times, PrefersBigint: t.prefersBigint, LikeSpark: t.likeSpark}
}

func (t *table) discover(ctx context.Context, listing bool) (err error) {
	files := t.req.Files()
	req := t.detection(files)
	req.Lenient, req.Listing, req.Keep = listing || !t.mode.Fails(), listing, !t.req.Distributed
	// A small input takes no longer to read than its query would to look into. Any column can make a row corrupt.
	isLarge := format.TotalSize(files) > t.spec.RangeSize/16 || files[0].Pipe
	if t.req.Use != nil && isLarge {
		if req.Use = t.req.Use(); t.mode == csv.Permissive && req.Use.Allows(t.corruptColumn) {
			req.Use = nil
		}
	}
	if listing || t.likeSpark || !t.inherit(req) && !t.presume(ctx, req) {
		if t.found, err = detect.Columns(ctx, req); err != nil {
			return err
		}
	}
	if t.likeSpark {
		if key, ok := t.found.Unnamable(); ok {
			return fmt.Errorf("the key %q is empty or differs from another only in letter case, %s", key, format.UnlikeSpark)
		}
	}
	fields := t.columnsOf(t.found)
	if len(fields) == 0 && !listing {
		return fmt.Errorf("%s holds no data to find the columns in: give a column list", files[0].Name())
	}
	t.fields = t.req.Stored(fields)
	return nil
}

// columnsOf applies the options to what was found.
func (t *table) columnsOf(found *detect.Finding) []arrow.Field {
	fields := slices.Clone(found.Fields)
	for i, f := range fields {
		if stated, ok := t.types[strings.ToLower(f.Name)]; ok {
			fields[i].Type, fields[i].Metadata = stated.Type, stated.Metadata
		}
	}
	if t.mode == csv.Permissive && found.HasBroken && format.FieldIndex(fields, t.corruptColumn) < 0 {
		fields = append(fields, arrow.Field{Name: t.corruptColumn, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	return fields
}

func (t *table) checkColumns() error {
	for _, f := range t.fields {
		if err := shred.CheckType(f.Type); err != nil {
			return fmt.Errorf("column %q: %w; declare it as STRING and cast it in the query", f.Name, err)
		}
		if t.mode == csv.Permissive && strings.EqualFold(f.Name, t.corruptColumn) {
			if t.corrupt = f.Name; f.Type.ID() != arrow.STRING {
				return fmt.Errorf("column %q holds corrupt records, so it must be a STRING, not %s; "+
					"the option columnNameOfCorruptRecord can name another", f.Name, source.FormatType(f))
			}
		}
	}
	for _, column := range t.columns {
		if format.FieldIndex(t.fields, column) < 0 && !t.req.IsKey(column) {
			return fmt.Errorf("an option starts with %s, but the table has no column %q", csv.ColumnKey(column, ""), column)
		}
	}
	return nil
}

// hasLine reports whether the name _line is free.
func (t *table) hasLine() bool {
	return format.FieldIndex(t.fields, lineColumn.Name) < 0 && !t.req.IsKey(lineColumn.Name)
}

func (t *table) Fields() []arrow.Field {
	if t.hasLine() {
		return append(slices.Clone(t.fields), lineColumn)
	}
	return slices.Clone(t.fields)
}

func (*table) HiddenColumnsYield() bool { return true }

func (t *table) EstimateRows() (int64, bool) {
	if t.found != nil {
		return t.found.Rows, true
	}
	const bytesPerField, compressionRatio = 24, 8
	var size int64
	for _, f := range t.req.Files() {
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

func (t *table) Audit(ctx context.Context, files []format.File) error {
	req := t.detection(files)
	req.EveryKey = true
	// The keys within a struct count whatever its type's origin, and those within a map never do.
	req.IsStated = func(column string) bool {
		i := format.FieldIndex(t.fields, column)
		return i >= 0 && !hasStruct(t.fields[i].Type)
	}
	found, err := detect.Columns(ctx, req)
	if err != nil {
		return err
	}
	if lacking := format.Lacking(t.fields, t.req.Stored(found.Fields)); lacking != "" {
		return format.Undeclared(fmt.Sprintf("one of %d files such as %s", len(files), files[0].Path), lacking)
	}
	return nil
}

func hasStruct(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.MapType:
		return hasStruct(t.ItemType())
	case *arrow.ListType:
		return hasStruct(t.Elem())
	}
	return t.ID() == arrow.STRUCT
}

func (t *table) Strict() source.Options {
	if t.mode.Fails() {
		return nil
	}
	return source.Options{"mode": csv.ModeNames[csv.Strict]}
}
