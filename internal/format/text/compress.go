// Package text is what the formats of text share: compression, and writing lines on several cores.
package text

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/internal/cores"
	"github.com/sluice/sluice/internal/format/inflate"
)

// A Compression is the way that a whole file is packed.
type Compression string

// The compressions that can be read. All but Bzip2 can be written too.
const (
	Plain Compression = ""
	Gzip  Compression = "gzip"
	Zstd  Compression = "zstd"
	Bzip2 Compression = "bzip2"
)

// MagicSize is how many of a file's first bytes DetectCompression wants.
const MagicSize = 10

// parseCompression reads the option compression.
func parseCompression(name string) (Compression, error) {
	switch c := Compression(strings.ToLower(name)); c {
	case Plain, "none", "uncompressed":
		return Plain, nil
	case Gzip, Zstd, Bzip2:
		return c, nil
	}
	return Plain, fmt.Errorf("compression '%s' is not supported: use none, gzip or zstd (or bzip2, to read)", name)
}

// CutCompression returns a name without its ending for a compression, and that compression.
func CutCompression(name string) (string, Compression) {
	ending := filepath.Ext(name)
	rest := strings.TrimSuffix(name, ending)
	switch strings.ToLower(ending) {
	case ".gz", ".gzip":
		return rest, Gzip
	case ".zst", ".zstd":
		return rest, Zstd
	case ".bz2":
		return rest, Bzip2
	}
	return name, Plain
}

// DetectCompression goes by a file's first bytes, and then by its name. The option compression
// has no say, as in Spark: it tells how to write, and a folder may hold files of several kinds.
// A packing that can't be read is an error.
func DetectCompression(name string, head []byte) (Compression, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	var other string
	switch ending := strings.ToLower(filepath.Ext(name)); {
	case starts("\x1f\x8b"):
		return Gzip, nil
	case starts("\x28\xb5\x2f\xfd"):
		return Zstd, nil
	case starts("BZh") && len(head) >= MagicSize && (string(head[4:10]) == "1AY&SY" || string(head[4:10]) == "\x17rE8P\x90"):
		return Bzip2, nil
	case starts("PK\x03\x04"):
		return Plain, fmt.Errorf("%s is a zip archive or an Excel workbook: give it a name that ends in .zip, or read it with xlsx(…)", name)
	case starts("\xfd7zXZ\x00"):
		other = "xz"
	case starts("7z\xbc\xaf\x27\x1c"):
		other = "7z"
	case starts("\x04\x22\x4d\x18") || ending == ".lz4":
		other = "lz4"
	case ending == ".snappy" || ending == ".deflate":
		other = ending[1:]
	default:
		_, c := CutCompression(name)
		return c, nil
	}
	return Plain, fmt.Errorf("%s is packed with %s, which is not supported: unpack it, or use gzip, zstd or bzip2", name, other)
}

// Decompress unpacks r. Closing the result doesn't close r. An archive that is damaged or cut off
// gives an error that names it, and that is never [io.ErrUnexpectedEOF], which callers of
// [io.ReadFull] take for the end.
func Decompress(name string, r io.Reader, c Compression) (io.ReadCloser, error) {
	if c == Plain {
		return io.NopCloser(r), nil
	}
	u := &unpacker{name: name, compression: c}
	in := bufio.NewReaderSize(r, 256<<10)
	_, err := in.Peek(1)
	switch {
	case err != nil:
	case c == Gzip:
		var members io.Reader
		members, err = inflate.NewGzipReader(in)
		u.ReadCloser = io.NopCloser(members)
	case c == Bzip2:
		u.ReadCloser = io.NopCloser(bzip2.NewReader(in))
	default:
		// Decoding in stages costs more work, so it pays only with cores that parsing leaves idle.
		stages := zstd.WithDecoderConcurrency(min(max(cores.Count()/2, 1), 4))
		var d *zstd.Decoder
		if d, err = zstd.NewReader(in, stages, zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(1<<31)); err == nil {
			u.ReadCloser = d.IOReadCloser()
		}
	}
	if err != nil {
		return nil, u.explain(err)
	}
	return u, nil
}

type unpacker struct {
	io.ReadCloser
	name        string
	compression Compression
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = u.explain(err)
	}
	return n, err
}

// Close has nothing to add to what Read has said.
func (u *unpacker) Close() error {
	_ = u.ReadCloser.Close()
	return nil
}

func (u *unpacker) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut off: its %s data ends unexpectedly; fetch or make the file again", u.name, u.compression)
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return err
	}
	return fmt.Errorf("%s is damaged, or is not %s data: %w", u.name, u.compression, err)
}
