package staging

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// watcher sees the changes that pass through this host's kernel, such as a rebuild on the login node.
// Where the kernel has no watches to spare it sees nothing, and the lease must do.
type watcher struct {
	events  *os.File
	steps   sync.Map // the names of directories, or of links to them, in the paths that were asked about
	watched sync.Map // the directories that hold those
}

func newWatcher(changed func()) *watcher {
	descriptor, _ := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	w := &watcher{events: os.NewFile(uintptr(descriptor), "inotify")}
	go func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := w.events.Read(buffer)
			if err != nil {
				return
			}
			if w.anyMatters(buffer[:n]) {
				w.watched.Clear()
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

// addWayTo sees a directory come or go, or a link such as "current" turn elsewhere.
func (w *watcher) addWayTo(dir string, staged rules) {
	for dir = filepath.Clean(dir); dir != "/" && staged.cover(filepath.Dir(dir)); dir = filepath.Dir(dir) {
		w.steps.Store(filepath.Base(dir), true)
		if _, known := w.watched.LoadOrStore(filepath.Dir(dir), true); !known {
			w.add(filepath.Dir(dir), filepath.Dir(dir))
		}
	}
}

const compiledModules = "__pycache__"

// anyMatters passes over the job's output, which often lies beside its libraries.
func (w *watcher) anyMatters(events []byte) bool {
	for len(events) >= unix.SizeofInotifyEvent {
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		if _, isStep := w.steps.Load(string(name)); len(name) == 0 || loadable.Match(name) || isStep && string(name) != compiledModules {
			return true
		}
		events = events[end:]
	}
	return false
}

func (w *watcher) close() { w.events.Close() }
