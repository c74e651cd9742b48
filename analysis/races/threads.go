package races

import (
	"fmt"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// A replay makes a wildcard name its sender, but cannot keep that sender's message from a thread that runs free.
// If that thread is quicker, the wildcard waits for ever, though the program by itself would take another message.

// claim is a message that a plan means for one thread's wildcard.
type claim struct {
	thread uint32
	send   session.Ref
}

// contested returns the first message that a plan means for one thread and that another may take, as an error.
func (c *cut) contested(chosen choice, send session.Ref) error {
	for rank := range int32(len(c.Ranks)) {
		claims := c.lastClaims(rank)
		if chosen.Rank == rank {
			claims = append(claims, claim{c.posted(chosen).Thread, send})
		}
		claimants := map[uint32]bool{}
		for _, claim := range claims {
			claimants[claim.thread] = true
		}
		for index := range int32(len(c.Ranks[rank].Operations)) {
			ref := session.Ref{Rank: rank, Index: index}
			posted := c.At(ref).Posted
			if !takesMessages(posted) || posted.Call.Kind() == mpi.Probe || c.has(ref) && !c.loose[ref] {
				continue
			}
			if len(claimants) == 1 && claimants[posted.Thread] {
				continue // there may be a claim for each sender
			}
			if i := slices.IndexFunc(claims, func(other claim) bool { return other.thread != posted.Thread && c.Fits(posted, other.send) }); i >= 0 {
				return fmt.Errorf("a message of rank %d must go to one thread of rank %d, and no replay can keep another from taking it first in its %s%s",
					claims[i].send.Rank, rank, posted.Name(), c.Sites[posted.Site].At())
			}
		}
	}
	return nil
}

// lastClaims returns those of the wildcards that complete in their thread's last repeated call, or later.
// If an earlier one waits, the replay stands still before the end of its record, and that counts as a divergence.
func (c *cut) lastClaims(rank int32) (claims []claim) {
	r, lastCall := &c.Ranks[rank], map[uint32]int32{}
	for i := range r.Operations {
		if operation := &r.Operations[i]; operation.Begin < c.lengths[rank] && operation.Posted.Kind == journal.Enter {
			lastCall[operation.Posted.Thread] = operation.Begin
		}
	}
	for index := range r.Wildcards() {
		ref, operation := session.Ref{Rank: rank, Index: index}, &r.Operations[index]
		if c.has(ref) && !c.loose[ref] && operation.Partner != session.None && (operation.End < 0 || operation.End > lastCall[operation.Posted.Thread]) {
			claims = append(claims, claim{operation.Posted.Thread, operation.Partner})
		}
	}
	return claims
}

// HasStarvedWildcard reports whether a receive or probe from any source got nothing, though a message that fits it was never taken.
// A program cannot hang so by itself.
func (j *Job) HasStarvedWildcard() bool {
	w, err := j.firstWindow(func(w *window) bool { return w.Last })
	if err != nil {
		return false
	}
	for rank := range w.Ranks {
		r := &w.Ranks[rank]
		for i := range r.Operations {
			if operation := &r.Operations[i]; operation.Result == nil && operation.Posted.Has(journal.AnySource) && operation.Posted.Opens() {
				for range r.Contest().Waiting(operation.Posted, int32(len(r.Operations))) {
					return true
				}
			}
		}
	}
	return false
}
