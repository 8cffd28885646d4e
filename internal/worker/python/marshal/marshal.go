// Package marshal makes Arrow batches of rows that Python's marshal module wrote, in version 4 of its
// format. It takes only values that fit their columns as they are, and leaves every rule about the
// others to PySpark.
package marshal

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Each object starts with a tag. Numbers are little-endian.
const (
	tagNone, tagTrue, tagFalse           = 'N', 'T', 'F'
	tagInt32                             = 'i'
	tagLong                              = 'l' // a count of 15-bit digits that has the number's sign, then those, least first
	tagFloat                             = 'g'
	tagShortASCII, tagShortASCIIInterned = 'z', 'Z' // a length of one byte
	tagASCII, tagASCIIInterned           = 'a', 'A'
	tagUTF8, tagUTF8Interned             = 'u', 't'
	tagSmallTuple                        = ')' // a length of one byte
	tagTuple, tagList                    = '(', '['
	tagReference                         = 'r' // the number of an earlier object, among those with flagReferred

	flagReferred = 0x80
)

// declined is returned in place of a position.
const declined = -1

// A Column is one that is wanted from each row.
type Column struct {
	Position int
	Name     string
	// Type is Spark's name for it.
	Type string
}

// Rows converts a list of tuples or lists, each of width values. It returns nil if data holds anything else.
func Rows(data []byte, width int, wanted []Column, mem memory.Allocator) arrow.RecordBatch {
	d := decoder{data: data}
	rows, at := d.sequence(0)
	if at == declined || len(data) > math.MaxInt32 || width < 0 || width > len(data) {
		return nil
	}
	columns := make([]column, width)
	defer func() {
		for i := range columns {
			columns[i].release()
		}
	}()
	for _, w := range wanted {
		if w.Position < 0 || w.Position >= width || !columns[w.Position].start(w.Type, rows, mem) {
			return nil
		}
	}
	for row := 0; row < rows && at != declined; row++ {
		at = d.row(columns, row, at)
	}
	if at != len(data) {
		return nil
	}
	fields, arrays := make([]arrow.Field, len(wanted)), make([]arrow.Array, len(wanted))
	for i, w := range wanted {
		arrays[i] = columns[w.Position].finish(data, rows, mem)
		defer arrays[i].Release()
		fields[i] = arrow.Field{Name: w.Name, Type: arrays[i].DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(rows))
}

// A decoder's methods read the object at a position, and return the position after it.
type decoder struct {
	data     []byte
	referred []int32 // where the objects with flagReferred are
}

// tag returns an object's tag, or 0 past the end, and the bytes after it.
func (d *decoder) tag(at int) (byte, []byte) {
	if at >= len(d.data) {
		return 0, nil
	}
	tag := d.data[at]
	// An object that is read again, through a reference, has its number already.
	if n := len(d.referred); tag&flagReferred != 0 && (n == 0 || int(d.referred[n-1]) < at) {
		d.referred = append(d.referred, int32(at))
	}
	return tag &^ flagReferred, d.data[at+1:]
}

// target returns where the object is that the reference at a position means. That is no reference itself.
func (d *decoder) target(at int) int {
	if at+5 <= len(d.data) {
		if n := int(binary.LittleEndian.Uint32(d.data[at+1:])); n < len(d.referred) && d.data[d.referred[n]] != tagReference|flagReferred {
			return int(d.referred[n])
		}
	}
	return len(d.data)
}

// sequence reads the start of a tuple or a list.
func (d *decoder) sequence(at int) (length, next int) {
	switch tag, rest := d.tag(at); {
	case tag == tagSmallTuple && len(rest) >= 1:
		length, next = int(rest[0]), at+2
	case (tag == tagTuple || tag == tagList) && len(rest) >= 4:
		length, next = int(binary.LittleEndian.Uint32(rest)), at+5
	default:
		return 0, declined
	}
	if length > len(d.data)-next {
		return 0, declined
	}
	return length, next
}

func (d *decoder) row(columns []column, row, at int) int {
	if at < len(d.data) && d.data[at] == tagReference {
		if d.row(columns, row, d.target(at)) == declined {
			return declined
		}
		return at + 5
	}
	length, at := d.sequence(at)
	if length != len(columns) {
		return declined
	}
	return d.values(columns, row, at)
}

// values reads one for each column.
func (d *decoder) values(columns []column, row, at int) int {
	for i := range columns {
		c, ok, size := &columns[i], false, 0
		switch tag, rest := d.tag(at); tag {
		case tagNone:
			ok = c.setNull(row)
		case tagTrue, tagFalse:
			ok = c.setBoolean(row, tag == tagTrue)
		case tagInt32:
			size = 4
			ok = size <= len(rest) && c.setInteger(row, int64(int32(binary.LittleEndian.Uint32(rest))))
		case tagLong:
			var n int64
			n, size, ok = readLong(rest)
			ok = ok && c.setInteger(row, n)
		case tagFloat:
			size = 8
			ok = size <= len(rest) && c.setFloat(row, math.Float64frombits(binary.LittleEndian.Uint64(rest)))
		case tagShortASCII, tagShortASCIIInterned:
			if len(rest) >= 1 {
				size = 1 + int(rest[0])
				ok = size <= len(rest) && c.setText(row, at+2, size-1)
			}
		case tagASCII, tagASCIIInterned, tagUTF8, tagUTF8Interned:
			if len(rest) >= 4 { // marshal writes half a surrogate pair as if it were a character
				size = 4 + int(binary.LittleEndian.Uint32(rest))
				ok = size <= len(rest) && c.setText(row, at+5, size-4) && utf8.Valid(rest[4:size])
			}
		case tagReference:
			size = 4
			ok = d.values(columns[i:i+1], row, d.target(at)) != declined
		}
		if !ok {
			return declined
		}
		at += 1 + size
	}
	return at
}

// readLong reads an integer of at most 64 bits.
func readLong(data []byte) (n int64, size int, ok bool) {
	if len(data) < 4 {
		return 0, 0, false
	}
	count := int(int32(binary.LittleEndian.Uint32(data)))
	if size = 4 + 2*max(count, -count); size > len(data) {
		return 0, 0, false
	}
	var magnitude uint64
	for at := size - 2; at >= 4; at -= 2 {
		if magnitude>>(64-15) != 0 {
			return 0, 0, false
		}
		magnitude = magnitude<<15 | uint64(binary.LittleEndian.Uint16(data[at:]))
	}
	if count < 0 {
		return int64(-magnitude), size, magnitude <= -math.MinInt64
	}
	return int64(magnitude), size, magnitude <= math.MaxInt64
}
