package stepping

import (
	"cmp"
	"math"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/journal"
	"unhang/session"
)

// Calls are looked up in a rank's own blocks, which takes no window.

func (r *Record) note(err error) { r.err = cmp.Or(r.err, err) }

// callBefore returns a rank's last call with a lower number. Its Operation is 0 if the journal has none.
func (r *Record) callBefore(rank int, number uint64) session.Event {
	call, err := r.job.CallBefore(rank, number)
	r.note(err)
	return call
}

func (r *Record) lastCall(rank int) uint64 { return r.callBefore(rank, math.MaxUint64).Operation }

// has reports whether a number lies among those of the calls that the journal holds of a rank. A nil Record has none.
func (r *Record) has(rank int, number uint64) bool {
	return r != nil && r.callBefore(rank, number+1).Operation != 0 && number <= r.lastCall(rank)
}

// stopIn returns where a step to a call leads: to its end, or before it if it never returned in the record.
// The time is that of the record there.
func (r *Record) stopIn(rank int, call session.Event) (protocol.CallStop, time.Duration) {
	when, returned, err := r.job.Returned(rank, call.Operation)
	r.note(err)
	if !returned {
		when = call.Time
	}
	return protocol.CallStop{Number: call.Operation, Before: !returned}, when
}

// firstCallAfter returns the number from which calls have a stop that lies beyond a point.
func firstCallAfter(point uint64) uint64 { return max(1, (point+1)/2) }

// stopAhead returns the stop in a rank's count-th call from a place on, or in its last. It is the zero value if there is none.
// Where the journal does not have the place, it can only count numbers.
func (r *Record) stopAhead(rank int, from protocol.CallStop, count uint64) protocol.CallStop {
	first := firstCallAfter(from.Point())
	if !r.has(rank, max(1, from.Number)) {
		return protocol.CallStop{Number: first + count - 1}
	}
	var last session.Event
	for call, err := range r.job.CallsFrom(rank, first) {
		r.note(err)
		last = call
		count--
		if count == 0 || err != nil {
			break
		}
	}
	if last.Operation == 0 {
		return protocol.CallStop{}
	}
	stop, _ := r.stopIn(rank, last)
	if stop == from {
		stop.Before = false // it has been shown, and now the rank enters it
	}
	return stop
}

// eachCallWith visits a rank's calls from a number on in which there is an event that is wanted, until visit returns false.
func (r *Record) eachCallWith(rank int, from uint64, wanted func(*session.Shape) bool, visit func(call session.Event) bool) {
	var marked []bool
	searched := 0
	last := r.lastCall(rank)
	for block, err := range r.job.BlocksFrom(rank, from) {
		if r.watch.cancelled.Load() {
			err = errCancelled
		}
		if r.note(err); r.err != nil {
			return
		}
		const worthShowing = 64 // blocks
		if searched++; searched > worthShowing {
			r.watch.done.Store(new(float64(block.Operations) / float64(max(1, last))))
		}
		marked = marked[:0]
		hasAny := false
		for i := range block.Shapes {
			marked = append(marked, wanted(&block.Shapes[i]))
			hasAny = hasAny || marked[i]
		}
		if hasAny && !r.visitMarked(rank, from, block, marked, visit) {
			return
		}
	}
}

func (r *Record) visitMarked(rank int, from uint64, block *journal.Block, marked []bool, visit func(call session.Event) bool) (goesOn bool) {
	var call session.Event
	i := 0
	for event := range block.Events() {
		isMarked := marked[block.Sequence[i]]
		i++
		if event.Kind == journal.Enter {
			call = event
		}
		if !isMarked || event.Operation < from {
			continue
		}
		if call.Operation == 0 {
			call = r.callBefore(rank, event.Operation+1) // it began in an earlier block
		}
		if call.Operation >= from && !visit(call) {
			return false
		}
	}
	return true
}

// nextStopWith returns the first stop beyond a point whose call has an event that is wanted, or the zero value.
func (r *Record) nextStopWith(rank int, point uint64, wanted func(*session.Shape) bool) (found protocol.CallStop, when time.Duration) {
	r.eachCallWith(rank, firstCallAfter(point), wanted, func(call session.Event) bool {
		if stop, at := r.stopIn(rank, call); stop.Point() > point {
			found, when = stop, at
		}
		return found.Number == 0
	})
	return found, when
}

// EstimateCalls is Estimate for places among the calls.
func EstimateCalls(job *session.Job, from, to protocol.CallPosition) time.Duration {
	r, err := OpenRecord(job)
	if err != nil {
		return 0
	}
	return max(0, r.timeOfCalls(to)-r.timeOfCalls(from))
}

// timeOfCalls asks only a few ranks.
func (r *Record) timeOfCalls(calls protocol.CallPosition) (latest time.Duration) {
	const mostAsked = 8
	asked := 0
	for rank := 0; rank < len(r.receives) && asked < mostAsked; rank++ {
		if stop, named := calls[rank]; named {
			latest = max(latest, r.callBefore(rank, stop.Number+1).Time)
			asked++
		}
	}
	return latest
}

// CallProgress is Progress for places among the calls.
func CallProgress(from, to protocol.CallPosition, ranks []protocol.Rank) float64 {
	return progress(pointsOf(from), pointsOf(to), ranks, byCalls{}.reached)
}

// CurrentCalls returns where the ranks of a replay are that are stopped.
func CurrentCalls(ranks []protocol.Rank) protocol.CallPosition {
	calls := protocol.CallPosition{}
	for number := range ranks {
		if rank := &ranks[number]; rank.Phase == protocol.Stopped && rank.At.Number > 0 {
			calls[number] = rank.At
		}
	}
	return calls
}
