package index

import (
	"bytes"
	"slices"
	"sort"
)

// Pad is how many bytes lie before a block's text and after its end, so that kernels can load whole
// vectors around any field.
const Pad = 64

// A Row names one record of a block. It is the place in Block.pos of the separator before its first
// field, so rows increase in file order.
type Row = uint32

// A Span is a field's text, Block.Data[Start:End], without its enclosing quotes.
type Span struct{ Start, End uint32 }

// Len is the span's size in bytes.
func (s Span) Len() int { return int(s.End - s.Start) }

// A Flaw is something wrong with the quotes of a record.
type Flaw uint8

// The flaws.
const (
	NoFlaw    Flaw = iota
	Unclosed       // the quote never closes
	TextAfter      // text follows a closing quote
)

// A Fault describes a row that has the wrong number of fields or a flaw.
type Fault struct {
	Row    Row
	Fields int
	Flaw   Flaw
	// Field is the flawed field, and At is where its quote opens in Block.Data.
	Field, At int
}

// A Block is a stretch of whole records. Its buffers are reused from one call of Index to the next.
type Block struct {
	Dialect Dialect
	// Width is the number of fields that a record should have.
	Width int

	// Data is Pad bytes, the text that was read, and then fields that had to be rewritten. At least
	// Pad bytes of capacity follow it.
	Data []byte
	// Rows lists the records, less blank lines and comments. Faults lists the irregular ones.
	Rows   []Row
	Faults []Fault
	// End is where the last whole record ends in Data, and Lines counts the line ends before it.
	End, Lines int
	// High says that some byte before End may not be ASCII.
	High bool
	// Doubled says that some quoted field may hold a doubled quote.
	Doubled bool
	// SelfEscaped says that the text itself has one, and not only a quote after an Escape.
	SelfEscaped bool

	// pos lists separators: field c of row r lies between pos[r+c] and pos[r+c+1]. The two entries
	// before a rewritten row give its place in the text.
	pos     []uint32
	textEnd int  // where rewritten fields start in Data
	quoted  bool // some field may be quoted
	returns bool // some line may end with CRLF
	// nextEscape and nextComment cache where the kernel must next stop.
	nextEscape, nextComment int
	spans                   []Span // scratch

	// What follows is worked out once for the dialect in prepared.
	prepared  Dialect
	filler    [chunk]byte // delimiters
	endsField [256]bool   // the bytes that may start a delimiter or a line end
	// unquoting, by a field's first byte, is what to add to its Span, as one word, to leave out its quotes.
	unquoting [256]uint64
}

// Buffer returns room for n bytes of text, which starts with the bytes that were there before.
func (b *Block) Buffer(n int) []byte {
	if need := Pad + n + 2*Pad; cap(b.Data) < need {
		grown := make([]byte, need+min(n/8, 1<<16))
		copy(grown, b.Data[:cap(b.Data)])
		b.Data = grown
	}
	b.Data = b.Data[:Pad+n]
	return b.Data[Pad:]
}

// Text is the block's whole records, as they were read.
func (b *Block) Text() []byte { return b.Data[Pad:b.End] }

// InText reports whether a span lies in the text as it was read. Such spans increase with their rows.
func (b *Block) InText(s Span) bool { return int(s.End) <= b.textEnd }

// Bytes returns a span's bytes.
func (b *Block) Bytes(s Span) []byte { return b.Data[s.Start:s.End] }

// IsQuoted reports whether a span was enclosed in quotes, so that quotes within it are doubled.
func (b *Block) IsQuoted(s Span) bool {
	return b.Dialect.Quote != 0 && b.Data[s.Start-1] == b.Dialect.Quote
}

// Add copies text to the end of Data, as an unquoted field. Slices of Data may be stale afterwards.
func (b *Block) Add(text []byte) Span {
	b.Data = append(slices.Grow(b.Data, len(text)+1+Pad), b.Dialect.Delimiter[0])
	start := len(b.Data)
	b.Data = append(b.Data, text...)
	return Span{uint32(start), uint32(len(b.Data))}
}

// FaultOf returns a row's fault, or nil.
func (b *Block) FaultOf(r Row) *Fault {
	if faults := b.faultsFrom(r); len(faults) > 0 && faults[0].Row == r {
		return &faults[0]
	}
	return nil
}

func (b *Block) faultsFrom(r Row) []Fault {
	return b.Faults[sort.Search(len(b.Faults), func(i int) bool { return b.Faults[i].Row >= r }):]
}

// Fields returns how many fields a row has.
func (b *Block) Fields(r Row) int {
	if f := b.FaultOf(r); f != nil {
		return f.Fields
	}
	return b.Width
}

// Record returns where a row lies in the text, without its line end.
func (b *Block) Record(r Row) Span {
	if int(b.pos[r]) >= b.textEnd {
		return Span{b.pos[r-2], b.pos[r-1]}
	}
	s := Span{b.pos[r] + 1, b.pos[int(r)+b.Fields(r)]}
	if b.returns && s.Start < s.End && b.Data[s.Start] == '\n' {
		s.Start++
	}
	return s
}

// LineAt returns how many line ends come before Data[at].
func (b *Block) LineAt(at int) int { return b.Dialect.CountLines(b.Data[Pad:at]) }

// LineOf returns the line that a row starts on, the block's first being 1.
func (b *Block) LineOf(r Row) int64 { return int64(b.LineAt(int(b.Record(r).Start))) + 1 }

// Value returns the text of one field, with doubled quotes made single. It is for headers and
// messages; Column is the fast way.
func (b *Block) Value(r Row, column int) (text []byte, quoted bool) {
	var one [1 + spareSpans]Span
	s := b.Column(one[:0], []Row{r}, column)[0]
	if !b.IsQuoted(s) {
		return slices.Clone(b.Bytes(s)), false
	}
	return AppendUndoubled(nil, b.Bytes(s), b.Dialect.Quote), true
}

// AppendUndoubled appends the text of a quoted field, with each doubled quote made single.
func AppendUndoubled(dst, text []byte, quote byte) []byte {
	for {
		i := bytes.IndexByte(text, quote)
		if i < 0 || i+2 > len(text) {
			return append(dst, text...)
		}
		dst = append(dst, text[:i+1]...)
		text = text[i+2:]
	}
}

// Adopt makes the block's text the first n bytes of its Buffer, for a format that finds its own fields.
func (b *Block) Adopt(n int) {
	b.Dialect, b.End, b.textEnd = Dialect{Delimiter: NoDelimiter}, Pad+n, Pad+n
}
