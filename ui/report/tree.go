package report

import (
	"fmt"
	"io"
	"strings"

	"unhang/internal/plain"
	"unhang/internal/rankset"
	"unhang/stat"
)

// Node is a place in the merged call tree. The root has no function.
type Node struct {
	Function string      `json:"function"`
	Site     string      `json:"site"`
	Ranks    rankset.Set `json:"ranks"`
	Moving   rankset.Set `json:"moving,omitzero"`
	Inlined  bool        `json:"inlined,omitempty"`
	// InLibrary is true for a frame of a library, which is neither the user's code nor MPI's or the system's.
	InLibrary bool    `json:"in_library,omitempty"`
	Children  []*Node `json:"children"`
	folded    bool
	below     string // the MPI calls in the fold
}

func nodeOf(merged *stat.Node, internals bool) *Node {
	node := &Node{
		Function: merged.Name(), Site: merged.Site(), Ranks: merged.Ranks, Moving: merged.Moving, Inlined: merged.Inlined,
		InLibrary: merged.InLibrary, Children: []*Node{}, folded: merged.Internal() && !internals,
	}
	if node.folded {
		node.below = merged.Below()
	}
	for _, child := range merged.Children {
		node.Children = append(node.Children, nodeOf(child, internals))
	}
	return node
}

func (n *Node) writeChildren(w io.Writer, indent string) {
	for i, child := range n.Children {
		branch, below := "|- ", "|  "
		if i == len(n.Children)-1 {
			branch, below = "`- ", "   "
		}
		if n.Function == "" {
			branch, below = "  ", "  "
		}
		fmt.Fprintf(w, "%s%s%s\n", indent, branch, child.label())
		if !child.folded {
			child.writeChildren(w, indent+below)
		}
	}
}

func (n *Node) label() string {
	parts := []string{"[" + n.Ranks.Brief(8) + "]", n.Function}
	if n.Site != "" && n.Site != n.Function {
		parts = append(parts, n.Site)
	}
	if n.below != "" {
		parts = append(parts, n.below)
	}
	if !n.Moving.Empty() {
		parts = append(parts, "(moving: "+n.Moving.Brief(8)+")")
	}
	return plain.Text(strings.Join(parts, " "))
}
