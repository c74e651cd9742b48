package agent

import (
	"fmt"
	"net/rpc"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"unhang/internal/order"
	"unhang/rempi"
	"unhang/session"
	"unhang/stat"
)

// Command is the hidden argument that makes the binary an agent. Its connection to the controller is descriptor 3.
const Command = "__agent"

const (
	flushEvery    = time.Second
	shortestPause = time.Millisecond
	longestPause  = 10 * time.Millisecond
	restingPause  = 50 * time.Millisecond
)

// agent belongs to the goroutine of its loop. Others reach it through do.
type agent struct {
	Config
	work    chan func()
	changed chan struct{} // something happened that the controller should not wait to hear
	clock   clock

	ranks   []*rank // every attached process that has not ended
	jobs    []*job
	sites   *siteTable
	files   *fileTable
	sampler *stat.Sampler
	replay  *replay

	orderEncoder order.Encoder
	chunks       []byte

	busy             int
	hurry, ended     bool
	progress, writes uint64
	notices          []string
	warnings         []string
	unrecorded       bool
	storageFailed    bool
	refused          string
}

// Main runs an agent until the controller hangs up and the ranks are gone.
func Main() {
	// A scheduler signals the whole job at once, and the record must outlast the ranks.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGUSR1, syscall.SIGUSR2)
	a := &agent{work: make(chan func()), changed: make(chan struct{}, 1), sampler: stat.NewSampler()}
	a.sites = newSiteTable(a.sampler)
	server := rpc.NewServer()
	if err := server.Register(&Service{a}); err != nil {
		panic(err)
	}
	go a.loop()
	_ = syscall.SetNonblock(3, true)
	syscall.CloseOnExec(3)
	server.ServeConn(os.NewFile(3, "controller"))
	a.outliveController()
}

// outliveController records on for a job that has lost its controller. A replay is of no use without one.
func (a *agent) outliveController() {
	for done := false; !done; time.Sleep(restingPause) {
		a.do(func() {
			for _, r := range a.ranks {
				if a.replay != nil && !a.ended {
					r.process.Signal(syscall.SIGKILL)
				}
			}
			done = a.ended || len(a.ranks) == 0
		})
		if done {
			a.end(session.Running)
			return
		}
	}
}

// do runs f in the loop and waits for it.
func (a *agent) do(f func()) {
	done := make(chan struct{})
	a.work <- func() {
		defer close(done)
		f()
	}
	<-done
}

func (a *agent) announce() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *agent) notify(format string, arguments ...any) {
	a.notices = append(a.notices, fmt.Sprintf(format, arguments...))
	a.announce()
}

// warn tells the user once, and keeps the text with the session.
func (a *agent) warn(text string) {
	if !slices.Contains(a.warnings, text) {
		a.warnings = append(a.warnings, text)
		a.notify("%s", text)
	}
}

// store runs a write to the session. After a failure the job runs on, watched but no longer recorded.
func (a *agent) store(write func() error) {
	if a.storageFailed {
		return
	}
	if err := write(); err != nil {
		a.storageFailed = true
		a.warn(fmt.Sprintf("recording stopped and the job runs on: %v; free some space or choose another directory with -o", err))
	}
}

func (a *agent) loop() {
	pause, lastFlush := longestPause, time.Now()
	timer := time.NewTimer(pause)
	for {
		select {
		case f := <-a.work:
			f()
			// A rank that has just got its answer is about to move.
			if len(a.ranks) > 0 && a.hurry {
				timer.Reset(shortestPause)
			}
			continue
		case <-timer.C:
		}
		pause = a.nextPause(pause, a.serveRanks())
		if time.Since(lastFlush) >= flushEvery {
			lastFlush = time.Now()
			a.flush()
		}
		timer.Reset(pause)
	}
}

// nextPause aims at rings that are a quarter full: each waking takes a core from a rank.
func (a *agent) nextPause(last time.Duration, fullest uint64) time.Duration {
	switch {
	case a.hurry:
		return shortestPause
	case fullest == 0 && a.atRest():
		return restingPause
	}
	aimed := last * (rempi.RingEvents / 4) / time.Duration(fullest+1)
	return min(max(aimed, shortestPause), longestPause)
}

func (a *agent) atRest() bool {
	return a.replay != nil && slices.ContainsFunc(a.ranks, (*rank).stopped)
}

// serveRanks drains and feeds every rank once, and returns the most events that one had.
func (a *agent) serveRanks() (fullest uint64) {
	for _, r := range a.ranks {
		fullest = max(fullest, r.drain())
		r.feed()
		r.watch()
	}
	for _, j := range a.jobs {
		j.keepJournalWithinLimit()
	}
	return fullest
}

func (a *agent) flush() {
	for _, r := range a.ranks {
		r.dropIfNoRank()
	}
	for _, j := range a.jobs {
		j.flush()
		j.noteMissingRanks()
	}
	if a.files != nil && !a.ended {
		if files, changed := a.files.list(false); changed {
			a.store(func() error { return a.Session.WriteFiles(files) })
		}
	}
}

// clock turns the ticks in events into microseconds since the session began.
type clock struct {
	start      time.Time
	offset     time.Duration
	startTicks uint64
}

func newClock(sessionStart time.Time) clock {
	return clock{time.Now(), time.Since(sessionStart), rempi.Ticks()}
}

func (c clock) now() time.Duration { return c.offset + time.Since(c.start) }

// reading is one simultaneous look at both clocks. Its times are in 2^-32 microseconds, but for whole.
type reading struct {
	ticks                    uint64
	whole, fraction, perTick int64
}

func (c clock) read() reading {
	ticks, elapsed := rempi.Ticks(), time.Since(c.start)
	now := c.offset + elapsed
	return reading{ticks, now.Microseconds(), int64(now%time.Microsecond) << 32 / 1000, int64(float64(elapsed) / 1e3 * (1 << 32) / float64(max(ticks-c.startTicks, 1)))}
}

// at is right for events up to half an hour old.
func (r reading) at(ticks uint64) int64 {
	return min(r.whole, r.whole+(r.fraction-int64(r.ticks-ticks)*r.perTick)>>32)
}
