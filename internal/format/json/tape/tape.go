// Package tape checks a block of JSON, and lists the values in it that a reader wants. It does no I/O
// and converts nothing.
//
// Rows of a file repeat the text between their values: commas, brackets, keys and indentation. The
// general parser (parser.go) defines the syntax, and remembers each such text as a step from one place
// in a row to the next (steps.go). A kernel then follows known steps with one vector comparison each,
// checks the value after it, and hands back whatever it hasn't seen before.
package tape

import "github.com/sluice/sluice/internal/format/csv/index"

// MaxDepth is how deep objects and arrays may nest, the row included.
const MaxDepth = 1000

// A Kind is what a value is, as far as its spelling tells.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Boolean
	Integer
	Real    // a number with a point or an exponent, NaN or an infinity
	String  // one with no backslash
	Escaped // a string whose escapes are all of one letter
	Unicode // a string with a \u escape
	Object
	Array
	Broken // a row that has a Fault
)

// Kinds is more than any kind.
const Kinds = 16

// IsString reports whether k is one of the three kinds of string.
func (k Kind) IsString() bool { return k >= String && k <= Unicode }

// An ID is a [Guide]'s number for the values at one path.
type ID int32

// Row is the ID of the rows, and Skip that of values which are only checked.
const (
	Row  ID = 0
	Skip ID = -1
)

// A Guide says which values are wanted. It is asked only about those inside a wanted one, and must
// give the same answer each time.
type Guide interface {
	// Pairs gives the IDs of all the keys and values of an object that is a map, and otherwise Skip.
	Pairs(object ID) (keys, values ID)
	Member(object ID, key []byte) ID
	Element(array ID) ID
}

// An Entry is one wanted value. It comes before the entries of what it holds.
type Entry struct {
	tag uint32
	// Start and End place it in the block's Data, a string without its quotes. The End of an object
	// or an array tells nothing: see [Block.Source].
	Start, End uint32
}

const entrySize = 12

func tagOf(id ID, k Kind) uint32 { return uint32(id)*Kinds | uint32(k) }

// Tag is its ID times Kinds, plus its kind.
func (e Entry) Tag() uint32 { return e.tag }

// ID says which of the guide's values it is.
func (e Entry) ID() ID { return ID(e.tag / Kinds) }

// Kind says what it is.
func (e Entry) Kind() Kind { return Kind(e.tag % Kinds) }

// As returns the entry with another kind.
func (e Entry) As(k Kind) Entry { return Entry{tagOf(e.ID(), k), e.Start, e.End} }

// WithTag returns the entry with another tag.
func (e Entry) WithTag(tag uint32) Entry { return Entry{tag, e.Start, e.End} }

// A Place is what may come next between two rows.
type Place uint8

// The places.
const (
	InLines      Place = iota // a row that ends on its line
	InValues                  // a row of any number of lines, or an array of rows
	InArray                   // a row or the end of the array
	AfterInArray              // a comma or the end of the array
)

// A Block is some text, and the whole rows that were found in it. Its buffers are reused.
type Block struct {
	index.Block
	Entries []Entry
	// Faults has one for each Broken row, in order.
	Faults []Fault
	// Next is the place at End.
	Next Place
}

// Source returns a value as it is written, and all of a Broken row.
func (b *Block) Source(e Entry) []byte {
	switch kind := e.Kind(); {
	case kind.IsString():
		return b.Data[e.Start-1 : e.End+1]
	case kind == Object || kind == Array || kind == Broken && e.End == 0:
		var m Measure
		size, _ := m.Add(b.Data[e.Start:b.End])
		return b.Data[e.Start:][:size]
	}
	return b.Data[e.Start:e.End]
}
