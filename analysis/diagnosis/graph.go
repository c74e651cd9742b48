package diagnosis

import "slices"

// graph is an AND-OR graph of waiting. Its first nodes are the ranks.
type graph struct {
	nodes  []node
	groups map[*group]int
}

// node can move once all that it has edges to can, or with any, once one can.
// So without edges it is free, or with any, stuck for ever.
type node struct {
	any   bool
	edges []int
}

func newGraph(ranks int) *graph {
	return &graph{nodes: make([]node, ranks, ranks+ranks/8), groups: map[*group]int{}}
}

func (g *graph) add(n node) int {
	g.nodes = append(g.nodes, n)
	return len(g.nodes) - 1
}

// never is the group that no rank can satisfy.
var never = &group{any: true}

func (g *graph) nodeOf(ranks *group) int {
	if _, known := g.groups[ranks]; !known {
		var n node
		if ranks != nil {
			n = node{ranks.any, slices.Collect(ranks.ranks.All())}
		}
		g.groups[ranks] = g.add(n)
	}
	return g.groups[ranks]
}

// block makes a rank depend on the end of one of its waits; with none, it never moves.
func (g *graph) block(rank int, waits []*wait, on func(*need) *group) {
	if len(waits) == 1 && len(waits[0].needs) == 1 {
		only := g.nodeOf(on(waits[0].needs[0]))
		g.nodes[rank] = node{edges: []int{only}}
		return
	}
	blocked := node{any: true}
	for _, w := range waits {
		call := node{any: w.anyIsEnough()}
		for _, n := range w.needs {
			call.edges = append(call.edges, g.nodeOf(on(n)))
		}
		blocked.edges = append(blocked.edges, g.add(call))
	}
	g.nodes[rank] = blocked
}

// stuck says for each node whether it stays blocked when everything that can move does all it could.
func (g *graph) stuck() []bool {
	lacks, waiters := make([]int, len(g.nodes)), make([][]int, len(g.nodes))
	free := make([]int, 0, len(g.nodes))
	for i, n := range g.nodes {
		if lacks[i] = len(n.edges); n.any {
			lacks[i] = 1
		}
		if lacks[i] == 0 {
			free = append(free, i)
		}
		for _, to := range n.edges {
			waiters[to] = append(waiters[to], i)
		}
	}
	for next := 0; next < len(free); next++ {
		for _, waiter := range waiters[free[next]] {
			if lacks[waiter]--; lacks[waiter] == 0 {
				free = append(free, waiter)
			}
		}
	}
	stuck := make([]bool, len(g.nodes))
	for i := range stuck {
		stuck[i] = lacks[i] > 0
	}
	return stuck
}

// knots returns the cycles that lead nowhere else: the strongly connected
// components of more than one node that no edge leaves. This is Tarjan's algorithm.
func (g *graph) knots() (knots [][]int) {
	const unvisited, finished = 0, -1
	place := make([]int, len(g.nodes)) // on the stack, from 1
	var stack []int
	var visit func(v int) (lowest int, leaves bool)
	visit = func(v int) (lowest int, leaves bool) {
		stack = append(stack, v)
		place[v], lowest = len(stack), len(stack)
		for _, to := range g.nodes[v].edges {
			reached, escapes := place[to], false
			if reached == unvisited {
				reached, escapes = visit(to)
			}
			if place[to] == finished {
				leaves = true
			} else {
				lowest, leaves = min(lowest, reached), leaves || escapes
			}
		}
		if lowest == place[v] {
			component := stack[lowest-1:]
			if stack = stack[:lowest-1]; len(component) > 1 && !leaves {
				knots = append(knots, slices.Clone(component))
			}
			for _, member := range component {
				place[member] = finished
			}
		}
		return lowest, leaves
	}
	for v := range g.nodes {
		if place[v] == unvisited {
			visit(v)
		}
	}
	return knots
}
