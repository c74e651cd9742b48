package stepping

import (
	"cmp"
	"errors"
	"sync/atomic"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/internal/store"
	"unhang/session"
)

// Record is the journal that steps are planned in. It reads only the windows that a step needs.
// Once reading has failed, what is worked out from it means nothing, and Err says why. It is not safe for concurrent use.
type Record struct {
	stored   *session.Job
	job      *store.Job
	receives []store.ReceiveRange // by rank
	err      error
	watch    *searchWatch
}

// searchWatch lets another goroutine follow a search, and end it.
type searchWatch struct {
	done      atomic.Pointer[float64] // the part of the journal that has been searched in vain
	cancelled atomic.Bool
}

// OpenRecord may take long the first time for a job.
func OpenRecord(job *session.Job) (*Record, error) {
	receives, err := store.JobOf(job).Receives()
	if err != nil {
		return nil, err
	}
	return &Record{stored: job, job: store.JobOf(job), receives: receives, watch: &searchWatch{}}, nil
}

// Err returns the first error in reading. A nil Record has none.
func (r *Record) Err() error {
	if r == nil {
		return nil
	}
	return r.err
}

var errCancelled = errors.New("the search was cancelled")

// search is the job's Search. It returns nil if that fails or is cancelled.
func (r *Record) search(coming []uint64, wanted func(*history.Window) bool) *history.Window {
	w, err := r.job.Search(coming, func(w *history.Window) bool {
		if r.watch.cancelled.Load() {
			r.err = errCancelled
			return true
		}
		found := wanted(w)
		if !found {
			r.watch.done.Store(new(w.Done))
		}
		return found
	})
	r.err = cmp.Or(r.err, err)
	if r.err != nil {
		return nil
	}
	return w
}

// around returns nil if the journal lacks the receive, or cannot be read.
func (r *Record) around(rank int, n uint64) *history.Window {
	if rank < 0 || rank >= len(r.receives) || !r.receives[rank].Has(n) {
		return nil
	}
	w, err := r.job.Around(rank, n)
	r.err = cmp.Or(r.err, err)
	if err != nil || !w.Ranks[rank].Has(n) {
		return nil
	}
	return w
}

func (r *Record) everyRank() rankset.Set { return rankset.Range(0, len(r.receives)-1) }

func (r *Record) byRank(at protocol.Position) []uint64 {
	reached := make([]uint64, len(r.receives))
	for rank := range reached {
		reached[rank] = at[rank]
	}
	return reached
}

// windowFor returns the window that Stops need for a target: the one in which the last of its calls returns.
func windowFor(job *session.Job, by scale, target protocol.Position) (w *history.Window, err error) {
	stored := store.JobOf(job)
	latest := 0
	for rank, n := range target {
		if rank < 0 || rank >= job.Ranks || w != nil && !by.isBeyond(w, rank, n) {
			continue
		}
		latest = rank
		if w, err = by.around(stored, rank, n); err != nil {
			return nil, err
		}
	}
	if w != nil && reaches(w, by, target) {
		return w, nil
	}
	// Windows that begin at different checkpoints overlap, so another place may lie just beyond this one.
	for w, err = range by.windowsFrom(stored, latest, target[latest]) {
		if err != nil || reaches(w, by, target) {
			break
		}
	}
	return w, err
}

// reaches reports whether no place of a target comes after a window.
func reaches(w *history.Window, by scale, target protocol.Position) bool {
	for rank, n := range target {
		if rank >= 0 && rank < len(w.Ranks) && by.isBeyond(w, rank, n) {
			return false
		}
	}
	return true
}

// serves reports whether a window would do as windowFor's.
func serves(w *history.Window, by scale, target protocol.Position) bool {
	coversAny := w.First
	for rank, n := range target {
		coversAny = coversAny || rank >= 0 && rank < len(w.Ranks) && by.surrounds(w, rank, n)
	}
	return coversAny && reaches(w, by, target)
}
