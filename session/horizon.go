package session

// Horizon names what a rank knows of the others at some place. If one place happens before another, its number is no greater.
// With Seen it answers Known without a search, for callers that ask about the same places many times.
type Horizon int32

// HorizonAt returns a rank's once it has passed the first length marks of its timeline.
func (p *Precedence) HorizonAt(rank, length int32) Horizon { return Horizon(p.joinAt(rank, length)) }

// Seen returns, by Horizon of any other rank, how many marks of this rank's timeline have happened. It must not be changed.
func (p *Precedence) Seen(rank int32) []int32 { return p.component(rank) }
