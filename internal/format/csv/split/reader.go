// Package split reads one file as blocks of whole records, on many goroutines at once.
//
// No row or error leaves a part of a file until the part's start is proven to be a record's start.
// In a file that can seek, a [Chain] guesses each start, parses, and checks that the part before ends
// exactly there. [Stream] makes one serial pass that hands out whole records.
package split

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/column/convert"
	"github.com/sluice/sluice/internal/format/csv/index"
)

// A Spec says how to read a file's records.
type Spec struct {
	// Name is the file's, and Columns are its fields', for messages.
	Name    string
	Columns []string

	Dialect index.Dialect
	// Width is the number of fields in a record. Spare says that the last must be empty.
	Width int
	Spare bool
	// SkipEmpty drops the records that are nothing but delimiters.
	SkipEmpty bool
	// Charset extends ASCII. If it is nil, the file is UTF-8 or else Windows-1252.
	Charset *charset.Charset
	// Replace puts U+FFFD for bytes that are invalid in a Charset of UTF-8, which are otherwise an error.
	Replace bool

	BlockSize, MaxRecord, MaxColumns int
}

// A Text is a file's bytes, or some of them.
type Text struct {
	io.ReaderAt
	// Size is where the bytes end. Unfinished says that the file goes on from there.
	Size       int64
	Unfinished bool
}

// A Visitor takes the blocks of one part of a file. It lets nothing out before Flush.
type Visitor interface {
	// Visit takes a block that has this many line ends before it within the part. The line of an
	// *Error that it returns counts from the part's start too.
	Visit(in convert.Input, lines int64) error
	// Full reports whether Flush must come before another block.
	Full() bool
	// Flush passes on what was visited. The part has this many line ends before it.
	Flush(lines int64) error
	// Reset forgets what was visited since the last Flush.
	Reset()
}

// ErrEnough, from Visit, ends the reading after a Flush, and is then returned.
var ErrEnough = errors.New("enough was read")

// A part is the records that start from some place up to stop.
type part struct {
	*Spec
	text    Text
	stop    int64
	visitor Visitor // nil only to find where the part ends
	// boundsOnly skips even the check of the encoding.
	boundsOnly bool
	// exhausted says that an unfinished text has no more whole records.
	exhausted bool
	// prove waits for the true start.
	prove func() (Mark, error)
	// finish is told the end, which may be before the last Flush.
	finish func(Mark)
}

var blocks = sync.Pool{New: func() any { return new(index.Block) }}

// smallRecord is how far a record is followed from a start that is only a guess.
const smallRecord = 1 << 20

func newBlock(spec *Spec) *index.Block {
	b := blocks.Get().(*index.Block)
	b.Dialect, b.Width = spec.Dialect, spec.Width
	return b
}

func freeBlock(b *index.Block) {
	if cap(b.Data) <= 4*smallRecord {
		blocks.Put(b)
	}
}

// read visits the part from a guess at its start, and again from the true start if that differs.
func (p *part) read(ctx context.Context, guess int64) error {
	b := newBlock(p.Spec)
	defer freeBlock(b)
	walked := Mark{Offset: guess} // lines count from the part's start
	err := p.walk(ctx, b, &walked, min(smallRecord, p.MaxRecord))
	start, proofErr := p.prove()
	if proofErr != nil {
		return proofErr
	}
	if start.Offset != guess {
		walked, err = Mark{Offset: start.Offset}, nil
		if p.visitor != nil {
			p.visitor.Reset()
		}
	}
	for {
		var located *Error
		if errors.As(err, &located) {
			located.Line += start.Line
		}
		if err != nil && !errors.Is(err, ErrEnough) {
			return err
		}
		end, mixed := p.Join(start, walked)
		if mixed != nil {
			return mixed
		}
		done := walked.Offset >= p.stop || p.exhausted
		if done && err == nil {
			p.finish(end)
		}
		if p.visitor != nil {
			if err := p.visitor.Flush(start.Line); err != nil {
				return err
			}
		}
		if done || err != nil {
			return err
		}
		err = p.walk(ctx, b, &walked, p.MaxRecord)
	}
}

// walk visits blocks from at, which it moves on, until the part ends, the visitor is full or a record
// is longer than longest.
func (p *part) walk(ctx context.Context, b *index.Block, at *Mark, longest int) error {
	const lineEnd, readAhead = 2, 4 << 10
	limit := longest + max(lineEnd, len(p.Dialect.LineSep))
	for size, grown := p.BlockSize, false; at.Offset < p.stop; {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Little is read past the part's end, unless a record turns out to need it.
		n := min(int64(min(size, limit)), p.text.Size-at.Offset)
		if !grown {
			n = min(n, p.stop-at.Offset+readAhead)
		}
		if err := p.load(b, at.Offset, int(n), p.stop); err != nil {
			return err
		}
		if b.End == index.Pad {
			switch tooWide := p.TooWide(b, at.Line); {
			case tooWide != nil && longest == p.MaxRecord:
				return tooWide
			case tooWide != nil:
				return nil // the start is only a guess so far
			case int(n) == limit && longest == p.MaxRecord:
				return p.TooLong(b, at.Line)
			case int(n) == limit || at.Offset+n == p.text.Size:
				p.exhausted = at.Offset+n == p.text.Size && p.text.Unfinished
				return nil
			}
			size, grown = min(4*size, limit), true
			continue
		}
		if err := p.visit(b, at); err != nil || p.visitor != nil && p.visitor.Full() {
			return err
		}
	}
	return nil
}

func (p *part) load(b *index.Block, offset int64, n int, stop int64) error {
	if got, err := p.text.ReadAt(b.Buffer(n), offset); got < n {
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%s became shorter while it was being read; run the statement again", p.Name)
		}
		return fmt.Errorf("reading %s: %w", p.Name, err)
	}
	b.Index(n, int(min(stop-offset, int64(n))), offset+int64(n) == p.text.Size && !p.text.Unfinished)
	return nil
}

func (p *part) visit(b *index.Block, at *Mark) error {
	b.High = b.High && !p.boundsOnly
	in, err := p.Prepare(b, at)
	if err != nil {
		return err
	}
	lines := at.Line
	at.Offset += int64(len(b.Text()))
	at.Line += int64(b.Lines)
	if p.visitor == nil {
		return nil
	}
	return p.visitor.Visit(in, lines)
}

// Prepare applies the spec to a block that has been indexed and starts at at, to which it adds what
// the block tells of the encoding.
func (s *Spec) Prepare(b *index.Block, at *Mark) (convert.Input, error) {
	in := convert.Input{Block: b}
	var err error
	if b.High {
		in.Decode, err = s.decoder(b, at)
	}
	if s.SkipEmpty {
		b.DropEmptyRows()
	}
	if s.Spare {
		b.CheckSpare()
	}
	return in, err
}

// guess returns the first line start from from on after which a stretch parses cleanly, or else the
// first line start. It is only ever a guess, unless a record can't span lines.
func (p *part) guess(from int64) (int64, error) {
	const window, stretch, tries = 16 << 10, 8 << 10, 8
	b := newBlock(p.Spec)
	defer freeBlock(b)
	first, err := p.lineStart(b, from, window)
	if err != nil || !p.Dialect.MultiLine || p.Dialect.Quote == 0 {
		return first, err
	}
	at := first
	for try := 0; try < tries && at < p.stop && err == nil; try++ {
		if err := p.load(b, at, int(min(stretch, p.text.Size-at)), p.text.Size); err != nil {
			return 0, err
		}
		if len(b.Faults) == 0 && (len(b.Rows) > 0 || try == 0 && !hasLineEnd(b)) {
			return at, nil
		}
		at, err = p.lineStart(b, at+1, window/8)
	}
	return first, err
}

// hasLineEnd reports whether the bytes in a block that found no record span lines.
func hasLineEnd(b *index.Block) bool { return b.Dialect.NextLine(b.Data, index.Pad) >= 0 }

// lineStart returns the first start of a line from from on, or a place at or after the part's stop.
func (p *part) lineStart(b *index.Block, from int64, window int) (int64, error) {
	back := int64(max(len(p.Dialect.LineSep), 1))
	for at := max(from-back, 0); at < p.stop; at += int64(window) {
		text := b.Buffer(int(min(int64(window)+back+1, p.text.Size-at)))
		if got, err := p.text.ReadAt(text, at); got < len(text) {
			return 0, fmt.Errorf("reading %s: %w", p.Name, err)
		}
		if next := p.Dialect.NextLine(text, 0); next >= 0 {
			return at + int64(next), nil
		}
	}
	return p.text.Size, nil
}

// Read visits the records that start from a proven mark up to stop, and returns where they end.
func Read(ctx context.Context, spec *Spec, text Text, start Mark, stop int64, v Visitor) (end Mark, err error) {
	p := part{
		Spec: spec, text: text, stop: stop, visitor: v,
		prove:  func() (Mark, error) { return start, nil },
		finish: func(m Mark) { end = m },
	}
	err = p.read(ctx, start.Offset)
	return end, err
}

// Guess returns where the first record from from on probably starts. If it finds none before stop,
// the result is at or after stop.
func Guess(spec *Spec, text Text, from, stop int64) (int64, error) {
	p := part{Spec: spec, text: text, stop: stop}
	return p.guess(from)
}

// Sample visits the records that seem to start from from up to stop. Nothing proves that they are
// records, so it drops them all, without an error, if any has a fault.
func Sample(ctx context.Context, spec *Spec, text Text, from, stop int64, v Visitor) error {
	p := part{Spec: spec, text: text, stop: stop, visitor: faultless{v}}
	guess, err := p.guess(from)
	if err != nil {
		return err
	}
	b := newBlock(spec)
	defer freeBlock(b)
	if err := p.walk(ctx, b, &Mark{Offset: guess}, min(smallRecord, spec.MaxRecord)); err != nil {
		v.Reset()
		return ctx.Err()
	}
	return v.Flush(UnknownLine)
}

// UnknownLine is the count of lines before a sample. It is far past any real one.
const UnknownLine = 1 << 60

type faultless struct{ Visitor }

func (f faultless) Visit(in convert.Input, lines int64) error {
	if len(in.Faults) > 0 {
		return ErrEnough
	}
	return f.Visitor.Visit(in, lines)
}
