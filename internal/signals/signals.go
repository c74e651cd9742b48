// Package signals lets unhang stand in for a job: it catches every signal that is meant for the job,
// and starts the job with the signals ignored that it would have inherited so.
//
// os/signal mixes a scheduler's SIGURG with those that Go's runtime sends itself, cannot catch SIGRTMIN, and tells
// neither the order of signals nor their sender. So this package has a handler of its own, a few instructions
// that write to a pipe. A program must not use both for one signal.
package signals

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The real-time signals, without the two that the C library keeps.
const firstRealTime, lastRealTime syscall.Signal = 34, 64

// Caught lists what Catch catches: all but the signals of faults, of children, and of the terminal's size and access.
func Caught() []syscall.Signal {
	caught := []syscall.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGPIPE, unix.SIGALRM, unix.SIGTERM,
		unix.SIGCONT, unix.SIGTSTP, unix.SIGURG, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGVTALRM, unix.SIGPROF, unix.SIGIO, unix.SIGPWR,
	}
	for number := firstRealTime; number <= lastRealTime; number++ {
		caught = append(caught, number)
	}
	return caught
}

// These belong to the handler, in handler_*.s.
//
//nolint:unused // the linter does not read assembly
var (
	handlerPipe       int64   // it writes an arrival to this descriptor
	preemptionHandler uintptr // it passes a SIGURG that was aimed at one thread to this, the runtime's
)

func handlerAddress() uintptr

// arrival is the start of the kernel's siginfo_t.
type arrival struct {
	Number, _, Code, _ int32
	Sender             int32
}

// isOurOwn is true for a signal that unhang has brought on itself, by a failed write or by its use of the processor.
func (a arrival) isOurOwn() bool {
	const sentByKernel = 0x80
	if a.Code == sentByKernel {
		return syscall.Signal(a.Number) == unix.SIGXCPU
	}
	return int(a.Sender) == os.Getpid()
}

// Catch keeps the signals of Caught from acting on this process for the rest of its life, and delivers them in their order.
// Nobody need read them. Every call returns the same channel.
var Catch = sync.OnceValues(func() (<-chan syscall.Signal, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("signals cannot be caught: %w", err)
	}
	_ = unix.SetNonblock(pipe[1], true) // a handler must never wait
	handlerPipe = int64(pipe[1])

	// The runtime's action has the flags that a handler needs in a Go program.
	ours := actionOf(unix.SIGURG)
	preemptionHandler = ours.handler
	ours.handler = handlerAddress()
	for _, number := range Caught() {
		if number == unix.SIGHUP && WasIgnored(number) {
			continue // nohup holds for every child, such as a compiler
		}
		// The runtime then leaves the signal alone: it neither dies of a broken pipe, nor resets the signal in a child.
		if number != unix.SIGURG {
			signal.Ignore(number)
		}
		setAction(number, ours)
	}
	caught := make(chan syscall.Signal, 64)
	go deliver(os.NewFile(uintptr(pipe[0]), "signals"), caught)
	return caught, nil
})

func deliver(pipe *os.File, caught chan<- syscall.Signal) {
	// A signal that was blocked from the start needs one thread that takes it.
	runtime.LockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	for {
		var next arrival
		if binary.Read(pipe, binary.NativeEndian, &next) != nil {
			return
		}
		if !next.isOurOwn() {
			caught <- syscall.Signal(next.Number)
		}
	}
}
