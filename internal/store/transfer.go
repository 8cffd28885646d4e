package store

import (
	"context"
	"sync/atomic"
)

// A Transfer counts the bytes that cross a network for one piece of work, so that it can show progress.
type Transfer struct{ Fetched, Sent atomic.Int64 }

type transferKey struct{}

// Counting returns a context that makes each [Remote] that is opened with it count in t.
func (t *Transfer) Counting(ctx context.Context) context.Context {
	return context.WithValue(ctx, transferKey{}, t)
}

// TransferOf returns the one that a context counts in, or else a new one.
func TransferOf(ctx context.Context) *Transfer {
	if t, ok := ctx.Value(transferKey{}).(*Transfer); ok {
		return t
	}
	return &Transfer{}
}
