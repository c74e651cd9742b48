package acceptance

import (
	"os"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// checkHunted wants the session "bad" to start its report with a confirmed race at a site.
func checkHunted(u *User, site string) {
	u.T.Helper()
	if first := reportOf(u, "bad").Findings[0]; first.Kind != "race" || first.Sites[0] != site {
		u.T.Errorf("want a race at %s, not %+v", site, first)
	}
	u.Unhang("report", "bad").Says("Confirmed")
}

func huntIn(t *testing.T, mpi Library, story, marker string) *User {
	u := NewUser(t)
	u.Unhang("hunt", "--runs", 5, "-t", "1.5", "-o", "bad", "--", mpi.Launch(4, mpi.Build(t, "races.c"), story)).Exits(124)
	checkHunted(u, Sites(t, "races.c", marker)[0])
	return u
}

func TestHuntNamesTheRaceAndItsThreePaths(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("hunt", "--runs", 5, "-t", "1", "-o", "bad", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "tag_race.c"), 5, 0)).Exits(124)
	checkHunted(u, Sites(t, "tag_race.c", "the race")[0])
	u.Unhang("report", "bad").Says("It took: MPI_Isend from rank 0", "setup_values", "In good runs it takes: MPI_Isend from rank 3", "setup_pattern")
	if listed := u.Unhang("list").Stdout; strings.Count(listed, "tag_race") != 1 {
		t.Errorf("the hunt has left these sessions:\n%s", listed)
	}
}

func TestHuntMakesAFailedProbeSucceed(t *testing.T) {
	t.Parallel()
	huntIn(t, OpenMPI, "sparse", "here: sparse")
}

func TestHuntFindsTheMessageThatARankDiesOf(t *testing.T) {
	t.Parallel()
	huntIn(t, MPICH, "unpinned", "here: unpinned")
	huntIn(t, MPICH, "too_large", "here: too_large")
}

func TestHuntChecksResultsAndKeepsTheUsersFiles(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch, mine := OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "result"), u.Write("result.txt", "mine")
	u.Unhang("hunt", "--", launch).Exits(125).Says("result.txt", "--workdir")
	u.Unhang("hunt", "--workdir", "elsewhere", "--check", `grep -q "first 2" && grep -q "first 2" result.txt`, "-o", "bad", "--", launch).Exits(124).Says("fails its check")
	checkHunted(u, Sites(t, "races.c", "here: helper")[0])
	if text, _ := os.ReadFile(mine); string(text) != "mine" {
		t.Errorf("the user's file now holds %q", text)
	}
}

func TestHuntSeesACrashThatTheScriptSurvives(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("hunt", "--runs", 2, "-o", "bad", "--", scriptOf(u, "too_large", "none")).Exits(124).Says("Job 1 of 2 crashed")
	checkHunted(u, Sites(t, "races.c", "here: too_large")[0])
}

func TestHuntEndsALauncherThatStaysAfterACrashButNoScript(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "hangs.c")
	crash := strings.Join(OpenMPI.Launch(4, program, "crash"), " ")
	slowToStart := u.Write("slow.sh", "#!/bin/sh\nsleep 4\nexec "+OpenMPI.Build(t, "counts.c")+" 1\n")
	next := strings.Join(OpenMPI.Launch(2, slowToStart), " ")
	// A shell under a launcher's name stands for one that encloses others, and then for one that stays.
	u.Exec("cp", "/bin/sh", "mpiexec").Exits(0)
	u.Unhang("hunt", "--runs", 1, "--", "./mpiexec", "-c", crash+"; "+next+"; true").Exits(124).Says("Job 1 of 2 crashed")
	u.Unhang("hunt", "--runs", 1, "--", "./mpiexec", "-c", OpenMPI.Build(t, "crash_alone.c")+"; sleep 1000; true").Exits(124).Says("The job crashed")
}

func TestHuntFreesAScriptFromALauncherThatStaysAfterACrash(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Exec("cp", "/bin/sh", "mpiexec").Exits(0)
	stays := "./mpiexec -c '" + OpenMPI.Build(t, "crash_alone.c") + "; sleep 1000; true'"
	next := strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 1), " ")
	u.Unhang("hunt", "--runs", 1, "--", "sh", "-c", stays+"; "+next).Exits(124).Says("Job 1 of 2 crashed")
}

func TestHuntBlamesAnEarlierJobForAWrongResult(t *testing.T) {
	Thorough(t)
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "good", "--", scriptOf(u, "result", "none")).Exits(0)
	u.Unhang("replay", "--yes", "--job", 1, "--flip", "3:11=0", "-o", "chance").Exits(0)
	u.Unhang("hunt", "chance", "--yes", "--check", `grep -q "first 2"`, "-o", "bad").Exits(124).Says("Job 1 of 2", "Confirmed")
	u.Unhang("report", "bad").Says("fails its check because of a race in job 1")
}

func TestHuntAmongCompetingThreadsAndPersistentRequests(t *testing.T) {
	Thorough(t)
	t.Parallel()
	EachLibrary(t, func(t *testing.T, _ *User, mpi Library) {
		for _, story := range []string{"threads_compete", "persistent"} {
			huntIn(t, mpi, story, "here: "+story)
		}
	})
}

func TestHuntSaysWhatItTriedInACorrectProgram(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("hunt", "--runs", 4, "-o", "bad", "--", OpenMPI.Launch(4, OpenMPI.Python(), Source("farm.py"))).Exits(0).
		Says("Nothing found in 4 runs", "with a flip", "1 with delays", Sites(t, "farm.py", "seen.append")[0])
	if _, err := os.Stat(u.Path("bad")); err == nil {
		t.Error("a session was kept")
	}
}

func TestHuntSaysThatAFailureIsNoRace(t *testing.T) {
	t.Parallel()
	u, launch := NewUser(t), OpenMPI.Launch(2, OpenMPI.Build(t, "hangs.c"), "recv_ring")
	if said := u.Unhang("run", "-t", "0.5", "--", launch).Exits(124).Says("unhang replay").Stderr; strings.Contains(said, "hunt") {
		t.Errorf("a hunt is recommended for a job without a wildcard:\n%s", said)
	}
	u.Unhang("hunt").Exits(124).Says("This failure is no race: no receive or probe could have matched another message.")
}

func TestHuntConfirmsNoRaceThatFollowsFromAnotherFault(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), MPICH.Build(t, Root()+"/internal/mpitest/programs/blame/minus_one.c")
	u.Unhang("hunt", "-o", "bad", "--", MPICH.Launch(4, program)).Exits(124).Says("MPI_PROC_NULL", "This failure is no race")
	checkFirstFinding(u, "bad", "0", "minus_one.c:16")
}

func TestHuntNamesARaceThatTheFirstRunLoses(t *testing.T) {
	t.Parallel()
	u, launch := NewUser(t), OpenMPI.Launch(4, OpenMPI.Build(t, "tag_race.c"), 1, 500000)
	u.Unhang("run", "-t", "1", "--", launch).Exits(124).Says("`unhang hunt` names a race")
	u.Unhang("hunt", "-t", "1", "-o", "bad", "--", launch).Exits(124).Says("Found in run 1")
	checkHunted(u, Sites(t, "tag_race.c", "the race")[0])
}

func TestHuntRefusesBadInput(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("taken", "")
	u.Unhang("hunt").Exits(125).Says("launch line")
	u.Unhang("hunt", "--runs", 0, "--", "true").Exits(125).Says("at least 1")
	u.Unhang("hunt", "-o", ".", "--", "true").Exits(125).Says("in use")
	u.Unhang("hunt", "--workdir", ".", "--", "true").Exits(125).Says("current directory")
	u.Unhang("hunt", "--", "true").Exits(125).Says("MPI_Init")
	u.Unhang("hunt", "--check", "./absent", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "races.c"), "none")).Exits(125).Says("--check cannot be run")
}
