package process

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Wait returns once the process has ended. It does not reap it, and so works for
// any process, and for a child that is being traced meanwhile.
func (p Process) Wait() {
	if descriptor, err := unix.PidfdOpen(p.PID, 0); err == nil {
		_ = unix.SetNonblock(descriptor, true)
		file := os.NewFile(uintptr(descriptor), "process")
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Read(func(uintptr) bool { return !p.Alive() })
		}
		file.Close()
	}
	// Kernels before 5.3 have no descriptors for processes.
	for p.Alive() {
		time.Sleep(20 * time.Millisecond)
	}
}
