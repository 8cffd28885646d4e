package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/recycle"
)

var errShortFrame = errors.New("a frame holds less than a whole batch: send a schema and dictionaries in the frame of their batch")

// batchFields is the header of a "batch" frame.
type batchFields struct {
	// First says that the body starts a new IPC stream, and so begins with a schema.
	First bool `json:"first,omitempty"`
	// Warnings are for the user, by topic.
	Warnings map[string]string `json:"warnings,omitempty"`
	// Shared says that the body is in shared memory.
	Shared *sharedRange `json:"shared,omitempty"`
}

// A BatchSender sends one stream of batches. The caller ends it with an "ok" or an "error" frame.
type BatchSender struct {
	conn   *Conn
	schema *arrow.Schema
	writer *ipc.Writer
	body   bytes.Buffer
}

// NewBatchSender starts a stream of batches on c.
func NewBatchSender(c *Conn) *BatchSender { return &BatchSender{conn: c} }

// Send sends one batch, whose schema may differ from the last one's. It doesn't release it.
func (s *BatchSender) Send(batch arrow.RecordBatch) error {
	first := s.writer == nil || !s.schema.Equal(batch.Schema())
	if first {
		s.Close()
		s.schema = batch.Schema()
		s.writer = ipc.NewWriter(&s.body, ipc.WithSchema(s.schema))
	}
	s.body.Reset()
	if err := s.writer.Write(batch); err != nil {
		return fmt.Errorf("can't encode a batch: %w", err)
	}
	return s.conn.Send(TypeBatch, batchFields{First: first}, s.body.Bytes())
}

// Close releases what the sender holds. It sends nothing.
func (s *BatchSender) Close() {
	if s.writer != nil {
		_ = s.writer.Close() // it writes to memory
		s.writer = nil
	}
}

// Batches yields a stream of batches, read straight into mem, up to the "ok" frame that ends it.
// The caller releases each. If the stream ends in an "error" frame, the last value is an [*Error].
// After any other error, or if the caller stops early, the rest of the stream is still to come.
func (c *Conn) Batches(mem memory.Allocator) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		decoder := batchDecoder{conn: c, mem: mem}
		defer decoder.release()
		for {
			f, err := c.Receive()
			if err == nil && f.Type != TypeBatch && c.Decoders[f.Type] == nil {
				if err := f.outcome(); err != nil {
					yield(nil, err)
				}
				return
			}
			var batch arrow.RecordBatch
			if err == nil {
				batch, err = decoder.decode(f)
				if f.body.N == 0 && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
					err = errShortFrame // the frame ended, and not the connection
				}
			}
			if batch == nil && err == nil {
				continue
			}
			if !yield(batch, broken(err)) || err != nil {
				return
			}
		}
	}
}

// A Decoder makes a batch of a frame and its body, which is only lent. It returns nil to skip the frame.
type Decoder func(f Frame, body []byte, mem memory.Allocator) (arrow.RecordBatch, error)

type batchDecoder struct {
	conn   *Conn
	mem    memory.Allocator
	reader *ipc.Reader
}

func (d *batchDecoder) decode(f Frame) (arrow.RecordBatch, error) {
	var fields batchFields
	if err := f.Decode(&fields); err != nil {
		return nil, err
	}
	for _, topic := range slices.Sorted(maps.Keys(fields.Warnings)) {
		if d.conn.Warn != nil {
			d.conn.Warn(topic, fields.Warnings[topic])
		}
	}
	if fields.Shared != nil {
		release, err := d.conn.borrowBody(*fields.Shared)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	if decode := d.conn.Decoders[f.Type]; decode != nil {
		body := withoutZeroing(d.mem).Allocate(int(f.body.N))
		defer d.mem.Free(body)
		if _, err := io.ReadFull(f.body, body); err != nil {
			return nil, err
		}
		return decode(f, body, d.mem)
	}
	if fields.First || d.reader == nil {
		d.release()
		// Every frame of a connection has the same body reader, so the IPC stream runs on.
		messages := ipc.NewMessageReader(f.body, ipc.WithAllocator(withoutZeroing(d.mem)))
		reader, err := ipc.NewReaderFromMessageReader(messages, ipc.WithAllocator(d.mem))
		if err != nil {
			messages.Release()
			return nil, err
		}
		d.reader = reader
	}
	if !d.reader.Next() {
		if err := d.reader.Err(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		return nil, io.ErrUnexpectedEOF
	}
	// Only an end-of-stream marker may follow: a second batch would be lost.
	if f.body.N > 8 {
		return nil, errors.New("a frame holds more than one batch")
	}
	batch := d.reader.RecordBatch()
	batch.Retain()
	return batch, nil
}

func (d *batchDecoder) release() {
	if d.reader != nil {
		d.reader.Release()
		d.reader = nil
	}
}

// alwaysDirty skips zeroing, which is wasted on a message that is about to be read in.
type alwaysDirty struct{ recycle.Allocator }

func (a alwaysDirty) Allocate(size int) []byte { return a.AllocateDirty(size) }

func withoutZeroing(mem memory.Allocator) memory.Allocator {
	if dirty, ok := mem.(recycle.Allocator); ok {
		return alwaysDirty{dirty}
	}
	return mem
}
