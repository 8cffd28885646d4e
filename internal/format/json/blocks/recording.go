package blocks

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/sluice/sluice/internal/format/json/tape"
	"github.com/sluice/sluice/internal/recycle"
)

// mostRecorded is how much memory the recordings that share a [Budget] may take. Blocks that don't fit
// are parsed again.
const mostRecorded = 160 << 20

// mostAnswers bounds what a recorder notes of keys that are data.
const mostAnswers = 1 << 16

// A Budget counts the memory of some recordings.
type Budget struct{ used atomic.Int64 }

// Recordings hold where detection found the values of each block, so that the scan needn't parse it again.
type Recordings struct {
	Budget *Budget

	mu     sync.RWMutex
	blocks map[blockKey]recording
	// slabs are mapped, so that they don't put off the garbage collector, and go back at once.
	slabs [][]byte
	spent int // of the budget
}

type blockKey struct {
	path   string
	offset int64
}

type recording struct {
	by      *recorder
	size    int
	next    tape.Place
	entries tape.Packed
}

// Close frees them.
func (r *Recordings) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, slab := range r.slabs {
		err = errors.Join(err, syscall.Munmap(slab))
	}
	r.Budget.used.Add(-int64(r.spent))
	r.blocks, r.slabs, r.spent = nil, nil, 0
	return err
}

// newSlab returns room for at least n words, or nil.
func (r *Recordings) newSlab(n int) []uint32 {
	r.mu.Lock()
	defer r.mu.Unlock()
	const wordSize, smallest, largest = 4, 64 << 10, 4 << 20
	unit := smallest
	if r.spent > 4*smallest {
		unit = largest
	}
	size := (n*wordSize/unit + 1) * unit
	if r.Budget.used.Add(int64(size)) <= mostRecorded {
		if slab, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE); err == nil {
			recycle.PreferHugePages(slab)
			r.slabs, r.spent = append(r.slabs, slab), r.spent+size
			return unsafe.Slice((*uint32)(unsafe.Pointer(&slab[0])), size/wordSize)
		}
	}
	r.Budget.used.Add(-int64(size))
	return nil
}

// A recorder is a guide that notes the answers of another, which wants no maps and has each ID at one path.
type recorder struct {
	tape.Guide
	answers []answer
	// full says that no more is recorded.
	full bool
	room []uint32
}

type answer struct {
	holder, id tape.ID
	key        string
	isMember   bool
}

func (r *recorder) Member(object tape.ID, key []byte) tape.ID {
	return r.note(answer{object, r.Guide.Member(object, key), string(key), true})
}

func (r *recorder) Element(array tape.ID) tape.ID {
	return r.note(answer{holder: array, id: r.Guide.Element(array)})
}

func (r *recorder) note(a answer) tape.ID {
	if r.full = r.full || len(r.answers) == mostAnswers; !r.full {
		r.answers = append(r.answers, a)
	}
	return a.id
}

// translate gives another guide's ID for each of those recorded, or nil if it wants values that weren't.
func (r *recorder) translate(to tape.Guide) tape.Translation {
	ids := []tape.ID{tape.Row}
	for _, a := range r.answers {
		id := tape.Skip
		if holder := ids[a.holder]; holder == tape.Skip {
		} else if keys, _ := to.Pairs(holder); keys != tape.Skip {
			return nil
		} else if a.isMember {
			id = to.Member(holder, []byte(a.key))
		} else {
			id = to.Element(holder)
		}
		if a.id == tape.Skip && id != tape.Skip {
			return nil
		} else if a.id != tape.Skip {
			ids = append(ids, make([]tape.ID, max(int(a.id)+1-len(ids), 0))...)
			ids[a.id] = id
		}
	}
	return tape.NewTranslation(ids)
}

// record keeps the entries of the block that was just parsed, if it can.
func (r *Reader) record() {
	by, all, n := r.recorder, &r.spec.Recordings, len(r.Entries)
	if by == nil || by.full || !r.Seeks || r.Size == 0 || len(r.Faults) > 0 {
		return
	}
	if len(by.room) < n {
		if by.room = all.newSlab(n); by.room == nil {
			by.full = true
			return
		}
	}
	entries := tape.Pack(by.room[:n], r.Entries)
	by.full = all.Budget.used.Add(int64(entries.Size())) > mostRecorded
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.blocks == nil {
		all.blocks = map[blockKey]recording{}
	}
	all.blocks[blockKey{r.File.Path, r.offset}], by.room = recording{by, r.Size, r.Next, entries}, by.room[n:]
	all.spent += entries.Size()
}

// replay reads the next block by its recording, and reports whether it has one of use that ends by to.
func (r *Reader) replay(place tape.Place, to int64) (bool, error) {
	all := &r.spec.Recordings
	all.mu.RLock()
	defer all.mu.RUnlock()
	b, ok := all.blocks[blockKey{r.File.Path, r.offset}]
	if !ok || r.offset+int64(b.size) > to {
		return false, nil
	}
	ids, ok := r.translations[b.by]
	if !ok {
		ids = b.by.translate(r.guide)
		r.translations[b.by] = ids
	}
	if ids == nil {
		return false, nil
	}
	if n, err := r.in.At.ReadAt(r.Buffer(b.size), r.offset); n < b.size {
		return false, r.explain(err)
	}
	if r.Size = b.size; place == tape.InLines && r.isDue() {
		r.parseSifted()
	} else {
		r.Replay(b.size, b.next, b.entries, ids)
	}
	return true, nil
}
