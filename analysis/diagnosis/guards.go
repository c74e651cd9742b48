package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"unhang/session"
	"unhang/stat"
)

// Without a replay, the flow graph can only say which conditions lie between two calls.

func (d *draft) addPartingGuards(p *commParting) {
	var before session.SiteID
	if p.Round > 0 {
		before = p.stepOf(p.Odd.Way, p.Round-1).Site
	}
	d.addCandidates(d.job.Guards.Between(p.usual.Site, p.odd.Site, before))
}

func (d *draft) addOmissionGuards(omitted, later session.SiteID) {
	d.addCandidates(d.job.Guards.Around(omitted, later))
}

// addCandidates says nothing rather than leave some out.
func (d *draft) addCandidates(conditions []stat.Frame) {
	const most = 5
	if len(conditions) == 0 || len(conditions) > most {
		return
	}
	slices.SortFunc(conditions, func(a, b stat.Frame) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	var sites []string
	for _, condition := range conditions {
		sites = append(sites, condition.Site())
	}
	text := sites[len(sites)-1]
	if len(sites) > 1 {
		text = strings.Join(sites[:len(sites)-1], ", ") + " or " + text
	}
	d.detail("That could have been decided at %s.", text)
}
