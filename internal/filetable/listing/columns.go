package listing

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/sluice/sluice/internal/filetable/hive"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/source"
)

// DeclaredKeys returns the fields of PARTITIONED BY.
func DeclaredKeys(req source.Request) (columns []arrow.Field, err error) {
	if req.Schema == nil {
		return nil, nil
	}
	for _, name := range req.PartitionBy {
		i := format.FieldIndex(req.Schema.Fields(), name)
		if i < 0 {
			return nil, fmt.Errorf("PARTITIONED BY names %s, which is not a column of the table", name)
		}
		if err := hive.CheckKey(req.Schema.Field(i)); err != nil {
			return nil, err
		}
		columns = append(columns, req.Schema.Field(i))
	}
	return columns, nil
}

// ColumnsOf returns those of a schema's fields that keys name, in the keys' order.
func ColumnsOf(schema *arrow.Schema, keys []string) (columns []arrow.Field) {
	for _, key := range keys {
		if at := format.FieldIndex(schema.Fields(), key); at >= 0 {
			columns = append(columns, schema.Field(at))
		}
	}
	return columns
}

// add checks that all files lie under the same keys, and finds the keys' types.
func (l *Listing) add(req source.Request, files []foundFile, unlisted []hive.Value) error {
	if len(files) == 0 {
		return nil
	}
	first := files[0]
	l.Keys, l.Columns = hive.Keys(first.values), nil
	texts := make([][]string, len(l.Keys))
	for n, f := range files {
		switch {
		case len(req.PartitionBy) > 0 && !hive.HasKeys(f.values, req.PartitionBy):
			return fmt.Errorf("the table is PARTITIONED BY %s, but %s lies in folders for %s: move the file, or change PARTITIONED BY",
				hive.ListKeys(req.PartitionBy), f.Path, hive.ListKeys(hive.Keys(f.values)))
		case !hive.HasKeys(f.values, l.Keys):
			return fmt.Errorf("key=value folders disagree: %s has %s and %s has %s; move one, or set recursiveFileLookup 'true' to read them without those columns",
				first.Path, hive.ListKeys(l.Keys), f.Path, hive.ListKeys(hive.Keys(f.values)))
		}
		for i, v := range f.values {
			if v.Text != nil && (n == 0 || v.Text != files[n-1].values[i].Text) {
				texts[i] = append(texts[i], *v.Text)
			}
		}
		l.Files = append(l.Files, f.File)
	}
	for i, key := range l.Keys {
		if slices.ContainsFunc(l.Keys[:i], func(k string) bool { return strings.EqualFold(k, key) }) {
			return fmt.Errorf("%s lies in two folders with the key %s: rename one, or set recursiveFileLookup 'true'", first.Path, key)
		}
		for _, v := range unlisted {
			if v.Text != nil && strings.EqualFold(v.Key, key) {
				texts[i] = append(texts[i], *v.Text)
			}
		}
		if req.Schema == nil {
			l.Columns = append(l.Columns, arrow.Field{Name: key, Type: hive.InferType(texts[i], format.SparkDefaults(req)), Nullable: true})
		}
	}
	if req.Schema != nil {
		l.Columns = ColumnsOf(req.Schema, l.Keys)
	}
	return nil
}

// Value returns what one of Columns is in all the rows of a file.
func (l *Listing) Value(file string, column arrow.Field) (scalar.Scalar, error) {
	for folder := store.Parent(file); folder != store.Parent(folder); folder = store.Parent(folder) {
		if v, ok := hive.Parse(path.Base(folder)); ok && strings.EqualFold(v.Key, column.Name) {
			value, err := v.Scalar(column.Type, l.zone)
			if err != nil {
				return nil, fmt.Errorf("folder %s: column %s: %w", store.Parent(file), column.Name, err)
			}
			return value, nil
		}
	}
	return nil, fmt.Errorf("%s lies in no folder for the column %s", file, column.Name)
}

// Keep returns the files whose folders allow rows that pass all the filters. It takes any filters:
// the parts that test other columns rule nothing out.
func (l *Listing) Keep(filters []source.Filter) (kept []File, err error) {
	condition, ok := l.loosen(source.Filter{Op: source.And, Children: filters})
	if !ok || len(l.Files) == 0 {
		return l.Files, nil
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(l.Columns, nil))
	for _, f := range l.Files {
		for i, column := range l.Columns {
			value, err := l.Value(f.Path, column)
			if err == nil {
				err = scalar.Append(b.Field(i), value)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	keep, err := condition.Eval(b.NewRecordBatch())
	for i := range keep {
		if keep[i] {
			kept = append(kept, l.Files[i])
		}
	}
	return kept, err
}

// Decides reports whether f tests only Columns, so that it is true of every row that Keep leaves.
func (l *Listing) Decides(f source.Filter) bool {
	if len(f.Children) > 0 {
		return !slices.ContainsFunc(f.Children, func(child source.Filter) bool { return !l.Decides(child) })
	}
	return len(f.Path) == 1 && slices.ContainsFunc(l.Columns, func(c arrow.Field) bool { return c.Name == f.Path[0] })
}

// loosen returns a filter on Columns alone that is true wherever f is. Under NOT nothing can be
// left out, for that would tighten it.
func (l *Listing) loosen(f source.Filter) (source.Filter, bool) {
	if f.Op != source.And && f.Op != source.Or {
		return f, l.Decides(f)
	}
	loose := source.Filter{Op: f.Op}
	for _, child := range f.Children {
		if child, ok := l.loosen(child); ok {
			loose.Children = append(loose.Children, child)
		} else if f.Op == source.Or {
			return f, false
		}
	}
	if len(loose.Children) == 1 {
		return loose.Children[0], true
	}
	return loose, len(loose.Children) > 0
}
