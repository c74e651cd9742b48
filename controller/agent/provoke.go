package agent

import (
	"unhang/controller/protocol"
	"unhang/internal/order"
)

func restrict(f protocol.Flip, job int, reader *order.Reader) {
	if job == f.Job {
		reader.Restrict(f.Cuts)
	}
}

// provoke sets up a rank that has joined, while it waits for the answer.
func (r *rank) provoke() {
	const slowRanks = 4 // at each site, on average, so that a large job takes no longer than a small one
	config, shared := r.agent.Delays, &r.shared.Delays
	shared.Seed, shared.Longest = config.Seed<<24|uint64(r.number), uint32(config.Longest.Microseconds())
	shared.Odds = uint32(max(2, r.job.info.Ranks/slowRanks))
	shared.PlaceCount = uint32(copy(shared.Places[:], config.Places))
	if replay := r.agent.Replay; replay != nil && r.job.record != nil && r.job.record.job.Number == replay.Flip.Job {
		if calls, late := replay.Flip.Late[r.number]; late {
			shared.LateAfter, shared.LateBy = calls, uint32(replay.Flip.LateBy.Microseconds())
		}
	}
	shared.Active = asWord(shared.Longest != 0 || shared.LateBy != 0)
}
