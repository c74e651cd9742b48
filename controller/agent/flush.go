package agent

import (
	"cmp"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
)

// Flush brings the session on disk up to date.
// Failures travel in the answer, because net/rpc drops an answer that comes with an error.
func (t *Tree) Flush(nothing struct{}, flushed *protocol.Flushed) error {
	answers, lost := gatherAndCount(t, "Flush", nothing, (*agent).flushNow)
	all := protocol.Flushed{Ranks: map[int]rankset.Set{}, Lost: lost}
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

func (a *agent) flushNow(struct{}) (flushed protocol.Flushed) {
	a.do(func() { a.serveRanks() })
	a.sites.settle()
	a.do(func() {
		a.flush()
		if j := a.runningJob(); j != nil {
			j.storeModels(true)
			j.storeSummary(true)
		}
	})
	a.sync()
	a.do(func() {
		if a.storageFailed {
			flushed = protocol.Flushed{Failed: 1, Host: a.hostName, Problem: a.storageProblem}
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
