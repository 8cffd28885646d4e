// Package input opens a file, an archive or a pipe as text whose bytes below 0x80 are ASCII.
package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/transform"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/charset"
	"github.com/sluice/sluice/internal/format/text"
)

// An Input is an open file. Its offsets count the bytes of its text, a byte-order mark included.
type Input struct {
	// At and Size are set if the text can seek.
	At   io.ReaderAt
	Size int64
	// Start is where the text starts, after a byte-order mark.
	Start int64
	// Charset is that of the text, or nil if that has to be detected. Stored is the file's own.
	Charset, Stored *charset.Charset

	name    string
	stream  io.Reader
	head    []byte // what has been read of stream
	ended   bool
	closers []io.Closer
	// stopPipe ends a wait for a pipe, if there is one.
	stopPipe context.CancelFunc
}

// A Request says what to open: the pipe that Spool keeps if that isn't nil, and else File.
type Request struct {
	File  format.File
	Spool *Spool
	// Charset is nil unless it was stated.
	Charset *charset.Charset
	// Recode asks for UTF-8 even from a charset that extends ASCII.
	Recode bool
	// Footer is left out of the text.
	Footer Footer
}

// Open opens a file. ctx covers all reading of it.
func Open(ctx context.Context, req Request) (*Input, error) {
	in := &Input{name: req.File.Name()}
	if err := in.open(ctx, req); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Input) open(ctx context.Context, req Request) error {
	if req.Spool == nil {
		file, err := req.File.Open(ctx)
		if err != nil {
			return err
		}
		in.At, in.Size, in.closers = file, req.File.Size, []io.Closer{file}
		if req.File.Serial {
			in.become(damageMarker{file.(io.Reader)})
		}
	} else if size, ok := req.Spool.whole(); ok {
		in.At, in.Size = req.Spool.file, size
	} else {
		ctx, in.stopPipe = context.WithCancel(ctx)
		in.stream = &spoolReader{Spool: req.Spool, ctx: ctx}
	}

	head, _, err := in.Head(text.MagicSize)
	if err != nil {
		return err
	}
	compression, err := text.DetectCompression(req.File.Name(), head)
	if err != nil {
		return err
	}
	if compression != text.Plain {
		unpacked, err := text.Decompress(req.File.Name(), bufio.NewReaderSize(in.from(0), 128<<10), compression)
		if err != nil {
			return damage{err}
		}
		in.closers = append(in.closers, unpacked)
		in.become(damageMarker{unpacked})
		if head, _, err = in.Head(text.MagicSize); err != nil {
			return err
		}
	}

	// A mark outranks a stated charset, for no other text starts with those bytes.
	in.Charset = req.Charset
	if marked, size := charset.FromMark(head); marked != nil {
		in.Charset, in.Start = marked, int64(size)
	}
	in.Stored = in.Charset
	if c := in.Charset; c != nil && c != charset.UTF8 && (req.Recode || !c.ExtendsASCII()) {
		in.become(transform.NewReader(bufio.NewReaderSize(in.from(in.Start), 128<<10), c.Encoding.NewDecoder()))
		in.Charset = charset.UTF8
	}
	if req.Footer.Lines > 0 {
		return in.cutFooter(req.Footer)
	}
	return nil
}

func (in *Input) become(stream io.Reader) {
	in.At, in.Size, in.Start, in.stream, in.head, in.ended = nil, 0, 0, stream, nil, false
}

// Head returns the first n bytes, or fewer if that is all, and whether they are the whole text.
func (in *Input) Head(n int) (head []byte, whole bool, err error) {
	if had := len(in.head); had < n && !in.ended {
		r := in.stream
		if in.At != nil {
			n = int(min(int64(n), in.Size+1))
			r = io.NewSectionReader(in.At, int64(had), in.Size-int64(had))
		}
		in.head = slices.Grow(in.head, n-had)
		got, err := io.ReadFull(r, in.head[had:n])
		in.head = in.head[:had+got]
		if in.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !in.ended {
			if errors.Is(err, ErrDamaged) {
				return nil, false, err
			}
			return nil, false, fmt.Errorf("reading %s: %w", in.name, err)
		}
	}
	return in.head[:min(n, len(in.head))], in.ended && len(in.head) <= n, nil
}

// Stream returns the text from an offset near its start. If the text can't seek, that can be done
// only once.
func (in *Input) Stream(ctx context.Context, offset int64) io.Reader {
	if in.stopPipe != nil {
		context.AfterFunc(ctx, in.stopPipe)
	}
	head, _, err := in.Head(int(offset))
	if err != nil {
		return failedReader{err}
	}
	return in.from(int64(len(head)))
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

func (in *Input) from(offset int64) io.Reader {
	if in.At != nil {
		return io.NewSectionReader(in.At, offset, in.Size-offset)
	}
	if in.ended {
		return bytes.NewReader(in.head[offset:])
	}
	return io.MultiReader(bytes.NewReader(in.head[offset:]), in.stream)
}

// Close closes the file, but not a spool.
func (in *Input) Close() error {
	if in.stopPipe != nil {
		in.stopPipe()
	}
	var err error
	for _, c := range slices.Backward(in.closers) {
		err = errors.Join(err, c.Close())
	}
	in.closers = nil
	return err
}

// ErrDamaged marks an archive that can't be unpacked.
var ErrDamaged = errors.New("damaged archive")

type damageMarker struct{ io.Reader }

func (d damageMarker) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = damage{err}
	}
	return n, err
}

type damage struct{ error }

func (d damage) Unwrap() []error { return []error{d.error, ErrDamaged} }
