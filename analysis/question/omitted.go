package question

import (
	"slices"

	"unhang/analysis/diagnosis"
)

// A later message fills the gap of one that was not sent, so the job may stop long after the omission.
// What shows it is a step that goes straight from the call before the owed one to the call after it.

// kind tells a rank's calls apart, also within a loop over its neighbours.
type kind struct {
	line line
	peer int32
}

func (c call) kind() kind { return kind{c.line, c.peer} }

// step is two calls of one rank, one after the other.
type step struct{ from, to kind }

// habits are what a rank does around the owed call.
type habits struct {
	// around counts the steps that had the owed call between them, and straight those that had nothing.
	around   map[step]int
	straight map[step]straightStep
	// lastOwed is the number of the last owed call that it made. longestLap is the most calls from one to the next.
	lastOwed   uint64
	longestLap int
}

type straightStep struct {
	times  int
	latest uint64 // the number of its second call
	nth    int    // of its first, then
}

func (s *search) habitsOf(rank int) habits {
	const mostSteps = 1 << 16
	h := habits{around: map[step]int{}, straight: map[step]straightStep{}}
	var older, previous call
	lap := 0
	for c := range s.calls(rank) {
		if lap++; c.isOwed {
			h.lastOwed, h.longestLap, lap = c.number, max(h.longestLap, lap), 0
		}
		switch {
		case len(h.around)+len(h.straight) > mostSteps:
			clear(h.around) // with that many there are no habits
			clear(h.straight)
		case c.isOwed:
		case previous.isOwed && !older.isOwed:
			h.around[step{older.kind(), c.kind()}]++
		default:
			made := step{previous.kind(), c.kind()}
			h.straight[made] = straightStep{h.straight[made].times + 1, c.number, previous.nth}
		}
		older, previous = previous, c
	}
	return h
}

// skip returns the number of the call that came after the latest rare omission, or 0.
func (h habits) skip() (number uint64) {
	for made, times := range h.around {
		// Many programs have nothing to send in their first round.
		if straight := h.straight[made]; straight.times < times && straight.nth > 1 {
			number = max(number, straight.latest)
		}
	}
	return number
}

// omitted is for a rank that owes a send, a receive or a collective.
func (s *search) omitted() *Question {
	rank := s.suspects[0]
	h := s.habitsOf(rank)
	skip := h.skip()
	if skip == 0 && s.lead.Certainty == diagnosis.Possible {
		return nil
	}
	read, made := s.readToOmission(rank, h, skip)
	if len(read.calls) < 2 {
		return nil
	}
	suspect := course{stretch: read, to: len(read.calls) - 1}
	witnesses := s.readToOwedCall(made + 1)
	p, found := bestPair(suspect, witnesses)
	found = found && !slices.ContainsFunc(p.suspect.between(), func(c call) bool { return c.isOwed })
	if own, has := s.lapBefore(suspect, h); has && (!found || own.suspect.from > p.suspect.from) {
		p, found = own, true
	}
	if !found || skip == 0 && !s.endAfterOmission(&p) {
		return nil
	}
	return s.ask(p, nil, witnesses)
}

// readToOmission also counts the calls at the lead's site before the last that it reads.
func (s *search) readToOmission(rank int, h habits, skip uint64) (read stretch, made int) {
	afterOwed := 0
	read, _ = s.readUntil(rank, func(c call) bool {
		if c.atSite {
			made++
		}
		if c.number > h.lastOwed {
			afterOwed++
		}
		return c.number == skip || afterOwed > max(2*h.longestLap, keptCalls/2)
	})
	if len(read.calls) > 0 && read.last().atSite {
		made--
	}
	return read, made
}

// readToOwedCall takes the witnesses to their n-th call at the lead's site.
func (s *search) readToOwedCall(n int) (witnesses []stretch) {
	if s.isCapped() {
		return nil // each rank's journal then begins at another count
	}
	for _, rank := range s.witnesses {
		made := 0
		read, found := s.readUntil(rank, func(c call) bool {
			if c.atSite {
				made++
			}
			return made == n
		})
		if found {
			witnesses = append(witnesses, read)
		}
	}
	return witnesses
}

// lapBefore pairs the suspect's way since its last owed call with its way to that call.
func (s *search) lapBefore(suspect course, h habits) (p pair, found bool) {
	const longestLook = 64
	start := lastIndex(suspect.calls[:suspect.to], func(c call) bool { return c.isOwed })
	earlier := stretch{suspect.rank, suspect.calls[:start+1]}
	if start < 0 {
		if h.lastOwed == 0 || h.lastOwed > suspect.last().number {
			return p, false
		}
		earlier, _ = s.readUntil(suspect.rank, func(c call) bool { return c.number == h.lastOwed })
	}
	end := len(earlier.calls) - 1
	earlierStart := max(0, lastIndex(earlier.calls[:max(0, end)], func(c call) bool { return c.isOwed }))
	start = max(0, start)
	for from := end - 1; from >= max(earlierStart, end-longestLook); from-- {
		wanted := earlier.calls[from].kind()
		times := len(indexesOf(earlier.calls[earlierStart:from+1], wanted))
		if alike := indexesOf(suspect.calls[start:], wanted); len(alike) >= times {
			// If that is its last call, it has not got as far as the owed one.
			suspect.from = start + alike[times-1]
			return pair{suspect, course{earlier, from, end}}, suspect.from < suspect.to
		}
	}
	return p, false
}

// endAfterOmission ends the suspect's leg at the first call that shows it to be past the owed one. It reports whether there is one.
func (s *search) endAfterOmission(p *pair) bool {
	suspect, witness := &p.suspect, p.witness
	followers := map[line]bool{}
	for _, calls := range [][]call{suspect.calls, witness.calls} {
		for i, c := range calls[1:] {
			followers[c.line] = followers[c.line] || calls[i].atSite
		}
	}
	for i := suspect.from + 1; i < len(suspect.calls); i++ {
		followsAsUsual := suspect.calls[i-1].atSite && len(witness.between()) > 0
		if followers[suspect.calls[i].line] && !followsAsUsual {
			suspect.to = i
			return true
		}
	}
	last := suspect.last()
	switch {
	case s.lead.Certainty == diagnosis.Known:
		return true
	case suspect.rank == witness.rank:
		return !hasLine(witness.calls, last.line)
	}
	isWhereWitnessWas := slices.ContainsFunc(witness.calls, func(c call) bool { return c.place == last.place })
	return !s.lead.AwaitsMessage && !isWhereWitnessWas
}

func lastIndex(calls []call, holds func(call) bool) int {
	for i, c := range slices.Backward(calls) {
		if holds(c) {
			return i
		}
	}
	return -1
}

func indexesOf(calls []call, wanted kind) (indexes []int) {
	for i, c := range calls {
		if c.kind() == wanted {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
