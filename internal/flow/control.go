package flow

import "slices"

// Controllers returns some nodes together with all on which they are control dependent, directly or not:
// the branches that have a say in whether they run.
func (g *Graph) Controllers(nodes []int) []int {
	after := g.postDominators()
	direct := make([][]int, len(g.Next))
	for from, successors := range g.Next {
		for _, to := range successors {
			for node := to; node != after[from] && node < len(g.Next); node = after[node] {
				direct[node] = append(direct[node], from)
			}
		}
	}
	return reversePostorder(direct, func(int) bool { return true }, nodes)
}

// postDominators returns, for each node, the first that all its ways out of the function pass.
// The number after the last node stands for the outside. The method is that of Cooper, Harvey and Kennedy.
func (g *Graph) postDominators() []int {
	const unknown = -1
	outside := len(g.Next)
	next := g.withOutside()
	order := reversePostorder(reversed(next), func(int) bool { return true }, []int{outside})
	place := make([]int, len(next))
	for i, node := range order {
		place[node] = i
	}
	after := slices.Repeat([]int{unknown}, len(next))
	after[outside] = outside
	meet := func(a, b int) int {
		for a != b {
			if place[a] > place[b] {
				a = after[a]
			} else {
				b = after[b]
			}
		}
		return a
	}
	for changed := true; changed; {
		changed = false
		for _, node := range order[1:] {
			common := unknown
			for _, to := range next[node] {
				switch {
				case after[to] == unknown:
				case common == unknown:
					common = to
				default:
					common = meet(common, to)
				}
			}
			changed = changed || after[node] != common
			after[node] = common
		}
	}
	return after
}

// withOutside adds a node to which every way out leads, and the header of each loop that has none.
func (g *Graph) withOutside() [][]int {
	var ends []int
	for node, successors := range g.Next {
		if len(successors) == 0 {
			ends = append(ends, node)
		}
	}
	out := g.Approach(ends)
	next := append(slices.Clone(g.Next), nil)
	for node, successors := range g.Next {
		l := g.loops.innermost[node]
		isEndless := out.From(node) == Never && l != nil && l.outer == nil && l.header == node
		if len(successors) == 0 || isEndless {
			next[node] = append(slices.Clip(successors), len(g.Next))
		}
	}
	return next
}
