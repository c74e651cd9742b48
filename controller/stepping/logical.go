package stepping

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
	"unhang/session"
)

// first returns the logically first coming receive that is wanted, or 0 for its number.
//
// Lamport clocks know nothing of collectives. So the receive with the lowest
// clock gives way to any other that must happen before it.
func first(h *session.History, reached []uint64, ranks rankset.Set, wanted func(rank int, receive session.Receive) bool) (rank int, n uint64) {
	var candidates []session.Receive
	for rank := range ranks.Intersect(everyRank(h)).All() {
		r := &h.Ranks[rank]
		for n := max(reached[rank], r.Skipped) + 1; r.Has(n); n++ {
			if receive := h.Receive(rank, n); wanted(rank, receive) {
				candidates = append(candidates, receive)
				break
			}
		}
	}
	for len(candidates) > 0 {
		best := slices.MinFunc(candidates, func(a, b session.Receive) int { return cmp.Compare(a.Clock, b.Clock) })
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
