package variance

import (
	"cmp"
	"math"
	"sort"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/session"
)

// Graphs of long runs do not fit in memory. So the runs are first compared by hashes, which finds the window of the first
// run in which any other departs from it. The graphs then have only a stretch from there.

// chain is the events of one thread, or its checksums.
type chain struct {
	rank   int32
	thread uint32
	ofSums bool
}

func chainOf(e *event) chain { return chain{rank: e.rank, thread: e.thread()} }

// chainTable has a value for each chain. It is quick when the same chain is asked for again.
type chainTable[Value any] struct {
	all    map[chain]*Value
	latest chain
	value  *Value
}

func (t *chainTable[Value]) of(c chain) *Value {
	if t.value != nil && c == t.latest {
		return t.value
	}
	if t.all == nil {
		t.all = map[chain]*Value{}
	}
	if t.all[c] == nil {
		t.all[c] = new(Value)
	}
	t.latest, t.value = c, t.all[c]
	return t.value
}

// stretch is the same events of each chain in every run, by their numbers from 1. The zero value is all.
type stretch struct {
	after map[chain]uint64
	upTo  map[chain]uint64 // nil if it goes on to the end
	most  int              // events; for a run that is far longer than the first. 0 is no limit
}

// compare returns -1 for an event before the stretch, 0 for one in it and 1 for one after.
func (s *stretch) compare(c chain, number uint64) int {
	switch {
	case s.after != nil && number <= s.after[c]:
		return -1
	case s.upTo != nil && number > s.upTo[c]:
		return 1
	}
	return 0
}

// size is the most events that it has.
func (s *stretch) size() (events int64) {
	if s.upTo == nil {
		return cmp.Or(int64(s.most), math.MaxInt64)
	}
	for c, last := range s.upTo {
		events += int64(last - s.after[c])
	}
	return max(1, events)
}

func (s *stretch) isPassed(counts *chainTable[uint64], events int) bool {
	if s.upTo == nil {
		return s.most > 0 && events > s.most
	}
	for c, last := range s.upTo {
		if *counts.of(c) < last {
			return false
		}
	}
	return true
}

// digest sums up a chain so far.
type digest struct{ count, hash uint64 }

func (d *digest) add(label uint64) {
	d.count++
	d.hash = hash(d.hash, label)
}

// markOf tells a choice from the same event where it is none, as their vertices' labels do.
func markOf(e *event) uint64 {
	if e.chooser != nil {
		return ^e.label()
	}
	return e.label()
}

func markOfSum(sum *session.Event) uint64 { return hash(uint64(sum.Tag), uint64(sum.Bytes)) }

// milestone is a chain's digest at the end of a window in which it grew.
type milestone struct {
	digest
	window int
}

type milestones []milestone

func (m *milestones) add(window int, label uint64) {
	if len(*m) == 0 {
		*m = append(*m, milestone{window: window})
	} else if last := (*m)[len(*m)-1]; last.window != window {
		*m = append(*m, milestone{last.digest, window})
	}
	(*m)[len(*m)-1].add(label)
}

// before returns how long the chain is when a window begins.
func (m milestones) before(window int) uint64 {
	if n := sort.Search(len(m), func(i int) bool { return m[i].window >= window }); n > 0 {
		return m[n-1].count
	}
	return 0
}

// outline is the first run in a few bytes for each window and thread.
type outline struct {
	chains   chainTable[milestones]
	events   []int // by window, those before it; and last all
	sums     int
	withSums bool
	isWhole  bool
}

func (o *outline) windows() int { return len(o.events) - 1 }

// outlineOf ends with the window in which the run has had that many events.
func outlineOf(r run, withSums bool, most int) (*outline, error) {
	o := &outline{events: []int{0}, withSums: withSums}
	events := 0
	begun := make([][]uint64, r.Ranks) // by rank and window, the last operation with an event
	latest := make([]uint64, r.Ranks)
	err := r.eachEvent(func(e *event) {
		events++
		latest[e.rank] = max(latest[e.rank], e.operation)
		o.chains.of(chainOf(e)).add(o.windows(), markOf(e))
	}, func(w *history.Window) bool {
		o.events, o.isWhole = append(o.events, events), w.Last
		for rank := 0; withSums && rank < r.Ranks; rank++ {
			begun[rank] = append(begun[rank], latest[rank])
		}
		return events < most
	})
	for rank := 0; err == nil && withSums && rank < r.Ranks; rank++ {
		err = o.addSums(r, rank, begun[rank])
	}
	return o, err
}

func (o *outline) addSums(r run, rank int, begun []uint64) error {
	window := 0
	for event, err := range r.Events(rank) {
		if err != nil {
			return err
		}
		if event.Kind != journal.Sum {
			continue
		}
		for window < len(begun)-1 && event.About() > begun[window] {
			window++
		}
		if event.About() > begun[window] && !o.isWhole {
			return nil
		}
		o.sums++
		o.chains.of(chain{int32(rank), event.Thread, true}).add(window, markOfSum(&event))
	}
	return nil
}

// follower holds another run against an outline.
type follower struct {
	*outline
	own    chainTable[followed]
	parted int // the first window that is known to differ
}

type followed struct {
	digest
	ahead milestones
}

func (f *follower) add(c chain, label uint64) {
	own := f.own.of(c)
	own.add(label)
	switch {
	case len(own.ahead) == 0 && f.isWhole:
		f.parted = min(f.parted, f.windows()-1)
	case len(own.ahead) > 0 && own.ahead[0].count == own.count:
		if own.ahead[0].hash != own.hash {
			f.parted = min(f.parted, own.ahead[0].window)
		}
		own.ahead = own.ahead[1:]
	}
}

// firstUnreached returns the first window of which the run has not had all events, or all checksums.
func (f *follower) firstUnreached(ofSums bool) int {
	window := math.MaxInt
	for c, own := range f.own.all {
		if c.ofSums == ofSums && len(own.ahead) > 0 {
			window = min(window, own.ahead[0].window)
		}
	}
	return window
}

// departure returns the first window in which a run differs from the outline, if that is before a given one.
func (o *outline) departure(r run, before int) (int, error) {
	f := &follower{outline: o, parted: before}
	for c, all := range o.chains.all {
		f.own.of(c).ahead = *all
	}
	err := r.eachEvent(func(e *event) { f.add(chainOf(e), markOf(e)) }, func(*history.Window) bool {
		mayHaveMore := o.isWhole && f.parted == o.windows()
		return mayHaveMore || f.firstUnreached(false) < f.parted
	})
	f.parted = min(f.parted, f.firstUnreached(false))
	for rank := 0; err == nil && o.withSums && f.parted > 0 && rank < r.Ranks; rank++ {
		err = f.addSums(r, rank)
	}
	if f.parted == 0 {
		return 0, err
	}
	return min(f.parted, f.firstUnreached(true)), err
}

func (f *follower) addSums(r run, rank int) error {
	for event, err := range r.Events(rank) {
		if err != nil {
			return err
		}
		if event.Kind == journal.Sum {
			f.add(chain{int32(rank), event.Thread, true}, markOfSum(&event))
		}
	}
	return nil
}

// firstDeparture returns the first window in which any run differs, or else the number of windows.
func (o *outline) firstDeparture(runs []run) (window int, err error) {
	window = o.windows()
	for _, r := range runs {
		if window, err = o.departure(r, window); window == 0 || err != nil {
			break
		}
	}
	return window, err
}

// stretchFrom has a window, the one before for its sends, and more up to about that many events.
func (o *outline) stretchFrom(window, events int) (s stretch, before int) {
	first, end := max(0, window-1), window+1
	for end < o.windows() && o.events[end]-o.events[first] < events {
		end++
	}
	s.after, s.upTo = o.lengthsBefore(first), o.lengthsBefore(end)
	if end == o.windows() && o.isWhole {
		s.upTo, s.most = nil, 2*max(events, o.events[end]-o.events[first])
	}
	return s, o.events[first]
}

func (o *outline) lengthsBefore(window int) map[chain]uint64 {
	lengths := map[chain]uint64{}
	for c, all := range o.chains.all {
		if !c.ofSums {
			lengths[c] = all.before(window)
		}
	}
	return lengths
}
