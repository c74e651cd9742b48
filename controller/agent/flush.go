package agent

import (
	"cmp"

	"unhang/internal/rankset"
)

// Flushed is what came of a Flush below a place in the tree.
type Flushed struct {
	Ranks map[int]rankset.Set // by job, those whose agents answered
	Lost  int                 // agents that were asked and did not answer
	// Failed counts the agents that could not store what they have. Host is one of theirs, and Problem its reason.
	Failed        int
	Host, Problem string
}

// Flush brings the session on disk up to date.
// Failures travel in the answer, because net/rpc drops an answer that comes with an error.
func (t *Tree) Flush(nothing struct{}, flushed *Flushed) error {
	answers, lost := gatherAndCount(t, "Flush", nothing, (*agent).flushNow)
	all := Flushed{Ranks: map[int]rankset.Set{}, Lost: lost}
	for _, answer := range answers {
		for job, ranks := range answer.Ranks {
			all.Ranks[job] = all.Ranks[job].Union(ranks)
		}
		all.Lost += answer.Lost
		all.Failed += answer.Failed
		all.Host = cmp.Or(all.Host, answer.Host)
		all.Problem = cmp.Or(all.Problem, answer.Problem)
	}
	*flushed = all
	return nil
}

func (a *agent) flushNow(struct{}) (flushed Flushed) {
	a.do(func() { a.serveRanks() })
	a.sites.settle()
	a.do(func() {
		a.flush()
		if j := a.runningJob(); j != nil {
			j.storeModels(true)
		}
	})
	a.sync()
	a.do(func() {
		if a.storageFailed {
			flushed = Flushed{Failed: 1, Host: a.hostName, Problem: a.storageProblem}
		}
		flushed.Ranks = a.ranksByJob()
	})
	return flushed
}

func (a *agent) ranksByJob() map[int]rankset.Set {
	byJob := map[int]rankset.Set{}
	for _, j := range a.jobs {
		var ranks []int
		for _, r := range j.members {
			ranks = append(ranks, r.number)
		}
		byJob[j.number] = rankset.Of(ranks...)
	}
	return byJob
}
