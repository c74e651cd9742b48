package flow

import "slices"

// deepestLoop keeps a loop's distance above Direct, and the search short.
const deepestLoop = 64

// loop is a set of nodes that all lead to one another. A round begins at its header.
type loop struct {
	header int
	outer  *loop
	depth  int // 1 for an outermost loop
}

type loopForest struct {
	innermost []*loop // by node; nil outside all loops
}

func (f loopForest) contains(l *loop, node int) bool {
	for around := f.innermost[node]; around != nil; around = around.outer {
		if around == l {
			return true
		}
	}
	return false
}

// repeatedBy returns the loop that begins another round by an edge, or nil.
func (f loopForest) repeatedBy(edge Edge) *loop {
	l := f.innermost[edge.To]
	if l != nil && l.header == edge.To && f.contains(l, edge.From) {
		return l
	}
	return nil
}

// findLoops takes each strongly connected component as a loop, and looks for further ones in it without its header.
// Unlike a search for natural loops, that copes with the second entries that optimisers make.
func findLoops(next [][]int) loopForest {
	s := loopSearch{next: next, previous: reversed(next), forest: loopForest{make([]*loop, len(next))}, taken: make([]*loop, len(next))}
	s.divide(&loop{header: -1}, reversePostorder(next, func(int) bool { return true }, allNodes(len(next))))
	return s.forest
}

type loopSearch struct {
	next, previous [][]int
	forest         loopForest
	taken          []*loop // by node, the loop in whose division it has last been given to a component
}

// divide takes the nodes in reverse postorder, so that each component is met at its header (Kosaraju's method).
func (s *loopSearch) divide(outer *loop, nodes []int) {
	around := outer
	if outer.depth == 0 {
		around = nil
	}
	isFree := func(node int) bool {
		return s.forest.innermost[node] == around && node != outer.header && s.taken[node] != outer
	}
	for _, header := range nodes {
		if !isFree(header) {
			continue
		}
		component := []int{header}
		s.taken[header] = outer
		for i := 0; i < len(component); i++ {
			for _, from := range s.previous[component[i]] {
				if isFree(from) {
					s.taken[from] = outer
					component = append(component, from)
				}
			}
		}
		if len(component) > 1 || slices.Contains(s.next[header], header) {
			s.enter(&loop{header, around, outer.depth + 1}, component)
		}
	}
}

func (s *loopSearch) enter(l *loop, nodes []int) {
	for _, node := range nodes {
		s.forest.innermost[node] = l
	}
	if l.depth < deepestLoop {
		isInside := func(node int) bool { return s.forest.innermost[node] == l }
		s.divide(l, reversePostorder(s.next, isInside, []int{l.header}))
	}
}

func allNodes(count int) []int {
	nodes := make([]int, count)
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}

// reversePostorder walks depth first from each root in turn, through the nodes that are inside.
func reversePostorder(next [][]int, isInside func(int) bool, roots []int) (order []int) {
	seen := map[int]bool{}
	var visit func(int)
	visit = func(node int) {
		if seen[node] || !isInside(node) {
			return
		}
		seen[node] = true
		for _, to := range next[node] {
			visit(to)
		}
		order = append(order, node)
	}
	for _, root := range roots {
		visit(root)
	}
	slices.Reverse(order)
	return order
}
