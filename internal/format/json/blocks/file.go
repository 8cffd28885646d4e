// Package blocks reads a JSON file, or a range of one, as blocks of whole rows, in bounded memory.
package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// MaxRow is the longest row that is read, and so the longest that is written.
const MaxRow = 64 << 20

// A Spec says how to read a table's files.
type Spec struct {
	Open func(context.Context, format.File) (*input.Input, error)
	// MultiLine says that rows may span lines, whatever the start of a file suggests.
	MultiLine bool
	// LikeSpark refuses the layouts that Spark reads in another way.
	LikeSpark bool
	// BlockSize is how much is parsed at a time, and RangeSize is how much one thread takes.
	BlockSize  int
	RangeSize  int64
	Kept       Kept
	Recordings Recordings
}

// A Range is some of a file's rows. The zero Range is all of them.
//
// In lines, it has those that follow the line ends from From up to To, so that it can be cut blindly.
// In any other place, From and To are known to lie between rows.
type Range struct {
	From, To int64
	Place    tape.Place
	// Lines counts the line ends before From, once [Spec.CountLines] has been called.
	Lines int64
}

// Split cuts a file of lines that can seek. Any other file is one range.
func (s *Spec) Split(ctx context.Context, f format.File) ([]Range, error) {
	whole := []Range{{}}
	if f.Size <= s.RangeSize && !f.Pipe || s.MultiLine {
		return whole, nil
	}
	in, err := s.open(ctx, f)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // it was only read
	if in.At == nil || in.Size <= s.RangeSize {
		return whole, nil
	}
	if place, err := s.sniff(in); err != nil || place != tape.InLines {
		return whole, err
	}
	var ranges []Range
	for from := int64(0); from < in.Size; from += s.RangeSize {
		ranges = append(ranges, Range{From: from, To: min(from+s.RangeSize, in.Size)})
	}
	return ranges, nil
}

// CountLines sets the Lines of a file's ranges.
func (s *Spec) CountLines(ctx context.Context, f format.File, ranges []Range) error {
	if len(ranges) == 1 {
		return nil
	}
	var c lineCounter
	return s.withText(ctx, f, func(text io.Reader) error {
		for i := range ranges {
			if err := c.advance(ctx, text, ranges[i].From); err != nil {
				return err
			}
			ranges[i].Lines = c.lines
		}
		return nil
	})
}

// Errorf describes a fault at an offset in a file's text. It reads the file again to find the line,
// which spares every other reading the count.
func (s *Spec) Errorf(ctx context.Context, f format.File, offset int64, column, message string, args ...any) error {
	var c lineCounter
	if err := s.withText(ctx, f, func(text io.Reader) error { return c.advance(ctx, text, offset) }); err != nil {
		return err
	}
	const longLine = 500
	where := fmt.Sprintf("%s, line %d", f.Name(), c.lines+1)
	if within := offset - c.lineStart; within > longLine {
		where += fmt.Sprintf(" (at its byte %d)", within+1)
	}
	if column != "" {
		where += fmt.Sprintf(", column %q", column)
	}
	return fmt.Errorf("%s: %s", where, fmt.Sprintf(message, args...))
}

func (s *Spec) withText(ctx context.Context, f format.File, use func(io.Reader) error) error {
	in, err := s.open(ctx, f)
	if err != nil {
		return err
	}
	return errors.Join(use(in.Stream(ctx, 0)), in.Close())
}

type lineCounter struct {
	at, lines, lineStart int64
	buffer               []byte
}

func (c *lineCounter) advance(ctx context.Context, text io.Reader, to int64) error {
	c.buffer = slices.Grow(c.buffer, window)
	for c.at < to && ctx.Err() == nil {
		n, err := io.ReadFull(text, c.buffer[:min(window, to-c.at)])
		if err != nil {
			return fmt.Errorf("counting lines: %w", err)
		}
		if lines := bytes.Count(c.buffer[:n], newline); lines > 0 {
			c.lines, c.lineStart = c.lines+int64(lines), c.at+int64(bytes.LastIndexByte(c.buffer[:n], '\n'))+1
		}
		c.at += int64(n)
	}
	return ctx.Err()
}

var newline = []byte("\n")

// window is how much is read at a time of text that isn't parsed.
const window = 128 << 10

// sniff tells from the start of a file whether each row has a line to itself. If so the file can be
// cut anywhere, and a broken row spoils only its line.
func (s *Spec) sniff(in *input.Input) (tape.Place, error) {
	const first, most = 16 << 10, 4 << 20
	for size := first; !s.MultiLine && size <= most; size *= 4 {
		head, whole, err := in.Head(size)
		if err != nil {
			return 0, err
		}
		text := bytes.TrimLeft(head[in.Start:], " \t\r\n")
		if rest, isArray := bytes.CutPrefix(text, []byte("[")); isArray && !startsWithWord(rest) {
			break
		}
		if whole || bytes.Contains(text, newline) {
			if spansLines(head[in.Start:], whole) {
				break
			}
			return tape.InLines, nil
		}
	}
	return tape.InValues, nil
}

// startsWithWord tells a log's [INFO] or [2024-06-01] from an array of rows.
func startsWithWord(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) > 0 && !bytes.ContainsAny(text[:1], `{[]"n`)
}

// spansLines reports whether a row that its line cuts short goes on below, or is only broken.
func spansLines(head []byte, whole bool) bool {
	p := tape.NewParser(nothing{})
	parse := func(place tape.Place) {
		copy(p.Buffer(len(head)), head)
		p.Parse(len(head), place, whole)
	}
	parse(tape.InLines)
	i := slices.IndexFunc(p.Faults, func(f tape.Fault) bool { return f.Flaw == tape.CutByLine })
	if i < 0 {
		return false
	}
	cut := p.Faults[i].At
	hasWholeLine := slices.ContainsFunc(p.Entries, func(e tape.Entry) bool {
		return e.Kind() == tape.Object && (e.Start == index.Pad || p.Data[e.Start-1] == '\n')
	})
	parse(tape.InValues)
	if last := len(p.Faults) - 1; last >= 0 && p.Faults[last].Fatal {
		return !hasWholeLine && p.Faults[last].At > cut
	}
	return !hasWholeLine || p.End > cut
}

// nothing is the guide that wants only the rows.
type nothing struct{}

func (nothing) Pairs(tape.ID) (keys, values tape.ID) { return tape.Skip, tape.Skip }
func (nothing) Member(tape.ID, []byte) tape.ID       { return tape.Skip }
func (nothing) Element(tape.ID) tape.ID              { return tape.Skip }
