package benchgen

import (
	"fmt"
	"slices"

	"unhang/analysis/scaling/simulate"
	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// review is what simulating a trace shows.
type review struct {
	deadlocks, notes []string
	slowest          int
	truncates        bool // a receive is too small, and the job survived that
}

func reviewOf(t *trace.Trace, affordable bool, options Options) (review, error) {
	r := review{deadlocks: []string{}, notes: []string{}}
	threads, wildcards, stuck := map[uint32]bool{}, false, simulate.Result{}
	for node := range trace.Walk(t.Nodes) {
		if !node.Has(trace.Loop) {
			threads[node.Thread], wildcards = true, wildcards || node.Has(trace.AnySource|trace.AnyTag)
		}
		if node.Has(trace.Stuck | trace.Polling) {
			stuck.Blocked = append(stuck.Blocked, simulate.Blocked{Call: node.Name(), Ranks: slices.Collect(node.Ranks.All())})
		}
	}
	if len(threads) > 1 {
		r.notes = append(r.notes, "Several threads called MPI. The program has one, which makes the calls in the order in which they began.")
	}
	if slices.ContainsFunc(t.Comms, reachesAnotherJob) {
		r.notes = append(r.notes, "The job communicated with another job, which the program lacks. Those messages go to and come from MPI_PROC_NULL.")
	}
	switch {
	case t.Outcome == session.Hung && len(stuck.Blocked) > 0:
		r.deadlocks = append(r.deadlocks, fmt.Sprintf("The job hung, in a deadlock or waiting for a rank outside MPI, and the program makes the same calls: %s.", stuck.Where()))
		return r, nil
	case t.Outcome != session.Finished:
		r.notes = append(r.notes, fmt.Sprintf("The job did not finish (%s). Each rank of the program stops where its record does, so it may never end.", t.Outcome))
		return r, nil
	case !affordable:
		r.notes = append(r.notes, "The trace is too large to simulate, so it was not checked for deadlocks and its collectives were not joined.")
		return r, nil
	}
	recorded := simulate.Run(t, simulate.Rules{})
	if r.slowest, r.truncates = recorded.Slowest, recorded.Truncated > 0; len(recorded.Blocked) > 0 {
		if len(threads) > 1 {
			return r, fmt.Errorf("threads of a rank waited in MPI for each other's calls, and the program's one thread would deadlock: %s; record the job with one thread that calls MPI", recorded.Where())
		}
		r.deadlocks = append(r.deadlocks, fmt.Sprintf("Possible deadlock where a collective waits for all its ranks: %s.", recorded.Where()))
	} else if strict := simulate.Run(t, simulate.Rules{Unbuffered: true}); len(strict.Blocked) > 0 {
		r.deadlocks = append(r.deadlocks, fmt.Sprintf("Possible deadlock where MPI buffers no message and each collective waits for all its ranks: %s.", strict.Where()))
	}
	if wildcards && len(recorded.Blocked) == 0 {
		r.tryWildcards(t, options)
	}
	return r, nil
}

func reachesAnotherJob(family *trace.Family) bool {
	return slices.ContainsFunc(family.Groups, func(g *trace.Group) bool {
		return slices.Contains(g.Members, journal.PeerOutside) || slices.Contains(g.Remote, journal.PeerOutside)
	})
}

func (r *review) tryWildcards(t *trace.Trace, options Options) {
	for _, backwards := range []bool{false, true} {
		if open := simulate.Run(t, simulate.Rules{OpenWildcards: true, Backwards: backwards}); len(open.Blocked) > 0 {
			consequence := "The program names the recorded senders, so it is safe from that."
			if options.KeepWildcards {
				consequence = "Without --keep-wildcards the program is safe from that."
			}
			r.deadlocks = append(r.deadlocks, fmt.Sprintf("Possible deadlock where wildcards match other messages and the calls stay the same: %s. %s", open.Where(), consequence))
			return
		}
	}
}

// joinCollectives makes one call of a collective that its ranks reach from different sites.
func joinCollectives(t *trace.Trace, affordable bool) *trace.Trace {
	split := map[trace.Signature]bool{}
	kindOf := func(s *trace.Signature) trace.Signature { return trace.Signature{Call: s.Call, Comm: s.Comm} }
	for node := range trace.Walk(t.Nodes) {
		if node.Call.Kind() == mpi.Collective && !hasWholeGroups(node, t.Comms[node.Comm]) {
			split[kindOf(&node.Signature)] = true
		}
	}
	if len(split) == 0 || !affordable {
		return t
	}
	return t.Refold(func(s *trace.Signature) string {
		if split[kindOf(s)] {
			return ""
		}
		return s.Site
	})
}

func hasWholeGroups(node *trace.Node, family *trace.Family) bool {
	present := map[*trace.Group]int{}
	for rank := range node.Ranks.All() {
		group, _ := family.GroupOf(rank)
		present[group]++
	}
	for group, count := range present {
		if group != nil && count < len(group.Members)+len(group.Remote) {
			return false
		}
	}
	return true
}
