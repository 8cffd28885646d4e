package client

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestBytesUnderANullAreNotText(t *testing.T) {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.AppendValues([]string{"é", "\xff"}, []bool{true, false})
	texts := b.NewArray()
	if text, found := findBadText(texts.Data()); found {
		t.Errorf("refused %q", text)
	}
	if array.ValidateFull(texts) == nil {
		t.Error("Arrow's own check now allows them too, so it may replace findBadText")
	}
}

func TestBrokenLayoutsAreRefused(t *testing.T) {
	numbers := func(values ...int32) *memory.Buffer { return memory.NewBufferBytes(arrow.GetBytes(values)) }
	data := func(kind arrow.DataType, length, nulls int, child arrow.ArrayData, buffers ...*memory.Buffer) arrow.ArrayData {
		if child == nil {
			return array.NewData(kind, length, buffers, nil, nulls, 0)
		}
		return array.NewData(kind, length, buffers, []arrow.ArrayData{child}, nulls, 0)
	}
	integer, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	two := data(integer, 2, 0, nil, nil, numbers(1, 2))
	for i, c := range []struct {
		data arrow.ArrayData
		want error
	}{
		{data(arrow.ListOf(arrow.Null), 1, 0, data(arrow.Null, 2, 2, nil), nil, numbers(0, 2)), nil},
		{data(text, 2, 0, nil, nil, numbers(0, 0, 0), nil), nil},
		{data(integer, 3, 0, nil, nil, numbers(1, 2)), errShortBuffer},
		{data(integer, 2, 1, nil, nil, numbers(1, 2)), errShortBuffer},
		{data(arrow.FixedWidthTypes.Boolean, 33, 0, nil, nil, numbers(1)), errShortBuffer},
		{data(text, 2, 0, nil, nil, numbers(0, 1), numbers(0)), errShortBuffer},
		{data(text, 2, 0, nil, nil, numbers(0, 1<<30, 4), numbers(0)), errDisorder},
		{data(text, 1, 0, nil, nil, numbers(-1, 4), numbers(0)), errDisorder},
		{data(arrow.ListOf(integer), 1, 0, two, nil, numbers(0, 3)), errShortBuffer},
		{data(arrow.StructOf(arrow.Field{Name: "n", Type: integer}), 3, 0, two, nil), errShortBuffer},
	} {
		if err := checkLayout(c.data); !errors.Is(err, c.want) {
			t.Errorf("case %d: got %v, want %v", i, err, c.want)
		}
	}
}
