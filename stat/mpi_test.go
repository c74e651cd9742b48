package stat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestMPICallIsOneNode(t *testing.T) {
	for _, library := range []string{"openmpi", "mpich"} {
		t.Run(library+"/C", func(t *testing.T) {
			awaitTree(t, start(t, build(t, "mpicc."+library, "recv.c", "-g")), "main recv.c@recv > MPI_Recv")
		})
		for _, binding := range []string{"mpi", "mpi_f08"} {
			t.Run(library+"/"+binding, func(t *testing.T) {
				program := build(t, "mpif90."+library, "recv.F90", "-g", "-DBINDING="+binding)
				awaitTree(t, start(t, program), "waits recv.F90@exchange > solver::exchange recv.F90@recv > MPI_Recv")
			})
		}
	}
	t.Run("mpi4py", func(t *testing.T) {
		awaitTree(t, start(t, systemPython, "-m", "mpi4py", "testdata/recv.py"), "<module> recv.py@wait > wait recv.py@recv > MPI_Recv")
	})
}

const systemPython = "/usr/bin/python3"

// UNHANG_TEST_PYTHONS names more interpreters, separated by colons.
func TestPython(t *testing.T) {
	for _, interpreter := range append(filepath.SplitList(os.Getenv("UNHANG_TEST_PYTHONS")), systemPython) {
		t.Run(interpreter, func(t *testing.T) {
			sample := awaitTree(t, start(t, interpreter, "testdata/nested.py"),
				"<module> nested.py@outer > outer nested.py@inner > 計算 nested.py@sum > numbers nested.py@qsort > größe nested.py@sleep",
				"worker nested.py@worker")
			frames := sample.Threads[0].Frames
			names := functions(frames)
			sort := slices.IndexFunc(names, func(name string) bool { return name == "qsort_r" || name == "qsort" })
			if sort < slices.Index(names, "numbers") || sort > slices.Index(names, "größe") {
				t.Errorf("qsort is not between its caller and its callback: %v", names)
			}
			if slices.ContainsFunc(frames, func(f Frame) bool { return isInterpreter(f.Module) }) {
				t.Errorf("the interpreter shows: %v", names)
			}
		})
	}
}

// BenchmarkAgainstElfutils reports the time to sample and merge 64 ranks with a cold
// sampler, as a share of the time that eu-stack takes for them.
func BenchmarkAgainstElfutils(b *testing.B) {
	program := build(b, "mpicc.openmpi", "asleep.c", "-g")
	targets := make([]Target, 64)
	for rank := range targets {
		targets[rank] = Target{rank, start(b, program)}
		awaitTree(b, targets[rank].PID, "main asleep.c@pause")
	}
	begin := time.Now()
	for _, target := range targets {
		run(b, "eu-stack", "-s", "-i", "-p", fmt.Sprint(target.PID))
	}
	elfutils := time.Since(begin)
	for b.Loop() {
		tree := Merge([][]Sample{NewSampler().Sample(b.Context(), targets)}, Options{})
		if main := tree.Children[0]; main.Line == 0 || main.Ranks.Len() != len(targets) {
			b.Fatalf("got %v", outline(tree))
		}
	}
	b.ReportMetric(float64(elfutils.Milliseconds()), "eu-stack-ms")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/elfutils.Seconds(), "ours/eu-stack")
}
