package variance

import (
	"cmp"
	"slices"
	"strings"

	"unhang/session"
)

// Cause is a call path that makes the runs differ.
type Cause struct {
	Score float64 `json:"score"` // its share of the blame; all add up to 1
	Location
	Call string `json:"call"`
	// Differing counts its events that had another outcome in another run, summed over the runs.
	Differing int `json:"differing"`
}

// quietWeight is how much a slice counts in which the distance does not rise.
const quietWeight = 0.1

// suspects has one Cause for each call path, whatever its number is in each run.
type suspects struct {
	byPath map[string]*Cause
	bySite map[runSite]*Cause
}

type runSite struct {
	run  *graph
	site session.SiteID
}

func (s suspects) of(g *graph, v int32) *Cause {
	k := g.kindOf(v)
	key := runSite{g, k.site()}
	if known := s.bySite[key]; known != nil {
		return known
	}
	cause := &Cause{Location: *g.site(v), Call: cmp.Or(k.chooser, k.posted).Name().String()}
	path := strings.Join(cause.Path, "\n") + cause.Library + cause.Call
	cause = cmp.Or(s.byPath[path], cause)
	s.bySite[key], s.byPath[path] = cause, cause
	return cause
}

// rankCauses shares out each slice's squared distance among the choices in it that fell otherwise. Other events only
// follow from those, unless a run parts from another at one. A slice without either goes on the account of the one before.
func rankCauses(roots []parting, series []Slice) []Cause {
	all := suspects{map[string]*Cause{}, map[runSite]*Cause{}}
	counts := make([]map[*Cause]int, len(series))
	count := func(g *graph, v int32) {
		slice, cause := g.vertices[v].slice, all.of(g, v)
		if counts[slice] == nil {
			counts[slice] = map[*Cause]int{}
		}
		counts[slice][cause]++
		cause.Differing++
	}
	for _, root := range roots {
		if !root.found() {
			continue
		}
		if !root.eachDiffering(count) {
			count(root.blamed())
		}
	}
	var shares map[*Cause]int
	if first := slices.IndexFunc(counts, func(count map[*Cause]int) bool { return count != nil }); first >= 0 {
		shares = counts[first]
	}
	total := 0.0
	for i, slice := range series {
		if counts[i] != nil {
			shares = counts[i]
		}
		weight, sum := slice.Distance*slice.Distance, 0
		if !slice.Rises {
			weight *= quietWeight
		}
		for _, n := range shares {
			sum += n
		}
		for cause, n := range shares {
			cause.Score += weight * float64(n) / float64(sum)
		}
		total += weight
	}
	causes := []Cause{}
	for _, cause := range all.byPath {
		if cause.Score > 0 {
			cause.Score /= total
			causes = append(causes, *cause)
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), slices.Compare(a.Path, b.Path), cmp.Compare(a.Call, b.Call))
	})
	return causes
}

// eachDiffering visits the events to blame, and reports whether the parting itself was among them.
func (p parting) eachDiffering(visit func(*graph, int32)) (visitedParting bool) {
	var unforced session.SiteID // where the program by itself did something else
	if blamed, _ := p.blamed(); blamed == p.own && p.inOther != none && !p.involves(isChosen) {
		unforced = p.own.kindOf(p.inOwn).site()
	}
	for v := range int32(len(p.own.vertices)) {
		k := p.own.kindOf(v)
		isUnforced := unforced != 0 && k.site() == unforced
		if k.chooser == nil && !isUnforced {
			continue
		}
		// A choice that the other run never came to is no evidence.
		if twin := p.twin(v); twin == none && isUnforced || twin != none && p.own.label(v) != p.other.label(twin) {
			visit(p.own, v)
			visitedParting = visitedParting || v == p.inOwn
		}
	}
	return visitedParting
}
