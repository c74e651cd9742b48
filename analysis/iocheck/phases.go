package iocheck

import (
	"cmp"
	"slices"

	"unhang/internal/access"
	"unhang/session"
)

// findPhases cuts a file's history wherever every access before is synchronized with every one after, as by a barrier.
// Only accesses of one phase then need comparing. Truncations are left out; they have no phase.
// It returns the accesses in an order that agrees with happens-before, and how many each phase has.
func (s *sweep) findPhases() (order, phases []int32) {
	accesses := s.file.accesses
	type key struct {
		horizon, rank, access int32
		begin                 instant
	}
	keys := make([]key, len(accesses))
	for i := range accesses {
		keys[i] = key{int32(accesses[i].begun), accesses[i].rank, int32(i), accesses[i].begin}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.horizon != b.horizon {
			return cmp.Compare(a.horizon, b.horizon)
		}
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.begin, b.begin), cmp.Compare(a.access, b.access))
	})
	batches, byRank := make([]batch, 0, len(keys)), map[int32][]int32{}
	order = make([]int32, len(keys))
	for i, k := range keys {
		order[i] = k.access
		a := &accesses[k.access]
		if a.kind == access.Truncate {
			continue
		}
		last := len(batches) - 1
		if last < 0 || batches[last].rank != a.rank || batches[last].begun != a.begun {
			last, batches = last+1, append(batches, batch{rank: a.rank, timing: timing{begin: a.begin, released: -1, begun: a.begun, acquired: a.acquired}})
			byRank[a.rank] = append(byRank[a.rank], int32(last))
		}
		b := &batches[last]
		if a.phase, b.end = int32(last), max(b.end, a.end); a.kind == access.Write {
			b.released = max(b.released, a.released)
		}
	}
	phaseOf := s.cutBetween(batches, byRank)
	phases = make([]int32, len(batches))
	for i := range accesses {
		if a := &accesses[i]; a.kind != access.Truncate {
			a.phase = phaseOf[a.phase]
			phases[a.phase]++
		}
	}
	return order, phases
}

// batch is accesses of one rank between which it learns nothing. It has the worst timing of them and of the rank's earlier.
type batch struct {
	timing
	rank int32
}

// cutBetween returns the phase of each batch.
func (s *sweep) cutBetween(batches []batch, byRank map[int32][]int32) []int32 {
	reach := make([]int32, len(batches)) // the last batch that this one may not precede
	for _, own := range byRank {
		for i, index := range own[1:] {
			earlier, b := &batches[own[i]], &batches[index]
			if earlier.end >= b.begin {
				reach[own[i]] = index
			}
			b.end, b.released = max(b.end, earlier.end), max(b.released, earlier.released)
		}
	}
	if len(byRank) > 1 {
		s.reachAcross(batches, byRank, false, reach)
		if s.model != POSIX {
			s.reachAcross(batches, byRank, true, reach)
		}
	}
	phases, phase, furthest := make([]int32, len(batches)), int32(-1), int32(-1)
	for i := range int32(len(batches)) {
		if furthest < i {
			phase++
		}
		phases[i], furthest = phase, max(furthest, reach[i])
	}
	return phases
}

// reachAcross raises each batch's reach to the last batch of another rank that does not see it.
func (s *sweep) reachAcross(batches []batch, byRank map[int32][]int32, fenced bool, reach []int32) {
	type onlooker struct {
		rank    int32
		horizon session.Horizon
	}
	onlookers := make([]onlooker, len(batches))
	for i := range batches {
		onlookers[i] = onlooker{batches[i].rank, batches[i].knowledge(fenced)}
	}
	for rank, own := range byRank {
		seen, last := s.seenOf(rank), int32(len(batches)-1)
		// Whoever sees a batch sees the rank's earlier ones, so one pass backwards serves them all.
		for _, index := range slices.Backward(own) {
			for visible := batches[index].visibleFrom(fenced); last > index && (onlookers[last].rank == rank || seen[onlookers[last].horizon] > visible); {
				last--
			}
			reach[index] = max(reach[index], last)
		}
	}
}
