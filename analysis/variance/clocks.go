package variance

import (
	"cmp"
	"slices"
)

// clockwork gives vertices their Lamport clocks. Unlike a message's clock in the history, these count collectives,
// each as if it were a barrier: that keeps the ranks' phases side by side.
type clockwork struct {
	*graph
	next    []int32 // by rank
	awaited []int32 // by rank: a send
	ready   []int32
	meeting []meeting // by round
}

type meeting struct {
	missing int32
	clock   uint32
	waiters []int32
}

func (g *graph) setClocks() {
	w := clockwork{graph: g, next: slices.Clone(g.starts), awaited: slices.Repeat([]int32{none}, g.ranks()), meeting: make([]meeting, g.rounds)}
	for v := range int32(len(g.vertices)) {
		if g.kindOf(v).role == enters {
			w.meeting[g.vertices[v].round].missing++
		}
	}
	for rank := range int32(g.ranks()) {
		w.ready = append(w.ready, rank)
	}
	for {
		if last := len(w.ready) - 1; last >= 0 {
			rank := w.ready[last]
			w.ready = w.ready[:last]
			w.advance(rank)
			continue
		}
		rank := w.mostHeldUp()
		if rank == none {
			return
		}
		w.tick(rank, 0)
		w.advance(rank)
	}
}

// mostHeldUp breaks a cycle, which arises where a rank left a collective before all had entered it.
func (w *clockwork) mostHeldUp() (chosen int32) {
	chosen = none
	for rank := range int32(w.ranks()) {
		if v := w.next[rank]; v < w.starts[rank+1] {
			if w.kindOf(v).role == leaves {
				return rank
			}
			chosen = rank
		}
	}
	return chosen
}

func (w *clockwork) advance(rank int32) {
	for w.next[rank] < w.starts[rank+1] {
		vertex, after := &w.vertices[w.next[rank]], uint32(0)
		switch role := w.kinds[vertex.kind].role; {
		case role == receives && vertex.link != none:
			if after = w.vertices[vertex.link].clock; after == 0 {
				w.awaited[rank] = vertex.link
				return
			}
		case role == leaves:
			m := &w.meeting[vertex.round]
			if after = m.clock; m.missing > 0 {
				m.waiters = append(m.waiters, rank)
				return
			}
		}
		w.tick(rank, after)
	}
}

func (w *clockwork) tick(rank int32, after uint32) {
	v := w.next[rank]
	if v > w.starts[rank] {
		after = max(after, w.vertices[v-1].clock)
	}
	vertex := &w.vertices[v]
	vertex.clock, w.duration = after+1, max(w.duration, after+1)
	w.next[rank]++
	switch role := w.kindOf(v).role; {
	case role == sends && vertex.link != none:
		if receiver := w.kindOf(vertex.link).rank; w.awaited[receiver] == v {
			w.ready = append(w.ready, receiver)
		}
	case role == enters:
		m := &w.meeting[vertex.round]
		if m.missing, m.clock = m.missing-1, max(m.clock, vertex.clock); m.missing == 0 {
			w.ready, m.waiters = append(w.ready, m.waiters...), nil
		}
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
