package wire

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// sharedSize has room for two batches of the largest size that the Python worker cuts. Only the pages
// that a server writes take memory.
const sharedSize = 16 << 20

// SharedMemory is where a server may put the bodies of its batches, which spares both ends the
// kernel's work on a socket. The client copies a body out before it looks at it, so nothing that the
// server writes later can change rows that have been checked.
type SharedMemory struct {
	inode uint64

	mu   sync.Mutex // keeps Close from unmapping under a copy
	data []byte
}

// NewSharedMemory returns the memory, and a file of it for the server, which the caller closes.
// Both are nil where the system won't give any, and then batches take the pipe.
func NewSharedMemory() (*SharedMemory, *os.File) {
	file, err := newSealedFile(sharedSize)
	if err != nil {
		return nil, nil
	}
	var info unix.Stat_t
	var data []byte
	if err = unix.Fstat(int(file.Fd()), &info); err == nil {
		data, err = unix.Mmap(int(file.Fd()), 0, sharedSize, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil
	}
	return &SharedMemory{inode: info.Ino, data: data}, file
}

// Offer adds the memory, if there is any, to a client's greeting. The server has it as descriptor.
func (m *SharedMemory) Offer(hello *Hello, descriptor int) {
	if m != nil {
		hello.Capabilities = append(hello.Capabilities, CanShareMemory)
		hello.SharedMemory = &SharedFile{Descriptor: descriptor, Inode: m.inode}
	}
}

// ReadAt implements [io.ReaderAt], for ranges inside the memory.
func (m *SharedMemory) ReadAt(p []byte, offset int64) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.data == nil {
		return 0, &os.PathError{Op: "read", Path: "shared memory", Err: os.ErrClosed}
	}
	return copy(p, m.data[offset:]), nil
}

// Close gives the memory back. It may be called again, and on nil.
func (m *SharedMemory) Close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.data != nil {
		_ = unix.Munmap(m.data)
		m.data = nil
	}
}

// A sharedRange says where in the shared memory a frame's body is.
type sharedRange struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

// borrowBody makes the range the body of the last frame, until release hands it back to the server.
func (c *Conn) borrowBody(r sharedRange) (release func(), err error) {
	switch {
	case c.Shared == nil:
		return nil, errors.New("a batch is in shared memory, which wasn't agreed on")
	case c.unread.N > 0:
		return nil, errors.New("a batch is in shared memory, yet its frame has a body")
	case r.Offset < 0 || r.Size < 0 || r.Size > sharedSize-r.Offset:
		return nil, fmt.Errorf("a batch of %d bytes at %d is outside the shared memory", r.Size, r.Offset)
	}
	c.unread = io.LimitedReader{R: io.NewSectionReader(c.Shared, r.Offset, r.Size), N: r.Size}
	return func() {
		c.unread = io.LimitedReader{R: c.in}
		_ = c.Send(TypeRelease, nil, nil) // if the server has gone, the next frame won't come
	}, nil
}
