package trace

import "slices"

// A long journal is folded a part at a time. Each part ends with a turn of its last long loop, so that the next begins with the
// same loop, and the two become one.

// limits bound the memory of one rank's calls.
type limits struct {
	folded int // at once
	queued int // behind one whose outcome is not known yet
}

var usualLimits = limits{folded: 1 << 20, queued: 1 << 17}

// foldPart turns most of the calls into steps, and keeps the rest.
func (l *log) foldPart() {
	f := folder{log: l}
	items, done := f.endOnTurn(f.findLoops())
	steps := f.program(items)
	for step := range Steps(steps) {
		const sampledGaps = 1 << 12
		step.gaps = slices.Clone(step.gaps[:min(len(step.gaps), sampledGaps)])
	}
	l.steps = joinPrograms(l.steps, steps, l.longest)

	calls, records, which := slices.Clone(l.calls[done:]), l.records.values, l.which
	l.calls, l.records, l.which = l.calls[:0], numbering[record]{}, nil
	for _, call := range calls {
		r := records[call.record]
		l.calls = append(l.calls, logged{l.records.of(r), call.gap, call.inside, len(l.which)})
		l.which = append(l.which, which[call.which:][:r.values[Requests]]...)
	}
}

// endOnTurn drops what follows the longest loop of the second half, and that loop's last turn, which may be cut short.
// It also returns how many calls are left in the items.
func (f *folder) endOnTurn(items []item) (_ []item, calls int) {
	best, bestWeight, bestEnd := -1, len(f.calls)/8, 0
	for i, it := range items {
		weight := f.weight(it)
		calls += weight
		if it.symbol < 0 && weight > bestWeight && calls > len(f.calls)/2 {
			best, bestWeight, bestEnd = i, weight, calls
		}
	}
	if best < 0 {
		return items, calls
	}
	run := &f.runs[items[best].index]
	kept := len(run.items) - run.width
	for _, it := range run.items[kept:] {
		bestEnd -= f.weight(it)
	}
	if bestEnd < len(f.calls)/4 {
		return items, calls // too little would be gained
	}
	run.items = run.items[:kept]
	return items[:best+1], bestEnd
}

// joinPrograms makes one loop of two alike that meet. It lists no more than longest numbers at once.
func joinPrograms(first, second []*Step, longest int) []*Step {
	if len(first) == 0 || len(second) == 0 {
		return append(first, second...)
	}
	a, b := first[len(first)-1], second[0]
	if !a.Has(Loop) || !isAlike(a, b) {
		return append(first, second...)
	}
	if a.Has(Irregular) {
		a.Values[Order] = joinSeries(a.Values[Order], a.Length(Order), b.Values[Order], b.Length(Order), longest)
	}
	a.Values[Turns] = Constant(a.Length(Order) + b.Length(Order))
	for i := range a.Body {
		a.Body[i].extend(b.Body[i], longest)
	}
	return append(first, second[1:]...)
}

func isAlike(a, b *Step) bool {
	return a.Signature == b.Signature && a.Label == b.Label && slices.EqualFunc(a.Body, b.Body, isAlike)
}

// extend adds the runs of a step that is alike. The gaps stay those of the first part, as a sample.
func (s *Step) extend(later *Step, longest int) {
	values := s.Values // the length of one field depends on another
	for _, field := range s.Fields() {
		values[field] = joinSeries(s.Values[field], s.Length(field), later.Values[field], later.Length(field), longest)
	}
	s.Values = values
	s.Runs += later.Runs
	if share := float64(later.Runs) / float64(s.Runs); !s.Has(Loop) {
		s.Inside += share * (later.Inside - s.Inside)
		s.Before = &Timing{Histogram: s.Before.mix(later.Before.Histogram, share), Runs: s.Runs}
	}
	for i := range s.Body {
		s.Body[i].extend(later.Body[i], longest)
	}
}

// joinSeries returns the first n numbers of a, and then the first m of b.
func joinSeries(a Series, n int64, b Series, m int64, longest int) Series {
	switch {
	case n == 0:
		return b
	case m == 0:
		return a
	case a.Cycle() < n && a.goesOnAs(n, b, m):
		return a
	case n+m <= int64(longest):
		return SeriesOf(append(a.First(n), b.First(m)...))
	}
	return Series{Pieces: append(a.piecesFor(n), b.piecesFor(m)...)}
}

// goesOnAs reports whether the series has the first m numbers of another after its first n.
func (s Series) goesOnAs(n int64, other Series, m int64) bool {
	length := s.Cycle()
	cycle, cursor := s.First(length), Cursor{Series: other}
	for i := n; i < n+m; i++ {
		if cursor.Next() != cycle[i%length]+s.Drift*(i/length) {
			return false
		}
	}
	return true
}

// piecesFor spells out the first n numbers of a series that has at least one cycle in them.
func (s Series) piecesFor(n int64) []Piece {
	if s.Cycle() == n {
		return s.Pieces
	}
	return []Piece{{Values: s.First(s.Cycle()), Step: s.Drift, Length: n}}
}
