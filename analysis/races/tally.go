package races

import (
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
	"unhang/internal/record"
	"unhang/session"
)

// threadTally counts a thread's part of the journal: as far as it is repeated, and in all.
type threadTally struct {
	kept, all   order.Cut
	keeps       bool // the latest call
	waitsForAny bool // the latest call does, and has not returned
}

type threadTallies map[uint32]*threadTally

func (threads threadTallies) of(thread uint32) *threadTally {
	if threads[thread] == nil {
		threads[thread] = &threadTally{all: order.Cut{Matches: map[uint64]order.Choice{}}}
	}
	return threads[thread]
}

// tally goes through all of a rank's events, of which the window has only some.
func (c *cut) tally(rank int32, chosen choice, send session.Ref) (threadTallies, error) {
	threads := threadTallies{}
	var miss *record.Miss
	if chosen.Rank == rank && chosen.miss > 0 {
		miss = &c.job.misses[rank][chosen.miss-1]
	}
	endWithMiss := func() {
		t := threads.of(miss.Thread)
		t.kept, t.keeps = t.all, false
		t.kept.Probe = new(c.pin(rank, &miss.Shape, send.Rank, c.At(send).Posted.Tag))
		t.kept.Failures = int64(miss.Failures)
		miss = nil
	}
	for event, err := range c.job.Stored.Events(int(rank)) {
		if err != nil {
			return nil, err
		}
		if miss != nil && event.Operation > miss.Operations {
			endWithMiss()
		}
		if event.Begins() {
			c.count(threads.of(event.Thread), rank, &event, send)
		} else if t := threads[event.Thread]; t != nil && t.waitsForAny && event.Has(journal.Returns) {
			t.waitsForAny = false
			t.all.Polls++
		}
	}
	if miss != nil {
		endWithMiss()
	}
	return threads, nil
}

// count ends no thread's cut on a poll, whose outcome may depend on what comes after the cut.
func (c *cut) count(t *threadTally, rank int32, event *session.Event, send session.Ref) {
	ref := c.Numbered(rank, event.Operation)
	repeated := event.Operation <= c.begun[rank]
	if ref != session.None {
		repeated = c.has(ref)
	}
	if event.Kind == journal.Enter {
		polls, waitsForAny := event.Call.Is(mpi.Polls), event.Call.Kind() == mpi.WaitsForAny
		t.keeps = repeated && (!polls && !waitsForAny || ref != session.None && ref == c.forced)
		t.waitsForAny = waitsForAny && !polls
		t.all.Calls++
		if polls {
			t.all.Polls++
		}
	}
	if takesMessages(&event.Shape) {
		if match, changes := c.matchOf(ref, repeated, send); changes && (repeated || t.keeps) {
			t.all.Matches[t.all.Postings] = match
		}
		t.all.Postings++
	}
	if t.keeps {
		t.kept = t.all
	}
}

// matchOf returns a receive's entry in the order, unless the recorded one stays. It is None if the window lacks it.
func (c *cut) matchOf(ref session.Ref, repeated bool, send session.Ref) (order.Choice, bool) {
	if !repeated || c.loose[ref] && ref != c.forced {
		return order.Choice{A: order.AsPosted, B: order.AsPosted}, true
	}
	if ref == session.None {
		return order.Choice{}, false
	}
	switch operation := c.At(ref); {
	case ref == c.forced:
		return c.pin(ref.Rank, operation.Posted, send.Rank, c.At(send).Posted.Tag), true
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
