package remote

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/store"
)

// countingCache is a cache of a file of zeros.
func countingCache(t *testing.T, chunks int64) (c *cache, fetched *atomic.Int64, read func(chunk int64, size int)) {
	fetched, zeros := new(atomic.Int64), make([]byte, requestChunks*chunkSize)
	c = newCache(func(_ context.Context, _ listed, w io.Writer, _, length int64) error {
		fetched.Add(length)
		_, err := w.Write(zeros[:length])
		return err
	}, t.TempDir())
	t.Cleanup(func() { _ = c.close() })
	buffer := make([]byte, chunkSize)
	return c, fetched, func(chunk int64, size int) {
		if _, err := c.readAt(t.Context(), listed{size: chunks * chunkSize}, buffer[:size], chunk*chunkSize); err != nil {
			t.Fatal(err)
		}
	}
}

func TestThreadsThatTakeTurnsAreReadAheadOf(t *testing.T) {
	c, _, read := countingCache(t, 200)
	for part := int64(0); part < 24; part += 8 {
		for _, chunk := range []int64{4, 0, 5, 1, 6, 2, 7, 3} {
			read(part+chunk, chunkSize)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ahead < maxAhead*3/4 {
		t.Errorf("it is only %d bytes ahead", c.ahead)
	}
}

func TestASlowThreadsChunkIsNotFetchedAgain(t *testing.T) {
	const chunks = 260
	c, fetched, read := countingCache(t, chunks)
	c.expect(store.NoRereading)
	read(0, 100)
	for chunk := range int64(chunks - 1) {
		read(chunk+1, chunkSize)
	}
	read(0, chunkSize)
	if read(1, 100); fetched.Load() != chunks*chunkSize {
		t.Errorf("it fetched %d bytes of %d", fetched.Load(), chunks*chunkSize)
	}
}

func TestWhatIsRarelyReadAgainIsKeptOnlyIfItCameSlowly(t *testing.T) {
	const chunks = 130
	for began, keeps := range map[time.Duration]bool{-time.Hour: true, time.Hour: false} {
		c, fetched, read := countingCache(t, chunks)
		c.began = time.Now().Add(began)
		for _, r := range []store.Rereading{store.RareRereading, store.NoRereading} {
			c.expect(r)
			for chunk := range int64(chunks) {
				read(chunk, chunkSize)
			}
		}
		if keeps != (fetched.Load() == chunks*chunkSize) {
			t.Errorf("having begun at %v, it fetched %d bytes of %d", began, fetched.Load(), chunks*chunkSize)
		}
	}
}
