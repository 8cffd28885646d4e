package remote

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/recycle"
	"github.com/sluice/sluice/internal/store"
)

const (
	chunkSize = 1 << 20
	// A request for chunks that nobody waits for yet takes this many, and they reach at most window ahead.
	requestChunks, window = 4, 64
	// maxAhead bounds the bytes that are asked for and not yet read. Past usualHeld in memory, chunks leave
	// it that have been read, but for the last few, which a neighbouring range may reach into. Others
	// leave only past maxHeld, or when they have lain untouched while staleAfter bytes came.
	maxAhead, usualHeld, maxHeld, staleAfter = 64 << 20, 112 << 20, 224 << 20, 512 << 20
	lastFew                                  = 40
	// Past maxSpilled on disk, what detection fetched is fetched again.
	maxSpilled = 4 << 30
	// Where bytes come faster than fastLink a second, the disk would slow a scan by more than a rare second fetch costs.
	fastLink = 250 << 20
	// Once a cache holds slabSize, its buffers are cut from slabs of that size.
	slabSize = 16 << 20
)

// A cache fetches files in chunks, and reads ahead where a file is read in order. Chunks that leave
// memory go to a temporary file if they will be read again, as detection's are by the scan.
type cache struct {
	fetch  func(ctx context.Context, f listed, w io.Writer, offset, length int64) error
	ctx    context.Context
	cancel context.CancelFunc
	spill  func() (*os.File, error)

	mu     sync.Mutex
	chunks map[chunkKey]*chunk
	// The chunks in memory are in one of these, the latest used last.
	unread, read     list.List
	held, ahead      int
	spilled, fetched int64
	expects          store.Rereading
	began            time.Time // the first request
	slab             []byte
}

type chunkKey struct {
	listed
	number int64
}

func (k chunkKey) plus(n int64) chunkKey { return chunkKey{k.listed, k.number + n} }

func (k chunkKey) length() int { return int(min(chunkSize, k.size-k.number*chunkSize)) }

type chunk struct {
	chunkKey
	// ready is closed once it has data or an error.
	ready chan struct{}
	err   error
	// data is nil once it has left memory. It is then at spilledAt in the temporary file, unless it is gone.
	data []byte
	// copying is held while data is copied outside the cache's lock.
	copying sync.RWMutex
	list    *list.List
	place   *list.Element
	// given counts the bytes that were read of it, and touched is the cache's fetched when that last happened.
	given      int
	touched    int64
	spilledAt  int64
	keep, gone bool
	// wanted says that a reader has asked for it.
	wanted bool
	// again says that it had been fetched before.
	again bool
}

func newCache(fetch func(context.Context, listed, io.Writer, int64, int64) error, tempDirectory string) *cache {
	c := &cache{fetch: fetch, chunks: map[chunkKey]*chunk{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.spill = sync.OnceValues(func() (*os.File, error) {
		if c.ctx.Err() != nil {
			return nil, os.ErrClosed
		}
		return store.PrivateFile(tempDirectory)
	})
	return c
}

func (c *cache) expect(r store.Rereading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r == c.expects {
		return
	}
	c.expects = r
	for _, k := range c.chunks {
		if r == store.SureRereading {
			k.keep = true
		} else if k.place != nil && k.keep { // its second reading is still to come
			k.given = 0
			c.touch(k)
		}
	}
}

func (c *cache) readAhead(f listed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for n := int64(0); n < window && c.ahead < maxAhead; n++ {
		if key := (chunkKey{f, n}); c.chunks[key] == nil {
			c.start(key, requestChunks)
		}
	}
}

func (c *cache) close() error {
	c.cancel()
	if file, _ := c.spill(); file != nil {
		return file.Close()
	}
	return nil
}

func (c *cache) readAt(ctx context.Context, f listed, p []byte, offset int64) (n int, err error) {
	end := min(offset+int64(len(p)), f.size)
	for at := offset; at < end; at = offset + int64(n) {
		wanted := c.want(chunkKey{f, at / chunkSize}, (end-1)/chunkSize)
		select {
		case <-wanted.ready:
		case <-ctx.Done():
			return n, ctx.Err()
		}
		got, err := c.copyFrom(wanted, p[n:end-offset], int(at%chunkSize))
		if n += got; err != nil {
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// want returns a chunk, and sees that it is on its way, as are those up to last and those likely to follow.
func (c *cache) want(key chunkKey, last int64) *chunk {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.chunks[key]; known != nil && known.wanted && !known.gone {
		return known
	}
	c.start(key, min(last-key.number+1, requestChunks))
	wanted := c.chunks[key]
	c.noteWanted(wanted)

	run := c.runUpTo(key)
	// Chunks that have gone were mostly read by quicker threads, unless the file is being read once more.
	rereads := c.isAgain(key) && c.isAgain(key.plus(-1)) && c.isAgain(key.plus(-2))
	reach := last - key.number
	if run >= 3 {
		reach = max(reach, run*requestChunks)
	}
	for n := int64(1); n <= min(reach, window) && c.ahead < maxAhead; n++ {
		if c.chunks[key.plus(n)] == nil || c.chunks[key.plus(n)].gone && rereads && n+requestChunks <= reach {
			c.start(key.plus(n), requestChunks)
		}
	}
	return wanted
}

func (c *cache) isAgain(key chunkKey) bool { return c.chunks[key] != nil && c.chunks[key].again }

// runUpTo tells how far back a file has been read in order, in chunks. A sample may span two, so it takes
// three to tell. Threads that read neighbouring ranges leave gaps for a while, so most of many will do too.
func (c *cache) runUpTo(key chunkKey) int64 {
	const longest = window / requestChunks
	run, wanted := int64(1), int64(1)
	for back := int64(1); back < longest; back++ {
		if k := c.chunks[key.plus(-back)]; k != nil && k.wanted {
			if wanted++; run == back {
				run++
			}
		}
	}
	if 3*wanted >= 2*longest {
		return longest
	}
	return run
}

func (c *cache) noteWanted(k *chunk) {
	if !k.wanted {
		k.wanted, c.ahead = true, c.ahead-k.length()
	}
}

// start fetches, in one request, up to most chunks from key on that are missing.
func (c *cache) start(key chunkKey, most int64) {
	f := &filler{cache: c}
	var length int64
	for ; int64(len(f.chunks)) < most && key.length() > 0 && (c.chunks[key] == nil || c.chunks[key].gone); key = key.plus(1) {
		c.chunks[key] = &chunk{chunkKey: key, ready: make(chan struct{}), keep: c.expects == store.SureRereading, again: c.chunks[key] != nil}
		f.chunks, c.ahead, length = append(f.chunks, c.chunks[key]), c.ahead+key.length(), length+int64(key.length())
	}
	if length > 0 {
		first := f.chunks[0]
		c.began = cmp.Or(c.began, time.Now())
		go func() { f.fail(c.fetch(c.ctx, first.listed, f, first.number*chunkSize, length)) }()
	}
}

// copyFrom copies nothing if the chunk has gone meanwhile.
func (c *cache) copyFrom(k *chunk, p []byte, offset int) (int, error) {
	c.mu.Lock()
	data, err, isGone := k.data, k.err, k.gone
	if data != nil {
		k.copying.RLock()
		defer k.copying.RUnlock()
	}
	if k.place != nil {
		k.given += min(len(p), len(data)-offset)
		k.keep = k.keep && (k.given < len(data) || c.expects == store.SureRereading)
		c.touch(k)
	}
	c.mu.Unlock()
	if data != nil {
		return copy(p, data[offset:]), nil
	} else if err != nil || isGone {
		return 0, err
	}
	file, _ := c.spill() // the chunk is in it
	return file.ReadAt(p[:min(len(p), k.length()-offset)], k.spilledAt+int64(offset))
}

func (c *cache) touch(k *chunk) {
	to := &c.unread
	if k.touched = c.fetched; k.given >= len(k.data) {
		to = &c.read
	}
	if k.list == to {
		to.MoveToBack(k.place)
		return
	} else if k.list != nil {
		k.list.Remove(k.place)
	}
	k.list, k.place = to, to.PushBack(k)
}

// nextToLeave returns nil if all that is in memory may stay.
func (c *cache) nextToLeave() *list.Element {
	// A range that ends with the chunk before will still want the start of this one.
	for c.read.Len() > lastFew {
		k := c.read.Front().Value.(*chunk)
		if before := c.chunks[k.plus(-1)]; k.number == 0 || before != nil && (before.gone || before.given >= chunkSize) {
			break
		}
		c.read.Remove(k.place)
		k.list, k.place = &c.unread, c.unread.PushBack(k)
	}
	oldest := c.unread.Front()
	switch {
	case c.held <= usualHeld:
	case oldest != nil && c.fetched-oldest.Value.(*chunk).touched > staleAfter:
		return oldest
	case c.read.Len() > lastFew || c.held > maxHeld:
		return cmp.Or(c.read.Front(), oldest)
	}
	return nil
}

// room returns a buffer, once there is room for it in memory.
func (c *cache) room(size int) (buffer []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// One at a time, so that no buffer is left for the garbage collector while the next is made.
	for c.held, c.fetched = c.held+size, c.fetched+int64(size); cap(buffer) != size && c.nextToLeave() != nil; {
		old := c.nextToLeave().Value.(*chunk)
		old.list.Remove(old.place)
		old.place, c.held = nil, c.held-len(old.data)
		c.noteWanted(old)
		old.gone = !c.isWorthKeeping(old) || !c.spillChunk(old)
		old.copying.Lock()
		buffer, old.data = old.data, nil
		old.copying.Unlock()
	}
	if cap(buffer) != size {
		buffer = c.newBuffer(size)
	}
	return buffer[:0]
}

func (c *cache) newBuffer(size int) (buffer []byte) {
	if size != chunkSize || c.held <= slabSize {
		return make([]byte, size)
	}
	if len(c.slab) == 0 {
		c.slab = make([]byte, slabSize)
		recycle.PreferHugePages(c.slab)
	}
	buffer, c.slab = c.slab[:size:size], c.slab[size:]
	return buffer
}

func (c *cache) isWorthKeeping(k *chunk) bool {
	isSlow := float64(c.fetched) < fastLink*time.Since(c.began).Seconds()
	return (k.keep || c.expects == store.RareRereading && isSlow) && c.spilled < maxSpilled
}

// spillChunk lets go of the lock while it writes. Without room on the disk, the chunk is fetched again.
func (c *cache) spillChunk(k *chunk) bool {
	k.spilledAt, c.spilled = c.spilled, c.spilled+int64(len(k.data))
	c.mu.Unlock()
	defer c.mu.Lock()
	file, err := c.spill()
	if err == nil {
		_, err = file.WriteAt(k.data, k.spilledAt)
	}
	return err == nil
}

// A filler takes an answer's bytes, and hands out each chunk as soon as it is whole.
type filler struct {
	*cache
	chunks []*chunk
	buffer []byte
}

func (f *filler) Write(p []byte) (int, error) {
	n, err := f.ReadFrom(bytes.NewReader(p))
	return int(n), err
}

// ReadFrom saves a copy.
func (f *filler) ReadFrom(r io.Reader) (total int64, err error) {
	for len(f.chunks) > 0 && err == nil {
		k := f.chunks[0]
		if f.buffer == nil {
			f.buffer = f.room(k.length())
		}
		var n int
		n, err = r.Read(f.buffer[len(f.buffer):cap(f.buffer)])
		if f.buffer, total = f.buffer[:len(f.buffer)+n], total+int64(n); len(f.buffer) == cap(f.buffer) {
			f.mu.Lock()
			k.data, f.buffer, f.chunks = f.buffer, nil, f.chunks[1:]
			f.touch(k)
			f.mu.Unlock()
			close(k.ready)
		}
	}
	if err == io.EOF || len(f.chunks) == 0 {
		err = nil
	}
	return total, err
}

// fail ends the chunks that didn't come.
func (f *filler) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.held -= cap(f.buffer)
	for _, k := range f.chunks {
		f.noteWanted(k)
		k.err, k.gone = err, true
		close(k.ready)
	}
}
