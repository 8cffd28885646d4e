package blocks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/csv/index"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/format/json/tape"
)

// A Reader holds one block at a time. Each goroutine needs its own.
type Reader struct {
	*tape.Parser
	// Numbered makes it keep the count that Line needs.
	Numbered bool
	// Checked says that detection has read the files. It may then replay blocks, and sift lines, without parsing them.
	Checked bool
	// File is the one being read, and Seeks says that a range of it could be read by itself.
	File  format.File
	Seeks bool

	// Size is how much of the file the block stands for.
	Size int

	sieve
	spec  *Spec
	guide tape.Guide
	// recorder is nil unless it keeps what it finds. translations are into its guide's IDs, by recorder.
	recorder     *recorder
	translations map[*recorder]tape.Translation

	in   *input.Input
	text io.Reader // from where the last block's bytes end
	// offset is where the block starts in the file's text.
	offset int64
	// lines counts the line ends before Data[counted].
	lines   int64
	counted int
}

// NewReader returns a reader of what a guide wants.
func (s *Spec) NewReader(guide tape.Guide) *Reader {
	return &Reader{Parser: tape.NewParser(guide), spec: s, guide: guide, translations: map[*recorder]tape.Translation{}}
}

// NewKeeper returns a reader that keeps for later ones what it finds, and the text of large archives.
func (s *Spec) NewKeeper(guide tape.Guide) *Reader {
	by := &recorder{Guide: guide}
	return &Reader{Parser: tape.NewParser(by), spec: s, recorder: by}
}

// Offset says where a place in the block's Data is in the file's text.
func (r *Reader) Offset(at int) int64 { return r.offset + int64(r.origin(at)-index.Pad) }

// Line returns the line of a place in the block's Data. It is quick for places that increase.
func (r *Reader) Line(at int) int64 {
	if at < r.counted {
		return r.lines - int64(bytes.Count(r.Data[at:r.counted], newline)) + 1
	}
	r.lines += int64(bytes.Count(r.Data[r.counted:at], newline))
	r.counted = at
	return r.lines + 1
}

// Errorf describes a fault at a place in the block's Data.
func (r *Reader) Errorf(ctx context.Context, at int, column, message string, args ...any) error {
	return r.spec.Errorf(ctx, r.File, r.Offset(at), column, message, args...)
}

// Refuse is the error for one of the block's faults.
func (r *Reader) Refuse(ctx context.Context, f tape.Fault) error {
	const modes = "set mode to 'PERMISSIVE' or 'DROPMALFORMED' (json_rejects lists every bad row)"
	remedy := "mend the file, or " + modes
	switch {
	case f.Flaw == tape.NotUTF8:
		remedy = "set the option encoding to the file's"
	case f.Fatal && (f.Flaw == tape.CutByEnd || f.Flaw == tape.Unclosed):
		remedy = "fetch or make the file again"
	case f.Fatal:
		remedy = "mend the file, since no mode can pass over broken JSON whose rows aren't lines"
	case f.Flaw == tape.CutByLine:
		remedy = "mend the file, set the option multiLine to 'true' if rows span lines, or " + modes
	}
	return r.Errorf(ctx, f.At, "", "%s; %s", r.Describe(f), remedy)
}

// Read calls visit for each block of a range, up to one with a fatal fault.
func (r *Reader) Read(ctx context.Context, f format.File, span Range, visit func() error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.in, err = r.spec.open(ctx, f); err != nil {
		return err
	}
	defer func() { _ = r.in.Close() }() // it was only read
	r.File, r.Seeks, r.offset, r.lines = f, r.in.At != nil, max(span.From, r.in.Start), span.Lines
	if r.moves = r.moves[:0]; span.To == 0 {
		span.To = r.in.Size
		if span.Place, err = r.spec.sniff(r.in); err != nil {
			return err
		}
	}
	switch {
	case !r.Seeks:
		// Another core unpacks while this one parses.
		ahead, to := io.Pipe()
		done := make(chan struct{})
		go func(text io.Reader) {
			defer close(done)
			_, err := io.CopyBuffer(to, fullReads{text}, make([]byte, r.spec.BlockSize))
			to.CloseWithError(err)
		}(r.in.Stream(ctx, r.offset))
		defer func() { cancel(); _ = ahead.Close(); <-done }()
		if r.text = ahead; r.recorder != nil && f.Size > r.spec.RangeSize && f.Size < mostKept {
			var finish func()
			r.text, finish = r.spec.Kept.tee(f.Path, ahead, r.offset)
			defer finish()
		}
	case span.Place == tape.InLines:
		if span, err = r.align(ctx, span); err != nil || span.From >= span.To {
			return err
		}
		r.offset = span.From
		fallthrough
	default:
		for r.Checked {
			if ok, err := r.replay(span.Place, span.To); err != nil {
				return err
			} else if !ok {
				break
			}
			if err := cmp.Or(ctx.Err(), r.show(visit)); err != nil || r.offset == span.To {
				return err
			}
			span.Place = r.Next
		}
		r.text = io.NewSectionReader(r.in.At, r.offset, span.To-r.offset)
	}
	return r.parse(ctx, span, visit)
}

func (r *Reader) unlikeSpark() string {
	switch {
	case r.Next != tape.InLines && !r.spec.MultiLine && bytes.Contains(bytes.TrimSpace(r.Text()), newline):
		return "JSON that spans lines, without the option multiLine"
	case r.SawComma:
		return "a comma before a closing bracket"
	case r.SawNeighbour && r.spec.MultiLine:
		return "several values, with the option multiLine"
	case r.SawNeighbour:
		return "two rows on a line"
	}
	return ""
}

// fullReads fills each buffer that it can, so that goroutines hand over few.
type fullReads struct{ r io.Reader }

func (f fullReads) Read(p []byte) (int, error) {
	n, err := io.ReadFull(f.r, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// align moves a range of lines on to its first line end, and to just past the one that ends it.
func (r *Reader) align(ctx context.Context, span Range) (_ Range, err error) {
	if span.From == 0 {
		span.From = r.in.Start
	} else if span.From, err = r.lineEnd(ctx, span.From, span.To); err != nil || span.From == span.To {
		return span, err
	}
	span.To, err = r.lineEnd(ctx, span.To, r.in.Size)
	span.To = min(span.To+1, r.in.Size)
	return span, err
}

// lineEnd returns the first line end from from up to to, or else to.
func (r *Reader) lineEnd(ctx context.Context, from, to int64) (int64, error) {
	for size := int64(2 << 10); from < to && ctx.Err() == nil; size = min(4*size, window) {
		text := r.Buffer(int(min(size, to-from)))
		if n, err := r.in.At.ReadAt(text, from); n < len(text) {
			return 0, r.explain(err)
		}
		if i := bytes.IndexByte(text, '\n'); i >= 0 {
			return from + int64(i), nil
		}
		from += int64(len(text))
	}
	return to, ctx.Err()
}

func (r *Reader) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s became shorter while it was being read; run the statement again", r.File.Name())
	case errors.Is(err, input.ErrDamaged):
		return err
	}
	return fmt.Errorf("reading %s: %w", r.File.Name(), err)
}

// longRow is the size from which a row is measured before any more of it is held.
const longRow = 4 << 20

func (r *Reader) parse(ctx context.Context, span Range, visit func() error) (err error) {
	// carried is the start of a row that the last block didn't hold whole.
	size, carried, place := r.spec.BlockSize, 0, span.Place
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		size = max(size, min(4*carried, 2*longRow))
		want := size
		if carried >= longRow {
			if want, err = r.measure(ctx, carried, place); err != nil {
				return err
			}
		}
		if r.Seeks { // the one more byte shows that the range ends
			want = int(min(int64(want), span.To-r.offset+1))
		}
		n, err := fullReads{r.text}.Read(r.Buffer(want)[carried:])
		n += carried
		final := errors.Is(err, io.EOF)
		if err != nil && (!final || r.Seeks && r.offset+int64(n) < span.To) {
			return r.explain(err)
		}
		tail := r.parseBlock(n, place, final)
		if final && span.To == r.in.Size {
			r.Finish()
		}
		r.record()
		if err := r.show(visit); err != nil || final || len(r.Faults) > 0 && r.Faults[len(r.Faults)-1].Fatal {
			return err
		}
		place, carried = r.Next, copy(r.Buffer(len(tail)), tail)
	}
}

// show has a block visited, and moves past it.
func (r *Reader) show(visit func() error) error {
	if r.spec.LikeSpark {
		if layout := r.unlikeSpark(); layout != "" {
			return fmt.Errorf("%s has %s, %s", r.File.Name(), layout, format.UnlikeSpark)
		}
	}
	r.counted = index.Pad
	err := visit()
	if r.Numbered {
		r.Line(r.End)
	}
	r.offset, r.moves = r.offset+int64(r.Size), r.moves[:0]
	return err
}

// parseBlock parses n bytes, and returns those that are left for the next block.
func (r *Reader) parseBlock(n int, place tape.Place, final bool) (tail []byte) {
	text, size := r.Buffer(n), 0
	if place == tape.InLines && r.Checked && r.isDue() {
		if size = n; !final {
			size = bytes.LastIndexByte(text, '\n') + 1
		}
	}
	if size == 0 {
		r.Parse(n, place, final)
		r.Size = r.End - index.Pad
		return text[r.Size:n]
	}
	r.Size, r.tail = size, append(r.tail[:0], text[size:n]...)
	r.parseSifted()
	return r.tail
}

func (r *Reader) parseSifted() {
	r.Parse(r.sift(r.Data[:cap(r.Data)], index.Pad+r.Size), tape.InLines, true)
}

// measure returns the size of a block that holds the long row which has begun, and refuses one that is too long.
func (r *Reader) measure(ctx context.Context, carried int, place tape.Place) (int, error) {
	var row tape.Measure
	_, ended := row.Add(r.Data[index.Pad:][:carried])
	size := carried
	if ended { // it is broken, and only its line's end is lacking
		size = 2 * carried
	}
	ahead, chunk := r.text, make([]byte, window)
	var held []io.Reader
	if r.Seeks {
		ahead = io.NewSectionReader(r.in.At, r.offset+int64(carried), r.in.Size)
	}
	for !ended && size <= MaxRow {
		n, err := fullReads{ahead}.Read(chunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, r.explain(err)
		}
		text := chunk[:n]
		if !r.Seeks {
			held, chunk = append(held, bytes.NewReader(text)), make([]byte, window)
		}
		if place == tape.InLines {
			text, _, _ = bytes.Cut(text, newline)
		}
		n, ended = row.Add(text)
		size, ended = size+n, ended || len(text) < window
	}
	if size > MaxRow {
		return 0, r.Errorf(ctx, index.Pad, "", "the row is longer than %d MiB, which is the limit; "+
			"if it holds a list of rows, save that list as the file", MaxRow>>20)
	}
	r.text = io.MultiReader(append(held, r.text)...)
	return size + window, nil
}
