package wire

import (
	"os"

	"golang.org/x/sys/unix"
)

// newSealedFile makes a file in memory. It has no name to leave behind, and no share of /dev/shm. Its
// size is sealed, since reading a mapping past the end of its file is a crash.
func newSealedFile(size int64) (*os.File, error) {
	fd, err := unix.MemfdCreate("sluice-batches", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	if err = unix.Ftruncate(fd, size); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "shared memory"), nil
}
