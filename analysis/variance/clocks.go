package variance

import (
	"cmp"
	"slices"

	"unhang/internal/history"
	"unhang/session"
)

// clockwork gives vertices their Lamport clocks. Unlike a message's clock in the history, these count collectives,
// each as if it were a barrier: that keeps the ranks' phases side by side.
type clockwork struct {
	*graph
	walker      *history.Walker // a rank's marks are its vertices
	collectives []collective    // by round
}

type collective struct {
	entries history.Meeting
	clock   uint32 // the largest of those that have been passed
}

func (g *graph) setClocks() {
	w := &clockwork{graph: g, collectives: make([]collective, g.rounds)}
	lengths := make([]int32, g.ranks())
	for rank := range lengths {
		lengths[rank] = g.starts[rank+1] - g.starts[rank]
	}
	for v := range int32(len(g.vertices)) {
		if g.kindOf(v).role == enters {
			entries := &w.collectives[g.vertices[v].round].entries
			entries.Missing = append(entries.Missing, g.placeOf(v))
		}
	}
	w.walker = history.NewWalker(lengths, w.step)
	for {
		if _, deadlocked := w.walker.Walk(); !deadlocked {
			return
		}
		rank := w.mostHeldUp()
		w.tick(w.walker.At(rank), 0)
		w.walker.Skip(rank)
	}
}

func (g *graph) vertexAt(at session.Place) int32 { return g.starts[at.Rank] + at.Mark }

func (g *graph) placeOf(v int32) session.Place {
	rank := g.kindOf(v).rank
	return session.Place{Rank: rank, Mark: v - g.starts[rank]}
}

// mostHeldUp breaks a cycle, which arises where a rank left a collective before all had entered it.
func (w *clockwork) mostHeldUp() (chosen int32) {
	for rank := range int32(w.ranks()) {
		if w.walker.HasEnded(rank) {
			continue
		}
		if w.kindOf(w.vertexAt(w.walker.At(rank))).role == leaves {
			return rank
		}
		chosen = rank
	}
	return chosen
}

func (w *clockwork) step(at session.Place) bool {
	vertex := &w.vertices[w.vertexAt(at)]
	var after uint32
	switch role := w.kinds[vertex.kind].role; {
	case role == receives && vertex.link != none:
		if !w.walker.WaitFor(at.Rank, w.placeOf(vertex.link)) {
			return false
		}
		after = w.vertices[vertex.link].clock
	case role == leaves:
		c := &w.collectives[vertex.round]
		if !w.walker.WaitForAll(at.Rank, &c.entries) {
			return false
		}
		after = c.clock
	}
	w.tick(at, after)
	return true
}

// tick gives a vertex a clock beyond after, and beyond that of its rank's previous vertex.
func (w *clockwork) tick(at session.Place, after uint32) {
	v := w.vertexAt(at)
	if at.Mark > 0 {
		after = max(after, w.vertices[v-1].clock)
	}
	vertex := &w.vertices[v]
	vertex.clock = after + 1
	w.duration = max(w.duration, vertex.clock)
	if w.kindOf(v).role == enters {
		c := &w.collectives[vertex.round]
		c.clock = max(c.clock, vertex.clock)
	}
}

const (
	sliceBits  = 6
	mostSlices = 40
)

// slice cuts the logical time of the longest run into equal parts, and returns how many.
func slice(graphs []*graph) int {
	duration := uint64(slices.MaxFunc(graphs, func(a, b *graph) int { return cmp.Compare(a.duration, b.duration) }).duration)
	count := min(duration, mostSlices)
	for _, g := range graphs {
		for v := range g.vertices {
			g.vertices[v].slice = uint8(uint64(g.vertices[v].clock-1) * count / duration)
		}
	}
	return int(count)
}
