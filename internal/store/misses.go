package store

import (
	"encoding/binary"
	"fmt"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/memory"
	"unhang/internal/mpi"
	"unhang/internal/record"
)

const missAnnex = "misses"

const missFields = 9

// AppendMisses adds to a rank's misses.
func (w *JobWriter) AppendMisses(rank int, misses []record.Miss) error {
	var data []byte
	var operations uint64
	for _, m := range misses {
		for _, field := range [missFields]uint64{
			m.Operations - operations, m.Failures, uint64(m.Call), uint64(m.Flags), uint64(m.Thread), uint64(m.Site), uint64(m.Comm), uint64(m.Peer + 1), uint64(m.Tag + 1),
		} {
			data = binary.AppendUvarint(data, field)
		}
		operations = m.Operations
	}
	return w.AppendAnnex(missAnnex, rank, cdc.Compress(nil, data, cdc.Fast))
}

// Misses returns each rank's, in order.
func (j *Job) Misses() ([][]record.Miss, error) { return j.missesWithin(memory.Check) }

const bytesPerMiss = 100

func (j *Job) missesWithin(check func(doing string, need int64) error) ([][]record.Miss, error) {
	var need int64
	misses := make([][]record.Miss, j.Ranks)
	return misses, j.Annex(missAnnex, func(rank int, piece []byte) error {
		data, err := cdc.Decompress(nil, piece, chunk.MaxSize)
		// A list that grows is copied, so there must be room for all once more.
		need += int64(len(data)) / missFields * bytesPerMiss
		if err := check("reading the failed probes", need); err != nil {
			return err
		}
		if err == nil {
			misses[rank], err = decodeMisses(misses[rank], data)
		}
		if err != nil {
			return fmt.Errorf("%w: the failed probes of rank %d: %w", chunk.ErrDamaged, rank, err)
		}
		return nil
	})
}

func decodeMisses(misses []record.Miss, data []byte) ([]record.Miss, error) {
	for operations := uint64(0); len(data) > 0; {
		var f [missFields]uint64
		for i := range f {
			value, length := binary.Uvarint(data)
			if length <= 0 {
				return nil, cdc.ErrCorrupt
			}
			f[i] = value
			data = data[length:]
		}
		operations += f[0]
		misses = append(misses, record.Miss{Operations: operations, Failures: f[1], Shape: journal.Shape{
			Call: mpi.Call(f[2]), Flags: journal.Flags(f[3]), Thread: uint32(f[4]), Site: journal.SiteID(f[5]), Comm: journal.CommID(f[6]), Peer: int32(f[7]) - 1, Tag: int32(f[8]) - 1,
		}})
	}
	return misses, nil
}
