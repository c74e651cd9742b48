package extrapolate

import (
	"errors"
	"slices"

	"unhang/analysis/scaling/trace"
)

// sample is a step of one rank of one trace.
type sample struct {
	point
	*trace.Step
}

// seriesRule gives a field on a rank of the target, where its step runs that often.
type seriesRule func(p point, runs int64) trace.Series

var errNoPattern = errors.New("it changes from call to call, and differently at each size")

const longestPattern = 1 << 16

func (m *model) fitSeries(about subject, samples []sample) (seriesRule, error) {
	series := make([]trace.Series, len(samples))
	for i, s := range samples {
		series[i] = s.Values[about.field]
	}
	first := series[0]
	if !slices.ContainsFunc(series, func(s trace.Series) bool { return !s.Equal(first) }) && (first.Drift == 0 || !about.field.IsRank()) {
		if _, fixed := first.Fixed(); fixed || repeats(about.field, samples) {
			return func(point, int64) trace.Series { return first }, nil
		}
	}
	r, err := m.fitEach(about, samples, series)
	if !errors.Is(err, errNoPattern) {
		return r, err
	}
	if r, err = m.fitPieces(about, samples, series); err == nil || !about.field.IsRank() {
		return r, err
	}
	// A shift by 1, 2, 3 and so on is the same on all ranks only as offsets.
	for i, s := range samples {
		series[i] = series[i].Map(s.Runs, func(peer int64) int64 { return trace.Modulo(peer-int64(s.rank), int64(s.grid.ranks())) })
	}
	offsets, err := m.fitPieces(about, samples, series)
	return func(p point, runs int64) trace.Series {
		return offsets(p, runs).Map(runs, func(offset int64) int64 { return trace.Modulo(offset+int64(p.rank), int64(p.grid.ranks())) })
	}, err
}

// repeats reports whether the samples show all of a series: it is as long in each, or comes round in each.
func repeats(field trace.Field, samples []sample) bool {
	return sameLength(field, samples) || !slices.ContainsFunc(samples, func(s sample) bool { return s.Length(field) < 2*s.Values[field].Cycle() })
}

func sameLength(field trace.Field, samples []sample) bool {
	return !slices.ContainsFunc(samples, func(s sample) bool { return s.Length(field) != samples[0].Length(field) })
}

// fitEach fits the numbers of a cycle one by one, and if any drifts, those of a second.
func (m *model) fitEach(about subject, samples []sample, series []trace.Series) (seriesRule, error) {
	cycle, equalLengths := series[0].Cycle(), sameLength(about.field, samples)
	for _, s := range series {
		if !equalLengths && s.Cycle() != cycle {
			return nil, errNoPattern
		}
		cycle = min(trace.CommonCycle(cycle, s.Cycle()), longestPattern+1)
	}
	count := 2 * cycle
	if equalLengths {
		count = max(1, min(count, samples[0].Length(about.field)))
	}
	if count > longestPattern {
		return nil, errNoPattern
	}
	cursors, numbers, rules := make([]trace.Cursor, len(series)), make([]seen, len(series)), make([]rule, count)
	for i := range cursors {
		cursors[i].Series = series[i]
	}
	for k := range rules {
		for i := range numbers {
			numbers[i] = seen{samples[i].point, cursors[i].Next()}
		}
		var err error
		if rules[k], err = m.fitNumber(about, numbers); err != nil && !equalLengths && k > 0 {
			return nil, errNoPattern
		} else if err != nil {
			return nil, err
		}
	}
	values := make([]int64, count)
	return func(p point, _ int64) trace.Series {
		for k, rule := range rules {
			values[k] = rule(p)
		}
		return trace.SeriesOf(values)
	}, nil
}

// fitPieces fits a series whose length depends on the size, such as the ranks from 1 to the last.
func (m *model) fitPieces(about subject, samples []sample, series []trace.Series) (seriesRule, error) {
	alike := func(a, b trace.Piece) bool { return len(a.Values) == len(b.Values) }
	if slices.ContainsFunc(series, func(s trace.Series) bool { return !slices.EqualFunc(s.Pieces, series[0].Pieces, alike) }) {
		return nil, errNoPattern
	}
	rules, numbers := make([]rule, len(numbersIn(&series[0]))), make([]seen, len(series))
	for k := range rules {
		for i := range numbers {
			numbers[i] = seen{samples[i].point, *numbersIn(&series[i])[k]}
		}
		var err error
		if rules[k], err = m.fitNumber(subject{"the series of " + about.field.String() + "s of " + about.call, trace.Turns}, numbers); err != nil {
			return nil, errNoPattern
		}
	}
	return func(p point, _ int64) (predicted trace.Series) {
		for _, piece := range series[0].Pieces {
			predicted.Pieces = append(predicted.Pieces, trace.Piece{Values: make([]int64, len(piece.Values))})
		}
		for k, number := range numbersIn(&predicted) {
			*number = rules[k](p)
		}
		predicted.Pieces = slices.DeleteFunc(predicted.Pieces, func(piece trace.Piece) bool { return piece.Length < 1 })
		return predicted
	}, nil
}

func numbersIn(s *trace.Series) []*int64 {
	numbers := []*int64{&s.Drift}
	for i := range s.Pieces {
		piece := &s.Pieces[i]
		numbers = append(numbers, &piece.Length, &piece.Step)
		for k := range piece.Values {
			numbers = append(numbers, &piece.Values[k])
		}
	}
	return numbers
}
