package branch

import (
	"cmp"
	"slices"

	"unhang/internal/flow"
	"unhang/internal/statement"
	"unhang/stat"
)

// candidate is an evaluation at which one side turned away from the other's destination.
type candidate struct {
	*evaluation
	side     int
	turn     Turn
	evidence Evidence
	support  support
	// theirs is the other side's in the same round, or nil.
	theirs *evaluation
}

// support is what the other side's path says of a turn. More is better.
type support int

const (
	// The other turned away there too, or went on to another round: they met again.
	refuted support = iota
	// The other never tested it, and the test is doubtful or stands only for a throw or an exit.
	onlyInferred
	// The other never tested it, since an outer condition or the compiler has spared it that.
	unopposed
	// As sameRound, but the turn is only from one copy of the destination, as in an unrolled loop.
	sameRoundForCopy
	// The rounds do not compare, but the other never turned away there.
	everyRound
	// The other did not turn away in the same round, and never came there again.
	sameRound
)

// Decide compares the paths that the legs of a question have taken.
func Decide(q Question, paths []Path) Decision {
	legs := q.Legs()
	if len(paths) != len(legs) {
		return Decision{Reason: Untraceable}
	}
	c := comparison{question: q}
	for i, path := range paths {
		c.courses = append(c.courses, newCourse(path, legs[i]))
	}
	for _, path := range paths[:witness+1] {
		if path.Reason != "" {
			return Decision{Reason: path.Reason, Problem: path.Problem}
		}
	}
	if q.WholeLoop.Line > 0 {
		return c.skippedRound()
	}
	candidates := append(c.candidatesOf(suspect), c.candidatesOf(witness)...)
	if len(candidates) == 0 {
		return c.whyNone()
	}
	best := slices.MaxFunc(candidates, c.compare)
	if best.evidence == Doubtful {
		return Decision{Reason: Ambiguous}
	}
	return c.describe(best)
}

type comparison struct {
	question Question
	courses  []*course // as the question's legs
}

func other(side int) int { return 1 - side }

func (c comparison) candidatesOf(side int) (found []candidate) {
	theirs := c.courses[other(side)]
	for _, e := range c.courses[side].all {
		turn, step := e.turn(other(side))
		// Once it is back in a frame to which the other never returned, they have long parted.
		if !turn.Partly || step.Resumed < theirs.Resumed {
			continue
		}
		each := candidate{evaluation: e, side: side, turn: turn, evidence: step.Evidence, theirs: theirs.inRoundOf(e)}
		if each.support = c.supportFor(each); each.support != refuted {
			found = append(found, each)
		}
	}
	return found
}

func (c comparison) supportFor(each candidate) support {
	from := other(each.side)
	theirs := c.courses[from]
	all := theirs.byKey[each.key]
	switch {
	case len(all) == 0 && (!each.turn.Away || each.lastStep().IsPart):
		return refuted
	case len(all) == 0 && each.evidence >= Inferred:
		return onlyInferred
	case len(all) == 0:
		return unopposed
	}
	countsRounds := theirs.countsRounds(each.key) && !each.Skipped
	if countsRounds && each.theirs == theirs.last(each.key) {
		return each.supportInRound()
	}
	neverTurned := !slices.ContainsFunc(all, func(e *evaluation) bool { return e.turnsAway(from) })
	isForGood := each.turn.LeavesLoop || each.turn.Left == flow.Never
	if each.turn.Away && neverTurned && (isForGood || !countsRounds) && !each.lastStep().IsPart {
		return everyRound
	}
	if c.rareRound(each) != nil {
		return everyRound
	}
	return refuted
}

// rareRound is for a branch that ran too often to be counted. It returns the other side's last evaluation,
// if only that did not turn away, and this side always did.
func (c comparison) rareRound(each candidate) *evaluation {
	from := other(each.side)
	own, last := c.courses[each.side].byKey[each.key], c.courses[from].last(each.key)
	if last == nil || !last.Skipped || last.turnsAway(from) || c.courses[from].isCut || !c.courses[from].byKey[each.key][0].turnsAway(from) {
		return nil
	}
	if each.evaluation != own[len(own)-1] || slices.ContainsFunc(own, func(e *evaluation) bool { return !e.turnsAway(from) }) {
		return nil
	}
	return last
}

func (each candidate) supportInRound() support {
	theirs, _ := each.theirs.turn(other(each.side))
	switch {
	case each.lastStep().IsPart && each.theirs.lastStep().IsPart && !each.differsFrom(each.theirs):
		return refuted
	case each.turn.Away && !theirs.Away:
		return sameRound
	case !theirs.Partly:
		return sameRoundForCopy
	}
	return refuted
}

// compare prefers the last branch that both took. Of those that only one took, it prefers the turn from nearest by, and then the first.
func (c comparison) compare(a, b candidate) int {
	if a.support != b.support {
		return cmp.Compare(a.support, b.support)
	}
	// One that gets to the end of a loop has turned away from all in it, but a branch in there has sent the other off.
	isOfLoop := func(each candidate) bool { return each.Keyword == statement.Loop }
	if a.support == everyRound && !c.courses[suspect].isCut && isOfLoop(a) != isOfLoop(b) {
		if isOfLoop(a) {
			return -1
		}
		return 1
	}
	// A rank that is stuck has not come back to the head of a loop around that place.
	if a.support == everyRound && a.key != b.key && c.courses[suspect].isCut {
		if isOfLoop(a) && a.governs(b.Condition) {
			return -1
		}
		if isOfLoop(b) && b.governs(a.Condition) {
			return 1
		}
	}
	if a.support > unopposed {
		return cmp.Or(cmp.Compare(c.placeOf(a), c.placeOf(b)), cmp.Compare(b.side, a.side))
	}
	isSure := func(each candidate) int { return -int(each.evidence / Doubtful) }
	return cmp.Or(cmp.Compare(isSure(a), isSure(b)), cmp.Compare(b.turn.Missed, a.turn.Missed), cmp.Compare(b.side, a.side), cmp.Compare(b.place, a.place))
}

// placeOf orders by the witness's path, which is whole also if the suspect's ends in an endless loop.
func (c comparison) placeOf(each candidate) int {
	if each.side == witness {
		return each.place
	}
	return c.courses[witness].last(each.key).place
}

// parting returns where the two went different ways. If only one of them came to the turn, that may be an outer condition.
func (c comparison) parting(best candidate) candidate {
	if best.support > unopposed {
		return best
	}
	theirs := c.courses[other(best.side)]
	for _, e := range slices.Backward(c.courses[best.side].all[:best.place]) {
		opposite := theirs.inRoundOf(e)
		if opposite != nil && opposite == theirs.last(e.key) && e.differsFrom(opposite) && e.governs(best.Condition) {
			return candidate{evaluation: e, side: best.side, theirs: opposite}
		}
	}
	return best
}

// governs reports whether the source says that one condition has a say in whether another is tested.
func (c *Condition) governs(inner *Condition) bool {
	path := append(slices.Clip(inner.Callers), inner.Frame)
	depth := len(c.Callers)
	if depth >= len(path) || SharedFrames(c.Callers, path) < depth || path[depth].File != c.File {
		return false
	}
	jumps := c.Jump != "" && !c.Jump.Ends() && c.Keyword != statement.Loop
	return c.holds(path[depth].Line) || jumps
}

func (c comparison) whyNone() Decision {
	if library := c.libraryThatParts(); library != "" {
		return Decision{Reason: InLibrary, Problem: "they parted inside " + library}
	}
	for _, course := range c.courses[:witness+1] {
		if slices.ContainsFunc(course.Conditions, func(condition Condition) bool { return condition.Skipped && !condition.Incidental }) {
			return Decision{Reason: Budget}
		}
	}
	return Decision{Reason: NoBranch}
}

// libraryThatParts names the function of a library that one side has not left, or from which both made different calls.
func (c comparison) libraryThatParts() string {
	paths := c.question.Destinations()
	own := [2][]stat.Frame{OwnFrames(paths[suspect]), OwnFrames(paths[witness])}
	sameLines := SharedFrames(own[suspect], own[witness]) == max(len(own[suspect]), len(own[witness]))
	for side, path := range paths {
		if c.courses[side].Resumed > c.courses[other(side)].Resumed || sameLines && !slices.Equal(paths[suspect], paths[witness]) {
			return stat.LibraryCall(path, stat.Innermost(path))
		}
	}
	return ""
}
