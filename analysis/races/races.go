package races

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// race is a choice with the other messages that it could have matched, at most one per sender.
type race struct {
	choice
	// rivals has them by sender. Of a crowd it has only some of each kind.
	rivals []rival
	crowd  *crowd // or nil
	// unpinned is true for a wildcard receive that follows a wildcard probe, whose message it need not get.
	unpinned bool
}

// rival is one such message.
type rival struct {
	send    session.Ref
	differs Difference // from the message that was taken
}

// differs returns all the ways in which the rivals differ from the message taken.
func (r *race) differs() (differs Difference) {
	for _, rival := range r.rivals {
		differs |= rival.differs
	}
	return differs
}

// strongest returns the rival that differs the most.
func (r *race) strongest() rival {
	return slices.MaxFunc(r.rivals, func(a, b rival) int { return cmp.Compare(a.differs, b.differs) })
}

// senders returns those of all other messages.
func (w *window) senders(r *race) rankset.Set {
	if r.crowd != nil {
		return r.crowd.sendersBut(w.took(r.choice).Rank)
	}
	senders := make([]int, len(r.rivals))
	for i, rival := range r.rivals {
		senders[i] = int(rival.send.Rank)
	}
	return rankset.Of(senders...)
}

// races yields the window's, by rank. Each is valid until the next.
func (w *window) races() iter.Seq[*race] {
	return func(yield func(*race) bool) {
		kinds := w.newKinds()
		for rank := range int32(len(w.Ranks)) {
			f := finder{window: w, kinds: kinds, rank: rank}
			for _, index := range w.wildcards[rank] {
				if f.weighWildcard(index); len(f.found.rivals) > 0 && !yield(&f.found) {
					return
				}
			}
			for _, miss := range w.ownMisses(rank) {
				if f.weighMiss(miss); len(f.found.rivals) > 0 && !yield(&f.found) {
					return
				}
			}
		}
	}
}

// searchEffort estimates how many messages races weighs: for each wildcard, one of every rank that sends to it, or some of a crowd.
func (w *window) searchEffort() (effort int64) {
	const operationsPerMessage = 16 // what a contest's pass over the window costs in the same unit
	var operations int
	for rank := range w.Ranks {
		operations += len(w.Ranks[rank].Operations)
	}
	for rank, wildcards := range w.wildcards {
		senders := map[int32]bool{}
		for _, index := range wildcards {
			senders[w.Ranks[rank].Operations[index].Partner.Rank] = true
		}
		if len(wildcards) > 0 {
			effort += int64(len(wildcards)*min(len(senders), w.job.crowded) + operations/operationsPerMessage)
		}
	}
	return effort
}

// finder looks at the choices of one rank.
type finder struct {
	*window
	kinds *kinds
	rank  int32
	found race

	kept   *session.Contest
	heard  int32 // how much of the rank's timeline happens before all that is sent beyond the window
	crowds map[pattern]*crowd
	sends  []session.Ref // only to reuse its memory
}

// contest is made only for a rank that has wildcards, and goes with the finder, since it is as large as the window.
func (f *finder) contest() *session.Contest {
	if f.kept != nil {
		return f.kept
	}
	f.kept = f.NewContest(int(f.rank))
	f.heard = math.MaxInt32
	for other, length := range f.certain {
		if f.GoesOn(int32(other)) || int(length) < len(f.Ranks[other].Timeline) {
			f.heard = min(f.heard, f.kept.KnownTo(int32(other), length))
		}
	}
	return f.kept
}

// lookAhead notes if a message that is sent beyond the window could have reached a choice which is over at this mark.
func (f *finder) lookAhead(over int32) {
	f.nearsighted = f.nearsighted || !f.Last && over >= f.heard
}

func (f *finder) weighWildcard(index int32) {
	ref := session.Ref{Rank: f.rank, Index: index}
	f.found = race{choice: choice{Ref: ref}, rivals: f.found.rivals[:0]}
	operation := f.At(ref)
	if _, unpinned := f.unpinnedReceive(ref); unpinned || f.Inherited(ref) || operation.Partner == session.None && !cancelled(operation) {
		return
	}
	probe, probed := f.probeBefore(ref)
	f.found.unpinned = probed && f.At(probe).Posted.Has(journal.Wildcard) && operation.Posted.Call.Kind() == mpi.Receive
	f.lookAhead(f.contest().Settled(index))
	if f.found.crowd = f.crowdAt(index); f.found.crowd != nil {
		f.sends = f.found.crowd.appendSample(f.sends[:0], operation.Partner.Rank)
	} else {
		f.sends = f.appendAlternatives(f.sends[:0], f.contest(), f.found.choice)
	}
	for _, send := range f.sends {
		f.found.rivals = append(f.found.rivals, rival{send, f.kinds.compare(f.found.choice, send)})
	}
}

func (w *window) appendAlternatives(sends []session.Ref, contest *session.Contest, wildcard choice) []session.Ref {
	if len(w.open[wildcard.Rank]) > 0 && w.followsOpen(wildcard.Ref) {
		w.nearsighted = true
	}
	return slices.DeleteFunc(contest.AppendAlternatives(sends, wildcard.Index), func(send session.Ref) bool { return !w.isOnOffer(send, wildcard) })
}

// weighMiss leaves out the messages that the same loop finds a moment later.
func (f *finder) weighMiss(miss choice) {
	f.found = race{choice: miss, rivals: f.found.rivals[:0]}
	posted, place, contest := f.posted(miss), f.place(miss), f.contest()
	f.lookAhead(place)
	wildcard := *posted
	wildcard.Peer = journal.PeerAny
	for send := range contest.Waiting(&wildcard, miss.Index) {
		if !f.Fits(posted, send) || contest.Known(send) > place || !f.isOnOffer(send, miss) {
			continue
		}
		if differs := f.kinds.compare(miss, send); differs != 0 {
			f.found.rivals = append(f.found.rivals, rival{send, differs})
		}
	}
}

// neighbourReach is how many operations may lie between a probe and its receive.
const neighbourReach = 16

// neighbour returns the thread's nearest receive or probe on the same communicator, before or after an operation.
func (w *window) neighbour(ref session.Ref, step int32) (session.Ref, bool) {
	operations, posted := w.Ranks[ref.Rank].Operations, w.At(ref).Posted
	for index, left := ref.Index+step, neighbourReach; index >= 0 && int(index) < len(operations) && left > 0; index, left = index+step, left-1 {
		if other := operations[index].Posted; takesMessages(other) && other.Comm == posted.Comm && other.Thread == posted.Thread {
			return session.Ref{Rank: ref.Rank, Index: index}, true
		}
	}
	return session.None, false
}

// probeBefore returns the probe that has just seen a message that a receive accepts.
func (w *window) probeBefore(receive session.Ref) (session.Ref, bool) {
	probe, found := w.neighbour(receive, -1)
	if !found || w.At(probe).Posted.Call.Kind() != mpi.Probe || w.At(probe).Partner == session.None {
		return session.None, false
	}
	return probe, w.Fits(w.At(receive).Posted, w.At(probe).Partner)
}

// unpinnedReceive returns the receive from any source that follows a wildcard probe.
func (w *window) unpinnedReceive(probe session.Ref) (session.Ref, bool) {
	if posted := w.At(probe).Posted; posted.Call.Kind() != mpi.Probe || !posted.Has(journal.Wildcard) {
		return session.None, false
	}
	receive, found := w.neighbour(probe, 1)
	if !found || w.At(receive).Posted.Call.Kind() != mpi.Receive || !w.At(receive).Posted.Has(journal.AnySource) {
		return session.None, false
	}
	_, fits := w.probeBefore(receive)
	return receive, fits
}

// UnpinnedProbe is a wildcard probe whose message is then received from any source, which may give another.
type UnpinnedProbe struct {
	Probe, Receive session.Site
	Count          int
}

// addUnpinnedProbes counts them by their sites, whether or not a second message was there in this run.
func (w *window) addUnpinnedProbes(probes []UnpinnedProbe) []UnpinnedProbe {
	for rank := range w.Ranks {
		for _, mark := range w.Own(rank) {
			receive := session.Ref{Rank: int32(rank), Index: mark.Index()}
			if posted := w.At(receive).Posted; mark.Completes() || posted.Call.Kind() != mpi.Receive || !posted.Has(journal.AnySource) {
				continue
			}
			probe, probed := w.probeBefore(receive)
			if !probed || !w.At(probe).Posted.Has(journal.Wildcard) {
				continue
			}
			pair := UnpinnedProbe{Probe: w.Sites[w.At(probe).Posted.Site], Receive: w.Sites[w.At(receive).Posted.Site]}
			at := slices.IndexFunc(probes, func(p UnpinnedProbe) bool {
				return p.Probe.Frame == pair.Probe.Frame && p.Receive.Frame == pair.Receive.Frame
			})
			if at < 0 {
				at = len(probes)
				probes = append(probes, pair)
			}
			probes[at].Count++
		}
	}
	return probes
}
