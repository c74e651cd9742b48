package store

import (
	"fmt"
	"maps"
	"slices"

	"unhang/internal/chunk"
)

// An annex holds what one analysis needs beside the journal, as pieces by rank. Its name is a lower-case word.

// AppendAnnex adds one piece of a rank's.
func (w *JobWriter) AppendAnnex(name string, rank int, piece []byte) error {
	return w.store.Append(w.path(annexPrefix+name), chunk.Append(nil, chunk.Key{Rank: uint32(rank)}, piece))
}

// ReplaceAnnex stores one piece for each of this node's ranks, in place of all before.
func (w *JobWriter) ReplaceAnnex(name string, pieces map[int][]byte) error {
	var data []byte
	for _, rank := range slices.Sorted(maps.Keys(pieces)) {
		data = chunk.Append(data, chunk.Key{Rank: uint32(rank)}, pieces[rank])
	}
	return w.store.Replace(w.path(annexPrefix+name), data)
}

// Annex visits the pieces of an annex, those of one rank in the order in which they were written.
func (j *Job) Annex(name string, visit func(rank int, piece []byte) error) error {
	file, err := j.chunks(annexPrefix + name)
	if err != nil {
		return err
	}
	for _, entry := range file.Entries {
		if int(entry.Rank) >= j.Ranks {
			return fmt.Errorf("%w: the %s of job %d name a rank outside it", chunk.ErrDamaged, name, j.Number)
		}
		piece, err := file.Read(entry)
		if err == nil {
			err = visit(int(entry.Rank), piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
