package follow

import (
	"fmt"
	"hash/fnv"
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/stat"
	"unhang/stat/internal/symbols"
)

// GuardFinder tells from the code alone which conditions bear on a call. It is not safe for concurrent use.
type GuardFinder struct{ program *program }

// NewGuardFinder takes the way from a frame's module to its binary.
func NewGuardFinder(sampler *stat.Sampler, find func(module string) (stat.Binary, bool)) GuardFinder {
	return GuardFinder{newProgram(sampler, find)}
}

// Guards returns those of a path of calls, innermost first, without the ones that end the program: the rank has gone on.
// It fails if some cannot be named, or if there are too many to be of help.
func (g GuardFinder) Guards(path []stat.Frame) (guards []branch.Guard, ok bool) {
	symbols.Guard(func() { guards, ok = g.guardsOf(path) }) // a damaged binary must not cost the report
	return guards, ok
}

func (g GuardFinder) guardsOf(path []stat.Frame) (guards []branch.Guard, ok bool) {
	d, err := g.program.destinationOf(path)
	if err != nil || len(d.anchors) == 0 {
		return nil, false
	}
	for level := len(d.anchors); level >= 0; level-- {
		var routines []*routine
		callers := d.frames
		if level > 0 {
			routines = d.anchors[level-1].entered
		}
		if level < len(d.anchors) {
			callers = d.frames[:d.anchors[level].depth]
			if own := d.anchors[level].routine; !slices.Contains(routines, own) {
				routines = append(slices.Clip(routines), own)
			}
		}
		for _, r := range routines {
			more, ok := g.guardsIn(r, callers, g.program.goalAt(d, r, level))
			if guards = append(guards, more...); !ok || len(guards) > branch.MostGuards {
				return nil, false
			}
		}
	}
	return guards, true
}

func (g GuardFinder) guardsIn(r *routine, callers []stat.Frame, wanted goal) (guards []branch.Guard, ok bool) {
	toGoal := r.approach(nodesOf(wanted.calls))
	for _, node := range toGoal.Forks() {
		for _, to := range r.Next[node] {
			turn, turns := toGoal.Turn(flow.Edge{From: node, To: to})
			if !turns || r.isFatal(flow.Edge{From: node, To: to}) {
				continue
			}
			for _, t := range g.program.meaningOf(fork{r, node}, callers, []goal{wanted}).tests {
				if t.evidence == branch.Doubtful && g.isArtefact(t.frames, wanted.frames) {
					continue
				}
				if t.evidence == branch.Doubtful {
					return nil, false
				}
				guard := guardOf(g.program.sources.condition(callers, t.origin), t.origin, wanted)
				guard.OfLoop = turn.LeavesLoop
				if !slices.ContainsFunc(guards, func(known branch.Guard) bool { return known.Outcome == guard.Outcome }) {
					guards = append(guards, guard)
				}
			}
		}
	}
	return guards, len(guards) <= branch.MostGuards
}

// isArtefact is true if the source has no statement that a doubtful test could stand for.
// Its turn then comes from a loop that the optimiser has given a second entry.
func (g GuardFinder) isArtefact(test, place []stat.Frame) bool {
	frames, line := inCommon(test, place)
	return line > 0 && frames[len(frames)-1].Line > 0 && len(g.program.sources.between(frames, place)) == 0
}

// isFatal is true for an edge that leads only to an exit or to a failed check of the compiler's. A throw may be caught.
func (r *routine) isFatal(edge flow.Edge) bool {
	toReturn := r.approach(r.Returns())
	if toReturn.From(edge.To) != flow.Never || toReturn.After(edge.From) == flow.Never {
		return false
	}
	departure, departs := r.departure(edge)
	return !departs || r.binary.CalleeName(departure.Call) != "__cxa_throw"
}

// guardOf tells the outcomes of a condition apart by the source, since the compiler's copies have other addresses:
// by the part of the statement that has the goal, if any does.
func guardOf(condition branch.Condition, o origin, wanted goal) branch.Guard {
	part := 0
	if level := len(o.frames) - 1; o.statement != nil && level < len(wanted.frames) {
		part = o.statement.PartOf(wanted.frames[level].Line)
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, condition.Key(), part)
	return branch.Guard{File: condition.File, Line: condition.Line, Outcome: uint64(hash.Sum32())}
}
