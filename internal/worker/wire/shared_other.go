//go:build !linux

package wire

import (
	"errors"
	"os"
)

// newSealedFile fails, since only Linux can keep a server from shrinking the file under its client.
func newSealedFile(int64) (*os.File, error) { return nil, errors.ErrUnsupported }
