package history

import (
	"slices"
	"sync/atomic"
)

// Place is a mark in a rank's timeline.
type Place struct{ Rank, Mark int32 }

// Precedence answers what happened before what, by Causes alone. It is safe for concurrent use.
//
// A rank learns of others only where an operation with causes completes. Each such join has a vector clock, and the
// members of a collective share one. The clocks are stored by component, and a component is worked out when first asked for.
type Precedence struct {
	ranks []rankJoins
	// The inputs of join i are inputs[ends[i-1]:ends[i]], and come from joins before i. Join 0 is the start.
	inputs []joinInput
	ends   []int

	components []atomic.Pointer[[]int32]
	kept       atomic.Int64
}

type rankJoins struct{ marks, joins []int32 }

// joinInput brings the first length marks of a rank's timeline, whose last join is given. With rank -1 it brings only that join.
type joinInput struct{ join, rank, length int32 }

// Precedence returns the history's happens-before relation. The first call builds it in one pass.
func (h *History) Precedence() *Precedence { return h.precedence() }

// Known returns how many marks of other's timeline have happened once rank has passed the first length marks of its own.
func (p *Precedence) Known(rank, length, other int32) int32 {
	if rank == other {
		return length
	}
	return p.component(other)[p.joinAt(rank, length)]
}

// Before reports whether a happened before b in every run with these matches.
func (p *Precedence) Before(a, b Place) bool {
	return a != b && p.Known(b.Rank, b.Mark+1, a.Rank) > a.Mark
}

// Within returns the greatest lengths of the timelines, up to the given ones, that hold with each mark all that happened before it.
func (p *Precedence) Within(lengths []int32) []int32 {
	beyond := make([]bool, len(p.ends))
	for join := 1; join < len(beyond); join++ {
		beyond[join] = slices.ContainsFunc(p.inputs[p.ends[join-1]:p.ends[join]], func(input joinInput) bool {
			return beyond[input.join] || input.rank >= 0 && input.length > lengths[input.rank]
		})
	}
	within := slices.Clone(lengths)
	for rank, r := range p.ranks {
		if first := slices.IndexFunc(r.joins, func(join int32) bool { return beyond[join] }); first >= 0 {
			within[rank] = min(within[rank], r.marks[first])
		}
	}
	return within
}

func (p *Precedence) joinAt(rank, length int32) int32 {
	r := &p.ranks[rank]
	if n, _ := slices.BinarySearch(r.marks, length); n > 0 {
		return r.joins[n-1]
	}
	return 0
}

func (p *Precedence) component(rank int32) []int32 {
	if kept := p.components[rank].Load(); kept != nil {
		return *kept
	}
	const mostKept = 1 << 28 // a gigabyte
	if p.kept.Add(int64(len(p.ends))) > mostKept {
		for i := range p.components {
			p.components[i].Store(nil)
		}
		p.kept.Store(int64(len(p.ends)))
	}
	component := p.spread(rank, func(int32) bool { return true })
	p.components[rank].Store(&component)
	return component
}

// spread gives each join the greatest length of a rank's timeline that reaches it, among those that count.
func (p *Precedence) spread(rank int32, counts func(length int32) bool) []int32 {
	values := make([]int32, len(p.ends))
	for join := 1; join < len(values); join++ {
		var value int32
		for _, input := range p.inputs[p.ends[join-1]:p.ends[join]] {
			value = max(value, values[input.join])
			if input.rank == rank && input.length > value && counts(input.length) {
				value = input.length
			}
		}
		values[join] = value
	}
	return values
}

// precedenceBuilder walks all timelines, each as far as the causes of its next completion have been passed.
type precedenceBuilder struct {
	*Precedence
	history *History
	passed  []int32
	waiters [][]int32 // by the rank that they wait for
	awaited []int32   // by waiter: the length that it waits for
	ready   []int32
	rounds  map[collectiveRound]int32
	causes  []joinInput
	// gathering has the rounds that wait for members.
	gathering map[collectiveRound]*gatheringRound
}

// gatheringRound spares each member from looking at all others: the first waits for those that are missing, and the rest for it.
type gatheringRound struct {
	first   int32
	missing []joinInput
	parked  []int32
}

type collectiveRound struct {
	comm   CommID
	number uint64
}

func (h *History) buildPrecedence() *Precedence {
	ranks := len(h.Ranks)
	b := precedenceBuilder{
		Precedence: &Precedence{ranks: make([]rankJoins, ranks), ends: []int{0}, components: make([]atomic.Pointer[[]int32], ranks)},
		history:    h, passed: make([]int32, ranks), waiters: make([][]int32, ranks), awaited: make([]int32, ranks), rounds: map[collectiveRound]int32{},
		gathering: map[collectiveRound]*gatheringRound{},
	}
	for rank := range int32(ranks) {
		b.ready = append(b.ready, rank)
	}
	for rank := int32(0); int(rank) < ranks; {
		switch last := len(b.ready) - 1; {
		case last >= 0:
			next := b.ready[last]
			b.ready = b.ready[:last]
			b.advance(next)
		case int(b.passed[rank]) < len(h.Ranks[rank].Timeline):
			// Threads and mismatched collectives can make the causes circular. One completion then goes without its own.
			b.passed[rank]++
			b.advance(rank)
		default:
			rank++
		}
	}
	return b.Precedence
}

func (b *precedenceBuilder) advance(rank int32) {
	timeline := b.history.Ranks[rank].Timeline
	for ; int(b.passed[rank]) < len(timeline); b.passed[rank]++ {
		if mark := timeline[b.passed[rank]]; mark.Completes() && !b.complete(Ref{rank, mark.Index()}) {
			break
		}
	}
	b.waiters[rank] = slices.DeleteFunc(b.waiters[rank], func(waiter int32) bool {
		if b.awaited[waiter] > b.passed[rank] {
			return false
		}
		b.ready = append(b.ready, waiter)
		return true
	})
}

// complete adds the join of a completion. It returns false if the rank must wait for another first.
func (b *precedenceBuilder) complete(ref Ref) bool {
	h, operation := b.history, b.history.At(ref)
	round, joinsAll := collectiveRound{operation.Posted.Comm, operation.Clock}, h.joinsAll(operation.Posted)
	own := joinInput{join: b.joinAt(ref.Rank, operation.End), rank: -1}
	shared, found := int32(0), false
	if joinsAll {
		shared, found = b.rounds[round]
	}
	if !found {
		if joinsAll && !b.hasGathered(round, ref) {
			return false
		}
		b.causes = b.causes[:0]
		h.Causes(ref, func(cause Ref) {
			b.causes = append(b.causes, joinInput{rank: cause.Rank, length: h.At(cause).Begin + 1})
		})
		if len(b.causes) == 0 {
			return true
		}
		for _, cause := range b.causes {
			if cause.length > b.passed[cause.rank] {
				b.waiters[cause.rank], b.awaited[ref.Rank] = append(b.waiters[cause.rank], ref.Rank), cause.length
				return false
			}
		}
		for _, cause := range b.causes {
			b.inputs = append(b.inputs, b.input(cause.rank, cause.length))
		}
		if !joinsAll {
			b.reach(ref.Rank, b.endJoin(own))
			return true
		}
		if contributes(operation.Posted) {
			b.inputs = append(b.inputs, b.input(ref.Rank, operation.Begin+1))
		}
		shared = b.endJoin()
		b.rounds[round] = shared
	}
	if !contributes(operation.Posted) || own.join != b.joinAt(ref.Rank, operation.Begin+1) { // it knows more than it put in
		shared = b.endJoin(own, joinInput{join: shared, rank: -1})
	}
	b.reach(ref.Rank, shared)
	return true
}

// hasGathered reports whether all members have entered a round. If not, the rank is made ready once they have.
func (b *precedenceBuilder) hasGathered(round collectiveRound, ref Ref) bool {
	g := b.gathering[round]
	if g == nil {
		g = &gatheringRound{first: ref.Rank}
		b.gathering[round] = g
		b.history.Causes(ref, func(cause Ref) {
			g.missing = append(g.missing, joinInput{rank: cause.Rank, length: b.history.At(cause).Begin + 1})
		})
	}
	for len(g.missing) > 0 && g.missing[0].length <= b.passed[g.missing[0].rank] {
		g.missing = g.missing[1:]
	}
	switch {
	case len(g.missing) == 0:
		b.ready = append(b.ready, g.parked...)
		delete(b.gathering, round)
		return true
	case ref.Rank == g.first:
		late := g.missing[0]
		b.waiters[late.rank], b.awaited[ref.Rank] = append(b.waiters[late.rank], ref.Rank), late.length
	default:
		g.parked = append(g.parked, ref.Rank)
	}
	return false
}

func (b *precedenceBuilder) input(rank, length int32) joinInput {
	return joinInput{b.joinAt(rank, length), rank, length}
}

// endJoin makes a join of the inputs that were added since the last, and of these.
func (b *precedenceBuilder) endJoin(inputs ...joinInput) int32 {
	b.inputs = append(b.inputs, inputs...)
	b.ends = append(b.ends, len(b.inputs))
	return int32(len(b.ends) - 1)
}

func (b *precedenceBuilder) reach(rank, join int32) {
	r := &b.ranks[rank]
	r.marks, r.joins = append(r.marks, b.passed[rank]), append(r.joins, join)
}

// Horizon names what a rank knows of the others at some place. If one place happens before another, its number is no greater.
// With Seen it answers Known without a search, for callers that ask about the same places many times.
type Horizon int32

// HorizonAt returns a rank's once it has passed the first length marks of its timeline.
func (p *Precedence) HorizonAt(rank, length int32) Horizon { return Horizon(p.joinAt(rank, length)) }

// Seen returns, by Horizon of any other rank, how many marks of this rank's timeline have happened. It must not be changed.
func (p *Precedence) Seen(rank int32) []int32 { return p.component(rank) }
