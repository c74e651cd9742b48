// Package parting finds the round in which some ranks went another way through the collectives of a communicator.
//
// MPI pairs collectives by count alone, so a rank that skips one goes on pairing wrongly, and the job hangs much later.
// Correct programs also reach one collective from different lines. So a difference counts only with evidence:
// it shifts one rank against the others for good, or MPI ends up pairing calls that cannot match.
package parting

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
)

// Place is how a rank entered a round.
type Place struct {
	Line      uint32 // stands for the call path
	Call      uint32
	Signature uint32 // stands for all that MPI demands to be alike: call, root, operator and type
	// MayBeEmpty is false if the call certainly moves data or synchronizes, so that no rank can skip it without effect.
	MayBeEmpty bool
}

// Way is the rounds of some ranks that have all entered them alike. Rounds count from 0.
type Way struct {
	Ranks  rankset.Set
	Length int
	At     func(round int) Place
}

// Side is the ranks that went one way in a round. Way is that of some of them.
type Side struct {
	Ranks rankset.Set
	Way   *Way
}

// Parting is the first round in which the ranks did not belong together.
type Parting struct {
	Round int
	// Odd is the side that left the course of the others. If Tied, nothing tells which did.
	Odd, Usual Side
	Tied       bool
	Deviation
	// Mismatch is the first round from then on whose calls MPI cannot pair, or -1. Without one, a parting is only likely.
	Mismatch int
	// Passed is true if all ranks got past that mismatch, so that the library cannot have minded it.
	Passed bool

	oddRounds, usualRounds int // after which the two are in step again
}

// Job is what is known besides the ways.
type Job struct {
	Finished bool
	// Support returns how many ranks that have not reached the round would have gone with some ranks, and not with the others.
	Support func(with, against rankset.Set) int
	// Work is how many rounds all the job's searches may still compare. Once it is used up, they find nothing.
	Work *int
}

// mostWays is how many are compared with the most common one.
const mostWays = 64

// Find returns nil if the ways agree, or differ only by habit.
func Find(ways []*Way, job Job) *Parting {
	ways = slices.DeleteFunc(slices.Clone(ways), func(w *Way) bool { return w.Length == 0 })
	if len(ways) < 2 {
		return nil
	}
	slices.SortStableFunc(ways, func(a, b *Way) int { return cmp.Compare(b.Ranks.Len(), a.Ranks.Len()) })
	s := search{Job: job, ways: ways}
	var first *pair
	for _, p := range s.pairs() {
		if p.findEvidence(job.Finished) && (first == nil || p.outranks(first)) {
			first = p
		}
	}
	if first == nil {
		return nil
	}
	return s.traceBack(first, s.partingAt(first, first.evidence, rankset.Set{}))
}

type search struct {
	Job
	ways []*Way // the most common first
}

// pairs sets each way against the most common one. That may have stopped short of the parting, so they meet the longest too.
func (s *search) pairs() (pairs []*pair) {
	longest := slices.MaxFunc(s.ways, func(a, b *Way) int { return cmp.Compare(a.Length, b.Length) })
	rarest := s.ways[max(1, len(s.ways)-mostWays):]
	for _, way := range rarest {
		pairs = append(pairs, newPair(s.ways[0], way, s.Work))
	}
	for _, way := range rarest {
		if longest != s.ways[0] && way != longest && way.Length > s.ways[0].Length {
			pairs = append(pairs, newPair(longest, way, s.Work))
		}
	}
	return pairs
}

// traceBack looks for an earlier round that has put the same ranks a whole round of an outer loop ahead.
// Their paths agree again at once, so only the end of that loop shows it.
func (s *search) traceBack(p *pair, found *Parting) *Parting {
	if !p.endsInLoopExit() {
		return found
	}
	for _, earlier := range p.edits {
		if earlier.a >= found.Round {
			break
		}
		if !p.isSuspicious(earlier) {
			continue
		}
		if traced := s.partingAt(p, earlier, found.Odd.Ranks); !traced.Odd.Ranks.Intersect(found.Odd.Ranks).Empty() {
			traced.Passed = false
			return traced
		}
	}
	return found
}

// partingAt divides all ranks by how they entered the round of a pair's edit. On a tie, the suspects are odd.
func (s *search) partingAt(p *pair, e edit, suspects rankset.Set) *Parting {
	a, b := s.sideOf(p.a, e.a), s.sideOf(p.b, e.a)
	found := &Parting{Round: e.a, Odd: b, Usual: a, Mismatch: p.mismatch, oddRounds: e.ofB, usualRounds: e.ofA}
	weight := func(side, other Side) int { return side.Ranks.Len() + s.Support(side.Ranks, other.Ranks) }
	isSuspect := func(side Side) bool { return !side.Ranks.Intersect(suspects).Empty() }
	oddness := cmp.Or(
		trueFirst(p.breaksRole(p.b, e.a), p.breaksRole(p.a, e.a)),
		cmp.Compare(weight(b, a), weight(a, b)),
		trueFirst(isSuspect(b), isSuspect(a)),
		trueFirst(breaksHabit(p.b, e.a), breaksHabit(p.a, e.a)),
	)
	found.Tied = oddness == 0
	if oddness > 0 {
		found.Odd, found.Usual = a, b
		found.oddRounds, found.usualRounds = e.ofA, e.ofB
	}
	found.Deviation = deviationOf(found)
	found.Passed = s.allPassed(p, e)
	return found
}

func (s *search) sideOf(way *Way, round int) Side {
	var sets []rankset.Set
	for _, other := range s.ways {
		if round < other.Length && other.At(round) == way.At(round) {
			sets = append(sets, other.Ranks)
		}
	}
	return Side{rankset.Set{}.Union(sets...), way}
}

// allPassed is true for an empty call that the library has let a rank skip, and for another operator at one line.
// A library may not notice other shifts either, but then the ranks get the wrong data.
func (s *search) allPassed(p *pair, e edit) bool {
	isStillIn := func(w *Way) bool { return w.Length <= p.mismatch+1 }
	if p.mismatch < 0 || slices.ContainsFunc(s.ways, isStillIn) {
		return false
	}
	a, b := p.a.At(p.mismatch), p.b.At(p.mismatch)
	if e.ofA == e.ofB {
		return a.Line == b.Line
	}
	return a.Call != b.Call && mayBeEmpty(p.a, e.a, e.ofA) && mayBeEmpty(p.b, e.b, e.ofB)
}

func mayBeEmpty(way *Way, from, rounds int) bool {
	for round := from; round < from+rounds; round++ {
		if !way.At(round).MayBeEmpty {
			return false
		}
	}
	return true
}

// Mend returns the ways as if the odd ranks had gone the usual one, and how many rounds that adds to theirs. It copies those ways.
func (p *Parting) Mend(ways []*Way) (mended []*Way, added int) {
	added = p.usualRounds - p.oddRounds
	for _, way := range ways {
		if way.Ranks.Intersect(p.Odd.Ranks).Empty() {
			mended = append(mended, way)
			continue
		}
		places := make([]Place, max(way.Length, p.Round+p.oddRounds)+added)
		for round := range places {
			if round < p.Round+p.usualRounds {
				places[round] = p.Usual.Way.At(round)
			} else {
				places[round] = way.At(round - added)
			}
		}
		mended = append(mended, &Way{way.Ranks, len(places), func(round int) Place { return places[round] }})
	}
	return mended, added
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
