package agent

// eventTimer gives each of a rank's events its time. Where calls come faster than one a microsecond, the shim stamps
// only some. The time between two stamps is then shared out by how long each shape took when it was last timed.
type eventTimer struct {
	latest     instant // of the last event
	wasStamped bool    // that event had a stamp
}

// stamp takes the events since the last call. All but the last hold their usual gaps, and all get their times in microseconds.
func (t *eventTimer) stamp(times []int64, usualGap *instant, at instant) {
	const longestUsualGap = 4 * instantsInMicrosecond // the shim stamps a shape that takes longer
	at = max(at, t.latest)
	last := len(times) - 1
	if last > 0 {
		t.shareOut(times[:last], at-t.latest, *usualGap)
	} else if t.wasStamped {
		*usualGap = averaged(*usualGap, min(at-t.latest, longestUsualGap))
	}
	times[last] = at >> instantShift
	t.latest, t.wasStamped = at, true
}

func averaged(usual, latest instant) instant {
	if usual == 0 {
		return latest
	}
	return usual + (latest-usual)/8
}

// shareOut stretches usual gaps to fit the time that has passed. Far more than usual is a pause before the stamped event.
func (t *eventTimer) shareOut(gaps []int64, passed, lastGap instant) {
	const mostStretch, fraction = 2, 10
	expected := max(1, lastGap)
	for _, gap := range gaps {
		expected += gap
	}
	stretch := min(passed, mostStretch*expected) << fraction / expected
	var sum instant
	for i, gap := range gaps {
		sum += gap
		gaps[i] = (t.latest + sum*stretch>>fraction) >> instantShift
	}
}

// estimate is stamp for events that no stamp follows yet. They happened before now.
func (t *eventTimer) estimate(times []int64, now instant) {
	for i, gap := range times {
		t.latest = max(t.latest, min(t.latest+gap, now))
		t.wasStamped = false
		times[i] = t.latest >> instantShift
	}
}
