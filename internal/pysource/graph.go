package pysource

import "slices"

// The nodes of a Graph that are no statements.
const (
	Entry   = iota
	Returns // the function's normal end
	Escapes // its end by an exception, or that of the process
)

// Graph is the ways between the statements of one function. Exceptions count only where a `raise` or `assert` is written,
// and a jump does not pass through `finally`.
type Graph struct {
	// Next has the successors of each node. For a statement that Tests, they are its body and then the way past that.
	Next       [][]int
	statements []*Statement
	nodes      map[*Statement]int
}

// exits are the nodes to which a block's statements jump.
type exits struct{ onBreak, onContinue, onRaise int }

// GraphOf takes a function, a class or the module.
func GraphOf(function *Statement) *Graph {
	const fixed = Escapes + 1
	g := &Graph{Next: make([][]int, fixed), statements: make([]*Statement, fixed), nodes: map[*Statement]int{}}
	first := g.block(function.Body, Returns, exits{Returns, Returns, Escapes})
	g.Next[Entry] = []int{first}
	return g
}

// Node returns a statement's, if it is one of this function's.
func (g *Graph) Node(s *Statement) (node int, found bool) {
	node, found = g.nodes[s]
	return node, found
}

func (g *Graph) add(s *Statement, next ...int) int {
	g.nodes[s] = len(g.Next)
	g.Next = append(g.Next, next)
	g.statements = append(g.statements, s)
	return len(g.Next) - 1
}

// block adds statements from the last to the first, and returns the node at which they are entered.
func (g *Graph) block(body []*Statement, after int, to exits) int {
	for end := len(body); end > 0; {
		start := end - 1
		for start > 0 && body[start].is("elif", "else", "except", "finally") {
			start--
		}
		after = g.compound(body[start:end], after, to)
		end = start
	}
	return after
}

// compound adds a statement with its further clauses.
func (g *Graph) compound(clauses []*Statement, after int, to exits) int {
	switch s := clauses[0]; s.Keyword {
	case "if":
		return g.choice(clauses, after, to)
	case "match":
		return g.add(s, g.choice(s.Body, after, to))
	case "for", "while":
		return g.loop(s, g.choice(clauses[1:], after, to), after, to)
	case "try":
		return g.try(clauses, after, to)
	case "with":
		return g.add(s, g.block(s.Body, after, to))
	case "break":
		return g.add(s, to.onBreak)
	case "continue":
		return g.add(s, to.onContinue)
	case "return":
		return g.add(s, Returns)
	case "raise":
		return g.add(s, to.onRaise)
	case "assert":
		return g.add(s, after, to.onRaise)
	case "exit":
		return g.add(s, Escapes)
	}
	return g.add(clauses[0], after)
}

func (g *Graph) choice(clauses []*Statement, after int, to exits) int {
	otherwise := after
	for _, clause := range slices.Backward(clauses) {
		body := g.block(clause.Body, after, to)
		if clause.is("else") {
			otherwise = body
		} else {
			otherwise = g.add(clause, body, otherwise)
		}
	}
	return otherwise
}

func (g *Graph) loop(s *Statement, whenDone, after int, to exits) int {
	head := g.add(s)
	next := []int{g.block(s.Body, head, exits{after, head, to.onRaise})}
	if s.Tests() {
		next = append(next, whenDone)
	}
	g.Next[head] = next
	return head
}

func (g *Graph) try(clauses []*Statement, after int, to exits) int {
	if last := clauses[len(clauses)-1]; last.is("finally") {
		after = g.block(last.Body, after, to)
	}
	afterBody, inBody := after, to
	for _, clause := range slices.Backward(clauses[1:]) {
		switch clause.Keyword {
		case "else":
			afterBody = g.block(clause.Body, after, to)
		case "except":
			inBody.onRaise = g.add(clause, g.block(clause.Body, after, to), inBody.onRaise)
		}
	}
	next := []int{g.block(clauses[0].Body, afterBody, inBody)}
	if inBody != to {
		next = append(next, inBody.onRaise) // any statement may raise
	}
	return g.add(clauses[0], next...)
}

// Leads reports whether a line event for a statement can be the first after a node has been reached. Nil stands for the return.
func (g *Graph) Leads(node int, seen *Statement) bool {
	for range g.Next {
		s := g.statements[node]
		if s == nil {
			return seen == nil && node == Returns
		}
		if s == seen {
			return true
		}
		if !s.mayBeSilent() {
			return false
		}
		node = g.Next[node][0]
	}
	return false
}

// Leaves reports whether a node lies outside a statement's body.
func (g *Graph) Leaves(node int, s *Statement) bool { return !s.Contains(g.statements[node]) }
