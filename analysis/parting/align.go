package parting

// edit says that from round a of one way and round b of the other, so many rounds of each have no counterpart.
type edit struct {
	a, b     int
	ofA, ofB int
}

// shift is by how many rounds the ways are out of step after the edit.
func (e edit) shift() int { return max(e.a+e.ofA, e.b+e.ofB) - min(e.a+e.ofA, e.b+e.ofB) }

// align walks along both ways. Where they differ, it takes the edit after which they agree for longest.
func (p *pair) align() {
	const mostEdits = 4096
	a, b := p.endOfAgreement(0, 0)
	for a < p.a.Length && b < p.b.Length && *p.work > 0 {
		if len(p.edits) == mostEdits {
			*p.work = 0
			return
		}
		e := p.bestEdit(a, b)
		p.edits = append(p.edits, e)
		p.setHabits(e, true)
		a, b = p.endOfAgreement(a+e.ofA, b+e.ofB)
		if p.mismatch >= 0 && min(a, b) > p.mismatch {
			return
		}
	}
}

// setHabits lets the lines that an edit pairs stand in for each other from now on, or no longer.
// Two lines at each of which the ways usually meet do so only if they are alternatives.
func (p *pair) setHabits(e edit, holds bool) {
	for i := 0; i < e.ofA && e.ofA == e.ofB; i++ {
		a, b := p.a.At(e.a+i), p.b.At(e.b+i)
		l := lines{a.Line, b.Line}
		if a.Signature == b.Signature && (!p.agreed[l.a] || !p.agreed[l.b] || p.areAlternatives(l)) {
			p.habits[l], p.habits[l.reversed()] = holds, holds
			p.habitual[l.a], p.habitual[l.b] = true, true
		}
	}
}

func (p *pair) agree(a, b int) bool {
	*p.work--
	x, y := p.a.At(a), p.b.At(b)
	return x == y || x.Signature == y.Signature && p.habitual[x.Line] && p.habits[lines{x.Line, y.Line}]
}

func (p *pair) endOfAgreement(a, b int) (int, int) {
	for a < p.a.Length && b < p.b.Length && *p.work > 0 && p.agree(a, b) {
		a, b = a+1, b+1
	}
	return a, b
}

// bestEdit prefers, among equally good ones, the one that leaves the ways in step.
func (p *pair) bestEdit(a, b int) edit {
	best := edit{a, b, 1, 1}
	farthest := p.reach(best)
	if p.a.At(a).Call != p.b.At(b).Call {
		farthest -= 2 // one call hardly stands in for another, so a skip wins unless it explains much less
	}
	for _, e := range p.otherEdits(a, b) {
		if reach := p.reach(e); reach > farthest || reach == farthest && e.shift() < best.shift() {
			best, farthest = e, reach
		}
	}
	return best
}

// reach says how many rounds of both ways are explained with an edit.
func (p *pair) reach(e edit) int {
	p.setHabits(e, true)
	a, b := p.endOfAgreement(e.a+e.ofA, e.b+e.ofB)
	p.setHabits(e, false)
	if agreesToTheEnd := a > e.a+e.ofA && (a == p.a.Length || b == p.b.Length); agreesToTheEnd {
		return min(a, b) + 1
	}
	return min(a, b)
}

// otherEdits lists those after which the ways agree for at least one round.
func (p *pair) otherEdits(a, b int) (edits []edit) {
	const longestBranch, longestSkip, tries = 8, 1 << 16, 3
	find := func(most, wanted int, with func(rounds int) edit) {
		for rounds := 1; rounds <= most && wanted > 0; rounds++ {
			e := with(rounds)
			if e.a+e.ofA >= p.a.Length || e.b+e.ofB >= p.b.Length {
				return
			}
			if p.agree(e.a+e.ofA, e.b+e.ofB) {
				edits = append(edits, e)
				wanted--
			}
		}
	}
	// Two branches of one condition may each have several collectives. MPI has paired those, so their signatures agree.
	if a == b {
		most := longestBranch
		if p.mismatch >= a {
			most = min(most, p.mismatch-a)
		}
		find(most, 1, func(rounds int) edit { return edit{a, b, rounds, rounds} })
	}
	find(longestSkip, tries, func(rounds int) edit { return edit{a, b, rounds, 0} })
	find(longestSkip, tries, func(rounds int) edit { return edit{a, b, 0, rounds} })
	if a != b { // making up for a shift
		find(1, 1, func(int) edit { return edit{a, b, max(b-a, 0), max(a-b, 0)} })
	}
	return edits
}
