package session

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
)

// JobInfo describes one launch of MPI.
type JobInfo struct {
	Ranks   int    `json:"ranks"`
	Library string `json:"library,omitempty"` // the MPI that the ranks loaded
	// Programs has the executables of the ranks, each once.
	Programs []string `json:"programs,omitempty"`
	// Builds identifies those, and the user's libraries that called MPI. Older sessions have none.
	Builds []Build `json:"builds,omitempty"`
	// Recorded is false for a job of which there are only stacks.
	Recorded bool `json:"recorded"`
	// Launch is the launcher's name for the job, by which the agents of several hosts agree on its number.
	Launch string      `json:"launch,omitempty"`
	Hosts  []Placement `json:"hosts,omitempty"`
	// Missing has the ranks of a recorded job that never reported.
	Missing  rankset.Set `json:"missing,omitzero"`
	Warnings []string    `json:"warnings,omitempty"`
}

// Build is a program or library as it was when the job ran.
type Build struct {
	Path string `json:"path"`
	ID   string `json:"id"` // "build-id:" or "sha256:", and hexadecimal digits
}

// Placement is the ranks that ran on one host.
type Placement struct {
	Host  string      `json:"host"`
	Ranks rankset.Set `json:"ranks"`
}

func (info *JobInfo) placed() (ranks rankset.Set) {
	for _, host := range info.Hosts {
		ranks = ranks.Union(host.Ranks)
	}
	return ranks
}

// add takes in what one host knows.
func (info *JobInfo) add(host JobInfo) {
	info.Library, info.Hosts = cmp.Or(info.Library, host.Library), append(info.Hosts, host.Hosts...)
	info.Programs, info.Warnings = appendNew(info.Programs, host.Programs), appendNew(info.Warnings, host.Warnings)
	info.Builds = appendNew(info.Builds, host.Builds)
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
