package diagnosis

import (
	"fmt"
	"slices"

	"unhang/internal/mpi"
	"unhang/session"
)

// addHashSeeds is for Python ranks that seem to go through the same things in different orders.
func (d *draft) addHashSeeds() {
	j := d.job
	random := where(j.ranks, func(r *rank) bool { return r.process.RandomHashes })
	if len(random) < 2 || !slices.ContainsFunc(random[1:], func(r *rank) bool { return j.ordersDiffer(random[0], r) }) {
		return
	}
	d.say("Python's hash seed differs between the ranks, so they would go through a set of strings in different orders.")
	d.detail("If these calls follow the order of a set, sort it. A run with PYTHONHASHSEED=0 tells whether that is the cause.")
}

// ordersDiffer reports whether two ranks have made the same calls in another order, or wait at one line for different things.
func (j *job) ordersDiffer(a, b *rank) bool {
	own, others := j.latestTopics(a), j.latestTopics(b)
	for i, early := range own {
		for _, late := range own[i+1:] {
			isOnce := func(topics []string) bool { return count(topics, early) == 1 && count(topics, late) == 1 }
			if isOnce(own) && isOnce(others) && slices.Index(others, late) < slices.Index(others, early) {
				return true
			}
		}
	}
	if len(a.waits) == 0 || len(b.waits) == 0 {
		return false
	}
	mine, theirs := a.waits[0].Shape, b.waits[0].Shape
	if j.path(mine.Site) == j.path(theirs.Site) {
		return j.topicOf(mine) != j.topicOf(theirs)
	}
	return j.areDispatched(mine.Site, theirs.Site)
}

func count(all []string, wanted string) int {
	return len(where(all, func(each string) bool { return each == wanted }))
}

// topicOf is the same for the two sides of a message, and for the ranks of a collective.
func (j *job) topicOf(call session.Shape) string {
	switch {
	case call.Call.Kind() != mpi.Collective:
		return fmt.Sprint(call.Comm, call.Tag)
	case call.Call.Is(mpi.SameSize):
		return fmt.Sprint(j.path(call.Site), call.Comm, call.Peer, call.Bytes)
	}
	return fmt.Sprint(j.path(call.Site), call.Comm, call.Peer)
}

func (j *job) latestTopics(r *rank) (topics []string) {
	for _, call := range r.Recent {
		if kind := call.Call.Kind(); kind == mpi.Collective || kind == mpi.Send || kind == mpi.Receive {
			topics = append(topics, j.topicOf(call.Shape))
		}
	}
	return topics
}

// areDispatched reports whether one line has called different functions, as one does that takes them from a table.
func (j *job) areDispatched(a, b session.SiteID) bool {
	own, others := j.Definitions.Sites[a].CallPath(), j.Definitions.Sites[b].CallPath()
	for i := 0; i+1 < min(len(own), len(others)) && own[i].Site() == others[i].Site(); i++ {
		if functionOf(own[i+1]) != functionOf(others[i+1]) {
			return own[i+1].Function != "__del__" && others[i+1].Function != "__del__"
		}
	}
	return false
}
