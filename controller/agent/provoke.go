package agent

import (
	"time"

	"unhang/internal/order"
)

// Delays say where ranks are held up. A rank drives MPI's progress meanwhile.
type Delays struct {
	// Longest, unless zero, delays some calls by up to this long. Seed chooses which.
	Longest time.Duration
	Seed    uint64
	// Places has the return addresses and script lines of the calls in question; empty is all.
	Places []uint64
}

// Flip replays only the start of one job, with some matches changed.
type Flip struct {
	Job  int
	Cuts order.Cuts
	// Late has, by rank, how many calls it makes before it is held up for LateBy.
	Late   map[int]uint64
	LateBy time.Duration
}

func (f Flip) restrict(job int, reader *order.Reader) {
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
