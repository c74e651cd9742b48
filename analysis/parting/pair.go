package parting

// pair is two ways that are being compared.
type pair struct {
	a, b *Way
	work *int

	// These come of laying the ways side by side, as MPI has paired them.
	mismatch int             // the first round with different signatures, or -1
	agreed   map[uint32]bool // the lines that both have entered in one round
	mixed    map[lines]int   // how often the round of a line was entered from another
	flow     flow

	// These come of aligning them, as a diff would.
	habits   map[lines]bool
	habitual map[uint32]bool // the lines that are in some habit
	edits    []edit
	evidence edit
}

// lines has one of each way, or one and the next.
type lines struct{ a, b uint32 }

func (l lines) reversed() lines { return lines{l.b, l.a} }

func newPair(a, b *Way, work *int) *pair {
	return &pair{
		a: a, b: b, work: work, mismatch: -1, agreed: map[uint32]bool{}, mixed: map[lines]int{}, flow: newFlow(),
		habits: map[lines]bool{}, habitual: map[uint32]bool{},
	}
}

func (p *pair) linesAt(e edit) lines { return lines{p.a.At(e.a).Line, p.b.At(e.b).Line} }

// findEvidence reports whether the ways have parted, and notes the edit that shows it.
func (p *pair) findEvidence(finished bool) bool {
	p.laySideBySide()
	if p.mismatch < 0 && !p.mixesAgreedLines(finished) {
		return false
	}
	p.align()
	if *p.work <= 0 || len(p.edits) == 0 {
		return false
	}
	var found bool
	switch {
	case p.mismatch >= 0:
		p.evidence, found = p.causeOfMismatch()
	case finished:
		p.evidence, found = p.longShift()
	default:
		p.evidence, found = p.lastDeparture()
	}
	return found
}

// outranks prefers what is certain, and then what is earlier.
func (p *pair) outranks(other *pair) bool {
	if isCertain := p.mismatch >= 0; isCertain != (other.mismatch >= 0) {
		return isCertain
	}
	return p.evidence.a < other.evidence.a
}

// laySideBySide stops soon after a mismatch, from which on the rounds say nothing of habits.
func (p *pair) laySideBySide() {
	var earlierA, earlierB Place
	var known [256]lines // spares the maps a loop's rounds, which repeat
	for round := 0; round < min(p.a.Length, p.b.Length) && *p.work > 0; round++ {
		*p.work--
		a, b := p.a.At(round), p.b.At(round)
		if a.Signature != b.Signature {
			p.mismatch = round
			return
		}
		step := lines{earlierA.Line, a.Line}
		slot := &known[(step.a*31+step.b)%uint32(len(known))]
		switch {
		case a != b:
			p.mixed[lines{a.Line, b.Line}]++
			fallthrough
		case earlierA != earlierB:
			p.flow.add(earlierA.Line, a.Line)
			p.flow.add(earlierB.Line, b.Line)
			p.agreed[a.Line] = p.agreed[a.Line] || a == b
		case *slot != step:
			*slot = step
			p.flow.add(step.a, step.b)
			p.agreed[a.Line] = true
		}
		earlierA, earlierB = a, b
	}
}

// mixesAgreedLines is false for ways that differ only where they always have, as a manager's and a worker's do.
func (p *pair) mixesAgreedLines(both bool) bool {
	for l := range p.mixed {
		if p.agreed[l.a] && p.agreed[l.b] || !both && (p.agreed[l.a] || p.agreed[l.b]) {
			return true
		}
	}
	return false
}

// areAlternatives reports whether two lines look like the branches of one condition, of which any rank may take either.
func (p *pair) areAlternatives(l lines) bool {
	if p.flow.branchesAndJoins(l.a, l.b) {
		return true
	}
	takenInTurns := p.mixed[l] > 0 && p.mixed[l.reversed()] > 0
	bothRepeat := p.flow.leads(l.a, l.a) && p.flow.leads(l.b, l.b)
	return takenInTurns && (bothRepeat || !p.agreed[l.a] || !p.agreed[l.b])
}

// isSuspicious reports whether an edit is the first of the ways' being out of step, between lines that do not stand in for each other.
func (p *pair) isSuspicious(e edit) bool {
	l := p.linesAt(e)
	return e.a == e.b && (p.agreed[l.a] || p.agreed[l.b]) && !p.areAlternatives(l)
}

// causeOfMismatch returns the last edit before it that began with the ways in step. The earlier ones were made up for.
func (p *pair) causeOfMismatch() (cause edit, found bool) {
	for _, e := range p.edits {
		if e.a == e.b && e.a <= p.mismatch {
			cause, found = e, true
		}
	}
	if found && cause.ofA == cause.ofB && cause.a+cause.ofA < p.mismatch {
		return edit{p.mismatch, p.mismatch, 1, 1}, true
	}
	return cause, found
}

// lastDeparture is for a job that stands still: a shift that was never made up for, or else a difference in its last rounds.
func (p *pair) lastDeparture() (edit, bool) {
	last := p.edits[len(p.edits)-1]
	isShifted := last.a+last.ofA != last.b+last.ofB
	isAtEnd := last.a+last.ofA == p.a.Length || last.b+last.ofB == p.b.Length
	for i := len(p.edits) - 1; i >= 0 && (isShifted || isAtEnd); i-- {
		if e := p.edits[i]; e.a == e.b {
			return e, p.isSuspicious(e)
		}
	}
	return edit{}, false
}

// longShift is for a job that finished with equal counts. A shift that was made up for has still paired the rounds between wrongly.
func (p *pair) longShift() (edit, bool) {
	const leastWrongRounds = 4
	for i, e := range p.edits[:len(p.edits)-1] {
		if l := p.linesAt(e); e.ofA == e.ofB || !p.isSuspicious(e) || !p.agreed[l.a] || !p.agreed[l.b] {
			continue
		}
		// Ranks that finish one loop's count in another loop pair the same two lines throughout. A shift pairs each line with the next.
		wrong, pairs := 0, map[lines]bool{}
		for round := e.a; round < min(p.edits[i+1].a, p.edits[i+1].b) && *p.work > 0; round++ {
			*p.work--
			if a, b := p.a.At(round), p.b.At(round); a != b {
				wrong++
				pairs[lines{a.Line, b.Line}] = true
			}
		}
		if wrong >= leastWrongRounds && len(pairs) > 1 {
			return e, true
		}
	}
	return edit{}, false
}

// endsInLoopExit reports whether the evidence is no more than one way's going on to a line that neither has been at.
func (p *pair) endsInLoopExit() bool {
	l := p.linesAt(p.evidence)
	isNew := func(line uint32) bool { return !p.flow.has(line) || p.flow.onlyEndsAt(line) }
	return isNew(l.a) != isNew(l.b)
}

// breaksRole reports whether a way that has lines of its own, as a manager has, takes a new turn among them. Head counts say nothing there.
func (p *pair) breaksRole(way *Way, round int) bool {
	hasOwnLines := !p.agreed[p.a.At(round).Line] && !p.agreed[p.b.At(round).Line]
	return hasOwnLines && roundsSince(way, round) > 0 && breaksHabit(way, round)
}
