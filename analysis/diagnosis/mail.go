package diagnosis

import (
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// mail is the messages that no receive is known to have taken, matched to the pending receives as MPI would.
type mail struct {
	queues   []*queue
	from, to map[int][]*queue
	// fitting has each queue under its own channel, and under that with a wildcard for sender, tag or both.
	fitting   map[journal.Channel][]*queue
	served    map[operationID]*queue   // the pending receives that have a message, or may have one
	ambiguous map[journal.Channel]bool // the wildcards that several queues fit
}

type operationID struct {
	rank   int
	number uint64
}

// queue is the backlog of one channel.
type queue struct {
	journal.Backlog
	left      int64 // the messages that no pending receive is sure to take
	contested bool  // a pending wildcard takes a message of this queue or of another
	draining  bool  // some receive has a message of the channel and has not completed
}

func (q *queue) unreceived() bool { return q.left > 0 && !q.contested }

func channelOfReceive(rank int, receive session.Event) journal.Channel {
	return journal.Channel{Comm: receive.Comm, From: receive.Peer, To: int32(rank), Tag: receive.Tag}
}

func (j *job) matchMessages() {
	m := mail{
		ambiguous: map[journal.Channel]bool{}, from: map[int][]*queue{}, to: map[int][]*queue{},
		fitting: map[journal.Channel][]*queue{}, served: map[operationID]*queue{},
	}
	for _, backlog := range j.Moment.State.Channels {
		if backlog.Count <= 0 || j.rank(int(backlog.From)) == nil || j.rank(int(backlog.To)) == nil {
			continue
		}
		q := &queue{Backlog: backlog, left: backlog.Count}
		m.queues = append(m.queues, q)
		m.from[int(q.From)], m.to[int(q.To)] = append(m.from[int(q.From)], q), append(m.to[int(q.To)], q)
		for _, from := range []int32{q.From, journal.PeerAny} {
			for _, tag := range []int32{q.Tag, journal.TagAny} {
				pattern := journal.Channel{Comm: q.Comm, From: from, To: q.To, Tag: tag}
				m.fitting[pattern] = append(m.fitting[pattern], q)
			}
		}
	}
	for _, r := range j.ranks {
		for _, operation := range r.Pending {
			if kind := operation.Call.Kind(); kind == mpi.Receive || kind == mpi.MatchedProbe || kind == mpi.MatchedReceive {
				m.serve(r.number, operation)
			}
		}
	}
	j.mail = m
}

func (m mail) serve(rank int, receive session.Event) {
	pattern := channelOfReceive(rank, receive)
	if receive.Has(journal.Takes) || receive.Call.Kind() == mpi.MatchedReceive {
		if q := m.queue(pattern); q != nil {
			q.draining = true
		}
		return
	}
	q := m.firstFitting(pattern)
	if q == nil {
		return
	}
	m.served[operationID{rank, receive.Operation}], q.draining = q, true
	candidates := m.fitting[pattern]
	if len(candidates) == 1 {
		q.left--
	} else if !m.ambiguous[pattern] {
		m.ambiguous[pattern] = true
		for _, candidate := range candidates {
			candidate.contested = true
		}
	}
}

// firstFitting returns a queue with a message left for a receive or probe, or nil.
func (m mail) firstFitting(pattern journal.Channel) *queue {
	for _, q := range m.fitting[pattern] {
		if q.left > 0 {
			return q
		}
	}
	return nil
}

func (m mail) queue(channel journal.Channel) *queue {
	if queues := m.fitting[channel]; len(queues) > 0 {
		return queues[0]
	}
	return nil
}

// hasMessage reports whether a receive or probe has been sent what it asks for.
func (m mail) hasMessage(rank int, receive session.Event) bool {
	if receive.Call.Kind() == mpi.Probe || receive.Call.Is(mpi.Polls) {
		return m.firstFitting(channelOfReceive(rank, receive)) != nil
	}
	return receive.Has(journal.Takes) || receive.Call.Kind() == mpi.MatchedReceive || m.served[operationID{rank, receive.Operation}] != nil
}

// lacksReceive reports whether no receive is posted for a send, and whether that is beyond doubt.
func (m mail) lacksReceive(rank int, send session.Event) (lacks, surely bool) {
	q := m.queue(journal.Channel{Comm: send.Comm, From: int32(rank), To: send.Peer, Tag: send.Tag})
	if q == nil || !q.unreceived() {
		return false, false
	}
	// Receives take a channel's messages in order, so the one that is under way may be for an earlier send.
	return true, !q.draining || q.Last.Operation == send.Operation
}
