package outliers

import (
	"cmp"
	"math"
	"slices"

	"unhang/internal/smm"
)

// index finds a profile's edges. Only the few that are looked at closely get one.
type index struct {
	edges             map[int32]*smm.Edge // by link
	leaving, entering map[int32]*smm.Edge // by site: the code with the longest mean
	calls             map[int32]uint64    // by site
	roots             map[int32]bool
	// hiccup is the most by which a repeated piece of its code has taken longer than usual.
	hiccup float64
}

func (g *graph) indexOf(p *profile) *index {
	if p.index != nil {
		return p.index
	}
	p.Model = p.Detailed()
	x := &index{edges: map[int32]*smm.Edge{}, leaving: map[int32]*smm.Edge{}, entering: map[int32]*smm.Edge{}, calls: map[int32]uint64{}, roots: map[int32]bool{}}
	for i, calls := range p.Calls() {
		x.calls[p.sites[i]], x.roots[p.sites[i]] = calls, p.Sites[i].Root
	}
	for i, number := range p.links {
		edge, l := &p.Edges[i], g.links[number]
		if x.edges[number] = edge; l.inCall {
			continue
		}
		if other := x.leaving[l.from]; other == nil || edge.Mean() > other.Mean() {
			x.leaving[l.from] = edge
		}
		if other := x.entering[l.to]; other == nil || edge.Mean() > other.Mean() {
			x.entering[l.to] = edge
		}
		// Code that is usually this short has no reasons of its own to take long.
		const brief = 10_000
		if usual := quantile(&edge.Times, 0.5); edge.Count > 2 && usual < brief && !g.polls(l) {
			x.hiccup = max(x.hiccup, float64(edge.Longest)-usual)
		}
	}
	p.index = x
	return x
}

// kind is what ranks of one role share.
type kind struct{ role, partners int }

// company is a rank and those that it is compared with.
type company struct {
	*graph
	*profile
	peers []*profile
	kin   []*profile // the peers with as many partners and, if there are enough such, the same flow
	isKin map[*profile]bool
	ranks int
	// noise is how much longer than usual the machine makes some code take.
	noise float64
	// crowding is how long the peers wait for a core, for each unit of time on one. It is huge if that is not known.
	crowding float64
}

// companyOf adds some of the rank's own kind to the sample, which may have missed a grid's corners.
func (a *analysis) companyOf(p *profile) *company {
	c := &company{graph: a.graph, profile: p, ranks: a.ranks, isKin: map[*profile]bool{}}
	for _, other := range slices.Concat(a.sample, a.kinds[kind{p.role, p.Partners}]) {
		if other != p && !slices.Contains(c.peers, other) {
			c.peers = append(c.peers, other)
		}
	}
	c.kin = where(c.peers, func(other *profile) bool { return other.Partners == p.Partners })
	if alike := where(c.kin, func(other *profile) bool { return other.role == p.role }); len(alike) >= 2 {
		c.kin = alike
	}
	for _, other := range c.kin {
		c.isKin[other] = true
	}
	c.indexOf(p)
	c.noise = upper(each(c.peers, func(other *profile) float64 { return c.indexOf(other).hiccup }))
	c.crowding = median(each(append(slices.Clip(c.peers), cmp.Or(p.twin, p)), func(other *profile) float64 {
		if other.Schedule.Ran == 0 {
			return math.MaxInt32
		}
		return float64(other.Schedule.Queued) / float64(other.Schedule.Ran)
	}))
	if p.twin != nil {
		c.indexOf(p.twin)
	}
	return c
}

// leads reports whether the rank is one to which programs give work of its own.
func (c *company) leads() bool { return c.rank == 0 || c.rank == c.ranks-1 || len(c.kin) == 0 }

// isRoot reports whether it is the root of the collective at a site, as most are not.
func (c *company) isRoot(site int32) bool {
	return c.index.roots[site] && 2*len(where(c.peers, func(p *profile) bool { return p.index.roots[site] })) < len(c.peers)
}

// isHub reports whether it talks to far more ranks than the others do, as a manager does.
func (c *company) isHub() bool {
	return len(c.kin) == 0 && float64(c.Partners) >= 3*max(1, median(each(c.peers, func(p *profile) float64 { return float64(p.Partners) })))
}

// isCommon reports whether other ranks call the site too.
func (c *company) isCommon(site int32) bool {
	return len(where(c.peers, func(p *profile) bool { return p.index.calls[site] > 0 })) >= fewestPeers
}

// counterpart is what another rank has in the place of an edge.
type counterpart struct {
	*smm.Times
	of *profile
}

// counterparts returns the peers' times for a link. A rank that makes other calls than the rest, as at
// a grid's boundary, has links of its own; their code is somewhere after the same call or before the same call.
func (c *company) counterparts(number int32) (found []counterpart) {
	if c.isHub() {
		return nil
	}
	for _, p := range c.peers {
		if edge := p.index.edges[number]; edge != nil {
			found = append(found, counterpart{&edge.Times, p})
		}
	}
	switch l := c.graph.links[number]; {
	case l.inCall:
	case len(found) >= fewestPeers:
		if !slices.ContainsFunc(c.kin, func(p *profile) bool { return p.index.edges[number] != nil }) {
			found = append(found, around(l, c.kin)...)
		}
	case !c.leads() || c.isCommon(l.from) && c.isCommon(l.to):
		found = around(l, c.peers)
	}
	if len(found) < fewestPeers {
		return nil
	}
	return found
}

func around(l link, peers []*profile) (found []counterpart) {
	for _, p := range peers {
		edge := p.index.leaving[l.from]
		if other := p.index.entering[l.to]; edge == nil || other != nil && other.Mean() > edge.Mean() {
			edge = other
		}
		if edge != nil {
			found = append(found, counterpart{&edge.Times, p})
		}
	}
	return found
}

// isDuty reports whether more time on an edge than the others take looks like a role: the setting up and
// the output of a leading rank, or what a root does between collectives while the others have nothing to do.
func (c *company) isDuty(edge *smm.Edge, l link, others []counterpart) bool {
	const rarely = 2
	root := c.isRoot(l.from) || c.isRoot(l.to)
	if edge.Count <= rarely && min(c.index.calls[l.from], c.index.calls[l.to]) <= rarely {
		return root || c.rank == 0 || len(c.kin) == 0
	}
	if !root {
		return false
	}
	var passes uint64
	for i := range c.Edges {
		if e := &c.Edges[i]; !e.InCall && 10*e.Total >= edge.Total {
			passes = max(passes, e.Count)
		}
	}
	const nextToNothing = 200
	theirs := median(each(others, func(o counterpart) float64 { return shortestIn(o, always) }))
	idle := theirs < nextToNothing && 20*theirs < quantile(&edge.Times, 0.1)
	return idle || 2*edge.Count < passes
}

// expected is a measure's value on a healthy rank of this kind: the others' median, or that of its kin if it is more.
// Spread is a robust deviation.
func (c *company) expected(others []counterpart, measure func(counterpart) float64) (value, spread float64) {
	values := each(others, measure)
	value = median(values)
	spread = deviation(values)
	if c.twin != nil {
		return value, spread // the baseline knows better what the role takes
	}
	kin := where(others, func(o counterpart) bool { return c.isKin[o.of] })
	return max(value, median(each(kin, measure))), spread
}
