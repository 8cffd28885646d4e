package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/coltype"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/values/reshape"
	"github.com/sluice/sluice/source"
)

// IngestOptions is documented as sluice.IngestOptions.
type IngestOptions struct{ Create, Append, Replace, Temporary bool }

// Ingest writes rows to a table, as the statement that the options stand for would.
func (s *Session) Ingest(ctx context.Context, table string, rows array.RecordReader, o IngestOptions) (written int64, err error) {
	switch schema := rows.Schema(); {
	case o.Append && o.Replace:
		return 0, errors.New("the options Append and Replace contradict each other: keep one")
	case schema == nil || schema.NumFields() == 0:
		return 0, errors.New("the data has no columns")
	}
	err = s.do(ctx, func(st *statement) error {
		_, exists, err := st.engine.catalog.Relation(st.ctx, table)
		if err != nil {
			return err
		}
		temporary := st.temporary[fold(table)]
		if o.Temporary || !exists && o.Append {
			exists = temporary != nil
		} else if temporary != nil { // it mustn't take the rows of the stored table that it hides
			delete(st.temporary, fold(table))
			defer func() { st.temporary[fold(table)] = temporary }()
		}
		head, err := o.head(table, exists)
		if err != nil {
			return err
		}
		name, err := st.lend(rows)
		if err != nil {
			return err
		}
		result, err := st.execute(head+" FROM "+name, false)
		if err != nil { // without its place, in a statement that the caller never saw
			return unplaced(err)
		}
		written = *result.Written
		return nil
	})
	return written, err
}

// head is the statement up to its query.
func (o IngestOptions) head(table string, exists bool) (string, error) {
	name, kind := sql.QuoteIdent(table), "TABLE "
	if o.Temporary {
		kind = "TEMPORARY TABLE "
	}
	switch {
	case exists && o.Append:
		return "INSERT INTO " + name + " BY NAME", nil
	case exists && o.Replace, o.Create && o.Replace:
		return "CREATE OR REPLACE " + kind + name + " AS", nil
	case exists:
		return "", fault.Exists.Errorf("table %q already exists: append to it, replace it, or choose another name", table)
	case o.Create:
		return "CREATE " + kind + name + " AS", nil
	}
	return "", fault.NotFound.Errorf("there is no table %q: create it first, or choose a mode that does", table)
}

func unplaced(err error) error {
	if _, ok := errors.AsType[*sql.Error](err); ok {
		return fault.KindOf(err).Errorf("%s", err)
	}
	return err
}

// lend makes rows a table for this statement alone, and returns its name.
func (st *statement) lend(rows array.RecordReader) (string, error) {
	lent := &lentRows{rows: rows, schema: rows.Schema()}
	if err := cmp.Or(coltype.CheckColumns(lent.schema), checkTypes(lent.schema)); err != nil {
		return "", err
	}
	named := &entry{Relation: catalog.Relation{Name: "_sluice_rows_" + fold(rand.Text())}}
	table := &engine.Table{Table: lent, Columns: lent.schema, Policy: scan.Policy{Concurrency: 1}}
	st.stored[named.Name] = func() (*entry, error) { return named, nil }
	st.relations[named.key()] = func() (*engine.Relation, error) {
		return &engine.Relation{Name: "the rows", Alias: "given", Table: table}, nil
	}
	return named.Name, nil
}

// checkTypes refuses the types that DuckDB would, but without naming the column.
func checkTypes(schema *arrow.Schema) (err error) {
	for _, column := range schema.Fields() {
		reshape.MapLeaves([]arrow.Field{column}, func(f arrow.Field) arrow.Field {
			if id := f.Type.ID(); id == arrow.FLOAT16 || id == arrow.DECIMAL256 {
				err = fmt.Errorf("column %s has the type %s, which the engine can't read: cast it to float32, decimal128 or string first", column.Name, f.Type)
			}
			return f
		})
	}
	return err
}

// lentRows are a table and its scan. They can be read once.
type lentRows struct {
	rows   array.RecordReader
	schema *arrow.Schema
	read   atomic.Bool
}

func (l *lentRows) Schema() *arrow.Schema                        { return l.schema }
func (l *lentRows) NewScan(context.Context) (source.Scan, error) { return l, nil }

func (*lentRows) Partitions(context.Context) iter.Seq2[source.Partition, error] {
	return func(yield func(source.Partition, error) bool) { yield(nil, nil) }
}

func (l *lentRows) Read(ctx context.Context, _ source.Partition) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if l.read.Swap(true) {
			yield(nil, errors.New("the given rows can be read only once"))
			return
		}
		for {
			more, err := nextUnlessDone(ctx, l.rows)
			if err != nil {
				yield(nil, err)
			}
			if !more || !yield(l.rows.RecordBatch(), nil) {
				return
			}
		}
	}
}

// nextUnlessDone doesn't wait for a reader once ctx is done: it may be one of a client that has stalled.
func nextUnlessDone(ctx context.Context, rows array.RecordReader) (bool, error) {
	var more bool
	done := make(chan error, 1)
	rows.Retain()
	go func() {
		defer rows.Release()
		done <- scan.Protect(func() error {
			if more = rows.Next(); more {
				return nil
			}
			return rows.Err()
		})
	}()
	select {
	case err := <-done:
		return more, err
	case <-ctx.Done():
		return false, fmt.Errorf("waiting for rows: %w", context.Cause(ctx))
	}
}
