package stepping

import (
	"unhang/analysis/races"
	"unhang/controller/protocol"
	"unhang/internal/history"
)

// Back returns the position for a rerun that has one rank at its earlier n-th receive. The others stay where they are,
// unless they may need what it does after that: the rerun would then have to let it go on.
// In a long journal, none stays further on than the window of that receive.
func Back(r *Record, at protocol.Position, rank int, n uint64) protocol.Position {
	target := protocol.Position{rank: n}
	w := r.around(rank, n)
	if w == nil {
		return target
	}
	for other, length := range w.Precedence().Within(knownWithin(w, races.Unaffected(w.History, rank, n))) {
		if reached := min(at[other], w.Ranks[other].ReceivesBefore(length)); other != rank && reached > 0 {
			target[other] = reached
		}
	}
	return target
}

// knownWithin cuts timelines short where the window no longer knows all that they need.
func knownWithin(w *history.Window, lengths []int32) []int32 {
	for rank := range lengths {
		lengths[rank] = min(lengths[rank], w.To[rank])
		for place, mark := range w.Own(rank) {
			if w.Resumed && mark.Completes() && w.Inherited(history.Ref{Rank: int32(rank), Index: mark.Index()}) {
				lengths[rank] = min(lengths[rank], place)
			}
		}
	}
	return lengths
}
