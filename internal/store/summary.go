package store

import (
	"unhang/internal/trail"
)

// Summary returns what the agents have summed up of the job's calls.
func (j *Job) Summary() (trail.Summary, error) {
	var pieces [][]byte
	err := j.Annex(trail.Annex, func(_ int, piece []byte) error {
		pieces = append(pieces, piece)
		return nil
	})
	if err != nil {
		return trail.Summary{}, err
	}
	return trail.Decode(j.Ranks, pieces)
}
