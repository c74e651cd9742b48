package extrapolate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unhang/analysis/scaling/simulate"
	"unhang/analysis/scaling/trace"
)

// noise is the share of a time by which runs differ anyway.
const noise = 0.005

// meansOf returns the size of each trace that has samples, and their mean time there.
func meansOf(samples []sample, timeOf func(*trace.Step) float64) (ranks, means []float64) {
	for len(samples) > 0 {
		var times []float64
		grid := samples[0].grid
		for ; len(samples) > 0 && slices.Equal(samples[0].grid, grid); samples = samples[1:] {
			times = append(times, timeOf(samples[0].Step))
		}
		ranks, means = append(ranks, float64(grid.ranks())), append(means, mean(times))
	}
	return ranks, means
}

// fitTimes scales the largest trace's histogram to the mean that the best curve gives.
func (m *model) fitTimes(rule *stepRule, samples []sample) {
	last, target := samples[len(samples)-1], float64(m.target.ranks())
	shortest := slices.MinFunc(m.inputs, func(a, b input) int { return cmp.Compare(a.Duration, b.Duration) }).Duration
	predict := func(timeOf func(*trace.Step) float64) (float64, *curve) {
		ranks, means := meansOf(samples, timeOf)
		// A trend in a time that hardly matters is noise, which a line would blow up.
		if slices.Max(means)*float64(last.Runs) < float64(shortest.Microseconds())/50 {
			return mean(means), nil
		}
		c := bestCurve(ranks, means, target, noise*mean(means))
		c.deviation /= mean(means)
		return c.at(target), &c
	}
	rule.Inside, _ = predict(func(s *trace.Step) float64 { return s.Inside })
	before, c := predict(func(s *trace.Step) float64 { return s.Before.Mean() })
	rule.Before = &trace.Timing{Histogram: trace.Histogram{{Share: 1, Mean: before}}, Runs: last.Before.Runs, Stagger: last.Before.Stagger}
	if recorded := last.Before.Mean(); recorded > 0 {
		rule.Before.Histogram = slices.Clone(last.Before.Histogram)
		for i := range rule.Before.Histogram {
			rule.Before.Histogram[i].Mean *= before / recorded
		}
	}
	if c == nil {
		return
	}
	m.curves.add(fmt.Sprintf("before %s: %s", rule.call, c.name))
	if c.deviation > 0.1 {
		m.notes.add(fmt.Sprintf("The time before %s strays by over 10%% from the best of the four curves, so the predicted time is rough.", rule.call))
	}
}

// finish checks that the predicted ranks fit each other, and predicts their time: that of a
// simulation, which has the waiting, plus a curve through what the traces took beyond theirs.
func (m *model) finish(t *trace.Trace) error {
	checks := simulate.Affordable(append(m.traces(), t)...)
	var ranks, rests, durations []float64
	var recorded simulate.Result
	for _, in := range m.inputs {
		var result simulate.Result
		if checks {
			result = simulate.Run(in.Trace, simulate.Rules{})
		}
		recorded.Blocked = append(recorded.Blocked, result.Blocked...)
		recorded.Unreceived += result.Unreceived + result.Truncated
		ranks, rests, durations = append(ranks, float64(in.Ranks)), append(rests, float64(in.Duration-result.Time)), append(durations, float64(in.Duration))
	}
	rest := bestCurve(ranks, rests, float64(t.Ranks), 4*noise*mean(durations))
	t.Duration = time.Duration(rest.at(float64(t.Ranks)))
	if !checks {
		m.notes.add("The trace is too large to simulate. Its sends were not checked against its receives, and its total time is only a curve through the recorded ones.")
		return nil
	}
	const remedy = "the program behaves at this size in a way that the traces do not show, so add one that is nearer to it"
	predicted := simulate.Run(t, simulate.Rules{})
	switch {
	case len(predicted.Blocked) > 0 && len(recorded.Blocked) == 0:
		return fmt.Errorf("the prediction does not fit together, because it deadlocks with %s; %s", predicted.Where(), remedy)
	case predicted.Unreceived+predicted.Truncated > 0 && recorded.Unreceived == 0:
		return fmt.Errorf("the prediction does not fit together, because messages of %s find no receive that holds them; %s", predicted.Offender, remedy)
	}
	if t.Duration.Abs() > predicted.Time/4 {
		m.notes.add(fmt.Sprintf("Of the predicted time, %v is what MPI and the machine add, by the curve %q. That is rough, above all if ranks shared cores.", t.Duration.Round(time.Microsecond), rest.name))
	}
	t.Duration = max(0, t.Duration+predicted.Time)
	return nil
}

func (m *model) traces() (traces []*trace.Trace) {
	for _, in := range m.inputs {
		traces = append(traces, in.Trace)
	}
	return traces
}
