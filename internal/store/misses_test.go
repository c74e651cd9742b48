package store

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/record"
)

func TestMissesSurviveStorage(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		dir, err := Create(t.TempDir(), record.Manifest{Outcome: record.Finished})
		if err != nil {
			r.Fatal(err)
		}
		writer, err := dir.CreateJob(record.JobInfo{Ranks: 2, Recorded: true})
		if err != nil {
			r.Fatal(err)
		}
		var want []record.Miss
		for range 3 {
			piece := rapid.SliceOf(rapid.Custom(func(r *rapid.T) record.Miss {
				number, envelope := rapid.Uint64(), rapid.Int32Min(-1)
				shape := journal.Shape{Call: mpi.Named("Iprobe"), Site: journal.SiteID(number.Draw(r, "site")), Peer: envelope.Draw(r, "peer"), Tag: envelope.Draw(r, "tag")}
				return record.Miss{Shape: shape, Operations: number.Draw(r, "operations"), Failures: number.Draw(r, "failures")}
			})).Draw(r, "piece")
			if want = append(want, piece...); writer.AppendMisses(1, piece) != nil {
				r.Fatal("a piece was not stored")
			}
		}
		s, err := Open(string(dir))
		if err != nil {
			r.Fatal(err)
		}
		defer s.Close()
		if got, err := s.Jobs[0].Misses(); err != nil || len(got[0]) > 0 || !slices.Equal(got[1], want) {
			r.Fatalf("read %v, not %v (%v)", got, want, err)
		}
		oneTooFew := func(_ string, need int64) error {
			if need >= int64(len(want)*bytesPerMiss) {
				return errors.New("too much")
			}
			return nil
		}
		if _, err := s.Jobs[0].missesWithin(oneTooFew); err == nil {
			r.Fatal("more misses were read than fit in memory")
		}
	})
}

func FuzzDecodeMisses(f *testing.F) {
	f.Add([]byte{1, 2, 3, 4, 5, 6, 7, 8, 9})
	f.Add([]byte{0x80})
	f.Fuzz(func(t *testing.T, data []byte) {
		if misses, _ := decodeMisses(nil, data); len(misses)*missFields > len(data) {
			t.Errorf("%d bytes gave %d misses", len(data), len(misses))
		}
	})
}
