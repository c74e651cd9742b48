package trail

import (
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Loop is the loop that a rank has been in for some seconds.
// A pass lasts from entering a loop to leaving it, and has one round or more.
type Loop struct {
	// Calls are in the order in which they first came. More counts those that are left out.
	Calls  []LoopCall `json:"calls"`
	More   int        `json:"more,omitempty"`
	Rounds int64      `json:"rounds"` // of this pass
	// Began and Latest are the times of the pass's start and of its last call.
	Began  time.Duration `json:"began"`
	Latest time.Duration `json:"latest"`

	// Exit is nil unless this pass is far longer than all before it.
	Exit *Exit `json:"exit,omitempty"`
	// NotANumber is nil, or a reduction of the loop that keeps giving NaN. Without an Exit, the pass is counted from when that was first seen.
	NotANumber *LoopCall `json:"not_a_number,omitempty"`
}

// LoopCall is a call and its site.
type LoopCall struct {
	Call mpi.Call       `json:"call"`
	Site journal.SiteID `json:"site"`
}

// Shape has only those two.
func (c LoopCall) Shape() journal.Shape { return journal.Shape{Call: c.Call, Site: c.Site} }

// Exit is the call that used to come after a loop.
type Exit struct {
	LoopCall
	Passes  int64 `json:"passes"`
	Longest int64 `json:"longest"` // in rounds
}

// A pass counts as endless at this many rounds, and at farBeyond times the longest earlier one.
// Summaries have it from half of that on, so that ranks which lag a little are not missed.
const (
	leastRounds = 100
	farBeyond   = 50
	leastPasses = 3
	leastTime   = 2 * time.Second
	mostCalls   = 16
)

// IsOdd reports whether anything speaks against the loop being a main loop that is just long.
func (l *Loop) IsOdd() bool { return l.Exit != nil || l.NotANumber != nil }

// SeemsEndless is true for an odd loop that has gone on for enough rounds. How long those took is for the caller to weigh.
func (l *Loop) SeemsEndless() bool {
	overdue := l.Exit != nil && l.Rounds >= farBeyond*l.Exit.Longest
	return l.Rounds >= leastRounds && (overdue || l.NotANumber != nil)
}

// line is the compiler's copies of one call.
type line struct {
	span
	copies []*node
}

// Loops returns the loop of each rank that is in one. lines names a site by its source lines, or is empty while those are not known.
func (r *Recorder) Loops(lines func(journal.SiteID) string) map[int]*Loop {
	loops := map[int]*Loop{}
	for number, rank := range r.ranks {
		if loop := rank.flow.loop(lines); loop != nil {
			loops[number] = loop
		}
	}
	return loops
}

func (f *flow) loop(name func(journal.SiteID) string) *Loop {
	lines := f.joinCopies(name)
	if f.isFull || len(lines) == 0 {
		return nil
	}
	loop, reduction := f.overdueLoop(lines), f.notANumber()
	switch {
	case loop == nil && reduction == nil:
		return f.mainLoop(lines)
	case reduction == nil:
		return loop
	case loop == nil:
		since := reduction.notANumber
		loop = f.loopSince(lines, since.clock, since.since, reduction.count-since.count)
	}
	if loop != nil {
		loop.NotANumber = new(reduction.loopCall())
	}
	return loop
}

// joinCopies returns the lines in the order of their first calls, or none while a site is not resolved.
func (f *flow) joinCopies(name func(journal.SiteID) string) (lines []*line) {
	for _, n := range f.inOrder {
		if n.line == nil && !f.findLine(n, name(n.site)) {
			return nil
		}
		if n == n.line.copies[0] {
			n.line.span = n.span
			lines = append(lines, n.line)
		} else if n.last > n.line.last {
			n.line.last, n.line.lastAt = n.last, n.lastAt
		}
	}
	return lines
}

func (f *flow) findLine(n *node, name string) (found bool) {
	if name == "" {
		return false
	}
	name += n.call.String()
	if f.lines[name] == nil {
		f.lines[name] = &line{}
	}
	n.line = f.lines[name]
	n.line.copies = append(n.line.copies, n)
	return true
}

// recurs reports whether a call still comes, in a pass that began at start.
func (f *flow) recurs(calls span, start int64) bool { return calls.last > start+(f.clock-start)/2 }

// loopSince returns nil for a pass that is too short to tell of.
func (f *flow) loopSince(lines []*line, start int64, began time.Duration, rounds int64) *Loop {
	if rounds < leastRounds/2 || f.latestAt-began < leastTime {
		return nil
	}
	loop := &Loop{Rounds: rounds, Began: began, Latest: f.latestAt}
	for _, l := range lines {
		switch {
		case !f.recurs(l.span, start):
		case len(loop.Calls) < mostCalls:
			loop.Calls = append(loop.Calls, l.copies[0].loopCall())
		default:
			loop.More++
		}
	}
	if len(loop.Calls) == 0 {
		return nil
	}
	return loop
}

func (n *node) loopCall() LoopCall { return LoopCall{n.call, n.site} }

// overdueLoop finds the latest way out of the calls that still come, if they have gone far too long without it.
func (f *flow) overdueLoop(lines []*line) *Loop {
	var latest wayOut
	for _, n := range f.inOrder {
		for _, e := range n.edges {
			to := e.to.line
			hasCeased := f.latestAt-to.lastAt >= leastTime && f.recurs(n.line.span, to.last)
			if !hasCeased || latest.to != nil && to.last <= latest.to.last {
				continue
			}
			// What has come only once was no habit.
			if way := wayBetween(n.line, to); way.passes > 1 {
				latest = way
			}
		}
	}
	if latest.passes < leastPasses || latest.rounds < farBeyond/2*latest.longest || f.outerCallStillComes(latest) {
		return nil
	}
	loop := f.loopSince(lines, latest.to.last, latest.to.lastAt, latest.rounds)
	if loop != nil {
		loop.Exit = &Exit{latest.to.copies[0].loopCall(), latest.passes, latest.longest}
	}
	return loop
}

// wayOut leads from the last call of a loop to one that no longer comes. Its rounds are the calls of the former.
type wayOut struct {
	to                      *line
	passes, longest, rounds int64
}

func wayBetween(from, to *line) wayOut {
	way := wayOut{to: to}
	for _, n := range from.copies {
		var left, longest int64
		for _, e := range n.edges {
			if e.to.line != to {
				continue
			}
			ended := *e
			if e == n.taken {
				ended.left = n.count
			}
			way.passes += ended.takes()
			left, longest = max(left, ended.left), max(longest, ended.longestGap)
		}
		way.longest += longest
		// Of another copy it is not known how many of its calls belong to this pass.
		if n.last > to.last && (left > 0 || n.first > to.last) {
			way.rounds += n.count - left
		}
	}
	return way
}

// outerCallStillComes is true if a call that came before this pass still comes, and more seldom than the way out did.
// The loop is then a main loop that has dropped one of its calls, as a simulation may once it has settled.
func (f *flow) outerCallStillComes(way wayOut) bool {
	const moreSeldom = 4
	start := way.to.last
	longestPass := float64(f.clock-start) / float64(way.rounds) * float64(way.longest)
	return slices.ContainsFunc(f.inOrder, func(n *node) bool {
		comesAgain := n.line.first < start && n.before > start && f.recurs(n.span, start)
		return comesAgain && float64(n.last-n.before)/float64(n.lately) > moreSeldom*longestPass*float64(len(n.line.copies))
	})
}

// notANumber returns the reduction that has given NaN for the longest time and still does, or nil.
func (f *flow) notANumber() (found *node) {
	const leastLooks = 2
	for _, n := range f.inOrder {
		stillDoes := n.notANumber.looks >= leastLooks && f.recurs(n.span, n.notANumber.clock)
		if stillDoes && (found == nil || n.notANumber.clock < found.notANumber.clock) {
			found = n
		}
	}
	return found
}

// mainLoop is what the rank has repeated since it last came to a new line.
func (f *flow) mainLoop(lines []*line) *Loop {
	newest := lines[len(lines)-1]
	var rounds []int64
	for _, l := range lines {
		if f.recurs(l.span, newest.first) {
			rounds = append(rounds, l.count())
		}
	}
	if len(rounds) == 0 {
		return nil
	}
	return f.loopSince(lines, newest.first, newest.firstAt, slices.Min(rounds))
}

func (l *line) count() (count int64) {
	for _, n := range l.copies {
		count += n.count
	}
	return count
}
