package diagnosis

import (
	"fmt"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/words"
	"unhang/session"
	"unhang/stat"
)

// Edge says that some ranks wait for others.
type Edge struct {
	From, To rankset.Set
	Any      bool // one of To is enough
	Label    string
}

// WaitGraph returns who waits for whom. Ranks that wait in the same call for the same ranks share an edge.
func WaitGraph(in Input) (edges []Edge) {
	j := newJob(in)
	j.judgeRanks()
	needs := where(j.needsOf(j.ranksThatAre(waiting)), func(n *need) bool { return n.likely != nil })
	for _, p := range j.partiesOf(needs) {
		for _, alike := range groupBy(p, func(n *need) *group { return n.likely }) {
			n, from := alike[0], waitersOf(alike)
			edge := Edge{From: from, To: n.likely.ranks, Label: j.callAt(n.operation.Shape)}
			edge.Any = n.likely.any && n.reason != disagreement || n.wait.anyIsEnough() && len(n.wait.needs) > 1
			if others := edge.To.Minus(from); n.likely.any && !others.Empty() && (from.Len() == 1 || n.reason == disagreement) {
				edge.To = others
			}
			edges = append(edges, edge)
		}
	}
	return edges
}

// Queues is one rank's part in the job's communication.
type Queues struct {
	Doing      []Item // the calls that it is in or polls, with what they lack
	Pending    []Item // operations that have not completed, oldest first
	Unreceived []Item // messages for it that no receive has taken
	Recent     []Item // its last calls, oldest first
}

// Item is one line of Queues.
type Item struct {
	Text string
	Site session.Site
}

func (j *job) shownSite(id session.SiteID) session.Site {
	return session.Site{Frame: j.site(id), Library: j.Definitions.Sites[id].Library}
}

// QueuesOf returns the queues of each of the ranks. They are empty for a rank that the job does not have.
func QueuesOf(in Input, ranks ...int) (queues []Queues) {
	if len(ranks) == 0 {
		return nil
	}
	j := newJob(in)
	for _, rank := range ranks {
		queues = append(queues, j.queuesOf(rank))
	}
	return queues
}

func (j *job) queuesOf(rank int) (queues Queues) {
	r := j.rank(rank)
	if r == nil {
		return queues
	}
	item := func(event session.Event, suffix string) Item {
		return Item{j.Definitions.Describe(event.Shape) + suffix, j.shownSite(event.Site)}
	}
	queues.Doing = j.doing(r)
	for _, operation := range r.Pending {
		n := &need{wait: &wait{rank: rank}, operation: operation}
		j.explain(n)
		queues.Pending = append(queues.Pending, item(operation, n.lack()))
	}
	for _, lock := range r.Locks {
		queues.Pending = append(queues.Pending, item(lock, ": held"))
	}
	for _, q := range where(j.mail.to[rank], (*queue).unreceived) {
		queues.Unreceived = append(queues.Unreceived, Item{j.describeQueue(q), j.shownSite(q.Last.Site)})
	}
	for _, call := range r.Recent {
		queues.Recent = append(queues.Recent, item(call, ""))
	}
	return queues
}

func (j *job) doing(r *rank) (items []Item) {
	if j.postureOf(r) == dead {
		end := j.deathOf(r)
		return []Item{{end.how, session.Site{Frame: end.frame}}}
	}
	for _, w := range r.waits {
		text := j.Definitions.Describe(w.Shape)
		if w.Polling {
			text = "polling " + text
		}
		if kind := w.Call.Kind(); len(w.For) > 0 && (kind == mpi.WaitsForAll || kind == mpi.WaitsForAny) {
			text += " on " + words.Count(len(w.For), "request")
		}
		if w.Thread != 0 {
			text += " in another thread"
		}
		items = append(items, Item{fmt.Sprint(text, ", for ", duration(j.since(w.Time))), j.shownSite(w.Site)})
	}
	if a := r.activity(); a.doing > inMPI && (len(items) == 0 || r.stackShowsAbsence()) || a.doing == inMPI && !r.process.Recorded {
		site := session.Site{Frame: a.frame, Library: a.library}
		a.frame, a.library = stat.Frame{Function: site.Function}, ""
		items = append(items, Item{a.phrase(true), site})
	}
	return items
}

// lack is a suffix that says why the operation has not completed.
func (n *need) lack() string {
	switch n.reason {
	case underWay:
		return ": matched"
	case noMessage:
		return ": no such message was sent"
	case noReceive:
		return ": no receive is posted"
	case notEntered:
		return ": not entered by " + n.round.missing.ranks.Phrase()
	case disagreement:
		return ": other ranks entered it differently"
	case lockHeld:
		return ": the lock is held by " + n.likely.ranks.Phrase()
	}
	return ""
}
