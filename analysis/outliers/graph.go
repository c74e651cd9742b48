package outliers

import (
	"cmp"
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/smm"
)

// graph numbers the sites and edges of all models alike.
type graph struct {
	places  []smm.Place
	sites   map[smm.Place]int32
	links   []link
	numbers map[link]int32
}

// link is an edge of the graph.
type link struct {
	from, to int32
	inCall   bool
}

// profile is a model in the graph's numbers.
type profile struct {
	*smm.Model
	rank    int
	sites   []int32 // parallels Sites
	links   []int32 // parallels Edges
	regions []region
	role    int
	twin    *profile // the same rank in the baseline
	idle    bool     // it may be out of MPI for good, or polling
	index   *index
}

// region is an edge of a compressed model. Its times leave out the calls that wait.
type region struct {
	number             int32
	probability, count float32
	normal
}

func newGraph() *graph { return &graph{sites: map[smm.Place]int32{}, numbers: map[link]int32{}} }

// add returns the profiles of the ranks that have a model.
func (g *graph) add(models []*smm.Model) (profiles []*profile) {
	for rank, m := range models {
		if m == nil {
			continue
		}
		p := &profile{Model: m, rank: rank, sites: make([]int32, len(m.Sites)), links: make([]int32, len(m.Edges))}
		for i, site := range m.Sites {
			p.sites[i] = intern(g.sites, &g.places, site.Place)
		}
		for i := range m.Edges {
			edge := &m.Edges[i]
			p.links[i] = intern(g.numbers, &g.links, link{p.sites[edge.From], p.sites[edge.To], edge.InCall})
		}
		profiles = append(profiles, p)
	}
	return profiles
}

func intern[T comparable](numbers map[T]int32, values *[]T, value T) int32 {
	number, known := numbers[value]
	if !known {
		number = int32(len(*values))
		numbers[value], *values = number, append(*values, value)
	}
	return number
}

// waits reports whether the link's time can be that of waiting for another rank, for which a rank is not to blame.
func (g *graph) waits(l link) bool { return l.inCall && smm.MayWait(g.places[l.from].Call) }

// chains returns for each link the first of its chain: a run of links that no rank enters or leaves midway.
func (g *graph) chains() []int32 {
	const none, several = -1, -2
	entering, leaving := slices.Repeat([]int32{none}, len(g.places)), slices.Repeat([]int32{none}, len(g.places))
	note := func(only *int32, number int) {
		if *only == none {
			*only = int32(number)
		} else {
			*only = several
		}
	}
	for number, l := range g.links {
		if !l.inCall {
			note(&entering[l.to], number)
			note(&leaving[l.from], number)
		}
	}
	heads := make([]int32, len(g.links))
	for number := range heads {
		heads[number] = int32(number)
	}
	head := func(number int32) int32 {
		for heads[number] != number {
			heads[number] = heads[heads[number]]
			number = heads[number]
		}
		return number
	}
	for number, l := range g.links {
		if before := entering[l.from]; before >= 0 && (l.inCall || leaving[l.from] >= 0) {
			heads[head(int32(number))] = head(before)
		}
	}
	for number := range heads {
		heads[number] = head(int32(number))
	}
	return heads
}

// compress makes one region of each chain, with the sums of its means and deviations.
func (g *graph) compress(profiles []*profile) {
	heads := g.chains()
	departures, places := make([]float32, len(g.places)), make([]int, len(g.links)) // places count from 1
	var regions []region
	for _, p := range profiles {
		regions = regions[:0]
		for i, number := range p.links {
			edge, l, head := &p.Edges[i], g.links[number], heads[number]
			if !l.inCall {
				departures[l.from] += float32(edge.Count)
			}
			if places[head] == 0 {
				regions = append(regions, region{number: head})
				places[head] = len(regions)
			}
			r := &regions[places[head]-1]
			if r.count = max(r.count, float32(edge.Count)); !g.waits(l) && !g.polls(l) {
				r.mean, r.deviation = r.mean+float32(edge.Mean()), r.deviation+float32(edge.Deviation())
			}
		}
		for i := range regions {
			r := &regions[i]
			if r.probability = 1; !g.links[r.number].inCall {
				r.probability = r.count / max(r.count, departures[g.links[r.number].from])
			}
			r.normal, places[r.number] = normalOf(float64(r.mean), float64(r.deviation)), 0
		}
		for _, site := range p.sites {
			departures[site] = 0
		}
		slices.SortFunc(regions, func(a, b region) int { return cmp.Compare(a.number, b.number) })
		p.regions = slices.Clone(regions)
	}
}

// polls reports whether the link ends in a poll. Its time then includes short waits, in polls that failed.
func (g *graph) polls(l link) bool { return !l.inCall && g.places[l.to].Call.Is(mpi.Polls) }
