// Package watchdog decides that a job hangs, and runs the actions that the user
// asked for then. It reads io-watchdog's configuration files. It knows nothing
// of MPI or sessions, and a [Watchdog] never reads the clock.
package watchdog

import (
	"sync"
	"time"
)

// State is what the watchdog thinks of a job.
type State uint8

const (
	Healthy  State = iota
	Unusual        // silent for far longer than is usual; a guess that must not end the job
	Hung           // no progress for the timeout
	NoWrites       // no write for the I/O timeout
)

// Verdict is the state of a job, with the countdown that has run out or else ends first.
type Verdict struct {
	State     State
	Countdown State         // the state that the countdown leads to
	Silence   time.Duration // since the countdown started
	Remaining time.Duration // never negative
	Limit     time.Duration // the length of the countdown
	Usual     time.Duration // the longest recent silence that ended
}

// Watchdog follows the signs of life of one job. It is safe for concurrent use.
// Signs may come out of order: an older one changes nothing.
type Watchdog struct {
	timeout, ioTimeout time.Duration

	mu                sync.Mutex
	progressed, wrote time.Time
	rhythm            rhythm
}

// New starts both countdowns. A zero timeout is none. With neither, the job's
// own rhythm sets the limit, and the worst verdict is [Unusual].
func New(timeout, ioTimeout time.Duration, start time.Time) *Watchdog {
	return &Watchdog{timeout: timeout, ioTimeout: ioTimeout, progressed: start, wrote: start}
}

// Progress notes that communication completed or output was written.
func (w *Watchdog) Progress(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.After(w.progressed) {
		w.rhythm.learn(now.Sub(w.progressed))
		w.progressed = now
	}
}

// Wrote notes a write that counts for the I/O timeout. It is progress too.
func (w *Watchdog) Wrote(now time.Time) {
	w.Progress(now)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wrote = latest(w.wrote, now)
}

// Grew notes that a file was found to have grown at that time, which may count as a write.
// Files are checked only now and then, so the time before was a silence only if the countdown had run out.
func (w *Watchdog) Grew(at time.Time, isWrite bool) {
	if w.Check(at).State != Healthy {
		w.Progress(at)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progressed = latest(w.progressed, at)
	if isWrite {
		w.wrote = latest(w.wrote, at)
	}
}

// Excuse restarts both countdowns without learning from the silence, because
// the time up to now is not the job's fault.
func (w *Watchdog) Excuse(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progressed, w.wrote = latest(w.progressed, now), latest(w.wrote, now)
}

// Pause holds both countdowns for the span that ends now, in which the job could not run.
func (w *Watchdog) Pause(span time.Duration, now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, since := range []*time.Time{&w.progressed, &w.wrote} {
		silence := max(now.Sub(*since), 0)
		*since = since.Add(min(span, silence))
	}
}

// Check judges the job and changes nothing: one that moves again is healthy
// again. When both countdowns have run out, the job is [Hung].
func (w *Watchdog) Check(now time.Time) Verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	progress := w.countdown(Hung, now.Sub(w.progressed), w.timeout)
	writes := w.countdown(NoWrites, now.Sub(w.wrote), w.ioTimeout)
	switch {
	case w.ioTimeout > 0 && (w.timeout <= 0 || writes.Remaining < progress.Remaining):
		return writes
	case w.timeout > 0:
		return progress
	default:
		return w.countdown(Unusual, now.Sub(w.progressed), w.rhythm.limit())
	}
}

func (w *Watchdog) countdown(end State, silence, limit time.Duration) Verdict {
	silence = max(silence, 0)
	v := Verdict{Countdown: end, Silence: silence, Remaining: max(limit-silence, 0), Limit: limit, Usual: w.rhythm.usual()}
	if v.Remaining == 0 {
		v.State = end
	}
	return v
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
