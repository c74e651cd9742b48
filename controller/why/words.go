package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unhang/analysis/diagnosis"
	"unhang/analysis/question"
	"unhang/internal/branch"
	"unhang/internal/rankset"
	"unhang/internal/record"
	"unhang/stat"
)

// branchAnswer has no value in any of its sentences, so that a session can be saved without them.
func branchAnswer(asked *question.Question, d branch.Decision) record.Answer {
	suspects, witnesses := sidesOf(asked, d)
	answer := record.Answer{
		Cause: record.ByBranch, Frame: d.Condition, Source: d.Source, Variables: d.Variables, Earlier: d.Earlier,
		Sides: []record.Side{sideAt(suspects, d.Sides[0].GoesTo), sideAt(witnesses, d.Sides[1].GoesTo)},
	}
	did, othersDid := verbsOf(d.Kind)
	if owed := asked.Witnesses[0].To; d.Kind == branch.Skipped && asked.Lead.Kind == diagnosis.Omitted {
		did = "skipped " + cmp.Or(owed.Site.Library, owed.Call.String()) + " by the condition"
	}
	others := witnesses.Phrase() + " " + othersDid
	if asked.IsOwnWitness() {
		others = "earlier " + pronounOf(suspects) + " " + othersDid
	}
	did += " at " + cmp.Or(d.Inner, d.Condition).Place()
	if d.Inner.Line > 0 {
		did = "parted from the others at " + d.Condition.Place() + ", and then " + did
		answer.Source = strings.TrimSpace(d.Source + "\n" + d.InnerSource)
	}
	answer.Summary = fmt.Sprintf("%s %s%s; %s.", capital(suspects.Phrase()), did, roundOf(asked, d), others)
	answer.Details = []string{whatFollowed(asked, d)}
	return answer
}

// verbsOf says what the suspects did, and what the others did.
func verbsOf(kind branch.Kind) (suspects, others string) {
	switch kind {
	case branch.LeftLoop:
		return "left the loop", "went on"
	case branch.StayedInLoop:
		return "stayed in the loop", "left it"
	case branch.Skipped:
		return "skipped a call", "did not"
	case branch.Added:
		return "took the branch", "did not"
	case branch.Returned:
		return "returned early", "went on"
	case branch.Threw:
		return "turned to an exception", "went on"
	case branch.Exited:
		return "turned to an exit", "went on"
	}
	return "went one way", "went the other"
}

// sidesOf adds the ranks that were not followed, if the record shows that they got to the same call as those that were.
func sidesOf(asked *question.Question, d branch.Decision) (suspects, witnesses rankset.Set) {
	suspects, witnesses = d.Sides[0].Ranks, d.Sides[1].Ranks
	if asked.Lead.Kind == diagnosis.Looping {
		return asked.Lead.Suspects, asked.Lead.Suspects // one stands for all that are in the loop
	}
	lead := asked.Lead
	wentAsExpected := suspects.Intersect(lead.Witnesses).Empty() && witnesses.Intersect(lead.Suspects).Empty()
	if lead.Kind == diagnosis.Parted && wentAsExpected && !asked.IsOwnWitness() {
		return suspects.Union(lead.Suspects), witnesses.Union(lead.Witnesses)
	}
	return suspects, witnesses
}

// roundOf is such as ", in round 690". It is empty unless the record tells the round of the loop for certain.
func roundOf(asked *question.Question, d branch.Decision) string {
	var round int
	switch {
	case d.IsLoopHead: // its counter tells the round, and also counts those without a call
	case d.Kind == branch.LeftLoop:
		round = asked.RoundIfLeft
	case d.Kind == branch.StayedInLoop:
		round = asked.RoundIfStayed
	}
	if round == 0 {
		return ""
	}
	isBelow := func(frame stat.Frame) bool {
		return frame.Function == d.Condition.Function && frame.Line > d.Condition.Line
	}
	if slices.ContainsFunc(asked.Suspects[0].From.Site.CallPath(), isBelow) {
		return fmt.Sprint(", after round ", round)
	}
	return fmt.Sprint(", in round ", round)
}

// whatFollowed is such as "Then rank 0 went to MPI_Allreduce (app.c:25), and rank 1 went to MPI_Irecv (app.c:18)."
func whatFollowed(asked *question.Question, d branch.Decision) string {
	suspect, witness := asked.Suspects[0], asked.Witnesses[0]
	did := whatItDid(suspect, d.Sides[0].GoesTo)
	if d.Kind == branch.Threw {
		did = "threw at " + cmp.Or(d.Sides[0].GoesTo.Place(), d.Condition.Place())
	}
	if asked.IsOwnWitness() {
		return fmt.Sprintf("Then rank %d %s. Earlier it %s.", suspect.Rank, did, whatItDid(witness, d.Sides[1].GoesTo))
	}
	return fmt.Sprintf("Then rank %d %s, and rank %d %s.", suspect.Rank, did, witness.Rank, whatItDid(witness, d.Sides[1].GoesTo))
}

func whatItDid(leg question.Leg, goesTo stat.Frame) string {
	if own := stat.Innermost(leg.End); own >= 0 {
		return "ended up at " + leg.End[own].Place()
	}
	switch {
	case leg.To.Number == 0:
		return "made no further MPI call"
	case goesTo.Place() == "":
		return "went to " + leg.To.Site.Called(leg.To.Call)
	}
	return fmt.Sprintf("went to %s (%s)", cmp.Or(leg.To.Site.Library, leg.To.Call.String()), goesTo.Place())
}

func pronounOf(ranks rankset.Set) string {
	if ranks.Len() == 1 {
		return "it"
	}
	return "they"
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// lowerFirst leaves a name such as MPI_Send as it is.
func lowerFirst(text string) string {
	if word, _, _ := strings.Cut(text, " "); len(word) > 0 && word[1:] == strings.ToLower(word[1:]) {
		return strings.ToLower(text[:1]) + text[1:]
	}
	return text
}
