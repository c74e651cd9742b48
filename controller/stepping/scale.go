package stepping

import (
	"iter"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/store"
	"unhang/session"
)

// scale is what the numbers of stops count: receives, or the points of calls. A rank passes them in ascending order.
type scale interface {
	around(job *store.Job, rank int, n uint64) (*history.Window, error)
	windowsFrom(job *store.Job, rank int, n uint64) iter.Seq2[*history.Window, error]
	surrounds(w *history.Window, rank int, n uint64) bool
	// isBeyond reports whether a rank gets to a stop only after the window's own marks.
	isBeyond(w *history.Window, rank int, n uint64) bool

	// include adds what must happen before a rank is at a stop.
	include(past *session.Past, w *history.Window, rank int, n uint64)
	// stopWithin returns the first stop at which a rank has passed the first length marks of its timeline.
	stopWithin(w *history.Window, rank int, length int32) uint64
	// firstStop returns the first at which a rank has done all that comes before the window's own marks.
	firstStop(w *history.Window, rank int) uint64
	// stopAtTime returns the first at which a rank has done all that it had done at a time of the record.
	stopAtTime(w *history.Window, rank int, when time.Duration) uint64

	// reached returns the last stop that a rank has come to, and next the one that lets it move on from there.
	reached(rank *protocol.Rank) uint64
	next(rank *protocol.Rank) uint64
	// timeOf returns when a rank was at a stop in the record, if the window tells.
	timeOf(w *history.Window, rank int, n uint64) (when time.Duration, known bool)
	// mayNeverCome reports whether a rank that is past its record may wait for ever on its way to a stop. The window may be nil.
	mayNeverCome(w *history.Window, rank int, status *protocol.Rank, n uint64) bool

	steering(moved map[int]uint64) protocol.Steering
}

// byReceives stops a rank in the call that completes its n-th receive.
type byReceives struct{}

func (byReceives) around(job *store.Job, rank int, n uint64) (*history.Window, error) {
	return job.Around(rank, n)
}

func (byReceives) windowsFrom(job *store.Job, rank int, n uint64) iter.Seq2[*history.Window, error] {
	return job.WindowsFrom(rank, n)
}

func (byReceives) surrounds(w *history.Window, rank int, n uint64) bool { return w.Surrounds(rank, n) }

// isBeyond goes by the call that hands a receive to the program, which may wait for more.
func (byReceives) isBeyond(w *history.Window, rank int, n uint64) bool {
	return n > w.Ranks[rank].ReceivesBefore(w.To[rank]) && !w.Last
}

// include takes all that the rank did for a receive beyond its last.
func (byReceives) include(past *session.Past, w *history.Window, rank int, n uint64) {
	if r := &w.Ranks[rank]; n > r.Receives() {
		past.Include(int32(rank), int32(len(r.Timeline)))
		return
	}
	past.IncludeReceive(rank, n)
}

func (byReceives) stopWithin(w *history.Window, rank int, length int32) uint64 {
	r := &w.Ranks[rank]
	if last := r.Timeline[length-1]; !last.Completes() {
		return w.ReceivesBeforeStart(session.Ref{Rank: int32(rank), Index: last.Index()}) + 1
	}
	return r.ReceivesBefore(length-1) + 1
}

func (byReceives) firstStop(w *history.Window, rank int) uint64 {
	first, _ := w.OwnReceives(rank)
	return first
}

func (byReceives) stopAtTime(w *history.Window, rank int, when time.Duration) uint64 {
	return w.ReceivesUntil(rank, when) + 1
}

func (byReceives) reached(rank *protocol.Rank) uint64 { return rank.Receives }

func (byReceives) next(rank *protocol.Rank) uint64 { return rank.Receives + 1 }

func (byReceives) timeOf(w *history.Window, rank int, n uint64) (time.Duration, bool) {
	if !w.Ranks[rank].Has(n) {
		return 0, false
	}
	return w.Receive(rank, n).Time, true
}

func (byReceives) mayNeverCome(_ *history.Window, _ int, status *protocol.Rank, _ uint64) bool {
	return status.Receives < status.StopAt
}

func (byReceives) steering(moved map[int]uint64) protocol.Steering {
	return protocol.Steering{StopAt: moved, Hurry: true}
}
