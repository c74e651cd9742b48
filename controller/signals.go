package controller

import (
	"sync/atomic"
	"syscall"
	"time"

	"unhang/internal/signals"
)

// forwarding is the state of the goroutine that passes signals on. It runs beside the loop, which a sample can hold up.
type forwarding struct {
	arrivals  chan arrival
	witness   *signals.Witness
	suspended atomic.Bool // the job, by Ctrl-Z
}

type arrival struct {
	number syscall.Signal
	at     time.Time
}

// Deliver takes a signal that this process has caught, and does to the job what the signal would have done without unhang.
// The exceptions are SIGINT, SIGQUIT and a second SIGTERM, which end the job, and SIGHUP, which it outlives.
func (r *Run) Deliver(number syscall.Signal) {
	switch number {
	case syscall.SIGINT, syscall.SIGQUIT:
		r.endNow()
	case syscall.SIGHUP:
		r.output.hungUp.Store(true)
	default:
		select {
		case r.forwarding.arrivals <- arrival{number, time.Now()}:
		case <-r.done:
		}
	}
}

func (r *Run) forwardSignals() {
	// Time for a launcher to say that it suspends its ranks, and for a SIGCONT that is already on its way.
	const beforeStopping = 100 * time.Millisecond
	var stopSelf <-chan time.Time
	var terminatedAt time.Time
	for {
		var next arrival
		select {
		case <-r.done:
			return
		case <-stopSelf:
			_ = syscall.Kill(syscall.Getpid(), syscall.SIGSTOP)
			continue
		case next = <-r.forwarding.arrivals:
		}
		// A job that has inherited a signal as ignored may still have a handler for it. But unhang expects nothing of it.
		acts := !signals.WasIgnored(next.number)
		switch {
		case next.number == syscall.SIGTSTP && acts:
			r.suspend()
			stopSelf = time.After(beforeStopping)
		case next.number == syscall.SIGCONT && r.forwarding.suspended.Load():
			stopSelf = nil
			r.wakeJob()
		case next.number != syscall.SIGTERM || !acts:
			r.passOnSignal(next)
		case terminatedAt.IsZero():
			r.terminate(next)
			terminatedAt = time.Now()
		case next.at.After(terminatedAt): // an earlier one is an echo: timeout(1) signals its child, and then its process group
			r.endNow()
		}
	}
}

// endNow also works once the loop is over, and only output is left that nobody reads.
func (r *Run) endNow() {
	r.output.hurried.Store(true)
	r.Do(End{})
}

// passOnSignal spares the launcher a second copy, which would make mpirun give up its ranks or a script run its trap again.
func (r *Run) passOnSignal(signal arrival) {
	if !r.forwarding.witness.AlsoGot(signal.number, signal.at) {
		r.job.process.Signal(signal.number)
	}
}

// suspend signals the job's whole process group, as the terminal would have.
func (r *Run) suspend() {
	r.forwarding.suspended.Store(true)
	r.job.signalGroup(syscall.SIGTSTP)
}

func (r *Run) wakeJob() {
	r.job.signalGroup(syscall.SIGCONT)
	r.watchdog.Excuse(time.Now())
	r.forwarding.suspended.Store(false)
}
