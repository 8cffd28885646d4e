package group

import (
	"bytes"
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/source"
)

// groups are those of one batch, of which the kept ones get results.
type groups struct {
	*numbering
	kept []int32
	mem  memory.Allocator
	// sizes counts each group's rows, once a function has asked.
	sizes []int64
}

// apply returns a function's results in type t, or nil if it has no way to.
func (g *groups) apply(function source.Function, f field, t arrow.DataType) arrow.Array {
	// Nulls go to one more group, so that no loop need test for them.
	ids := g.ids
	if f.hasNulls() {
		g.nulls, g.masked = f.nulls(g.nulls), sized(g.masked, len(ids))
		for i, id := range ids {
			g.masked[i] = min(id|-uint32(g.nulls[i]), uint32(len(g.first)))
		}
		ids = g.masked
	}
	switch function {
	case source.Count:
		b := array.NewInt64Builder(g.mem)
		defer b.Release()
		b.AppendValues(pick(g.counts(f, ids), g.kept), nil)
		return b.NewArray()
	case source.Sum:
		return g.sums(f, ids, t)
	case source.Min, source.Max:
		if rows := g.extremes(f, ids, function == source.Max); rows != nil {
			return f.take(pick(rows, g.kept), g.mem)
		}
	}
	return nil
}

func (g *groups) counts(f field, ids []uint32) []int64 {
	if !f.hasNulls() && g.sizes != nil {
		return g.sizes
	}
	counts := make([]int64, len(g.first)+1)
	for _, id := range ids {
		counts[id]++
	}
	if !f.hasNulls() {
		g.sizes = counts
	}
	return counts
}

func (g *groups) sums(f field, ids []uint32, t arrow.DataType) arrow.Array {
	var valid []bool
	if f.hasNulls() {
		for _, count := range pick(g.counts(f, ids), g.kept) {
			valid = append(valid, count > 0)
		}
	}
	builder, size := array.NewBuilder(g.mem, t), len(g.first)+1
	defer builder.Release()
	var exact []decimal128.Num
	switch a := f.Array.(type) {
	case *array.Float32:
		builder.(*array.Float64Builder).AppendValues(pick(sum[float64](a.Float32Values(), ids, size), g.kept), valid)
		return builder.NewArray()
	case *array.Float64:
		builder.(*array.Float64Builder).AppendValues(pick(sum[float64](a.Float64Values(), ids, size), g.kept), valid)
		return builder.NewArray()
	case *array.Int8:
		exact = widened(sum[int64](a.Int8Values(), ids, size))
	case *array.Int16:
		exact = widened(sum[int64](a.Int16Values(), ids, size))
	case *array.Int32:
		exact = widened(sum[int64](a.Int32Values(), ids, size))
	case *array.Int64:
		exact = make([]decimal128.Num, size)
		for i, value := range a.Int64Values() {
			exact[ids[i]] = exact[ids[i]].Add(decimal128.New(value>>63, uint64(value)))
		}
	case *array.Decimal128:
		exact = make([]decimal128.Num, size)
		for i, value := range a.Values() {
			exact[ids[i]] = exact[ids[i]].Add(value)
		}
	default:
		return nil
	}
	builder.(*array.Decimal128Builder).AppendValues(pick(exact, g.kept), valid)
	return builder.NewArray()
}

// sum can't overflow, for a batch has fewer than 2^31 rows.
func sum[Total int64 | float64, T int8 | int16 | int32 | float32 | float64](values []T, ids []uint32, groups int) []Total {
	totals := make([]Total, groups)
	for i, value := range values[:len(ids)] {
		totals[ids[i]] += Total(value)
	}
	return totals
}

func widened(totals []int64) []decimal128.Num {
	wide := make([]decimal128.Num, len(totals))
	for i, total := range totals {
		wide[i] = decimal128.FromI64(total)
	}
	return wide
}

// extremes returns the row of each group's least or greatest value, or -1 if it has none.
func (g *groups) extremes(f field, ids []uint32, greatest bool) []int32 {
	rows := append(make([]int32, 0, len(g.first)+1), g.first...)
	if f.hasNulls() {
		rows = append(rows, -1)
		for id := range rows {
			rows[id] = -1
		}
		for row, id := range ids {
			rows[id] = int32(row)
		}
	}
	switch a := f.Array.(type) {
	case *array.Int8:
		findNumbers(a.Int8Values(), ids, rows, greatest)
	case *array.Int16:
		findNumbers(a.Int16Values(), ids, rows, greatest)
	case *array.Int32, *array.Date32:
		findNumbers(valuesOf[int32](f), ids, rows, greatest)
	case *array.Int64, *array.Timestamp:
		findNumbers(valuesOf[int64](f), ids, rows, greatest)
	case *array.Float32:
		findNumbers(a.Float32Values(), ids, rows, greatest)
	case *array.Float64:
		findNumbers(a.Float64Values(), ids, rows, greatest)
	case *array.Decimal128:
		find(ids, rows, greatest, func(x, y int) int { return a.Value(x).Cmp(a.Value(y)) })
	case *array.Boolean:
		find(ids, rows, greatest, func(x, y int) int { return cmp.Compare(bit(a.Value(x)), bit(a.Value(y))) })
	case *array.String, *array.Binary:
		data, offsets := f.texts()
		find(ids, rows, greatest, func(x, y int) int {
			return bytes.Compare(data[offsets[x]:offsets[x+1]], data[offsets[y]:offsets[y+1]])
		})
	default:
		return nil
	}
	return rows
}

// findNumbers improves on rows, which has some row of each group. NaN is the greatest number.
func findNumbers[T int8 | int16 | int32 | int64 | float32 | float64](values []T, ids []uint32, rows []int32, greatest bool) {
	best := make([]T, len(rows))
	for id, row := range rows {
		best[id] = values[max(row, 0)]
	}
	values = values[:len(ids)]
	if greatest {
		for row, id := range ids {
			if value := values[row]; value > best[id] || isNaN(value) {
				best[id], rows[id] = value, int32(row)
			}
		}
		return
	}
	for row, id := range ids {
		if value := values[row]; value < best[id] || isNaN(best[id]) {
			best[id], rows[id] = value, int32(row)
		}
	}
}

func isNaN[T cmp.Ordered](value T) bool { return value != value } //nolint:gocritic // only NaN differs from itself

func find(ids []uint32, rows []int32, greatest bool, compare func(x, y int) int) {
	for row, id := range ids {
		if order := compare(row, int(rows[id])); order != 0 && order > 0 == greatest {
			rows[id] = int32(row)
		}
	}
}
