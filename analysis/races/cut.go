package races

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// cut is the part of a run that can be repeated although some matches change.
type cut struct {
	*Job
	lengths []int32 // of each rank's timeline
	// loose has the receives and probes that may now match another message.
	loose map[session.Ref]bool
	// forced is the one among them that is given a message.
	forced session.Ref
}

func (j *Job) wholeRun() *cut {
	return &cut{Job: j, lengths: j.Lengths(), loose: map[session.Ref]bool{}, forced: session.None}
}

func (c *cut) has(ref session.Ref) bool { return c.At(ref).Begin < c.lengths[ref.Rank] }

func (c *cut) endAt(rank, length int32) {
	if length >= 0 {
		c.lengths[rank] = min(c.lengths[rank], length)
	}
}

// loosen ends the cut wherever a rank learns what a receive has matched.
func (c *cut) loosen(ref session.Ref) {
	c.loose[ref] = true
	operation := c.At(ref)
	if operation.Result != nil && !operation.Result.Has(journal.Idle) {
		c.endAt(ref.Rank, operation.End)
	}
	if send := operation.Partner; send != session.None && operation.Posted.Call.Kind() != mpi.Probe && c.At(send).Posted.Call.Is(mpi.Synchronous) {
		c.endAt(send.Rank, c.At(send).End)
	}
}

// close removes all that depends on what has been removed. With needed, it also removes what only may depend on it, unless needed has that.
func (c *cut) close(needed *session.Past) {
	for before := []int32(nil); !slices.Equal(before, c.lengths); {
		before = slices.Clone(c.lengths)
		c.lengths = c.Precedence().Within(c.lengths)
		for rank := range int32(len(c.Ranks)) {
			c.loosenFollowers(rank)
		}
		if needed != nil {
			c.endAtPossibleWaits(needed)
		}
	}
}

// Unaffected returns how much of each timeline a replay with the recorded matches can repeat while a rank stays at its n-th receive.
func Unaffected(h *session.History, rank int, n uint64) []int32 {
	c, needed := (&Job{History: h}).wholeRun(), h.NewPast()
	needed.IncludeReceive(rank, n)
	c.endAt(int32(rank), max(needed.Length[rank], h.At(h.Receive(rank, n).Operation).End+1))
	for before := []int32(nil); !slices.Equal(before, c.lengths); {
		before = slices.Clone(c.lengths)
		c.lengths = h.Precedence().Within(c.lengths)
		c.endAtPossibleWaits(needed)
	}
	return c.lengths
}

// loosenFollowers frees the receives whose message is no longer sent, or may go to a loose receive that was posted earlier.
func (c *cut) loosenFollowers(rank int32) {
	earlier := looseReceives{}
	for index := range int32(len(c.Ranks[rank].Operations)) {
		ref := session.Ref{Rank: rank, Index: index}
		if !c.has(ref) {
			return
		}
		operation := c.At(ref)
		if about := (session.Ref{Rank: rank, Index: index + 1 - int32(operation.Posted.Back)}); operation.Posted.Back > 0 && c.loose[about] {
			// A replay lets no cancellation succeed that it does not know of, and a peek shows the match.
			if call := operation.Posted.Call; call == cancel && about != c.forced || call.Is(mpi.Polls) {
				c.endAt(rank, operation.Begin)
			}
		}
		if !takesMessages(operation.Posted) {
			continue
		}
		if c.loose[ref] || c.mayChange(ref, earlier) {
			c.loosen(ref)
			earlier.add(operation)
		}
	}
}

var cancel = mpi.Named("Cancel")

func (c *cut) mayChange(ref session.Ref, earlier looseReceives) bool {
	switch operation := c.At(ref); {
	case matched(operation):
		return operation.Partner != session.None && !c.has(operation.Partner) || earlier.disturb(operation.Posted, session.Ref{Rank: operation.Result.Peer, Index: operation.Partner.Index}, operation.Result.Tag)
	case cancelled(operation):
		return operation.End < 0 || operation.End >= c.lengths[ref.Rank]
	default:
		return operation.Posted.Has(journal.Wildcard) && operation.Posted.Opens()
	}
}

// looseReceives has the patterns that they accept, and under the tag leftBehind the place of each sender's first message that they had.
type looseReceives map[envelope]int32

type envelope struct {
	comm      session.CommID
	peer, tag int32
}

const leftBehind = -2

func (l looseReceives) add(receive *session.Operation) {
	posted := receive.Posted
	if posted.Call.Kind() == mpi.Probe {
		return
	}
	if l[envelope{posted.Comm, posted.Peer, posted.Tag}] = 0; matched(receive) {
		from := envelope{posted.Comm, receive.Result.Peer, leftBehind}
		if first, found := l[from]; !found || receive.Partner.Index < first {
			l[from] = receive.Partner.Index
		}
	}
}

// disturb reports whether one of them could take a later receive's message, or leave one that this must not overtake.
func (l looseReceives) disturb(later *session.Shape, send session.Ref, tag int32) bool {
	for _, pattern := range [...]envelope{{later.Comm, send.Rank, tag}, {later.Comm, journal.PeerAny, tag}, {later.Comm, send.Rank, journal.TagAny}, {later.Comm, journal.PeerAny, journal.TagAny}} {
		if _, found := l[pattern]; found {
			return true
		}
	}
	first, found := l[envelope{later.Comm, send.Rank, leftBehind}]
	return found && later.Tag == journal.TagAny && first <= send.Index
}

// endAtPossibleWaits removes what MPI does not order, though a library may: a large send whose receive is gone, and a
// collective that has lost a member. The latter may also carry data that depends on the changed match.
func (c *cut) endAtPossibleWaits(needed *session.Past) {
	incomplete := c.firstIncompleteRounds()
	for rank := range int32(len(c.Ranks)) {
		r := &c.Ranks[rank]
		for place := needed.Length[rank]; place < c.lengths[rank]; place++ {
			if mark := r.Timeline[place]; mark.Completes() && c.mayWait(&r.Operations[mark.Index()], incomplete) {
				c.endAt(rank, place)
			}
		}
	}
}

func (c *cut) mayWait(operation *session.Operation, incomplete map[session.CommID]uint64) bool {
	posted, receive := operation.Posted, operation.Partner
	if posted.Call.Kind() == mpi.Collective {
		first, found := incomplete[posted.Comm]
		return found && operation.Clock >= first
	}
	if !operation.Sends() || posted.Call.Buffering(posted.Bytes) == mpi.AlwaysBuffered {
		return false
	}
	if receive == session.None {
		return len(c.loose) > 0 // a wildcard may have taken it unseen
	}
	return !c.has(receive) || c.loose[receive]
}

// firstIncompleteRounds gives, by communicator, the first collective that some member enters beyond the cut.
func (c *cut) firstIncompleteRounds() map[session.CommID]uint64 {
	rounds := map[session.CommID]uint64{}
	for rank := range c.Ranks {
		r := &c.Ranks[rank]
		for _, mark := range r.Timeline[c.lengths[rank]:] {
			if operation := &r.Operations[mark.Index()]; !mark.Completes() && operation.Posted.Call.Kind() == mpi.Collective && operation.Clock > 0 {
				if first, found := rounds[operation.Posted.Comm]; !found || operation.Clock < first {
					rounds[operation.Posted.Comm] = operation.Clock
				}
			}
		}
	}
	return rounds
}

// looseBefore returns the loose receives that a choice's rank had posted before it.
func (c *cut) looseBefore(choice Choice) looseReceives {
	earlier := looseReceives{}
	for ref := range c.loose {
		if ref.Rank == choice.Rank && ref.Index < choice.Index {
			earlier.add(c.At(ref))
		}
	}
	return earlier
}
