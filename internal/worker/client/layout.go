package client

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	errShortBuffer = errors.New("it has fewer values than its length or its offsets say")
	errDisorder    = errors.New("its offsets are out of order")
)

// checkLayout refuses sizes and offsets that would have the engine read past a buffer. array.Validate won't do:
// it looks only at the last offset, and refuses the null type as it comes from an IPC stream.
func checkLayout(data arrow.ArrayData) error {
	kind := data.DataType()
	if extension, ok := kind.(arrow.ExtensionType); ok {
		kind = extension.StorageType()
	}
	if kind.ID() == arrow.DICTIONARY {
		if err := checkLayout(data.Dictionary()); err != nil {
			return err
		}
	}
	for _, child := range data.Children() {
		if kind.ID() == arrow.STRUCT && child.Len() < data.Len() {
			return errShortBuffer
		}
		if err := checkLayout(child); err != nil {
			return err
		}
	}
	if _, union := kind.(arrow.UnionType); union || data.Len() == 0 {
		return nil // no column can be cast from a union
	}
	for i, spec := range kind.Layout().Buffers {
		switch {
		case spec.Kind == arrow.KindBitmap && (i > 0 || data.NullN() > 0) && 8*bufferSize(data, i) < data.Len(),
			spec.Kind == arrow.KindFixedWidth && spec.ByteWidth > 0 && bufferSize(data, i)/spec.ByteWidth < data.Len():
			return errShortBuffer
		}
	}
	switch kind.ID() {
	case arrow.STRING, arrow.BINARY:
		return checkOffsets[int32](data, bufferSize(data, 2))
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return checkOffsets[int64](data, bufferSize(data, 2))
	case arrow.LIST, arrow.MAP:
		return checkOffsets[int32](data, data.Children()[0].Len())
	case arrow.LARGE_LIST:
		return checkOffsets[int64](data, data.Children()[0].Len())
	}
	return nil
}

func bufferSize(data arrow.ArrayData, i int) int {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Len()
	}
	return 0
}

func checkOffsets[T int32 | int64](data arrow.ArrayData, values int) error {
	offsets := arrow.GetData[T](data.Buffers()[1].Bytes())
	if len(offsets) <= data.Len() || int(offsets[data.Len()]) > values {
		return errShortBuffer
	}
	var signs, last T
	for _, offset := range offsets[:data.Len()+1] {
		signs |= offset | (offset - last)
		last = offset
	}
	if signs < 0 {
		return errDisorder
	}
	return nil
}
