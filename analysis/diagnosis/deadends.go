package diagnosis

import (
	"slices"
	"strings"

	"unhang/internal/rankset"
)

// deadEnds explains the ranks that no rank at work can release: they wait for ranks that have finalized, or for each other.
func (j *job) deadEnds() []Finding {
	stuck := j.stuck()
	needs := where(j.tellingNeeds(stuck), func(n *need) bool { return n.likely != nil })
	findings := j.earlyFinalize(where(needs, func(n *need) bool { return n.reason != disagreement }))
	knots := j.knotsAmong(needs, stuck.Union(j.ranksThatAre(finalizing), j.ranksThatAre(dead)))
	// Many pairs that deadlock at the same lines are one fault.
	for _, alike := range first(groupBy(knots, j.linesOf), mostFindings) {
		findings = append(findings, j.explainKnot(slices.Concat(alike...))...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return trueFirst(a.Proven, b.Proven) })
	return findings
}

func likelyNeed(n *need) *group {
	if n.reason == disagreement {
		return never
	}
	return n.likely
}

func (j *job) likelyStuck() rankset.Set {
	g := newGraph(len(j.ranks))
	for _, r := range j.ranks {
		switch r.posture {
		case waiting:
			g.block(r.number, r.waits, likelyNeed)
		case finalizing, dead:
			g.block(r.number, nil, nil)
		}
	}
	stuck := g.stuck()
	return j.ranksWhere(func(r *rank) bool { return r.posture == waiting && stuck[r.number] })
}

// knotsAmong returns, for each set of ranks that wait only for each other, the needs that tie it.
func (j *job) knotsAmong(needs []*need, immobile rankset.Set) (knots [][]*need) {
	g := newGraph(len(j.ranks))
	for _, n := range needs {
		to := g.nodeOf(likelyNeed(n))
		g.nodes[n.wait.rank].edges = append(g.nodes[n.wait.rank].edges, to)
	}
	// A rank that also waits for one at work is no less tied to the others.
	idle := make([]bool, len(g.nodes))
	for ranks, node := range g.groups {
		g.nodes[node].edges = slices.DeleteFunc(g.nodes[node].edges, func(rank int) bool { return !immobile.Contains(rank) })
		idle[node] = ranks != never && len(g.nodes[node].edges) == 0
	}
	for rank := range j.ranks {
		g.nodes[rank].edges = slices.DeleteFunc(g.nodes[rank].edges, func(node int) bool { return idle[node] })
	}
	components := g.knots()
	knotOf := map[int]int{}
	for i, component := range components {
		for _, node := range component {
			knotOf[node] = i + 1
		}
	}
	tying := where(needs, func(n *need) bool { return knotOf[n.wait.rank] != 0 && knotOf[g.groups[likelyNeed(n)]] != 0 })
	return groupBy(tying, func(n *need) int { return knotOf[n.wait.rank] })
}

func (j *job) linesOf(needs []*need) string {
	var lines []string
	for _, n := range needs {
		lines = append(lines, j.line(n.operation.Site))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), " ")
}
