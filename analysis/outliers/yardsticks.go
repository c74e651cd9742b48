package outliers

import (
	"math"

	"unhang/internal/smm"
)

// span is a time from one microsecond until before another.
type span struct{ from, until int64 }

var always = span{0, math.MaxInt64}

// phasesIn returns the phases whose middle lies in a span, and whether the times have any at all.
func phasesIn(o counterpart, s span) (phases []smm.Phase, known bool) {
	if s == always || o.Detail == nil || len(o.Detail.Phases) == 0 {
		return nil, false
	}
	middle := func(phase smm.Phase) int64 { return phase.Number<<o.of.PhaseShift + 1<<o.of.PhaseShift/2 }
	phases = o.Detail.Phases
	for len(phases) > 0 && middle(phases[0]) < s.from {
		phases = phases[1:]
	}
	for len(phases) > 0 && middle(phases[len(phases)-1]) >= s.until {
		phases = phases[:len(phases)-1]
	}
	return phases, true
}

// timeSlice is about how long a scheduler lets one process keep a core that others want.
const timeSlice = 3000

// yardstick is one way to sum up an edge's times.
type yardstick struct {
	of func(counterpart, span) float64
	// scatter over the root of the times' number is the standard error.
	scatter func(counterpart) float64
	// unfairness is the most time that sharing a core adds on one rank more than on others.
	unfairness func(usual float64) float64
}

// byMean sees a rank that is slow in only some of its visits.
var byMean = &yardstick{
	of:         func(o counterpart, s span) float64 { mean, _ := steadyMean(o, s); return mean },
	scatter:    counterpart.Deviation,
	unfairness: func(usual float64) float64 { return max(usual, min(4*usual, 5*timeSlice), timeSlice/6) },
}

// byShortest sees through the scheduler, which stretches some times and leaves others alone, unless they outlast its slices.
var byShortest = &yardstick{
	of:         shortestIn,
	scatter:    func(o counterpart) float64 { return 2 * (quantile(o.Times, 0.3) - quantile(o.Times, 0.1)) },
	unfairness: func(usual float64) float64 { return 0.45 * usual * min(1, usual/timeSlice) },
}

// steadyMean leaves out the longest time, which is a stall's business.
func steadyMean(o counterpart, s span) (mean, count float64) {
	count, total := float64(o.Count), float64(o.Total)
	phases, known := phasesIn(o, s)
	if known {
		count, total = 0, 0
	}
	for _, phase := range phases {
		count, total = count+float64(phase.Count), total+float64(phase.Total)
	}
	if ended := o.LongestAt + o.Longest; count > 1 && (!known || ended >= s.from && ended < s.until) {
		count, total = count-1, max(0, total-float64(o.Longest))
	}
	if count == 0 {
		return o.Mean(), 0
	}
	return total / count, count
}

func shortestIn(o counterpart, s span) float64 {
	if phases, _ := phasesIn(o, s); len(phases) > 0 {
		return median(each(phases, func(phase smm.Phase) float64 { return float64(phase.Shortest) }))
	}
	return quantile(o.Times, 0.1)
}

// quantile returns the time below which this share of an edge's times lie.
func quantile(t *smm.Times, share float64) float64 {
	if t.Detail == nil {
		return t.Mean()
	}
	return min(float64(t.Longest), t.Detail.Histogram.Nth(uint64(share*float64(t.Count-1))))
}
