package diagnosis

import (
	"slices"
	"time"

	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/session"
)

const (
	// patience is how long a call must have lasted to count in a proof. It covers what
	// the record cannot show: events still on their way, and sends being buffered.
	patience = 2 * time.Second
	// mourning leaves the launcher time to end a job in which a rank has died.
	mourning = 10 * time.Second
)

// Knot returns the ranks that have been in blocking calls for two seconds, and that by the record alone nothing
// could ever release, if their thread pools are idle. With them come those in MPI_Finalize. All must be watched before they are Deadlocked.
func Knot(in Input) rankset.Set {
	j := newJob(in)
	waiting, finalizing := j.stuckRanks(func(*rank) bool { return true }, func(r *rank) int { return r.process.PoolThreads })
	if waiting.Empty() {
		return waiting
	}
	return waiting.Union(finalizing)
}

// Deadlocked reports whether there is a Knot among the ranks that were seen to wait in MPI itself.
func Deadlocked(in Input) bool { return !newJob(in).deadlocked().Empty() }

func (j *job) deadlocked() rankset.Set {
	waiting, _ := j.stuckRanks(func(r *rank) bool { return r.process.Doubt == "" }, func(r *rank) int { return r.process.IdleThreads })
	return waiting
}

// stuckRanks returns the ranks in blocking calls that nothing can ever release, and those that will call no more.
// A rank that is not believed may yet do anything. idle says how many of a rank's threads count as having no work.
func (j *job) stuckRanks(believed func(*rank) bool, idle func(*rank) int) (waiting, finalizing rankset.Set) {
	if j.Moment.State.Forgetful {
		return waiting, finalizing // any receive may have a message on its way
	}
	if !j.withUnknownPartners().Empty() {
		return waiting, finalizing // any send may have its receive
	}
	// Finalizing runs the destructors of attributes, which may compute first and then communicate.
	finalizersMayCall := slices.ContainsFunc(j.ranks, (*rank).callsWhileFinalizing)
	unrecordedSenders := j.unrecordedSenders()
	g := newGraph(len(j.ranks))
	var blocked, finalizers []int
	for _, r := range j.ranks {
		finalize, finalizes := r.finalizeCall()
		switch {
		case !r.process.Recorded, !believed(r), unrecordedSenders.Contains(r.number):
		case finalizes:
			if j.since(finalize.Time) >= patience && !finalizersMayCall {
				finalizers = append(finalizers, r.number)
				g.block(r.number, nil, nil)
			}
		case r.process.Gone:
			if j.since(r.process.GoneAt) >= mourning {
				g.block(r.number, nil, nil)
			}
		case j.standsStill(r) && !r.mayCallFromThreadsBeyond(idle(r)):
			blocked = append(blocked, r.number)
			g.block(r.number, r.waits, func(n *need) *group { return n.certain })
		}
	}
	stuck := g.stuck()
	blocked = slices.DeleteFunc(blocked, func(number int) bool { return !stuck[number] })
	return rankset.Of(blocked...), rankset.Of(finalizers...)
}

func (j *job) withUnknownPartners() rankset.Set {
	return j.among(rankset.Range(0, len(j.ranks)-1), func(r *rank) bool { return r.Forgotten.Partners })
}

// unrecordedSenders returns the ranks of which more was received than they are known to have sent.
// They send in a way that unhang does not see.
func (j *job) unrecordedSenders() rankset.Set {
	var senders []int32
	for _, backlog := range j.Moment.State.Channels {
		if backlog.Count < 0 {
			senders = append(senders, backlog.From)
		}
	}
	return j.setOf(senders...)
}

func (j *job) standsStill(r *rank) bool {
	moves := func(w *wait) bool { return w.Polling || w.Unknown || j.since(w.Time) < patience }
	dying := r.process.Signal != 0 || r.process.Aborted
	return len(r.waits) > 0 && !dying && !slices.ContainsFunc(r.waits, moves)
}

func (r *rank) callsWhileFinalizing() bool {
	return slices.ContainsFunc(r.Threads, func(thread journal.Activity) bool {
		return len(thread.Inside) > 1 && thread.Inside[0].Call == callFinalize
	})
}

func (j *job) isProven(ranks rankset.Set) bool {
	return !ranks.Empty() && ranks.Minus(j.proven).Empty()
}

// doubts words each, for one rank and for several. That nobody has watched a rank says nothing about it.
var doubts = []struct {
	doubt     session.Doubt
	one, many string
}{
	{session.NotRunning, "did not get to run", "did not get to run"},
	{session.InHandler, "is in a signal handler", "are in signal handlers"},
	{session.InCallback, "is in code of the program's that MPI has called", "are in code of the program's that MPI has called"},
	{session.InSystemCall, "waits for the system, not for a message", "wait for the system, not for a message"},
	{session.InNetwork, "has data that the network has not delivered", "have data that the network has not delivered"},
	{session.NoStack, "has no stack that can be read", "have no stacks that can be read"},
}

// addDoubt says what keeps a finding about ranks that wait from being proven.
func (d *draft) addDoubt(ranks rankset.Set) {
	if why := d.job.doubtAbout(ranks); why != "" && !d.Proven {
		d.detail("This is not proven, since %s.", why)
	}
}

func (j *job) doubtAbout(ranks rankset.Set) string {
	withWait := func(holds func(*wait) bool) rankset.Set {
		return j.among(ranks, func(r *rank) bool { return slices.ContainsFunc(r.waits, holds) })
	}
	if polling := withWait(func(w *wait) bool { return w.Polling }); !polling.Empty() {
		return subject(polling, "polls", "poll") + " and may stop doing so"
	}
	if threaded := j.among(ranks, (*rank).mayCallFromOtherThreads); !threaded.Empty() {
		return "other threads of " + threaded.Phrase() + " may still call MPI"
	}
	if unknown := withWait(func(w *wait) bool { return w.Unknown }); !unknown.Empty() {
		return subject(unknown, "also waits", "also wait") + " for a request that unhang did not see being made"
	}
	if forgetful := j.withUnknownPartners(); !forgetful.Empty() {
		return "unhang has lost track of some requests of " + forgetful.Phrase()
	}
	for _, known := range doubts {
		if doubted := j.among(ranks, func(r *rank) bool { return r.process.Doubt == known.doubt }); !doubted.Empty() {
			return subject(doubted, known.one, known.many)
		}
	}
	return ""
}
