package pylines

import (
	"slices"
	"strings"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/internal/pysource"
	"unhang/rempi"
	"unhang/stat"
)

// The outcomes of a statement. The first two are also the places of its successors in the graph.
const (
	entered = iota // its body; or it has none
	passed
	raised
)

// path turns a thread's events into the steps that package branch compares. Every statement is a condition, since any may raise.
type path struct {
	branch.Path
	places
	exception exception
	hasBegun  bool
}

func newPath(t *thread, destinations branch.Destinations) *path {
	return &path{Path: branch.Path{Resumed: branch.NeverResumed}, places: newPlaces(t, destinations), exception: exception{origin: none, doomed: none}}
}

func (p *path) giveUp(reason branch.Reason, problem error) {
	p.Reason = reason
	if problem != nil {
		p.Problem = problem.Error()
	}
}

// begin notes the statements that are running when the leg begins. It is called for each new file, since those must be known first.
func (p *path) begin(in *stat.Inspection) {
	if p.hasBegun {
		return
	}
	frames, _ := ownFrames(in)
	for depth, frame := range frames {
		if at := p.placeOf(frames[:depth], frame); at != nil {
			at.wasBusy = true
		}
	}
}

// move takes an event in. It returns the statement that has been left, if any.
func (p *path) move(e event, in *stat.Inspection) *place {
	p.hasBegun = true
	frames, indexes := ownFrames(in)
	depth := len(frames) - 1
	if depth < 0 || frames[depth].File != e.file.path {
		return nil
	}
	p.Resumed = min(p.Resumed, depth)
	p.noteCallers(frames)
	left := frames[depth]
	left.Line = int(e.From)
	at, next := p.placeOf(frames[:depth], left), e.file.statementAt(e.Line)
	if at != nil {
		at.wasBusy = at.wasBusy || e.has(rempi.StopCalledMPI)
		if next != at.Statement || repeats(next, e) {
			p.leave(at, e, next, valuesOf(in, indexes[depth], at.paths))
		}
	}
	if e.Kind != rempi.StopAtLine {
		p.Resumed = max(0, min(p.Resumed, depth-1))
		p.HasExited = depth == 0 && frames[0].Function == "<module>"
	}
	return at
}

// noteCallers tells the statements that are running that they have made a call.
func (p *path) noteCallers(frames []stat.Frame) {
	for depth, frame := range frames[:len(frames)-1] {
		at := p.placeOf(frames[:depth], frame)
		for side, destination := range p.destinations {
			goesOn := at != nil && depth+1 < len(destination) && branch.SharedFrames(frames, destination) > depth
			if goesOn && isSameFunction(destination[depth+1], frames[depth+1]) {
				at.ledInto[side] = true
			}
		}
	}
}

func isSameFunction(a, b stat.Frame) bool { return a.File == b.File && shortName(a) == shortName(b) }

func shortName(f stat.Frame) string { return f.Function[strings.LastIndex(f.Function, ".")+1:] }

// leave adds the step of a statement that has run. The next is nil if the function has ended.
func (p *path) leave(at *place, e event, next *pysource.Statement, values []stat.Variable) {
	step := branch.Step{Condition: at.condition, Resumed: p.Resumed, Variables: values}
	// Python tells the end of an iterator as an exception too.
	endsIteration := at.Keyword == "for" || at.Suspends()
	raises := e.Kind == rempi.StopAtUnwinding || isHandler(next) || e.has(rempi.StopRaised) && !endsIteration
	yields := e.Kind == rempi.StopAtReturn && at.Suspends()
	outcome := at.outcome(next, raises)
	step.Outcome = uint64(outcome)
	if outcome != raised && !yields {
		step.Turns = at.turns(outcome, p.Conditions[at.condition].Skipped)
		p.exception.noteWay(at, outcome, len(p.Steps))
	}
	p.Steps = append(p.Steps, step)
	p.followException(at, e, next, raises)
	at.wasBusy = false
}

// outcome tells from the next statement which way one has gone.
func (at *place) outcome(next *pysource.Statement, raises bool) int {
	inlineJump := ""
	if at.HasInlineBody() {
		inlineJump = at.Body[0].Keyword
	}
	switch {
	case raises && at.Keyword == "assert":
		return passed
	case raises && at.Tests() && (inlineJump == "raise" || inlineJump == "exit"):
		return entered
	case raises:
		return raised
	case !at.Tests(), at.Contains(next), next == at.Statement:
		return entered
	case at.IsLoop() && at.HasInlineBody():
		return passed
	case at.HasInlineBody() && inlineJump == "" && at.wasBusy && !at.Calls():
		return entered
	}
	// The body may have left no trace but its jump, if even that.
	past := at.function.Next[at.node][passed]
	endsWith := next != nil && next.Keyword == "with" && next.Contains(at.Statement) && at.function.Leaves(past, next)
	if at.function.Leads(past, next) || endsWith || !at.HasInlineBody() && !at.function.Leads(at.function.Next[at.node][entered], next) {
		return passed
	}
	if slices.Contains([]string{"break", "continue", "return"}, inlineJump) || !at.HasInlineBody() {
		return entered
	}
	return passed
}

func (at *place) turns(outcome int, hasGaps bool) (turns [2]branch.Turn) {
	way := flow.Edge{From: at.node, To: at.function.Next[at.node][outcome]}
	for side, aim := range at.aims {
		if aim == nil {
			continue
		}
		turn, isAway := aim.Turn(way)
		// Of a statement on several lines, the part that made the call may have been muted.
		madeNoCall := !at.wasBusy && !at.ledInto[side] && (at.First == at.Last || !hasGaps)
		entersLoop := at.IsLoop() && outcome == entered
		if at.mayPassBy(side) && madeNoCall && !entersLoop {
			turn, isAway = flow.Turn{Missed: flow.Direct, Left: aim.Along(way), LeavesLoop: turn.LeavesLoop}, true
		}
		if isAway {
			turns[side] = branch.Turn{Turn: turn, Away: true, Partly: true, Ends: at.function.toReturn.Along(way) == flow.Never && at.Jump() != "" && !at.IsLoop()}
		}
	}
	return turns
}

// arrive adds the steps of the statements in which the leg ends, where those have chosen to make their call.
func (p *path) arrive(in *stat.Inspection) {
	frames, indexes := ownFrames(in)
	for depth, frame := range frames {
		at := p.placeOf(frames[:depth], frame)
		if at != nil && (at.mayPassBy(0) || at.mayPassBy(1)) {
			step := branch.Step{Condition: at.condition, Outcome: entered, Resumed: p.Resumed, Variables: valuesOf(in, indexes[depth], at.paths)}
			p.Steps = append(p.Steps, step)
		}
	}
}
