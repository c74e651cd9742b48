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

// precedenceBuilder adds a join for each completion, once the walk has passed its causes.
type precedenceBuilder struct {
	*Precedence
	history *History
	walker  *Walker
	causes  []Place // of the completion at hand

	// A collective that joins all its members is first in meetings, and once they have entered it has a join in rounds.
	meetings map[collectiveRound]*Meeting
	rounds   map[collectiveRound]int32
}

type collectiveRound struct {
	comm   CommID
	number uint64
}

func (h *History) buildPrecedence() *Precedence {
	ranks := len(h.Ranks)
	b := &precedenceBuilder{
		Precedence: &Precedence{ranks: make([]rankJoins, ranks), ends: []int{0}, components: make([]atomic.Pointer[[]int32], ranks)},
		history:    h,
		meetings:   map[collectiveRound]*Meeting{},
		rounds:     map[collectiveRound]int32{},
	}
	b.walker = NewWalker(h.Lengths(), b.step)
	for {
		stuck, deadlocked := b.walker.Walk()
		if !deadlocked {
			return b.Precedence
		}
		// Threads and mismatched collectives can make the causes circular. One completion then goes without its own.
		b.walker.Skip(stuck)
	}
}

func (b *precedenceBuilder) step(at Place) bool {
	mark := b.history.Ranks[at.Rank].Timeline[at.Mark]
	if !mark.Completes() {
		return true
	}
	ref := Ref{at.Rank, mark.Index()}
	if b.history.joinsAll(b.history.At(ref).Posted) {
		return b.completeRound(ref)
	}
	if !b.waitForCauses(ref) {
		return false
	}
	if len(b.causes) > 0 {
		b.addCausesAsInputs()
		b.reach(at.Rank, b.endJoin(b.knownAt(at)))
	}
	return true
}

// completeRound is for a collective that joins all its members. The first to leave makes the join that they share.
func (b *precedenceBuilder) completeRound(ref Ref) bool {
	operation := b.history.At(ref)
	round := collectiveRound{operation.Posted.Comm, operation.Clock}
	shared, found := b.rounds[round]
	if !found {
		if !b.waitForMembers(round, ref) || !b.waitForCauses(ref) {
			return false
		}
		if len(b.causes) == 0 {
			return true
		}
		if contributes(operation.Posted) {
			b.causes = append(b.causes, b.history.BeginningOf(ref))
		}
		b.addCausesAsInputs()
		shared = b.endJoin()
		b.rounds[round] = shared
	}
	own := b.knownAt(Place{ref.Rank, operation.End})
	knowsMoreThanItPutIn := !contributes(operation.Posted) || own.join != b.joinAt(ref.Rank, operation.Begin+1)
	if knowsMoreThanItPutIn {
		shared = b.endJoin(own, joinInput{join: shared, rank: -1})
	}
	b.reach(ref.Rank, shared)
	return true
}

func (b *precedenceBuilder) waitForMembers(round collectiveRound, ref Ref) bool {
	meeting := b.meetings[round]
	if meeting == nil {
		meeting = &Meeting{Missing: b.history.AppendCauses(nil, ref)}
		b.meetings[round] = meeting
	}
	if !b.walker.WaitForAll(ref.Rank, meeting) {
		return false
	}
	delete(b.meetings, round)
	return true
}

// waitForCauses leaves them in b.causes.
func (b *precedenceBuilder) waitForCauses(ref Ref) bool {
	b.causes = b.history.AppendCauses(b.causes[:0], ref)
	for _, cause := range b.causes {
		if !b.walker.WaitFor(ref.Rank, cause) {
			return false
		}
	}
	return true
}

func (b *precedenceBuilder) addCausesAsInputs() {
	for _, cause := range b.causes {
		length := cause.Mark + 1
		b.inputs = append(b.inputs, joinInput{b.joinAt(cause.Rank, length), cause.Rank, length})
	}
}

// knownAt returns the input that brings what a rank knows of the others before a mark.
func (b *precedenceBuilder) knownAt(at Place) joinInput {
	return joinInput{join: b.joinAt(at.Rank, at.Mark), rank: -1}
}

// endJoin makes a join of the inputs that were added since the last, and of these.
func (b *precedenceBuilder) endJoin(inputs ...joinInput) int32 {
	b.inputs = append(b.inputs, inputs...)
	b.ends = append(b.ends, len(b.inputs))
	return int32(len(b.ends) - 1)
}

func (b *precedenceBuilder) reach(rank, join int32) {
	r := &b.ranks[rank]
	r.marks = append(r.marks, b.walker.At(rank).Mark)
	r.joins = append(r.joins, join)
}

// Horizon names what a rank knows of the others at some place. If one place happens before another, its number is no greater.
// With Seen it answers Known without a search, for callers that ask about the same places many times.
type Horizon int32

// HorizonAt returns a rank's once it has passed the first length marks of its timeline.
func (p *Precedence) HorizonAt(rank, length int32) Horizon { return Horizon(p.joinAt(rank, length)) }

// Seen returns, by Horizon of any other rank, how many marks of this rank's timeline have happened. It must not be changed.
func (p *Precedence) Seen(rank int32) []int32 { return p.component(rank) }
