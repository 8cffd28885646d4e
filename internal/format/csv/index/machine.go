package index

import (
	"bytes"
	"encoding/binary"
)

// indexRecord gives the record at End to the state machine. It reports false, and adds nothing, if
// the record may go on past the text.
func (b *Block) indexRecord(final bool) bool {
	d := &b.Dialect
	m := b.newMachine(b.Data[:b.textEnd], b.End, b.Data)
	m.final = final
	start, hadPos, hadData := b.End, len(b.pos), len(b.Data)
	comment := d.Comment != 0 && m.text[start] == d.Comment
	fields := 0
	b.pos = append(b.pos, uint32(start), 0, uint32(len(m.out)))
	m.out = append(m.out, d.Delimiter[0])
	if comment {
		for !m.atLineEnd() {
			m.at++
		}
	}
	m.skipMerged()
	for more := !comment; more; fields++ {
		m.field(fields)
		b.pos = append(b.pos, uint32(len(m.out)))
		m.out = append(m.out, d.Delimiter[0])
		if more = hasAt(m.text, m.at, d.Delimiter); more {
			m.at += len(d.Delimiter)
			more = !m.skipMerged()
		}
	}

	end := m.at
	if !final && (end == len(m.text) || d.mayGrow(m.text, end) || m.sawEnd) {
		b.pos, b.Data = b.pos[:hadPos], m.out[:hadData]
		return false
	}
	b.End = end
	if end < len(m.text) {
		b.End += d.lineEnd(m.text, end)
		b.Lines++
	}
	if m.quoted {
		b.Lines += d.CountLines(m.text[start:end])
	}
	b.High = b.High || !IsASCII(m.text[start:end])
	if comment || fields == 1 && !d.KeepBlank && isBlank(m.text[start:end]) {
		b.pos, b.Data = b.pos[:hadPos], m.out[:hadData]
		return true
	}
	b.Data = m.out
	b.quoted, b.Doubled, b.SelfEscaped = b.quoted || m.quoted, b.Doubled || m.doubled, b.SelfEscaped || m.selfEscaped
	b.pos[hadPos+1] = uint32(end)
	m.fault.Row, m.fault.Fields = Row(hadPos+2), fields
	b.Rows = append(b.Rows, m.fault.Row)
	if fields != b.Width || m.fault.Flaw != NoFlaw {
		b.Faults = append(b.Faults, m.fault)
	}
	return true
}

// OpenQuote looks at the record at End, which is too long to end in the block. It reports which
// field has a quote that stays open for long, and where in Data that opens.
func (b *Block) OpenQuote() (field, at int, ok bool) {
	const long = 1 << 20
	m := b.newMachine(b.Data[:min(b.textEnd, b.End+long)], b.End, nil)
	for m.field(field); hasAt(m.text, m.at, m.Delimiter); m.field(field) {
		m.at += len(m.Delimiter)
		field++
	}
	return m.lastField, m.lastQuote, m.sawEnd
}

// HasMoreFields reports whether the record at End, which doesn't end in the block, has more than n fields there.
func (b *Block) HasMoreFields(n int) bool {
	m := b.newMachine(b.Data[:b.textEnd], b.End, nil)
	if bytes.Count(m.text[m.at:], []byte(m.Delimiter)) <= n {
		return false
	}
	for field := range n + 1 { // one may be the empty one after a last delimiter
		if m.field(field); !hasAt(m.text, m.at, m.Delimiter) {
			return false
		}
		m.at, m.out = m.at+len(m.Delimiter), m.out[:0]
	}
	return true
}

// IsASCII reports whether text has no byte from 0x80 up.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&highBits == 0
}

// A machine reads the fields of one record from text. It writes each to out as RFC 4180 would.
type machine struct {
	*Dialect
	text, out []byte
	at        int
	endsField *[256]bool
	final     bool // no text follows, so a field that runs to the end is worth keeping

	fault                Fault
	quoted, doubled      bool
	selfEscaped          bool
	sawEnd               bool // a quoted field ran to the end of text
	lastField, lastQuote int  // the latest quoted field, and where it opens
}

func (b *Block) newMachine(text []byte, at int, out []byte) *machine {
	return &machine{Dialect: &b.Dialect, endsField: &b.endsField, text: text, out: out, at: at}
}

func (m *machine) atLineEnd() bool {
	return m.at == len(m.text) || m.lineEnd(m.text, m.at) > 0
}

func (m *machine) atFieldEnd() bool {
	return m.at == len(m.text) || m.endsField[m.text[m.at]] && (hasAt(m.text, m.at, m.Delimiter) || m.atLineEnd())
}

// skipMerged passes over the delimiters that Merge drops, and reports whether they end the record.
func (m *machine) skipMerged() bool {
	for m.Merge && hasAt(m.text, m.at, m.Delimiter) {
		m.at += len(m.Delimiter)
	}
	return m.Merge && m.atLineEnd()
}

func (m *machine) skipSpace() {
	for !m.atFieldEnd() && m.text[m.at] <= ' ' {
		m.at++
	}
}

func (m *machine) skipToFieldEnd() {
	for text, endsField := m.text, m.endsField; ; m.at++ {
		at := m.at
		for at < len(text) && !endsField[text[at]] {
			at++
		}
		if m.at = at; m.atFieldEnd() {
			return
		}
	}
}

// field reads one field, and stops at the delimiter or line end after it.
func (m *machine) field(number int) {
	if m.TrimLeading {
		m.skipSpace()
	}
	start := m.at
	if m.Quote == 0 || start == len(m.text) || m.text[start] != m.Quote {
		m.skipToFieldEnd()
		m.write(m.text[start:m.at])
		return
	}
	m.quoted, m.lastField, m.lastQuote = true, number, start
	had := len(m.out)
	m.out = append(m.out, m.Quote)
	m.at++
	if !m.quotedText() {
		m.out = m.out[:had]
		if m.skipToFieldEnd(); m.Stray == BackToDelimiter {
			// What looks stray may be the start of a delimiter that hasn't been read whole.
			m.sawEnd, m.at = m.sawEnd || m.at == len(m.text), start
			m.skipToFieldEnd()
		}
		if m.Stray == SkipValue {
			return
		}
		// The field is its text as it stands, quotes and all.
		m.out = append(m.out, m.Quote)
		for _, c := range m.text[start:m.at] {
			m.emit(c)
		}
	}
	m.out = append(m.out, m.Quote)
}

// quotedText reads up to the end of a quoted field. It reports false if it stopped at a stray quote.
func (m *machine) quotedText() bool {
	text, quote, escape, escapeEscape := m.text, m.Quote, m.Escape, m.EscapeEscape
	for {
		at := m.at
		for ; at < len(text); at++ {
			c := text[at]
			if c == quote || c == escape || c == escapeEscape || !m.MultiLine && m.endsField[c] {
				break
			}
		}
		if at < len(text) || m.final {
			m.write(text[m.at:at])
		}
		m.at = at
		if at == len(text) || !m.MultiLine && m.atLineEnd() {
			m.sawEnd = at == len(text)
			m.flag(Unclosed)
			return true
		}
		c := text[at]
		if at+1 < len(text) && m.escapes(c, text[at+1]) {
			m.selfEscaped = m.selfEscaped || c == quote
			m.emit(text[at+1])
			m.at += 2
			continue
		}
		m.at++
		if c != quote {
			m.out = append(m.out, c)
			continue
		}
		m.skipSpace()
		if m.atFieldEnd() {
			return true
		}
		m.flag(TextAfter)
		m.at = at + 1
		if m.Stray != StopAtClosingQuote {
			return false
		}
		m.emit(quote)
	}
}

// escapes reports whether c, inside quotes, makes plain text of next.
func (m *machine) escapes(c, next byte) bool {
	if next == m.Quote {
		return c == m.Quote || c == m.Escape && c != 0
	}
	return next == m.Escape && c == m.EscapeEscape && c != 0
}

// write grows out just once for a long record, where append would leave many copies behind.
func (m *machine) write(text []byte) {
	const spare = 1 << 10
	if len(m.out)+len(text)+Pad > cap(m.out) {
		m.out = append(make([]byte, 0, len(m.out)+len(m.text)+spare), m.out...)
	}
	m.out = append(m.out, text...)
}

func (m *machine) emit(c byte) {
	m.out = append(m.out, c)
	if c == m.Quote {
		m.out, m.doubled = append(m.out, c), true
	}
}

func (m *machine) flag(flaw Flaw) {
	if m.fault.Flaw == NoFlaw {
		m.fault = Fault{Flaw: flaw, Field: m.lastField, At: m.lastQuote}
	}
}
