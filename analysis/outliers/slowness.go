package outliers

import (
	"math"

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

// span is a time from one microsecond until before another.
type span struct{ from, until int64 }

// within returns the count and the sum of the times that ended in a span. Phases count by their middle.
func within(t *smm.Times, shift uint8, s span) (count, total float64) {
	if t.Detail == nil || len(t.Detail.Phases) == 0 {
		return float64(t.Count), float64(t.Total)
	}
	for _, phase := range t.Detail.Phases {
		if middle := phase.Number<<shift + 1<<shift/2; middle >= s.from && middle < s.until {
			count, total = count+float64(phase.Count), total+float64(phase.Total)
		}
	}
	return count, total
}

// steadyMean leaves out the longest time, which is a stall's business.
func steadyMean(t *smm.Times, shift uint8, s span) (mean, count float64) {
	count, total := within(t, shift, s)
	if ended := t.LongestAt + t.Longest; count > 1 && (count == float64(t.Count) || ended >= s.from && ended < s.until) {
		count, total = count-1, max(0, total-float64(t.Longest))
	}
	if count == 0 {
		return t.Mean(), 0
	}
	return total / count, count
}

// weigh compares a measure of the rank's times with that of the others. Visits is how often the difference is lost.
func (c *company) weigh(j judged, visits, standardError float64, measure func(counterpart) float64) evidence {
	e := evidence{kind: KindSlow, link: c.graph.links[j.number], own: &j.edge.Times, others: j.others, got: measure(counterpart{&j.edge.Times, c.profile})}
	var spread float64
	e.usual, spread = c.expected(j.others, measure)
	slowdown := leastSlowdown
	if len(j.others) == 0 {
		// Two runs differ by more than two ranks of one run.
		e.against, e.others, slowdown = itsTwin, []counterpart{{c.twinOf(j.number), c.twin}}, 1
		e.usual = measure(e.others[0])
	} else {
		e.usual *= c.handicap(j)
	}
	excess := e.got - e.usual
	if c.polls(e.link) {
		excess -= longestUnseenWait
	}
	// A few peers may agree by chance.
	sigmas := leastSigmas * (1 + 3/float64(len(e.others)))
	e.lost = excess * visits
	e.score = min(excess/max(slowdown*e.usual, sigmas*spread, leastSigmas*standardError, 1), e.lost/c.leastLoss())
	return e
}

func (c *company) leastLoss() float64 {
	return max(leastLoss, leastShare*float64(c.Ended-c.Began), noiseMargin*c.noise)
}

// handicap is how many times as long as its peers the rank took in the baseline, or 1.
func (c *company) handicap(j judged) float64 {
	twin := c.twinOf(j.number)
	if twin == nil {
		return 1
	}
	var means []float64
	for _, o := range j.others {
		if o.of.twin != nil && c.indexOf(o.of.twin).edges[j.number] != nil {
			means = append(means, o.of.twin.index.edges[j.number].Mean())
		}
	}
	if len(means) == 0 {
		means = each(j.others, func(o counterpart) float64 { return o.Mean() })
	}
	return max(1, twin.Mean()/max(1, median(means)))
}

// slowIn weighs the mean time within a span.
func (c *company) slowIn(j judged, s span) evidence {
	_, visits := steadyMean(&j.edge.Times, c.PhaseShift, s)
	if visits < fewestVisits-1 {
		return evidence{}
	}
	scatter := median(each(j.others, func(o counterpart) float64 { return o.Deviation() }))
	e := c.weigh(j, visits, scatter/math.Sqrt(visits), func(o counterpart) float64 {
		in := s
		if o.of == c.twin {
			in = always
		}
		mean, _ := steadyMean(o.Times, o.of.PhaseShift, in)
		return mean
	})
	e.from, e.until = max(s.from, c.Began), min(s.until, c.Ended)
	return e
}

var always = span{0, math.MaxInt64}

// slow finds the phases in which an edge is slowest against its peers.
func (c *company) slow(j judged) evidence {
	if j.edge.Count < fewestVisits || j.edge.Detail == nil || len(j.others) == 0 && c.twinOf(j.number) == nil {
		return evidence{}
	}
	e := c.slowIn(j, always) // which has enough visits
	// Sharing a core stretches some times and leaves others alone, so the shorter ones show more than the mean.
	const enoughForQuantile = 12
	if j.edge.Count >= enoughForQuantile {
		count := float64(j.edge.Count)
		scatter := median(each(j.others, func(o counterpart) float64 { return quantile(o.Times, 0.5) - quantile(o.Times, 0.1) }))
		e.score = max(e.score, c.weigh(j, count, scatter/math.Sqrt(count), func(o counterpart) float64 { return quantile(o.Times, 0.25) }).score)
	}
	if worst, found := c.worstSpan(j); found {
		part := c.slowIn(j, worst)
		// Picking the worst of many spans finds something in any rank.
		const penalty = 2
		score := max(e.score, part.score/penalty)
		if part.score > 0 && part.lost > 0.8*e.lost {
			e = part
		}
		e.score = score
	}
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
		usual := median(each(j.others, func(o counterpart) float64 {
			mean, _ := steadyMean(o.Times, o.of.PhaseShift, spanOf(i, i))
			return mean
		}))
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
func (c *company) slowThroughout(edges []judged) (e evidence) {
	var own, usual, most float64
	apart := map[*profile]float64{} // how much more each peer would have taken for the rank's visits
	for _, j := range edges {
		if len(j.others) == 0 || j.edge.Count < fewestVisits || c.polls(c.graph.links[j.number]) {
			continue
		}
		measure := func(o counterpart) float64 { mean, _ := steadyMean(o.Times, 0, always); return mean }
		visits := float64(j.edge.Count)
		part := c.weigh(j, visits, 0, measure)
		own, usual = own+part.got*visits, usual+part.usual*visits
		for _, o := range j.others {
			apart[o.of] += (measure(o) - part.usual) * visits
		}
		if weight := part.lost * part.distance(); weight > most {
			e, most = part, weight
		}
	}
	if most == 0 {
		return evidence{}
	}
	var values []float64
	for _, value := range apart {
		values = append(values, value)
	}
	sigmas := leastSigmas * (1 + 3/float64(len(values)))
	e.lost, e.from, e.until = own-usual, c.Began, c.Ended
	e.score = e.lost / max(leastSlowdown*usual, sigmas*deviation(values), c.leastLoss())
	return e
}

// distance is the Lk-norm between the rank's times and those of the typical one among the others.
func (e *evidence) distance() float64 {
	if len(e.others) == 0 {
		return 0
	}
	mean := median(each(e.others, func(o counterpart) float64 { return o.Mean() }))
	scatter := median(each(e.others, func(o counterpart) float64 { return o.Deviation() }))
	return float64(lkNorm(normalOf(e.own.Mean(), e.own.Deviation()), normalOf(mean, scatter)))
}
