package flow

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// solver is two loops, one in the other.
//
//	1: for steps { 2: for rounds { 3: call; if (root) 4: print; 5: if (done) break; 6: } 7: if (wanted) 8: call; 9: } 10: return
var solver = [][]int{0: {1}, 1: {2, 10}, 2: {3}, 3: {4, 5}, 4: {5}, 5: {7, 6}, 6: {3, 7}, 7: {8, 9}, 8: {9}, 9: {1}, 10: nil}

func TestForks(t *testing.T) {
	g := &Graph{Next: solver}
	for target, want := range map[int][]int{3: {1, 5, 6}, 8: {1, 7}, 10: nil} {
		if got := g.Approach([]int{target}).Forks(); !slices.Equal(got, want) {
			t.Errorf("for %d: got %v, want %v", target, got, want)
		}
	}
	if turn, _ := g.Approach([]int{3}).Turn(Edge{5, 7}); !turn.LeavesLoop || turn.Left == Never {
		t.Errorf("the break is %+v", turn)
	}
	if turn, _ := g.Approach([]int{8}).Turn(Edge{7, 9}); turn.LeavesLoop || turn.Missed != Direct {
		t.Errorf("the skip is %+v", turn)
	}
}

func TestControllers(t *testing.T) {
	for _, each := range []struct {
		next [][]int
		node int
		want []int
	}{
		{solver, 8, []int{1, 7, 8}},
		{solver, 4, []int{1, 3, 4, 5, 6}},
		{[][]int{0: {1}, 1: {2, 3}, 2: {3}, 3: {1}}, 2, []int{1, 2}}, // a loop without a way out
	} {
		got := (&Graph{Next: each.next}).Controllers([]int{each.node})
		if slices.Sort(got); !slices.Equal(got, each.want) {
			t.Errorf("for %d: got %v, want %v", each.node, got, each.want)
		}
	}
}

func reaches(next [][]int, from, to, without int) bool {
	return slices.Contains(reversePostorder(next, func(node int) bool { return node != without }, []int{from}), to)
}

// Random graphs have loops with several entries, and parts that the entry does not lead to.
func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		next := make([][]int, 1+random.IntN(12))
		for node := range next {
			for range random.IntN(3) {
				next[node] = append(next[node], random.IntN(len(next)))
			}
		}
		g, target := &Graph{Next: next}, random.IntN(len(next))
		approach, after, whole := g.Approach([]int{target}), g.postDominators(), g.withOutside()
		for node := range next {
			isInCycle := slices.ContainsFunc(next[node], func(to int) bool { return reaches(next, to, node, -1) })
			switch {
			case (approach.From(node) != Never) != reaches(next, node, target, -1):
				t.Fatalf("%v: the distance from %d to %d is %d", next, node, target, approach.From(node))
			case (g.loops.innermost[node] != nil) != isInCycle:
				t.Fatalf("%v: %d is in a cycle: %t", next, node, isInCycle)
			case reaches(whole, node, len(next), after[node]):
				t.Fatalf("%v: %d does not post-dominate %d", next, after[node], node)
			}
		}
	}
}
