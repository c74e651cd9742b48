package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/mpi"
	"unhang/internal/process"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

// The record shows that ranks wait for each other, but not whether they could have done anything else.
// So before a proof they are watched. All of them must get to run, several times over, and be in MPI each time.
const (
	turnsOfEach      = 3
	betweenSightings = 150 * time.Millisecond
	longestWatch     = 3 * time.Second
)

// evidence is what watching a rank has shown. It holds until the rank moves.
type evidence struct {
	taken    bool
	activity uint64
	doubt    session.Doubt
	// Of so many workers of pools, so many were idle at every look.
	workers, idle int
}

// watched is a rank that is being watched. Only rank belongs to the agent's loop.
type watched struct {
	evidence
	rank    *rank
	target  stat.Target
	process process.Process
	calls   []mpi.Call      // that its threads are in
	callers map[string]bool // the modules from which it has called MPI
	// lastTurn has its threads as they were when all ranks had last had a turn.
	lastTurn map[int]process.Thread
}

// doubt is the rank's part of a moment.
func (r *rank) doubt(state *session.RankState) session.Doubt {
	switch {
	case r.removed || len(callsInside(state)) == 0:
		return ""
	case r.evidence.taken && r.evidence.activity == protocol.ActivityOf(state):
		return r.evidence.doubt
	}
	return session.NotWatched
}

// idleThreads counts the workers of pools that cannot call MPI while the rank stays where it is.
func (r *rank) idleThreads(state *session.RankState) int {
	if r.removed || len(callsInside(state)) == 0 || r.doubt(state) != "" || r.evidence.workers != r.seen.PoolThreads {
		return 0
	}
	return r.evidence.idle
}

// callsInside returns the innermost call of each thread that is in one.
func callsInside(state *session.RankState) (calls []mpi.Call) {
	for _, thread := range state.Threads {
		if depth := len(thread.Inside); depth > 0 {
			calls = append(calls, thread.Inside[depth-1].Call)
		}
	}
	return calls
}

// gatherEvidence watches those of the ranks that are on this host. It runs outside the loop.
func (j *job) gatherEvidence(ranks rankset.Set) {
	a := j.agent
	var all []*watched
	a.do(func() {
		a.serveRanks()
		for _, r := range j.living() {
			if ranks.Contains(r.number) {
				all = append(all, r.startWatch())
			}
		}
	})
	watch(a.sample, all)
	a.do(func() {
		for _, w := range all {
			w.rank.evidence = w.evidence
		}
	})
}

func (r *rank) startWatch() *watched {
	state := r.job.tracker.Rank(r.number, false)
	w := &watched{
		evidence: evidence{taken: true, activity: protocol.ActivityOf(&state)},
		rank:     r,
		target:   stat.Target{Rank: r.number, PID: r.process.PID},
		process:  r.process,
		calls:    callsInside(&state),
		callers:  map[string]bool{},
	}
	w.workers = int(r.shared.PoolThreads.Load())
	w.idle = w.workers
	for _, o := range r.origins {
		w.callers[o.Module] = true
	}
	if slices.Contains(w.calls, callFinalize) && r.shared.DestructorsDone.Load() == 0 {
		w.doubt = session.InCallback
	}
	return w
}

// watch leaves each rank with a doubt, or with none.
func watch(sample func(context.Context, []stat.Target) []stat.Sample, all []*watched) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	open := slices.DeleteFunc(slices.Clone(all), (*watched).isSettled)
	for _, w := range open {
		w.lastTurn = w.readThreads()
	}
	turns := 0
	for waited := time.Duration(0); len(open) > 0 && turns < turnsOfEach && waited < longestWatch; waited += betweenSightings {
		time.Sleep(betweenSightings)
		if sampleOnce(ctx, sample, open) {
			turns++
		}
		open = slices.DeleteFunc(open, (*watched).isSettled)
	}
	for _, w := range open {
		if turns < turnsOfEach {
			w.doubt = session.NotRunning
		} else if w.process.WaitsForNetwork() {
			w.doubt = session.InNetwork
		}
	}
}

func (w *watched) isSettled() bool { return w.doubt != "" || len(w.calls) == 0 }

// sampleOnce looks at each rank once, and reports whether all have had a turn since that was last so.
func sampleOnce(ctx context.Context, sample func(context.Context, []stat.Target) []stat.Sample, open []*watched) (allRan bool) {
	var targets []stat.Target
	var threads []map[int]process.Thread
	for _, w := range open {
		targets = append(targets, w.target)
		threads = append(threads, w.readThreads()) // before the sampler stops them
	}
	allRan = true
	for i, stacks := range sample(ctx, targets) {
		ran := open[i].see(stacks.Threads, threads[i])
		allRan = allRan && ran
	}
	if allRan {
		for _, w := range open {
			w.lastTurn = w.readThreads()
		}
	}
	return allRan
}

func (w *watched) readThreads() map[int]process.Thread {
	threads := map[int]process.Thread{}
	for _, id := range w.process.ThreadIDs() {
		threads[id] = w.process.Thread(id)
	}
	return threads
}

// see notes any doubt about the threads that are in calls, and reports whether each has had a turn.
func (w *watched) see(stacks []stat.Stack, threads map[int]process.Thread) (ran bool) {
	stacks = slices.Clone(stacks)
	ran = true
	var inCalls []stat.Stack
	for _, call := range w.calls {
		at := slices.IndexFunc(stacks, func(stack stat.Stack) bool { return wrapperOf(call, stack.Frames) >= 0 })
		if at < 0 {
			w.doubt = session.NoStack
			return false
		}
		stack := stacks[at]
		inCalls = append(inCalls, stack)
		stacks = slices.Delete(stacks, at, at+1)
		s := sighting{call: call, frames: stack.Frames, callers: w.callers, now: threads[stack.Thread], before: w.lastTurn[stack.Thread]}
		w.doubt = cmp.Or(w.doubt, s.doubt())
		ran = ran && s.hadTurn()
	}
	pools := poolSighting{inCalls: inCalls, others: stacks, started: w.workers, now: threads, before: w.lastTurn}
	w.idle = min(w.idle, pools.idle())
	return ran
}
