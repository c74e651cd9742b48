package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

var olderCallsResumedByKernel = []int{unix.SYS_PAUSE, unix.SYS_POLL, unix.SYS_SELECT}

// repeatable has the calls that a stop makes fail with EINTR before they have had any effect; see signal(7).
// Those on sockets do so only with a timeout.
var repeatable = []uint64{
	unix.SYS_EPOLL_WAIT, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2,
	unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG,
	unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITEV2, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
	unix.SYS_SENDFILE, unix.SYS_SPLICE, unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT,
	unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
	unix.SYS_IO_GETEVENTS, unix.SYS_IO_URING_ENTER,
}

// Results that only the kernel and a tracer see.
const (
	restartIfAsked       = -512 // ERESTARTSYS
	restartUnlessHandled = -514 // ERESTARTNOHAND
)

const (
	interrupted = -int64(unix.EINTR)
	noSyscall   = ^uint64(0)
)

// mendCall undoes what a stop has done to the system call that a thread was in. If part of
// the call remains to be made, the thread is running again, and the result follows it.
func mendCall(id int, why stop) *restOfCall {
	var r unix.PtraceRegs
	if why.suspended || unix.PtraceGetRegs(id, &r) != nil || !returnsFromSyscall(&r) {
		return nil
	}
	result := int64(r.Rax)
	if result == interrupted && slices.Contains(repeatable, r.Orig_rax) {
		// The kernel now repeats the call, or makes it EINTR again if a real signal runs a handler.
		r.Rax = asRegister(restartUnlessHandled)
		_ = unix.PtraceSetRegs(id, &r) // it fails only if the thread has been killed
		return nil
	}
	if result < 0 || interruptsByItself(id, why) {
		return nil
	}
	rest := &restOfCall{thread: id, saved: r, total: r.Rax}
	if !rest.startPiece() {
		return nil
	}
	return rest
}

// returnsFromSyscall is false once the kernel has turned the thread to a handler, or back to
// repeat the call. The syscall instruction leaves the address after it in rcx.
func returnsFromSyscall(r *unix.PtraceRegs) bool { return r.Orig_rax != noSyscall && r.Rcx == r.Rip }

func asRegister(value int64) uint64 { return uint64(value) }

// interruptsByItself reports whether the call would have ended without us as well.
// A signal that the process ignores wakes it only because it is traced.
func interruptsByItself(id int, why stop) bool {
	if why.signal == 0 {
		return why.suspended
	}
	status := readStatus(id)
	ignoredByDefault := signalSet(unix.SIGCHLD, unix.SIGCONT, unix.SIGURG, unix.SIGWINCH)
	ignored := hex(status.field("SigIgn")) | ignoredByDefault&^hex(status.field("SigCgt"))
	return ignored&signalSet(why.signal) == 0
}

func signalSet(signals ...unix.Signal) (set uint64) {
	for _, signal := range signals {
		set |= 1 << (signal - 1)
	}
	return set
}

func hasPendingSignal(id int) bool {
	status := readStatus(id)
	pending := hex(status.field("SigPnd")) | hex(status.field("ShdPnd"))
	return pending&^hex(status.field("SigBlk")) != 0
}

// restOfCall has a thread make what a stop has cut off a call, such as the end of a large
// write. The program then sees one call, with the whole count.
type restOfCall struct {
	thread  int
	saved   unix.PtraceRegs // as the call first returned
	total   uint64
	piece   piece
	entered bool // the thread is inside the piece's call
}

// startPiece sends the thread back to its syscall instruction. It is false if nothing remains.
func (c *restOfCall) startPiece() bool {
	const syscallInstructionSize = 2
	r := c.saved
	whole := syscall{r.Orig_rax, [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}}
	next, remains := whole.after(c.thread, c.total)
	if !remains || unix.PtraceSetOptions(c.thread, unix.PTRACE_O_TRACESYSGOOD) != nil {
		return false
	}
	c.piece = next
	r.Rip -= syscallInstructionSize
	r.Orig_rax = noSyscall
	r.Rax = next.number
	for i, register := range []*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9} {
		*register = next.arguments[i]
	}
	_ = unix.PtraceSetRegs(c.thread, &r) // it fails only if the thread has been killed
	c.resume()
	return true
}

func (c *restOfCall) resume() { _ = unix.PtraceSyscall(c.thread, 0) }

// advance handles a stop. If that ends the call, the thread has its own registers again, and stays stopped.
func (c *restOfCall) advance(why stop, outOfTime bool) (ended bool) {
	switch {
	case why.atSyscall && !c.entered:
		c.entered = true
		c.resume()
		return false
	case why.atSyscall:
		c.entered = false
		mayGoOn := c.countPiece()
		if mayGoOn && !outOfTime && c.startPiece() {
			return false
		}
	case !outOfTime && !interruptsByItself(c.thread, why):
		c.resume()
		return false
	}
	c.saved.Rax = c.total
	_ = unix.PtraceSetRegs(c.thread, &c.saved)
	return true
}

// countPiece is false if the call has ended for a reason of its own, such as its timeout.
// If a signal has ended it, the thread stops for that before it gets to the next piece.
func (c *restOfCall) countPiece() (mayGoOn bool) {
	var r unix.PtraceRegs
	if unix.PtraceGetRegs(c.thread, &r) != nil {
		return false
	}
	result := int64(r.Rax)
	if result <= 0 {
		return result == interrupted || result == restartIfAsked
	}
	c.total += r.Rax
	return r.Rax == c.piece.count || hasPendingSignal(c.thread)
}
