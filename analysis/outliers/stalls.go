package outliers

import (
	"slices"

	"unhang/internal/smm"
)

// evidence is one way in which a rank differs. Its times are in microseconds.
type evidence struct {
	kind string
	// score is the difference over the most that a healthy rank would show.
	score float64
	link
	own    *smm.Times
	others []counterpart
	// got and usual are a time, or for another path a number of calls.
	got, usual, lost float64
	from, until      int64
	against          reference
}

// reference is what a rank was compared with.
type reference uint8

const (
	itsPeers reference = iota
	itsPast
	itsTwin
	itsPeersAndTwin
)

const (
	// shortestStall is above the delays that a busy scheduler deals out.
	shortestStall = 120_000
	// noiseMargin is how many times the peers' own irregularity a stall must last.
	noiseMargin = 3
)

// stall weighs an edge's longest time against the longest of the peers. Where it has no peers,
// or does its duty, it is weighed against the baseline or its own other times.
func (c *company) stall(number int32, edge *smm.Edge, others []counterpart) evidence {
	e := evidence{
		kind: KindStall, link: c.graph.links[number], own: &edge.Times, others: others,
		got: float64(edge.Longest), from: edge.LongestAt, until: edge.LongestAt + edge.Longest,
	}
	twin := c.twinOf(number)
	var longest, irregular float64
	switch {
	case len(others) > 0:
		longest, _ = c.expected(others, func(o counterpart) float64 { return float64(o.Longest) })
		e.usual, _ = c.expected(others, func(o counterpart) float64 { return quantile(o.Times, 0.5) })
		irregular = upper(each(others, func(o counterpart) float64 { return float64(o.Longest) })) - e.usual
	case twin != nil:
		e.against, e.others, e.usual = itsTwin, []counterpart{{twin, c.twin}}, quantile(twin, 0.5)
	case edge.Count > 2 && edge.Detail != nil:
		// It may have stalled more than once.
		longest = edge.Detail.Histogram.Nth(edge.Count - 2 - min(edge.Count/40, 2))
		e.against, e.usual = itsPast, quantile(&edge.Times, 0.5)
		irregular = longest - e.usual
	default:
		return evidence{}
	}
	// A rank that is always slow is no more so in its longest time.
	if edge.Count > 2 {
		longest = max(longest, quantile(&edge.Times, 0.5))
	}
	if twin != nil {
		longest = max(longest, float64(twin.Longest))
	}
	e.lost, e.score = e.got-e.usual, (e.got-longest)/c.allowance(longest, irregular)
	return e
}

// allowance is by how much a healthy rank may exceed the longest time that is expected of it.
func (c *company) allowance(longest, irregular float64) float64 {
	return max(shortestStall, longest, noiseMargin*max(irregular, c.noise))
}

// twinOf returns the rank's times for a link in the baseline, or nil.
func (c *company) twinOf(number int32) *smm.Times {
	if c.twin == nil || c.twin.index.edges[number] == nil {
		return nil
	}
	return &c.twin.index.edges[number].Times
}

// absence is how long a rank has been out of MPI at the model's end, and since which site.
func (p *profile) absence() (site int32, length int64) {
	if !p.Last.InCall && !p.idle {
		length = p.Ended - p.Last.Since
	}
	return p.sites[p.Last.Site], length
}

// stuck is stall for the code from which the rank has not come back.
func (c *company) stuck(hung bool) evidence {
	site, length := c.absence()
	e := evidence{
		kind: KindStuck, link: link{from: site, to: site}, got: float64(length), from: c.Last.Since, until: c.Ended,
		own: &smm.Times{Count: 1, Total: length, Longest: length},
	}
	longestOf := func(p *profile) (longest float64) {
		for i, number := range p.links {
			if l := c.graph.links[number]; l.from == site && !l.inCall {
				longest = max(longest, float64(p.Edges[i].Longest))
			}
		}
		if at, length := p.absence(); at == site && p != c.profile {
			longest = max(longest, float64(length))
		}
		return longest
	}
	for _, p := range c.peers {
		if edge := p.index.leaving[site]; edge != nil {
			e.others = append(e.others, counterpart{&edge.Times, p})
		}
	}
	e.usual = median(each(e.others, func(o counterpart) float64 { return quantile(o.Times, 0.5) }))
	longest := upper(each(where(c.peers, func(p *profile) bool { return p.index.calls[site] > 0 }), longestOf))
	past := c.index.leaving[site]
	if past != nil {
		longest = max(longest, longestOf(c.profile))
	}
	if past != nil && len(e.others) == 0 {
		e.against, e.usual = itsPast, quantile(&past.Times, 0.5)
	}
	e.to = c.usualNext(site)
	if c.twin != nil {
		longest = max(longest, longestOf(c.twin))
	}
	// Ranks that have all left MPI at different places are at work.
	longest = max(longest, median(each(c.peers, func(p *profile) float64 { _, length := p.absence(); return float64(length) })))
	duty := past == nil && c.twin == nil && (c.rank == 0 || len(c.kin) == 0 || slices.ContainsFunc(c.profile.sites, c.isRoot))
	if e.lost = e.got - e.usual; hung || !duty {
		e.score = (e.got - longest) / c.allowance(longest, 0)
	}
	return e
}

// usualNext returns the call that most often follows a site, on the rank or else on a peer. If none has, it returns the site.
func (c *company) usualNext(site int32) int32 {
	next, most := site, uint64(0)
	for _, p := range slices.Concat([]*profile{c.profile}, c.kin, c.peers) {
		for i, number := range p.links {
			if l := c.graph.links[number]; l.from == site && !l.inCall && p.Edges[i].Count > most {
				next, most = l.to, p.Edges[i].Count
			}
		}
		if most > 0 {
			break
		}
	}
	return next
}

// dormant is for a rank that was stopped or asleep inside a call, while the others spun in theirs. By its times alone it only waited.
func (c *company) dormant() (e evidence) {
	for i, number := range c.profile.links {
		edge, l := &c.Edges[i], c.graph.links[number]
		if l.inCall && smm.Spins(c.places[l.from].Call) && float64(edge.Longest) > e.got {
			e = evidence{
				kind: KindStall, link: l, own: &edge.Times, others: c.counterparts(number), against: itsPast,
				got: float64(edge.Longest), from: edge.LongestAt, until: edge.LongestAt + edge.Longest,
			}
			e.usual = byMean.of(counterpart{&edge.Times, c.profile}, always)
		}
	}
	if open := c.Ended - c.Last.Since; c.Last.InCall && smm.Spins(c.Sites[c.Last.Site].Call) && open > int64(e.got) {
		site := c.profile.sites[c.Last.Site]
		e = evidence{kind: KindStuck, link: link{site, site, true}, own: &smm.Times{}, got: float64(open), from: c.Last.Since, until: c.Ended}
	}
	// Some libraries do sleep, and then on every rank that waits.
	others := upper(each(c.peers, func(p *profile) float64 { return float64(p.Schedule.Dormant) }))
	if c.twin != nil {
		others = max(others, float64(c.twin.Schedule.Dormant))
	} else if len(c.peers) < fewestPeers {
		return evidence{}
	}
	e.lost, e.score = e.got-e.usual, min(e.got, float64(c.Schedule.Dormant))/max(2*shortestStall, 10*others)
	return e
}
