package stepping

import (
	"iter"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
)

// byCalls is the scale of protocol.CallStop's points.
type byCalls struct{}

func pointsOf(calls protocol.CallPosition) protocol.Position {
	points := protocol.Position{}
	for rank, stop := range calls {
		points[rank] = stop.Point()
	}
	return points
}

func pointAfter(call uint64) uint64 { return protocol.CallStop{Number: call}.Point() }

// lengthAt returns how much of its timeline a rank has passed at a point.
func lengthAt(w *history.Window, rank int, point uint64) int32 {
	stop := protocol.CallStopAt(point)
	if stop.Before {
		return w.BeginningOfCall(rank, stop.Number)
	}
	return w.BeginningOfCall(rank, stop.Number+1)
}

// callOf returns nil if the window lacks the call of a point.
func callOf(w *history.Window, rank int, point uint64) *session.Operation {
	ref := w.Numbered(int32(rank), protocol.CallStopAt(point).Number)
	if ref == session.None {
		return nil
	}
	return w.At(ref)
}

func hasReturned(call *session.Operation) bool {
	return call.Ended > 0 || call.Posted.Has(journal.Returns)
}

func (byCalls) around(job *store.Job, rank int, point uint64) (*history.Window, error) {
	return job.AroundCall(rank, protocol.CallStopAt(point).Number)
}

func (byCalls) windowsFrom(job *store.Job, rank int, point uint64) iter.Seq2[*history.Window, error] {
	return job.WindowsFromCall(rank, protocol.CallStopAt(point).Number)
}

func (byCalls) surrounds(w *history.Window, rank int, point uint64) bool {
	return w.SurroundsCall(rank, protocol.CallStopAt(point).Number)
}

// isBeyond knows that a call has returned only once the window has the next one, or the end of the rank's journal.
func (byCalls) isBeyond(w *history.Window, rank int, point uint64) bool {
	length := lengthAt(w, rank, point)
	mayGrow := int(length) == len(w.Ranks[rank].Timeline) && w.GoesOn(int32(rank))
	return !w.Last && (length > w.To[rank] || mayGrow)
}

func (byCalls) include(past *session.Past, w *history.Window, rank int, point uint64) {
	past.Include(int32(rank), lengthAt(w, rank, point))
	// MPI does not promise that MPI_Finalize waits for all ranks, but in every library it does.
	call := callOf(w, rank, point)
	if call == nil || call.Posted.Call != mpi.Named("Finalize") || protocol.CallStopAt(point).Before {
		return
	}
	for other := range w.Ranks {
		past.Include(int32(other), int32(len(w.Ranks[other].Timeline)))
	}
}

func (byCalls) stopWithin(w *history.Window, rank int, length int32) uint64 {
	return pointAfter(w.CallWith(rank, length))
}

func (byCalls) firstStop(w *history.Window, rank int) uint64 {
	return pointAfter(w.OperationsBefore(rank))
}

func (byCalls) stopAtTime(w *history.Window, rank int, when time.Duration) uint64 {
	return pointAfter(w.CallAt(rank, when))
}

func (byCalls) reached(rank *protocol.Rank) uint64 { return rank.At.Point() }

func (byCalls) next(rank *protocol.Rank) uint64 {
	if rank.At.Before {
		return pointAfter(rank.At.Number)
	}
	return pointAfter(rank.At.Number + 1)
}

func (byCalls) timeOf(w *history.Window, rank int, point uint64) (time.Duration, bool) {
	call := callOf(w, rank, point)
	if call == nil {
		return 0, false
	}
	return call.Began, true
}

func (byCalls) mayNeverCome(w *history.Window, rank int, _ *protocol.Rank, point uint64) bool {
	if w == nil {
		return true
	}
	call := callOf(w, rank, point)
	return call == nil || !hasReturned(call) && !protocol.CallStopAt(point).Before
}

func (byCalls) steering(moved map[int]uint64) protocol.Steering {
	calls := protocol.CallPosition{}
	for rank, point := range moved {
		calls[rank] = protocol.CallStopAt(point)
	}
	return protocol.Steering{StopAtCall: calls, Hurry: true}
}
