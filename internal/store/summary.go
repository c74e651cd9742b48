package store

import (
	"unhang/internal/trail"
)

// Summary returns what the agents have summed up of the job's calls. Its Uses are read only if they are wanted.
func (j *Job) Summary(withUses bool) (trail.Summary, error) {
	trails, err := j.pieces(trail.TrailsAnnex)
	var uses [][]byte
	if err == nil && withUses {
		uses, err = j.pieces(trail.UsesAnnex)
	}
	if err != nil {
		return trail.Summary{}, err
	}
	return trail.Decode(j.Ranks, trails, uses)
}

func (j *Job) pieces(annex string) (pieces [][]byte, err error) {
	err = j.Annex(annex, func(_ int, piece []byte) error {
		pieces = append(pieces, piece)
		return nil
	})
	return pieces, err
}
