package diagnosis

import (
	"maps"
	"slices"

	"unhang/analysis/parting"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/trail"
	"unhang/session"
)

// partings are those of all a job's communicators.
type partings struct {
	current *commParting   // the first that the library has not let pass, or nil
	passed  []*commParting // the first of each communicator
	// uncounted has, by communicator and rank, the rounds that a rank has skipped without the library's minding.
	uncounted map[session.CommID]map[int32]int
}

// commParting is a parting with the calls behind it.
type commParting struct {
	*parting.Parting
	*stepTable
	comm        session.CommID
	odd, usual  trail.Step
	roundsSince int
	isCommon    bool // the others have made the odd ranks' call at other times
	told        bool // some finding has it
}

// stepTable numbers what steps have in common, so that comparing two rounds is comparing two numbers.
type stepTable struct {
	job        *job
	lines      map[string]uint32
	signatures map[trail.Step]uint32
	steps      map[parting.Place]trail.Step
	work       int // that is left for comparing
}

func (j *job) findPartings() (found partings) {
	found.uncounted = map[session.CommID]map[int32]int{}
	// A search is part of every run's end, so it gives up on a job with too much to compare.
	const mostRounds, mostTrails = 100_000_000, 2048
	table := &stepTable{j, map[string]uint32{}, map[trail.Step]uint32{}, map[parting.Place]trail.Step{}, mostRounds}
	for _, comm := range slices.Sorted(maps.Keys(j.Summary.Trails)) {
		series, members := j.series[comm], j.comm(comm)
		if len(j.Summary.Trails[comm]) > mostTrails || series != nil && members != nil && failuresDiffer(series, members) {
			continue
		}
		if p := j.partingOn(comm, table, &found); p != nil && (found.current == nil || j.isEarlier(p, found.current)) {
			found.current = p
		}
	}
	return found
}

// partingOn looks past the partings that all ranks got past, and adds those to found. If they are too many, the first is the parting.
func (j *job) partingOn(comm session.CommID, table *stepTable, found *partings) *commParting {
	const mostPassed, longestMended = 1024, 1 << 20
	ways := j.waysOn(comm, table)
	var passed []*commParting
	var current *commParting
	uncounted := map[int32]int{}
	for {
		p := parting.Find(ways, parting.Job{Finished: j.Moment.Outcome == session.Finished, Support: j.support, Work: &table.work})
		if p == nil {
			break
		}
		current = table.describe(comm, p, ways)
		if !p.Passed {
			break
		}
		passed, current = append(passed, current), nil
		copied := p.Odd.Way.Length * min(p.Odd.Ranks.Len(), len(ways))
		table.work -= copied
		if len(passed) > mostPassed || copied > longestMended {
			return passed[0]
		}
		var added int
		ways, added = p.Mend(ways)
		for rank := range p.Odd.Ranks.All() {
			uncounted[int32(rank)] += added
		}
	}
	if len(passed) == 0 {
		return current
	}
	if table.work <= 0 {
		return passed[0]
	}
	found.passed, found.uncounted[comm] = append(found.passed, passed[0]), uncounted
	return current
}

// isEarlier compares partings on two communicators. One that only shows ranks at their end follows from any other.
func (j *job) isEarlier(p, other *commParting) bool {
	if p.isAtEnd() != other.isAtEnd() {
		return other.isAtEnd()
	}
	if (p.Mismatch >= 0) != (other.Mismatch >= 0) {
		return p.Mismatch >= 0
	}
	return p.roundsSince > other.roundsSince
}

// waysOn ends the ways of the ranks that have finalized with that call.
func (j *job) waysOn(comm session.CommID, table *stepTable) (ways []*parting.Way) {
	for _, t := range j.Summary.Trails[comm] {
		ranks := j.among(t.Ranks.Intersect(rankset.Range(0, len(j.ranks)-1)), func(r *rank) bool { return r.process.Recorded })
		way := table.wayOf(t)
		done := j.among(ranks, func(r *rank) bool { _, finalizes := r.finalizeCall(); return finalizes && !r.callsWhileFinalizing() })
		if t.Cut || t.Length == 0 || table.stepOf(way, t.Length-1).Call.Is(mpi.Frees) {
			done = rankset.Set{}
		}
		if !done.Empty() {
			call, _ := j.ranks[done.First()].finalizeCall()
			ways = append(ways, endedBy(way, done, table.placeOf(trail.Step{Call: callFinalize, Site: call.Site})))
		}
		if way.Ranks = ranks.Minus(done); !way.Ranks.Empty() {
			ways = append(ways, way)
		}
	}
	return ways
}

func endedBy(way *parting.Way, ranks rankset.Set, end parting.Place) *parting.Way {
	return &parting.Way{Ranks: ranks, Length: way.Length + 1, At: func(round int) parting.Place {
		if round == way.Length {
			return end
		}
		return way.At(round)
	}}
}

// wayOf keeps only the few stretches of a trail that are being compared.
func (s *stepTable) wayOf(t *trail.Trail) *parting.Way {
	const keptStretches = 16
	places := map[uint32]parting.Place{}
	stretches := map[int]*[trail.StretchRounds]parting.Place{}
	read := func(number int) *[trail.StretchRounds]parting.Place {
		if len(stretches) == keptStretches {
			clear(stretches)
		}
		stretch := new([trail.StretchRounds]parting.Place)
		for i, step := range t.Stretch(number) {
			if _, known := places[step]; !known {
				places[step] = s.placeOf(t.Steps()[step])
			}
			stretch[i] = places[step]
		}
		return stretch
	}
	var current *[trail.StretchRounds]parting.Place
	currentNumber := -1
	return &parting.Way{Length: t.Length, At: func(round int) parting.Place {
		if number := round / trail.StretchRounds; number != currentNumber {
			stored := t.StretchID(number)
			if stretches[stored] == nil {
				stretches[stored] = read(number)
			}
			current, currentNumber = stretches[stored], number
		}
		return current[round%trail.StretchRounds]
	}}
}

// isEnd reports whether a step waits for no other rank, and is the last on its communicator.
func isEnd(step trail.Step) bool { return step.Call.Kind() != mpi.Collective }

func (s *stepTable) placeOf(step trail.Step) parting.Place {
	signature := trail.Step{Call: step.Call, Root: step.Root, Operator: step.Operator, Type: mpi.RepresentationOf(step.Type)}
	if isEnd(step) {
		signature = trail.Step{}
	}
	place := parting.Place{Line: numberIn(s.lines, s.job.path(step.Site)+step.Call.String()), Call: uint32(signature.Call), Signature: numberIn(s.signatures, signature)}
	place.MayBeEmpty = step.Empty || step.Call.Is(mpi.OwnSize)
	s.steps[place] = step
	return place
}

// numberIn numbers keys from 1.
func numberIn[K comparable](numbers map[K]uint32, key K) uint32 {
	if numbers[key] == 0 {
		numbers[key] = uint32(len(numbers) + 1)
	}
	return numbers[key]
}

func (s *stepTable) stepOf(way *parting.Way, round int) trail.Step { return s.steps[way.At(round)] }

func (s *stepTable) describe(comm session.CommID, p *parting.Parting, ways []*parting.Way) *commParting {
	const longestLook = 1 << 16
	c := &commParting{Parting: p, stepTable: s, comm: comm, odd: s.stepOf(p.Odd.Way, p.Round), usual: s.stepOf(p.Usual.Way, p.Round)}
	for _, way := range ways {
		last := way.Length - 1
		if last > 0 && isEnd(s.stepOf(way, last)) {
			last--
		}
		c.roundsSince = max(c.roundsSince, last-p.Round)
	}
	line := p.Odd.Way.At(p.Round).Line
	for round := max(0, p.Round-longestLook); round < min(p.Usual.Way.Length, p.Round+longestLook); round++ {
		c.isCommon = c.isCommon || p.Usual.Way.At(round).Line == line
	}
	return c
}

// support counts the ranks that wait short of a round for a message of one side. That side went past its send, so they are not with it.
func (j *job) support(with, against rankset.Set) int {
	short := where(j.stuckExchanges(), func(n *need) bool { return !with.Contains(n.wait.rank) && !against.Contains(n.wait.rank) })
	if len(needsOn(short, against)) == 0 || len(needsOn(short, with)) > 0 {
		return 0
	}
	return waitersOf(short).Len()
}

// recounted returns the input as if no rank had skipped a collective that the library did not miss.
// The ranks are in step for the library, so they must be for a diagnosis.
func (in Input) recounted(uncounted map[session.CommID]map[int32]int) Input {
	moment := *in.Moment
	moment.State.Collectives = slices.Clone(moment.State.Collectives)
	for i, series := range moment.State.Collectives {
		if uncounted[series.Comm] == nil {
			continue
		}
		entered := maps.Clone(series.Entered)
		for rank := range entered {
			entered[rank] += uint64(uncounted[series.Comm][rank])
		}
		moment.State.Collectives[i] = journal.Series{Comm: series.Comm, Entered: entered, Failed: series.Failed}
	}
	in.Moment = &moment
	return in
}
