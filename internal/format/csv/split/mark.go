package split

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/csv/index"
)

// A Mark is the start of a record, and what is known of the file before it.
type Mark struct {
	Offset int64
	// Line counts the line ends before it.
	Line int64
	// UTF8 and Legacy are the first text that only UTF-8 fits, and the first that it doesn't.
	UTF8, Legacy Place `json:",omitzero"`
}

// A Place is a field. Its Line counts from 1, and is 0 for no place.
type Place struct {
	Line  int64
	Field int
}

func (p Place) after(lines int64) Place {
	if p.Line > 0 {
		p.Line += lines
	}
	return p
}

// ErrMixedEncodings marks a file that has both valid UTF-8 of several bytes and invalid bytes.
var ErrMixedEncodings = errors.New("mixed encodings")

// ErrEscaped marks a bad record that has a backslash before a quote, though that isn't the escape.
var ErrEscaped = errors.New("escaped quote")

var errTooLong = errors.New("record too long")

// Join returns the end of a part that starts at start, given its end as counted from there.
func (s *Spec) Join(start, end Mark) (Mark, error) {
	end.Line += start.Line
	end.UTF8 = cmp.Or(start.UTF8, end.UTF8.after(start.Line))
	end.Legacy = cmp.Or(start.Legacy, end.Legacy.after(start.Line))
	if end.UTF8.Line == 0 || end.Legacy.Line == 0 {
		return end, nil
	}
	err := s.Errorf(end.Legacy.Line, end.Legacy.Field,
		"the text isn't UTF-8, though line %d has bytes that could be; if the file is in another encoding, such as Shift_JIS or GBK, "+
			"set the option encoding, and if it mixes two, save it in one", end.UTF8.Line)
	err.kind = ErrMixedEncodings
	return end, err
}

// decoder returns what makes UTF-8 of a block that isn't all ASCII, or nil if it is UTF-8 already.
func (s *Spec) decoder(b *index.Block, at *Mark) (func(dst, text []byte) []byte, error) {
	if s.Charset != nil && s.Charset != charset.UTF8 {
		return s.Charset.Decode, nil
	}
	if (s.Charset != nil || at.UTF8.Line > 0) && b.ValidUTF8() {
		return nil, nil
	}
	place := func(offset int) Place {
		if offset < 0 {
			return Place{}
		}
		return Place{at.Line + int64(b.LineAt(index.Pad+offset)) + 1, b.FieldAt(index.Pad + offset)}
	}
	text := b.Text()
	if s.Charset == nil && b.ValidUTF8() {
		at.UTF8 = place(charset.FirstNonASCII(text))
		return nil, nil
	}
	if s.Charset != nil && s.Replace {
		return charset.UTF8.Decode, nil
	}
	valid, invalid := charset.Survey(text)
	if s.Charset != nil {
		p := place(invalid)
		return nil, s.Errorf(p.Line, p.Field, "the byte 0x%02X isn't UTF-8; set the option encoding to the file's, "+
			"or mode to 'PERMISSIVE' to replace such bytes", text[invalid])
	}
	if at.UTF8.Line == 0 {
		at.UTF8 = place(valid)
	}
	if at.Legacy.Line == 0 {
		at.Legacy = place(invalid)
	}
	return charset.Windows1252().Decode, nil
}

// An Error is a fault at a place in a file.
type Error struct {
	File string
	Line int64
	// Column is the column's name, or else its number from 1, or empty.
	Column string
	Reason string

	named bool
	kind  error
}

func (e *Error) Error() string {
	column := ""
	if e.named {
		column = fmt.Sprintf(", column %q", e.Column)
	} else if e.Column != "" {
		column = ", column " + e.Column
	}
	return fmt.Sprintf("%s, line %d%s: %s", e.File, e.Line, column, e.Reason)
}

func (e *Error) Unwrap() error { return e.kind }

// Errorf describes a fault in a field, or in a whole record if field is negative.
func (s *Spec) Errorf(line int64, field int, format string, args ...any) *Error {
	e := &Error{File: s.Name, Line: line, Reason: fmt.Sprintf(format, args...)}
	if e.named = field >= 0 && field < len(s.Columns) && s.Columns[field] != ""; e.named {
		e.Column = s.Columns[field]
	} else if field >= 0 {
		e.Column = fmt.Sprint(field + 1)
	}
	return e
}

// Describe tells of a fault, at a line that counts from 0 at its record's first. hint is an option
// that might be the remedy.
func (s *Spec) Describe(b *index.Block, f *index.Fault) (e *Error, hint string) {
	if f.Flaw != index.NoFlaw {
		line := int64(s.Dialect.CountLines(b.Data[b.Record(f.Row).Start:f.At]))
		if f.Flaw == index.Unclosed && !s.Dialect.MultiLine {
			return s.Errorf(line, f.Field, "the quote that opens here doesn't close on its line"), "multiLine"
		}
		if f.Flaw == index.Unclosed {
			return s.Errorf(line, f.Field, "the quote that opens here never closes"), "quote"
		}
		return s.Errorf(line, f.Field, "the quote that opens here is left open, or text follows its end"), "escape or quote"
	}
	const line = 0
	width := s.Width
	if s.Spare {
		if width--; f.Fields == width {
			return s.Errorf(line, -1, "the record doesn't end with a separator, as the others do"), "trailingSeparator"
		}
		if f.Fields == s.Width {
			return s.Errorf(line, width, "the record has a value after its last column"), "trailingSeparator"
		}
	}
	fields := "fields"
	if f.Fields == 1 {
		fields = "field"
	}
	hint = "sep or skipRows (skipFooter for lines below the table)"
	if s.Dialect.Delimiter == " " && f.Fields > s.Width && !s.Dialect.Merge {
		hint = "mergeSeparators for runs of spaces"
	} else if f.Fields == s.Width+1 {
		hint = "sep or skipRows (rowNames if the header lacks the first name)"
	}
	return s.Errorf(line, min(f.Fields, width), "the record has %d %s, not %d", f.Fields, fields, s.Width), hint
}

// Refuse is the error for a fault of a block that has this many line ends before it.
func (s *Spec) Refuse(b *index.Block, lines int64, f *index.Fault) *Error {
	e, hint := s.Describe(b, f)
	e.Line += lines + b.LineOf(f.Row)
	if s.Dialect.Escape == 0 && bytes.Contains(b.Bytes(b.Record(f.Row)), []byte{'\\', s.Dialect.Quote}) {
		e.kind, hint = ErrEscaped, "escape to a backslash"
	}
	e.Reason += "; mend the file, set the option " + hint + ", or set mode to 'PERMISSIVE' or 'DROPMALFORMED' " +
		"(csv_rejects lists every bad record)"
	return e
}

// TooLong is the error for a record that fills a block, with this many line ends before it.
func (s *Spec) TooLong(b *index.Block, lines int64) error {
	limit := fmt.Sprintf("%d bytes, the limit on a record (the setting sluice.csv.maxRecordSize)", s.MaxRecord)
	e := s.Errorf(lines+int64(b.LineAt(b.End))+1, -1, "the record is longer than %s", limit)
	if field, at, ok := b.OpenQuote(); ok {
		e = s.Errorf(lines+int64(b.LineAt(at))+1, field,
			"the quote that opens here doesn't close within %s; close it, or set the option quote to ''", limit)
	}
	e.kind = errTooLong
	return e
}

// TooWide refuses a record that fills a block, and has more fields than the limit already. Finding the
// rest of them would take several times the record's size in memory.
func (s *Spec) TooWide(b *index.Block, lines int64) error {
	if s.MaxColumns == 0 || !b.HasMoreFields(s.MaxColumns) {
		return nil
	}
	e := s.Errorf(lines+int64(b.LineAt(b.End))+1, -1, "the record has more than %d columns, which is the limit (the setting sluice.csv.maxColumns)", s.MaxColumns)
	e.kind = errTooLong
	return e
}
