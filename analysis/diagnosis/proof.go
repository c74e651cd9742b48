package diagnosis

import (
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/rankset"
)

const (
	// patience is how long a call must have lasted to count in a proof. It covers what
	// the record cannot show: events still on their way, and sends being buffered.
	patience = 2 * time.Second
	// mourning leaves the launcher time to end a job in which a rank has died.
	mourning = 10 * time.Second
)

// deadlocked returns the ranks in blocking calls that nothing can ever release.
func (j *job) deadlocked() rankset.Set {
	if j.Moment.State.Forgetful {
		return rankset.Set{} // any receive may have a message on its way
	}
	// Finalizing runs the destructors of attributes, which may compute first and then communicate.
	finalizersMayCall := slices.ContainsFunc(j.ranks, (*rank).callsWhileFinalizing)
	g, blocked := newGraph(len(j.ranks)), make([]bool, len(j.ranks))
	for _, r := range j.ranks {
		finalize, finalizes := r.finalizeCall()
		switch {
		case !r.process.Recorded:
		case finalizes:
			if j.since(finalize.Time) >= patience && !finalizersMayCall {
				g.block(r.number, nil, nil)
			}
		case r.process.Gone:
			if j.since(r.process.GoneAt) >= mourning {
				g.block(r.number, nil, nil)
			}
		case j.standsStill(r):
			blocked[r.number] = true
			g.block(r.number, r.waits, func(n *need) *group { return n.certain })
		}
	}
	stuck := g.stuck()
	return j.ranksWhere(func(r *rank) bool { return blocked[r.number] && stuck[r.number] })
}

func (j *job) standsStill(r *rank) bool {
	moves := func(w *wait) bool { return w.Polling || j.since(w.Time) < patience }
	dying := r.process.Signal != 0 || r.process.Aborted
	return len(r.waits) > 0 && !dying && !slices.ContainsFunc(r.waits, moves) && !r.mayCallFromOtherThreads()
}

func (r *rank) callsWhileFinalizing() bool {
	return slices.ContainsFunc(r.Threads, func(thread journal.Activity) bool {
		return len(thread.Inside) > 1 && thread.Inside[0].Call == callFinalize
	})
}

func (j *job) isProven(ranks rankset.Set) bool {
	return !ranks.Empty() && ranks.Minus(j.proven).Empty()
}
