package diagnosis

import (
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// wait is a call that a thread is in or keeps repeating.
type wait struct {
	journal.Wait
	rank  int
	needs []*need // never empty
}

// anyIsEnough reports whether one need that is met ends the wait; if not, it takes all.
func (w *wait) anyIsEnough() bool { return w.Call.Kind() == mpi.WaitsForAny }

// group is ranks of which all, or any one, must act. All that wait alike share
// one, so that a collective or a wildcard costs one edge per rank.
type group struct {
	ranks rankset.Set
	any   bool
}

// reason says why an operation has not completed.
type reason uint8

const (
	unexplained  reason = iota // it needs no other rank of the job, or which one is not known
	underWay                   // it has all that it needs, and is up to the library
	noMessage                  // nothing was sent that the receive or probe could take
	noReceive                  // nothing is posted that could take the send
	notEntered                 // members have not entered the collective
	disagreement               // members entered it differently
	lockHeld                   // other ranks hold the lock
	noPartner                  // some rank has not done its part, and which one is not recorded
)

// need is one operation that a wait lacks.
type need struct {
	wait      *wait
	operation session.Event
	reason    reason
	// likely is who has to act, as far as one can tell. Without certain acting, the
	// operation can never complete. Nil means that it may complete by itself.
	likely, certain *group
	round           *round   // of a collective
	holders         *holders // of a lock
}

// vague reports whether the need singles out no rank.
func (n *need) vague() bool { return n.likely == nil || n.likely.any }

func (j *job) addWaits(r *rank) {
	for _, thread := range r.Threads {
		for _, found := range r.Waits(thread) {
			if found.Polling && !j.stillPolls(r, thread) {
				continue
			}
			w := &wait{Wait: found, rank: r.number}
			operations := found.For
			if len(operations) == 0 {
				operations = []session.Event{found.Event}
			}
			for _, operation := range operations {
				n := &need{wait: w, operation: operation}
				if len(found.For) > 0 || operation.Call.Kind() == mpi.Synchronize {
					j.explain(n)
				}
				w.needs = append(w.needs, n)
			}
			r.waits = append(r.waits, w)
		}
	}
}

// stillPolls tells a polling loop from a rank that polled and then went on to other work.
func (j *job) stillPolls(r *rank, thread journal.Activity) bool {
	const longestWork, longestNap = 1500 * time.Millisecond, 10 * time.Second
	pause := j.since(thread.PolledAt)
	return pause < longestWork || pause < longestNap && r.activity().doing == sleeping
}

func (j *job) explain(n *need) {
	switch n.operation.Call.Kind() {
	case mpi.Receive, mpi.Probe, mpi.MatchedProbe, mpi.MatchedReceive:
		j.explainReceive(n)
	case mpi.Send:
		j.explainSend(n)
	case mpi.Collective:
		j.explainCollective(n)
	case mpi.Lock, mpi.Unlock, mpi.OneSided, mpi.Synchronize:
		j.explainOneSided(n)
	}
}

func (j *job) explainReceive(n *need) {
	receive, senders := n.operation, (*group)(nil)
	if j.mail.hasMessage(n.wait.rank, receive) {
		n.reason = underWay
		return
	}
	if sender := j.rank(int(receive.Peer)); sender != nil {
		senders = sender.alone
	} else if c := j.comm(receive.Comm); c != nil && receive.Peer == journal.PeerAny {
		senders = c.anyPeerOf(n.wait.rank)
	}
	if senders != nil {
		n.reason, n.likely, n.certain = noMessage, senders, senders
	}
}

func (j *job) explainSend(n *need) {
	send, receiver := n.operation, j.rank(int(n.operation.Peer))
	if receiver == nil {
		return
	}
	lacks, surely := j.mail.lacksReceive(n.wait.rank, send)
	if !lacks || send.Call.Is(mpi.Buffered) {
		n.reason = underWay
		return
	}
	n.reason, n.likely = noReceive, receiver.alone
	switch buffering := send.Call.Buffering(send.Bytes); {
	case !surely:
	case buffering == mpi.NeverBuffered, receiver.number == n.wait.rank:
		n.certain = receiver.alone
	case buffering == mpi.MaybeBuffered:
		n.certain = j.holdersOfRoom(n.wait.rank)
	}
}

// absentPartners returns the ranks that an operation under way is exchanged with and that are
// not in MPI, or nil. Most libraries move data only while both sides are in some call.
func (j *job) absentPartners(n *need) *group {
	if n.round != nil {
		return n.round.absent()
	}
	peer := n.operation.Peer
	if q := j.mail.served[operationID{n.wait.rank, n.operation.Operation}]; q != nil {
		peer = q.From
	}
	if partner := j.rank(int(peer)); partner != nil && partner.isAbsent() {
		return partner.alone
	}
	return nil
}

func (r *rank) isAbsent() bool { return r.posture == outside || r.posture == dead }

func (j *job) needsOf(ranks rankset.Set) (needs []*need) {
	for number := range ranks.All() {
		for _, w := range j.ranks[number].waits {
			needs = append(needs, w.needs...)
		}
	}
	return needs
}

// tellingNeeds leaves out what says little beside a rank's other needs, such as a listener's wildcard.
func (j *job) tellingNeeds(ranks rankset.Set) (needs []*need) {
	for number := range ranks.All() {
		if waits := j.ranks[number].waits; len(waits) == 1 && len(waits[0].needs) == 1 {
			needs = append(needs, waits[0].needs[0])
			continue
		}
		all := j.needsOf(rankset.Of(number))
		telling := where(all, not((*need).vague))
		if len(telling) == 0 {
			telling = where(all, func(n *need) bool { return n.likely != nil })
		}
		if len(telling) == 0 {
			telling = all
		}
		needs = append(needs, telling...)
	}
	return needs
}

// needsOn returns those of the needs that some of the ranks would have to meet.
func needsOn(needs []*need, ranks rankset.Set) []*need {
	touches := map[*group]bool{nil: false}
	return where(needs, func(n *need) bool {
		if _, known := touches[n.likely]; !known {
			touches[n.likely] = !n.likely.ranks.Intersect(ranks).Empty()
		}
		return touches[n.likely]
	})
}

func withReason(needs []*need, why reason) []*need {
	return where(needs, func(n *need) bool { return n.reason == why })
}

func waitersOf(needs []*need) rankset.Set {
	return ranksOf(needs, func(n *need) int { return n.wait.rank })
}

func awaitedBy(needs []*need) rankset.Set {
	seen := map[*group]bool{nil: true}
	var sets []rankset.Set
	for _, n := range needs {
		if !seen[n.likely] {
			seen[n.likely], sets = true, append(sets, n.likely.ranks)
		}
	}
	return rankset.Set{}.Union(sets...)
}
