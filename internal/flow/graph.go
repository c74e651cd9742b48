// Package flow has the flow graphs of functions, and tells which of their branches bear on whether a place is reached.
package flow

import (
	"math"
	"slices"
	"sync"
)

// Graph is the flow of control in one function. Node 0 is the entry, and a node without successors leaves the function.
// Nodes that the entry does not lead to, such as the handlers of exceptions, are further entries.
// It is safe for concurrent use, and must not change after the first.
type Graph struct {
	Next [][]int

	once     sync.Once
	previous [][]int
	loops    loopForest
}

// Edge is one outcome of a node.
type Edge struct{ From, To int }

// Distance says what it takes to get to a target. It is Direct if no loop that holds the target has to begin another round.
// Otherwise it is the greater, the further out the outermost such loop is. Other loops cost nothing: they only take time.
type Distance uint8

// The ends of the scale.
const (
	Direct Distance = 0
	Never  Distance = math.MaxUint8
)

// Turn is an edge that leads further from a target than another edge of its node.
type Turn struct {
	// Missed is the distance along the node's best edge, and Left that along this one.
	Missed, Left Distance
	// LeavesLoop is true if the edge leaves a loop that holds the target.
	LeavesLoop bool
}

func (g *Graph) prepare() {
	g.once.Do(func() {
		g.previous = reversed(g.Next)
		g.loops = findLoops(g.Next)
	})
}

// Previous returns the nodes that lead to one. It must not be changed.
func (g *Graph) Previous(node int) []int {
	g.prepare()
	return g.previous[node]
}

func reversed(next [][]int) [][]int {
	previous := make([][]int, len(next))
	for from, successors := range next {
		for _, to := range successors {
			previous[to] = append(previous[to], from)
		}
	}
	return previous
}

// Approach has the distances to some targets, any one of which will do.
type Approach struct {
	graph     *Graph
	holds     map[*loop]bool // the loops around a target
	distances []Distance     // from the start of each node
}

// Approach measures the distances to targets.
func (g *Graph) Approach(targets []int) *Approach {
	g.prepare()
	a := &Approach{graph: g, holds: map[*loop]bool{}, distances: slices.Repeat([]Distance{Never}, len(g.Next))}
	for _, target := range targets {
		for l := g.loops.innermost[target]; l != nil; l = l.outer {
			a.holds[l] = true
		}
	}
	var waiting [Never][]int
	waiting[Direct] = slices.Clone(targets)
	for distance := range Never {
		for i := 0; i < len(waiting[distance]); i++ {
			node := waiting[distance][i]
			if a.distances[node] != Never {
				continue
			}
			a.distances[node] = distance
			for _, from := range g.previous[node] {
				further := a.Along(Edge{from, node})
				waiting[further] = append(waiting[further], from)
			}
		}
	}
	return a
}

// Along is the distance for one who takes an edge.
func (a *Approach) Along(edge Edge) Distance {
	distance := a.distances[edge.To]
	if l := a.graph.loops.repeatedBy(edge); a.holds[l] {
		return max(distance, Never-Distance(l.depth))
	}
	return distance
}

// From is the distance from the start of a node.
func (a *Approach) From(node int) Distance { return a.distances[node] }

// After is the distance from the end of a node, along its best edge.
func (a *Approach) After(node int) Distance {
	best := Never
	for _, to := range a.graph.Next[node] {
		best = min(best, a.Along(Edge{node, to}))
	}
	return best
}

// Turn reports whether an edge turns away from the targets. A branch whose ways join again before them has no such edge.
func (a *Approach) Turn(edge Edge) (Turn, bool) {
	turn := Turn{Missed: a.After(edge.From), Left: a.Along(edge)}
	if turn.Left == turn.Missed {
		return Turn{}, false
	}
	loops := a.graph.loops
	for l := loops.innermost[edge.From]; l != nil && !loops.contains(l, edge.To); l = l.outer {
		turn.LeavesLoop = turn.LeavesLoop || a.holds[l]
	}
	return turn, true
}

// Forks returns the nodes that have an edge which turns away.
func (a *Approach) Forks() (nodes []int) {
	for from, successors := range a.graph.Next {
		best := a.After(from)
		if slices.ContainsFunc(successors, func(to int) bool { return a.Along(Edge{from, to}) > best }) {
			nodes = append(nodes, from)
		}
	}
	return nodes
}
