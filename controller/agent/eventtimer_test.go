package agent

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const microsecond = instantsInMicrosecond

func TestUntimedEventsShareTheTimeByTheirUsualGaps(t *testing.T) {
	for name, c := range map[string]struct {
		stampAt instant
		want    []int64
	}{
		"as usual":   {108, []int64{101, 104, 105, 108}},
		"slower":     {116, []int64{102, 108, 110, 116}},
		"faster":     {104, []int64{100, 102, 102, 104}},
		"with pause": {900, []int64{102, 108, 110, 900}},
	} {
		timer, lastGap := eventTimer{latest: 100 * microsecond}, instant(3*microsecond)
		times := []int64{microsecond, 3 * microsecond, microsecond, 0}
		timer.stamp(times, &lastGap, c.stampAt*microsecond)
		if !slices.Equal(times, c.want) {
			t.Errorf("%s: %v, want %v", name, times, c.want)
		}
	}
}

func TestEventTimesNeverDecrease(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var timer eventTimer
		var all []int64
		var usual instant
		for range rapid.IntRange(1, 20).Draw(t, "runs") {
			times := rapid.SliceOfN(rapid.Int64Range(0, 4*microsecond), 1, 100).Draw(t, "gaps")
			at := timer.latest + rapid.Int64Range(-10*microsecond, 1<<45).Draw(t, "passed")
			if rapid.Bool().Draw(t, "stamped") {
				timer.stamp(times, &usual, at)
			} else {
				timer.estimate(times, at)
			}
			all = append(all, times...)
		}
		if !slices.IsSorted(all) {
			t.Fatal(all)
		}
	})
}
