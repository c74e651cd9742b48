package stepping

import (
	"cmp"
	"errors"
	"fmt"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/words"
	"unhang/session"
)

// ErrNoCallThere is the cause for a breakpoint at whose site no rank calls MPI.
var ErrNoCallThere = errors.New("the record has no MPI call")

// CheckRanks says if a breakpoint names a rank that a job of this size lacks.
func (b Breakpoint) CheckRanks(size int) error {
	if beyond := b.Ranks.Union(b.Senders).Minus(rankset.Range(0, size-1)); !beyond.Empty() {
		return checkRank(size, beyond.First())
	}
	return nil
}

// Checked returns a breakpoint as it is to be set, or the cause for which it can never fire. It may search the whole journal.
// A site at which no receive completes, and from which none is sent, stands for the calls there.
func (b Breakpoint) Checked(job *session.Job) (Breakpoint, error) {
	if err := b.CheckRanks(job.Ranks); err != nil {
		return b, err
	}
	r, err := OpenRecord(job)
	if err != nil {
		return b, fmt.Errorf("breakpoints are found in the journal, and %w", err)
	}
	definitions, _ := r.job.Definitions() // OpenRecord has read them
	c := breakpointCheck{r, newSiteMatcher(definitions.Sites)}
	b, err = c.check(b)
	if start, _ := r.job.Start(); err != nil && hasDropped(start) {
		err = fmt.Errorf("%w (the journal's beginning was dropped; :until goes there by number)", err)
	}
	return b, cmp.Or(r.Err(), err)
}

func hasDropped(start session.State) bool {
	for _, rank := range start.Ranks {
		if rank.Operations > 0 {
			return true
		}
	}
	return false
}

type breakpointCheck struct {
	*Record
	sites siteMatcher
}

// anyEvent reports whether one of the ranks has an event that is wanted.
func (c breakpointCheck) anyEvent(ranks rankset.Set, wanted func(*session.Shape) bool) (found bool) {
	for rank := range ranks.All() {
		c.eachCallWith(rank, 1, wanted, func(session.Event) bool {
			found = true
			return false
		})
		if found {
			break
		}
	}
	return found
}

// anyAt spares the search for a site that the job has never defined.
func (c breakpointCheck) anyAt(name string, wanted func(*session.Shape) bool) bool {
	for id := range c.sites.sites {
		if c.sites.isAt(name, id) {
			return c.anyEvent(c.everyRank(), func(shape *session.Shape) bool { return wanted(shape) && c.sites.isAt(name, shape.Site) })
		}
	}
	return false
}

func (c breakpointCheck) check(b Breakpoint) (Breakpoint, error) {
	switch {
	case b.Stop.Number != 0:
		return b, CheckCall(c.stored, b.Ranks.First(), b.Stop)
	case b.Site != "" && !c.anyAt(b.Site, (*session.Shape).Begins):
		return b, fmt.Errorf("%w at %s", ErrNoCallThere, b.Site)
	case !b.atReceives():
		return b, c.checkCalls(b)
	}
	err := c.checkReceives(b)
	if namesOnlySite := b.Site != "" && b.Receive == 0 && b.Senders.Empty() && b.Tag == nil; err == nil || !namesOnlySite {
		return b, err
	}
	b.Call = AnyCall
	return b, c.checkCalls(b)
}

// who is the subject of a sentence that says what none of the breakpoint's ranks does.
func (b Breakpoint) who() string {
	switch b.Ranks.Len() {
	case 0:
		return "no rank"
	case 1:
		return b.Ranks.Phrase() + " never"
	}
	return "none of " + b.Ranks.Phrase()
}

func (c breakpointCheck) checkCalls(b Breakpoint) error {
	if c.anyEvent(b.ranksIn(c.Record), func(shape *session.Shape) bool { return b.picksCall(c.sites, shape) }) {
		return nil
	}
	what := cmp.Or(map[string]string{AnyCall: "MPI", AnyCollective: "a collective"}[b.Call], b.Call)
	if b.Tag != nil {
		what += fmt.Sprint(" with tag ", *b.Tag)
	}
	if b.Site != "" {
		what += " at " + b.Site
	}
	return fmt.Errorf("%s calls %s in the record", b.who(), what)
}

// checkReceives tries each condition by itself first, which is quick and tells the cause.
func (c breakpointCheck) checkReceives(b Breakpoint) error {
	ranks := b.ranksIn(c.Record)
	var most uint64
	for rank := range ranks.All() {
		most = max(most, c.receives[rank].Last)
	}
	receives := func(wanted func(*journal.Shape) bool) bool {
		return c.anyEvent(ranks, func(shape *session.Shape) bool { return shape.Receives() && wanted(shape) })
	}
	switch {
	case most == 0:
		return fmt.Errorf("%s receives a message in the record; RANK@N or call=NAME stops at a call", b.who())
	case b.Receive > most:
		return fmt.Errorf("%s gets beyond %s in the record", b.who(), words.Count(most, "receive"))
	case b.Tag != nil && !receives(func(shape *journal.Shape) bool { return shape.Tag == *b.Tag }):
		return fmt.Errorf("%s receives a message with tag %d in the record", b.who(), *b.Tag)
	case !b.Senders.Empty() && !receives(func(shape *journal.Shape) bool { return b.Senders.Contains(int(shape.Peer)) }):
		return fmt.Errorf("%s receives a message from %s in the record", b.who(), b.Senders.Phrase())
	case b.Site != "" && !c.anyAt(b.Site, isPointToPoint):
		return fmt.Errorf("no message is sent or received at %s; without n=, from= and tag= it stops at the calls there", b.Site)
	case NextBreak(c.Record, nil, []Breakpoint{b}) == nil:
		return errors.New("no receive in the record meets all of its conditions at once")
	}
	return nil
}
