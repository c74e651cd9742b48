package history

import (
	"slices"
	"sort"

	"unhang/internal/journal"
)

// Span is a message that is an alternative of all wildcards from First to Last, or is what they took.
type Span struct {
	Send        Ref
	First, Last int32
}

// Senders counts the ranks that have a message which fits a wildcard.
func (c *Contest) Senders(wildcard *Shape) int {
	return len(c.offers[pattern{wildcard.Comm, wildcard.Tag}])
}

// Spans is AppendAlternatives for many wildcards with one communicator and tag, in the order of posting.
// It takes a step for each message, and not for each wildcard and sender. It also returns the wildcards for which it answers.
func Spans(c *Contest, wildcards []int32) (spans []Span, answered []int32) {
	answered = c.settlingInOrder(wildcards)
	if len(answered) == 0 {
		return nil, nil
	}
	posted := c.history.Ranks[c.rank].Operations[answered[0]].Posted
	if posted.Tag == journal.TagAny && c.postsForOneTag(posted.Comm) {
		return nil, nil // whether a message is intercepted changes from one wildcard to the next
	}
	for _, o := range c.offers[pattern{posted.Comm, posted.Tag}] {
		rest := answered
		for i, index := range o.sends {
			send := Ref{o.sender, index}
			waiting := rest[:sort.Search(len(rest), func(n int) bool { return rest[n] > o.gone[i] })]
			rest = rest[len(waiting):]
			if first := sort.Search(len(waiting), func(n int) bool { return !c.Follows(send, waiting[n]) }); first < len(waiting) {
				spans = append(spans, Span{send, waiting[first], waiting[len(waiting)-1]})
			}
		}
	}
	return spans, answered
}

// settlingInOrder keeps the wildcards that have a message no later than all after them. A send that follows one follows all before.
func (c *Contest) settlingInOrder(wildcards []int32) (kept []int32) {
	earliest := int32(never)
	for _, wildcard := range slices.Backward(wildcards) {
		hasMessage := c.history.Ranks[c.rank].Operations[wildcard].message() != nil
		if settled := c.Settled(wildcard); hasMessage && settled <= earliest {
			earliest = settled
			kept = append(kept, wildcard)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (c *Contest) postsForOneTag(comm CommID) bool {
	for p := range c.posted {
		if p.comm == comm && p.tag != journal.TagAny {
			return true
		}
	}
	return false
}

// KnownTo returns how many marks of the rank's timeline another knows of once it has passed the first length of its own.
func (c *Contest) KnownTo(other, length int32) int32 {
	if other == c.rank {
		return length
	}
	return c.known[c.precedence.joinAt(other, length)]
}

// Certain returns how far each timeline has only marks whose causes are all in the window. That is To or further.
func (w *Window) Certain() []int32 {
	if w.Last {
		return w.Lengths()
	}
	certain, _ := w.settledUpTo(w.Lengths())
	for rank, own := range w.To {
		certain[rank] = max(certain[rank], own)
	}
	return certain
}
