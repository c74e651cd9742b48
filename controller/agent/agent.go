package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/order"
	"unhang/rempi"
	"unhang/session"
	"unhang/stat"
)

const (
	flushEvery    = time.Second
	shortestPause = time.Millisecond
	longestPause  = 10 * time.Millisecond
	restingPause  = 50 * time.Millisecond
)

// agent belongs to the goroutine of its loop. Others reach it through do.
type agent struct {
	protocol.Config
	hostName   string
	work       chan func()
	clock      clock
	tree       *Tree
	uplink     *uplink // nil beside the controller
	streams    [2]stream
	stage      stage
	suspension suspension
	storage

	linked, quitting    atomic.Bool
	terminals, wrappers sync.Map // by name, and by library

	ranks    []*rank // every attached process that has not ended
	jobs     []*job
	sites    *siteTable
	files    *fileTable
	fileUses []session.FileUse
	sample   func(context.Context, []stat.Target) []stat.Sample
	replay   *replay

	orderEncoder order.Encoder
	chunks       []byte

	busy                  int
	hurry, ended          bool
	progress, writes      uint64
	inspections, statuses uint64 // that the controller has asked for
	notices               []string
	warnings              []string
	unrecorded            bool
	whyUnrecorded         string
	refused               string
}

// newAgent starts the loop. began is when the session did, by this host's clock.
func newAgent(config protocol.Config, host string, began time.Time) (_ *agent, err error) {
	sampler := stat.NewSampler()
	a := &agent{
		Config: config, hostName: host, work: make(chan func()), clock: newClock(began), tree: NewTree(config),
		sites: newSiteTable(sampler), files: newFileTable(config.Started), sample: sampler.Sample,
	}
	a.tree.agent = a
	if config.Replay != nil {
		if a.replay, err = openReplay(*config.Replay, &a.clock); err != nil {
			return nil, err
		}
	}
	a.openStorage()
	go a.files.watchGrowth()
	go a.loop()
	a.startStaging()
	return a, nil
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

func (a *agent) announce() { a.tree.changed.raise() }

func (a *agent) notify(format string, arguments ...any) {
	a.notices, a.notesChanged = append(a.notices, fmt.Sprintf(format, arguments...)), true
	a.announce()
}

// warn tells the user once, and keeps the text with the session.
func (a *agent) warn(text string) {
	if !slices.Contains(a.warnings, text) {
		a.warnings = append(a.warnings, text)
		a.notify("%s", text)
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
			if len(a.ranks) > 0 && (a.hurry || pause == flushEvery) {
				pause = shortestPause
				timer.Reset(pause)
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
	case len(a.ranks) == 0:
		return flushEvery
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
