package split

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/cores"
)

// A Chain cuts a file that can seek into parts of equal size, which may be read at once and in any
// order. Reading them in order is fastest, since each then proves the start of the next.
type Chain struct {
	spec *Spec
	size int64 // of a part

	mu sync.Mutex
	// starts holds the proven starts, which are those of the first parts.
	starts []Mark
	// readers counts the goroutines that are reading each part.
	readers map[int]int
	// failure is why the last start in starts can't be followed to the next.
	failure error
	changed chan struct{}
}

// NewChain returns the chain of a file whose first record is at first. Part i holds the records
// that start from byte i*size up to the next part.
func NewChain(spec *Spec, first Mark, size int64) *Chain {
	return &Chain{spec: spec, size: size, starts: []Mark{first}, readers: map[int]int{}, changed: make(chan struct{})}
}

// Parts returns how many parts of a size cover a file. There is always one.
func Parts(fileSize, size int64) int { return int(max((fileSize+size-1)/size, 1)) }

// Read visits part i.
func (c *Chain) Read(ctx context.Context, text Text, i int, v Visitor) error {
	c.mu.Lock()
	c.readers[i]++
	c.mu.Unlock()
	return c.read(ctx, text, i, v)
}

// read is for a caller that has counted itself in readers.
func (c *Chain) read(ctx context.Context, text Text, i int, v Visitor) (err error) {
	defer c.update(func() {
		if c.readers[i]--; c.readers[i] == 0 {
			delete(c.readers, i)
		}
	})
	p := part{
		Spec: c.spec, text: text, stop: min(int64(i+1)*c.size, text.Size), visitor: v,
		prove: func() (Mark, error) { return c.start(ctx, text, i) },
		finish: func(end Mark) {
			c.update(func() {
				if len(c.starts) == i+1 {
					c.starts = append(c.starts, end)
				}
			})
		},
	}
	c.mu.Lock()
	guess, proven := c.starts[min(i, len(c.starts)-1)].Offset, i < len(c.starts)
	c.mu.Unlock()
	if !proven {
		if guess, err = p.guess(int64(i) * c.size); err != nil {
			return err
		}
	}
	err = p.read(ctx, guess)
	if err != nil && ctx.Err() == nil && (v == nil || errors.Is(err, errTooLong)) {
		c.update(func() {
			if len(c.starts) == i+1 {
				c.failure = err
			}
		})
	}
	return err
}

// start waits for the true start of part i. If nobody is reading the part that must be proven next,
// it reads that part itself.
func (c *Chain) start(ctx context.Context, text Text, i int) (Mark, error) {
	for {
		c.mu.Lock()
		last, failure, changed := len(c.starts)-1, c.failure, c.changed
		if i <= last {
			defer c.mu.Unlock()
			return c.starts[i], nil
		}
		idle := failure == nil && c.readers[last] == 0
		if idle {
			c.readers[last]++
		}
		c.mu.Unlock()

		switch {
		case failure != nil:
			return Mark{}, failure
		case idle:
			if err := c.read(ctx, text, last, nil); err != nil {
				return Mark{}, err
			}
		case i > last+1 || !closesSoon(changed): // the many parts of a remote file mustn't all poll
			select {
			case <-changed:
			case <-ctx.Done():
				return Mark{}, ctx.Err()
			}
		}
	}
}

// closesSoon polls for a moment. The part before usually ends within it, and a thread that sleeps
// instead takes longer to wake, often on the core of the thread that woke it.
func closesSoon(changed <-chan struct{}) bool {
	if cores.Count() == 1 {
		return false
	}
	for began := time.Now(); time.Since(began) < 500*time.Microsecond; {
		select {
		case <-changed:
			return true
		default:
		}
	}
	return false
}

// End returns the furthest proven mark, which is the file's end once every part has been read.
func (c *Chain) End() Mark {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.starts[len(c.starts)-1]
}

func (c *Chain) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}
