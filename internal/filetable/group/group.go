// Package group turns a batch of rows into the partial results of an aggregation, while the batch is
// still in the cache of the core that parsed it. The engine adds up the partial results, so a group may
// come many times. That lets each batch be grouped alone, and by the bits of its keys.
package group

import (
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/values/sparktype"
	"github.com/sluice/sluice/source"
)

// A Reducer serves one scan. Goroutines may share it.
type Reducer struct {
	aggregation source.Aggregation
	filter      source.Filter
	partial     *arrow.Schema
	mem         memory.Allocator
}

// widestSummand leaves a batch's sum of decimals ten digits to grow by. A wider one could overflow
// where the whole sum doesn't.
const widestSummand = 28

// New returns nil for an aggregation that it can't answer. The rows that it is given must pass the filters
// already, except perhaps those with a null in a field that is tested.
func New(a source.Aggregation, filters []source.Filter, table *arrow.Schema, mem memory.Allocator) *Reducer {
	partial, err := a.Schema(table)
	if err != nil || slices.ContainsFunc(a.Functions, func(f source.Aggregate) bool {
		decimal, isDecimal := sparktype.FieldAt(table, f.Path).Type.(*arrow.Decimal128Type)
		return f.Name == source.Sum && isDecimal && decimal.Precision > widestSummand
	}) {
		return nil
	}
	return &Reducer{a, source.Filter{Op: source.And, Children: filters}, partial, mem}
}

// Paths are the fields that a batch must hold.
func (r *Reducer) Paths() [][]string {
	paths := slices.Concat(r.aggregation.GroupBy, r.filter.Paths())
	for _, f := range r.aggregation.Functions {
		if len(f.Path) > 0 {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// mostGroups is where a table of groups outgrows a core's cache.
const mostGroups = 1 << 14

var numberings = sync.Pool{New: func() any { return new(numbering) }}

// Reduce returns a batch's partial results, for the caller to release. If the groups prove so many that
// finding them would spare the engine little, each row is a group.
func (r *Reducer) Reduce(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	const rowsPerGroup, fewGroups = 4, 256
	passes, err := r.recheck(batch)
	if err != nil {
		return nil, err
	}
	n := numberings.Get().(*numbering)
	defer numberings.Put(n)
	rows := int(batch.NumRows())
	if !n.number(batch, r.aggregation.GroupBy, passes, min(max(rows/rowsPerGroup, fewGroups), mostGroups)) {
		n.numberEach(rows)
	}
	// A row that fails the filters shares a group only with others that do.
	var kept []int32
	for id, row := range n.first {
		if passes == nil || passes[row] {
			kept = append(kept, int32(id))
		}
	}
	columns := make([]arrow.Array, 0, r.partial.NumFields())
	defer func() {
		for _, column := range columns {
			column.Release()
		}
	}()
	for _, path := range r.aggregation.GroupBy {
		columns = append(columns, fieldAt(batch, path).take(pick(n.first, kept), r.mem))
	}
	g := groups{numbering: n, kept: kept, mem: r.mem}
	for _, f := range r.aggregation.Functions {
		column := g.apply(f.Name, fieldAt(batch, f.Path), r.partial.Field(len(columns)).Type)
		if column == nil {
			return nil, fmt.Errorf("internal error: %s can't be worked out while the file is read; SET sluice.pushdown.aggregates = false avoids this", f)
		}
		columns = append(columns, column)
	}
	fields := r.partial.Fields()
	for i, column := range columns {
		fields[i].Type = column.DataType() // an instant has the session's zone
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(kept))), nil
}

// recheck tests the rows against the filters if some may fail them, and otherwise returns nil.
func (r *Reducer) recheck(batch arrow.RecordBatch) (passes []bool, err error) {
	if !slices.ContainsFunc(r.filter.Paths(), func(path []string) bool { return fieldAt(batch, path).hasNulls() }) {
		return nil, nil
	}
	return r.filter.Eval(batch)
}

// AreFew reports whether a sample's rows fall into so few groups that finding them pays.
func AreFew(sample arrow.RecordBatch, groupBy [][]string) bool {
	n := numberings.Get().(*numbering)
	defer numberings.Put(n)
	return n.number(sample, groupBy, nil, min(int(sample.NumRows())/2, mostGroups))
}

func pick[T any](all []T, places []int32) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}
