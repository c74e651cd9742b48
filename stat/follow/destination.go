package follow

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/stat"
)

// destination is a path of calls, found in the code.
type destination struct {
	frames  []stat.Frame // the user's
	anchors []anchor
}

// anchor is a physical frame of a destination that has code of the user's.
type anchor struct {
	routine *routine
	depth   int          // how many of the user's frames lie outside it
	frames  []stat.Frame // its own
	call    call         // only the node is set if the rank stood there, and in no call
	below   string       // the function in the next frame, whoever's
	// entered has the routines that the call leads to, directly or by tail calls.
	entered []*routine
}

func (a anchor) isCall() bool { return a.call.End != 0 }

var errRebuilt = errors.New("the program has been rebuilt since it was recorded: record it again")

func (p *program) destinationOf(path []stat.Frame) (*destination, error) {
	d := &destination{}
	for len(path) > 0 {
		count := 1
		for count < len(path) && path[count].Inlined && path[count].Offset == path[0].Offset {
			count++
		}
		own := branch.OwnFrames(path[:count])
		if path = path[count:]; len(own) == 0 || own[0].Module == "" {
			continue
		}
		a, err := p.anchorOf(d.frames, own)
		if err != nil {
			return nil, err
		}
		if len(path) > 0 {
			a.below = path[0].Function
		}
		d.frames, d.anchors = append(d.frames, own...), append(d.anchors, a)
	}
	return d, nil
}

func (p *program) anchorOf(callers, own []stat.Frame) (a anchor, err error) {
	at := own[len(own)-1]
	binary, found := p.find(at.Module)
	if !found {
		return a, fmt.Errorf("%s is not loaded", at.Module)
	}
	// The address is that of an instruction, or else the one after a call, which may lie outside the function.
	hasLine := func(address uint64) bool {
		return slices.ContainsFunc(binary.FramesAt(address), func(f stat.Frame) bool { return f.File == at.File && f.Line == at.Line })
	}
	address := at.Offset - 1
	if !hasLine(address) {
		address++
	}
	if !hasLine(address) {
		return a, errRebuilt
	}
	a = anchor{depth: len(callers), frames: own}
	if a.routine, err = p.routineAt(binary, address); err != nil {
		return a, fmt.Errorf("%s: %w", at.Function, err)
	}
	if a.call, found = a.routine.callAt(at.Offset); !found {
		a.call.node, _ = a.routine.NodeAt(at.Offset)
	}
	callers = slices.Concat(callers, own)
	a.entered = p.withTailCalls(callers, p.callee(callers, a.routine, a.call))
	return a, nil
}

// routines returns all that a rank may run on its way down to the destination.
func (d *destination) routines() (all []*routine) {
	for _, a := range d.anchors {
		all = append(append(all, a.routine), a.entered...)
	}
	return all
}

// goal is where a routine's frame must get to, for the rank to reach a destination.
type goal struct {
	calls  []call       // the compiler's copies of one; none if the frame is not on the destination's path
	frames []stat.Frame // the user's, there
}

// The commonest functions at which another ends, and which lead to no call of MPI.
var isOfRuntime = regexp.MustCompile(`^(free|operator delete|mem(set|cpy|move)|f?puts|putchar|_*f?printf|fflush|fclose|_gfortran_)`)

// goalAt is for a routine that is called by so many of the destination's anchors.
func (p *program) goalAt(d *destination, r *routine, level int) goal {
	if level < len(d.anchors) {
		a := d.anchors[level]
		if !a.isCall() && a.routine == r {
			return goal{[]call{a.call}, a.frames}
		}
		if a.isCall() {
			if copies := r.copiesOf(a.routine, a.call); len(copies) > 0 {
				return goal{copies, a.frames}
			}
		}
	}
	if level == 0 {
		return goal{}
	}
	// A routine that ends in a jump is on no stack.
	outer := d.anchors[level-1]
	if !outer.isCall() || outer.call.Target != 0 && !slices.Contains(outer.entered, r) {
		return goal{}
	}
	callers := d.frames[:outer.depth+len(outer.frames)]
	leadsOn := func(c call) bool {
		if level < len(d.anchors) && slices.Contains(p.withTailCalls(callers, p.callee(callers, r, c)), d.anchors[level].routine) {
			return true
		}
		return outer.below != "" && strings.TrimSuffix(r.binary.CalleeName(c.Call), "_") == strings.TrimSuffix(outer.below, "_")
	}
	jumps := r.calls(func(c call) bool { return c.IsTail && leadsOn(c) })
	if len(jumps) == 0 {
		jumps = r.calls(func(c call) bool { return c.IsTail && !isOfRuntime.MatchString(r.binary.CalleeName(c.Call)) })
	}
	if len(jumps) == 0 {
		return goal{}
	}
	return goal{jumps, p.ownFrames(callers, r, jumps[0].Address)}
}

// goalIn is for a routine with certain callers.
func (p *program) goalIn(d *destination, r *routine, callers []stat.Frame) goal {
	// A path may lack its outer end.
	isWhole := len(callers) == 0 || len(d.frames) > 0 && d.frames[0].Function == callers[0].Function
	for level := len(d.anchors); level >= 0; level-- {
		outside := d.frames
		if level < len(d.anchors) {
			outside = d.frames[:d.anchors[level].depth]
		}
		missing := len(callers) - len(outside)
		if missing < 0 || missing > 0 && isWhole || branch.SharedFrames(callers[missing:], outside) < len(outside) {
			continue
		}
		if g := p.goalAt(d, r, level); len(g.calls) > 0 {
			return g
		}
	}
	return goal{}
}

// forks returns the branches of a routine that can turn away from a destination, by whatever calls it is reached.
func (p *program) forks(d *destination, r *routine) (nodes []int) {
	for level := range len(d.anchors) + 1 {
		g := p.goalAt(d, r, level)
		nodes = append(nodes, r.approach(nodesOf(g.calls)).Forks()...)
		for _, c := range g.copies() {
			nodes = append(nodes, r.approach([]int{c.node}).Forks()...)
		}
	}
	return nodes
}

// copies returns the calls if there are several, but not too many to be told apart.
func (g goal) copies() []call {
	const most = 32
	if len(g.calls) < 2 || len(g.calls) > most {
		return nil
	}
	return g.calls
}

// turn judges an edge. Where the goal is out of reach, the rank can only get there by returning.
func (r *routine) turn(g goal, edge flow.Edge) (turn branch.Turn) {
	_, turn.Ends = r.departure(edge)
	toGoal := r.approach(nodesOf(g.calls))
	if toGoal.After(edge.From) == flow.Never {
		if turn.Ends {
			turn.Turn = flow.Turn{Missed: flow.Never - 1, Left: flow.Never}
			turn.Away, turn.Partly = true, true
		}
		return turn
	}
	turn.Turn, turn.Away = toGoal.Turn(edge)
	turn.Partly = turn.Away
	for _, c := range g.copies() {
		if !turn.Partly {
			turn.Turn, turn.Partly = r.approach([]int{c.node}).Turn(edge)
		}
	}
	return turn
}

// distanceAfter is that from the return of a call to a goal.
func (r *routine) distanceAfter(c call, g goal) flow.Distance {
	if slices.ContainsFunc(g.calls, func(wanted call) bool { return wanted.node == c.node && wanted.Address > c.Address }) {
		return flow.Direct
	}
	return r.approach(nodesOf(g.calls)).After(c.node)
}
