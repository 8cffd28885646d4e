// Package wire is the protocol between a program that wants rows and a process that serves a
// source: frames, messages and Arrow batches on a pair of pipes. docs/protocol.md specifies it.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	prefixSize = 12
	maxHeader  = 256 << 20
	maxBody    = 16 << 30
)

// ErrBroken marks a connection that ended inside a call or carried something other than frames.
var ErrBroken = errors.New("broken connection")

// A Conn is one end of a connection. One goroutine may send while another receives.
type Conn struct {
	// Warn, if set, gets the warnings that come with batches.
	Warn func(topic, text string)
	// Shared, if set, is where the other end may put the bodies of batches.
	Shared *SharedMemory
	// Decoders make batches of the frames of other types that a stream may have.
	Decoders map[string]Decoder

	in     *bufio.Reader
	out    *bufio.Writer
	unread io.LimitedReader // the rest of the last frame's body
}

// NewConn speaks the protocol on in and out, which the caller closes.
func NewConn(in io.Reader, out io.Writer) *Conn {
	c := &Conn{in: bufio.NewReaderSize(in, 16<<10), out: bufio.NewWriterSize(out, 16<<10)}
	c.unread.R = c.in
	return c
}

// A Frame is a received message. Its body can be read until the next Receive.
type Frame struct {
	Type   string
	header []byte
	body   *io.LimitedReader
}

// Decode fills in the fields of a message struct, and ignores those that it doesn't know.
func (f Frame) Decode(fields any) error {
	if err := json.Unmarshal(f.header, fields); err != nil {
		return fmt.Errorf("bad %q message: %w", f.Type, err)
	}
	return nil
}

// Body reads the frame's body. An empty one is nil.
func (f Frame) Body() ([]byte, error) {
	if f.body.N == 0 {
		return nil, nil
	}
	body, err := io.ReadAll(f.body)
	if err == nil && f.body.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return body, broken(err)
}

// Send writes one frame. fields is a message struct, or nil.
func (c *Conn) Send(kind string, fields any, body []byte) error {
	header, err := encodeHeader(kind, fields)
	if err != nil {
		return err
	}
	prefix := binary.BigEndian.AppendUint32(make([]byte, 0, prefixSize), uint32(len(header)))
	// A bufio.Writer keeps its first error for Flush.
	_, _ = c.out.Write(binary.BigEndian.AppendUint64(prefix, uint64(len(body))))
	_, _ = c.out.Write(header)
	_, _ = c.out.Write(body)
	return broken(c.out.Flush())
}

// SendError answers a call, or ends a stream of batches, with a failure.
func (c *Conn) SendError(err error) error {
	return c.Send(TypeError, Error{Message: err.Error(), Unsupported: errors.Is(err, errors.ErrUnsupported)}, nil)
}

// Receive reads the next frame. It returns io.EOF if the other end closed between frames.
func (c *Conn) Receive() (Frame, error) {
	if _, err := io.CopyN(io.Discard, &c.unread, c.unread.N); err != nil {
		return Frame{}, broken(err)
	}
	var prefix [prefixSize]byte
	if n, err := io.ReadFull(c.in, prefix[:]); n == 0 && errors.Is(err, io.EOF) {
		return Frame{}, io.EOF
	} else if err != nil {
		return Frame{}, broken(err)
	}
	headerSize, bodySize := binary.BigEndian.Uint32(prefix[:]), binary.BigEndian.Uint64(prefix[4:])
	if headerSize > maxHeader || bodySize > maxBody {
		return Frame{}, broken(fmt.Errorf("%q doesn't start a frame", prefix[:]))
	}
	// The header grows as it comes, so that a damaged length costs no memory.
	var header bytes.Buffer
	if _, err := io.CopyN(&header, c.in, int64(headerSize)); err != nil {
		return Frame{}, broken(err)
	}
	f := Frame{header: header.Bytes(), body: &c.unread}
	var typed struct {
		Type string `json:"type"`
	}
	if err := json.Unmarshal(f.header, &typed); err != nil {
		return Frame{}, broken(err)
	}
	f.Type, c.unread.N = typed.Type, int64(bodySize)
	return f, nil
}

// Call sends a request and waits for its answer. See [Conn.Reply].
func (c *Conn) Call(kind string, request any, body []byte, reply any) ([]byte, error) {
	if err := c.Send(kind, request, body); err != nil {
		return nil, err
	}
	return c.Reply(reply)
}

// Reply waits for an answer, decodes it into reply unless that is nil, and returns its body.
// A failure that the other end reported is an [*Error], after which the connection still works.
func (c *Conn) Reply(reply any) ([]byte, error) {
	f, err := c.Receive()
	if err != nil {
		return nil, broken(err)
	}
	if err := f.outcome(); err != nil {
		return nil, err
	}
	if reply != nil {
		if err := f.Decode(reply); err != nil {
			return nil, err
		}
	}
	return f.Body()
}

// outcome is nil for an "ok" frame.
func (f Frame) outcome() error {
	switch f.Type {
	case TypeOK:
		return nil
	case TypeError:
		failure := new(Error)
		if err := f.Decode(failure); err != nil {
			return err
		}
		return failure
	}
	return broken(fmt.Errorf("unexpected %q message", f.Type))
}

func encodeHeader(kind string, fields any) ([]byte, error) {
	header, err := json.Marshal(map[string]string{"type": kind})
	if err != nil || fields == nil {
		return header, err
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("can't encode %q message: %w", kind, err)
	}
	if len(rest) > len("{}") && rest[0] == '{' {
		header[len(header)-1] = ','
		header = append(header, rest[1:]...)
	}
	return header, nil
}

// broken marks err as ErrBroken. It hides io.EOF, which callers would take for a clean end.
func broken(err error) error {
	switch {
	case err == nil || errors.Is(err, ErrBroken):
		return err
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}
