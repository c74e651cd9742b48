package agent

import (
	"os"
	"slices"
	"sync"
	"time"

	"unhang/controller/protocol"
)

// growthWatch finds out whether the job writes to its files, which counts as progress.
// It asks the file system only when the controller wants to know, since every host would.
type growthWatch struct {
	mutex   sync.Mutex
	outputs []*output // the latest that were opened for writing
	changes uint64
	latest  time.Time // of those

	checking    chan struct{} // closed once the check is done; nil while there is none
	checkedAt   time.Time
	wantedSince time.Time // zero unless the last status wanted a check
}

// output is a file as it was last seen. Its size is -1 if it was not there.
type output struct {
	path           string
	size, modified int64
	seenAt         time.Time
}

func (g *growthWatch) add(note fileNote) {
	const watchedOutputs = 32
	g.mutex.Lock()
	defer g.mutex.Unlock()
	isWatched := slices.ContainsFunc(g.outputs, func(o *output) bool { return o.path == note.path })
	if isWatched || !note.mayWrite() {
		return
	}
	now := time.Now()
	g.outputs = append(g.outputs[max(0, len(g.outputs)-watchedOutputs+1):], &output{note.path, note.size, note.modified, now})
	g.noteChange(now) // it may be gone again before the next check
}

func (g *growthWatch) noteChange(at time.Time) {
	g.changes++
	if at.After(g.latest) {
		g.latest = at
	}
}

// report waits only briefly for a check, since a file system may stall. One that stalls for long has not grown.
func (g *growthWatch) report(check bool) protocol.Growth {
	const briefly, stalled = 200 * time.Millisecond, 10 * time.Second
	if done := g.want(check); done != nil {
		select {
		case <-done:
		case <-time.After(briefly):
		}
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	checked := check && (g.checkedAt.After(g.wantedSince) || time.Since(g.wantedSince) > stalled)
	return protocol.Growth{Changes: g.changes, Ago: time.Since(g.latest), Unchecked: len(g.outputs) > 0 && !checked}
}

// want starts a check if one is wanted, unless one is under way.
func (g *growthWatch) want(check bool) (done <-chan struct{}) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !check || len(g.outputs) == 0 {
		g.wantedSince = time.Time{}
		return nil
	}
	if g.wantedSince.IsZero() {
		g.wantedSince = time.Now()
	}
	if g.checking != nil {
		return nil
	}
	g.checking = make(chan struct{})
	go g.check(slices.Clone(g.outputs))
	return g.checking
}

func (g *growthWatch) check(outputs []*output) {
	var changes []time.Time
	for _, o := range outputs {
		if at, changed := o.check(); changed {
			changes = append(changes, at)
		}
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, at := range changes {
		g.noteChange(at)
	}
	g.checkedAt = time.Now()
	close(g.checking)
	g.checking = nil
}

// check says whether the file has changed since it was last seen, and when.
// If its own time does not fit, as when a file server's clock is wrong, the change counts as one of just now.
func (o *output) check() (at time.Time, changed bool) {
	const coarseness = 20 * time.Millisecond // the kernel stamps files with a clock that lags by a tick
	before := *o
	o.size, o.modified, o.seenAt = -1, 0, time.Now()
	if info, err := os.Stat(o.path); err == nil {
		o.size, o.modified = info.Size(), info.ModTime().UnixNano()
	}
	now := time.Now()
	age := now.Sub(time.Unix(0, o.modified))
	fits := age >= 0 && age <= now.Sub(before.seenAt)+coarseness
	if !fits {
		age = 0
	}
	return now.Add(-age), o.size != before.size || o.modified != before.modified
}
