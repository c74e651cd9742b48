// Package races finds the wildcard receives and probes that could have matched another message, and plans
// the replays in which they do. It reads a journal a window at a time, and changes nothing.
package races

import (
	"iter"

	"unhang/internal/history"
	"unhang/internal/record"
	"unhang/internal/store"
	"unhang/session"
)

// Job is what races are found in. It is not safe for concurrent use.
type Job struct {
	session.Definitions
	Stored *session.Job
	// Reading, unless nil, is told after each window what part of the journal has been read. An error ends the work.
	Reading func(done float64) error

	start  session.State
	misses [][]record.Miss // the shim keeps a limited number
	lines  map[session.SiteID]line
	latest *window
	// crowded is the most senders to one rank whose messages are weighed one by one.
	crowded int
	// spillAfter is how many bytes of races a survey holds in memory.
	spillAfter int
}

// Read opens a stored job. The journal is read when it is needed.
func Read(stored *session.Job) (_ *Job, err error) {
	if err := stored.HasJournal(); err != nil {
		return nil, err
	}
	j := &Job{Stored: stored, crowded: 32, spillAfter: 16 << 20}
	if j.Definitions, err = stored.Definitions(); err != nil {
		return nil, err
	}
	if j.start, err = stored.Start(); err != nil {
		return nil, err
	}
	j.lines = linesOf(j.Sites)
	j.misses, err = store.JobOf(stored).Misses()
	return j, err
}

// Progress counts the operations that the job has begun.
func (j *Job) Progress() uint64 {
	kept, dropped, _ := j.Stored.Operations() // without them it counts as not having got anywhere
	return kept + dropped
}

// HasPaths reports whether any site has a call path.
func (j *Job) HasPaths() bool {
	for _, site := range j.Sites {
		if len(site.Path) > 0 {
			return true
		}
	}
	return false
}

// windows goes through the journal. One that is a single window is read only once.
func (j *Job) windows() iter.Seq2[*window, error] {
	return func(yield func(*window, error) bool) {
		if w := j.latest; w != nil && w.isWhole() {
			yield(w, nil)
			return
		}
		j.latest = nil
		limits := history.Limits{}.WithDefaults(j.Stored.Ranks)
		limits.Behind = max(limits.Behind, 2*neighbourReach)
		before := j.firstHandover()
		for next, err := range store.JobOf(j.Stored).Windows(limits) {
			if err == nil && j.Reading != nil {
				err = j.Reading(next.Done)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			w := j.newWindow(next, before)
			before = w.next
			if !yield(w, nil) || w.Last {
				j.latest = w
				return
			}
		}
	}
}

// firstWindow returns the first that is wanted, or else the last.
func (j *Job) firstWindow(wanted func(*window) bool) (*window, error) {
	for w, err := range j.windows() {
		if err != nil || wanted(w) {
			return w, err
		}
	}
	return j.latest, nil
}
