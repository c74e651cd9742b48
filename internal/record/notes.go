package record

import (
	"time"
)

// HostNotes is what one host's agent has found out, beside its share in each job.
type HostNotes struct {
	Files    []FileUse `json:"files,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Notices  []string  `json:"notices,omitempty"`
	// UnlistedOutputs is true if the job wrote more files than Files has.
	UnlistedOutputs bool `json:"unlisted_outputs,omitempty"`
	// Unrecorded is true if a process called MPI and no wrappers could be given to it.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// StorageFailed is true if the agent could write no more, so that its record ends before the job.
	StorageFailed bool `json:"storage_failed,omitempty"`
	// Outcomes has, by job, how this host's ranks ended.
	Outcomes map[int]Outcome `json:"outcomes,omitempty"`
	// Of a replay: where and when it left its record, and a protected file that it tried to write.
	Divergence *Divergence   `json:"divergence,omitempty"`
	DivergedAt time.Duration `json:"diverged_at,omitempty"`
	Refused    string        `json:"refused,omitempty"`
}
