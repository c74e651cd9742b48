package acceptance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// checkFirst demands the first place only: on a loaded machine, others may stall too.
func checkFirst(t *testing.T, found oddRanks, rank int, kind, site string) {
	t.Helper()
	if len(found.Outliers) == 0 || found.Outliers[0].Rank != rank || found.Outliers[0].Kind != kind || !slices.Contains(found.Outliers[0].Sites, site) {
		t.Errorf("want rank %d as %s at %s, got %s", rank, kind, site, found)
	}
}

func TestAStallOutlivesTheJournalsCapAndSaving(t *testing.T) {
	u := NewUser(t)
	patterns := OpenMPI.Build(t, "patterns.c")
	u.Unhang("run", "-t", "60", "-o", "s", "--journal-limit", "2K", "--", launchWithFault(u, 4, fault{"stall", 2, 100, 2000}, patterns, "grid", 600)).Exits(0)
	if capped := statsOf(u, "s"); len(capped.Missing) == 0 {
		t.Error("the journal is whole")
	}
	u.Unhang("save", "s", "-o", "saved").Exits(0)
	checkFirst(t, outliersOf(u, "saved"), 2, "stall", faultySite(u))
	u.Unhang("outliers", "s").Exits(0).Says("1. Rank 2 stalled for", faultySite(u))
	if found := outliersOf(u, "s", "--baseline", "saved"); len(found.Outliers) > 0 {
		t.Errorf("against itself: %s", found)
	}
	u.Unhang("save", "s", "-o", "order", "--order-only").Exits(0)
	u.Unhang("outliers", "order").Exits(125).Says("unhang replay")
	u.Unhang("outliers", "s", "--baseline", "order").Exits(125).Says("baseline", "unhang replay")

	u.Unhang("run", "-t", "60", "-o", "other", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "particles.c"), 50)).Exits(0)
	u.Unhang("outliers", "s", "--baseline", "other").Exits(125).Says("the same program")
	u.Unhang("outliers", "other", "--json").Exits(0).Says(`"outliers": []`, "Too few ranks")
}

func TestAStuckRankIsNamedLiveAndAfterwards(t *testing.T) {
	u := NewUser(t)
	launch := launchWithFault(u, 4, fault{"hang", 1, 100, 0}, OpenMPI.Build(t, "patterns.c"), "sweep")
	run := startUntil(u, "", "run", "-o", "live", "--", launch)
	Eventually(t, "rank 1 named", func() bool { return strings.Contains(u.Unhang("outliers", "live").Stdout, "1. Rank 1 has been in") })
	_ = run.Process.Signal(os.Interrupt)
	run.wait()

	u.Unhang("run", "-t", "2", "-o", "s", "--", launch).Exits(124)
	// With a single suspect, a ranking by progress would add nothing.
	if findings := reportOf(u, "s").Findings; len(findings) != 1 || findings[0].Kind != "outside-mpi" || findings[0].Suspects != "1" {
		t.Errorf("got %+v", findings)
	}
	checkFirst(t, outliersOf(u, "s"), 1, "stuck", faultySite(u))
	// As in a session of a release that kept no models.
	stored, _ := filepath.Glob(u.Path("s/jobs/1/hosts/*/*models"))
	if len(stored) != 1 || os.Remove(stored[0]) != nil {
		t.Fatalf("the models are in %q", stored)
	}
	checkFirst(t, outliersOf(u, "s"), 1, "stuck", faultySite(u))
}

func TestAStuckRankIsNamedOnEachLibrary(t *testing.T) {
	Thorough(t)
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Unhang("run", "-t", "3", "-o", "s", "--", launchWithFaultOn(mpi, u, 4, fault{"hang", 1, 100, 0}, mpi.Build(t, "patterns.c"), "grid")).Exits(124)
		checkFirst(t, outliersOf(u, "s"), 1, "stuck", faultySite(u))
	})
}

func TestRanksThatPollAreNotBlamedForWaiting(t *testing.T) {
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "s", "--", launchWithFault(u, 4, fault{"stall", 3, 500, 2000}, OpenMPI.Build(t, "particles.c"), 300)).Exits(0)
	found := outliersOf(u, "s")
	checkFirst(t, found, 3, "stall", faultySite(u))
	if len(found.Outliers) > 1 && found.Outliers[1].Score > found.Outliers[0].Score/2 {
		t.Errorf("got %s", found)
	}
}

func TestTheLeastProgressedRankOfADeadlockIsAnOutlier(t *testing.T) {
	u := NewUser(t)
	u.Unhang("run", "-t", "60", "-o", "s", "--", OpenMPI.Launch(5, OpenMPI.Build(t, "patterns.c"), "stray")).Exits(124)
	checkFirst(t, outliersOf(u, "s"), 2, "behind", Sites(t, "patterns.c", "STRAY")[0])
	u.Unhang("outliers", "s").Says("* rank 2 is in MPI_Recv", "loop count of 30", "loop count of 31")
}
