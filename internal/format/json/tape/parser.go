package tape

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/internal/format/csv/index"
)

// A Parser fills its Block. It learns from what it sees, so each goroutine needs its own.
type Parser struct {
	Block
	// KnownUTF8 says that the text has been found to be UTF-8 before.
	KnownUTF8 bool
	// SawComma says that some comma had nothing after it, and SawNeighbour that some row followed another
	// on its line, or anywhere if rows aren't lines. Neither is ever cleared.
	SawComma, SawNeighbour bool

	guide Guide
	// line, value and item are the rows of each place, and array is what holds item.
	line, value, item, array *node
	nodes, steps, tables     int
	parsed, nextWatch        int // in bytes

	// What follows is about the text being parsed.
	text    []byte // Data, with the zeros after it
	limit   int    // where those start
	final   bool
	inLines bool
	seen    uint64 // the OR of the bytes of strings, or more
	key     []byte
	// lastStart is where advance last found something other than a row, between rows.
	lastStart int
}

// NewParser returns a parser that lists what a guide wants.
func NewParser(guide Guide) *Parser {
	p := &Parser{guide: guide, line: newNode(Row, nil), value: newNode(Row, nil), array: newNode(Skip, nil)}
	p.item = newNode(Row, &p.array.inArray)
	p.array.element = p.item
	return p
}

// longestToken is how near the end of the text a flaw may be only a token that goes on in the next block.
const longestToken = 16

// Parse reads the n bytes that were put in Buffer, from a place. Unless they are final, it leaves
// a row that they don't hold whole after End.
func (p *Parser) Parse(n int, from Place, final bool) {
	p.limit, p.final, p.inLines, p.seen = index.Pad+n, final, from == InLines, 0
	p.Data, p.Entries, p.Faults = p.Data[:p.limit], p.Entries[:0], p.Faults[:0]
	p.text = p.Data[:p.limit+index.Pad]
	clear(p.text[p.limit:])

	s := [...]*state{&p.line.after, &p.value.after, &p.array.inArray, &p.item.after}[from]
	watched := p.isWatchDue(n)
	for at := index.Pad; s != nil; {
		p.Entries = slices.Grow(p.Entries, 64)
		if s.first != nil || s.table != nil {
			var high bool
			if watched {
				s, at, p.Entries, high = walk(s, p.text, at, p.Entries, p.watch)
			} else {
				s, at, p.Entries, high = follow(s, p.text, at, p.Entries)
			}
			if high {
				p.seen = highBits
			}
			if len(p.Entries) == cap(p.Entries) {
				continue
			}
		}
		var flaw Flaw
		if s, at, flaw = p.advance(s, at); flaw != none {
			s, at = p.recover(s, at, flaw)
		}
	}
	if p.seen&highBits != 0 && !p.KnownUTF8 && !p.ValidUTF8() {
		p.breakInvalidRows()
	}
}

// Finish adds the fault of a text that ends with this block, if it ends too soon.
func (b *Block) Finish() {
	if b.Next >= InArray {
		b.Entries = append(b.Entries, Entry{tagOf(Row, Broken), uint32(b.End), uint32(b.End)})
		b.Faults = append(b.Faults, Fault{Flaw: Unclosed, Row: b.End, At: b.End, Fatal: true})
	}
}

// placeOf says where a state is, if it is between rows.
func (p *Parser) placeOf(s *state) (_ Place, between bool) {
	switch s {
	case &p.line.after:
		return InLines, true
	case &p.value.after:
		return InValues, true
	case &p.array.inArray:
		return InArray, true
	}
	return AfterInArray, s == &p.item.after
}

func (p *Parser) skipSpace(s *state, at int) int {
	for ; ; at++ {
		switch c := p.text[at]; {
		case c > ' ' && c != 0xef:
			return at
		case c == ' ' || c == '\t' || c == '\r' || c == '\n' && !p.inLines:
			continue
		}
		if _, between := p.placeOf(s); !between {
			return at
		}
		// Files that were joined have byte-order marks between their rows.
		if string(p.text[at:at+3]) == "\ufeff" {
			at += 2
		} else if c := p.text[at]; c != '\n' && c != '\f' && c != '\v' {
			return at
		}
	}
}

// advance reads up to the end of the next scalar or opening bracket, and learns that step. If it meets
// a flaw or the end of the text, it returns the state and the place where it did.
func (p *Parser) advance(origin *state, from int) (s *state, at int, flaw Flaw) {
	var next *node
	for s, at = origin, from; next == nil; {
		at = p.skipSpace(s, at)
		switch n, c := s.node, p.text[at]; {
		case s.phase == afterKey:
			if c != ':' {
				return s, at, NoColon
			}
			next, at = n.within.node.values, p.skipSpace(s, at+1)
		case s.phase == afterValue && n.within == nil:
			p.SawNeighbour = p.SawNeighbour || at < p.limit && p.followsRow(at)
			if next = n; c == '[' && !p.inLines {
				s, next, at = &p.array.inArray, nil, at+1
			}
		case s.phase == afterValue && c == ',':
			s, at = n.within, p.skipSpace(n.within, at+1)
			p.SawComma = p.SawComma || p.text[at] == "}]"[s.phase]
		case s.phase == afterValue:
			if s = n.within; c != "}]"[s.phase] {
				p.lastStart = at
				return &n.after, at, NoCommaInObject + Flaw(s.phase)
			}
		case c == "}]"[s.phase]:
			if s, at = &n.after, at+1; n == p.array {
				s = &p.value.after
			}
		case s.phase == inArray:
			next = p.element(n)
		case c != '"':
			return s, at, NoKey
		case p.isMap(n):
			next = n.keys
		default:
			if next, at, flaw = p.readKey(s, at); flaw != none {
				return s, at, flaw
			}
		}
	}

	e, to, end := Entry{Start: uint32(at)}, &next.after, at+1
	glue := p.text[from:end]
	switch c := p.text[at]; {
	case next.id == Row && c != '{':
		p.lastStart = at
		return p.oddRow(s, next, at)
	case (c == '{' || c == '[') && next.depth > MaxDepth:
		return s, at, TooDeep
	case c == '{':
		e.tag, to = uint32(Object), &next.inObject
	case c == '[':
		e.tag, to = uint32(Array), &next.inArray
	default:
		if e, end, flaw = scanScalar(p.text, at, &p.seen); flaw != none {
			return s, end, flaw
		}
		glue = p.text[from:at]
	}
	if next.id != Skip {
		e.tag |= tagOf(next.id, 0)
		p.Entries = append(p.Entries, e)
	}
	p.learn(origin, glue, next, e.Kind(), to)
	return to, end, none
}

func (p *Parser) followsRow(at int) bool {
	blanks := " \t\r\n"
	if p.inLines {
		blanks = " \t"
	}
	before := bytes.TrimRight(p.text[index.Pad:at], blanks)
	return len(before) > 0 && (before[len(before)-1] == '}' || before[len(before)-1] == ']')
}

// readKey reads from a key's quote to the start of its value.
func (p *Parser) readKey(s *state, at int) (member *node, end int, flaw Flaw) {
	var seen uint64
	kind, end, flaw := scanString(p.text, at+1, &seen)
	if flaw != none {
		return nil, end, flaw
	}
	key := p.text[at+1 : end-1]
	if seen&highBits != 0 {
		if invalid := firstInvalid(key); invalid >= 0 {
			return nil, at + 1 + invalid, NotUTF8
		}
	}
	if end = p.skipSpace(s, end); p.text[end] != ':' {
		return nil, end, NoColon
	}
	if kind != String {
		p.key = p.appendUnescaped(p.key[:0], at+1, at+1+len(key))
		key = p.key
	}
	return p.member(s.node, key), p.skipSpace(s, end+1), none
}

// oddRow reads a row that is no object. null is a row of nulls, and any other value is Broken.
func (p *Parser) oddRow(s *state, row *node, at int) (*state, int, Flaw) {
	e, to, end := Entry{tagOf(Row, Array), uint32(at), 0}, &row.inArray, at+1
	if p.text[at] != '[' {
		var flaw Flaw
		if e, end, flaw = scanScalar(p.text, at, &p.seen); flaw != none && !p.inLines {
			return s, end, flaw
		} else if flaw != none || p.inLines && p.text[end] > ' ' {
			return s, at, NotObject
		}
		if to = &row.after; !p.final && end+longestToken > p.limit {
			return s, end, CutByEnd
		}
	}
	if e.Kind() != Null {
		if p.inLines {
			return s, at, NotObject
		}
		if e = (Entry{tagOf(Row, Broken), uint32(at), uint32(end)}); to != &row.after {
			e.End = 0
		}
		p.Faults = append(p.Faults, Fault{Flaw: NotObject, Row: at, At: at})
	}
	p.Entries = append(p.Entries, e)
	return to, end, none
}

// recover takes back the row in which advance stopped. It ends the block there if more text may mend
// the row, and otherwise makes it Broken. It returns a nil state at the block's end.
func (p *Parser) recover(s *state, at int, flaw Flaw) (*state, int) {
	place, start := p.takeBack(s)
	afterNumber := len(bytes.TrimLeft(p.text[at:p.limit], "0123456789+-.eE"))
	if start == p.limit || !p.final && afterNumber < longestToken {
		return p.end(start, place)
	}
	f := Fault{Flaw: flaw, Row: start, At: at, Fatal: !p.inLines}
	if at >= p.limit {
		f.Flaw, f.At = CutByEnd, len(bytes.TrimRight(p.text[:p.limit], " \t\r\n"))
	} else if p.inLines && (p.text[at] == '\n' || string(p.text[at:at+2]) == "\r\n") {
		f.Flaw = CutByLine
	}
	end := p.limit
	if lineEnd := bytes.IndexByte(p.text[at:p.limit], '\n'); lineEnd >= 0 {
		end = at + lineEnd
	} else if !p.final && !f.Fatal {
		return p.end(start, place)
	}
	p.Faults = append(p.Faults, f)
	p.Entries = append(p.Entries, Entry{tagOf(Row, Broken), uint32(start), uint32(start + len(bytes.TrimSuffix(p.text[start:end], []byte("\r"))))})
	if f.Fatal {
		return p.end(end, InValues)
	}
	return &p.line.after, end
}

// takeBack drops what was listed of the row that a state is in, and says where that row starts.
func (p *Parser) takeBack(s *state) (place Place, start int) {
	if place, between := p.placeOf(s); between {
		return place, p.lastStart
	}
	row := s.node
	for row.id != Row {
		row = row.within.node
	}
	if place, _ = p.placeOf(&row.after); place == AfterInArray {
		place = InArray
	}
	last := len(p.Entries) - 1
	for p.Entries[last].ID() != Row {
		last--
	}
	if p.Entries[last].Kind() == Broken {
		p.Faults = p.Faults[:len(p.Faults)-1]
	}
	start, p.Entries = int(p.Entries[last].Start), p.Entries[:last]
	return place, start
}

func (p *Parser) end(at int, next Place) (*state, int) {
	p.Adopt(at - index.Pad)
	p.Next = next
	return nil, at
}
