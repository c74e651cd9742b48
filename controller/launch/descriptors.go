package launch

import (
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// inheritedFiles are the descriptors from 3 on that unhang was started with, as by `3>file`, in the form of exec.Cmd's ExtraFiles.
// A child would inherit them unasked, but for one that Go may pick as scratch while it sets up the three streams.
var inheritedFiles = sync.OnceValue(func() (files []*os.File) {
	const first, scratch = 3, 8
	// Go's scratch lies above all that are listed, and must stay below the limit. Those beyond are inherited all the same.
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it cannot fail
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
		if descriptor < first || uint64(descriptor+scratch) >= limit.Cur || err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		for len(files) <= descriptor-first {
			files = append(files, nil)
		}
		files[descriptor-first] = os.NewFile(uintptr(descriptor), "inherited")
	}
	return files
})
