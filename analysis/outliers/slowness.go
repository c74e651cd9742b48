package outliers

import (
	"maps"
	"math"
	"slices"

	"unhang/internal/smm"
)

// A slow rank takes this much longer than its peers, by this many of their deviations, and loses this much by it.
const (
	leastSlowdown = 0.3
	leastSigmas   = 6
	leastShare    = 0.04 // of the run
	leastLoss     = 80_000
	// longestUnseenWait is how long a rank may poll in vain without the agent's noticing.
	longestUnseenWait = 30_000
	fewestVisits      = 3
)

// judged is an edge for which a rank is answerable, with what it is compared with.
type judged struct {
	number int32
	edge   *smm.Edge
	others []counterpart
}

// slowIn compares the rank's times within a span with those of the others.
func (c *company) slowIn(j judged, s span, by *yardstick) evidence {
	_, visits := steadyMean(counterpart{&j.edge.Times, c.profile}, s)
	if visits < fewestVisits-1 {
		return evidence{}
	}
	measure := func(o counterpart) float64 { return by.of(o, s) }
	e := evidence{
		kind: KindSlow, link: c.graph.links[j.number], own: &j.edge.Times, others: j.others,
		got: measure(counterpart{&j.edge.Times, c.profile}), from: max(s.from, c.Began), until: min(s.until, c.Ended),
	}
	var spread float64
	e.usual, spread = c.expected(j.others, measure)
	if len(j.others) == 0 {
		e.against, e.others = itsTwin, []counterpart{{c.twinOf(j.number), c.twin}}
		e.usual = by.of(e.others[0], always)
	} else if handicap := c.handicap(j, by); handicap > 1 {
		e.against, e.usual = itsPeersAndTwin, e.usual*handicap
	}
	excess := e.got - e.usual
	if c.polls(e.link) {
		excess -= longestUnseenWait
	}
	standardError := median(each(e.others, by.scatter)) / math.Sqrt(visits)
	e.lost = excess * visits
	allowed := max(c.leeway(e, by), sigmas(len(e.others))*spread, leastSigmas*standardError)
	if s != always {
		allowed *= 2 // picking the worst of many spans finds something in any rank
	}
	// Sharing cores stretches the run, of which the loss must be a part, but not the shortest times.
	stretch := max(1, min(j.edge.Mean()/max(1, e.got), 1+c.crowding, 8))
	e.score = min(excess/allowed, stretch*e.lost/c.leastLoss())
	return e
}

// sigmas allows for a few peers agreeing by chance.
func sigmas(peers int) float64 { return leastSigmas * (1 + 3/float64(peers)) }

// leeway is by how much a healthy rank may exceed the usual time.
func (c *company) leeway(e evidence, by *yardstick) float64 {
	slowdown := leastSlowdown
	if e.against == itsTwin {
		slowdown = 0.75 // two runs differ by more than two ranks of one run
	}
	// A scheduler is not fair to the ranks on its fuller cores. If it were at work, the peers' times would vary too.
	stretch := median(each(e.others, func(o counterpart) float64 { return o.Mean()/max(1, shortestIn(o, always)) - 1 }))
	unfair := by.unfairness(e.usual) * min(1, c.crowding)
	if e.usual > timeSlice/6 {
		unfair = min(unfair, 3*stretch*e.usual)
	}
	const resolution = 2
	return max(slowdown*e.usual, unfair, resolution)
}

func (c *company) leastLoss() float64 {
	return max(leastLoss, leastShare*float64(c.Ended-c.Began), noiseMargin*c.noise)
}

// handicap is how many times as long as its peers the rank took in the baseline, or 1.
func (c *company) handicap(j judged, by *yardstick) float64 {
	twin := c.twinOf(j.number)
	if twin == nil {
		return 1
	}
	measure := func(o counterpart) float64 { return by.of(o, always) }
	var then []counterpart
	for _, o := range j.others {
		if o.of.twin != nil && c.indexOf(o.of.twin).edges[j.number] != nil {
			then = append(then, counterpart{&o.of.twin.index.edges[j.number].Times, o.of.twin})
		}
	}
	if len(then) == 0 {
		then = j.others
	}
	return max(1, measure(counterpart{twin, c.twin})/max(1, median(each(then, measure))))
}

// slow finds the phases in which an edge is slowest against its peers.
func (c *company) slow(j judged) evidence {
	if j.edge.Count < fewestVisits || j.edge.Detail == nil || len(j.others) == 0 && c.twinOf(j.number) == nil {
		return evidence{}
	}
	e := c.slowIn(j, always, byMean)
	shortest := c.slowIn(j, always, byShortest)
	score := max(e.score, shortest.score)
	if e.lost <= 0 {
		e = shortest
	}
	if worst, found := c.worstSpan(j); found {
		part := c.slowIn(j, worst, byMean)
		score = max(score, part.score, c.slowIn(j, worst, byShortest).score)
		if part.score > 0 && part.lost > 0.8*e.lost {
			e = part
		}
	}
	e.score = score
	return e
}

// worstSpan returns the run of phases in which the edge's excess over its peers is most concentrated.
func (c *company) worstSpan(j judged) (worst span, found bool) {
	phases := j.edge.Detail.Phases
	excess := make([]float64, len(phases))
	spanOf := func(first, last int) span {
		return span{phases[first].Number << c.PhaseShift, (phases[last].Number + 1) << c.PhaseShift}
	}
	for i, phase := range phases {
		usual := median(each(j.others, func(o counterpart) float64 { return byMean.of(o, spanOf(i, i)) }))
		if twin := c.twinOf(j.number); len(j.others) == 0 {
			usual = twin.Mean()
		}
		excess[i] = float64(phase.Total) - usual*float64(phase.Count)
	}
	most := 0.0
	for first := range phases {
		sum := 0.0
		for last := first; last < len(phases); last++ {
			sum += excess[last]
			if weight := sum / math.Pow(float64(last-first+1), 0.3); weight > most {
				worst, most = spanOf(first, last), weight
			}
		}
	}
	return worst, most > 0
}

// slowThroughout adds up all edges, for a rank that loses a little on each. It names the one that differs most.
func (c *company) slowThroughout(edges []judged, by *yardstick) (e evidence) {
	var lost, allowed, variance, most float64
	apart := map[*profile]float64{} // how much more each peer would have taken for the rank's visits
	for _, j := range edges {
		if len(j.others) == 0 || j.edge.Count < fewestVisits || c.polls(c.graph.links[j.number]) {
			continue
		}
		visits := float64(j.edge.Count)
		part := c.slowIn(j, always, by)
		scatter := median(each(j.others, by.scatter))
		lost, allowed, variance = lost+part.lost, allowed+c.leeway(part, by)*visits, variance+scatter*scatter*visits
		for _, o := range j.others {
			apart[o.of] += (by.of(o, always) - part.usual) * visits
		}
		if weight := part.lost * part.distance(); weight > most {
			e, most = part, weight
		}
	}
	if most == 0 {
		return evidence{}
	}
	e.lost, e.from, e.until = lost, c.Began, c.Ended
	e.score = lost / max(allowed, sigmas(len(apart))*deviation(slices.Collect(maps.Values(apart))), leastSigmas*math.Sqrt(variance), c.leastLoss())
	return e
}

// distance is the Lk-norm between the rank's times and those of the typical one among the others.
func (e *evidence) distance() float64 {
	if len(e.others) == 0 {
		return 0
	}
	mean := median(each(e.others, func(o counterpart) float64 { return o.Mean() }))
	scatter := median(each(e.others, func(o counterpart) float64 { return o.Deviation() }))
	return float64(lkNorms().between(normalOf(e.own.Mean(), e.own.Deviation()), normalOf(mean, scatter)))
}
