package stat

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"unhang/internal/rankset"
)

// Node is a place in the merged call tree. Its line is the line inside its function.
type Node struct {
	Frame
	Ranks rankset.Set `json:"ranks"`
	// Moving are the ranks that were here in only some rounds. Only program frames
	// count: other nodes repeat what their caller says.
	Moving   rankset.Set `json:"moving,omitzero"`
	Call     bool        `json:"call,omitempty"`    // the program's call into MPI
	Problem  bool        `json:"problem,omitempty"` // Function says why Ranks were not sampled
	Children []*Node     `json:"children,omitempty"`
	// BelowOwn is true for a library's node that the user's code has led to.
	BelowOwn bool `json:"below_own,omitempty"`
}

// Internal reports whether there is nothing below n but the internals of a library, of MPI or of the
// system. What the user's code calls directly, be it VecNorm, MPI_Recv or sleep, is no internal.
func (n *Node) Internal() bool {
	if n.BelowOwn {
		return len(n.Children) > 0 && !n.leadsToOwn()
	}
	return len(n.Children) > 0 && !n.isProgram() && !slices.ContainsFunc(n.Children, (*Node).leadsToProgram)
}

// Below names the MPI calls that folding a library's node hides: "... MPI_Allreduce [0,2], MPI_Waitall [1]".
func (n *Node) Below() string {
	const mostRuns = 4
	if !n.InLibrary {
		return ""
	}
	ranksIn := map[string]rankset.Set{}
	n.addCalls(ranksIn)
	var calls []string
	for _, call := range slices.Sorted(maps.Keys(ranksIn)) {
		if ranks := ranksIn[call]; !ranks.Equal(n.Ranks) {
			call += " [" + ranks.Brief(mostRuns) + "]"
		}
		calls = append(calls, call)
	}
	if len(calls) == 0 {
		return ""
	}
	return leftOut + " " + strings.Join(calls, ", ")
}

func (n *Node) addCalls(ranksIn map[string]rankset.Set) {
	if n.Call {
		ranksIn[n.Function] = ranksIn[n.Function].Union(n.Ranks)
		return
	}
	for _, child := range n.Children {
		child.addCalls(ranksIn)
	}
}

func (n *Node) leadsToOwn() bool {
	return n.Own() || slices.ContainsFunc(n.Children, (*Node).leadsToOwn)
}

func (n *Node) leadsToProgram() bool {
	return n.isProgram() || n.Call || slices.ContainsFunc(n.Children, (*Node).leadsToProgram)
}

// tally collects the ranks that pass through a place.
type tally struct {
	ranks, moving []int
	lastSample    *Sample
	rounds        int // in which the current rank was here
}

// Merge joins rounds of samples into one tree. The root has all ranks and no frame.
// Children are in the order of their lowest ranks.
func Merge(rounds [][]Sample, opts Options) *Node {
	paths := newTrie(opts)
	tallies := make([]tally, 1)
	var visited []*place
	for rank, history := range histories(rounds, opts.Ranks) {
		tallies[0].ranks = append(tallies[0].ranks, rank)
		visited = visited[:0]
		sampled := 0
		for _, sample := range history {
			if sample.Problem == "" {
				sampled++
			}
			leaves := paths.leaves(sample)
			tallies = append(tallies, make([]tally, len(paths.places)-len(tallies))...)
			for _, leaf := range leaves {
				for p := leaf; p != paths.root && tallies[p.id].lastSample != sample; p = p.parent {
					t := &tallies[p.id]
					if t.rounds == 0 {
						visited = append(visited, p)
					}
					t.lastSample = sample
					t.rounds++
					if sample.Problem != "" {
						t.rounds = len(history) // a failed sample is no sign of movement
					}
				}
			}
		}
		for _, p := range visited {
			t := &tallies[p.id]
			t.ranks = append(t.ranks, rank)
			if p.isProgram() && t.rounds < sampled {
				t.moving = append(t.moving, rank)
			}
			t.rounds = 0
		}
	}
	return buildTree(paths.places, tallies)
}

func buildTree(places []*place, tallies []tally) *Node {
	nodes := make([]Node, len(places))
	nodes[0].Ranks = rankset.Of(tallies[0].ranks...)
	for _, p := range places[1:] {
		t := tallies[p.id]
		if len(t.ranks) == 0 {
			continue // only threads that were left out came here
		}
		node, parent := &nodes[p.id], &nodes[p.parent.id]
		*node = Node{Frame: p.Frame, Call: p.call, Problem: p.problem, Ranks: rankset.Of(t.ranks...), Moving: rankset.Of(t.moving...)}
		node.BelowOwn = p.InLibrary && p.own.parent != nil
		if !p.isProgram() {
			node.Moving = parent.Moving.Intersect(node.Ranks)
		}
		parent.Children = append(parent.Children, node)
	}
	for i := range nodes {
		slices.SortStableFunc(nodes[i].Children, func(a, b *Node) int {
			return cmp.Or(a.Ranks.First()-b.Ranks.First(), b.Ranks.Len()-a.Ranks.Len(),
				strings.Compare(a.Function, b.Function), a.Line-b.Line, cmp.Compare(a.Offset, b.Offset))
		})
	}
	return &nodes[0]
}
