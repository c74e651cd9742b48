package panes

import (
	"errors"

	"unhang/internal/history"
	"unhang/internal/store"
	"unhang/session"
)

// The panes never hold a whole journal. They know which receives each rank has, and the window that the cursor is in.

const readingJournal = "Reading the journal…"

// Journal is what is known of the record's journal without a window.
type Journal struct {
	session.Definitions
	job      *store.Job
	receives []store.ReceiveRange // by rank
	err      error
}

type journalOf struct{ job *session.Job }

func (of journalOf) read() *Journal {
	j := &Journal{job: store.JobOf(of.job)}
	if j.receives, j.err = j.job.Receives(); j.err == nil {
		j.Definitions, _ = j.job.Definitions() // Receives has read them
	}
	return j
}

// Journal returns the record's once it is open, or else why there is none.
func (s *Scene) Journal() (j *Journal, whyNot string) {
	if s.job() == nil {
		return nil, nothingRecorded
	}
	of := journalOf{s.Record.Job}
	j, ready := Ask(s, of, of.read)
	switch {
	case !ready:
		return nil, readingJournal
	case j.err != nil:
		return nil, noOrder(j.err)
	case s.Rank >= len(j.receives):
		return nil, "The record does not have this rank."
	}
	return j, ""
}

func noOrder(err error) string { return "No order to show: " + err.Error() + "." }

// within returns the nearest receive that a rank has, or 0.
func (j *Journal) within(rank int, n uint64) uint64 {
	r := j.receives[rank]
	if r.Last == r.Skipped {
		return 0
	}
	return min(max(n, r.Skipped+1), r.Last)
}

// windowOf asks for the window around a receive.
type windowOf struct {
	job  *store.Job
	rank int
	n    uint64
}

type loadedWindow struct {
	windowOf
	window *history.Window
	err    error
}

func (of windowOf) read() loadedWindow {
	w, err := of.job.Around(of.rank, of.n)
	return loadedWindow{of, w, err}
}

func (l loadedWindow) serves(wanted windowOf) bool {
	return l.windowOf == wanted || l.job == wanted.job && l.window != nil && l.window.Surrounds(wanted.rank, wanted.n)
}

var errReading = errors.New("the journal is being read")

// windowAround keeps only the latest window, because each takes tens of megabytes.
func (s *Scene) windowAround(j *Journal, rank int, n uint64) (*history.Window, error) {
	wanted := windowOf{j.job, rank, n}
	if !s.loaded.serves(wanted) {
		if loaded, found := takeResult[windowOf, loadedWindow](s); found {
			s.loaded = loaded
		}
	}
	if !s.loaded.serves(wanted) {
		Ask(s, wanted, wanted.read)
		return nil, errReading
	}
	return s.loaded.window, s.loaded.err
}

// latestWindow is the last that was read of a journal, wherever the cursor has gone since, or nil.
func (s *Scene) latestWindow(j *Journal) *history.Window {
	if s.loaded.job != j.job {
		return nil
	}
	return s.loaded.window
}
