package simulate

import (
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/mpi"
)

type roundKey struct {
	group  *trace.Group
	number int64
}

// round is one collective while some of its ranks have yet to enter.
type round struct {
	absent           int
	latest, rootAt   float64
	rootCame         bool
	forAll, fromRoot []*operation
}

func (s *simulation) collective(r *rank, call *trace.Call) *operation {
	group, _ := s.trace.Comms[call.Comm].GroupOf(r.number)
	if group == nil {
		return &operation{done: true}
	}
	r.entered[call.Comm]++
	key := roundKey{group, r.entered[call.Comm]}
	c := s.rounds[key]
	if c == nil {
		c = &round{absent: len(slices.DeleteFunc(slices.Concat(group.Members, group.Remote), func(rank int32) bool { return rank < 0 }))}
		s.rounds[key] = c
	}
	own, isRoot := &operation{}, call.Is[trace.Peer] == int64(r.number)
	flow := call.Call.UsuallyWaitsFor()
	if s.Unbuffered || len(group.Remote) > 0 {
		flow = mpi.Everyone
	}
	switch {
	case flow == mpi.Everyone, flow == mpi.ToRoot && isRoot:
		c.forAll = append(c.forAll, own)
	case flow == mpi.ToRoot:
		own.done = true
	default:
		c.fromRoot = append(c.fromRoot, own)
	}
	if c.absent, c.latest = c.absent-1, max(c.latest, r.clock); isRoot {
		c.rootCame, c.rootAt = true, r.clock
	}
	if c.rootCame || c.absent == 0 {
		for _, o := range c.fromRoot {
			s.complete(o, c.rootAt)
		}
		c.fromRoot = nil
	}
	if c.absent == 0 {
		for _, o := range c.forAll {
			s.complete(o, c.latest)
		}
		delete(s.rounds, key)
	}
	return own
}
