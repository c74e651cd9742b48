package races

import (
	"errors"
	"fmt"

	"unhang/internal/journal"
	"unhang/internal/order"
	"unhang/internal/store"
	"unhang/session"
)

// Plan says how much of a job to replay, and which matches to change.
type Plan struct {
	Cuts order.Cuts
	// Late has, by rank, how many calls it makes before it is to be held up.
	Late map[int]uint64
	// Contested is nil unless a thread may take a message that is meant for another. The replay may then hang with a starved wildcard.
	Contested error
}

// Flip plans a replay of all that does not depend on a choice, in which that takes a sender's message.
// With the sender that it had, only what depends on it runs free. The error says why no replay can get there.
func (j *Job) Flip(c Choice, sender int32) (*Plan, error) {
	w, chosen, err := j.locate(c)
	if err != nil {
		return nil, err
	}
	return w.flip(chosen, sender)
}

func (w *window) flip(chosen choice, sender int32) (*Plan, error) {
	send, err := w.offered(chosen, sender)
	if err != nil {
		return nil, err
	}
	needed := w.NewPast()
	needed.Include(chosen.Rank, w.place(chosen))
	needed.Include(send.Rank, w.At(send).Begin+1)
	c, err := w.cutFor(chosen, send, needed)
	if err != nil {
		c, err = w.cutFor(chosen, send, nil)
	}
	if err != nil {
		return nil, err
	}
	return c.plan(chosen, send)
}

// offered returns the one message of a sender's that a choice could take, since messages do not overtake.
func (w *window) offered(chosen choice, sender int32) (session.Ref, error) {
	posted := w.posted(chosen)
	subject := w.Describe(*posted) + w.Sites[posted.Site].At()
	switch {
	case chosen.miss == 0 && w.Inherited(chosen.Ref):
		return session.None, fmt.Errorf("%s was posted in the part of the journal that its size limit dropped; %s", subject, droppedRemedy)
	case posted.Peer != journal.PeerAny && (chosen.miss == 0 || posted.Peer != sender):
		return session.None, fmt.Errorf("%s is no wildcard: it names its sender, so it can take no other message", subject)
	}
	wildcard := *posted
	wildcard.Peer = journal.PeerAny
	for send := range w.Ranks[chosen.Rank].Contest().Waiting(&wildcard, chosen.Index) {
		if send.Rank == sender && w.isOnOffer(send, chosen) {
			return send, nil
		}
	}
	if !w.Last {
		return session.None, fmt.Errorf("in the part of the journal around %s, rank %d sends no message that fits it and that no earlier receive has taken", subject, sender)
	}
	return session.None, fmt.Errorf("rank %d sends no message that fits %s and that no earlier receive has taken", sender, subject)
}

func (w *window) cutFor(chosen choice, send session.Ref, needed *session.Past) (*cut, error) {
	c := w.wholeRun()
	if chosen.miss > 0 {
		c.endAt(chosen.Rank, w.place(chosen))
	} else {
		c.forced = chosen.Ref
		c.loosen(chosen.Ref)
	}
	c.close(needed)
	message := w.At(send).Posted
	switch which := fmt.Sprintf("rank %d's message (%s%s)", send.Rank, message.Name(), w.Sites[message.Site].At()); {
	case !c.has(send):
		return nil, fmt.Errorf("%s is sent only after this receive has had its message, so it cannot be that message", which)
	case c.lengths[chosen.Rank] < w.place(chosen) || chosen.miss == 0 && !c.has(chosen.Ref) || c.looseBefore(chosen).disturb(w.posted(chosen), send, message.Tag):
		return nil, fmt.Errorf("%s would go to a receive that was posted earlier and is still waiting", which)
	}
	return c, nil
}

// withhold plans a replay in which a choice runs free, and all messages that it could take are sent late.
// A probe that is polled, or a receive that is cancelled, then finds nothing.
func (w *window) withhold(chosen choice) (*Plan, error) {
	c := w.wholeRun()
	c.loosen(chosen.Ref)
	c.close(w.NewPast())
	plan, err := c.plan(noChoice, session.None)
	if err != nil {
		return nil, err
	}
	plan.Late = map[int]uint64{}
	for _, send := range append(w.appendAlternatives(nil, w.Ranks[chosen.Rank].Contest(), chosen), w.took(chosen)) {
		if send == session.None || send.Rank == chosen.Rank {
			continue
		}
		if plan.Late[int(send.Rank)], err = w.job.callsBefore(w.send(send)); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// callsBefore counts the calls that a rank had made before the one that began a send.
func (j *Job) callsBefore(send Send) (uint64, error) {
	calls := j.start.Ranks[send.Rank].Calls
	for event, err := range j.Stored.Events(int(send.Rank)) {
		if err != nil {
			return 0, err
		}
		if event.Operation > send.Operation {
			break
		}
		if event.Kind == journal.Enter {
			calls++
		}
	}
	return calls - 1, nil
}

// plan puts the cut into the terms of the order, where a choice that is not None gets a send.
func (c *cut) plan(chosen choice, send session.Ref) (*Plan, error) {
	recorded, err := store.JobOf(c.job.Stored).Order()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Cuts: order.Cuts{}, Contested: c.contested(chosen, send)}
	for rank := range int32(len(c.Ranks)) {
		threads, err := c.tally(rank, chosen, send)
		if err != nil {
			return nil, err
		}
		callsBefore := c.job.start.Ranks[rank].Calls
		if callsBefore > 0 && len(threads) > 1 {
			return nil, errors.New("the journal of this threaded job has lost its start to its size limit; " + droppedRemedy)
		}
		plan.Cuts[int(rank)] = map[uint32]order.Cut{}
		for thread, tally := range threads {
			if plan.Cuts[int(rank)][thread], err = tally.align(recorded, int(rank), thread, callsBefore); err != nil {
				return nil, err
			}
		}
	}
	return plan, nil
}
