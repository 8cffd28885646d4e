// Package launch sets the process up for queries, as a side effect of being imported. It imports next
// to nothing, so Go initializes it some milliseconds before main starts.
package launch

// #cgo linux LDFLAGS: -Wl,--wrap=memcmp
// void sluice_settle_malloc(void);
import "C"

import (
	"github.com/sluice/sluice/internal/cores"
	"github.com/sluice/sluice/internal/engine/duck/instance"
)

// ballast is never touched, so it takes no memory. It spares a quick query the collections that Go
// would make at 4 and 8 MB.
var ballast []byte

func init() {
	cores.AddSpare()
	instance.Prepare(func() { C.sluice_settle_malloc() })
	ballast = make([]byte, 8<<20)
}
