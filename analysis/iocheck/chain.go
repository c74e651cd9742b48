package iocheck

import (
	"slices"
	"sort"

	"unhang/internal/access"
)

// chain is accesses of one manner, each of which begins and ends after the one before. Those that
// another access is not synchronized with are therefore a window: the earlier precede it and the later follow it.
type chain struct {
	manner
	side    int32
	timings []timing
	// tree sums up the slots that hold the sweep's byte. Slot i is its leaf len(timings)+i.
	tree       []tally
	whole      int32     // the stretch of all its slots
	heldByRank *[2]int64 // as sweep.held, for all chains of its rank
	stakes     []stake   // by the other side
}

// stake is a rank's part in a finding.
type stake struct {
	*Finding
	contested *Bytes
}

// stretch is the slots of a chain that lie in one phase, or all. While any of them holds the sweep's byte, it is in a list.
type stretch struct {
	tally
	chain, list    int32
	first, last    int32 // no slot outside these holds the byte
	previous, next int32 // 0 at the ends
}

// tally counts spans, and names the one that reaches furthest.
type tally struct {
	count, span int32
	end         int64
}

// plus may keep the end of a span that has been taken away. That does no harm: every span that is left reaches further.
func (t tally) plus(other tally) tally {
	if other.end > t.end {
		t.span, t.end = other.span, other.end
	}
	t.count += other.count
	return t
}

// The lists of stretches. Each phase has one of reads and one of writes, after these.
const (
	wholeTruncations = iota
	wholeOthers
	firstPhase
)

func readsOf(phase int32) int32  { return firstPhase + 2*phase }
func writesOf(phase int32) int32 { return readsOf(phase) + 1 }

// assignChains needs more than one chain for a manner only where accesses end in another order than they began.
func (s *sweep) assignChains(order []int32, phases []int32) {
	type growing struct {
		chain, slots, stretch int32
		end                   instant
	}
	byManner, sides, held := map[manner][]growing{}, map[[2]int32]int32{}, map[int32]*[2]int64{}
	s.stretches, s.heads = make([]stretch, 1), make([]int32, readsOf(int32(len(phases))))
	add := func(chain, list int32) int32 {
		s.stretches = append(s.stretches, stretch{chain: chain, list: list})
		return int32(len(s.stretches) - 1)
	}
	for _, index := range order {
		a := &s.file.accesses[index]
		own := byManner[a.manner] // the one that ends last comes first
		i := sort.Search(len(own), func(i int) bool { return own[i].end <= a.end })
		if i == len(own) {
			number, side, list := int32(len(s.chains)), [2]int32{a.source, int32(a.kind)}, int32(wholeOthers)
			if _, found := sides[side]; !found {
				sides[side] = int32(len(sides))
			}
			if held[a.rank] == nil {
				held[a.rank] = new([2]int64)
			}
			if a.kind == access.Truncate {
				list, s.truncated = wholeTruncations, true
			}
			own, s.chains = append(own, growing{chain: number}), append(s.chains, chain{manner: a.manner, side: sides[side], whole: add(number, list), heldByRank: held[a.rank]})
			byManner[a.manner] = own
		}
		g, list := &own[i], readsOf(a.phase)
		if a.kind == access.Write {
			list = writesOf(a.phase)
		}
		if a.kind != access.Truncate && phases[a.phase] > 1 {
			if s.stretches[g.stretch].list != list {
				g.stretch = add(g.chain, list)
			}
			a.stretch = g.stretch
		}
		a.chain, a.slot = g.chain, g.slots
		g.slots, g.end = g.slots+1, a.end
	}
	for _, own := range byManner {
		for _, g := range own {
			s.chains[g.chain].timings, s.chains[g.chain].tree = make([]timing, g.slots), make([]tally, 2*g.slots)
		}
	}
	for _, a := range s.file.accesses {
		s.chains[a.chain].timings[a.slot] = a.timing
	}
}

func (c *chain) change(slot int32, by tally) {
	for node := len(c.timings) + int(slot); node > 0; node /= 2 {
		c.tree[node] = c.tree[node].plus(by)
	}
}

// sum tallies a stretch's slots from one up to another.
func (c *chain) sum(of *stretch, from, to int32) (sum tally) {
	if from <= of.first && to > of.last {
		return of.tally
	}
	for left, right := len(c.timings)+int(from), len(c.timings)+int(to); left < right; left, right = left/2, right/2 {
		if left%2 == 1 {
			sum = sum.plus(c.tree[left])
			left++
		}
		if right%2 == 1 {
			sum = sum.plus(c.tree[right-1])
		}
	}
	return sum
}

func (c *chain) stakeWith(other *chain) *stake {
	if missing := int(other.side) + 1 - len(c.stakes); missing > 0 {
		c.stakes = slices.Concat(c.stakes, make([]stake, missing))
	}
	return &c.stakes[other.side]
}

// boundary returns the first slot from one up to another for which holds is true, as it is for all later.
func boundary(from, to int32, holds func(slot int32) bool) int32 {
	if from == to || !holds(to-1) {
		return to
	}
	if holds(from) {
		return from
	}
	return from + int32(sort.Search(int(to-from), func(i int) bool { return holds(from + int32(i)) }))
}
