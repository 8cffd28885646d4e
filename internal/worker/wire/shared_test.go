package wire

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// sharedBatch puts a batch at offset 100 of new memory.
func sharedBatch(t *testing.T) (*SharedMemory, *os.File, arrow.RecordBatch, sharedRange) {
	shared, file := NewSharedMemory()
	if shared == nil {
		t.Skip("this system shares no memory")
	}
	t.Cleanup(func() { shared.Close(); _ = file.Close() })
	batch := batchOf(t, arrow.BinaryTypes.String, `[{"x":"a"},{"x":"bc"}]`)
	var body bytes.Buffer
	must(t, ipc.NewWriter(&body, ipc.WithSchema(batch.Schema())).Write(batch))
	_, err := file.WriteAt(body.Bytes(), 100)
	must(t, err)
	return shared, file, batch, sharedRange{100, int64(body.Len())}
}

func TestAServerCannotChangeASharedBatchThatHasCome(t *testing.T) {
	shared, file, sent, where := sharedBatch(t)
	var replies, requests bytes.Buffer
	client, server := NewConn(&replies, &requests), NewConn(&requests, &replies)
	client.Shared = shared
	must(t, server.Send(TypeBatch, batchFields{First: true, Shared: &where}, nil))
	must(t, NewBatchSender(server).Send(sent))
	must(t, server.Send(TypeOK, nil, nil))
	var count int
	for batch, err := range client.Batches(memory.DefaultAllocator) {
		must(t, err)
		_, err = file.WriteAt(make([]byte, where.Size), where.Offset)
		must(t, err)
		if count++; !array.RecordEqual(batch, sent) {
			t.Errorf("batch %d is %v", count, batch)
		}
	}
	if f, _ := server.Receive(); count != 2 || f.Type != TypeRelease || server.in.Buffered() > 0 {
		t.Errorf("%d batches were answered by %q and %d more bytes", count, f.Type, server.in.Buffered())
	}
	if file.Truncate(0) == nil {
		t.Error("the server can shrink the memory")
	}
}

func TestBadSharedBatchesAreErrors(t *testing.T) {
	shared, _, _, good := sharedBatch(t)
	closed, _, _, _ := sharedBatch(t)
	closed.Close()
	for _, c := range []struct {
		shared *SharedMemory
		where  sharedRange
		body   string
		want   string
	}{
		{nil, good, "", "wasn't agreed on"},
		{closed, good, "", "closed"},
		{shared, good, "x", "has a body"},
		{shared, sharedRange{-1, 10}, "", "outside"},
		{shared, sharedRange{10, -1}, "", "outside"},
		{shared, sharedRange{sharedSize - 1, 2}, "", "outside"},
		{shared, sharedRange{1 << 62, 1 << 62}, "", "outside"},
		{shared, sharedRange{good.Offset, good.Size - 1}, "", "less than a whole batch"},
		{shared, sharedRange{good.Offset, good.Size + 9}, "", "more than one batch"},
		{shared, sharedRange{good.Offset + 1, good.Size}, "", "arrow/ipc"},
		{shared, sharedRange{1 << 20, 1 << 20}, "", "less than a whole batch"},
	} {
		var pipe bytes.Buffer
		conn := NewConn(&pipe, &pipe)
		conn.Shared = c.shared
		must(t, conn.Send(TypeBatch, batchFields{First: true, Shared: &c.where}, []byte(c.body)))
		var failure error
		for _, err := range conn.Batches(memory.DefaultAllocator) {
			failure = err
			break
		}
		if !errors.Is(failure, ErrBroken) || !strings.Contains(failure.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.where, failure, c.want)
		}
	}
}
