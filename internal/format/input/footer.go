package input

import (
	"bytes"
	"fmt"
	"io"
)

// A Footer is the last lines of a text. Blank lines below them don't count.
type Footer struct {
	Lines int
	// LineSep is empty for any of LF, CRLF and CR.
	LineSep string
	// MaxSize bounds the search for its start.
	MaxSize int
}

// start returns where the footer starts in the end of a text, or -1 if that may lie further up.
func (f Footer) start(tail []byte) int {
	at := len(bytes.TrimRight(tail, " \r\n"+f.LineSep))
	for lines := 1; ; lines++ {
		end, size := bytes.LastIndexAny(tail[:at], "\r\n"), 1
		if f.LineSep != "" {
			end, size = bytes.LastIndex(tail[:at], []byte(f.LineSep)), len(f.LineSep)
		}
		switch {
		case end < 0:
			return -1
		case lines == f.Lines:
			return end + size
		}
		if at = end; f.LineSep == "" && bytes.HasSuffix(tail[:end+1], []byte("\r\n")) {
			at--
		}
	}
}

func (f Footer) tooLong(name string) error {
	return fmt.Errorf("%s: the lines that skipFooter skips are longer than the limit on a record (the setting sluice.csv.maxRecordSize)", name)
}

// cutFooter makes the text end above its footer.
func (in *Input) cutFooter(f Footer) error {
	if in.At == nil {
		start := in.Start
		in.become(&footerCutter{Footer: f, name: in.name, r: in.from(start)})
		return nil
	}
	for size := int64(4 << 10); ; size *= 4 {
		from := max(in.Size-size, in.Start)
		tail := make([]byte, in.Size-from)
		if n, err := in.At.ReadAt(tail, from); n < len(tail) {
			return fmt.Errorf("reading %s: %w", in.name, err)
		}
		if start := f.start(tail); start >= 0 || from == in.Start {
			in.Size, in.head, in.ended = from+int64(max(start, 0)), nil, false
			return nil
		}
		if size > int64(f.MaxSize) {
			return f.tooLong(in.name)
		}
	}
}

// A footerCutter holds back what would be the footer if its text ended there.
type footerCutter struct {
	Footer
	name string
	r    io.Reader
	// The first ready bytes of held lie above the footer.
	held  []byte
	ready int
	err   error
}

func (c *footerCutter) Read(p []byte) (int, error) {
	for c.ready == 0 && c.err == nil {
		had := len(c.held)
		c.held = append(c.held, make([]byte, max(had, 256<<10))...)
		n, err := c.r.Read(c.held[had:])
		c.held, c.err = c.held[:had+n], err
		if c.ready = max(c.start(c.held), 0); len(c.held)-c.ready > c.MaxSize {
			c.err = c.tooLong(c.name)
		}
	}
	if c.ready == 0 {
		return 0, c.err
	}
	n := copy(p, c.held[:c.ready])
	c.held, c.ready = c.held[n:], c.ready-n
	return n, nil
}
