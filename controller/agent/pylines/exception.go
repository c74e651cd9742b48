package pylines

import (
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/internal/pysource"
	"unhang/rempi"
)

const none = -1

// exception follows one through the frames. Whether it turns away from a destination shows only where it is caught,
// but the turn belongs to the step that caused it.
type exception struct {
	origin int // that step; none unless an exception is on its way
	depth  int // of the frame that it has reached
	// missed has the distances at which it found that frame.
	missed [2]flow.Distance

	// doomed is the latest step after which its function, at doomedAt, could no longer return.
	doomed   int
	doomedAt *place
}

func (x *exception) noteWay(at *place, outcome, step int) {
	way := flow.Edge{From: at.node, To: at.function.Next[at.node][outcome]}
	if turn, isAway := at.function.toReturn.Turn(way); isAway && turn.Left == flow.Never {
		x.doomed, x.doomedAt = step, at
	} else if x.doomedAt != nil && x.doomedAt.function == at.function && at.function.toReturn.From(at.node) != flow.Never {
		x.doomed, x.doomedAt = none, nil
	}
}

// followException is called after each step.
func (p *path) followException(at *place, e event, next *pysource.Statement, raises bool) {
	x, depth := &p.exception, len(p.Conditions[at.condition].Callers)
	onlyPasses := at.Keyword == "with" || at.Keyword == "except" || at.IsInFinally()
	isOnItsWay := x.origin != none && (depth < x.depth || depth == x.depth && onlyPasses)
	passesFinally := isOnItsWay && at.IsInFinally()
	switch {
	case x.origin != none && depth > x.depth && !raises:
		return // a function that cleans up
	case raises && !isOnItsWay:
		p.beginException(at)
	case !raises && isOnItsWay && depth == x.depth && at.Keyword == "with":
		p.land(at, next, false) // its __exit__ has swallowed it
		fallthrough
	case !raises && !passesFinally:
		x.origin = none
		return
	}
	if depth != x.depth {
		x.depth = depth
		x.missed = at.distancesBeforeException()
	}
	if isHandler(next) || e.Kind == rempi.StopAtUnwinding {
		p.land(at, next, e.Kind == rempi.StopAtUnwinding)
	}
}

func (p *path) beginException(at *place) {
	x, condition := &p.exception, &p.Conditions[at.condition]
	x.origin, x.depth = len(p.Steps)-1, none
	if x.doomedAt != nil && x.doomedAt.function == at.function {
		x.origin = x.doomed
	}
	x.doomed, x.doomedAt = none, nil
	p.Thrown, p.Exited = append(slices.Clip(condition.Callers), condition.Frame), nil
	if at.Keyword == "exit" || at.HasInlineBody() && at.Body[0].Keyword == "exit" {
		p.Exited = p.Thrown
	}
	// A destination may be the place of the exception itself, which then decides wherever it is caught.
	for side, destination := range p.destinations {
		if len(destination) == 0 || at.wasBusy {
			continue
		}
		// Such a one has only the frames below its handler.
		last := destination[len(destination)-1]
		if last.File == condition.File && at.First <= last.Line && last.Line <= at.Last {
			p.turnByException(1-side, flow.Direct, flow.Never)
		}
	}
}

func (p *path) turnByException(from int, missed, left flow.Distance) {
	if turn := &p.Steps[p.exception.origin].Turns[from]; !turn.Away {
		*turn = branch.Turn{Turn: flow.Turn{Missed: missed, Left: left}, Away: true, Partly: true, Ends: true}
	}
}

func (at *place) distancesBeforeException() (distances [2]flow.Distance) {
	for side, aim := range at.aims {
		switch {
		case aim == nil:
		case aim.target == at.node && !at.wasBusy:
			distances[side] = flow.Direct
		default:
			distances[side] = aim.After(at.node)
		}
	}
	return distances
}

// land gives the exception's origin its turns, now that the frame goes on at a statement, returns, or is unwound.
func (p *path) land(at *place, next *pysource.Statement, unwinds bool) {
	node, found := at.function.Node(next)
	if unwinds {
		node = pysource.Escapes
	} else if !found {
		node = pysource.Returns
	}
	for side, aim := range at.aims {
		if aim == nil {
			continue
		}
		missed, left := p.exception.missed[side], aim.Along(flow.Edge{From: at.node, To: node})
		if left > missed {
			p.turnByException(side, missed, left)
		}
		// A handler that has one destination keeps the thread from the other, even if that would come next.
		if left == flow.Direct && missed != flow.Direct {
			p.turnByException(1-side, flow.Direct, flow.Never)
		}
	}
}
