package blocks

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/format/input"
	"github.com/sluice/sluice/internal/store"
)

// mostKept is how much text a table keeps. What doesn't fit is unpacked again.
const mostKept = 1 << 30

// Kept holds in temporary files the text of the archives that detection has read, so that the scan
// needn't unpack them again, and can split them.
type Kept struct {
	// Dir is where they go, or is empty for the system's folder.
	Dir string

	texts   sync.Map // of *keptText, by path
	written atomic.Int64
}

// Close frees the files.
func (k *Kept) Close() (err error) {
	for _, text := range k.texts.Range {
		err = errors.Join(err, text.(*keptText).file.Close())
	}
	k.texts.Clear()
	return err
}

// A keptText copies what is read through it to the same offsets of a file.
type keptText struct {
	source      io.Reader
	kept        *Kept
	file        *os.File
	start, size int64
	ended, lost bool
}

// tee returns a reader of a text that begins at start, and what to call once the reading is over.
func (k *Kept) tee(path string, source io.Reader, start int64) (_ io.Reader, finish func()) {
	file, err := store.PrivateFile(k.Dir)
	if err != nil { // it would only have saved time
		return source, func() {}
	}
	t := &keptText{source: source, kept: k, file: file, start: start, size: start}
	return t, func() {
		if t.source = nil; t.ended && !t.lost && t.size > t.start { // or else the file would end before the text starts
			if _, twice := k.texts.LoadOrStore(path, t); !twice {
				return
			}
		}
		_ = file.Close() // nothing needs it
	}
}

func (t *keptText) Read(p []byte) (int, error) {
	n, err := t.source.Read(p)
	if t.lost = t.lost || t.kept.written.Add(int64(n)) > mostKept; !t.lost {
		_, writeErr := t.file.WriteAt(p[:n], t.size)
		t.size, t.lost = t.size+int64(n), writeErr != nil
	}
	t.ended = errors.Is(err, io.EOF)
	return n, err
}

// open opens a file, or the text that is kept of it.
func (s *Spec) open(ctx context.Context, f format.File) (*input.Input, error) {
	found, ok := s.Kept.texts.Load(f.Path)
	if !ok {
		return s.Open(ctx, f)
	}
	file, err := f.Open(ctx) // which fails if it has changed
	if err != nil {
		return nil, err
	}
	text := found.(*keptText)
	return &input.Input{At: text.file, Start: text.start, Size: text.size}, file.Close()
}
