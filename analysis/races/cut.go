package races

import (
	"slices"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// cut is the part of a run that can be repeated although some matches change.
type cut struct {
	*window
	lengths []int32 // of each rank's timeline
	floor   []int32 // before these places the window has gaps, and all is repeated
	// loose has the receives and probes that may now match another message.
	loose map[session.Ref]bool
	// forced is the one among them that is given a message.
	forced session.Ref
}

// wholeRun ends with the window. What comes after it runs free.
func (w *window) wholeRun() *cut {
	c := &cut{window: w, lengths: slices.Clone(w.certain), loose: map[session.Ref]bool{}, forced: session.None}
	for rank := range int32(len(w.Ranks)) {
		c.floor = append(c.floor, w.lastGap(rank))
	}
	return c
}

// lastGap returns the place from which the window has every operation of a rank.
func (w *window) lastGap(rank int32) int32 {
	place := w.From[rank]
	for number := w.begun[rank]; place > 0; number-- {
		ref := w.Numbered(rank, number)
		if ref == session.None {
			break
		}
		place = w.At(ref).Begin
	}
	return place
}

func (c *cut) has(ref session.Ref) bool { return c.At(ref).Begin < c.lengths[ref.Rank] }

func (c *cut) endAt(rank, length int32) {
	if length >= 0 {
		c.lengths[rank] = min(c.lengths[rank], max(length, c.floor[rank]))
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
		c.dropDependents()
		for rank := range int32(len(c.Ranks)) {
			c.loosenFollowers(rank)
		}
		if needed != nil {
			c.endAtPossibleWaits(needed)
		}
	}
}

func (c *cut) dropDependents() {
	for rank, length := range c.Precedence().Within(c.lengths) {
		c.endAt(int32(rank), length)
	}
}

// Unaffected returns how much of each timeline a replay with the recorded matches can repeat while a rank stays at its n-th receive.
func Unaffected(h *session.History, rank int, n uint64) []int32 {
	c := &cut{window: &window{Window: &history.Window{History: h}}, lengths: h.Lengths(), floor: make([]int32, len(h.Ranks))}
	needed := h.NewPast()
	needed.IncludeReceive(rank, n)
	c.endAt(int32(rank), max(needed.Length[rank], h.At(h.Receive(rank, n).Operation).End+1))
	for before := []int32(nil); !slices.Equal(before, c.lengths); {
		before = slices.Clone(c.lengths)
		c.dropDependents()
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
		if about := c.about(ref); about != session.None && c.loose[about] {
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
			earlier.add(operation, c.isOpen(ref))
		}
	}
}

// about returns the earlier operation that a call concerns, or None.
func (w *window) about(ref session.Ref) session.Ref {
	if back := w.At(ref).Posted.Back; back > 0 {
		return w.Numbered(ref.Rank, w.Number(ref)+1-back)
	}
	return session.None
}

var cancel = mpi.Named("Cancel")

func (c *cut) mayChange(ref session.Ref, earlier looseReceives) bool {
	switch operation := c.At(ref); {
	case operation.End >= 0 && operation.End < c.floor[ref.Rank]:
		return false
	case matched(operation) && !c.Settled(ref):
		return true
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

// envelopesFor returns all that accept a message.
func envelopesFor(comm session.CommID, sender, tag int32) [4]envelope {
	return [...]envelope{{comm, sender, tag}, {comm, journal.PeerAny, tag}, {comm, sender, journal.TagAny}, {comm, journal.PeerAny, journal.TagAny}}
}

const leftBehind = -2

func (l looseReceives) add(receive *session.Operation, isOpen bool) {
	posted := receive.Posted
	if posted.Call.Kind() == mpi.Probe {
		return
	}
	if isOpen {
		l[envelope{posted.Comm, posted.Peer, leftBehind}] = 0 // it may have had any message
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
	for _, pattern := range envelopesFor(later.Comm, send.Rank, tag) {
		if _, found := l[pattern]; found {
			return true
		}
	}
	first, found := l[envelope{later.Comm, send.Rank, leftBehind}]
	_, fromAnyone := l[envelope{later.Comm, journal.PeerAny, leftBehind}]
	return later.Tag == journal.TagAny && (fromAnyone || found && first <= send.Index)
}

// endAtPossibleWaits removes what MPI does not order, though a library may: a large send whose receive is gone, and a
// collective that has lost a member. The latter may also carry data that depends on the changed match.
func (c *cut) endAtPossibleWaits(needed *session.Past) {
	incomplete := c.firstIncompleteRounds()
	for rank := range int32(len(c.Ranks)) {
		r := &c.Ranks[rank]
		for place := max(needed.Length[rank], c.floor[rank]); place < c.lengths[rank]; place++ {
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
func (c *cut) looseBefore(chosen choice) looseReceives {
	earlier := looseReceives{}
	for ref := range c.loose {
		if ref.Rank == chosen.Rank && ref.Index < chosen.Index {
			earlier.add(c.At(ref), c.isOpen(ref))
		}
	}
	return earlier
}
