package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"unhang/stat/internal/unwind"
)

// Registers are those of a thread.
type Registers struct {
	unwind.Registers
	ThreadPointer uint64 // zero if unknown
}

// Why a thread was not visited.
var (
	ErrGone    = errors.New("the thread has exited")
	ErrTraced  = errors.New("the thread has a tracer already")
	ErrRefused = errors.New("ptrace was refused")
	ErrNoStop  = errors.New("the thread did not stop")
)

const (
	// A runnable thread stops as soon as it gets a core, which can take long on an overloaded node.
	patience = 5 * time.Second
	// One in uninterruptible sleep stops when its I/O ends, which is soon or never.
	diskPatience = 250 * time.Millisecond
)

// Visit stops each thread of a process, calls visit with its index while it stands still,
// and lets it go on. It returns an error or nil for each thread. No thread waits for another to stop.
//
// It never calls wait, which could take an exit status that belongs to the caller. It asks for
// a thread's registers until the kernel gives them, which is when the thread has stopped.
func Visit(ctx context.Context, pid int, threads []Thread, visit func(index int, registers Registers)) []error {
	errs := make([]error, len(threads))
	onTracerThread(func() (allDetached bool) {
		t := tracer{pid: pid, threads: threads, errs: errs, visit: visit}
		t.run(ctx)
		return t.attached == 0
	})
	return errs
}

// onTracerThread runs trace on one thread, as ptrace demands. A tracee that has not
// stopped, or has died, cannot be detached, but the kernel releases it when its tracer
// exits. So the thread is ended if trace leaves any behind.
func onTracerThread(trace func() (allDetached bool)) {
	ending := make(chan int)
	go func() {
		defer close(ending)
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			onTracerThread(trace) // Go never ends the main thread; holding it makes Go pick another
		} else if !trace() {
			ending <- unix.Gettid()
			return // while locked, which ends the thread
		}
		runtime.UnlockOSThread()
	}()
	if thread, ends := <-ending; ends {
		for unix.Tgkill(os.Getpid(), thread, 0) == nil {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

type tracer struct {
	pid      int
	threads  []Thread
	errs     []error
	visit    func(int, Registers)
	attached int
}

func (t *tracer) run(ctx context.Context) {
	var pending []int
	for i := range t.threads {
		if t.errs[i] = t.interrupt(t.threads[i].ID); t.errs[i] == nil {
			pending = append(pending, i)
		}
		pending = t.visitStopped(pending)
	}
	start := time.Now()
	for pause := 20 * time.Microsecond; len(pending) > 0; pause = min(2*pause, 2*time.Millisecond) {
		// Not time.Sleep, which would hand a locked thread's work to and fro.
		_ = unix.Nanosleep(&unix.Timespec{Nsec: pause.Nanoseconds()}, nil)
		pending = t.visitStopped(pending)
		if waited := time.Since(start); waited > 10*time.Millisecond {
			pending = t.dropHopeless(ctx, pending, waited)
		}
	}
}

func (t *tracer) interrupt(id int) error {
	if err := unix.PtraceSeize(id); err != nil {
		thread, exists := readThread(t.pid, id)
		switch {
		case !exists || thread.State == Zombie:
			return ErrGone
		case Tracer(id) != 0:
			return ErrTraced
		}
		return ErrRefused
	}
	t.attached++
	if unix.PtraceInterrupt(id) != nil {
		return ErrGone
	}
	return nil
}

func (t *tracer) visitStopped(pending []int) (rest []int) {
	for _, i := range pending {
		id := t.threads[i].ID
		signal, stopped := heldSignal(id)
		if !stopped {
			rest = append(rest, i)
			continue
		}
		if registers, err := readRegisters(id); err == nil {
			t.visit(i, registers)
		} else {
			t.errs[i] = ErrGone
		}
		// The kernel puts a thread that was stopped by SIGSTOP back into that stop.
		if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, uintptr(signal), 0, 0); errno == 0 {
			t.attached--
		}
	}
	return rest
}

func (t *tracer) dropHopeless(ctx context.Context, pending []int, waited time.Duration) (rest []int) {
	for _, i := range pending {
		switch thread, exists := readThread(t.pid, t.threads[i].ID); {
		case !exists || thread.State == Zombie:
			t.errs[i] = ErrGone
		case ctx.Err() != nil:
			t.errs[i] = ctx.Err()
		case waited > patience, waited > diskPatience && thread.State == DiskWait:
			t.threads[i].State, t.errs[i] = thread.State, ErrNoStop
		default:
			rest = append(rest, i)
		}
	}
	return rest
}

// heldSignal reports whether a tracee has stopped. If a signal came before our interrupt,
// the tracee stopped for that, and must get it back.
func heldSignal(id int) (signal int32, stopped bool) {
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(id), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 || info.Code>>8 == unix.PTRACE_EVENT_STOP {
		return 0, errno == 0
	}
	return info.Signo, true
}

func readRegisterSet[T any](id int, set uintptr, into *T) error {
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(into)), Len: uint64(unsafe.Sizeof(*into))}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(id), set, uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// BlockedRegisters gives the program counter and stack pointer of a thread that is
// blocked in the kernel, without stopping it.
func BlockedRegisters(id int) (Registers, bool) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", id))
	fields := strings.Fields(string(line)) // "running", or: number, arguments, sp, pc
	if len(fields) < 3 {
		return Registers{}, false
	}
	return Registers{Registers: unwind.NewRegisters(arch, hex(fields[len(fields)-1]), hex(fields[len(fields)-2]))}, true
}
