package python

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/worker/python/marshal"
	"github.com/sluice/sluice/internal/worker/wire"
)

// takeRows has conn accept a Python worker's "rows" frames among its batches. The worker waits to
// hear whether they were taken, and if not, converts them itself.
func takeRows(conn *wire.Conn) {
	conn.Decoders = map[string]wire.Decoder{"rows": func(f wire.Frame, body []byte, mem memory.Allocator) (arrow.RecordBatch, error) {
		var rows struct {
			Width   int
			Columns []marshal.Column
		}
		if err := f.Decode(&rows); err != nil {
			return nil, err
		}
		var answer struct {
			Taken bool  `json:"taken"`
			Size  int64 `json:"size"`
		}
		batch := marshal.Rows(body, rows.Width, rows.Columns, mem)
		if batch != nil {
			answer.Taken, answer.Size = true, scan.SizeOf(batch)
		}
		_ = conn.Send(wire.TypeOK, answer, nil) // if the worker has gone, the next frame won't come
		return batch, nil
	}}
}
