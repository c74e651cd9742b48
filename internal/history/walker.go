package history

import (
	"cmp"
	"container/heap"
	"slices"
)

// Walker goes through the timelines of all ranks in an order that a real run could have had: each rank goes on
// until it must wait for another. Its user says at each mark what that waits for, and what to do if all ranks wait.
type Walker struct {
	step    func(at Place) bool
	lengths []int32
	passed  []int32   // by rank, how many marks
	waiters []waiters // by the rank that they wait for
	waits   int       // how many have begun
	ready   []int32
	woken   []waiter // only to reuse its memory
	ended   int32    // all ranks below have passed their last mark
}

// NewWalker returns a walker at the start of timelines with these lengths. It calls step for each mark. That returns true
// to pass the mark, or else the false that it got from WaitFor or WaitForAll. It is then called for the same mark again later.
func NewWalker(lengths []int32, step func(at Place) bool) *Walker {
	return NewWalkerFrom(make([]int32, len(lengths)), lengths, step)
}

// NewWalkerFrom is NewWalker for ranks that have passed so many marks already, such as those before a window's own.
func NewWalkerFrom(passed, lengths []int32, step func(at Place) bool) *Walker {
	w := &Walker{step: step, lengths: lengths, passed: slices.Clone(passed), waiters: make([]waiters, len(lengths))}
	for rank := range int32(len(lengths)) {
		w.ready = append(w.ready, rank)
	}
	return w
}

// Lengths returns the length of each rank's timeline.
func (h *History) Lengths() []int32 {
	lengths := make([]int32, len(h.Ranks))
	for rank := range h.Ranks {
		lengths[rank] = int32(len(h.Ranks[rank].Timeline))
	}
	return lengths
}

// BeginningOf returns the mark at which an operation begins.
func (h *History) BeginningOf(ref Ref) Place { return Place{ref.Rank, h.At(ref).Begin} }

// Walk goes on until no rank can. If that is a deadlock, it also returns the lowest rank that is stuck.
func (w *Walker) Walk() (stuck int32, deadlocked bool) {
	for len(w.ready) > 0 {
		last := len(w.ready) - 1
		rank := w.ready[last]
		w.ready = w.ready[:last]
		for !w.HasEnded(rank) && w.step(w.At(rank)) {
			w.passed[rank]++
		}
		w.wakeWaitersFor(rank)
	}
	for ; int(w.ended) < len(w.lengths); w.ended++ {
		if !w.HasEnded(w.ended) {
			return w.ended, true
		}
	}
	return 0, false
}

// Skip breaks a deadlock: a rank passes its mark without a step. The next Walk goes on from there.
func (w *Walker) Skip(rank int32) {
	w.passed[rank]++
	w.ready = append(w.ready, rank)
}

// At returns the mark that a rank passes next.
func (w *Walker) At(rank int32) Place { return Place{rank, w.passed[rank]} }

// Passed returns how many marks each rank has passed.
func (w *Walker) Passed() []int32 { return slices.Clone(w.passed) }

// HasEnded reports whether a rank has passed all its marks.
func (w *Walker) HasEnded(rank int32) bool { return w.passed[rank] == w.lengths[rank] }

// HasPassed reports whether a mark lies behind its rank.
func (w *Walker) HasPassed(place Place) bool { return w.passed[place.Rank] > place.Mark }

// WaitFor reports whether a mark has been passed. If not, the rank goes on once it has.
func (w *Walker) WaitFor(rank int32, awaited Place) bool {
	if w.HasPassed(awaited) {
		return true
	}
	w.addWaiter(rank, awaited, nil)
	return false
}

// Meeting is marks that must all be passed, such as the entries into a collective. Any number of ranks can wait for one.
// Only the first looks at the marks, and the others wait for it, so a collective does not cost the square of its members.
type Meeting struct {
	// Missing has the marks that are not known to be passed. They are awaited in this order.
	Missing []Place

	isWatched bool
	watcher   Place
	others    []Place // where the other ranks wait
}

// WaitForAll reports whether all marks of a meeting have been passed. If not, the rank goes on once they have.
func (w *Walker) WaitForAll(rank int32, m *Meeting) bool {
	for len(m.Missing) > 0 && w.HasPassed(m.Missing[0]) {
		m.Missing = m.Missing[1:]
	}
	switch at := w.At(rank); {
	case len(m.Missing) == 0:
		w.release(m)
		return true
	case m.isWatched && m.watcher != at:
		m.others = append(m.others, at)
	default:
		m.isWatched, m.watcher = true, at
		w.addWaiter(rank, m.Missing[0], m)
	}
	return false
}

// release lets the ranks that wait for a meeting's watcher look for themselves.
func (w *Walker) release(m *Meeting) {
	for _, at := range m.others {
		w.wake(at)
	}
	m.isWatched, m.others = false, nil
}

// wake reports whether the rank still waited there. It does not if it has skipped the mark.
func (w *Walker) wake(at Place) bool {
	if w.HasPassed(at) {
		return false
	}
	w.ready = append(w.ready, at.Rank)
	return true
}

type waiter struct {
	at      Place
	awaited int32    // a mark
	turn    int      // among all waits
	watches *Meeting // or nil
}

func (w *Walker) addWaiter(rank int32, awaited Place, watches *Meeting) {
	w.waits++
	w.waiters[awaited.Rank].add(waiter{w.At(rank), awaited.Mark, w.waits, watches})
}

// wakeWaitersFor goes by who has waited longest. Horizons are numbered in the order of the walk, and reports list by them.
func (w *Walker) wakeWaitersFor(rank int32) {
	w.woken = w.woken[:0]
	for queue := &w.waiters[rank]; len(*queue) > 0 && (*queue)[0].awaited < w.passed[rank]; {
		w.woken = append(w.woken, queue.takeFirst())
	}
	slices.SortFunc(w.woken, func(a, b waiter) int { return cmp.Compare(a.turn, b.turn) })
	for _, woken := range w.woken {
		if !w.wake(woken.at) && woken.watches != nil {
			w.release(woken.watches) // another rank must take over
		}
	}
}

// waiters is a heap with the earliest mark first, since all ranks of a job may wait for one.
type waiters []waiter

// add and takeFirst do without heap.Push and heap.Pop, which would allocate for each waiter.
func (q *waiters) add(w waiter) {
	*q = append(*q, w)
	heap.Fix(q, len(*q)-1)
}

func (q *waiters) takeFirst() waiter {
	first, last := (*q)[0], len(*q)-1
	(*q)[0] = (*q)[last]
	*q = (*q)[:last]
	if last > 1 {
		heap.Fix(q, 0)
	}
	return first
}

func (q *waiters) Len() int           { return len(*q) }
func (q *waiters) Less(i, j int) bool { return (*q)[i].awaited < (*q)[j].awaited }
func (q *waiters) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *waiters) Push(w any)         { *q = append(*q, w.(waiter)) }

func (q *waiters) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
