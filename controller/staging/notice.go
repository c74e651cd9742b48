package staging

import (
	"fmt"
	"hash/fnv"
	"math"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// page starts the generationFile, as struct page of shim/staged.h does.
type page struct {
	generation atomic.Uint32
	posted     atomic.Uint32 // processes wait for it to change
}

const pageSize = 4096

// post puts an answer where the host's other processes read it with one system call: into a symbolic link.
func (h *Host) post(generation uint32, request string, r reply) {
	const futexWake = 1
	hash := fnv.New64a()
	hash.Write([]byte(request))
	text := fmt.Sprintf("%x %x %x %x %x %s\n", r.verdict, r.version.Mode, r.version.Inode, r.version.Size, uint64(r.version.Modified), request)
	for _, each := range r.texts {
		text += each
	}
	_ = os.Symlink(text, fmt.Sprintf("%s/%016x%016x", h.cache.store.dir, generation, hash.Sum64())) // else they ask
	h.page.posted.Add(1)
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&h.page.posted)), futexWake, math.MaxInt32)
}
