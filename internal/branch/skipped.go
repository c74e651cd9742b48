package branch

import (
	"slices"

	"unhang/internal/flow"
)

// A rank that skips all the calls of one round looks, by its calls, like one that has left the loop a round early.
// Only its path through the whole loop shows the round in which it went past them.

// skippedRound names the first branch at which the suspect went round the loop without the witness's call.
func (c comparison) skippedRound() Decision {
	all := c.courses[suspect].all
	head := slices.IndexFunc(all, func(e *evaluation) bool { return e.Site() == c.question.WholeLoop.Site() })
	if head < 0 {
		return Decision{Reason: NoBranch}
	}
	skips := slices.DeleteFunc(slices.Clone(all), func(e *evaluation) bool { return !e.skipsRound() || !all[head].governs(e.Condition) })
	// Without another rank to compare with, only a skip that happens once stands out.
	if isOwnWitness := c.question.Suspect.Rank == c.question.Witness.Rank; isOwnWitness && len(skips) > 1 {
		return Decision{Reason: NoBranch}
	}
	theirs := c.courses[witness]
	for _, e := range skips {
		opposite := theirs.inRoundOf(e)
		neverSkipped := !slices.ContainsFunc(theirs.byKey[e.key], (*evaluation).skipsRound)
		if turn, step := e.turn(witness); step.Evidence < Doubtful && (neverSkipped || opposite != nil && !opposite.skipsRound()) {
			d := c.describe(candidate{evaluation: e, side: suspect, turn: turn, support: sameRound, theirs: opposite})
			d.Kind = Skipped
			return d
		}
	}
	return Decision{Reason: NoBranch}
}

func (e *evaluation) skipsRound() bool {
	turn, _ := e.turn(witness)
	return turn.Away && !turn.LeavesLoop && turn.Left != flow.Never
}
