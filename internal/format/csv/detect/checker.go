package detect

import (
	"bytes"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/csv/split"
)

// A Column is what some values of one column allow.
type Column struct {
	fits set
	// seen says that some value wasn't null.
	seen bool
	// digits is the length of the longest integer, for Spark's decimals.
	digits uint8
	// misfit is the value that made text of a column of mostly other things, if there was one.
	misfit *misfit
}

type misfit struct {
	line int64
	text string
}

func (c *Column) merge(other Column) {
	c.fits &= other.fits
	c.seen = c.seen || other.seen
	c.digits = max(c.digits, other.digits)
	if other.misfit != nil && (c.misfit == nil || other.misfit.line < c.misfit.line) {
		c.misfit = other.misfit
	}
}

// A Profile is what the records of one file allow.
type Profile struct {
	Columns     []Column
	Rows, Bytes int64
	// EmptyRows counts the rows that are nothing but delimiters. FirstEmpty and LastFilled are the
	// lines of the first of them, and of the last other row.
	EmptyRows, FirstEmpty, LastFilled int64
	// Ending is that of the last rows that were seen.
	Ending Ending
}

// A Survey gathers one file's profile from checkers that run at once.
type Survey struct {
	menus []*menu
	// refuse is the error for a fault, or nil to pass over its row.
	refuse func(b *index.Block, lines int64, f *index.Fault) error

	mu      sync.Mutex
	profile Profile
}

// NewSurvey starts the survey of a file whose columns have these names.
func NewSurvey(menus *Menus, names []string, refuse func(b *index.Block, lines int64, f *index.Fault) error) *Survey {
	s := &Survey{refuse: refuse, menus: make([]*menu, len(names))}
	s.profile.Columns = make([]Column, len(names))
	for i, name := range names {
		s.menus[i] = menus.of(name)
		s.profile.Columns[i].fits = s.menus[i].full()
	}
	return s
}

// Skip leaves a column unchecked, before any checker joins.
func (s *Survey) Skip(column int) { s.profile.Columns[column].fits = 0 }

// Profile is the result, once the checkers are done.
func (s *Survey) Profile() Profile { return s.profile }

// A Checker is a [split.Visitor] that adds to a survey. It checks a block by converting it, which
// the kernels do as fast as they could only look, and it never looks at a column that is text.
type Checker struct {
	survey  *Survey
	profile Profile
	// lines come before the block. filled says that one of its columns has a value in every row.
	lines  int64
	filled bool

	// shared converters try a column's first value. One that passes gets a converter of its own,
	// which learns that column's shape.
	shared map[*reading]*convert.Converter
	own    map[ownKey]*convert.Converter
	vector convert.Vector
	spans  []index.Span
	rows   []index.Row
}

type ownKey struct {
	*reading
	column int
}

var _ split.Visitor = (*Checker)(nil)

// NewChecker returns a checker that must Join a survey before it is used.
func NewChecker() *Checker {
	return &Checker{shared: map[*reading]*convert.Converter{}, own: map[ownKey]*convert.Converter{}}
}

// Join makes the checker work for a survey.
func (c *Checker) Join(s *Survey) *Checker {
	c.survey = s
	c.Reset()
	return c
}

// Reset starts again from what the survey knows.
func (c *Checker) Reset() {
	c.survey.mu.Lock()
	defer c.survey.mu.Unlock()
	c.profile = Profile{Columns: append(c.profile.Columns[:0], c.survey.profile.Columns...)}
	for i := range c.profile.Columns {
		c.profile.Columns[i].misfit = nil
	}
}

// Full is never true, for a checker's memory doesn't grow.
func (c *Checker) Full() bool { return false }

// Flush adds what was checked to the survey.
func (c *Checker) Flush(lines int64) error {
	defer c.Reset()
	c.survey.mu.Lock()
	defer c.survey.mu.Unlock()
	all, part := &c.survey.profile, &c.profile
	for i, column := range part.Columns {
		if column.misfit != nil {
			column.misfit.line += lines
		}
		all.Columns[i].merge(column)
	}
	if part.EmptyRows > 0 && (all.EmptyRows == 0 || lines+part.FirstEmpty < all.FirstEmpty) {
		all.FirstEmpty = lines + part.FirstEmpty
	}
	if part.LastFilled > 0 {
		all.LastFilled = max(all.LastFilled, lines+part.LastFilled)
	}
	if e := part.Ending; e.after > 0 && lines+e.after > all.Ending.after {
		if e.after += lines; e.Totals > 0 {
			e.Totals += lines
		}
		all.Ending = e
	}
	all.Rows, all.Bytes, all.EmptyRows = all.Rows+part.Rows, all.Bytes+part.Bytes, all.EmptyRows+part.EmptyRows
	return nil
}

// Visit checks a block.
func (c *Checker) Visit(in convert.Input, lines int64) error {
	c.lines = lines
	c.profile.Rows += int64(len(in.Rows))
	c.profile.Bytes += int64(len(in.Text()))
	rows := in.Rows
	c.filled = false
	if len(in.Faults) > 0 && c.survey.refuse != nil {
		for i := range in.Faults {
			if err := c.survey.refuse(in.Block, lines, &in.Faults[i]); err != nil {
				return err
			}
		}
		// Spark infers from a ragged row's fields too, but they may lie in the wrong columns.
		if len(c.survey.menus) > 0 && !c.survey.menus[0].spark {
			c.rows = slices.DeleteFunc(append(c.rows[:0], rows...), func(r index.Row) bool { return in.FaultOf(r) != nil })
			rows = c.rows
		}
	}
	for i := range c.profile.Columns {
		if c.profile.Columns[i].fits != 0 {
			c.check(in, rows, i)
		}
	}
	c.countEmptyRows(in.Block)
	if len(in.Rows) > 0 {
		c.profile.Ending = endingOf(in.Block, lines)
	}
	return nil
}

func (c *Checker) countEmptyRows(b *index.Block) {
	p := &c.profile
	var first index.Row
	count := 0
	if !c.filled {
		first, count = b.EmptyRows()
	}
	if count == 0 {
		if len(b.Rows) > 0 {
			p.LastFilled = c.lines + 1 // near enough, for no empty row lies between
		}
		return
	}
	if p.EmptyRows == 0 {
		p.FirstEmpty = c.lines + b.LineOf(first)
	}
	p.EmptyRows += int64(count)
	for _, r := range slices.Backward(b.Rows) {
		if !b.IsEmpty(r) {
			p.LastFilled = c.lines + b.LineOf(r)
			break
		}
	}
}

func (c *Checker) sharedConverter(r *reading) *convert.Converter {
	if c.shared[r] == nil {
		c.shared[r] = convert.New(r.format())
	}
	return c.shared[r]
}

// check narrows the readings that fit a column.
func (c *Checker) check(in convert.Input, rows []index.Row, column int) {
	state, m := &c.profile.Columns[column], c.survey.menus[column]
	first := c.firstValue(in, rows, column, &m.readings[state.fits.first()])
	if first == nil {
		return
	}
	before := *state
	var passed, failed set
	for i := range before.fits.all() {
		r := &m.readings[i]
		if (passed|failed)&(1<<i) != 0 {
			continue
		}
		if _, _, status := c.sharedConverter(r).Parse(first); status == convert.Bad || !c.fitsAll(in, rows, column, r) {
			continue
		}
		passed |= 1<<i | r.implies
		if r.kind == convert.Integer && !m.spark && anyRounded(c.vector.Values) {
			failed = m.where(func(r *reading) bool { return r.kind == convert.Double })
		}
	}
	state.fits, state.seen = before.fits&passed&^failed, true
	if state.fits == 0 && !m.spark {
		if state.misfit = c.findMisfit(in, rows, column, before); state.misfit == nil && !before.seen {
			state.misfit = c.findAmount(in, rows, column)
		}
	}
}

// anyRounded reports whether a DOUBLE would round any of the values, which have spare capacity.
func anyRounded(values []int64) bool {
	const exact = 1 << 53
	padded := values[:(len(values)+3)&^3]
	clear(padded[len(values):])
	var all int64
	for ; len(padded) >= 4; padded = padded[4:] {
		all |= (padded[0] + exact) | (padded[1] + exact) | (padded[2] + exact) | (padded[3] + exact)
	}
	return uint64(all) >= 2*exact && slices.ContainsFunc(values, func(value int64) bool { return !convert.IsExactDouble(value) })
}

// firstValue returns a column's first text that isn't null, or nil.
func (c *Checker) firstValue(in convert.Input, rows []index.Row, column int, r *reading) []byte {
	converter := c.sharedConverter(r)
	for some := range slices.Chunk(rows, 16) {
		c.spans = in.Column(c.spans, some, column)
		for _, s := range c.spans {
			if text := converter.Text(in, s); len(text) > 0 {
				if _, _, status := converter.Parse(text); status != convert.Null {
					return bytes.Clone(text)
				}
			}
		}
	}
	return nil
}

// fitsAll converts a column into c.vector, and reports whether every value converted.
func (c *Checker) fitsAll(in convert.Input, rows []index.Row, column int, r *reading) bool {
	key := ownKey{r, column}
	if c.own[key] == nil {
		c.own[key] = convert.New(r.format())
	}
	c.own[key].Convert(in, rows, column, &c.vector, nil)
	if c.vector.Seen&convert.Bad != 0 {
		return false
	}
	c.filled = c.filled || c.vector.Seen == convert.Good
	return r.typ != wholeDecimal || c.areIntegers(in, rows, column)
}

// areIntegers reports whether the values in c.vector are written as integers that a decimal holds.
func (c *Checker) areIntegers(in convert.Input, rows []index.Row, column int) bool {
	c.spans = in.Column(c.spans, rows, column)
	state := &c.profile.Columns[column]
	for i, s := range c.spans {
		digits := bytes.TrimSuffix(bytes.TrimLeft(in.Bytes(s), "+-0"), []byte("."))
		if c.vector.Status[i] != convert.Good {
			continue
		}
		if len(digits) > int(wholeDecimal.Precision) || !isDigits(digits) {
			return false
		}
		state.digits = max(state.digits, uint8(len(digits)))
	}
	return true
}

func isDigits(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c-'0' > 9 })
}
