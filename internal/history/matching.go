package history

import (
	"cmp"
	"slices"
	"sync"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// A message's identity is its channel and its place among that channel's
// sends: MPI gives them to the channel's receives in posting order.

// tie says what is known of the other end of a send, receive or probe, beyond its Partner.
type tie uint8

const (
	plainTie       tie = iota
	sendBefore         // its send comes before the history
	takenBefore        // its receive does
	sendAhead          // its send has not been read yet
	behindWildcard     // a wildcard that was posted earlier has a message too, and which is not known yet
	unanswered         // as sendBefore, for a probe whose message no receive has taken yet
)

func (t tie) missesSend() bool { return t == sendBefore || t == unanswered }

// queue is the sends of one channel.
type queue struct {
	sends []int32
	next  int64 // the place of the next to be taken; negative while messages from before the history remain
	probe int32 // the probe that has seen that one, or -1
}

func (h *History) queues() map[journal.Channel]*queue {
	queues := map[journal.Channel]*queue{}
	for channel, count := range h.backlog {
		queues[channel] = &queue{next: -count, probe: -1}
	}
	for rank := range int32(len(h.Ranks)) {
		r := &h.Ranks[rank]
		r.ties = make([]tie, len(r.Operations))
		for index := r.inherited; int(index) < len(r.Operations); index++ {
			if send := &r.Operations[index]; send.Sends() {
				q := queueOf(queues, send.outgoing(rank))
				if int64(len(q.sends)) < q.next {
					r.ties[index] = takenBefore
				}
				q.sends = append(q.sends, index)
			}
		}
	}
	return queues
}

// outgoing returns the channel of a rank's send.
func (o *Operation) outgoing(rank int32) journal.Channel {
	return journal.Channel{Comm: o.Posted.Comm, From: rank, To: o.Posted.Peer, Tag: o.Posted.Tag}
}

// incoming returns the channel of a rank's receive or probe, which must have a message.
func (o *Operation) incoming(rank int32) journal.Channel {
	message := o.message()
	return journal.Channel{Comm: o.Posted.Comm, From: message.Peer, To: rank, Tag: message.Tag}
}

func queueOf(queues map[journal.Channel]*queue, channel journal.Channel) *queue {
	q := queues[channel]
	if q == nil {
		q = &queue{probe: -1}
		queues[channel] = q
	}
	return q
}

// link works out all that connects the ranks' operations, once they are read.
func (h *History) link() {
	queues := h.queues()
	for rank := range int32(len(h.Ranks)) {
		h.match(rank, queues)
		h.Ranks[rank].numberCollectives()
	}
	for channel, q := range queues {
		h.Ranks[channel.To].leaveUnanswered(q.probe)
	}
	h.deriveClocks()
	h.precedence = sync.OnceValue(h.buildPrecedence)
	h.inboxes = sync.OnceValue(h.findInboxes)
	for rank := range h.Ranks {
		r := &h.Ranks[rank]
		r.outOfOrder = sync.OnceValue(r.findOutOfOrder)
		r.contest = sync.OnceValue(func() *Contest { return h.NewContest(rank) })
	}
}

func (h *History) match(rank int32, queues map[journal.Channel]*queue) {
	r := &h.Ranks[rank]
	probeOf := map[int32]int32{}
	open := openWildcards{}
	r.claims = map[Ref]int32{}
	r.guessed = map[int32]bool{}
	for _, index := range r.takers {
		taker := &r.Operations[index]
		if taker.message() == nil {
			if taker.Result == nil && taker.Posted.Has(journal.Wildcard) {
				open.add(taker.Posted)
			}
			continue
		}
		channel := taker.incoming(rank)
		q := queueOf(queues, channel)
		switch {
		case q.next < 0:
			r.ties[index] = sendBefore
		case q.next >= int64(len(q.sends)):
			if h.Ranks[channel.From].goesOn {
				r.ties[index] = sendAhead
			}
		case taker.Result == nil:
			r.claims[Ref{channel.From, q.sends[q.next]}] = index
		default:
			taker.Partner = Ref{channel.From, q.sends[q.next]}
		}
		switch {
		case !open.accept(channel):
		case !r.goesOn:
			r.guessed[index] = true
		case r.ties[index] != sendAhead:
			r.ties[index] = behindWildcard
		}
		// The wildcard may yet take the message that an earlier probe saw.
		if r.goesOn && open.accept(channel) {
			r.leaveUnanswered(q.probe)
		}
		if taker.Posted.Call.Kind() == mpi.Probe {
			// Of several probes that saw one message, a wildcard is the one that chose it.
			if q.probe < 0 || !r.Operations[q.probe].Posted.Has(journal.Wildcard) {
				q.probe = index
			}
			continue
		}
		if taker.Partner != None {
			h.At(taker.Partner).Partner = Ref{rank, index}
		}
		if q.probe >= 0 {
			probeOf[index] = q.probe
			if q.next < 0 {
				r.probesWithoutSend = append(r.probesWithoutSend, probed{index, q.probe})
			}
		}
		q.next, q.probe = q.next+1, -1
	}
	h.tieProbes(rank, r.earlier, probeOf)
	h.tieProbes(rank, r.receives, probeOf)
}

// leaveUnanswered is for a probe, or -1, whose receive a later window may show.
func (r *RankHistory) leaveUnanswered(probe int32) {
	if probe >= 0 && r.ties[probe] == sendBefore {
		r.ties[probe] = unanswered
	}
}

// openWildcards has what the wildcards ask for whose messages a later window will show, or none.
type openWildcards map[journal.Channel]bool

func (w openWildcards) add(posted *Shape) {
	w[journal.Channel{Comm: posted.Comm, From: posted.Peer, Tag: posted.Tag}] = true
}

func (w openWildcards) accept(c journal.Channel) bool {
	asks := func(from, tag int32) bool { return w[journal.Channel{Comm: c.Comm, From: from, Tag: tag}] }
	return len(w) > 0 && (asks(journal.PeerAny, c.Tag) || asks(c.From, journal.TagAny) || asks(journal.PeerAny, journal.TagAny))
}

// message returns the shape that names the source and tag of what a receive or probe got, or nil.
// A named receive that was never seen to complete still stands in line.
func (o *Operation) message() *Shape {
	shape := o.Result
	if shape == nil {
		shape = o.Posted
	}
	if shape.Peer < 0 || shape.Tag < 0 || shape.Has(journal.Cancelled|journal.Failed) {
		return nil
	}
	return shape
}

func (h *History) tieProbes(rank int32, receives []completedReceive, probeOf map[int32]int32) {
	r := &h.Ranks[rank]
	for i := range receives {
		receive := &receives[i]
		if matched := receive.probe; matched >= 0 {
			r.ties[receive.operation] = r.ties[matched]
			if r.guessed[matched] {
				r.guessed[receive.operation] = true
			}
			if send := r.Operations[matched].Partner; send != None {
				r.Operations[receive.operation].Partner, h.At(send).Partner = send, Ref{rank, receive.operation}
			}
		} else if probe, found := probeOf[receive.operation]; found {
			receive.probe = probe
		}
	}
}

func (r *RankHistory) numberCollectives() {
	r.collectives = map[CommID][]int32{}
	added := map[CommID]uint64{}
	for index := r.inherited; int(index) < len(r.Operations); index++ {
		operation := &r.Operations[index]
		if !operation.entersCollective() {
			continue
		}
		comm := operation.Posted.Comm
		r.collectives[comm] = append(r.collectives[comm], index)
		if operation.Begin >= r.from {
			added[comm]++
			operation.Clock = r.entered[comm] + added[comm]
		}
	}
}

// Collective returns a rank's part in the n-th collective on a communicator, or None.
func (h *History) Collective(rank int32, comm CommID, n uint64) Ref {
	if rank < 0 {
		return None
	}
	r := &h.Ranks[rank]
	all := r.collectives[comm]
	if len(all) == 0 {
		return None
	}
	number := func(index int32) uint64 { return r.Operations[index].Clock }
	last := uint64(len(all) - 1)
	if back := number(all[last]) - n; back <= last && number(all[last-back]) == n {
		return Ref{rank, all[last-back]}
	}
	// Those that a window carries have gaps between them.
	if i, found := slices.BinarySearchFunc(all, n, func(index int32, n uint64) int { return cmp.Compare(number(index), n) }); found {
		return Ref{rank, all[i]}
	}
	return None
}

// deriveClocks gives messages their Lamport clocks, from point-to-point messages
// alone. A send ticks and then stamps; a completed receive ticks past its message.
func (h *History) deriveClocks() {
	clocks := make([]uint64, len(h.Ranks))
	for rank := range h.Ranks {
		clocks[rank] = h.Ranks[rank].clock
	}
	var walker *Walker
	walker = NewWalkerFrom(h.openings(), h.Lengths(), func(at Place) bool {
		r, clock := &h.Ranks[at.Rank], &clocks[at.Rank]
		mark := r.Timeline[at.Mark]
		switch operation := &r.Operations[mark.Index()]; {
		case !mark.Completes() && operation.Sends():
			*clock++
			operation.Clock = *clock
		case mark.Completes() && operation.Result.Receives():
			if send := operation.Partner; send != None {
				if !walker.WaitFor(at.Rank, h.BeginningOf(send)) {
					return false
				}
				operation.Clock = h.At(send).Clock
			}
			*clock = max(*clock, operation.Clock) + 1
		}
		return true
	})
	walker.Walk() // where threads make messages circular, the rest go without clocks
}

// openings returns the first mark of each rank that is new in this history.
func (h *History) openings() []int32 {
	marks := make([]int32, len(h.Ranks))
	for rank := range h.Ranks {
		marks[rank] = h.Ranks[rank].from
	}
	return marks
}

// Fits reports whether a receive or probe, as it was posted, accepts a send's message.
func (h *History) Fits(receive *Shape, send Ref) bool {
	message := h.At(send).Posted
	return receive.Accepts(message.Comm, send.Rank, message.Tag)
}

func (o *Operation) entersCollective() bool {
	refused := o.Result != nil && o.Result.RefusesCollective()
	return o.Posted.Call.Kind() == mpi.Collective && o.Posted.Opens() && !refused
}
