package variance

import (
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

func compareStored(t *testing.T, paths []string, limits history.Limits, events int) Result {
	var sessions []*session.Session
	var jobs []*session.Job
	for _, path := range paths {
		s := sessiontest.Open(t, path)
		store.JobOf(s.Jobs[0]).ForceLimits(limits)
		sessions, jobs = append(sessions, s), append(jobs, s.Jobs[0])
	}
	var c Comparison
	if err := c.Narrow(sessions, jobs, events); err != nil {
		t.Fatal(err)
	}
	for i, s := range sessions {
		if err := c.Add(s, jobs[i]); err != nil {
			t.Fatal(err)
		}
	}
	return c.Result()
}

func TestWindowsGiveTheComparisonOfTheWhole(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var paths []string
		for range 2 {
			paths = append(paths, sessiontest.RandomJob{Seed: rapid.Uint64().Draw(r, "seed"), Ranks: 3, Steps: 200, Hosts: 1}.Write(t))
		}
		limits := history.Limits{Size: rapid.IntRange(1, 30).Draw(r, "size"), Ahead: rapid.IntRange(1, 10).Draw(r, "ahead")}
		want, got := compareStored(t, paths, history.Limits{}, math.MaxInt32), compareStored(t, paths, limits, math.MaxInt32)
		if !reflect.DeepEqual([]any{got.Runs, got.Distance, got.First, got.Earlier, got.Slices}, []any{want.Runs, want.Distance, want.First, want.Earlier, want.Slices}) {
			r.Fatalf("the windows give\n%+v\nand the whole\n%+v", got, want)
		}
	})
}

func TestLongRunsAreComparedFromWhereTheyDiffer(t *testing.T) {
	// write has a race after that many rounds, which the first sender wins.
	write := func(before, after, first int) string {
		p := newProgram(t, 3, 0)
		p.ring(before)
		p.gather(true, first, 3-first)
		p.ring(after)
		return p.Open(nil).Path
	}
	limits := history.Limits{Size: 40, Ahead: 10}
	for name, c := range map[string]struct {
		paths        []string
		skips, toEnd bool
	}{
		"early":           {[]string{write(2, 200, 1), write(2, 200, 2)}, false, false},
		"in the middle":   {[]string{write(200, 200, 1), write(200, 200, 1), write(200, 200, 2)}, true, false},
		"at the end":      {[]string{write(200, 1, 1), write(200, 1, 2)}, true, true},
		"one ends sooner": {[]string{write(200, 200, 1), write(200, 20, 1)}, true, false},
		"one goes on":     {[]string{write(200, 20, 1), write(200, 200, 1)}, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			want, got := compareStored(t, c.paths, limits, math.MaxInt32), compareStored(t, c.paths, limits, 200)
			if want.First == nil || !reflect.DeepEqual(got.First, want.First) {
				t.Errorf("the first receive that differs is %+v, and not %+v", got.First, want.First)
			}
			if got.Stretch == nil || got.Stretch.After > 0 != c.skips || got.Stretch.ToEnd != c.toEnd || got.Runs[1].Events > 500 {
				t.Errorf("the stretch is %+v, with %d events", got.Stretch, got.Runs[1].Events)
			}
		})
	}
	t.Run("never", func(t *testing.T) {
		paths := []string{write(200, 200, 1), write(200, 200, 1)}
		want, got := compareStored(t, paths, limits, math.MaxInt32), compareStored(t, paths, limits, 200)
		if got.Stretch != nil || got.First != nil || got.Distance[0][1] != 0 || !reflect.DeepEqual(got.Runs, want.Runs) {
			t.Errorf("equal runs give %+v", got)
		}
	})
}
