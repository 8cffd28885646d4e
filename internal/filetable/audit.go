package filetable

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/filetable/listing"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// checkAllShown fails if writing the table's rows in place of its files would lose something.
func (t *table) checkAllShown(ctx context.Context) error {
	files := slices.DeleteFunc(t.filesOf(t.listed().Files), func(f format.File) bool { return f.Size == 0 })
	auditor, ok := t.format.(format.Auditor)
	if !ok {
		return errors.New("its files can't be rewritten")
	} else if len(files) == 0 {
		return nil
	}
	err := auditor.Audit(ctx, files)
	if text, ok := t.format.(format.TextTable); ok && err == nil {
		err = t.checkValuesShown(ctx, text.Strict())
	}
	if err != nil && !errors.Is(err, listing.ErrReplaced) && ctx.Err() == nil {
		return fmt.Errorf("a rewrite would lose what the table doesn't show, so nothing was changed: %w", err)
	}
	return err
}

// checkValuesShown reads the files with the options that drop nothing, and then reads as text the columns
// that could round a value.
func (t *table) checkValuesShown(ctx context.Context, strict source.Options) error {
	fields := t.format.Fields()
	if strict != nil {
		if err := t.reread(ctx, strict, fields, fields, func(arrow.RecordBatch) error { return nil }); err != nil {
			return err
		}
	}
	asText := reshape.MapLeaves(fields, func(leaf arrow.Field) arrow.Field {
		if id := leaf.Type.ID(); id == arrow.DECIMAL128 || id == arrow.TIMESTAMP || id == arrow.FLOAT32 {
			leaf.Type = arrow.BinaryTypes.String
		}
		return leaf
	})
	var rounding, own []arrow.Field
	for i, f := range fields {
		if !arrow.TypeEqual(asText[i].Type, f.Type) {
			rounding, own = append(rounding, asText[i]), append(own, f)
		}
	}
	if len(rounding) == 0 {
		return nil
	}
	return t.reread(ctx, strict, asText, rounding, func(batch arrow.RecordBatch) error {
		for i, f := range own {
			if value := findRounded(batch.Column(i), f.Type); value != "" {
				return fmt.Errorf("column %s is %s, which rounds the value %s in its files: give the table a type that holds it", f.Name, source.FormatType(f), value)
			}
		}
		return nil
	})
}

// reread opens the table's files again with other options and fields, and visits some of those.
func (t *table) reread(ctx context.Context, options source.Options, fields, read []arrow.Field, visit func(arrow.RecordBatch) error) error {
	other := &table{source: t.source, stores: t.stores, req: t.req, keys: t.keys, list: t.list}
	other.req.Options, other.req.Log = maps.Clone(t.req.Options), nil
	for key, value := range options {
		maps.DeleteFunc(other.req.Options, func(k, _ string) bool { return strings.EqualFold(k, key) })
		other.req.Options[key] = value
	}
	other.req.Schema = arrow.NewSchema(slices.Concat(fields, t.keys), nil)
	if err := other.openFormat(ctx, scan.Query{}); err != nil {
		return err
	}
	defer func() { _ = other.Close() }() // it was only read
	required := arrow.NewSchema(slices.DeleteFunc(slices.Clone(read), source.IsHidden), nil)
	demand := scan.Demand{Required: reshape.Cut(other.schema, required), Limit: scan.NoLimit}
	running, err := scan.Plan(ctx, "", other.readable(), demand, scan.Policy{Concurrency: t.req.Threads}, t.req.Allocator)
	if err != nil {
		return err
	}
	defer func() { _ = running.Close() }()
	for batch, err := range running.All(ctx) {
		if err == nil {
			err = visit(batch)
			batch.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findRounded returns a text, at any depth, that has more digits than its place in a type keeps.
func findRounded(a arrow.Array, t arrow.DataType) string {
	switch a := a.(type) {
	case *array.Struct:
		for i, f := range t.(arrow.NestedType).Fields() {
			if value := findRounded(a.Field(i), f.Type); value != "" {
				return value
			}
		}
	case array.ListLike:
		return findRounded(a.ListValues(), t.(arrow.ListLikeType).Elem())
	case *array.String:
		for i := 0; i < a.Len() && t.ID() != arrow.STRING; i++ {
			if a.IsValid(i) && isRounded(a.Value(i), t) {
				return strings.Clone(a.Value(i))
			}
		}
	}
	return ""
}

var secondsFraction = regexp.MustCompile(`:\d\d[.,]\d{6}0*[1-9]`)

func isRounded(text string, t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.TimestampType:
		return len(text) > len("00:00:00.000000") && strings.ContainsAny(text, ".,") && secondsFraction.MatchString(text)
	case *arrow.Decimal128Type:
		mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "e")
		shift, _ := strconv.Atoi(exponent)
		// A separator of thousands may pass for the point, which only makes this stricter.
		point := strings.LastIndexAny(mantissa, ".,")
		if point < 0 {
			return -shift > int(t.Scale)
		}
		return len(strings.TrimRight(mantissa[point+1:], "0"))-shift > int(t.Scale)
	}
	wide, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	narrow, _ := strconv.ParseFloat(strconv.FormatFloat(wide, 'g', -1, 32), 64)
	return err == nil && narrow != wide && float64(float32(wide)) != wide && !math.IsNaN(wide)
}
