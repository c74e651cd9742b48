package branch

import (
	"slices"

	"unhang/internal/rankset"
	"unhang/internal/statement"
	"unhang/internal/variables"
	"unhang/stat"
)

// Decision is the deciding branch, or why none can be named. Its text comes from the job.
type Decision struct {
	// Reason is empty if the branch was found. Problem may say more.
	Reason  Reason
	Problem string

	// Condition is the line of the statement, and Source its text if the file could be read.
	Condition stat.Frame
	Source    string
	Kind      Kind
	// IsLoopHead is true if the condition is that of a for, do or while.
	IsLoopHead bool
	// Inner, unless zero, is a condition that only the suspect came to from there, and at which it did what Kind says.
	Inner       stat.Frame
	InnerSource string
	// Sides has the suspect's, and then the witness's.
	Sides []Side
	// Variables are those of the condition, at the time. If the witness is the suspect's own rank, its values are in Earlier.
	Variables, Earlier []variables.Variable
}

// Side is the ranks that went one way.
type Side struct {
	Ranks rankset.Set
	// GoesTo is the line of their next call, exit or throw, in the innermost function that they share with the condition.
	GoesTo stat.Frame
}

// Kind is what the suspect did at the branch.
type Kind string

// The kinds.
const (
	LeftLoop     Kind = "left-loop"
	StayedInLoop Kind = "stayed-in-loop"
	Skipped      Kind = "skipped"
	Added        Kind = "added"
	Returned     Kind = "returned"
	Threw        Kind = "threw"
	Exited       Kind = "exited"
	OtherWay     Kind = "other-way"
)

// Reason is why there is no answer.
type Reason string

// The reasons.
const (
	NoDebugInfo Reason = "no-debug-information"
	InLibrary   Reason = "in-library"
	NoBranch    Reason = "no-branch"
	Ambiguous   Reason = "ambiguous"
	Budget      Reason = "budget"
	Unsupported Reason = "unsupported"
	Untraceable Reason = "untraceable"
)

// String is a clause.
func (r Reason) String() string {
	return map[Reason]string{
		NoDebugInfo: "the program has no debug information there",
		InLibrary:   "the branch is not in the program's own code",
		NoBranch:    "no branch in the program's own code sent them different ways",
		Ambiguous:   "the optimiser has merged the branch with others, so its line is not known",
		Budget:      "the branches between the two calls ran too often to be followed",
		Unsupported: "branches can be followed only on x86-64",
		Untraceable: "a rank could not be followed",
	}[r]
}

func (c comparison) describe(best candidate) Decision {
	at := c.parting(best)
	d := Decision{Condition: at.Frame, Source: at.Source, Kind: c.kindOf(best)}
	legs := c.question.Legs()
	seen := make([]*evaluation, len(legs))
	seen[at.side], seen[other(at.side)] = at.evaluation, at.theirs
	if rare := c.rareRound(at); rare != nil {
		seen[at.side], seen[other(at.side)] = nil, rare
	}
	for side := range witness + 1 {
		d.Sides = append(d.Sides, Side{rankset.Of(legs[side].Rank), c.goesTo(side, at.Condition, d.Kind)})
	}
	for i := witness + 1; i < len(legs); i++ {
		if c.courses[i].Reason != "" {
			continue
		}
		seen[i] = c.courses[i].inRoundOf(at.evaluation)
		if side, known := c.sideOf(i, best); known {
			d.Sides[side].Ranks = d.Sides[side].Ranks.Union(rankset.Of(legs[i].Rank))
		}
	}
	if legs[suspect].Rank == legs[witness].Rank {
		d.Earlier = merge(at.Frame, legs[witness:witness+1], seen[witness:witness+1])
		seen[witness] = nil
	}
	d.Variables = merge(at.Frame, legs, seen)
	d.IsLoopHead = at.Keyword == statement.Loop
	if best.side == suspect && best.Site() != at.Site() {
		d.Inner, d.InnerSource = best.Frame, best.Source
		d.Variables = append(d.Variables, merge(best.Frame, legs[:1], []*evaluation{best.evaluation})...)
	}
	return d
}

// sideOf says with whom a further rank went.
func (c comparison) sideOf(leg int, best candidate) (side int, known bool) {
	if e := c.courses[leg].inRoundOf(best.evaluation); e != nil {
		turn, _ := e.turn(other(best.side))
		if turn.Away || turn.Partly && !best.turn.Away {
			return best.side, true
		}
		return other(best.side), true
	}
	// It has not made that test, so only its next call can tell.
	next := OwnFrames(c.question.Legs()[leg].Next)
	wentTo := func(side int) bool {
		destination := OwnFrames(c.question.Destinations()[side])
		return len(next) > 0 && SharedFrames(next, destination) == max(len(next), len(destination))
	}
	return other(best.side), wentTo(other(best.side)) && !wentTo(best.side)
}

func (c comparison) goesTo(side int, condition *Condition, kind Kind) stat.Frame {
	destination := OwnFrames(c.question.Destinations()[side])
	switch path := c.courses[side].Path; {
	case side == suspect && kind == Threw && len(path.Thrown) > 0:
		destination = path.Thrown
	case len(destination) == 0:
		destination = path.Exited
	}
	if len(destination) == 0 {
		return stat.Frame{}
	}
	return destination[min(SharedFrames(condition.Callers, destination), len(destination)-1)]
}

// lineOf returns the line of a side's destination in the condition's own frame, or -1 if it lies elsewhere.
func (c comparison) lineOf(side int, condition *Condition) int {
	destination, depth := OwnFrames(c.question.Destinations()[side]), len(condition.Callers)
	if depth < len(destination) && SharedFrames(condition.Callers, destination) == depth && destination[depth].Function == condition.Function {
		return destination[depth].Line
	}
	return -1
}

func (c comparison) kindOf(best candidate) Kind {
	own, theirs := c.lineOf(suspect, best.Condition), c.lineOf(witness, best.Condition)
	inLoop := func(line int) bool { return best.Loop[0] <= line && line <= best.Loop[1] }
	isFurtherOn := func(line int) bool { return line > best.Last && inLoop(line) }
	isOfLoop := best.Keyword == statement.Loop || best.Jump == statement.Break
	// The suspect entered the statement if it holds its call, or if the turn is its own and no way past the witness's call.
	entered := best.holds(own) || best.side == suspect && !best.holds(theirs)
	ends := best.side == suspect && best.turn.Ends
	path := c.courses[suspect]
	switch {
	case best.Keyword == statement.Switch && !ends:
		return OtherWay
	case entered && best.Jump == statement.Throw, ends && len(path.Thrown) > 0 && len(path.Exited) == 0:
		return Threw
	case (ends || best.holds(own)) && len(path.Exited) > 0:
		return Exited
	case entered && best.Jump == statement.Return && best.Keyword != statement.Loop:
		return Returned
	case isOfLoop && inLoop(theirs) && !inLoop(own):
		return LeftLoop
	case isOfLoop && inLoop(own) && !inLoop(theirs):
		return StayedInLoop
	case best.Jump == statement.Continue && isFurtherOn(theirs) && !isFurtherOn(own):
		return Skipped
	case best.Jump == statement.Continue && isFurtherOn(own) && !isFurtherOn(theirs):
		return Added
	case best.Keyword != statement.Loop && best.holds(own) && best.holds(theirs), path.isCut && !isOfLoop:
		return OtherWay
	case (isOfLoop || best.turn.LeavesLoop && !best.holds(own) && !best.holds(theirs)) && best.side == suspect:
		return LeftLoop
	case isOfLoop || best.turn.LeavesLoop && !best.holds(own) && !best.holds(theirs):
		return StayedInLoop
	case best.holds(theirs), best.side == suspect && !best.holds(own):
		return Skipped
	}
	return Added
}

// merge joins the values of the legs that have an evaluation.
func merge(condition stat.Frame, legs []Leg, seen []*evaluation) []variables.Variable {
	var samples []stat.Sample
	for i, e := range seen {
		isRepeated := slices.ContainsFunc(samples, func(s stat.Sample) bool { return s.Rank == legs[i].Rank })
		if e != nil && !isRepeated {
			stack := stat.Stack{Main: true, Frames: []stat.Frame{condition}, Variables: []stat.FrameVariables{{Variables: e.variables()}}}
			samples = append(samples, stat.Sample{Rank: legs[i].Rank, Threads: []stat.Stack{stack}})
		}
	}
	merged := variables.Of(samples).Variables
	for i := range merged {
		merged[i].Function, merged[i].Site, merged[i].UsedIn = condition.Function, condition.Site(), nil
	}
	return merged
}
