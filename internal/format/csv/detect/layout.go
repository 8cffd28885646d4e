package detect

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/options"
	"github.com/sluice/sluice/internal/format/csv/split"
	"github.com/sluice/sluice/internal/format/input"
)

// A Layout is where a file's table lies, and how its records are written.
type Layout struct {
	// Spec's Width is that of the header or else of the first record, and 0 if there is neither.
	split.Spec
	// First is the start of the first record below the header.
	First split.Mark
	// Header has the header's cells, and is nil if there is no header. HeaderLine is its line.
	Header     []string
	HeaderLine int64
	// SkipRows counts the lines above the table, and Titled says that detection found some.
	SkipRows int
	Titled   bool
	// Presumed says that the header was taken for one only because everything is text.
	Presumed bool
	// RowNames says that the header lacked the first column's name.
	RowNames bool
	// Doubt tells of another reading that the file allows, and of the option for it.
	Doubt string
	// Written is that of the hints.
	Written bool
	// RecordSize is the mean of the first records, in bytes.
	RecordSize int
}

// Fields is the number of the file's columns.
func (l *Layout) Fields() int {
	if l.Spare {
		return l.Width - 1
	}
	return l.Width
}

// Hints are what is known before a file is looked at.
type Hints struct {
	Name string
	// Fields are the declared columns that the file should have, if there are any.
	Fields []arrow.Field
	// Added says how many of them, at the end, an older file may lack.
	Added int
	// Delimiter and Header are what the table's other files have. They settle what this one leaves open.
	Delimiter string
	Header    options.Choice
	// Escaped says that a backslash is likely to be the escape.
	Escaped bool
	// Plain keeps to what the first release detected, for a table that it stored: titles, RFC 4180's
	// quoting and four delimiters.
	Plain bool
	// Written says that a program wrote the file for a table, so it has no title and no padding.
	Written bool
}

// A Sniffer finds the layouts of files. It is safe for concurrent use.
type Sniffer struct {
	o        *options.Options
	menus    func() *Menus
	checkers sync.Pool
}

// NewSniffer returns a sniffer for a table's options.
func NewSniffer(o *options.Options) *Sniffer {
	return &Sniffer{o: o, menus: sync.OnceValue(func() *Menus { return newMenus(o, convert.Detected) })}
}

type sniffer struct {
	Hints
	o       *options.Options
	menus   *Menus
	checker *Checker
	layout  Layout
	decoder func(dst, text []byte) []byte

	// text is the file's start, from the first line that may belong to the table.
	text []byte
	// dialect and delimiter are those to try. The delimiter is empty unless it is known.
	dialect   index.Dialect
	delimiter string
	whole     bool
	tied      bool
}

// Sniff reads the start of a file: enough for some records, and more while two delimiters tie.
func (n *Sniffer) Sniff(in *input.Input, hints Hints) (*Layout, error) {
	const firstLook, enoughRecords, furthestLook = 16 << 10, 20, 4 << 20
	s := sniffer{Hints: hints, o: n.o, menus: n.menus()}
	if s.checker, _ = n.checkers.Get().(*Checker); s.checker == nil {
		s.checker = NewChecker()
	}
	defer n.checkers.Put(s.checker)
	// Room for the longest record, and for what may lie above it.
	longest := n.o.MaxRecord + firstLook
	for size := firstLook; ; size = min(4*size, longest) {
		head, whole, err := in.Head(size)
		if err != nil {
			return nil, err
		}
		t, err := s.sample(in, head, whole, size > furthestLook)
		if err == nil && t != nil && len(t.Rows) == 0 && size >= furthestLook {
			err = s.layout.TooWide(&t.Block, s.layout.First.Line)
		}
		more := !whole && size < longest
		if more && size < furthestLook && (s.tied || err == nil && (t == nil || len(t.Rows) < enoughRecords)) ||
			more && err == nil && (t == nil || len(t.Rows) == 0) {
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case t == nil:
			return nil, fmt.Errorf("%s: the lines that skipRows skips are longer than the limit on a record (the setting sluice.csv.maxRecordSize)", s.Name)
		case len(t.Rows) == 0 && !whole:
			return nil, s.layout.TooLong(&t.Block, s.layout.First.Line)
		}
		if t, err = s.lookForNotes(in, t, size); err != nil {
			return nil, err
		}
		err = s.findTable(t)
		return new(s.layout), err // a pointer into s would keep the file's start alive
	}
}

// lookForNotes reads on while the sample may be nothing but notes. Unless a table turns up, the sample stands.
func (s *sniffer) lookForNotes(in *input.Input, first *sample, size int) (*sample, error) {
	further := *s
	for t := first; t != nil && size < further.furthestNotes(t); {
		size *= 8
		head, whole, err := in.Head(size)
		if err != nil {
			return nil, err
		}
		if t, err = further.sample(in, head, whole, false); err != nil {
			break
		}
		if t != nil && further.layout.SkipRows > s.layout.SkipRows {
			*s = further
			return t, nil
		}
	}
	return first, nil
}

// sample skips what the options say to, and settles the dialect. It returns nil if it needs more text.
func (s *sniffer) sample(in *input.Input, head []byte, whole, huge bool) (*sample, error) {
	o, l := s.o, &s.layout
	*l = Layout{Written: s.Written, First: split.Mark{Offset: in.Start}, Spec: split.Spec{
		Name: s.Name, Dialect: o.Dialect, Charset: in.Charset, Replace: o.Mode != options.Strict, MaxRecord: o.MaxRecord, MaxColumns: o.MaxColumns,
		SkipEmpty: o.SkipEmpty == options.Yes,
	}}
	s.text, s.whole, s.tied = head[in.Start:], whole, false
	if start := s.text[:min(len(s.text), 64)]; in.Stored == nil && len(start) >= 4 && 3*bytes.Count(start, []byte{0}) > len(start) {
		return nil, fmt.Errorf("%s has many zero bytes, as UTF-16 without a byte-order mark has; set the option encoding, to 'UTF-16LE' for instance", s.Name)
	}

	delimiter := o.Dialect.Delimiter
	skip := max(o.SkipRows, 0)
	if named, ok := s.sepLine(); ok && !o.Spark && !s.Written {
		delimiter, skip = cmp.Or(delimiter, named), max(skip, 1)
	}
	for ; l.SkipRows < skip && (len(s.text) > 0 || !whole); l.SkipRows++ {
		next := o.Dialect.NextLine(s.text, 0)
		if next < 0 && !whole {
			return nil, nil
		} else if next < 0 {
			next = len(s.text)
		}
		s.text, l.First.Offset, l.First.Line = s.text[next:], l.First.Offset+int64(next), l.First.Line+1
	}

	s.decoder = nil
	if c := in.Charset; c != nil && (c != charset.UTF8 || !utf8.Valid(s.text)) {
		s.decoder = c.Decode
	}
	if delimiter == "" && huge {
		// Records this long are too costly to read once for each delimiter.
		delimiter = commonest(s.text[:min(len(s.text), 64<<10)])
	}
	s.dialect, s.delimiter = o.Dialect, delimiter
	t, err := s.split()
	if err != nil || s.Plain || o.Spark || huge && len(t.Rows) < 2 {
		return t, err
	}
	if s.looksForNotes() {
		if t, err = s.skipNotes(t); err != nil {
			return t, err
		}
	}
	return s.requote(s.respace(t)), nil
}

// sepLine reads a first line such as sep=; which tells a spreadsheet the delimiter.
func (s *sniffer) sepLine() (string, bool) {
	line, _, _ := strings.Cut(strings.ReplaceAll(string(s.text[:min(len(s.text), 12)]), "\r", "\n"), "\n")
	if len(line) == len(`"sep=;"`) {
		line = strings.Trim(line, `"`)
	}
	if len(line) != len("sep=;") || !strings.EqualFold(line[:4], "sep=") || line[4] == s.o.Dialect.Quote || line[4] >= utf8.RuneSelf {
		return "", false
	}
	return line[4:], true
}

// decode returns a cell as UTF-8.
func (s *sniffer) decode(cell []byte) []byte {
	if s.decoder != nil {
		return s.decoder(nil, cell)
	}
	if !utf8.Valid(cell) {
		return charset.Windows1252().Decode(nil, cell)
	}
	return cell
}

// findTable skips titles, and reads the header.
func (s *sniffer) findTable(t *sample) error {
	o, l := s.o, &s.layout
	l.Dialect = t.Dialect
	if len(t.Rows) == 0 {
		return s.advance(t, 0)
	}
	top := 0
	if o.SkipRows < 0 && o.Header != options.No && !s.Written {
		top = s.countTitles(t)
	}
	if top == 1 && t.width == 2 && s.omitsRowNames(t, 0) {
		top = 0
	}
	l.RowNames = s.omitsRowNames(t, top)
	if l.Width = t.fields(top); l.Width > o.MaxColumns {
		return l.Errorf(s.lineOf(t, top), -1, "the record has %d columns, and the limit is %d (the setting sluice.csv.maxColumns)", l.Width, o.MaxColumns)
	}
	if top > 0 {
		l.Titled, l.SkipRows = true, int(s.lineOf(t, top))-1
	}
	header := o.Header == options.Yes || l.RowNames
	if o.Header == options.Detect && !header {
		v := s.judge(t, top)
		if v == isHeader && s.Header == options.No && s.Written {
			v = isData // a table without headers is written without them
		}
		header = v == isHeader || v == noEvidence && s.Header != options.No
		l.Presumed = header && v == noEvidence
	}
	first := top
	if header {
		if f := &t.Faults[top]; o.Minds(f.Flaw) {
			return l.Refuse(&t.Block, l.First.Line, f)
		}
		s.readHeader(t, top)
		first++
	}
	s.findSpare(t, first)
	l.RecordSize = len(t.Text())/len(t.Rows) + 1
	if o.SkipBlank == options.Detect && s.Written && l.Width == 1 {
		l.Dialect.KeepBlank = true
	}
	return s.advance(t, first)
}

func (s *sniffer) lineOf(t *sample, record int) int64 {
	return s.layout.First.Line + int64(t.LineAt(index.Pad+t.start(record))) + 1
}

func (s *sniffer) readHeader(t *sample, record int) {
	l := &s.layout
	l.Header, l.HeaderLine = make([]string, t.fields(record)), s.lineOf(t, record)
	for i := range l.Header {
		if l.Header[i] = string(s.decode(t.cell(record, i))); !s.o.Spark {
			l.Header[i] = cleanName(l.Header[i])
		}
	}
	if l.RowNames {
		l.Header, l.Width = append([]string{""}, l.Header...), l.Width+1
	}
}

// findSpare allows for a delimiter at the end of every line, of the header's alone, or of all but it.
func (s *sniffer) findSpare(t *sample, first int) {
	l, choice := &s.layout, s.o.TrailingSep
	if choice == options.No || choice == options.Detect && s.Written {
		return
	}
	columns := l.Width
	switch {
	case l.Header != nil && l.Width > 1 && l.Header[l.Width-1] == "" && len(s.Fields) != l.Width:
		columns--
	case l.Header == nil && l.Width > 1 && (choice == options.Yes || len(s.Fields) == l.Width-1):
		columns--
	}
	switch {
	case choice == options.Yes, t.allEndEmpty(first, columns+1):
		l.Width, l.Spare = columns+1, true
	case l.Header != nil && (first == len(t.Rows) || t.fields(first) == columns):
		l.Width = columns
	}
	if l.Header != nil {
		l.Header = l.Header[:l.Fields()]
	}
}

// advance moves First to just after the record before this one, and notes what the text up to there
// tells of the encoding.
func (s *sniffer) advance(t *sample, record int) error {
	l, end := &s.layout, 0
	if record > 0 {
		end = len(t.Text())
		if next := t.Dialect.NextLine(t.Data[:t.End], int(t.Record(t.Rows[record-1]).End)); next >= 0 {
			end = next - index.Pad
		}
	}
	t.Index(end, end, true)
	walked := split.Mark{Offset: l.First.Offset + int64(end)}
	spec := split.Spec{Name: l.Name, Charset: l.Charset, Replace: l.Replace}
	if _, err := spec.Prepare(&t.Block, &walked); err != nil {
		return err
	}
	walked.Line = int64(t.Lines)
	var err error
	l.First, err = l.Join(l.First, walked)
	return err
}
