package history

import (
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// A message's identity is its channel and its place among that channel's
// sends: MPI gives them to the channel's receives in posting order.

// queue is the sends of one channel.
type queue struct {
	sends []int32
	next  int64 // the place of the next to be taken; negative while messages from before the journal remain
	probe int32 // the probe that has seen that one, or -1
}

func (h *History) queues() map[journal.Channel]*queue {
	queues := map[journal.Channel]*queue{}
	for _, backlog := range h.start.Channels {
		queues[backlog.Channel] = &queue{next: -backlog.Count, probe: -1}
	}
	for rank := range h.Ranks {
		operations := h.Ranks[rank].Operations
		// Those that were pending at the journal's start are counted in its backlog.
		for index := len(h.start.Ranks[rank].Pending); index < len(operations); index++ {
			if send := &operations[index]; send.Sends() {
				q := queueOf(queues, journal.Channel{Comm: send.Posted.Comm, From: int32(rank), To: send.Posted.Peer, Tag: send.Posted.Tag})
				q.sends = append(q.sends, int32(index))
			}
		}
	}
	return queues
}

func queueOf(queues map[journal.Channel]*queue, channel journal.Channel) *queue {
	q := queues[channel]
	if q == nil {
		q = &queue{probe: -1}
		queues[channel] = q
	}
	return q
}

func (h *History) match() {
	queues := h.queues()
	for rank := range h.Ranks {
		r := &h.Ranks[rank]
		probeOf := map[int32]int32{}
		r.claims = map[Ref]int32{}
		for _, index := range r.takers {
			taker := &r.Operations[index]
			message := taker.message()
			if message == nil {
				continue
			}
			q := queueOf(queues, journal.Channel{Comm: taker.Posted.Comm, From: message.Peer, To: int32(rank), Tag: message.Tag})
			if q.next >= 0 && q.next < int64(len(q.sends)) {
				if send := (Ref{message.Peer, q.sends[q.next]}); taker.Result != nil {
					taker.Partner = send
				} else {
					r.claims[send] = index
				}
			}
			if taker.Posted.Call.Kind() == mpi.Probe {
				// Of several probes that saw one message, a wildcard is the one that chose it.
				if q.probe < 0 || !r.Operations[q.probe].Posted.Has(journal.Wildcard) {
					q.probe = index
				}
				continue
			}
			if taker.Partner != None {
				h.At(taker.Partner).Partner = Ref{int32(rank), index}
			}
			if q.probe >= 0 {
				probeOf[index] = q.probe
			}
			q.next, q.probe = q.next+1, -1
		}
		h.tieProbes(int32(rank), probeOf)
	}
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

func (h *History) tieProbes(rank int32, probeOf map[int32]int32) {
	r := &h.Ranks[rank]
	for i := range r.receives {
		receive := &r.receives[i]
		if matched := receive.probe; matched >= 0 {
			if send := r.Operations[matched].Partner; send != None {
				r.Operations[receive.operation].Partner, h.At(send).Partner = send, Ref{rank, receive.operation}
			}
		} else if probe, found := probeOf[receive.operation]; found {
			receive.probe = probe
		}
	}
}

func (h *History) numberCollectives() {
	earlier := map[CommID]map[int32]uint64{}
	for _, series := range h.start.Collectives {
		earlier[series.Comm] = series.Entered
	}
	for rank := range h.Ranks {
		r := &h.Ranks[rank]
		r.collectives = map[CommID][]int32{}
		for index := len(h.start.Ranks[rank].Pending); index < len(r.Operations); index++ {
			if operation := &r.Operations[index]; operation.entersCollective() {
				comm := operation.Posted.Comm
				r.collectives[comm] = append(r.collectives[comm], int32(index))
				operation.Clock = earlier[comm][int32(rank)] + uint64(len(r.collectives[comm]))
			}
		}
	}
}

// Collective returns a rank's part in the n-th collective on a communicator, or None.
func (h *History) Collective(rank int32, comm CommID, n uint64) Ref {
	if rank < 0 {
		return None
	}
	r := &h.Ranks[rank]
	if all := r.collectives[comm]; len(all) > 0 {
		if i := n - r.Operations[all[0]].Clock; i < uint64(len(all)) {
			return Ref{rank, all[i]}
		}
	}
	return None
}

// deriveClocks gives messages their Lamport clocks, from point-to-point messages
// alone. A send ticks and then stamps; a completed receive ticks past its message.
func (h *History) deriveClocks() {
	clocks := make([]uint64, len(h.Ranks))
	var walker *Walker
	walker = NewWalker(h.Lengths(), func(at Place) bool {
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

// Fits reports whether a receive or probe, as it was posted, accepts a send's message.
func (h *History) Fits(receive *Shape, send Ref) bool {
	message := h.At(send).Posted
	return receive.Accepts(message.Comm, send.Rank, message.Tag)
}

func (o *Operation) entersCollective() bool {
	refused := o.Result != nil && o.Result.RefusesCollective()
	return o.Posted.Call.Kind() == mpi.Collective && o.Posted.Opens() && !refused
}
