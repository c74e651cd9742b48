package branch

import (
	"slices"

	"unhang/internal/statement"
	"unhang/stat"
)

// evaluation is one time that a rank came to a condition, with the tests that this took.
type evaluation struct {
	*Condition
	key   string
	round int // how many of the same came before
	place int // among all of the path
	steps []Step
}

// course is a path, by evaluations.
type course struct {
	Path
	all   []*evaluation
	byKey map[string][]*evaluation
	// isCut is true if the path does not end at a call, but wherever the rank was when it had been followed long enough.
	isCut bool
}

func newCourse(path Path, leg Leg) *course {
	c := &course{Path: path, byKey: map[string][]*evaluation{}, isCut: leg.To == 0 && !path.HasExited}
	keys := make([]string, len(path.Conditions))
	for i := range path.Conditions {
		keys[i] = path.Conditions[i].Key()
	}
	for _, step := range path.Steps {
		if step.Condition < 0 || step.Condition >= len(keys) {
			continue
		}
		key := keys[step.Condition]
		e := c.last(key)
		if e == nil || !c.continues(e, step) {
			e = &evaluation{Condition: &path.Conditions[step.Condition], key: key, round: len(c.byKey[key]), place: len(c.all)}
			c.all, c.byKey[key] = append(c.all, e), append(c.byKey[key], e)
		}
		e.steps = append(e.steps, step)
	}
	return c
}

func (c *course) last(key string) *evaluation {
	if same := c.byKey[key]; len(same) > 0 {
		return same[len(same)-1]
	}
	return nil
}

// continues reports whether a step is a further test of an evaluation. Only calls from the condition itself may come between.
func (c *course) continues(e *evaluation, step Step) bool {
	if slices.ContainsFunc(e.steps, func(earlier Step) bool { return earlier.Address == step.Address }) {
		return false
	}
	isElsewhere := func(later *evaluation) bool { return len(later.Callers) <= len(e.Callers) }
	isAhead := e.lastStep().Evidence == Early || e.lastStep().Evidence == Settled
	return isAhead || !slices.ContainsFunc(c.all[e.place+1:], isElsewhere)
}

func (e *evaluation) lastStep() Step { return e.steps[len(e.steps)-1] }

// turn returns the strongest from one side's destination, and its step.
func (e *evaluation) turn(from int) (Turn, Step) {
	best := e.lastStep()
	for _, step := range slices.Backward(e.steps) {
		if step.Evidence == Settled && e.lastStep().Evidence != Settled {
			continue
		}
		if turn := step.Turns[from]; turn.Away || turn.Partly && !best.Turns[from].Away {
			best = step
		}
	}
	return best.Turns[from], best
}

func (e *evaluation) turnsAway(from int) bool {
	turn, _ := e.turn(from)
	return turn.Away
}

// differsFrom is true if both made some test, with different outcomes.
func (e *evaluation) differsFrom(other *evaluation) bool {
	return slices.ContainsFunc(e.steps, func(own Step) bool {
		return slices.ContainsFunc(other.steps, func(theirs Step) bool { return own.Address == theirs.Address && own.Outcome != theirs.Outcome })
	})
}

// variables returns the values at the last test. Optimised code drops a value after its test, so an earlier one may have it.
// Not so for a loop, whose tests at the entry and after the first round look like one evaluation.
func (e *evaluation) variables() []stat.Variable {
	found := slices.Clone(e.lastStep().Variables)
	if e.Keyword == statement.Loop {
		return found
	}
	for _, step := range slices.Backward(e.steps) {
		for _, variable := range step.Variables {
			i := slices.IndexFunc(found, func(known stat.Variable) bool { return known.Name == variable.Name })
			if i < 0 {
				found = append(found, variable)
			} else if found[i].Missing {
				found[i] = variable
			}
		}
	}
	return found
}

// countsRounds reports whether an evaluation's round can be compared with another rank's.
func (c *course) countsRounds(key string) bool {
	return !c.isCut && !slices.ContainsFunc(c.byKey[key], func(e *evaluation) bool { return e.Skipped })
}

// inRoundOf returns this rank's evaluation in the same round as another's, or nil.
func (c *course) inRoundOf(e *evaluation) *evaluation {
	const surelyTaken = 2 // a condition is not skipped before
	same := c.byKey[e.key]
	isUncertain := e.round >= surelyTaken && (e.Skipped || len(same) > 0 && same[0].Skipped)
	if e.round >= len(same) || isUncertain {
		return nil
	}
	return same[e.round]
}
