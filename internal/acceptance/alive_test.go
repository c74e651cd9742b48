package acceptance

import (
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// stagnantJob only looks alive.
type stagnantJob struct {
	program, arguments string
	ranks              int
	kind, suspects     string
	site               string
	says               []string
}

var stagnantJobs = []stagnantJob{
	{"wrong_neighbour.cpp", "dots poll", 4, "message-mismatch", "3", "wrong_neighbour.cpp:23",
		[]string{"Only output still moves. Rank 3 polls", "from rank 0", "comes from rank 2", "unreceived"}},
	{"retry_forever.c", "loud", 2, "endless-loop", "0-1", "retry_forever.c:15",
		[]string{"Lines 15-18 of retry_forever.c have repeated", "the 5 earlier passes through that loop took one round each"}},
	{"nan_loop.c", "", 3, "endless-loop", "0-2", "nan_loop.c:14",
		[]string{"The loop around nan_loop.c:14 has repeated", "keeps giving NaN"}},
}

func (j stagnantJob) command(t *testing.T, mpi Library) []string {
	return Words(mpi.Build(t, Root()+"/internal/mpitest/programs/blame/"+j.program), strings.Fields(j.arguments))
}

// check wants one warning while the job runs, and the same finding after a signal has ended it.
func (j stagnantJob) check(u *User, launch []string, signal syscall.Signal) {
	u.T.Helper()
	run := startUntil(u, j.says[0], "run", "-t", "5", "-o", "s", "--", launch)
	if err := run.Process.Signal(signal); err != nil {
		u.T.Fatal(err)
	}
	if status := run.wait(); status != 128+int(signal) || strings.Count(run.said(), "it runs on") != 1 || strings.Count(run.said(), j.says[0]) != 2 {
		u.T.Errorf("the status is %d:\n%s", status, run.said())
	}
	u.Unhang("save", "s", "-o", "s.unhang").Exits(0)
	u.Unhang("report", "s.unhang").Says(j.says...)
	checkFirstFinding(u, "s.unhang", j.suspects, j.site)
	if r := reportOf(u, "s.unhang"); r.Outcome != "interrupted" || r.Findings[0].Kind != j.kind {
		u.T.Errorf("got %+v", r)
	}
}

func TestJobsThatOnlyLookAliveAreWarnedOf(t *testing.T) {
	t.Parallel()
	for i, job := range stagnantJobs {
		t.Run(job.program, func(t *testing.T) {
			t.Parallel()
			signal := []syscall.Signal{syscall.SIGTERM, syscall.SIGINT}[i%2]
			job.check(NewUser(t), OpenMPI.Launch(job.ranks, job.command(t, OpenMPI)), signal)
		})
	}
}

func TestEndlessLoopIsTheFindingOfAJobThatWritesNothing(t *testing.T) {
	t.Parallel()
	retries := stagnantJobs[1]
	retries.arguments = ""
	NewUser(t).Unhang("run", "--io-timeout", "5", "--", OpenMPI.Launch(2, retries.command(t, OpenMPI))).Exits(124).Says("1. " + retries.says[0])
}

func TestInterruptedMainLoopIsNamedAndNotBlamed(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "step 200", "run", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "alive.c"), "settles", 600))
	if err := run.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	run.wait()
	if found := reportOf(u).Findings; len(found) != 1 || found[0].Kind != "waiting" || found[0].Suspects != "" || !strings.Contains(found[0].Summary, "repeated") {
		t.Errorf("got %+v", found)
	}
}

// These mostly sleep, so they run side by side.
func TestHealthyJobsDoNotOnlyLookAlive(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "alive.c")
	runs := map[string]running{}
	for name, ranks := range map[string]int{"main_loop": 1, "solver": 1, "settles": 1, "recovers": 1, "search": 2, "manager": 2} {
		runs[name] = startUntil(u, "", "run", "-o", name, "--", OpenMPI.Launch(ranks, program, name, 14))
	}
	for name, run := range runs {
		if status := run.wait(); status != 0 || strings.Contains(run.said(), "runs on") || !strings.Contains(run.said(), "done") {
			t.Errorf("%s has the status %d:\n%s", name, status, run.said())
		}
	}
}
