package launch

import (
	"sync/atomic"
	"syscall"
	"time"

	"unhang/internal/signals"
)

// Signals does to a job what the signals that unhang catches would have done without it.
// It has a goroutine of its own, so that nothing else can hold a signal up.
type Signals struct {
	arrivals  chan arrival
	closed    chan struct{}
	witness   *signals.Witness
	suspended atomic.Bool // the job, by Ctrl-Z
}

type arrival struct {
	number syscall.Signal
	at     time.Time
}

// OnTerminate says what SIGTERM does besides going on to the job.
type OnTerminate struct {
	// First comes before the job gets the signal, and reports whether it should.
	// reachedAll is true if the sender has signalled every process itself.
	First func(reachedAll bool) (passOn bool)
	// Second is for any later one.
	Second func()
}

// NewSignals comes before the job starts. Close must follow.
func NewSignals() *Signals {
	return &Signals{arrivals: make(chan arrival, 64), closed: make(chan struct{}), witness: signals.StartWitness()}
}

// Deliver takes a signal that this process has caught.
func (s *Signals) Deliver(number syscall.Signal) {
	select {
	case s.arrivals <- arrival{number, time.Now()}:
	case <-s.closed:
	}
}

// Suspended is true between Ctrl-Z and SIGCONT.
func (s *Signals) Suspended() bool { return s.suspended.Load() }

// Close ends Forward.
func (s *Signals) Close() {
	close(s.closed)
	s.witness.Close()
}

// Forward passes signals on until Close.
func (s *Signals) Forward(job *Job, onTerminate OnTerminate) {
	// Time for a launcher to say that it suspends its ranks, and for a SIGCONT that is already on its way.
	const beforeStopping = 100 * time.Millisecond
	var stopSelf <-chan time.Time
	var terminatedAt time.Time
	for {
		var next arrival
		select {
		case <-s.closed:
			return
		case <-stopSelf:
			_ = syscall.Kill(syscall.Getpid(), syscall.SIGSTOP)
			continue
		case next = <-s.arrivals:
		}
		// A job that has inherited a signal as ignored may still have a handler for it. But unhang expects nothing of it.
		acts := !signals.WasIgnored(next.number)
		switch {
		case next.number == syscall.SIGTSTP && acts:
			s.suspended.Store(true)
			job.signalGroup(syscall.SIGTSTP) // as the terminal would have
			stopSelf = time.After(beforeStopping)
		case next.number == syscall.SIGCONT && s.Suspended():
			stopSelf = nil
			job.signalGroup(syscall.SIGCONT)
			s.suspended.Store(false)
		case next.number != syscall.SIGTERM || !acts:
			if !s.reachedAll(next) {
				job.Process.Signal(next.number)
			}
		case terminatedAt.IsZero():
			reachedAll := s.reachedAll(next)
			if passOn := onTerminate.First(reachedAll); passOn && !reachedAll {
				job.Process.Signal(syscall.SIGTERM)
			}
			terminatedAt = time.Now()
		case next.at.After(terminatedAt): // an earlier one is an echo: timeout(1) signals its child, and then its process group
			onTerminate.Second()
		}
	}
}

// reachedAll spares the launcher a second copy, which would make mpirun give up its ranks or a script run its trap again.
func (s *Signals) reachedAll(signal arrival) bool { return s.witness.AlsoGot(signal.number, signal.at) }
