package group

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A numbering gives each row of a batch the number of its group. It starts with one group, and splits the
// groups by one 64-bit word of the keys after another. So keys of any types need only one kind of table.
type numbering struct {
	ids []uint32 // by row
	// first has each group's first row.
	first []int32
	most  int

	slots [tableSize]slot
	used  []uint16 // the slots to clear
	words [512]uint64
	// nulls and masked are scratch.
	nulls  []uint8
	masked []uint32
}

const tableSize = 4 * mostGroups

// A slot holds the new group of the rows that have a word, and were in the group before tag. Tag 0 is free.
type slot struct {
	word    uint64
	tag, id uint32
}

// number reports false, and leaves ids unfinished, once there are more than most groups. Rows that
// differ in passes, unless that is nil, share none.
func (n *numbering) number(batch arrow.RecordBatch, keys [][]string, passes []bool, most int) bool {
	n.ids, n.first, n.most = sized(n.ids, int(batch.NumRows())), n.first[:0], most
	if clear(n.ids); len(n.ids) > 0 {
		n.first = append(n.first, 0)
	}
	if passes != nil && !n.splitByRow(func(row int) uint64 { return bit(passes[row]) }) {
		return false
	}
	for _, path := range keys {
		if !n.splitByKey(fieldAt(batch, path)) {
			return false
		}
	}
	return true
}

// numberEach makes each row a group.
func (n *numbering) numberEach(rows int) {
	n.first = sized(n.first, rows)
	for i := range n.ids {
		n.ids[i], n.first[i] = uint32(i), int32(i)
	}
}

func (n *numbering) splitByKey(key field) bool {
	// What lies under a null may split its group further, which does no harm.
	if key.hasNulls() {
		n.nulls = key.nulls(n.nulls)
		for i, null := range n.nulls {
			n.ids[i] = n.ids[i]<<1 | uint32(null)
		}
	}
	switch key.width() {
	case 1:
		return splitByValues(n, valuesOf[uint8](key))
	case 2:
		return splitByValues(n, valuesOf[uint16](key))
	case 4:
		return splitByValues(n, valuesOf[uint32](key))
	case 8:
		return splitByValues(n, valuesOf[uint64](key))
	case 16:
		decimals := key.Array.(*array.Decimal128).Values()
		return n.splitByRow(func(row int) uint64 { return decimals[row].LowBits() }) &&
			n.splitByRow(func(row int) uint64 { return uint64(decimals[row].HighBits()) })
	}
	if booleans, ok := key.Array.(*array.Boolean); ok {
		return n.splitByRow(func(row int) uint64 { return bit(booleans.Value(row)) })
	}
	return n.splitByTexts(key.texts())
}

func splitByValues[T uint8 | uint16 | uint32 | uint64](n *numbering, values []T) bool {
	return n.split(func(words []uint64, from int) {
		for i, value := range values[from:][:len(words)] {
			words[i] = uint64(value)
		}
	})
}

func (n *numbering) splitByRow(wordOf func(row int) uint64) bool {
	return n.split(func(words []uint64, from int) {
		for i := range words {
			words[i] = wordOf(from + i)
		}
	})
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// A text's word has up to textStep of its bytes, and then how many remain, or 8 for more than that.
const textStep = 7

func (n *numbering) splitByTexts(data []byte, offsets []int32) bool {
	const mostSteps = 4 // take as long as Go's map
	var longest int32
	for at := int32(0); at == 0 || at < longest; at += textStep {
		if longest > mostSteps*textStep {
			return n.splitByLongTexts(data, offsets)
		}
		if !n.split(func(words []uint64, from int) { longest = max(longest, textWords(words, data, offsets[from:], at)) }) {
			return false
		}
	}
	return true
}

// textWords gives the words of some texts from a place in each, and returns the greatest length.
func textWords(words []uint64, data []byte, offsets []int32, at int32) (longest int32) {
	start, ends := offsets[0], offsets[1:][:len(words)]
	if end := int(ends[len(ends)-1] + at); end+8 > cap(data) {
		return textWords(words, append(data[start:end-int(at):end-int(at)], make([]byte, at+8)...), rebased(offsets[:len(words)+1]), at)
	}
	base := unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at)
	for i, end := range ends {
		left := uint64(min(max(end-start-at, 0), textStep+1))
		words[i] = binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, start))[:])&(1<<(8*min(left, textStep)&63)-1) | left<<56
		longest, start = max(longest, end-start), end
	}
	return longest
}

func rebased(offsets []int32) []int32 {
	fromZero := make([]int32, len(offsets))
	for i, offset := range offsets {
		fromZero[i] = offset - offsets[0]
	}
	return fromZero
}

func (n *numbering) splitByLongTexts(data []byte, offsets []int32) bool {
	numbers := map[string]uint64{}
	return n.splitByRow(func(row int) uint64 {
		text := data[offsets[row]:offsets[row+1]]
		number, seen := numbers[string(text)]
		if !seen {
			number = uint64(len(numbers))
			numbers[string(text)] = number
		}
		return number
	})
}

// split numbers the groups anew, so that the rows of each have the same word too. fill gives the words of
// some rows. split reports false once there are too many groups.
func (n *numbering) split(fill func(words []uint64, from int)) bool {
	defer func() {
		for _, at := range n.used {
			n.slots[at].tag = 0
		}
	}()
	n.used, n.first = n.used[:0], n.first[:0]
	for from := 0; from < len(n.ids); from += len(n.words) {
		ids := n.ids[from:min(from+len(n.words), len(n.ids))]
		words := n.words[:len(ids)]
		fill(words, from)
		for i := renumber(&n.slots, ids, words); i < len(ids); i += renumber(&n.slots, ids[i:], words[i:]) {
			if len(n.first) == n.most {
				return false
			}
			at := slotOf(words[i], ids[i])
			for n.slots[at].tag != 0 {
				at++
			}
			n.slots[at] = slot{words[i], ids[i] + 1, uint32(len(n.first))}
			n.used, n.first = append(n.used, at), append(n.first, int32(from+i))
		}
	}
	return true
}

// renumber replaces ids by their slots', up to the first that has none, and counts those that it replaced.
func renumber(slots *[tableSize]slot, ids []uint32, words []uint64) int {
	words = words[:len(ids)]
	for i, id := range ids {
		word := words[i]
		at := slotOf(word, id)
		for slots[at].word != word || slots[at].tag != id+1 {
			if slots[at].tag == 0 {
				return i
			}
			at++
		}
		ids[i] = slots[at].id
	}
	return len(ids)
}

// slotOf multiplies by 2^64 over the golden ratio, which spreads runs of keys evenly. The shift lets the high
// bits of a double or of a text's end reach the whole result.
func slotOf(word uint64, id uint32) uint16 {
	return uint16((word ^ word>>29 + uint64(id)*0x3c6ef372) * 0x9e3779b97f4a7c15 >> 48)
}
