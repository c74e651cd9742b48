//go:build applications

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHuntFindsEachKindOfRace(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, _ *User, mpi Library) {
		for _, story := range []string{"sparse", "cancelled", "any_tag", "waitall", "unpinned", "too_large"} {
			t.Run(story, func(t *testing.T) { huntIn(t, mpi, story, "here: "+story) })
		}
	})
}

func TestHuntFindsOneRaceAmongTenThousand(t *testing.T) {
	t.Parallel()
	huntIn(t, OpenMPI, "needle", "here: helper").Unhang("report", "bad").Says("quicker")
}

func TestHuntExplainsAHangThatWasRecordedByChance(t *testing.T) {
	t.Parallel()
	u, race := NewUser(t), Sites(t, "tag_race.c", "the race")[0]
	u.Unhang("run", "-t", "1.5", "-o", "chance", "--", OpenMPI.Launch(6, OpenMPI.Build(t, "tag_race.c"), 3, 200000)).Exits(124)
	u.Unhang("report", "chance").Says("A race: rank 1's MPI_Probe at " + race + " took a message of rank 0")
	u.Unhang("hunt", "chance", "-o", "bad").Exits(124)
	checkHunted(u, race)
}

func TestHuntBlamesNoCorrectProgram(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "races.c")
	u.Unhang("hunt", "--runs", 3, "--", OpenMPI.Launch(4, program, "unbuffered")).Exits(0).Says("did not come about")
	u.Unhang("hunt", "--runs", 3, "--", OpenMPI.Launch(4, program, "sparse_mended")).Exits(0)
	u.Unhang("hunt", "--runs", 6, "--", OpenMPI.Launch(4, OpenMPI.Build(t, "particles.c"), 200)).Exits(0).Says("particles.c")
}

func TestHuntBlamesNoMatchForAHangThatAlwaysComes(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("hunt", "-t", "1.5", "-o", "bad", "--", OpenMPI.Launch(4, OpenMPI.Python(), Source("farm.py"), "raise")).Exits(124)
	if first := reportOf(u, "bad").Findings[0]; first.Kind == "race" {
		t.Errorf("the first finding is %+v", first)
	}
}
