package signals

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// set is the kernel's sigset_t.
type set uint64

func setOf(numbers ...syscall.Signal) (s set) {
	for _, number := range numbers {
		s |= 1 << (number - 1)
	}
	return s
}

// action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer uintptr
	mask                     set
}

const ignore = 1 // SIG_IGN

func actionOf(number syscall.Signal) (current action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), 0, uintptr(unsafe.Pointer(&current)), unsafe.Sizeof(current.mask), 0, 0)
	return current
}

func setAction(number syscall.Signal, next action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&next)), 0, unsafe.Sizeof(next.mask), 0, 0)
}
