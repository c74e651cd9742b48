package races

import (
	"errors"
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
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
func (j *Job) Flip(choice Choice, sender int32) (*Plan, error) {
	send, err := j.offered(choice, sender)
	if err != nil {
		return nil, err
	}
	needed := j.NewPast()
	needed.Include(choice.Rank, j.place(choice))
	needed.Include(send.Rank, j.At(send).Begin+1)
	c, err := j.cutFor(choice, send, needed)
	if err != nil {
		c, err = j.cutFor(choice, send, nil)
	}
	if err != nil {
		return nil, err
	}
	return c.plan(choice, send)
}

// offered returns the one message of a sender's that a choice could take, since messages do not overtake.
func (j *Job) offered(choice Choice, sender int32) (session.Ref, error) {
	posted := j.Posted(choice)
	subject := j.Describe(*posted) + at(j.Sites[posted.Site])
	switch {
	case j.carried(choice.Ref):
		return session.None, fmt.Errorf("%s was posted in the part of the journal that its size limit dropped; %s", subject, droppedRemedy)
	case posted.Peer != journal.PeerAny && (choice.Miss == 0 || posted.Peer != sender):
		return session.None, fmt.Errorf("%s is no wildcard: it names its sender, so it can take no other message", subject)
	}
	wildcard := *posted
	wildcard.Peer = journal.PeerAny
	for send := range j.Ranks[choice.Rank].Contest().Waiting(&wildcard, choice.Index) {
		if send.Rank == sender {
			return send, nil
		}
	}
	return session.None, fmt.Errorf("rank %d sends no message that fits %s and that no earlier receive has taken", sender, subject)
}

func (j *Job) cutFor(choice Choice, send session.Ref, needed *session.Past) (*cut, error) {
	c := j.wholeRun()
	if choice.Miss > 0 {
		c.endAt(choice.Rank, j.place(choice))
	} else {
		c.forced = choice.Ref
		c.loosen(choice.Ref)
	}
	c.close(needed)
	message := j.At(send).Posted
	switch which := fmt.Sprintf("rank %d's message (%s%s)", send.Rank, message.Call, at(j.Sites[message.Site])); {
	case !c.has(send):
		return nil, fmt.Errorf("%s is sent only after this receive has had its message, so it cannot be that message", which)
	case c.lengths[choice.Rank] < j.place(choice) || choice.Miss == 0 && !c.has(choice.Ref) || c.looseBefore(choice).disturb(j.Posted(choice), send, message.Tag):
		return nil, fmt.Errorf("%s would go to a receive that was posted earlier and is still waiting", which)
	}
	return c, nil
}

func at(site session.Site) string {
	if site.String() == "" {
		return ""
	}
	return " at " + site.String()
}

// withhold plans a replay in which a choice runs free, and all messages that it could take are sent late.
// A probe that is polled, or a receive that is cancelled, then finds nothing.
func (j *Job) withhold(choice Choice) (*Plan, error) {
	c := j.wholeRun()
	c.loosen(choice.Ref)
	c.close(j.NewPast())
	plan, err := c.plan(Choice{Ref: session.None}, session.None)
	if err != nil {
		return nil, err
	}
	plan.Late = map[int]uint64{}
	for _, send := range append(j.Ranks[choice.Rank].Contest().AppendAlternatives(nil, choice.Index), j.Took(choice)) {
		if send != session.None && send.Rank != choice.Rank {
			plan.Late[int(send.Rank)] = j.callsBefore(send)
		}
	}
	return plan, nil
}

// callsBefore counts the calls that a rank had made before the one that began an operation.
func (j *Job) callsBefore(ref session.Ref) uint64 {
	calls := j.start.Ranks[ref.Rank].Calls
	for _, operation := range j.Ranks[ref.Rank].Operations[len(j.start.Ranks[ref.Rank].Pending) : ref.Index+1] {
		if operation.Posted.Kind == journal.Enter {
			calls++
		}
	}
	return calls - 1
}

// Free plans a replay of all that depends on none of these choices, which run free.
func (j *Job) Free(choices []Choice) (*Plan, error) {
	c := j.wholeRun()
	for _, choice := range choices {
		c.loosen(choice.Ref)
	}
	c.close(j.NewPast())
	return c.plan(Choice{Ref: session.None}, session.None)
}

// plan puts the cut into the terms of the order, where a choice that is not None gets a send.
func (c *cut) plan(choice Choice, send session.Ref) (*Plan, error) {
	recorded, err := store.JobOf(c.Stored).Order()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Cuts: order.Cuts{}, Contested: c.contested(choice, send)}
	for rank := range int32(len(c.Ranks)) {
		threads := c.tally(rank, choice, send)
		if c.start.Ranks[rank].Calls > 0 && len(threads) > 1 {
			return nil, errors.New("the journal of this threaded job has lost its start to its size limit; " + droppedRemedy)
		}
		plan.Cuts[int(rank)] = map[uint32]order.Cut{}
		for thread, tally := range threads {
			if plan.Cuts[int(rank)][thread], err = tally.align(recorded, int(rank), thread, c.start.Ranks[rank].Calls); err != nil {
				return nil, err
			}
		}
	}
	return plan, nil
}

// threadTally counts a thread's part of the journal: as far as it is repeated, and in all.
type threadTally struct {
	kept, all order.Cut
	keeps     bool // the latest call
}

// tally ends no thread's cut on a poll, whose outcome may depend on what comes after the cut.
func (c *cut) tally(rank int32, choice Choice, send session.Ref) map[uint32]*threadTally {
	threads := map[uint32]*threadTally{}
	threadOf := func(posted *session.Shape) *threadTally {
		if threads[posted.Thread] == nil {
			threads[posted.Thread] = &threadTally{all: order.Cut{Matches: map[uint64]order.Choice{}}}
		}
		return threads[posted.Thread]
	}
	for index := int32(len(c.start.Ranks[rank].Pending)); ; index++ {
		ref := session.Ref{Rank: rank, Index: index}
		if ref == choice.Ref && choice.Miss > 0 {
			miss := &c.misses[rank][choice.Miss-1]
			t, match := threadOf(&miss.Shape), c.pin(rank, &miss.Shape, send.Rank, c.At(send).Posted.Tag)
			t.kept, t.keeps = t.all, false
			t.kept.Probe, t.kept.Failures = &match, int64(miss.Failures)
		}
		if int(index) == len(c.Ranks[rank].Operations) {
			return threads
		}
		operation := c.At(ref)
		posted, t := operation.Posted, threadOf(operation.Posted)
		if posted.Kind == journal.Enter {
			polls := posted.Call.Is(mpi.Polls) || posted.Call.Kind() == mpi.WaitsForAny
			t.keeps = c.has(ref) && (!polls || ref == c.forced)
			if t.all.Calls++; posted.Call.Is(mpi.Polls) || polls && operation.Ended > 0 {
				t.all.Polls++
			}
		}
		if takesMessages(posted) {
			if match, changes := c.matchOf(ref, send); changes {
				t.all.Matches[t.all.Postings] = match
			}
			t.all.Postings++
		}
		if t.keeps {
			t.kept = t.all
		}
	}
}

// matchOf returns a receive's entry in the order, unless the recorded one stays.
func (c *cut) matchOf(ref, send session.Ref) (order.Choice, bool) {
	switch operation := c.At(ref); {
	case ref == c.forced:
		return c.pin(ref.Rank, operation.Posted, send.Rank, c.At(send).Posted.Tag), true
	case !c.has(ref) && operation.Posted.Kind == journal.Enter:
	case !c.has(ref) || c.loose[ref]:
		return order.Choice{A: order.AsPosted, B: order.AsPosted}, true
	case operation.End < 0 && matched(operation): // it may only have been inferred
		return c.pin(ref.Rank, operation.Posted, operation.Result.Peer, operation.Result.Tag), true
	}
	return order.Choice{}, false
}

func (c *cut) pin(rank int32, posted *session.Shape, sender, tag int32) order.Choice {
	if comm := c.Comms[posted.Comm]; comm != nil {
		sender = int32(slices.Index(comm.PeersOf(rank), sender))
	}
	return order.Choice{A: sender, B: tag}
}

// align adds what the thread did before the journal's start. The order is never cut, so that is what it has beyond the journal.
func (t *threadTally) align(recorded *order.Reader, rank int, thread uint32, callsBefore uint64) (order.Cut, error) {
	var postings, polls uint64
	err := recorded.Each(rank, thread, order.Matches, func(matches []order.Choice) { postings += uint64(len(matches)) })
	if err == nil && (postings < t.all.Postings || callsBefore == 0 && postings != t.all.Postings) {
		err = fmt.Errorf("the order and the journal of rank %d do not have the same receives; either the job still runs, or it uses partitioned requests", rank)
	}
	if err != nil || callsBefore == 0 {
		return t.kept, err
	}
	err = recorded.Each(rank, thread, order.Polls, func(entries []order.Choice) {
		for _, entry := range entries {
			if entry.EndsPoll() {
				polls++
			}
		}
	})
	cut, postingsBefore := t.kept, postings-t.all.Postings
	cut.Calls, cut.Polls, cut.Postings = cut.Calls+callsBefore, cut.Polls+polls-t.all.Polls, cut.Postings+postingsBefore
	cut.Matches = map[uint64]order.Choice{}
	for place, match := range t.kept.Matches {
		cut.Matches[place+postingsBefore] = match
	}
	return cut, err
}
