package store

import "unhang/internal/branch"

// Guards returns the conditions that bear on the job's sites. Only a job that has failed has any.
func (j *Job) Guards() (branch.Guards, error) {
	guards := branch.Guards{}
	return guards, j.Annex(branch.GuardsAnnex, func(_ int, piece []byte) error { return guards.Add(piece) })
}
