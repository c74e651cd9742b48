// Package variance compares runs of one program: how far their event graphs are apart, when and where that
// arises, and which data differ first. The method is that of ANACIN-X, by Dylan Chapp and Michela Taufer.
package variance

import (
	"fmt"
	"slices"
	"strings"

	"unhang/session"
	"unhang/stat"
)

// Result says how runs differ. Where it names a run, 0 is the first.
type Result struct {
	Runs     []Run       `json:"runs"`
	Distance [][]float64 `json:"distance"`
	// First is the earliest receive that differs, or nil. Earlier is set if another event differs before any receive does.
	First   *Fork `json:"first"`
	Earlier *Fork `json:"earlier,omitempty"`
	// Slices are equal parts of logical time.
	Slices   []Slice  `json:"slices"`
	Causes   []Cause  `json:"causes"`
	Contents Contents `json:"contents"`
}

// Run is one of the compared jobs.
type Run struct {
	Session   string          `json:"session"`
	Job       int             `json:"job"`
	Jobs      int             `json:"jobs"` // in the session
	Outcome   session.Outcome `json:"outcome"`
	Events    int             `json:"events"`
	Checksums bool            `json:"checksums"`
	CallPaths bool            `json:"call_paths"`
}

// Location is a place in the program. Without recorded call paths, Path has only the site's own function.
type Location struct {
	Site  string     `json:"site"`
	Path  []string   `json:"path"` // outermost first
	Frame stat.Frame `json:"-"`
}

func locationOf(site session.Site) Location {
	location := Location{Site: site.String(), Path: []string{}, Frame: site.Frame}
	for _, frame := range site.CallPath() {
		if text := strings.TrimSpace(frame.Function + " " + frame.Site()); text != "" {
			location.Path = append(location.Path, text)
		}
	}
	return location
}

// Comparison gathers the event graphs of runs. It keeps no session, so that each history can be freed once it is read.
type Comparison struct {
	graphs  []*graph
	classes map[uint64]int32
}

// Add reads one more run, which Jobs must have chosen.
func (c *Comparison) Add(s *session.Session, job *session.Job) error {
	if c.classes == nil {
		c.classes = map[uint64]int32{}
	}
	g, err := buildGraph(job, s.Checksums, c.classes)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	g.Run = Run{s.Path, job.Number, len(s.Jobs), job.Outcome(), len(g.vertices), s.Checksums, s.CallPaths}
	g.number, c.graphs = len(c.graphs), append(c.graphs, g)
	return nil
}

// Result compares the runs that were added, of which there must be at least one.
func (c *Comparison) Result() Result {
	var result Result
	for _, g := range c.graphs {
		result.Runs = append(result.Runs, g.Run)
	}
	result.Distance, result.Slices = measure(c.graphs, slice(c.graphs))

	// Runs that differ among each other also differ from any one of them. One with call paths can say more.
	base := c.graphs[max(0, slices.IndexFunc(c.graphs, func(g *graph) bool { return g.CallPaths }))]
	var pairs []pair
	for _, other := range c.graphs {
		if other != base {
			pairs = append(pairs, pair{base, other})
		}
	}
	roots, receives := make([]parting, len(pairs)), make([]parting, len(pairs))
	inParallel(len(pairs), func(i int) { roots[i], receives[i] = pairs[i].firstParting(anyEvent), pairs[i].firstParting(isReceive) })
	var first, firstReceive parting
	for i := range pairs {
		first, firstReceive = earlier(first, roots[i]), earlier(firstReceive, receives[i])
	}
	if result.First = firstReceive.fork(); first.found() && !first.involves(isReceive) && earlier(firstReceive, first) == first {
		result.Earlier = first.fork()
	}
	result.Causes = rankCauses(roots, result.Slices)
	result.Contents = compareContents(c.graphs, pairs)
	return result
}
