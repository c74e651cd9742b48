package outliers

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/smm"
	"unhang/session"
)

// Input is what outliers are found in.
type Input struct {
	Models      []*smm.Model // by rank; nil where there is none
	Definitions session.Definitions
	Outcome     session.Outcome
	// Baseline has the models of a good run, with the sites of this one.
	Baseline []*smm.Model
	// Polling tells the ranks that are out of MPI only between polls. It may be nil.
	Polling func(rank int) bool
}

const (
	fewestPeers = 2
	fewestRanks = fewestPeers + 1
	fewestCalls = 10
	// Each shortlist is read until this many in a row are healthy.
	patience     = 32
	mostExamined = 1000
)

type analysis struct {
	Input
	*graph
	ranks  int
	sample []*profile
	kinds  map[kind][]*profile // a few of each
	// usualLongest is by link the median of the sample's longest times.
	usualLongest []float64
	duties       []duty
}

// Find compares the ranks' models. The same input always gives the same result.
func Find(in Input) Result {
	a := &analysis{Input: in, graph: newGraph(), ranks: len(in.Models), kinds: map[kind][]*profile{}}
	profiles, baseline := a.add(in.Models), a.add(in.Baseline)
	result := Result{Ranks: a.ranks, Outliers: []Rank{}, Others: []Rank{}, Notes: a.notesOn(profiles), Unjudged: whyUnjudged(profiles, len(baseline) > 0)}
	if result.Unjudged != "" {
		return result
	}
	a.compress(slices.Concat(profiles, baseline))
	random := rand.New(rand.NewPCG(1, 1))
	a.sample = sampleOf(profiles, random)
	measured := measure(profiles, a.sample, random)
	a.pair(profiles, baseline, random)
	for _, p := range profiles {
		p.idle = a.isIdle(p)
		if k := (kind{p.role, p.Partners}); len(a.kinds[k]) < sampleSize/4 {
			a.kinds[k] = append(a.kinds[k], p)
		}
	}
	for _, rank := range a.examine(measured) {
		if rank.Score >= 1 {
			result.Outliers = append(result.Outliers, rank)
		} else {
			result.Others = append(result.Others, rank)
		}
	}
	result.Notes = append(result.Notes, a.notesOnTimes(profiles)...)
	return result
}

// isIdle reports whether being out of MPI at the end says nothing of a rank.
func (a *analysis) isIdle(p *profile) bool {
	stillRuns := a.Outcome == session.Running || a.Outcome == session.Hung || a.Outcome == session.Interrupted
	finalized := p.Sites[p.Last.Site].Call.Kind() == mpi.End
	return !stillRuns || finalized || a.Polling != nil && a.Polling(p.rank)
}

// pair gives each rank its twin: the same rank of a baseline of the same size, or else the most similar.
func (a *analysis) pair(profiles, baseline []*profile, random *rand.Rand) {
	if len(baseline) == 0 {
		return
	}
	byRank := make([]*profile, len(a.Baseline))
	for _, p := range baseline {
		p.idle, byRank[p.rank] = true, p
	}
	sample := append(slices.Clip(sampleOf(baseline, random)), baseline[len(baseline)-1])
	for _, p := range profiles {
		if len(byRank) == a.ranks || p.rank == 0 {
			p.twin = byRank[p.rank]
		}
		if others := where(sample, func(twin *profile) bool { return twin.rank != 0 }); p.twin == nil && len(others) > 0 {
			p.twin = others[closest(p, others)]
		}
	}
}

// examine looks closely at the ranks that are farthest by either method, and at those with the longest single times,
// which in a long run hardly move a distribution. The most unusual comes first.
func (a *analysis) examine(measured []remoteness) (ranks []Rank) {
	scores := map[int]float64{}
	for _, by := range []func(remoteness) float64{
		func(r remoteness) float64 { return r.medoid }, func(r remoteness) float64 { return r.neighbour }, a.longestIrregularity,
	} {
		keys, order := each(measured, by), make([]int, len(measured))
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(keys[j], keys[i]), cmp.Compare(i, j)) })
		for place, healthy := 0, 0; place < min(len(order), mostExamined) && healthy < patience; place++ {
			r := measured[order[place]]
			if _, examined := scores[r.rank]; !examined {
				rank := a.describe(r, a.isolate(r.profile))
				scores[r.rank], ranks = rank.Score, append(ranks, rank)
			}
			if healthy++; scores[r.rank] >= 1 {
				healthy = 0
			}
		}
	}
	slices.SortFunc(ranks, byScore)
	return ranks
}

// longestIrregularity is the most by which one time of a rank's own exceeds the usual longest of its edge.
func (a *analysis) longestIrregularity(r remoteness) float64 {
	if a.usualLongest == nil {
		a.usualLongest = make([]float64, len(a.links))
		for number := range a.usualLongest {
			having := where(a.sample, func(p *profile) bool { return a.indexOf(p).edges[int32(number)] != nil })
			a.usualLongest[number] = median(each(having, func(p *profile) float64 { return float64(p.index.edges[int32(number)].Longest) }))
		}
	}
	_, absent := r.absence()
	most := float64(max(absent, r.Schedule.Dormant))
	for i, number := range r.links {
		if !a.waits(a.links[number]) {
			most = max(most, float64(r.Edges[i].Longest)-a.usualLongest[number])
		}
	}
	return most
}

// isolate finds the edge and the time that set a rank apart most.
func (a *analysis) isolate(p *profile) (best evidence) {
	c := a.companyOf(p)
	consider := func(e evidence) {
		if e.score > best.score {
			best = e
		}
	}
	var edges []judged
	for i, number := range p.links {
		edge, l := &p.Edges[i], a.links[number]
		// Without the agent's notes, code before a poll cannot be told from waiting.
		if a.waits(l) || a.polls(l) && !p.SawPolls || edge.Total < (p.Ended-p.Began)/10_000 && edge.Longest < shortestStall {
			continue
		}
		j := judged{number, edge, c.counterparts(number)}
		if c.isDuty(edge, l, j.others) && (p.twin == nil || c.twinOf(number) != nil) {
			if e := c.stall(number, edge, j.others); p.twin == nil && e.score >= 1 {
				a.duties = append(a.duties, duty{p.rank, e})
			}
			j.others = nil
		}
		edges = append(edges, j)
		consider(c.stall(number, edge, j.others))
		consider(c.slow(j))
	}
	consider(c.stuck(a.Outcome == session.Hung))
	consider(c.dormant())
	// These say less of where and when, so they speak only if nothing else does.
	if best.score < 1 {
		consider(c.slowThroughout(edges, byMean))
		consider(c.slowThroughout(edges, byShortest))
		consider(c.otherPath(a.Outcome == session.Finished))
	}
	return best
}
