package iocheck

import (
	"cmp"
	"slices"
	"sort"

	"unhang/internal/access"
)

// lane is accesses of one manner, each of which begins and ends after the one before. Those that
// another access is not synchronized with are therefore a window: the earlier precede it and the later follow it.
type lane struct {
	manner
	timings []timing
	// tree sums up the slots that hold the sweep's byte. Slot i is its leaf len(timings)+i.
	tree        []tally
	all         tally
	first, last int32  // no slot outside these holds the byte
	latest      timing // of last
	position    int    // among the sweep's lanes that do

	// What the sweep last worked out, since it mostly needs the same again.
	preceding, known int32 // that many slots are visible to whoever knows that much of the rank
	fenced           bool
	finding          *Finding
	against          side
	contested        *Bytes
}

// tally counts spans, and names the one that reaches furthest.
type tally struct {
	count, span int32
	end         int64
}

func (t tally) plus(other tally) tally {
	if other.end > t.end {
		t.span, t.end = other.span, other.end
	}
	t.count += other.count
	return t
}

// assignLanes needs more than one lane for a manner only where accesses end in another order than they began.
func assignLanes(accesses []fileAccess) (lanes []lane) {
	order := make([]int32, len(accesses))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		x, y := &accesses[a], &accesses[b]
		if x.rank != y.rank {
			return cmp.Compare(x.rank, y.rank)
		}
		return cmp.Or(cmp.Compare(x.begin, y.begin), cmp.Compare(a, b))
	})
	byManner := map[manner][]int32{}
	for _, index := range order {
		a := &accesses[index]
		own := byManner[a.manner] // the one that ends last comes first
		i := sort.Search(len(own), func(i int) bool { return lanes[own[i]].latest.end <= a.end })
		if i == len(own) {
			own, lanes = append(own, int32(len(lanes))), append(lanes, lane{manner: a.manner, last: -1})
			byManner[a.manner] = own
		}
		l := &lanes[own[i]]
		l.last, l.latest = l.last+1, a.timing
		a.lane, a.slot = own[i], l.last
	}
	for i := range lanes {
		lanes[i].timings = make([]timing, lanes[i].last+1)
	}
	for _, a := range accesses {
		lanes[a.lane].timings[a.slot] = a.timing
	}
	return lanes
}

func (l *lane) writes() bool { return l.kind != access.Read }

// change adds a span to a slot, or with a count of -1 takes one away that has ended.
func (l *lane) change(slot int32, by tally) {
	if l.tree == nil {
		l.tree = make([]tally, 2*len(l.timings))
	}
	if l.all.count == 0 {
		l.first, l.last = slot, slot
	}
	// An end that stays behind does no harm: every span that is left reaches further.
	for node := len(l.timings) + int(slot); node > 0; node /= 2 {
		l.tree[node] = l.tree[node].plus(by)
	}
	l.all, l.first, l.last = l.all.plus(by), min(l.first, slot), max(l.last, slot)
	l.latest = l.timings[l.last]
}

// sum tallies the slots from one up to another.
func (l *lane) sum(from, to int32) tally {
	if from <= l.first && to > l.last {
		return l.all
	}
	return l.sumOfPart(from, to)
}

func (l *lane) sumOfPart(from, to int32) (sum tally) {
	for left, right := len(l.timings)+int(from), len(l.timings)+int(to); left < right; left, right = left/2, right/2 {
		if left%2 == 1 {
			sum = sum.plus(l.tree[left])
			left++
		}
		if right%2 == 1 {
			sum = sum.plus(l.tree[right-1])
		}
	}
	return sum
}

// boundary returns the first slot from one up to another for which holds is true, as it is for all later. It looks near the guess first.
func boundary(from, to, guess int32, holds func(slot int32) bool) int32 {
	guess = max(from, min(guess, to))
	switch {
	case guess > from && holds(guess-1):
		to = guess - 1
	case guess == to || holds(guess):
		return guess
	case guess+1 == to || holds(guess+1):
		return guess + 1
	default:
		from = guess + 2
	}
	if from == to || holds(from) {
		return from
	}
	if !holds(to - 1) {
		return to
	}
	return from + int32(sort.Search(int(to-from), func(i int) bool { return holds(from + int32(i)) }))
}
