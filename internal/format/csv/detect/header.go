package detect

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
)

// A verdict says what a record is, going by its types and those of the records below.
type verdict int

const (
	noEvidence verdict = iota // everything is text
	isHeader
	isData
)

// judgedRows is how many records below a candidate header are looked at.
const judgedRows = 1000

func (s *sniffer) judge(t *sample, record int) verdict { return s.judgeAbove(t, record, record+1) }

// judgeAbove compares a record with those from first on.
func (s *sniffer) judgeAbove(t *sample, record, first int) verdict {
	width, cells := t.fields(record), t.cells(record)
	for i := range cells {
		cells[i] = s.decode(cells[i])
	}
	if s.namesFields(cells) {
		return isHeader
	}
	if v := s.judgeByDeclaration(cells); v != noEvidence {
		return v
	}

	var below []index.Row
	for i := first; i < len(t.Rows) && len(below) < judgedRows; i++ {
		if t.fields(i) == width || t.fields(i) == width+1 {
			below = append(below, t.Rows[i])
		}
	}
	last := width - 1
	if last > 0 && len(cells[last]) == 0 && isEmptyColumn(t, below, last) { // every line ends with a separator
		last--
	}
	if isLabelAndYears(cells[:last+1]) && !s.areYears(t, below, last) {
		return isHeader
	}
	v := noEvidence
	for column, state := range s.profile(t, below, width) {
		cell := cells[column]
		if state.fits == 0 || !state.seen && len(below) > 0 {
			continue
		}
		switch status := s.checker.bestStatus(s.menus.usual, state.fits, cell); {
		case status == convert.Good, status == convert.Bad && isDigits(cell):
			v = isData
		case status == convert.Bad && state.seen:
			return isHeader
		}
	}
	return v
}

// profile returns what some rows allow, column by column. It looks at each only when it is asked for.
func (s *sniffer) profile(t *sample, rows []index.Row, width int) iter.Seq2[int, Column] {
	return func(yield func(int, Column) bool) {
		checker := s.checker.Join(NewSurvey(s.menus, make([]string, width), nil))
		for column := range width {
			checker.check(convert.Input{Block: &t.Block, Decode: s.decoder}, rows, column)
			if !yield(column, checker.profile.Columns[column]) {
				return
			}
		}
	}
}

// bestStatus returns Good if any of the readings takes a text.
func (c *Checker) bestStatus(m *menu, readings set, text []byte) uint8 {
	for i := range readings.all() {
		if _, _, status := c.sharedConverter(&m.readings[i]).Parse(text); status != convert.Bad {
			return status
		}
	}
	return convert.Bad
}

// namesFields reports whether most of the declared columns are named among the cells.
func (s *sniffer) namesFields(cells [][]byte) bool {
	if len(s.Fields) == 0 {
		return false
	}
	names := make(map[string]bool, len(cells))
	for _, cell := range cells {
		names[strings.ToLower(string(bytes.TrimSpace(cell)))] = true
	}
	found := 0
	for _, f := range s.Fields {
		if names[strings.ToLower(f.Name)] {
			found++
		}
	}
	return 2*found > len(s.Fields)-s.Added
}

// judgeByDeclaration takes a record for data if some cell has its column's declared type. A bad value
// beside it is then reported, rather than lost with a supposed header.
func (s *sniffer) judgeByDeclaration(cells [][]byte) verdict {
	v := noEvidence
	for i, f := range s.Fields[:min(len(s.Fields), len(cells))] {
		if convert.KindOf(f.Type) == convert.Text {
			continue
		}
		if s.checker.bestStatus(s.menus.usual, s.menus.usual.full(), cells[i]) == convert.Good {
			if isLabelAndYears(cells) {
				return noEvidence
			}
			return isData
		}
		format, err := s.o.Format(f, convert.Declared)
		if err != nil {
			continue // the table refuses the column itself
		}
		switch _, _, status := convert.New(format).Parse(cells[i]); status {
		case convert.Good:
			return isData
		case convert.Bad:
			v = isHeader
		}
	}
	return v
}

func isYear(cell []byte) bool {
	year, err := strconv.Atoi(string(bytes.TrimSpace(cell)))
	return err == nil && year >= 1700 && year <= 2200
}

// isLabelAndYears reports whether cells are some labels, and then years that differ.
func isLabelAndYears(cells [][]byte) bool {
	first := slices.IndexFunc(cells, isYear)
	if first < 1 || slices.ContainsFunc(cells[:first], func(label []byte) bool { return len(label) > 0 && isDigits(label) }) {
		return false
	}
	for i, cell := range cells[first:] {
		if !isYear(cell) || i > 0 && bytes.Equal(cell, cells[first+i-1]) {
			return false
		}
	}
	return true
}

func (s *sniffer) areYears(t *sample, rows []index.Row, column int) bool {
	years := 0
	for _, span := range t.Column(nil, rows, column) {
		if span.Len() > 0 {
			if years++; !isYear(t.Bytes(span)) {
				return false
			}
		}
	}
	return years > 0
}

func isEmptyColumn(t *sample, rows []index.Row, column int) bool {
	return !slices.ContainsFunc(t.Column(nil, rows, column), func(span index.Span) bool { return span.Len() > 0 })
}

// blankAbove reports whether an empty line or row lies just above a record.
func (s *sniffer) blankAbove(t *sample, record int) bool {
	return t.gapAbove(record) || t.filled(record-1) == 0
}

// countTitles returns how many records lie above the table.
func (s *sniffer) countTitles(t *sample) int {
	if t.width < 2 {
		return 0
	}
	// A title is short, or leaves most of its cells empty. The table starts at the first record that
	// is neither, if that looks like a header or stands apart from what is above.
	first, onlyLabels := 0, true
	for ; first < min(len(t.Rows), maxTitleLines); first++ {
		filled := t.filled(first)
		if first >= t.top && (2*filled > t.width || s.isSparseHeader(t, first, filled)) {
			break
		}
		label := s.decode(t.cell(first, 0))
		onlyLabels = onlyLabels && (filled == 0 || filled == 1 && len(label) > 0 &&
			s.checker.bestStatus(s.menus.usual, s.menus.usual.full(), label) == convert.Bad)
	}
	if first == 0 || first == len(t.Rows) || first == maxTitleLines {
		return s.countShortLabels(t)
	}
	switch v := s.judge(t, first); {
	case v == isHeader, s.blankAbove(t, first) && (v == noEvidence || first == t.top):
		return first
	case onlyLabels && (t.width > 2 && (v == noEvidence || first == 1) || first == t.top):
		return first
	}
	return s.countShortLabels(t)
}

// isSparseHeader reports whether a record with few cells is a header all the same, like the one
// above an unnamed index and a single column.
func (s *sniffer) isSparseHeader(t *sample, record, filled int) bool {
	return t.width == 2 && filled == 1 && t.isEmptyCell(record, 0)
}

// countShortLabels counts the first records that are short and hold one cell. They are no row of the
// table, whatever follows.
func (s *sniffer) countShortLabels(t *sample) (n int) {
	for n < t.top && t.filled(n) <= 1 {
		n++
	}
	return n
}

// ColumnNames makes a header's cells unique and not empty, as Spark does: by adding their position.
func ColumnNames(cells []string, width int) []string {
	counts := make(map[string]int, len(cells))
	for _, cell := range cells {
		counts[strings.ToLower(cell)]++
	}
	names := make([]string, width)
	for i := range names {
		switch {
		case i >= len(cells) || cells[i] == "":
			names[i] = "_c" + strconv.Itoa(i)
		case counts[strings.ToLower(cells[i])] > 1:
			names[i] = cells[i] + strconv.Itoa(i)
		default:
			names[i] = cells[i]
			continue
		}
		for counts[strings.ToLower(names[i])] > 0 {
			names[i] += "_"
		}
		counts[strings.ToLower(names[i])] = 1
	}
	return names
}

func cleanName(name string) string { return strings.TrimSpace(strings.ReplaceAll(name, "\x00", "")) }
