package iocheck

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"unhang/internal/access"
	"unhang/internal/history"
)

// BenchmarkCheck checks simulated jobs of 64 ranks at two sizes. The time per access shows whether it grows with their number.
func BenchmarkCheck(b *testing.B) {
	const ranks = 64
	random := rand.New(rand.NewPCG(1, 0))
	for _, pattern := range []struct {
		name string
		// next does what comes before the i-th access, which is that of rank i%ranks.
		next func(s *simulation, i int) (offset, length int64)
	}{
		{"halos", func(s *simulation, i int) (int64, int64) {
			if i%ranks == 0 {
				s.barrier()
			}
			return int64((i + i/ranks%2) % ranks * 100), 100
		}},
		{"random-unordered", func(*simulation, int) (int64, int64) { return random.Int64N(1 << 30), 1 + random.Int64N(8192) }},
		{"crowded-unordered", func(*simulation, int) (int64, int64) { return random.Int64N(1 << 20), 64 }},
		{"header-unordered", func(*simulation, int) (int64, int64) { return 0, 8 }},
		{"header-in-rounds", func(s *simulation, i int) (int64, int64) {
			if i%ranks == 0 {
				s.barrier()
			}
			return 0, 8
		}},
		{"header-by-token", func(s *simulation, i int) (int64, int64) {
			s.message((i+ranks-1)%ranks, i%ranks)
			return 0, 8
		}},
		{"crowded-by-token", func(s *simulation, i int) (int64, int64) {
			s.message((i+ranks-1)%ranks, i%ranks)
			return random.Int64N(4096), 1 + random.Int64N(4096)
		}},
	} {
		for _, accesses := range []int{250_000, 1_000_000} {
			b.Run(fmt.Sprint(pattern.name, "/", accesses), func(b *testing.B) {
				s := simulate(b, ranks)
				for i := range accesses {
					offset, length := pattern.next(s, i)
					now, log := s.point(i%ranks), &s.logs[i%ranks]
					kind := []access.Kind{access.Write, access.Read}[i/ranks%2]
					log.Records = append(log.Records, access.Record{Kind: kind, File: 1, Origin: 1, Offset: offset, Length: length, Begin: now, End: now})
				}
				path := s.builder.Open(nil).Path
				for b.Loop() {
					result, err := check(s.timelinesAt(b, path, s.logs, history.Limits{}), s.logs, POSIX)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(result.Conflicts), "conflicts")
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*accesses), "ns/access")
			})
		}
	}
}
