package controller

import (
	"fmt"
	"slices"
	"time"

	"unhang/controller/agent"
	"unhang/session"
	"unhang/watchdog"
)

func (r *Run) recordLeft() bool {
	return slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.RecordLeft })
}

// checkForStall finds a replay that stands still before the end of its record. That is a divergence, never the program's hang.
func (r *Run) checkForStall() {
	const least, slowdown, withoutJournal = 3 * time.Second, 10, 10 * time.Second
	if r.anyStopped() || r.output.passing.Load() > 0 || r.agentIsLate() || r.status.Busy || !r.absent.ranks.Empty() {
		r.steps.excusedAt = time.Now()
		return
	}
	still := min(time.Since(r.watch.activeAt), time.Since(r.steps.excusedAt), r.view.Verdict.Silence)
	allWait := !slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.Phase == agent.Computing })
	patience := least + slowdown*r.status.Gap
	if r.status.Gap < 0 {
		patience = withoutJournal
	}
	if !allWait {
		patience = max(patience, r.options.Timeout)
	}
	switch holds := slices.ContainsFunc(r.status.Ranks, func(rank agent.Rank) bool { return rank.Held }); {
	case still < patience:
	case !allWait && r.options.Timeout == 0:
		if r.view.Verdict.State == watchdog.Unusual && !r.watch.warned {
			r.watch.warned = true
			r.sample(session.Running, fmt.Sprintf("the replay has been silent for %s before the end of its record; it runs on (--timeout would end it)", seconds(still)))
		}
	case holds && !r.steps.unheld:
		r.warn("the record does not know what some wildcard receives matched, and the replay waits for them; they now run free, so it may differ")
		r.steps.unheld, r.steps.excusedAt = true, time.Now()
		r.steer(agent.Steering{Unhold: true})
	default:
		if stall, answered := ask(patienceWithAgents, r.network.agents.Stalled, struct{}{}); answered {
			stall.Divergence.Happened += r.placementNote()
			if r.options.Flips() {
				r.notify("MPI allows the flipped order, but this run cannot get there, perhaps because the library makes a send or a collective wait; this is no hang of the program's")
			}
			r.diverge(&stall.Divergence)
		}
	}
}
