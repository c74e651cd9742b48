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
	// Recorded is false for a job of which there are only stacks.
	Recorded bool `json:"recorded"`
	// Launch is the launcher's name for the job, by which the agents of several hosts agree on its number.
	Launch string      `json:"launch,omitempty"`
	Hosts  []Placement `json:"hosts,omitempty"`
	// Missing has the ranks of a recorded job that never reported.
	Missing  rankset.Set `json:"missing,omitzero"`
	Warnings []string    `json:"warnings,omitempty"`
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
}

func appendNew(list, more []string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
