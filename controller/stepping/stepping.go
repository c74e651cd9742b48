// Package stepping moves a replay receive by receive, or call by call. A Plan works out from the Record where a step leads.
// A Queue keeps a user's steps in order. Stops, in the controller, turns each target into the stops of the ranks.
//
// Where a function returns a position to run to, an empty one means that the record has nothing further.
package stepping

import (
	"maps"
	"math"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/session"
)

// Reached returns the receive at which a rank is stopped, or else its latest.
func Reached(rank *protocol.Rank) uint64 {
	if rank.Phase == protocol.Stopped && rank.StopAt > 0 {
		return rank.StopAt
	}
	return rank.Receives
}

// Current returns the position of a replay. It leaves out ranks that have received nothing.
func Current(ranks []protocol.Rank) protocol.Position {
	at := protocol.Position{}
	for rank := range ranks {
		if n := Reached(&ranks[rank]); n > 0 {
			at[rank] = n
		}
	}
	return at
}

// Ranks moves each rank of a set by count receives, and none beyond its last.
// Without a Record, for a session that has no journal, the last is not known.
func Ranks(r *Record, at protocol.Position, ranks rankset.Set, count uint64) protocol.Position {
	target := protocol.Position{}
	for rank := range ranks.All() {
		last := uint64(math.MaxUint64)
		if r != nil {
			last = r.receives[rank].Last
		}
		if at[rank] < last {
			target[rank] = at[rank] + min(count, last-at[rank])
		}
	}
	return target
}

// Job takes the job's next count receives in logical order. It also returns the rank of the last one.
func Job(r *Record, at protocol.Position, count uint64) (target protocol.Position, last int) {
	target, last = protocol.Position{}, -1
	reached := r.byRank(at)
	for range count {
		rank, n := first(r, reached, r.everyRank(), func(int, session.Receive) bool { return true })
		if n == 0 {
			break
		}
		reached[rank], target[rank], last = n, n, rank
	}
	return target, last
}

// NextWildcard finds the logically first coming wildcard receive of some ranks; an empty set is all.
func NextWildcard(r *Record, at protocol.Position, ranks rankset.Set) protocol.Position {
	if ranks.Empty() {
		ranks = r.everyRank()
	}
	return position(first(r, r.byRank(at), ranks, func(_ int, receive session.Receive) bool { return receive.Wildcard }))
}

// Estimate returns how long the record took from one position to another. From none, it includes the launch.
// It is 0 if the journal cannot tell.
func Estimate(job *session.Job, from, to protocol.Position) time.Duration {
	r, err := OpenRecord(job)
	if err != nil {
		return 0
	}
	return max(0, timeOf(r, to)-timeOf(r, from))
}

// Progress returns which part of the receives between two positions the ranks have done.
func Progress(from, to protocol.Position, ranks []protocol.Rank) float64 {
	return progress(from, to, ranks, Reached)
}

func progress(from, to protocol.Position, ranks []protocol.Rank, reached func(*protocol.Rank) uint64) float64 {
	var done, total uint64
	for rank, n := range to {
		start := min(from[rank], n)
		if total += n - start; rank >= 0 && rank < len(ranks) {
			done += max(start, min(n, reached(&ranks[rank]))) - start
		}
	}
	return float64(done) / float64(max(total, 1))
}

// timeOf reads only a few windows, however far apart the ranks are.
func timeOf(r *Record, at protocol.Position) (latest time.Duration) {
	const mostRead = 4
	var w *history.Window
	read := 0
	for _, rank := range slices.Sorted(maps.Keys(at)) {
		n := at[rank]
		if rank < 0 || rank >= len(r.receives) || !r.receives[rank].Has(n) {
			continue
		}
		if (w == nil || n > w.Ranks[rank].Receives()) && read < mostRead {
			w = r.around(rank, n)
			read++
		}
		if w != nil && w.Ranks[rank].Has(n) {
			latest = max(latest, w.Receive(rank, n).Time)
		}
	}
	return latest
}

func position(rank int, n uint64) protocol.Position {
	if n == 0 {
		return nil
	}
	return protocol.Position{rank: n}
}

// LastReceives returns each rank's last receive.
func LastReceives(r *Record) protocol.Position {
	position := protocol.Position{}
	for rank := range r.receives {
		if last := r.receives[rank].Last; last > 0 {
			position[rank] = last
		}
	}
	return position
}

// StoredLastReceives is LastReceives for a job whose Record is not at hand.
func StoredLastReceives(job *session.Job) (protocol.Position, error) {
	moment, err := job.Moment()
	if err != nil {
		return nil, err
	}
	position := protocol.Position{}
	for rank, state := range moment.State.Ranks {
		if state.Receives > 0 {
			position[rank] = state.Receives
		}
	}
	return position, nil
}
