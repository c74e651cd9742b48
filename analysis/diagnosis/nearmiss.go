package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/session"
)

// flaw is the one thing that keeps a message from a receive, the likeliest mistake first.
type flaw uint8

const (
	otherTag flaw = iota
	otherComm
	otherReceiver
	otherSender
)

// miss is an unreceived message that nearly matches a receive.
type miss struct {
	receive *need
	message *queue
	flaw    flaw
	// innocent is true if the message may well be meant for a later receive.
	innocent bool
}

// nearMisses returns the best for each of the needs that has one, the most telling first.
func (j *job) nearMisses(needs []*need) (misses []miss) {
	// Each receive looks at all the mail of two ranks, which for a hub with many receives is quadratic.
	budget := 1 << 22
	for _, n := range withReason(needs, noMessage) {
		if budget -= len(j.mail.to[n.wait.rank]) + len(j.mail.from[int(n.operation.Peer)]); budget < 0 {
			break
		}
		if found := j.missesOf(n); len(found) > 0 {
			misses = append(misses, slices.MinFunc(found, moreTelling))
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Or(trueFirst(b.innocent, a.innocent), cmp.Compare(a.flaw, b.flaw)) })
	return misses
}

func moreTelling(a, b miss) int {
	return cmp.Or(trueFirst(b.innocent, a.innocent), cmp.Compare(a.flaw, b.flaw), cmp.Compare(b.message.Last.Time, a.message.Last.Time))
}

func (j *job) missesOf(n *need) (misses []miss) {
	receive := n.operation
	fitsTag := func(q *queue) bool { return receive.Tag == journal.TagAny || receive.Tag == q.Tag }
	var strangers []*queue
	for _, q := range where(j.mail.to[n.wait.rank], (*queue).unreceived) {
		sender, comm, tag := receive.Peer == journal.PeerAny || receive.Peer == q.From, receive.Comm == q.Comm, fitsTag(q)
		switch {
		case sender && comm && !tag:
			misses = append(misses, miss{n, q, otherTag, false})
		case sender && !comm && tag:
			misses = append(misses, miss{n, q, otherComm, false})
		case !sender && comm && tag:
			strangers = append(strangers, q)
		}
	}
	// A loop over senders leaves the messages of the later ones waiting.
	inLoop := len(strangers) > 1 || slices.ContainsFunc(j.ranks[n.wait.rank].Recent, func(call session.Event) bool {
		return call.Site == receive.Site && call.Peer >= 0 && call.Peer != receive.Peer
	})
	for _, q := range strangers {
		misses = append(misses, miss{n, q, otherSender, inLoop})
	}
	for _, q := range j.mail.from[int(receive.Peer)] {
		if q.unreceived() && int(q.To) != n.wait.rank && q.Comm == receive.Comm && fitsTag(q) {
			receiver := j.ranks[q.To]
			mayYetReceive := receiver.posture == outside || len(withReason(j.needsOf(receiver.alone.ranks), noMessage)) > 0
			misses = append(misses, miss{n, q, otherReceiver, mayYetReceive})
		}
	}
	return misses
}

// convincing reports whether the misses explain the needs better than the waiting itself does.
// Another sender or receiver is common in correct programs, so it must explain every receive.
func convincing(misses []miss, needs []*need) bool {
	if len(misses) == 0 {
		return false
	}
	return misses[0].flaw <= otherComm || !misses[len(misses)-1].innocent && len(misses) == len(withReason(needs, noMessage))
}

func (j *job) messageMismatch(misses []miss) *draft {
	best := misses[0]
	alike := where(misses, func(m miss) bool { return m.flaw == best.flaw })
	receivers := ranksOf(alike, func(m miss) int { return m.receive.wait.rank })
	senders := ranksOf(alike, func(m miss) int { return int(m.message.From) })
	d := j.newDraft(KindMessageMismatch, receivers.Union(senders))
	d.say("%s, but %s.", j.clause(party{best.receive}), j.describeMiss(best))
	if others := receivers.Minus(rankset.Of(best.receive.wait.rank)); !others.Empty() {
		d.say("It is the same for %s.", others.Phrase())
	}
	d.place(j.site(best.receive.operation.Site), receivers)
	d.place(j.site(best.message.Last.Site), senders)
	d.told = receivers
	return d
}

func (j *job) describeMiss(m miss) string {
	q := m.message
	sent := fmt.Sprintf("the unreceived message that rank %d sent with %s", q.From, j.callAt(q.Last.Shape))
	switch m.flaw {
	case otherTag:
		return fmt.Sprintf("%s has tag %d", sent, q.Tag)
	case otherComm:
		return fmt.Sprintf("%s is on %s, not on %s", sent, j.Definitions.CommName(q.Comm), j.Definitions.CommName(m.receive.operation.Comm))
	case otherReceiver:
		return fmt.Sprintf("%s went to rank %d", sent, q.To)
	}
	return fmt.Sprintf("the message with that tag comes from rank %d, sent with %s", q.From, j.callAt(q.Last.Shape))
}

// addMisses adds those that the summary does not name.
func (d *draft) addMisses(misses []miss) {
	if d.Kind == KindMessageMismatch {
		misses = misses[1:]
	}
	for _, m := range first(misses, mostLines) {
		d.guess("Nearly a match for %s on rank %d: %s.", d.job.callAt(m.receive.operation.Shape), m.receive.wait.rank, d.job.describeMiss(m))
		d.place(d.job.site(m.message.Last.Site), d.job.setOf(m.message.From))
	}
}
