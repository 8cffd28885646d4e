package group

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A field is a column of a batch, or a field of its structs. That of count(*) has no Array.
type field struct {
	arrow.Array
	// nullable are those of it and the structs around it that have nulls.
	nullable []arrow.Array
}

func fieldAt(batch arrow.RecordBatch, path []string) (f field) {
	for _, name := range path {
		if parent, isStruct := f.Array.(*array.Struct); isStruct {
			i, _ := parent.DataType().(*arrow.StructType).FieldIdx(name)
			f.Array = parent.Field(i)
		} else {
			f.Array = batch.Column(batch.Schema().FieldIndices(name)[0])
		}
		if f.NullN() > 0 {
			f.nullable = append(f.nullable, f.Array)
		}
	}
	return f
}

func (f field) hasNulls() bool { return f.nullable != nil }

func (f field) isNull(row int) bool {
	return slices.ContainsFunc(f.nullable, func(a arrow.Array) bool { return a.IsNull(row) })
}

// nulls returns 1 for each row that is null and 0 for the others, in dst's memory.
func (f field) nulls(dst []uint8) []uint8 {
	dst = sized(dst, f.Len())
	clear(dst)
	for _, a := range f.nullable {
		valid, offset := a.NullBitmapBytes(), a.Data().Offset()
		if a.DataType().ID() == arrow.NULL {
			valid, offset = make([]byte, len(dst)/8+1), 0
		}
		for i := range dst {
			at := uint(offset + i)
			dst[i] |= ^valid[at/8] >> (at % 8) & 1
		}
	}
	return dst
}

// width is that of a value in bytes, or 0 for booleans and texts.
func (f field) width() int {
	if t, ok := f.DataType().(arrow.FixedWidthDataType); ok {
		return t.BitWidth() / 8
	}
	return 0
}

// valuesOf views a field of fixed width as any type of that width.
func valuesOf[T arrow.FixedWidthType](f field) []T { return arrow.GetValues[T](f.Data(), 1) }

// texts returns the bytes of a field of text or binary, and where in them each row starts and the last ends.
func (f field) texts() (data []byte, offsets []int32) {
	if buffer := f.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	return data, arrow.GetOffsets[int32](f.Data(), 1)
}

// take returns the values of some rows. Row -1 is null.
func (f field) take(rows []int32, mem memory.Allocator) arrow.Array {
	valid, nulls := newBuffer(mem, len(rows)/8+1), 0
	each := func(visit func(i, row int)) {
		for i, row := range rows {
			if bitutil.BitIsSet(valid.Bytes(), i) {
				visit(i, int(row))
			}
		}
	}
	for i, row := range rows {
		if row < 0 || f.isNull(int(row)) {
			nulls++
		} else {
			bitutil.SetBit(valid.Bytes(), i)
		}
	}
	if booleans, ok := f.Array.(*array.Boolean); ok {
		values := newBuffer(mem, len(rows)/8+1)
		each(func(i, row int) { bitutil.SetBitTo(values.Bytes(), i, booleans.Value(row)) })
		return newArray(f.DataType(), len(rows), nulls, valid, values)
	}
	if width := f.width(); width > 0 {
		values, all := newBuffer(mem, len(rows)*width), f.Data().Buffers()[1].Bytes()[f.Data().Offset()*width:]
		each(func(i, row int) { copy(values.Bytes()[i*width:], all[row*width:][:width]) })
		return newArray(f.DataType(), len(rows), nulls, valid, values)
	}
	data, offsets := f.texts()
	starts := newBuffer(mem, (len(rows)+1)*arrow.Int32SizeBytes)
	at := arrow.GetData[int32](starts.Bytes())
	each(func(i, row int) { at[i+1] = offsets[row+1] - offsets[row] })
	for i := range rows {
		at[i+1] += at[i]
	}
	values := newBuffer(mem, int(at[len(rows)]))
	each(func(i, row int) { copy(values.Bytes()[at[i]:], data[offsets[row]:offsets[row+1]]) })
	return newArray(f.DataType(), len(rows), nulls, valid, starts, values)
}

func newBuffer(mem memory.Allocator, size int) *memory.Buffer {
	return memory.NewBufferWithAllocator(mem.Allocate(size), mem)
}

// newArray takes over the buffers.
func newArray(t arrow.DataType, rows, nulls int, buffers ...*memory.Buffer) arrow.Array {
	data := array.NewData(t, rows, buffers, nil, nulls, 0)
	defer data.Release()
	for _, buffer := range buffers {
		buffer.Release()
	}
	return array.MakeFromData(data)
}

func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
