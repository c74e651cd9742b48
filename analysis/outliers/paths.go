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
	kin := c.kin
	if c.twin != nil {
		kin = where(c.peers, func(p *profile) bool { return p.twin != nil })
	} else if c.leads() || len(kin) < fewestKin {
		return best
	}
	change := func(p *profile, site int32) float64 {
		if c.twin == nil {
			return float64(p.index.calls[site])
		}
		return float64(p.index.calls[site]) - float64(c.indexOf(p.twin).calls[site])
	}
	// Without a baseline, a call that a rank leaves out may be one for a neighbour that it lacks.
	mayOmit := finished && (c.twin != nil || len(kin)+2 >= len(c.peers))
	for site, place := range c.places {
		site := int32(site)
		changes := each(kin, func(p *profile) float64 { return change(p, site) })
		agreed := median(changes)
		dissent := len(where(changes, func(value float64) bool { return value != agreed }))
		extra := change(c.profile, site) - agreed
		if dissent > len(kin)/8 || extra < 0 && !mayOmit || !finished && agreed != 0 || varies(place.Call) || c.index.roots[site] && c.twin == nil {
			continue
		}
		e := evidence{kind: KindPath, link: link{from: site, to: site}, got: float64(c.index.calls[site]), from: c.Began, until: c.Ended}
		e.usual = e.got - extra
		least := max(fewestVisits, e.usual/10)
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
	e.others = c.around(e.link)
	return e
}
