package history

import "unhang/internal/mpi"

// cutter finds how far each rank can go on what has been read: up to the first completion
// whose causes are not known yet, or lie beyond where their own ranks stop.
type cutter struct {
	*History
	walker   *Walker
	awaited  []bool // ranks of which more must be read
	meetings map[collectiveRound]*Meeting
	causes   []Place // only to reuse its memory
}

// settledUpTo returns the greatest consistent cut within reach. It also says which ranks gain nothing by reading on.
func (h *History) settledUpTo(reach []int32) (cut []int32, ahead []bool) {
	c := &cutter{History: h, awaited: make([]bool, len(h.Ranks)), meetings: map[collectiveRound]*Meeting{}}
	c.walker = NewWalkerFrom(h.openings(), reach, c.step)
	c.walker.Walk()
	ahead = make([]bool, len(h.Ranks))
	for rank := range int32(len(ahead)) {
		ahead[rank] = !c.walker.HasEnded(rank) && !c.awaited[rank]
	}
	return c.walker.Passed(), ahead
}

func (c *cutter) step(at Place) bool {
	mark := c.Ranks[at.Rank].Timeline[at.Mark]
	if !mark.Completes() {
		return true
	}
	ref := Ref{at.Rank, mark.Index()}
	operation := c.At(ref)
	switch call := operation.Posted.Call; {
	case call.Kind() == mpi.Collective:
		return c.waitForMembers(ref)
	case call.Kind() == mpi.Send && !call.Is(mpi.Synchronous):
		return true
	}
	if rank := c.awaitedFor(ref); rank >= 0 {
		return c.walker.WaitFor(at.Rank, c.unread(rank))
	}
	return operation.Partner == None || c.walker.WaitFor(at.Rank, c.BeginningOf(operation.Partner))
}

// unread stands for a mark of a later window.
func (c *cutter) unread(rank int32) Place {
	c.awaited[rank] = true
	return Place{rank, never}
}

func (c *cutter) waitForMembers(ref Ref) bool {
	operation := c.At(ref)
	if !c.joinsAll(operation.Posted) {
		c.causes = c.appendEntries(c.causes[:0], ref)
		for _, entry := range c.causes {
			if !c.walker.WaitFor(ref.Rank, entry) {
				return false
			}
		}
		return true
	}
	round := collectiveRound{operation.Posted.Comm, operation.Clock}
	if c.meetings[round] == nil {
		c.meetings[round] = &Meeting{Missing: c.appendEntries(nil, ref)}
	}
	return c.walker.WaitForAll(ref.Rank, c.meetings[round])
}

// appendEntries is AppendCauses for a collective, with the members that have not been read that far.
func (c *cutter) appendEntries(entries []Place, ref Ref) []Place {
	operation := c.At(ref)
	comm := operation.Posted.Comm
	for _, member := range c.neededBy(ref.Rank, operation.Posted) {
		if member < 0 || member == ref.Rank {
			continue
		}
		part := c.Collective(member, comm, operation.Clock)
		switch r := &c.Ranks[member]; {
		case part != None && contributes(c.At(part).Posted):
			entries = append(entries, c.BeginningOf(part))
		case part == None && r.goesOn && operation.Clock > r.entered[comm]:
			entries = append(entries, c.unread(member))
		}
	}
	return entries
}
