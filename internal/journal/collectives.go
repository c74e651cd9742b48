package journal

import (
	"maps"
	"slices"

	"unhang/internal/mpi"
)

const (
	// A root can run this far ahead of the slowest member before its entries are only counted.
	mostOpenRounds    = 1 << 15
	keptDisagreements = 4
	keptOpenRounds    = 16
	// A host cannot tell when the members on other hosts have entered a round, so it keeps the last that its own have.
	keptPassedRounds = 32
)

// enterCollective returns the number of the round.
func (t *Tracker) enterCollective(rank int32, shape Shape) (number uint64) {
	comm := t.comm(shape.Comm)
	if comm == nil {
		return 0
	}
	series := t.series[shape.Comm]
	if series == nil {
		series = &Series{Comm: shape.Comm}
		t.series[shape.Comm] = series
	}
	if series.Entered == nil {
		series.Entered = map[int32]uint64{}
	}
	series.Entered[rank]++
	number = series.Entered[rank]
	if number <= series.Closed || number > series.Closed+mostOpenRounds {
		return number
	}
	for uint64(len(series.Open)) < number-series.Closed {
		series.Open = append(series.Open, Round{Number: series.Closed + uint64(len(series.Open)) + 1})
	}
	round := &series.Open[number-series.Closed-1]
	switch entered := round.add(rank, shape); {
	case number == series.Closed+1 && series.allEntered(comm, number, entered):
		series.closeFirst(comm)
		if shape.Call.Is(mpi.Frees) && series.settled() {
			delete(t.series, shape.Comm)
		}
	case t.isPart && number == series.Closed+keptPassedRounds+1 && entered == len(series.Entered):
		series.closeFirst(comm)
	}
	return number
}

// failCollective takes the error of the collective that a rank entered last.
func (t *Tracker) failCollective(rank int32, done Shape) {
	series := t.series[done.Comm]
	switch {
	case series == nil || series.Entered[rank] == 0:
	case done.RefusesCollective():
		series.withdraw(rank)
	case series.Failed == nil:
		series.Failed = map[int32]uint64{rank: 1}
	default:
		series.Failed[rank]++
	}
}

// withdraw takes back a rank's latest entry.
func (s *Series) withdraw(rank int32) {
	number := s.Entered[rank]
	s.Entered[rank]--
	if number == s.Closed {
		s.reopenLast()
	}
	if index := number - s.Closed - 1; index < uint64(len(s.Open)) {
		s.Open[index] = s.Open[index].without(rank)
	}
	for len(s.Open) > 0 && len(s.Open[len(s.Open)-1].Entries) == 0 {
		s.Open = s.Open[:len(s.Open)-1]
	}
}

func (s *Series) reopenLast() {
	round := s.Agreed
	if last := len(s.Disagreements) - 1; last >= 0 && s.Disagreements[last].Round.Number == s.Closed {
		round = s.Disagreements[last].Round
		s.Disagreements = s.Disagreements[:last]
	} else {
		s.Agreed = Round{} // the one before it is not kept
	}
	round.Number = s.Closed
	s.Open = slices.Insert(s.Open, 0, round)
	s.Closed--
}

// without returns a copy, since states share the rounds that were closed.
func (r Round) without(rank int32) Round {
	rest := Round{Number: r.Number}
	for _, entry := range r.Entries {
		entry.Ranks = slices.DeleteFunc(slices.Clone(entry.Ranks), func(member int32) bool { return member == rank })
		if len(entry.Ranks) > 0 {
			rest.Entries = append(rest.Entries, entry)
		}
	}
	return rest
}

func (s *Series) closeFirst(comm *Comm) {
	s.judge(s.Open[0], comm)
	s.Open, s.Closed = s.Open[1:], s.Closed+1
}

// judge takes the closed rounds in order.
func (s *Series) judge(round Round, comm *Comm) {
	if round.Agrees(len(comm.Remote) > 0) {
		s.Agreed = round
		return
	}
	if len(s.Disagreements) == keptDisagreements {
		s.Disagreements = slices.Delete(s.Disagreements, 1, 2)
	}
	s.Disagreements = append(s.Disagreements, Disagreement{round, s.Agreed})
}

// add returns how many ranks the round has now.
func (r *Round) add(rank int32, shape Shape) (entered int) {
	shape = Shape{Call: shape.Call, Via: shape.Via, Site: shape.Site, Comm: shape.Comm, Peer: shape.Peer, Tag: shape.Tag, Bytes: shape.Bytes}
	if shape.Call.Is(mpi.OwnSize) {
		shape.Bytes = 0 // else each rank would have an entry of its own
	}
	own := r.entryFor(shape)
	own.Ranks = append(own.Ranks, rank)
	for _, entry := range r.Entries {
		entered += len(entry.Ranks)
	}
	return entered
}

func (r *Round) entryFor(shape Shape) *Entry {
	i := slices.IndexFunc(r.Entries, func(entry Entry) bool { return entry.Shape == shape })
	if i < 0 {
		i, r.Entries = len(r.Entries), append(r.Entries, Entry{Shape: shape})
	}
	return &r.Entries[i]
}

func (s *Series) allEntered(comm *Comm, number uint64, listed int) bool {
	if listed == len(comm.Members)+len(comm.Remote) {
		return true
	}
	// The round lacks the ranks that were too far ahead, so the counts decide.
	for _, group := range [][]int32{comm.Members, comm.Remote} {
		for _, rank := range slices.Backward(group) {
			if rank >= 0 && s.Entered[rank] < number {
				return false
			}
		}
	}
	return true
}

func (s *Series) settled() bool { return len(s.Open)+len(s.Disagreements) == 0 }

// free forgets a series once all members have freed its communicator, so that short-lived ones do not add up.
func (t *Tracker) free(id CommID) {
	series, comm := t.series[id], t.comm(id)
	if series == nil || comm == nil {
		return
	}
	if series.Freed++; series.Freed >= len(comm.Members)+len(comm.Remote) && series.settled() {
		delete(t.series, id)
	}
}

// clone shares only what no longer changes.
func (s *Series) clone(openRounds int) Series {
	copied := *s
	copied.Failed = maps.Clone(s.Failed)
	copied.Entered, copied.Disagreements, copied.Open = maps.Clone(s.Entered), slices.Clone(s.Disagreements), nil
	for _, round := range s.Open[:min(len(s.Open), openRounds)] {
		round.Entries = slices.Clone(round.Entries)
		for i := range round.Entries {
			round.Entries[i].Ranks = slices.Clone(round.Entries[i].Ranks)
		}
		copied.Open = append(copied.Open, round)
	}
	return copied
}
