package stepping

import (
	"cmp"
	"slices"

	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/session"
)

// first returns the logically first coming receive that is wanted, or 0 for its number.
// Nothing in a later window must happen before it, so the first window that has any decides.
func first(r *Record, reached []uint64, ranks rankset.Set, wanted func(rank int, receive session.Receive) bool) (rank int, n uint64) {
	coming := make([]uint64, len(reached))
	for rank := range ranks.Intersect(r.everyRank()).All() {
		if next := max(reached[rank], r.receives[rank].Skipped) + 1; r.receives[rank].Has(next) {
			coming[rank] = next
		}
	}
	if !slices.ContainsFunc(coming, func(n uint64) bool { return n > 0 }) {
		return 0, 0
	}
	var candidates []session.Receive
	w := r.search(coming, func(w *history.Window) bool {
		candidates = candidatesIn(w, coming, wanted)
		return len(candidates) > 0
	})
	if w == nil {
		return 0, 0
	}
	return earliest(w, reached, append(candidates, untiedAhead(w, coming, candidates, wanted)...))
}

// untiedAhead returns candidates from the look ahead, which an own mark may need without the window knowing it.
func untiedAhead(w *history.Window, coming []uint64, own []session.Receive, wanted func(rank int, receive session.Receive) bool) (candidates []session.Receive) {
	coming = slices.Clone(coming)
	for _, receive := range own {
		coming[receive.Operation.Rank] = 0
	}
	for rank, next := range coming {
		if next == 0 {
			continue
		}
		_, last := w.OwnReceives(rank)
		for n := max(next, last+1); n <= w.ReceivesUntil(rank, w.UntiedUntil); n++ {
			if receive := w.Receive(rank, n); wanted(rank, receive) {
				candidates = append(candidates, receive)
				break
			}
		}
	}
	return candidates
}

// candidatesIn returns each rank's first coming receive that is wanted.
func candidatesIn(w *history.Window, coming []uint64, wanted func(rank int, receive session.Receive) bool) (candidates []session.Receive) {
	for rank, next := range coming {
		if next == 0 {
			continue
		}
		first, last := w.OwnReceives(rank)
		for n := max(next, first); n <= last; n++ {
			if receive := w.Receive(rank, n); wanted(rank, receive) {
				candidates = append(candidates, receive)
				break
			}
		}
	}
	return candidates
}

// earliest goes by Lamport clocks. Those know nothing of collectives, so the receive
// with the lowest clock gives way to any other that must happen before it. Where the window cannot tell that, times come first.
func earliest(w *history.Window, reached []uint64, candidates []session.Receive) (rank int, n uint64) {
	h := w.History
	inOrder := func(a, b session.Receive) int {
		if w.Resumed && min(a.Time, b.Time) <= w.UntiedUntil && a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return cmp.Compare(a.Clock, b.Clock)
	}
	for len(candidates) > 0 {
		best := slices.MinFunc(candidates, inOrder)
		rank, n = int(best.Operation.Rank), best.N
		if len(candidates) == 1 {
			break
		}
		past := behind(h, reached)
		past.Include(best.Operation.Rank, h.At(best.Operation).End+1)
		candidates = slices.DeleteFunc(candidates, func(other session.Receive) bool {
			return other.Operation == best.Operation || h.At(other.Operation).End >= past.Length[other.Operation.Rank]
		})
	}
	return rank, n
}

// behind returns what is known to have happened, so that a search for causes ends there.
func behind(h *session.History, reached []uint64) *session.Past {
	past := h.NewPast()
	for rank, n := range reached {
		if !h.Ranks[rank].Has(n) {
			continue
		}
		receive := h.Receive(rank, n)
		past.Length[rank] = max(past.Length[rank], h.At(receive.Operation).End+1)
		if send := receive.Send; send != session.None {
			past.Length[send.Rank] = max(past.Length[send.Rank], h.At(send).Begin+1)
		}
	}
	return past
}
