package simulate

import (
	"slices"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

type envelope struct {
	comm        int32
	source, tag int64
}

func (e envelope) open() bool { return e.source == journal.PeerAny || e.tag == journal.TagAny }

func (e envelope) admits(message envelope) bool {
	return e.comm == message.comm && (e.source == journal.PeerAny || e.source == message.source) && (e.tag == journal.TagAny || e.tag == message.tag)
}

// half is a send or a receive that waits for the other.
type half struct {
	operation
	envelope
	step    *trace.Step
	bytes   int64
	since   float64
	arrival int // orders the halves of one mailbox
}

type mailbox struct {
	unexpected, posted map[envelope][]*half
	wildcards          []*half
	arrivals           int
}

func newMailbox() mailbox {
	return mailbox{unexpected: map[envelope][]*half{}, posted: map[envelope][]*half{}}
}

func dropFirst(queues map[envelope][]*half, e envelope) {
	if queues[e] = queues[e][1:]; len(queues[e]) == 0 {
		delete(queues, e)
	}
}

func (s *simulation) send(r *rank, call *trace.Call) *operation {
	if call.Is[trace.Peer] < 0 {
		return &operation{done: true}
	}
	box := &s.ranks[call.Is[trace.Peer]].mailbox
	box.arrivals++
	send := &half{envelope: envelope{call.Comm, int64(r.number), call.Is[trace.Tag]}, step: call.Step, bytes: call.Is[trace.Bytes], since: r.clock, arrival: box.arrivals}
	send.done = !call.Call.Is(mpi.Synchronous) && (!s.Unbuffered || call.Call.Is(mpi.Buffered))
	if receive := box.takeReceive(send.envelope); receive == nil || !s.deliver(send, receive) {
		box.unexpected[send.envelope] = append(box.unexpected[send.envelope], send)
	}
	return &send.operation
}

func (m *mailbox) takeReceive(message envelope) (receive *half) {
	named, wildcard := m.posted[message], slices.IndexFunc(m.wildcards, func(h *half) bool { return h.admits(message) })
	if wildcard >= 0 && (len(named) == 0 || m.wildcards[wildcard].arrival < named[0].arrival) {
		receive = m.wildcards[wildcard]
		m.wildcards = trace.Take(m.wildcards, wildcard)
	} else if len(named) > 0 {
		receive = named[0]
		dropFirst(m.posted, message)
	}
	return receive
}

func (s *simulation) receive(r *rank, call *trace.Call) *operation {
	r.arrivals++
	receive := &half{envelope: envelope{call.Comm, call.Is[trace.Source], call.Is[trace.SourceTag]}, step: call.Step, bytes: call.Is[trace.Room], since: r.clock, arrival: r.arrivals}
	if receive.source < journal.PeerAny {
		return &operation{done: true}
	}
	if s.OpenWildcards && call.Has(trace.AnySource) {
		receive.source = journal.PeerAny
	}
	if s.OpenWildcards && call.Has(trace.AnyTag) {
		receive.tag = journal.TagAny
	}
	switch send := r.firstFor(receive.envelope); {
	case send != nil:
		if s.deliver(send, receive) {
			dropFirst(r.unexpected, send.envelope)
		}
	case receive.open():
		r.wildcards = append(r.wildcards, receive)
	default:
		r.posted[receive.envelope] = append(r.posted[receive.envelope], receive)
	}
	return &receive.operation
}

func (m *mailbox) firstFor(receive envelope) (first *half) {
	if sends := m.unexpected[receive]; len(sends) > 0 {
		return sends[0]
	}
	if receive.open() {
		for message, sends := range m.unexpected {
			if receive.admits(message) && (first == nil || sends[0].arrival < first.arrival) {
				first = sends[0]
			}
		}
	}
	return first
}

// deliver reports whether the message was taken, which a probe does not do.
func (s *simulation) deliver(send, receive *half) bool {
	at := max(send.since, receive.since)
	if s.complete(&receive.operation, at); receive.step.Call.Kind() == mpi.Probe {
		return false
	}
	if s.complete(&send.operation, at); receive.step.Receives() && send.bytes > receive.bytes {
		s.Truncated, s.Offender = s.Truncated+1, send.step.Name()
	}
	return true
}
