package proc

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"unhang/stat/internal/unwind"
)

// Registers are those of a thread.
type Registers struct {
	unwind.Registers
	ThreadPointer uint64 // zero if unknown
	Flags         uint64 // only on x86-64
	// Asleep is true for a thread that was not stopped. Only its program counter and stack pointer are known.
	Asleep bool
	// Stoppable is true for a sleeping thread that will be stopped and read again if this reading is not certain.
	Stoppable bool
}

// Why a thread was not visited, or only as far as it was asleep.
var (
	ErrGone    = errors.New("the thread has exited")
	ErrTraced  = errors.New("the thread has a tracer already")
	ErrRefused = errors.New("ptrace was refused")
	ErrNoStop  = errors.New("the thread did not stop")
)

const (
	// A runnable thread stops as soon as it gets a core, which can take long on an overloaded node.
	patience = 5 * time.Second
	// One in uninterruptible sleep moves when its I/O ends, which is soon or never.
	diskPatience = 250 * time.Millisecond
	// One that neither sleeps long enough to be read nor runs for long is stopped all the same.
	longestWatch = 250 * time.Millisecond
)

// Reader reads the stack of the thread with an index, and reports whether that took no guess.
// It may be called again for the same thread. The last call counts.
type Reader func(index int, registers Registers) (certain bool)

// Visit calls read for each thread of a process while that stands still, and returns an
// error or nil for each. No thread waits for another.
//
// A ptrace stop wakes a thread as a signal does, which makes some system calls fail or end
// early. So a thread that sleeps is read as it lies, and only one that keeps running is stopped.
// If it enters such a call at that very moment, mendCall puts the call right.
func Visit(ctx context.Context, threads []Thread, read Reader) []error {
	visits := make([]*visit, len(threads))
	for i := range threads {
		visits[i] = &visit{thread: &threads[i], tracee: traceeOf(threads[0].ID), read: func(r Registers) bool { return read(i, r) }}
	}
	onTracerThread(func() (allDetached bool) {
		advanceAll(ctx, slices.Clone(visits))
		return !slices.ContainsFunc(visits, func(v *visit) bool { return v.attached })
	})
	errs := make([]error, len(threads))
	for i, v := range visits {
		errs[i] = v.err
	}
	return errs
}

func advanceAll(ctx context.Context, visits []*visit) {
	const shortestPause, longestPause = 20 * time.Microsecond, time.Millisecond
	for pause := shortestPause; len(visits) > 0; pause = min(2*pause, longestPause) {
		for _, v := range visits {
			before := v.phase
			v.advance(ctx)
			if v.phase != before {
				pause = shortestPause
			}
		}
		visits = slices.DeleteFunc(visits, func(v *visit) bool { return v.phase == done })
		if len(visits) > 0 {
			// Not time.Sleep, which would hand a locked thread's work to and fro.
			_ = unix.Nanosleep(&unix.Timespec{Nsec: pause.Nanoseconds()}, nil)
		}
	}
}

type phase int

const (
	starting   phase = iota
	watching         // until the thread is found asleep, or busy
	stopping         // it has been told to stop
	completing       // it makes the rest of a call that the stop cut short
	done
)

// visit is the progress with one thread.
type visit struct {
	thread *Thread
	tracee *Tracee // nil unless this process traces the thread's already
	read   func(Registers) (certain bool)

	phase    phase
	since    time.Time // in this phase
	first    activity
	awake    activity // the first that was seen after the thread's latest sleep
	attached bool
	rest     *restOfCall
	err      error
}

// activity is what a thread has done in its life so far.
type activity struct {
	sleeps, preemptions int
	ran                 time.Duration
}

func (v *visit) enter(next phase) {
	v.phase = next
	v.since = time.Now()
}

func (v *visit) fail(err error) {
	v.err = err
	v.enter(done)
}

// failButRead is for a thread that cannot be stopped. If it sleeps, it still shows its stack.
func (v *visit) failButRead(err error) {
	if sleep, asleep := readSleep(v.thread.ID); asleep {
		v.read(sleep.registers())
	}
	v.fail(err)
}

func (v *visit) advance(ctx context.Context) {
	switch v.phase {
	case starting, watching:
		v.watch(ctx)
	case stopping:
		v.awaitStop()
	case completing:
		v.awaitRest(ctx)
	}
}

func (v *visit) watch(ctx context.Context) {
	status := readStatus(v.thread.ID)
	now := activity{status.sleeps(), status.preemptions(), processorTime(v.thread.ID)}
	if v.phase == starting {
		v.first = now
		v.awake = now
		v.enter(watching)
	}
	if now.sleeps != v.awake.sleeps {
		v.awake = now
	}
	switch state := status.state(); {
	case state == Zombie:
		v.fail(ErrGone)
	case ctx.Err() != nil:
		v.fail(ctx.Err())
	case status.number("TracerPid") != 0 && v.tracee == nil:
		v.failButRead(ErrTraced)
	case ptraceIsForbidden():
		v.failButRead(ErrRefused)
	case state == DiskWait && now.sleeps == v.first.sleeps:
		v.awaitDisk()
	case state == stopped, state == traced, state == running && now.isBusySince(v.awake):
		v.interrupt()
	case v.readAsleep(status):
	case time.Since(v.since) > longestWatch:
		v.interrupt()
	}
}

// isBusySince tells a thread that computes or spins from one that has woken inside a
// long system call, or waits for a core to return from one. Neither should be stopped.
func (now activity) isBusySince(then activity) bool {
	const longRun, manyYields = 500 * time.Microsecond, 3
	return now.ran-then.ran >= longRun || now.preemptions-then.preemptions >= manyYields
}

func (v *visit) awaitDisk() {
	if time.Since(v.since) > diskPatience {
		v.thread.State = DiskWait
		v.failButRead(ErrNoStop)
	}
}

// readAsleep reports whether the thread slept from before the status until it had been read.
func (v *visit) readAsleep(before status) bool {
	id := v.thread.ID
	sleep, asleep := readSleep(id)
	if !asleep {
		return false
	}
	registers := sleep.registers()
	registers.Stoppable = slices.Contains(resumedByKernel, sleep.syscall)
	certain := v.read(registers)
	// In this order: a thread that has run and sleeps again has counted that by now.
	_, stillAsleep := readSleep(id)
	after := readStatus(id)
	if !stillAsleep || after.sleeps() != before.sleeps() {
		return false
	}
	if !certain && registers.Stoppable {
		v.interrupt()
	} else {
		v.enter(done)
	}
	return true
}

// resumedByKernel has the calls that go on after a stop with the time that they had left.
var resumedByKernel = append([]int{
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_FUTEX, unix.SYS_PPOLL, unix.SYS_PSELECT6,
	unix.SYS_RT_SIGSUSPEND, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_RESTART_SYSCALL,
}, olderCallsResumedByKernel...)

func (v *visit) interrupt() {
	id := v.thread.ID
	if v.tracee != nil {
		v.err = v.tracee.visit(id, v.read)
		v.enter(done)
		return
	}
	if unix.PtraceSeize(id) != nil {
		v.failButRead(whyNotSeized(id))
		return
	}
	v.attached = true
	if unix.PtraceInterrupt(id) != nil {
		v.fail(ErrGone)
		return
	}
	v.enter(stopping)
}

func whyNotSeized(id int) error {
	switch {
	case readStatus(id).state() == Zombie:
		return ErrGone
	case Tracer(id) != 0:
		return ErrTraced
	}
	return ErrRefused
}

// awaitStop cannot be canceled: a thread that has been told to stop may need its call mended.
func (v *visit) awaitStop() {
	id := v.thread.ID
	why, hasStopped := readStop(id)
	if !hasStopped {
		v.giveUpIfHopeless()
		return
	}
	registers, err := ReadRegisters(id)
	if err != nil {
		v.fail(ErrGone)
		return
	}
	v.read(registers)
	v.rest = mendCall(id, why)
	if v.rest != nil {
		v.enter(completing)
		return
	}
	v.release(why)
}

func (v *visit) giveUpIfHopeless() {
	waited := time.Since(v.since)
	switch state := readStatus(v.thread.ID).state(); {
	case state == Zombie:
		v.fail(ErrGone)
	case waited > patience, waited > diskPatience && state == DiskWait:
		v.thread.State = state
		v.failButRead(ErrNoStop)
	}
}

// awaitRest never leaves a living thread behind, since that has our values in its registers.
func (v *visit) awaitRest(ctx context.Context) {
	id := v.thread.ID
	why, hasStopped := readStop(id)
	outOfTime := ctx.Err() != nil || time.Since(v.since) > patience
	switch {
	case hasStopped:
		if v.rest.advance(why, outOfTime) {
			v.release(why)
		}
	case readStatus(id).state() == Zombie:
		v.enter(done)
	case outOfTime:
		_ = unix.PtraceInterrupt(id) // if it has died, the next round sees that
	}
}

func (v *visit) release(why stop) {
	v.attached = !detach(v.thread.ID, why.signal)
	v.enter(done)
}
