// Package stepping moves a replay receive by receive. A Plan works out from the recorded History where a step leads.
// A Queue keeps a user's steps in order. Stops, in the controller, turns each target into the stops of the ranks.
//
// Where a function returns a position to run to, an empty one means that the record has nothing further.
package stepping

import (
	"math"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/session"
)

// Reached returns the receive at which a rank is stopped, or else its latest.
func Reached(rank *protocol.Rank) uint64 {
	if rank.Phase == protocol.Stopped {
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
// Without a history, for a record that has no journal, the last is not known.
func Ranks(h *session.History, at protocol.Position, ranks rankset.Set, count uint64) protocol.Position {
	target := protocol.Position{}
	for rank := range ranks.All() {
		last := uint64(math.MaxUint64)
		if h != nil {
			last = h.Ranks[rank].Receives()
		}
		if at[rank] < last {
			target[rank] = at[rank] + min(count, last-at[rank])
		}
	}
	return target
}

// Job takes the job's next count receives in logical order. It also returns the rank of the last one.
func Job(h *session.History, at protocol.Position, count uint64) (target protocol.Position, last int) {
	target, last = protocol.Position{}, -1
	reached := byRank(h, at)
	for range count {
		rank, n := first(h, reached, everyRank(h), func(int, session.Receive) bool { return true })
		if n == 0 {
			break
		}
		reached[rank], target[rank], last = n, n, rank
	}
	return target, last
}

// NextWildcard finds the logically first coming wildcard receive of some ranks; an empty set is all.
func NextWildcard(h *session.History, at protocol.Position, ranks rankset.Set) protocol.Position {
	if ranks.Empty() {
		ranks = everyRank(h)
	}
	return position(first(h, byRank(h, at), ranks, func(_ int, receive session.Receive) bool { return receive.Wildcard }))
}

// Estimate returns how long the record took from one position to another. From none, it includes the launch.
func Estimate(h *session.History, from, to protocol.Position) time.Duration {
	return max(0, timeOf(h, to)-timeOf(h, from))
}

// Progress returns which part of the receives between two positions the ranks have done.
func Progress(from, to protocol.Position, ranks []protocol.Rank) float64 {
	var done, total uint64
	for rank, n := range to {
		start := min(from[rank], n)
		if total += n - start; rank >= 0 && rank < len(ranks) {
			done += max(start, min(n, Reached(&ranks[rank]))) - start
		}
	}
	return float64(done) / float64(max(total, 1))
}

func timeOf(h *session.History, at protocol.Position) (latest time.Duration) {
	for rank, n := range at {
		if rank >= 0 && rank < len(h.Ranks) && h.Ranks[rank].Has(n) {
			latest = max(latest, h.Receive(rank, n).Time)
		}
	}
	return latest
}

func everyRank(h *session.History) rankset.Set { return rankset.Range(0, len(h.Ranks)-1) }

func byRank(h *session.History, at protocol.Position) []uint64 {
	reached := make([]uint64, len(h.Ranks))
	for rank := range reached {
		reached[rank] = at[rank]
	}
	return reached
}

func position(rank int, n uint64) protocol.Position {
	if n == 0 {
		return nil
	}
	return protocol.Position{rank: n}
}

// LastReceives returns each rank's last receive.
func LastReceives(h *session.History) protocol.Position {
	position := protocol.Position{}
	for rank := range h.Ranks {
		if last := h.Ranks[rank].Receives(); last > 0 {
			position[rank] = last
		}
	}
	return position
}

// StoredLastReceives is LastReceives for a job whose history is not at hand.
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
