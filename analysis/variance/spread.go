package variance

import (
	"cmp"
	"slices"
	"strings"

	"unhang/session"
)

// Spread counts the data that ranks gave out at one call path. It shows whether a difference stays where it
// arose, as a reduced timing does, or reaches the answers.
type Spread struct {
	Location
	Call      string `json:"call"`
	Differing int    `json:"differing"`
	Total     int    `json:"total"`

	first uint32 // the earliest clock of those that differ
}

// spreadOf counts in the run that the pairs have in common.
func spreadOf(pairs []pair) []Spread {
	spread := []Spread{}
	if len(pairs) == 0 {
		return spread
	}
	g := pairs[0].own
	bySite, byPath := map[session.SiteID]*Spread{}, map[string]*Spread{}
	for v := range int32(len(g.vertices)) {
		k := g.kindOf(v)
		if !g.vertices[v].summed || k.role == leaves {
			continue
		}
		s := bySite[k.posted.Site]
		if s == nil {
			s = &Spread{Location: locationOf(g.Sites[k.posted.Site]), Call: k.posted.Name().String()}
			path := strings.Join(s.Path, "\n") + s.Library + s.Call
			s = cmp.Or(byPath[path], s)
			bySite[k.posted.Site], byPath[path] = s, s
		}
		if s.Total++; slices.ContainsFunc(pairs, func(p pair) bool { return p.dataDiffer(v) }) {
			s.Differing++
			s.first = min(cmp.Or(s.first, g.vertices[v].clock), g.vertices[v].clock)
		}
	}
	for _, s := range byPath {
		if s.Differing > 0 {
			spread = append(spread, *s)
		}
	}
	slices.SortFunc(spread, func(a, b Spread) int { return cmp.Or(cmp.Compare(a.first, b.first), slices.Compare(a.Path, b.Path)) })
	return spread
}
