package store

import (
	"encoding/json"
	"fmt"

	"unhang/internal/chunk"
	"unhang/internal/record"
)

const notANumberAnnex = "nan"

// AppendNotANumber notes a call that has sent one.
func (w *JobWriter) AppendNotANumber(sent record.SentNotANumber) error {
	piece, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	return w.AppendAnnex(notANumberAnnex, sent.Rank, piece)
}

// NotANumbers returns those of a replay that has watched for them.
func (j *Job) NotANumbers() (all []record.SentNotANumber, err error) {
	err = j.Annex(notANumberAnnex, func(rank int, piece []byte) error {
		sent := record.SentNotANumber{Rank: rank}
		if err := json.Unmarshal(piece, &sent); err != nil {
			return fmt.Errorf("%w: the NaNs of rank %d: %w", chunk.ErrDamaged, rank, err)
		}
		all = append(all, sent)
		return nil
	})
	return all, err
}
