package watchdog

import (
	"testing"
	"time"
)

var start = time.Unix(1_000_000, 0)

func at(seconds float64) time.Time {
	return start.Add(time.Duration(seconds * float64(time.Second)))
}

func expectState(t *testing.T, w *Watchdog, seconds float64, want State) {
	t.Helper()
	if v := w.Check(at(seconds)); v.State != want {
		t.Errorf("at %v s: %+v, want state %d", seconds, v, want)
	}
}

// beat reports progress once a second after from, up to and including to.
func beat(w *Watchdog, from, to float64) {
	for second := from + 1; second <= to; second++ {
		w.Progress(at(second))
	}
}

func TestTimeoutCountsDownAndRecovers(t *testing.T) {
	w := New(5*time.Second, 0, start)
	w.Progress(at(1))
	want := Verdict{Countdown: Hung, Silence: 2 * time.Second, Remaining: 3 * time.Second, Limit: 5 * time.Second, Usual: time.Second}
	if got := w.Check(at(3)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	expectState(t, w, 5.9, Healthy)
	expectState(t, w, 6, Hung)
	w.Progress(at(7))
	expectState(t, w, 7, Healthy)
}

func TestMessagesDoNotFeedTheIOTimeout(t *testing.T) {
	w := New(5*time.Second, 20*time.Second, start)
	beat(w, 0, 20)
	expectState(t, w, 19.9, Healthy)
	expectState(t, w, 20, NoWrites)
	expectState(t, w, 25, Hung)
	w.Wrote(at(30))
	expectState(t, w, 34, Healthy)
}

func TestVerdictShowsTheCountdownThatEndsFirst(t *testing.T) {
	w := New(5*time.Second, 8*time.Second, start)
	if v := w.Check(at(1)); v.Countdown != Hung {
		t.Errorf("at first: %+v", v)
	}
	w.Progress(at(4))
	if v := w.Check(at(5)); v.Countdown != NoWrites || v.Remaining != 3*time.Second {
		t.Errorf("after progress: %+v", v)
	}
}

func TestAnyTimeoutTurnsGuessingOff(t *testing.T) {
	expectState(t, New(time.Hour, 0, start), 3000, Healthy)
	expectState(t, New(0, time.Hour, start), 3000, Healthy)
}

func TestRhythm(t *testing.T) {
	w := New(0, 0, start)
	expectState(t, w, 59, Healthy)
	expectState(t, w, 60, Unusual)

	beat(w, 0, 30)
	expectState(t, w, 39, Healthy)
	expectState(t, w, 40, Unusual)
	expectState(t, w, 1e6, Unusual)

	w.Progress(at(130))
	expectState(t, w, 130+399, Healthy)
	expectState(t, w, 130+400, Unusual)
}

func TestRegularCheckpointsSurpriseOnlyOnce(t *testing.T) {
	const work, pause = 7200, 120
	w := New(0, 0, start)
	want := Unusual
	for cycle := range 30 {
		begin := float64(cycle * (work + pause))
		beat(w, begin, begin+work)
		expectState(t, w, begin+work+pause, want)
		w.Progress(at(begin + work + pause))
		want = Healthy
	}
}

func TestASlowStartIsForgotten(t *testing.T) {
	const twoEpochs = 2 * 100 * 300
	w := New(0, 0, start)
	beat(w, 299, twoEpochs)
	expectState(t, w, twoEpochs+10, Unusual)
}

func TestExcusedTimeCountsForNothing(t *testing.T) {
	w := New(5*time.Second, 8*time.Second, start)
	w.Excuse(at(100))
	expectState(t, w, 104, Healthy)
	w.Progress(at(101))
	if v := w.Check(at(101)); v.Usual != time.Second {
		t.Errorf("the excused time was learned: %+v", v)
	}
}

func TestLateSignsDoNotTurnTimeBack(t *testing.T) {
	w := New(5*time.Second, 5*time.Second, start)
	w.Wrote(at(10))
	w.Progress(at(1))
	w.Wrote(at(2))
	w.Excuse(at(3))
	expectState(t, w, 14, Healthy)
	if v := w.Check(at(9)); v.Silence != 0 || v.Remaining != v.Limit {
		t.Errorf("before the last sign: %+v", v)
	}
}
