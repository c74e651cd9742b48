package follow

import (
	"slices"

	"unhang/internal/branch"
	"unhang/stat"
)

// A branch that runs too often loses its probe. Those of its outcomes that it has not had yet get one, such as the way out
// of a loop. Since other blocks may lead to the same place, they are watched too, to tell by which way a thread has come.

// arrival watches the start of a block.
type arrival struct {
	awaited   []int // the muted forks that have not led here before
	explained bool  // the thread has just come by a way that was seen
	unseen    []int // the other blocks before it that have no probe
}

func (w *watch) mute(f fork, taken map[int]bool) {
	w.muted[f] = true
	for _, to := range f.routine.Next[f.node] {
		if target := (fork{f.routine, to}); !taken[to] && target.block().Start < target.block().End {
			a := w.watchArrival(target)
			a.awaited = append(a.awaited, f.node)
		}
	}
}

func (w *watch) explainArrival(at fork) {
	if a := w.arrivals[at]; a != nil {
		a.explained = true
	}
}

func (w *watch) watchArrival(at fork) *arrival {
	if a := w.arrivals[at]; a != nil {
		return a
	}
	a, r, bias := &arrival{}, at.routine, w.biasOf(at.routine)
	w.arrivals[at] = a
	w.probes.watch(bias+at.block().Start, func(stop stat.Stop) { w.arrive(at, stop) }, nil)
	for _, node := range r.Previous(at.node) {
		from := fork{r, node}
		if !w.muted[from] {
			w.probes.watch(bias+from.block().Last,
				func(stop stat.Stop) { a.explained = !w.muted[from] && from.mayLeadTo(at.node, stop.Flags()) },
				func() { a.unseen = append(a.unseen, node) })
		}
	}
	return a
}

func (w *watch) arrive(at fork, stop stat.Stop) {
	a, r := w.arrivals[at], at.routine
	wasExplained := a.explained
	a.explained = false
	ways := slices.DeleteFunc(slices.Clone(r.Previous(at.node)), func(node int) bool {
		from := fork{r, node}
		isUnseen := w.muted[from] || slices.Contains(a.unseen, node)
		return !isUnseen || !from.mayLeadTo(at.node, stop.Flags())
	})
	if wasExplained || len(ways) == 0 {
		return
	}
	// Several will do if they are copies of one test, as in an unrolled loop. Where its values lie is then not known.
	from := fork{r, ways[0]}
	frames := r.binary.FramesAt(from.block().Last)
	isOther := func(node int) bool {
		return !slices.Contains(a.awaited, node) || branch.SharedFrames(frames, r.binary.FramesAt(r.Blocks[node].Last)) < len(frames)
	}
	if slices.ContainsFunc(ways, isOther) {
		return
	}
	p := w.enter(from, stop.Before(w.biasOf(r)+from.block().Last))
	if len(ways) > 1 {
		clear(p.values)
	}
	for _, condition := range w.leave(p, at.node) {
		w.path.Conditions[condition].Skipped = true
	}
}
