package protocol

import (
	"slices"

	"unhang/internal/record"
	"unhang/session"
)

// Startup is about launches that have no job yet. It has their keys.
type Startup struct {
	Waiting []string // a rank is in MPI_Init
	Left    []string // a rank has exited without calling it
}

// Merge joins that of two hosts.
func (s Startup) Merge(other Startup) Startup {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Startup{union(s.Waiting, other.Waiting), union(s.Left, other.Left)}
}

// Deserted reports whether ranks wait in MPI_Init for one that has exited.
func (s Startup) Deserted() bool {
	return slices.ContainsFunc(s.Waiting, func(key string) bool { return slices.Contains(s.Left, key) })
}

// Starters is one host's ranks of a launch that has no job.
type Starters struct {
	Launch string
	Size   int
	HasMPI bool // some of them had loaded it
	Part   record.Part
	Sites  map[session.SiteID]session.Site
}
