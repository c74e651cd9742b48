package history

import (
	"iter"
	"maps"

	"unhang/internal/mpi"
)

// carryOn begins the next window with what it keeps of this one. It shares nothing that either changes.
func (p *pass) carryOn(w *Window) {
	s := p.selectFrom(w)
	p.waiting = w.operationsBetween(w.To, w.Lengths())
	p.history = &History{Definitions: w.Definitions, Ranks: make([]RankHistory, len(w.Ranks)), backlog: w.backlog}
	for rank := range w.Ranks {
		p.passed[rank] += uint64(w.To[rank] - w.From[rank])
		c := carrier{old: &w.Ranks[rank], new: &p.history.Ranks[rank], cut: w.To[rank], tail: s.tail[rank]}
		c.moveOperations(s.kept[rank])
		c.moveTimeline()
		c.moveReceives()
		c.moveReader(&p.readers[rank])
	}
}

// carrier moves one rank's operations into the next window.
type carrier struct {
	old, new  *RankHistory
	cut, tail int32   // in the old timeline
	moved     []int32 // by old operation, its new place or -1
}

// at is moved for an operation that may be -1.
func (c *carrier) at(index int32) int32 {
	if index < 0 {
		return -1
	}
	return c.moved[index]
}

func (c *carrier) moveOperations(kept []bool) {
	old, r := c.old, c.new
	r.goesOn = old.goesOn
	r.opening = opening{clock: old.clockAt(c.cut), entered: old.entered}
	r.Operations = make([]Operation, 0, len(old.Operations)+len(old.Operations)/16)
	c.moved = make([]int32, len(old.Operations))
	for index, keep := range kept {
		c.moved[index] = -1
		if !keep {
			continue
		}
		c.moved[index] = int32(len(r.Operations))
		r.Operations = append(r.Operations, c.unlinked(old.Operations[index]))
		if old.Operations[index].Begin < c.tail {
			r.received = append(r.received, old.receivesBeforeStart(int32(index)))
		}
		if index < int(old.inherited) {
			r.inherited++
		}
	}
	r.takers = make([]int32, 0, len(old.takers))
	for _, index := range old.takers {
		if kept[index] {
			r.takers = append(r.takers, c.moved[index])
		}
	}
}

// unlinked returns an operation without what the next window works out anew.
func (c *carrier) unlinked(operation Operation) Operation {
	operation.Partner = None
	if operation.Begin >= c.cut || operation.End >= c.cut && operation.Result.Receives() {
		operation.Clock = 0
	}
	// Its shapes would keep those of their whole blocks in memory.
	if operation.Begin < c.tail {
		operation.Posted = new(*operation.Posted)
		if operation.Result != nil {
			operation.Result = new(*operation.Result)
		}
	}
	return operation
}

// clockAt returns the rank's Lamport clock once it has passed that many marks.
func (r *RankHistory) clockAt(place int32) uint64 {
	clock := r.clock
	for _, mark := range r.Timeline[r.from:place] {
		switch operation := &r.Operations[mark.Index()]; {
		case !mark.Completes() && operation.Sends():
			clock++
		case mark.Completes() && operation.Result.Receives():
			clock = max(clock, operation.Clock) + 1
		}
	}
	return clock
}

func (c *carrier) moveTimeline() {
	r := c.new
	r.Timeline = make([]Mark, 0, len(c.old.Timeline)+len(c.old.Timeline)/16)
	for _, mark := range c.old.Timeline {
		index := c.moved[mark.Index()]
		if index < 0 {
			continue
		}
		if mark.Completes() {
			r.Operations[index].End = int32(len(r.Timeline))
		} else {
			r.Operations[index].Begin = int32(len(r.Timeline))
		}
		r.Timeline = append(r.Timeline, Mark(index<<1)|mark&1)
	}
	r.from = c.shifted(c.cut)
}

// shifted returns the new place of one in the old timeline's tail.
func (c *carrier) shifted(place int32) int32 {
	return place - int32(len(c.old.Timeline)-len(c.new.Timeline))
}

func (c *carrier) moveReceives() {
	old, r := c.old, c.new
	r.Skipped = old.Skipped + uint64(old.completedBefore(c.tail))
	r.receives = make([]completedReceive, 0, len(old.receives))
	for receive := range old.allReceives() {
		operation := &old.Operations[receive.operation]
		moved := completedReceive{operation: c.moved[receive.operation], probe: -1, returned: c.shifted(receive.returned)}
		// Other probes are tied to their receives anew.
		if operation.Posted.Call.Kind() == mpi.MatchedReceive {
			moved.probe = c.at(receive.probe)
		}
		if operation.End >= c.tail {
			r.receives = append(r.receives, moved)
		} else if moved.operation >= 0 {
			r.earlier = append(r.earlier, moved)
		}
	}
}

// allReceives yields the completed ones that are here, in order.
func (r *RankHistory) allReceives() iter.Seq[completedReceive] {
	return func(yield func(completedReceive) bool) {
		for _, receives := range [][]completedReceive{r.earlier, r.receives} {
			for _, receive := range receives {
				if !yield(receive) {
					return
				}
			}
		}
	}
}

func (c *carrier) moveReader(reader *rankReader) {
	reader.RankHistory = c.new
	reader.returned = max(0, reader.returned-int(c.new.Skipped-c.old.Skipped))

	var numbers numbering
	for _, run := range reader.numbers {
		for i := range run.length {
			if index := c.moved[run.index+i]; index >= 0 {
				numbers.add(index, run.first+uint64(i))
			}
		}
	}
	reader.numbers = numbers

	maps.DeleteFunc(reader.inside, func(_ uint32, calls []int32) bool { return len(calls) == 0 })
	for _, calls := range reader.inside {
		for i, call := range calls {
			calls[i] = c.at(call)
		}
	}
	probeOf := map[int32]int32{}
	for receive, probe := range reader.probeOf {
		if c.moved[receive] >= 0 {
			probeOf[c.moved[receive]] = c.at(probe)
		}
	}
	reader.probeOf = probeOf
	reader.claimants = map[int32]bool{}
	for _, index := range c.old.claims {
		reader.claimants[c.moved[index]] = true
	}
}
