package stepping

import (
	"unhang/analysis/races"
	"unhang/controller/protocol"
	"unhang/session"
)

// Back returns the position for a rerun that has one rank at its earlier n-th receive. The others stay where they are,
// unless they may need what it does after that: the rerun would then have to let it go on.
func Back(h *session.History, at protocol.Position, rank int, n uint64) protocol.Position {
	target := protocol.Position{rank: n}
	if !h.Ranks[rank].Has(n) {
		return target
	}
	for other, length := range races.Unaffected(h, rank, n) {
		if reached := min(at[other], h.Ranks[other].ReceivesBefore(length)); other != rank && reached > 0 {
			target[other] = reached
		}
	}
	return target
}
