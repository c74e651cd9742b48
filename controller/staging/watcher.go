package staging

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// watcher sees the changes that pass through this host's kernel, such as a rebuild on the login node.
// Where the kernel has no watches to spare it sees nothing, and the lease must do.
type watcher struct{ events *os.File }

func newWatcher(changed func()) *watcher {
	descriptor, _ := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	w := &watcher{os.NewFile(uintptr(descriptor), "inotify")}
	go func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := w.events.Read(buffer)
			if err != nil {
				return
			}
			if anyMatters(buffer[:n]) {
				changed()
			}
		}
	}()
	return w
}

// add watches the file that link leads to. Python itself compares a compiled module with its source.
func (w *watcher) add(link, resolved string) {
	const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	if raw, err := w.events.SyscallConn(); err == nil && filepath.Base(resolved) != compiledModules && filepath.Base(filepath.Dir(resolved)) != compiledModules {
		_ = raw.Control(func(descriptor uintptr) { _, _ = unix.InotifyAddWatch(int(descriptor), link, changes) })
	}
}

const compiledModules = "__pycache__"

// anyMatters passes over the job's output, which often lies beside its libraries.
func anyMatters(events []byte) bool {
	for len(events) >= unix.SizeofInotifyEvent {
		mask, end := binary.NativeEndian.Uint32(events[4:]), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:])
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		if len(name) == 0 || loadable.Match(name) || mask&unix.IN_ISDIR != 0 && string(name) != compiledModules {
			return true
		}
		events = events[end:]
	}
	return false
}

func (w *watcher) close() { w.events.Close() }
