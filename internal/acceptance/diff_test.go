package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

type comparison struct {
	Runs     []struct{ Events int }
	Distance [][]float64
	First    *struct{ Rank, N int }
	Slices   []struct{ Distance float64 }
	Causes   []struct {
		Site string
		Path []string
	}
	Contents struct {
		Compared bool
		First    *struct {
			Rank, Number int
			Site, Cause  string
		}
		Others []any
	}
}

func diffOf(u *User, arguments ...any) (c comparison) {
	u.T.Helper()
	u.Unhang(append([]any{"diff", "--json"}, arguments...)...).JSON(&c)
	return c
}

func (c comparison) mean() (mean float64) {
	for _, distance := range slices.Concat(c.Distance...) {
		mean += distance / float64(len(c.Distance)*(len(c.Distance)-1))
	}
	return mean
}

func varianceJob(t testing.TB, ranks int, arguments ...any) []string {
	return OpenMPI.Launch(ranks, append([]any{OpenMPI.Build(t, "variance.c")}, arguments...)...)
}

func TestDiffFindsTheRacingPhaseAndItsCallPath(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	c := diffOf(u, "--runs", 2, "-o", "runs", "--", varianceJob(t, 4, "phases"))
	if len(c.Causes) != 1 || c.Causes[0].Site != Sites(t, "variance.c", "the receive")[0] || !strings.Contains(strings.Join(c.Causes[0].Path, " "), " race ") {
		t.Fatalf("causes are %+v", c.Causes)
	}
	if c.Slices[1].Distance != 0 || c.Slices[len(c.Slices)-2].Distance != 0 || c.mean() == 0 {
		t.Errorf("distance %v, over time %v", c.Distance, c.Slices)
	}
	one, two := orderOf(u, "runs/1", c.First.Rank), orderOf(u, "runs/2", c.First.Rank)
	for i := range c.First.N {
		if differs := one[i].Source != two[i].Source; differs != (i+1 == c.First.N) {
			t.Errorf("first is %+v, but receive %d is %+v and %+v", c.First, i+1, one[i], two[i])
		}
	}
	u.Unhang("diff").Exits(0).Says("First receive that differs", "Distance over logical time", "Distance between runs", "contents were not compared")

	u.Unhang("save", "runs/1", "-o", "saved").Exits(0)
	u.Unhang("replay", "saved", "-o", "rebuilt", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "variance.c", "-O0"), "phases")).Exits(0)
	if c := diffOf(u, "saved", "rebuilt"); c.mean() != 0 || c.First != nil || c.Causes == nil || len(c.Causes) > 0 {
		t.Errorf("a run and its replay: %+v", c)
	}
}

func TestDiffOfADeterministicProgramIsZero(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		c := diffOf(u, "--runs", 2, "--checksum", "--", mpi.Launch(2, mpi.Build(t, "variance.c"), "steady"))
		if c.mean() != 0 || c.First != nil || !c.Contents.Compared || c.Contents.First != nil {
			t.Errorf("got %+v", c)
		}
	})
}

func TestDistanceGrowsWithTheShareOfRacingMessages(t *testing.T) {
	Thorough(t)
	t.Parallel()
	u := NewUser(t)
	var means []float64
	for _, percent := range []int{0, 10, 100} {
		means = append(means, diffOf(u, "--runs", 2, "--", varianceJob(t, 6, "share", percent)).mean())
	}
	if means[0] != 0 || means[1] == 0 || means[2] <= means[1] {
		t.Errorf("distances are %v", means)
	}
}

// BenchmarkDistanceByShare repeats the experiment of ANACIN-X: equal traffic, of which a growing share may race.
func BenchmarkDistanceByShare(b *testing.B) {
	for _, percent := range []string{"0", "10", "20", "40", "60", "80", "100"} {
		b.Run(percent, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(diffOf(NewUser(b), "--runs", 5, "--", varianceJob(b, 8, "share", percent)).mean(), "distance")
			}
		})
	}
}

// BenchmarkDiffOfTenRuns compares recorded runs of particles.c with a million events each, in which every receive races.
func BenchmarkDiffOfTenRuns(b *testing.B) {
	u := NewUser(b)
	var runs []string
	for i := range 10 {
		runs = append(runs, fmt.Sprint("run", i))
		u.Unhang("run", "--checksum", "-o", runs[i], "--", OpenMPI.Launch(4, OpenMPI.Build(b, "particles.c"), 6600)).Exits(0)
	}
	for b.Loop() {
		b.ReportMetric(float64(diffOf(u, runs).Runs[0].Events), "events/run")
	}
}

func TestDiffSaysWhyDataDiffer(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	check := func(c comparison, cause, marker string) {
		t.Helper()
		if first := c.Contents.First; first == nil || first.Cause != cause || first.Site != Sites(t, "variance.c", marker)[0] || len(c.Contents.Others) > 0 {
			t.Fatalf("want %s, got %+v and %v", cause, first, c.Contents.Others)
		}
	}
	check(diffOf(u, "--runs", 2, "--checksum", "--", varianceJob(t, 5, "order")), "match order", "/* the sum */")
	u.Unhang("diff").Says("input to MPI_Bcast", "Cause: match order")

	// A worker's count differs only for the messages that it got in the other run.
	for _, slow := range []string{"1", "2"} {
		u.Unhang("run", "--checksum", "-o", "slow"+slow, "--", varianceJob(t, 3, "farm", slow)).Exits(0)
	}
	check(diffOf(u, "slow1", "slow2"), "match order", "/* the task */")

	// Rank 0 has had a harmless race before, and all ranks get another sum.
	c := diffOf(u, "--runs", 2, "--checksum", "--", varianceJob(t, 4, "computation"))
	if check(c, "computation", "the reduction"); c.Contents.First.Rank != 2 || c.Contents.First.Number != 7 {
		t.Errorf("got %+v", c.Contents.First)
	}
	u.Unhang("diff").Says("computation inside rank 2", "in main: 34 of 160")
	u.Unhang("replay").Exits(123).Says("on rank 2", "input to MPI_Allreduce", "contents differ")

	for _, algorithm := range []string{"1", "3"} {
		u.Env = append(u.Env, "OMPI_MCA_coll_tuned_use_dynamic_rules=1", "OMPI_MCA_coll_tuned_allreduce_algorithm="+algorithm)
		u.Unhang("run", "--checksum", "-o", algorithm, "--", varianceJob(t, 5, "reduction")).Exits(0)
	}
	check(diffOf(u, "1", "3"), "reduction", "the reduction")
	u.Unhang("replay", "1").Exits(123).Says("result of MPI_Allreduce")
}

func TestDiffRunsKeepResultsAndGetEqualInput(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Exec("cp", OpenMPI.Build(t, "variance.c"), "app").Exits(0)
	u.Write("steps.in", "5")
	diff := func(flags ...string) Result {
		u.Stdin = "2\n"
		return u.Unhang("diff", "--runs", 2, flags, "--", OpenMPI.Launch(2, "./app", "file"))
	}
	holds := func(name, want string) {
		t.Helper()
		if text, _ := os.ReadFile(u.Path(name)); string(text) != want {
			t.Fatalf("%s holds %d bytes, want %d", name, len(text), len(want))
		}
	}
	// The program appends, as one that restarts from a checkpoint would take another course.
	diff().Exits(0).Says("distance is 0")
	holds("result.txt", "7\n")

	precious := strings.Repeat("precious", 1<<18) // too large to be copied unasked
	u.Write("result.txt", precious)
	diff().Exits(125).Says("overwrite", "result.txt", "--yes", "--workdir")
	diff("--workdir", "w", "-o", "runs").Exits(0).Says("distance is 0")
	holds("result.txt", precious)
	holds("w/1/result.txt", precious+"7\n")
	holds("w/2/result.txt", precious+"7\n")
	u.Exec("test", "!", "-e", "w/2/w", "-a", "!", "-e", "w/2/runs").Exits(0)
	diff("--yes").Exits(0)
	holds("result.txt", precious+"7\n7\n")
}

func TestDiffSaysWhichJobOfAScriptItCompares(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("job.sh", "#!/bin/sh\n"+strings.Join(varianceJob(t, 4, "order"), " ")+"\n"+strings.Join(varianceJob(t, 2, "steady"), " "))
	u.Unhang("diff", "--runs", 2, "--", "./job.sh").Exits(0).Says("distance is 0", "job 2 of 2")
	u.Unhang("diff", "--job", 1).Exits(0).Says("runs differ", "job 1 of 2")
}

func TestDiffExplainsWhatItCannotCompare(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("diff").Exits(125).Says("no session yet")
	u.Unhang("run", "-o", "two", "--", varianceJob(t, 2, "steady")).Exits(0)
	u.Unhang("run", "-o", "capped", "--journal-limit", "2K", "--", varianceJob(t, 3, "share", 0, 1000)).Exits(0)
	u.Unhang("run", "-o", "three", "--", varianceJob(t, 3, "steady")).Exits(0)
	u.Unhang("save", "two", "--order-only", "-o", "small").Exits(0)
	for arguments, words := range map[string]string{
		"": "no other run", "two": "two or more", "two three": "has 2 ranks", "two small": "--order-only", "three capped": "--journal-limit",
		"two absent": "absent", "two two --job 2": "no job 2", "two two --runs 3": "launch line", "--runs 1 -- true": "2 or more",
		"-- true": "no MPI job", "-o two -- true": "already holds the session", "-- ./absent": "not found",
	} {
		u.Unhang("diff", strings.Fields(arguments)).Exits(125).Says(words)
	}
}
