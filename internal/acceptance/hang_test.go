package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestRaceHangsInTheSamePlaceWithoutItsDelay(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "tag_race.c")
		u.Unhang("run", "-t", "1", "-o", "s", "--", mpi.Launch(4, program, 5, 200000)).Exits(124).Says(Sites(t, "tag_race.c", "the hang")...)
		recorded := reportOf(u, "s")
		if recorded.Outcome != "hung" || recorded.Ranks != 4 || recorded.Tree.Ranks != "0-3" {
			t.Fatalf("the report is %+v", recorded)
		}
		for range Repeats(20) {
			u.Unhang("replay", "s", "-t", "0.4", "-o", "again", "--", mpi.Launch(4, program, 5, 0)).Exits(124)
			if again := reportOf(u, "again").Tree.places(); again != recorded.Tree.places() {
				t.Fatalf("recorded:\n%s\nreplayed:\n%s", recorded.Tree.places(), again)
			}
			if err := os.RemoveAll(u.Path("again")); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestOrderShowsTheRace(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "1", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "tag_race.c"), 5, 200000)).Exits(124)
	// Rank 0's second request: it sent at 1, rank 2 received at 2 and answered at 3, and rank 0 received at 4.
	stolen := receive{N: 1, Source: 0, Tag: 222, Bytes: 4, Clock: 5, Wildcard: true,
		Site: Sites(t, "tag_race.c", "MPI_Recv(&asked")[0], SendSite: Sites(t, "tag_race.c", "MPI_Isend")[0]}
	if got := orderOf(u, "", 1); len(got) != 2 || got[0] != stolen || got[1].Source != 3 || got[1].Clock != 1 {
		t.Errorf("rank 1 received %+v", got)
	}
	u.Unhang("order", "--rank", 1).Exits(0).Says("*!", stolen.Site)
	u.Unhang("list").Exits(0).Says("hung", "tag_race")
}

func TestMatchInsideAHungWaitallIsReplayed(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "stories.c")
		recorded := u.Unhang("run", "-t", "1", "--", mpi.Launch(3, program, "half_matched", 1)).Exits(124).Says("MPI_Waitall", "matched").Stdout
		// Now the winner is the one that is late.
		winner := strings.TrimSpace(strings.TrimPrefix(recorded, "matched "))
		if replayed := u.Unhang("replay", "--", mpi.Launch(3, program, "half_matched", winner)).Exits(124).Stdout; replayed != recorded {
			t.Errorf("recorded %q, replayed %q", recorded, replayed)
		}
	})
}

func TestMatchInsideAHungCollectiveIsInferred(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "stories.c")
		recorded := u.Unhang("run", "--", mpi.Launch(3, program, "matched_in_barrier", 1)).Exits(124).Says("deadlocked").Stdout
		if text := u.Unhang("report").Stdout; strings.Contains(text, "and so on, which") {
			t.Errorf("the report is garbled:\n%s", text)
		}
		if first := reportOf(u).Findings[0]; !slices.Contains(first.Sites, Sites(t, "stories.c", "one too many")[0]) || first.Kind == "stalled" {
			t.Errorf("the first finding is %+v", first)
		}
		winner := strings.TrimSpace(strings.TrimPrefix(recorded, "matched "))
		if replayed := u.Unhang("replay", "--", mpi.Launch(3, program, "matched_in_barrier", winner)).Exits(124).Stdout; replayed != recorded {
			t.Errorf("recorded %q, replayed %q", recorded, replayed)
		}
	})
}

func TestLoopThatAlsoTestsAFinishedRequestCountsAsWaiting(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Unhang("run", "-t", "1", "--", mpi.Launch(2, mpi.Build(t, "stories.c"), "tests_both")).Exits(124)
		if first := reportOf(u).Findings[0]; first.Suspects != "0-1" || !slices.Contains(first.Sites, Sites(t, "stories.c", "seven for one")[0]) {
			t.Errorf("the first finding is %+v", first)
		}
		u.Unhang("replay").Exits(124)
	})
}

func TestSavedFileNeedsNeitherMPINorProgram(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Exec("cp", mpi.Build(t, "tag_race.c"), "app").Exits(0)
		u.Unhang("run", "-t", "1", "-o", "s", "--", mpi.Launch(4, "./app", 5, 200000)).Exits(124)
		tree, order := reportOf(u, "s").Tree.places(), orderOf(u, "s", 1)
		u.Unhang("save", "s", "-o", "hang.unhang").Exits(0)
		u.Unhang("save", "s", "--order-only", "-o", "small.unhang").Exits(0)
		u.Exec("rm", "-r", "s").Exits(0)
		u.Unhang("replay", "hang.unhang").Exits(124)
		u.Unhang("replay", "small.unhang").Exits(124)
		u.Unhang("order", "small.unhang").Exits(125).Says("--order-only")

		u.Exec("rm", "app").Exits(0)
		u.Env = append(u.Env, "PATH=/nonexistent")
		if reportOf(u, "hang.unhang").Tree.places() != tree || !slices.Equal(orderOf(u, "hang.unhang", 1), order) {
			t.Errorf("the saved file differs from its session")
		}
		u.Unhang("open", "hang.unhang").Exits(0).Says("hung", "tag_race.c:30")
	})
}

func TestUntilStopsAtAReceive(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Unhang("run", "-t", "20", "-o", "s", "--", mpi.Launch(4, mpi.Build(t, "stories.c"), "heavy", 120)).Exits(0)
		u.Unhang("replay", "s", "--until", "0:100", "-o", "there").Exits(0).Says("receive 100 of rank 0", Sites(t, "stories.c", "/* light */")[0])
		if outcome, got := reportOf(u, "there").Outcome, len(orderOf(u, "there", 0)); outcome != "stopped" || got != 100 {
			t.Errorf("the replay is %s after %d receives", outcome, got)
		}
		if got := len(orderOf(u, "there", 2)); got > 101 {
			t.Errorf("rank 2 was let run to its receive %d", got)
		}
		u.Unhang("replay", "s", "--until", "0:500").Exits(125).Says("it completed 120")
		u.Unhang("replay", "s", "--until", "9:1").Exits(125).Says("no rank 9")
		u.Unhang("replay", "s", "--until", "soon").Exits(125).Says("RANK:N")
	})
}

func TestUntilHangStopsBeforeIt(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", "1", "-o", "race", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "tag_race.c"), 5, 200000)).Exits(124)
	u.Unhang("replay", "race", "--until", "hang").Exits(0).Says("stopped")
	u.Unhang("run", "-t", "1", "-o", "none", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "hangs.c"), "skipped_collective")).Exits(124)
	u.Unhang("replay", "none", "--until", "hang").Exits(0).Says("stopped")
}

func TestCrashIsReplayed(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		launch := mpi.Launch(4, mpi.Build(t, "stories.c"), "crashes")
		status := u.Exec(launch).Status
		first, _, _ := strings.Cut(u.Unhang("run", "--", launch).Exits(status).Says("SIGSEGV").Stdout, "\n")
		u.Unhang("replay").Exits(status).Says(first, "SIGSEGV")
		if outcome := reportOf(u).Outcome; outcome != "crashed" {
			t.Errorf("the outcome is %s", outcome)
		}
	})
}

func TestDemoHangsAndReplaysWithoutItsDelay(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Env = slices.DeleteFunc(u.Env, func(variable string) bool { return strings.HasPrefix(variable, "OMPI_ALLOW") })
	u.Unhang("demo").Exits(124).Says("tag_race 5 200000", "tag_race.c:30")
	u.Unhang("replay").Exits(124).Says("tag_race 5 0\n", "tag_race.c:30")
	u.Unhang("demo", "nothing").Exits(125).Says("race, solver, particles")
}

func TestCappedJournalStillReplaysStepsAndDiagnoses(t *testing.T) {
	t.Parallel()
	const rounds, limit = 200000, 8 << 10
	u := NewUser(t)
	// A ring holds more than this limit, so the last rounds are sure to be kept only if the agent has caught up before them.
	wait := u.Write("wait", "")
	run := startUntil(u, "", "run", "--journal-limit", limit, "-o", "s", "--", OpenMPI.Launch(3, OpenMPI.Build(t, "stories.c"), "hangs_late", rounds/2))
	Eventually(t, "all but the last 20 rounds", func() bool {
		return strings.Contains(u.Unhang("order", "s").Stdout, fmt.Sprint("completed ", rounds-40, " "))
	})
	if os.Remove(wait); run.wait() != 124 {
		t.Fatal(run.said())
	}
	tail := orderOf(u, "s", 0)
	if len(tail) < 2 || len(tail) > rounds/50 || tail[len(tail)-1].N != rounds+1 || tail[len(tail)-1].SendSite == "" {
		t.Fatalf("of %d receives the journal kept %d, the last being %+v", rounds, len(tail), tail[max(0, len(tail)-1):])
	}
	if first := reportOf(u, "s").Findings[0]; !slices.Contains(first.Sites, Sites(t, "stories.c", "wrong at last")[0]) {
		t.Errorf("the first finding is %+v", first)
	}
	u.Unhang("replay", "s", "--until", "0:199999", "-o", "whole").Exits(0)
	whole := orderOf(u, "whole", 0)
	if len(whole) != 199999 {
		t.Fatalf("the replay stopped after %d receives", len(whole))
	}
	for _, kept := range tail {
		if kept.N <= len(whole) && whole[kept.N-1].Source != kept.Source {
			t.Fatalf("recorded %+v, replayed %+v", kept, whole[kept.N-1])
		}
	}
}
