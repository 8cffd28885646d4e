package marshal

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maxText bounds a column's bytes, which references to one long string could make many.
const maxText = 256 << 20

var types = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean,
	"byte":    arrow.PrimitiveTypes.Int8,
	"short":   arrow.PrimitiveTypes.Int16,
	"integer": arrow.PrimitiveTypes.Int32,
	"long":    arrow.PrimitiveTypes.Int64,
	"float":   arrow.PrimitiveTypes.Float32,
	"double":  arrow.PrimitiveTypes.Float64,
	"string":  arrow.BinaryTypes.String,
}

// unwanted is the id of the zero column, which takes any value and keeps none.
const unwanted = arrow.NULL

// A column's set methods report whether the value fits.
type column struct {
	id       arrow.Type
	dataType arrow.DataType
	buffers  []*memory.Buffer

	validity []byte
	nulls    int
	values   []byte  // for text, each value's length, until finish makes offsets of them
	starts   []int32 // of texts, in the marshalled data
	textSize int
}

func (c *column) start(typeName string, rows int, mem memory.Allocator) bool {
	if c.dataType != nil || types[typeName] == nil {
		return false
	}
	c.dataType = types[typeName]
	c.id = c.dataType.ID()
	c.validity = c.allocate(int(bitutil.BytesForBits(int64(rows))), mem)
	bitutil.SetBitsTo(c.validity, 0, int64(rows), true)
	if fixed, ok := c.dataType.(arrow.FixedWidthDataType); ok {
		c.values = c.allocate((rows*fixed.BitWidth()+7)/8, mem)
	} else {
		c.values, c.starts = c.allocate(4*(rows+1), mem), make([]int32, rows)
	}
	return true
}

func (c *column) allocate(size int, mem memory.Allocator) []byte {
	buffer := memory.NewResizableBuffer(mem)
	buffer.Resize(size)
	c.buffers = append(c.buffers, buffer)
	return buffer.Bytes()
}

func (c *column) release() { memory.ReleaseBuffers(c.buffers) }

func (c *column) setNull(row int) bool {
	if c.id != unwanted {
		bitutil.ClearBit(c.validity, row)
		c.nulls++
	}
	return true
}

func (c *column) setBoolean(row int, value bool) bool {
	if c.id == arrow.BOOL && value {
		bitutil.SetBit(c.values, row)
	}
	return c.id == arrow.BOOL || c.id == unwanted
}

func (c *column) setInteger(row int, n int64) bool {
	switch c.id {
	case arrow.INT64:
		binary.LittleEndian.PutUint64(c.values[8*row:], uint64(n))
		return true
	case arrow.INT32:
		binary.LittleEndian.PutUint32(c.values[4*row:], uint32(n))
		return n == int64(int32(n))
	case arrow.INT16:
		binary.LittleEndian.PutUint16(c.values[2*row:], uint16(n))
		return n == int64(int16(n))
	case arrow.INT8:
		c.values[row] = byte(n)
		return n == int64(int8(n))
	case arrow.FLOAT64: // as in pyarrow, only the range in which every integer is exact
		return -1<<53 <= n && n <= 1<<53 && c.setFloat(row, float64(n))
	case arrow.FLOAT32:
		return -1<<24 <= n && n <= 1<<24 && c.setFloat(row, float64(n))
	}
	return c.id == unwanted
}

func (c *column) setFloat(row int, x float64) bool {
	switch c.id {
	case arrow.FLOAT64:
		binary.LittleEndian.PutUint64(c.values[8*row:], math.Float64bits(x))
		return true
	case arrow.FLOAT32:
		binary.LittleEndian.PutUint32(c.values[4*row:], math.Float32bits(float32(x)))
		return !(math.Abs(x) > math.MaxFloat32) || math.IsInf(x, 0)
	}
	return c.id == unwanted
}

func (c *column) setText(row, start, size int) bool {
	if c.id != arrow.STRING {
		return c.id == unwanted
	}
	binary.LittleEndian.PutUint32(c.values[4*(row+1):], uint32(size))
	c.starts[row] = int32(start)
	c.textSize += size
	return c.textSize <= maxText
}

func (c *column) finish(marshalled []byte, rows int, mem memory.Allocator) arrow.Array {
	if c.id == arrow.STRING {
		text, offsets := c.allocate(c.textSize, mem), arrow.GetData[int32](c.values)
		for row, start := range c.starts {
			copy(text[offsets[row]:], marshalled[start:start+offsets[row+1]])
			offsets[row+1] += offsets[row]
		}
	}
	data := array.NewData(c.dataType, rows, c.buffers, nil, c.nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
