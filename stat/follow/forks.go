package follow

import (
	"slices"

	"unhang/internal/branch"
	"unhang/internal/flow"
	"unhang/stat"
)

// fork is a block that ends in a branch.
type fork struct {
	routine *routine
	node    int
}

func (f fork) block() *flow.Block { return &f.routine.Blocks[f.node] }

// meaning is what a fork stands for, when its routine has certain callers.
type meaning struct {
	// turns has those of each outcome, from each of some goals.
	turns map[int][]branch.Turn
	// tests has the branch itself, or else each of the comparisons that it combines if they are of several statements.
	tests []test
	// isFused is true if the tests are statements that the compiler has given one line. Only their values tell which holds.
	isFused bool
}

type test struct {
	origin
	part *flow.Test // nil for the branch itself
}

func (p *program) meaningOf(f fork, callers []stat.Frame, goals []goal) meaning {
	r, block := f.routine, f.block()
	m := meaning{turns: map[int][]branch.Turn{}}
	var turnedFrom, others [][]stat.Frame
	for _, to := range r.Next[f.node] {
		edge := flow.Edge{From: f.node, To: to}
		if departure, departs := r.departure(edge); departs {
			turnedFrom = slices.Insert(turnedFrom, 0, p.ownFrames(callers, r, departure.Address))
		}
		for _, g := range goals {
			turn := r.turn(g, edge)
			m.turns[to] = append(m.turns[to], turn)
			if turn.Partly && len(g.frames) > 0 {
				turnedFrom = append(turnedFrom, g.frames)
			} else if len(g.frames) > 0 {
				others = append(others, g.frames)
			}
		}
	}
	places, decides := turnedFrom, len(turnedFrom) > 0
	if !decides {
		places = others
	}
	originOf := func(addresses ...uint64) (origin, bool) {
		var tests [][]stat.Frame
		for _, address := range addresses {
			tests = append(tests, p.ownFrames(callers, r, address))
		}
		return p.sources.originOf(tests, places, decides)
	}

	lines := map[int]bool{}
	compares := []uint64{block.Compare, block.Last}
	if block.Ending == flow.Switch {
		// Clang gives no line to the jump, but one to the check of its range.
		for _, previous := range r.Previous(f.node) {
			compares = append(compares, r.Blocks[previous].Last)
		}
	}
	for i, part := range block.Tests {
		if found, ok := originOf(part.Compare); ok && found.evidence == branch.Seen {
			m.tests = append(m.tests, test{found, &block.Tests[i]})
			lines[found.frames[len(found.frames)-1].Line] = true
			compares = slices.Insert(compares, 0, part.Compare)
		}
	}
	if len(lines) < 2 {
		m.tests = nil
		if found, ok := originOf(compares...); ok && !p.isLibrarysCheck(f, callers, found) {
			m.tests = p.withFused(r, found)
			m.isFused = len(m.tests) > 1
		}
	}
	return m
}

// isLibrarysCheck is true for a test that is inlined from a library's header and can throw, such as that of vector::at.
func (p *program) isLibrarysCheck(f fork, callers []stat.Frame, o origin) bool {
	r, last := f.routine, f.block().Last
	isInlined := len(p.ownFrames(callers, r, last)) < len(r.binary.FramesAt(last))
	fails := func(to int) bool { return r.isFatal(flow.Edge{From: f.node, To: to}) }
	return o.statement == nil && isInlined && slices.ContainsFunc(r.Next[f.node], fails)
}

// start is the instruction at which the values of the fork's condition are still there.
func (f fork) start() uint64 {
	const mostStepped = 128 // bytes
	block := f.block()
	start := block.Compare
	if len(block.Tests) > 0 {
		start = block.Tests[0].Compare
	}
	if block.Last-start > mostStepped {
		return block.Last
	}
	return start
}

// mayLeadTo reports whether a block that ends with these flags can go on at a node.
func (f fork) mayLeadTo(node int, flags uint64) bool {
	block, next := f.block(), f.routine.Next[f.node]
	if block.Ending != flow.Branch || len(next) < 2 {
		return true
	}
	return block.Condition.Holds(flags) == (next[0] == node)
}
