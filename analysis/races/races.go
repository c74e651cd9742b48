package races

import (
	"cmp"
	"iter"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// Race is a choice with the other messages that it could have matched, at most one per sender.
type Race struct {
	Choice
	Rivals []Rival
	// Unpinned is true for a wildcard receive that follows a wildcard probe, whose message it need not get.
	Unpinned bool
}

// Rival is one such message.
type Rival struct {
	Send    session.Ref
	Differs Difference // from the message that was taken
}

// Differs returns all the ways in which the rivals differ from the message taken.
func (r Race) Differs() (differs Difference) {
	for _, rival := range r.Rivals {
		differs |= rival.Differs
	}
	return differs
}

// Strongest returns the rival that differs the most.
func (r Race) Strongest() Rival {
	return slices.MaxFunc(r.Rivals, func(a, b Rival) int { return cmp.Compare(a.Differs, b.Differs) })
}

// Races yields all of them, by rank. A race's rivals are valid until the next.
func (j *Job) Races() iter.Seq[Race] {
	return func(yield func(Race) bool) {
		kinds := j.newKinds()
		for rank := range int32(len(j.Ranks)) {
			f := finder{Job: j, kinds: kinds, rank: rank}
			for index := range j.Ranks[rank].Wildcards() {
				if race := f.wildcard(index); len(race.Rivals) > 0 && !yield(race) {
					return
				}
			}
			for n := range int32(len(j.misses[rank])) {
				if race := f.miss(n + 1); len(race.Rivals) > 0 && !yield(race) {
					return
				}
			}
		}
	}
}

// searchEffort estimates how many messages Races weighs: for each wildcard, one of every rank that sends to it.
func (j *Job) searchEffort() (effort int64) {
	const operationsPerMessage = 16 // what a contest's pass over the job costs in the same unit
	pass := j.Progress() / operationsPerMessage
	for rank := range j.Ranks {
		r, wildcards, senders := &j.Ranks[rank], 0, map[int32]bool{}
		for index := range r.Wildcards() {
			wildcards, senders[r.Operations[index].Partner.Rank] = wildcards+1, true
		}
		if wildcards > 0 {
			effort += int64(wildcards)*int64(len(senders)) + pass
		}
	}
	return effort
}

// finder looks at the choices of one rank.
type finder struct {
	*Job
	kinds  *kinds
	rank   int32
	kept   *session.Contest
	sends  []session.Ref
	rivals []Rival
}

// contest is made only for a rank that has wildcards, and goes with the finder, since it is as large as the job.
func (f *finder) contest() *session.Contest {
	if f.kept == nil {
		f.kept = f.NewContest(int(f.rank))
	}
	return f.kept
}

func (f *finder) wildcard(index int32) Race {
	race := Race{Choice: Choice{Ref: session.Ref{Rank: f.rank, Index: index}}}
	operation := f.At(race.Ref)
	if _, unpinned := f.unpinnedReceive(race.Ref); unpinned || f.carried(race.Ref) || operation.Partner == session.None && !cancelled(operation) {
		return race
	}
	probe, probed := f.probeBefore(race.Ref)
	race.Unpinned = probed && f.At(probe).Posted.Has(journal.Wildcard) && operation.Posted.Call.Kind() == mpi.Receive
	f.sends, f.rivals = f.contest().AppendAlternatives(f.sends[:0], index), f.rivals[:0]
	for _, send := range f.sends {
		f.rivals = append(f.rivals, Rival{send, f.kinds.compare(race, send)})
	}
	race.Rivals = f.rivals
	return race
}

// miss leaves out the messages that the same loop finds a moment later.
func (f *finder) miss(n int32) Race {
	choice, kept := f.missAt(f.rank, n)
	race := Race{Choice: choice}
	if !kept {
		return race
	}
	posted, place := f.Posted(choice), f.place(choice)
	wildcard := *posted
	wildcard.Peer, f.rivals = journal.PeerAny, f.rivals[:0]
	for send := range f.contest().Waiting(&wildcard, choice.Index) {
		if !f.Fits(posted, send) || f.contest().Known(send) > place {
			continue
		}
		if differs := f.kinds.compare(race, send); differs != 0 {
			f.rivals = append(f.rivals, Rival{send, differs})
		}
	}
	race.Rivals = f.rivals
	return race
}

// neighbour returns the thread's nearest receive or probe on the same communicator, before or after an operation.
func (j *Job) neighbour(ref session.Ref, step int32) (session.Ref, bool) {
	const reach = 16
	operations, posted := j.Ranks[ref.Rank].Operations, j.At(ref).Posted
	for index, left := ref.Index+step, reach; index >= 0 && int(index) < len(operations) && left > 0; index, left = index+step, left-1 {
		if other := operations[index].Posted; takesMessages(other) && other.Comm == posted.Comm && other.Thread == posted.Thread {
			return session.Ref{Rank: ref.Rank, Index: index}, true
		}
	}
	return session.None, false
}

// probeBefore returns the probe that has just seen a message that a receive accepts.
func (j *Job) probeBefore(receive session.Ref) (session.Ref, bool) {
	probe, found := j.neighbour(receive, -1)
	if !found || j.At(probe).Posted.Call.Kind() != mpi.Probe || j.At(probe).Partner == session.None {
		return session.None, false
	}
	return probe, j.Fits(j.At(receive).Posted, j.At(probe).Partner)
}

// unpinnedReceive returns the receive from any source that follows a wildcard probe.
func (j *Job) unpinnedReceive(probe session.Ref) (session.Ref, bool) {
	if posted := j.At(probe).Posted; posted.Call.Kind() != mpi.Probe || !posted.Has(journal.Wildcard) {
		return session.None, false
	}
	receive, found := j.neighbour(probe, 1)
	if !found || j.At(receive).Posted.Call.Kind() != mpi.Receive || !j.At(receive).Posted.Has(journal.AnySource) {
		return session.None, false
	}
	_, fits := j.probeBefore(receive)
	return receive, fits
}

// UnpinnedProbe is a wildcard probe whose message is then received from any source, which may give another.
type UnpinnedProbe struct {
	Probe, Receive session.Site
	Count          int
}

// UnpinnedProbes lists them by their sites, whether or not a second message was there in this run.
func (j *Job) UnpinnedProbes() (probes []UnpinnedProbe) {
	for rank := range j.Ranks {
		for index := range j.Ranks[rank].Operations {
			probe := session.Ref{Rank: int32(rank), Index: int32(index)}
			receive, unpinned := j.unpinnedReceive(probe)
			if !unpinned {
				continue
			}
			pair := UnpinnedProbe{Probe: j.Sites[j.At(probe).Posted.Site], Receive: j.Sites[j.At(receive).Posted.Site]}
			at := slices.IndexFunc(probes, func(p UnpinnedProbe) bool {
				return p.Probe.Frame == pair.Probe.Frame && p.Receive.Frame == pair.Receive.Frame
			})
			if at < 0 {
				at, probes = len(probes), append(probes, pair)
			}
			probes[at].Count++
		}
	}
	return probes
}
