package convert

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/format/column/kernel"
	"github.com/sluice/sluice/internal/format/csv/index"
)

// A Builder gathers vectors into one Arrow array, in an allocator's memory.
type Builder struct {
	typ   arrow.DataType
	kind  Kind
	width int // of a value or an offset in bytes, and 0 for a bit
	mem   memory.Allocator

	rows, nulls, textSize int
	// validity stays nil until the first null.
	validity, values, text []byte
	// Growth is how many times its present size the array is expected to reach.
	Growth float64
}

// NewBuilder returns a builder for a type that has a kind.
func NewBuilder(t arrow.DataType, mem memory.Allocator) *Builder {
	b := &Builder{typ: t, kind: KindOf(t), mem: mem}
	if b.kind == Text {
		b.width = arrow.Int32SizeBytes
	} else if b.kind != Void {
		b.width = t.(arrow.FixedWidthDataType).BitWidth() / 8
	}
	return b
}

// Size is the bytes that the rows take so far.
func (b *Builder) Size() int { return b.rows*b.width + b.textSize }

// grow makes buffer at least need bytes long, and keeps the first used.
func (b *Builder) grow(buffer []byte, used, need int) []byte {
	if need <= len(buffer) {
		return buffer
	}
	const mostAhead = 16 << 20
	size := max(need+min(int(float64(need)*max(b.Growth-1, 0)), mostAhead), len(buffer)*3/2)
	var grown []byte
	if dirty, ok := b.mem.(interface{ AllocateDirty(size int) []byte }); ok {
		grown = dirty.AllocateDirty(size)
	} else {
		grown = b.mem.Allocate(size)
	}
	if buffer != nil {
		copy(grown, buffer[:used])
		b.mem.Free(buffer)
	}
	return grown
}

// Room returns memory in which Convert can put the next n values where they will stay, or nil if
// the type's values aren't 8 bytes wide.
func (b *Builder) Room(n int) []int64 {
	if b.width != 8 {
		return nil
	}
	b.values = b.grow(b.values, b.rows*8, (b.rows+n+slack)*8)
	return arrow.GetData[int64](b.values[b.rows*8:])
}

// Append adds a vector's rows. One that is Bad becomes null.
func (b *Builder) Append(in Input, v *Vector) {
	n := v.Len()
	if n == 0 {
		return
	}
	if b.width > 0 && b.width != 8 {
		b.values = b.grow(b.values, (b.rows+1)*b.width, (b.rows+n+1)*b.width)
	}
	switch {
	case b.kind == Void:
		b.rows += n
		return
	case b.kind == Text:
		b.appendText(in, v)
	case b.kind == Boolean:
		b.values = b.growBits(b.values, n)
		appendBooleans(b.values, b.rows, v.Values)
	case b.kind == Decimal:
		appendDecimals(arrow.GetData[int64](b.values)[2*b.rows:], v)
	case b.kind == Float:
		floats := arrow.GetData[float32](b.values)[b.rows:][:n]
		for i, value := range v.Values {
			floats[i] = float32(math.Float64frombits(uint64(value)))
		}
	case b.width == 8:
		if room := b.Room(n); &room[0] != &v.Values[0] {
			copy(room, v.Values)
		}
	case b.width == 4:
		narrow(arrow.GetData[int32](b.values)[b.rows:], v.Values)
	case b.width == 2:
		narrow(arrow.GetData[int16](b.values)[b.rows:], v.Values)
	default:
		narrow(arrow.GetData[int8](b.values)[b.rows:], v.Values)
	}
	b.endAppend(v)
}

func (b *Builder) endAppend(v *Vector) {
	if v.Seen != Good || b.validity != nil {
		b.appendValidity(v)
	}
	b.rows += v.Len()
}

func narrow[T int8 | int16 | int32](dst []T, values []int64) {
	dst = dst[:len(values)]
	for i, value := range values {
		dst[i] = T(value)
	}
}

func appendDecimals(dst []int64, v *Vector) {
	for i, low := range v.Values {
		dst[2*i], dst[2*i+1] = low, low>>63
	}
	for i, high := range v.High {
		dst[2*i+1] = high
	}
}

// reserveText makes room for a vector's texts, and returns where to note their ends.
func (b *Builder) reserveText(v *Vector, slack int) (ends []int32) {
	size := 0
	for _, s := range v.Spans {
		size += s.Len()
	}
	b.text = b.grow(b.text, b.textSize, b.textSize+size+slack)
	offsets := arrow.GetData[int32](b.values)
	offsets[0] = 0
	return offsets[b.rows+1:]
}

func (b *Builder) appendText(in Input, v *Vector) {
	ends := b.reserveText(v, kernel.TextSlack)
	var quote byte
	if in.Doubled {
		quote = in.Dialect.Quote
	}
	b.textSize = kernel.CopyTexts(b.text, b.textSize, ends, in.Data[:cap(in.Data)], v.Spans, quote)
}

// AppendRewritten is Append for texts whose values are no longer than their spans. write puts those at text[at:],
// and where each ends in ends, and returns where the last does. It may overrun by slack bytes.
func (b *Builder) AppendRewritten(v *Vector, slack int, write func(text []byte, at int, ends []int32, spans []index.Span) int) {
	n := v.Len()
	if n == 0 {
		return
	}
	b.values = b.grow(b.values, (b.rows+1)*b.width, (b.rows+n+1)*b.width)
	ends := b.reserveText(v, slack)
	b.textSize = write(b.text, b.textSize, ends, v.Spans)
	b.endAppend(v)
}

// growBits makes room in a bitmap for n more rows.
func (b *Builder) growBits(bitmap []byte, n int) []byte {
	return b.grow(bitmap, (b.rows+7)/8, (b.rows+n)/8+slack)
}

func appendBooleans(bitmap []byte, at int, values []int64) {
	pending := bitmap[at/8] & (1<<(at%8) - 1)
	for _, value := range values {
		pending |= byte(value) << (at & 7)
		if at++; at&7 == 0 {
			bitmap[at/8-1], pending = pending, 0
		}
	}
	bitmap[at/8] = pending
}

func (b *Builder) appendValidity(v *Vector) {
	n, fresh := v.Len(), b.validity == nil
	b.validity = b.growBits(b.validity, n)
	if fresh {
		memory.Set(b.validity[:b.rows/8+1], 0xff)
	}
	status := v.Status[:n+slack]
	clear(status[n:])
	out, shift := b.validity[b.rows/8:], b.rows%8
	pending := uint64(out[0]) & (1<<shift - 1)
	i := 0
	for ; i < n; i += 8 {
		word := binary.LittleEndian.Uint64(status[i:])
		// The multiplication gathers the lowest bit of each byte into the highest byte.
		invalid := ((word | word>>1) & kernel.EveryByte) * 0x0102040810204080 >> 56
		b.nulls += bits.OnesCount64(invalid)
		pending |= (invalid ^ 0xff) << shift
		out[i/8], pending = byte(pending), pending>>8
	}
	out[i/8] = byte(pending)
}

// AddToAll adds to each value of an array of 8-byte integers.
func (b *Builder) AddToAll(addend int64) {
	values := arrow.GetData[int64](b.values)[:b.rows]
	for i := range values {
		values[i] += addend
	}
}

// Finish returns the array, which has at least one row, and leaves the builder empty.
func (b *Builder) Finish() arrow.Array {
	if b.kind == Void {
		defer b.Reset()
		return array.NewNull(b.rows)
	}
	buffers := []*memory.Buffer{nil, b.wrap(&b.values)}
	if b.nulls > 0 {
		buffers[0] = b.wrap(&b.validity)
	}
	if b.kind == Text {
		buffers = append(buffers, b.wrap(&b.text))
	}
	data := array.NewData(b.typ, b.rows, buffers, nil, b.nulls, 0)
	defer data.Release()
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	b.Reset()
	return array.MakeFromData(data)
}

func (b *Builder) wrap(buffer *[]byte) *memory.Buffer {
	wrapped := memory.NewBufferWithAllocator(*buffer, b.mem)
	*buffer = nil
	return wrapped
}

// Reset drops the rows and frees their memory.
func (b *Builder) Reset() {
	for _, buffer := range [...][]byte{b.validity, b.values, b.text} {
		if buffer != nil {
			b.mem.Free(buffer)
		}
	}
	b.validity, b.values, b.text = nil, nil, nil
	b.rows, b.nulls, b.textSize = 0, 0, 0
}
