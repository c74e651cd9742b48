package launch

import (
	"slices"
	"time"

	"unhang/session"
)

// lineArrival says that the line with this number, counted from 0, came at about this time.
type lineArrival struct {
	line uint64
	at   time.Time
}

// noteArrival comes before a piece of output is split into lines.
func (o *Output) noteArrival(now time.Time) {
	const precision = 10 * time.Millisecond
	switch n := len(o.arrivals); {
	case n > 0 && o.arrivals[n-1].line == o.count:
		o.arrivals[n-1].at = now // a line counts from its end
		return
	case n > 0 && now.Sub(o.arrivals[n-1].at) < precision:
		return
	case n == 2*keptLines:
		o.arrivals = slices.Delete(o.arrivals, 0, keptLines)
	}
	o.arrivals = append(o.arrivals, lineArrival{o.count, now})
}

// Between returns those of the last lines that came from one time up to another. A line that lacks its end counts from its latest piece.
func (o *Output) Between(from, to time.Time) []session.Line {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	lines := slices.Clone(o.lines[o.firstLineFrom(from):max(o.firstLineFrom(from), o.firstLineFrom(to))])
	if n := len(o.arrivals); n > 0 && o.arrivals[n-1].at.After(from) && !o.arrivals[n-1].at.After(to) {
		lines = append(lines, o.splitter.Unfinished()...)
	}
	return lines
}

// firstLineFrom returns a place in the lines that are kept.
func (o *Output) firstLineFrom(t time.Time) int {
	i, _ := slices.BinarySearchFunc(o.arrivals, t, func(a lineArrival, t time.Time) int { return a.at.Compare(t) })
	if i == len(o.arrivals) {
		return len(o.lines)
	}
	return max(0, len(o.lines)-int(o.count-o.arrivals[i].line))
}
