package panes

import (
	"fmt"
	"hash/fnv"
	"slices"

	"unhang/internal/rankset"
	"unhang/stat"
)

// outline is a call tree as rows, parents before their children.
type outline struct {
	rows  []outlineRow
	byKey map[string]int
	ranks rankset.Set
}

type outlineRow struct {
	*stat.Node
	// key is the same for the same path in any sample, so that folds outlast one.
	key          string
	parent, end  int // end is the row after its last descendant
	guides       string
	startsFolded bool
	below        string // the MPI calls that its fold hides
	// standsForUser is true for the user's code, and for all of a program that has none.
	standsForUser bool
}

func newOutline(root *stat.Node) *outline {
	o := &outline{byKey: map[string]int{}, ranks: root.Ranks}
	o.addChildren(root, -1, "", "")
	hasOwn := slices.ContainsFunc(o.rows, func(row outlineRow) bool { return row.Own() })
	for i := range o.rows {
		row := &o.rows[i]
		row.standsForUser = row.Kind == stat.Program && row.Own() == hasOwn
		if row.startsFolded {
			row.below = row.Below()
		}
	}
	return o
}

// addChildren indents an only child by one cell and siblings by two, as stacks are deep and panes narrow.
func (o *outline) addChildren(node *stat.Node, parent int, parentKey, guides string) {
	for i, child := range node.Children {
		own, below := " ", " "
		switch {
		case parent < 0:
			own, below = "", ""
		case i < len(node.Children)-1:
			own, below = "├─", "│ "
		case i > 0:
			own, below = "└─", "  "
		}
		hash := fnv.New64a()
		fmt.Fprint(hash, parentKey, " ", child.Name(), " ", child.Site())
		index, key := len(o.rows), fmt.Sprintf("%x", hash.Sum64())
		if _, taken := o.byKey[key]; taken { // two programs of one job may be built from one source
			key += fmt.Sprint(".", i)
		}
		o.rows = append(o.rows, outlineRow{Node: child, key: key, parent: parent, guides: guides + own, startsFolded: child.Internal()})
		o.byKey[key] = index
		o.addChildren(child, index, key, guides+below)
		o.rows[index].end = len(o.rows)
	}
}

func (r *outlineRow) folded(s *Scene) bool {
	if folded, chosen := s.Folds[r.key]; chosen {
		return folded && len(r.Children) > 0
	}
	return r.startsFolded
}

func (r *outlineRow) fold(s *Scene, folded bool) {
	if s.Folds == nil {
		s.Folds = map[string]bool{}
	}
	if s.Folds[r.key] = folded; folded == r.startsFolded || len(r.Children) == 0 {
		delete(s.Folds, r.key)
	}
}

// visible returns the rows that no fold hides.
func (o *outline) visible(s *Scene) (rows []int) {
	for index := 0; index < len(o.rows); index++ {
		if rows = append(rows, index); o.rows[index].folded(s) {
			index = o.rows[index].end - 1
		}
	}
	return rows
}
