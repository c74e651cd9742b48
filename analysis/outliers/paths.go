package outliers

import (
	"math"
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/smm"
)

// fewestKin is how many ranks must agree on a path for another to be odd.
const fewestKin = 3

// otherPath finds a call that the rank makes more or less often than its kin, where those agree to the call.
// With a baseline, it is the change since then that they must agree on.
// In a job that has not finished, only calls that the others never make count.
func (c *company) otherPath(finished bool) (best evidence) {
	kin, onlyNew := c.kin, !finished
	if c.twin != nil {
		kin = where(c.peers, func(p *profile) bool { return p.twin != nil })
	} else {
		if len(kin) < fewestKin { // the other path may be what gave it another partner
			usual := int(median(each(c.peers, func(p *profile) float64 { return float64(p.Partners) })))
			kin, onlyNew = where(c.peers, func(p *profile) bool { return p.Partners == usual }), true
		}
		if len(kin) < fewestKin || !c.isOrdinary() {
			return best
		}
	}
	change := func(p *profile, site int32) float64 {
		if c.twin == nil {
			return float64(p.index.calls[site])
		}
		return float64(p.index.calls[site]) - float64(c.indexOf(p.twin).calls[site])
	}
	// Without a baseline, a call that a rank leaves out may be one for a neighbour that it lacks.
	mayOmit := !onlyNew && (c.twin != nil || len(kin)+2 >= len(c.peers))
	// Where the data decide the calls, as in a multigrid solver, some rank always makes a few that others do not.
	irregular := c.twin == nil && deviation(each(kin, (*profile).calls)) > 0
	for site, place := range c.places {
		site := int32(site)
		changes := each(kin, func(p *profile) float64 { return change(p, site) })
		agreed := median(changes)
		dissent := len(where(changes, func(value float64) bool { return value != agreed }))
		extra := change(c.profile, site) - agreed
		if dissent > len(kin)/8 || extra < 0 && !mayOmit || onlyNew && (agreed != 0 || c.isCommon(site)) || varies(place.Call) {
			continue
		}
		e := evidence{kind: KindPath, link: link{from: site, to: site}, got: float64(c.index.calls[site]), from: c.Began, until: c.Ended}
		e.usual = e.got - extra
		least := max(fewestVisits, e.usual/10)
		if irregular {
			least = max(least, c.calls()/20)
		}
		if c.twin != nil {
			if e.against = itsTwin; e.usual == 0 && finished {
				least = 1
			}
			// What the others do not do in either run says nothing of whether its count is fixed.
			if e.usual > 0 && e.got > 0 && !c.isCommon(site) {
				continue
			}
		} else if slices.ContainsFunc(c.peers, func(p *profile) bool { return p.Partners != c.Partners && float64(p.index.calls[site]) == e.got }) && e.usual > 0 {
			continue
		}
		// Counts would outweigh any time, so they are damped.
		if ratio := math.Abs(extra) / least; ratio >= 1 {
			e.score = 1 + math.Log10(ratio)
		}
		if e.score > best.score {
			best = c.placeOnPath(e)
		}
	}
	return best
}

func (p *profile) calls() (all float64) {
	for _, calls := range p.Calls() {
		all += float64(calls)
	}
	return all
}

// isOrdinary reports whether nothing suggests that the program has given the rank a part of its own.
func (c *company) isOrdinary() bool {
	var common, own uint64
	for site, calls := range c.index.calls {
		if c.isCommon(site) {
			common += calls
		} else {
			own += calls
		}
	}
	return c.rank != 0 && c.rank != c.ranks-1 && !c.isHub() && !slices.ContainsFunc(c.profile.sites, c.isRoot) && 4*common > own
}

// varies reports whether how often a call is made depends on when messages arrive.
func varies(call mpi.Call) bool { return call.Is(mpi.Polls) || call.Kind() == mpi.WaitsForAny }

// placeOnPath adds the most taken edge that leads to the call, and when it was taken.
func (c *company) placeOnPath(e evidence) evidence {
	site := e.to
	e.own = &smm.Times{}
	for i, number := range c.profile.links {
		if l := c.graph.links[number]; !l.inCall && l.to == site && c.Edges[i].Count > e.own.Count {
			e.link, e.own = l, &c.Edges[i].Times
		}
	}
	if e.own.Count == 1 {
		e.from, e.until = e.own.LongestAt, e.own.LongestAt+e.own.Longest
	}
	e.others = around(e.link, c.peers)
	return e
}
