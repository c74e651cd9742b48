// Package smm holds a rank's semi-Markov model, learns it from the journal and codes it.
//
// A rank is either in the MPI call of some site or in the code after it. An edge leads from one
// such state to the next, and knows how often it was taken and how long that took.
// Times are in microseconds since the session began.
package smm

import (
	"cmp"
	"math"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Phases is the most equal parts into which a model divides its rank's life.
const Phases = 16

// Model is what one rank has done.
type Model struct {
	Sites []Site // in the order of their first calls
	Edges []Edge
	// Partners counts the other ranks with which it exchanged messages, which tells a grid's boundary or a manager from the rest.
	Partners     int
	Began, Ended int64
	// PhaseShift gives the phases: a time's is time>>PhaseShift.
	PhaseShift uint8
	Last       Position
	Schedule   Schedule
	// SawPolls is true if time spent in polls that failed is left out. The journal alone does not show them.
	SawPolls bool
	// Partial is true if the rank had more sites or edges than a model holds.
	Partial bool

	// Of a decoded model: what Detailed makes it from again.
	stored  []byte
	renames []func(Place) Place
}

// Place is a call site, alike on all ranks.
type Place struct {
	ID   journal.SiteID
	Call mpi.Call
}

// Site is a place as one rank used it.
type Site struct {
	Place
	Root bool // the rank has been the root of the collective
}

// Position is the state that a rank is in.
type Position struct {
	Site   uint16
	InCall bool
	Since  int64
}

// Edge is the code from the return of one call to the next call, or with InCall the call at From itself.
type Edge struct {
	From, To uint16 // places in Sites
	InCall   bool
	Times
}

// Times is the distribution of an edge's times.
type Times struct {
	Count              uint64
	Total              int64
	Squares            float64
	Longest, LongestAt int64
	// Detail is nil for an edge that was taken once, for calls that wait, and after Decode.
	Detail *Detail
}

// Detail shows an edge's times by length and by phase.
type Detail struct {
	Histogram Histogram
	Phases    []Phase // in order; none are stored for an edge that takes next to no time
}

// Phase has the times that ended in one phase.
type Phase struct {
	Number   int64
	Count    uint64
	Total    int64
	Shortest int64
}

// Mean returns the average time.
func (t *Times) Mean() float64 { return float64(t.Total) / float64(max(t.Count, 1)) }

// Deviation returns the standard deviation.
func (t *Times) Deviation() float64 {
	mean := t.Mean()
	return math.Sqrt(max(0, t.Squares/float64(max(t.Count, 1))-mean*mean))
}

// Histogram returns the times by length. Without a Detail, all are taken to be the mean.
func (t *Times) Histogram() Histogram {
	if t.Detail != nil {
		return t.Detail.Histogram
	}
	return Histogram{BinOf(int64(t.Mean())), []uint64{t.Count}}
}

// Plus returns the times of both.
func (t *Times) Plus(other *Times) Times {
	sum := Times{t.Count + other.Count, t.Total + other.Total, t.Squares + other.Squares, t.Longest, t.LongestAt, nil}
	if other.Longest > t.Longest {
		sum.Longest, sum.LongestAt = other.Longest, other.LongestAt
	}
	if t.Detail == nil && other.Detail == nil {
		return sum
	}
	sum.Detail = &Detail{Histogram: t.Histogram().Plus(other.Histogram())}
	for _, part := range []*Detail{t.Detail, other.Detail} {
		if part != nil {
			sum.Detail.Phases = append(sum.Detail.Phases, part.Phases...)
		}
	}
	slices.SortStableFunc(sum.Detail.Phases, func(a, b Phase) int { return cmp.Compare(a.Number, b.Number) })
	sum.Detail.Phases = coarsened(sum.Detail.Phases, 0)
	return sum
}

// coarsened makes phases 2^by times as long, in place.
func coarsened(phases []Phase, by uint8) []Phase {
	kept := phases[:0]
	for _, phase := range phases {
		phase.Number >>= by
		if last := len(kept) - 1; last >= 0 && kept[last].Number == phase.Number {
			kept[last].Count += phase.Count
			kept[last].Total += phase.Total
			kept[last].Shortest = min(kept[last].Shortest, phase.Shortest)
		} else {
			kept = append(kept, phase)
		}
	}
	return kept
}

// MayWait reports whether the time in a call can be that of waiting for another rank.
func MayWait(call mpi.Call) bool {
	return call.Kind() != mpi.Local && call.Kind() != mpi.FileAccess && !call.Is(mpi.Nonblocking)
}

// Calls returns how often the rank has called each of its sites.
func (m *Model) Calls() []uint64 {
	calls := make([]uint64, len(m.Sites))
	for i := range m.Edges {
		if edge := &m.Edges[i]; !edge.InCall {
			calls[edge.To] += edge.Count
		}
	}
	for site := range calls {
		calls[site] = max(calls[site], 1) // no edge leads to a thread's first call
	}
	return calls
}

// Stages divides the sites into the program's outermost loops and the single calls between them.
// It returns each site's stage, counted from 0.
func (m *Model) Stages() []int {
	// Sites are in the order of their first calls, so an edge that leads back closes a loop around all between.
	reach := make([]int, len(m.Sites))
	for i := range m.Edges {
		edge := &m.Edges[i]
		reach[edge.To] = max(reach[edge.To], int(edge.From))
	}
	stages, stage, end := make([]int, len(m.Sites)), -1, -1
	for site := range stages {
		if site > end {
			stage++
		}
		stages[site], end = stage, max(end, site, reach[site])
	}
	return stages
}

// Rename gives sites other places. Those that then share one become one site, and likewise their edges.
func (m *Model) Rename(rename func(Place) Place) {
	if !slices.ContainsFunc(m.Sites, func(s Site) bool { return rename(s.Place) != s.Place }) {
		return
	}
	m.renames = append(m.renames, rename)
	numbers, sites, renumbered := make(map[Place]uint16, len(m.Sites)), m.Sites[:0], make([]uint16, len(m.Sites))
	for old, site := range m.Sites {
		site.Place = rename(site.Place)
		if _, known := numbers[site.Place]; !known {
			numbers[site.Place], sites = uint16(len(sites)), append(sites, site)
		}
		renumbered[old] = numbers[site.Place]
		sites[renumbered[old]].Root = sites[renumbered[old]].Root || site.Root
	}
	places, edges := make(map[uint64]int, len(m.Edges)), m.Edges[:0]
	for _, edge := range m.Edges {
		edge.From, edge.To = renumbered[edge.From], renumbered[edge.To]
		key := uint64(edge.From)<<17 | uint64(edge.To)<<1 | bit(edge.InCall)
		if at, known := places[key]; known {
			edges[at].Times = edges[at].Plus(&edge.Times)
		} else {
			places[key], edges = len(edges), append(edges, edge)
		}
	}
	m.Sites, m.Edges, m.Last.Site = sites, edges, renumbered[m.Last.Site]
}
