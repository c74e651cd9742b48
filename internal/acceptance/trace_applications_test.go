//go:build applications

package acceptance

import (
	"fmt"
	"math"
	"testing"

	"unhang/analysis/scaling/trace"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestLAMMPSHasAGeneratedProgram(t *testing.T) {
	t.Parallel()
	checkBenchmark(NewUser(t), "melt", OpenMPI, OpenMPI.Launch(4, "lmp", "-in", melt))
}

func TestPredictionsEqualLargerRealRuns(t *testing.T) {
	t.Parallel()
	checkPrediction(t, "relay", 14, 4, 6, 8)
	checkPrediction(t, "collect", 16, 4, 5, 7)
	checkPrediction(t, "plate", 36, 9, 16, 25)
	checkPrediction(t, "wavefront", 36, 9, 16, 25)
	checkPrediction(t, "cube", 125, 8, 27, 64)
}

func TestRandomProgramsHaveGeneratedPrograms(t *testing.T) {
	t.Parallel()
	for seed := range 10 {
		checkBenchmark(NewUser(t), "random", OpenMPI, OpenMPI.Launch(4, OpenMPI.Build(t, "random_program.c"), 10+seed))
	}
}

func missBy(b *testing.B, got, want *trace.Trace) float64 {
	b.Log(got.Duration, "for", want.Duration)
	return math.Abs(got.Duration.Seconds()/want.Duration.Seconds() - 1)
}

// BenchmarkGeneratedTime compares the time from MPI_Init to MPI_Finalize, at one rank per core of a small machine.
func BenchmarkGeneratedTime(b *testing.B) {
	for name, arguments := range map[string][]string{
		"ring":      Words(OpenMPI.Build(b, "regular.c"), "ring", 500, 2000),
		"particles": Words(OpenMPI.Build(b, "particles.c"), 3000, 2000),
		"lammps":    Words("lmp", "-in", melt),
	} {
		b.Run(name, func(b *testing.B) {
			var miss float64
			for b.Loop() {
				original, generated := checkBenchmark(NewUser(b), name, OpenMPI, OpenMPI.Launch(2, arguments))
				miss += missBy(b, generated, original)
			}
			b.ReportMetric(100*miss/float64(b.N), "%-off")
		})
	}
}

// BenchmarkPredictedTime compares the prediction for 36 ranks with a real run, on programs that sleep.
func BenchmarkPredictedTime(b *testing.B) {
	for _, arguments := range [][]string{Words("ring", 20, 50000), Words("wavefront", 10, 50000), Words("torus", 10, 2000000, 720)} {
		b.Run(arguments[0], func(b *testing.B) {
			var miss float64
			for b.Loop() {
				u := NewUser(b)
				for _, ranks := range []int{9, 16, 25, 36} {
					recordTrace(u, fmt.Sprint(ranks), 0, OpenMPI.Launch(ranks, OpenMPI.Build(b, "regular.c"), arguments))
				}
				u.Unhang("extrapolate", "9", "16", "25", "--ranks", 36, "-o", "predicted").Exits(0)
				miss += missBy(b, readTraceFile(u, "predicted"), readTraceFile(u, "36.trace"))
			}
			b.ReportMetric(100*miss/float64(b.N), "%-off")
		})
	}
}
