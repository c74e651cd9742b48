package history

import (
	"slices"
	"testing"
)

// walk is a walker over made-up timelines that notes what it passes.
type walk struct {
	*Walker
	passed []Place
	steps  int
}

func newWalk(lengths []int32, awaited map[Place]Place, meetings map[Place]*Meeting) *walk {
	w := &walk{}
	w.Walker = NewWalker(lengths, func(at Place) bool {
		w.steps++
		if place, found := awaited[at]; found && !w.WaitFor(at.Rank, place) {
			return false
		}
		if meeting := meetings[at]; meeting != nil && !w.WaitForAll(at.Rank, meeting) {
			return false
		}
		w.passed = append(w.passed, at)
		return true
	})
	return w
}

func (w *walk) mustEnd(t *testing.T) {
	t.Helper()
	if stuck, deadlocked := w.Walk(); deadlocked {
		t.Fatalf("rank %d is stuck at %v", stuck, w.At(stuck))
	}
}

func (w *walk) mustStick(t *testing.T, want int32) {
	t.Helper()
	if stuck, deadlocked := w.Walk(); !deadlocked || stuck != want {
		t.Fatalf("rank %d must be stuck, not %d (%t)", want, stuck, deadlocked)
	}
}

func TestAMarkIsPassedAfterTheOneThatItWaitsFor(t *testing.T) {
	w := newWalk([]int32{2, 2, 0}, map[Place]Place{{1, 0}: {0, 0}, {0, 1}: {1, 1}}, nil)
	w.mustEnd(t)
	if want := []Place{{0, 0}, {1, 0}, {1, 1}, {0, 1}}; !slices.Equal(w.passed, want) {
		t.Errorf("the walk is %v, not %v", w.passed, want)
	}
}

func TestSkippingAMarkBreaksADeadlock(t *testing.T) {
	w := newWalk([]int32{1, 2, 2}, map[Place]Place{{1, 0}: {2, 1}, {2, 0}: {1, 1}}, nil)
	w.mustStick(t, 1)
	w.Skip(1)
	w.mustEnd(t)
	if want := []Place{{0, 0}, {1, 1}, {2, 0}, {2, 1}}; !slices.Equal(w.passed, want) {
		t.Errorf("the walk is %v, not %v", w.passed, want)
	}
}

func TestAMeetingOutlastsTheRankThatWatchedIt(t *testing.T) {
	// Rank 2 comes to the meeting first. Rank 0 enters only after rank 2 has left.
	meeting := &Meeting{Missing: []Place{{0, 0}}}
	w := newWalk([]int32{1, 1, 1}, map[Place]Place{{0, 0}: {2, 0}}, map[Place]*Meeting{{1, 0}: meeting, {2, 0}: meeting})
	w.mustStick(t, 0)
	w.Skip(2)
	w.mustEnd(t)
}

func TestABarrierTakesStepsInProportionToItsMembers(t *testing.T) {
	const ranks = 1000
	barrier, exits := &Meeting{}, map[Place]*Meeting{}
	for rank := range int32(ranks) {
		barrier.Missing = append(barrier.Missing, Place{ranks - 1 - rank, 0}) // in the order in which they come
		exits[Place{rank, 1}] = barrier
	}
	w := newWalk(slices.Repeat([]int32{2}, ranks), nil, exits)
	w.mustEnd(t)
	if firstExit := slices.IndexFunc(w.passed, func(at Place) bool { return at.Mark == 1 }); firstExit != ranks {
		t.Errorf("a rank left after %d entries", firstExit)
	}
	if w.steps > 5*ranks {
		t.Errorf("the walk took %d steps", w.steps)
	}
}

func TestARankIsWokenOnlyForItsOwnMark(t *testing.T) {
	// A master serves one worker after the other, and waits for each.
	const workers = 1000
	lengths, awaited := slices.Repeat([]int32{1}, workers+1), map[Place]Place{}
	lengths[0] = 2 * workers
	for worker := int32(1); worker <= workers; worker++ {
		awaited[Place{worker, 0}] = Place{0, 2*worker - 2}
		awaited[Place{0, 2*worker - 1}] = Place{worker, 0}
	}
	w := newWalk(lengths, awaited, nil)
	w.mustEnd(t)
	if w.steps > 5*workers {
		t.Errorf("the walk took %d steps", w.steps)
	}
}
