package tui

import (
	"math"
	"strings"
	"testing"

	"unhang/internal/mpitest"
	"unhang/internal/store"
	"unhang/session"
)

func recordedCalls(path string) (fewest uint64) {
	s, err := session.Open(path)
	if err != nil {
		return 0
	}
	defer s.Close()
	if len(s.Jobs) == 0 {
		return 0
	}
	fewest = math.MaxUint64
	for rank := range s.Jobs[0].Ranks {
		last, _ := store.JobOf(s.Jobs[0]).CallBefore(rank, math.MaxUint64)
		fewest = min(fewest, last.Operation)
	}
	return fewest
}

// showsRows waits for lines whatever the space between their words.
func (term terminal) showsRows(rows ...string) {
	term.t.Helper()
	term.check(term.Until(strings.Join(rows, " | "), func(screen string) bool {
		screen = strings.Join(strings.Fields(screen), " ")
		for _, row := range rows {
			if !strings.Contains(screen, row) {
				return false
			}
		}
		return true
	}))
}

func TestSteppingThroughAJobWithoutReceives(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		const program = "blame/nan_loop.c"
		site := mpitest.Sites(t, program, "here: nan_loop")[0]
		term := inTerminal(u, "run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, program)))
		mpitest.Eventually(t, "twenty calls", func() bool { return recordedCalls(u.Path("record")) >= 20 })
		term.press("r", "Replay a job that has not hung?")
		term.press("y", "[Calls]", "Stopped at 0@1.", "MPI_Init(&argc, &argv);")
		term.press("s", "no further receive", "i steps by call")
		term.press("i", "Stopped at 0@2.", "MPI_Allreduce (MPI_SUM) at "+site)
		term.showsRows("0-2 0.5 1.5")
		term.press("IC:collective 3\r", "Stopped at 0@7.")
		term.showsRows("2 NaN NaN", "0-1 0.015625 NaN")
		term.rerun("b", "Stopped at 0@6.")
		term.showsRows("0-2 0.03125 0.09375")
		term.press(":break 0:1\r", "can never fire: rank 0 never receives")
		term.press(":break "+site+"\rcc", "Stopped at 0@8.")
		term.press(":clear\r:break 1@15:before\rc", "Stopped before 1@15.")
		term.press("c", "runs without stops")
		term.press("p", "replay · stopped")
		term.Type("\x03")
		term.exits(0)
	})
}

func TestSteppingByCallsAndByReceivesInTurn(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		u.Unhang("run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, gather), 4)).Exits(0)
		term := inTerminal(u, "replay", "record")
		term.press("", "Stopped at 0:1.", "[Order]")
		term.press("C", "Stopped at 0@4.", "[Calls]", "rank 1 stopped at call 3", "rank 2 stopped at call 3")
		term.showsRows("0 0 3", "1 1 3", "2 2 3")
		term.press("C", "Stopped at 0@7.", "MPI_Bcast with root 2")
		term.showsRows("0-1 - 0.5, 0, 0", "2 0.5, 0, 0")
		term.press("s", "Stopped at 0:3.", "[Order]", "MPI_DOUBLE 1.5, 0")
		term.press(":call 3\r", "Stopped at 0@11.")
		term.press("jj\r", "Stopped at 0@13.")
		term.press(":save here.unhang\r", "Saved to")
		term.press(":call 99\r", "Stopped at 0@26.", "MPI_Finalize();")
		term.press("c", "replay · finished")
		term.Type("q")
		term.exits(0)
		if mpi.Name != mpitest.OpenMPI.Name {
			return
		}
		term = inTerminal(u, "open", "here.unhang")
		term.press("", "[Calls]", "▶ 13 MPI_Bcast")
		term.rerun("r", "Stopped at 0@13.")
		term.Type("\x03")
		term.exits(0)
	})
}

func TestOneKeyRunsToJustBeforeTheParting(t *testing.T) {
	u, mpi := mpitest.NewUser(t), mpitest.OpenMPI
	term := inTerminal(u, "run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, "testdata/leaves.c")))
	term.press("", "HUNG", "P parting")
	term.press("P", "Replay up to there?")
	term.rerun("y", "Stopped at 1@4.", "rank 0 stopped at call 4", "rank 2 stopped at call 4")
	term.showsRows("0,2 1 2", "1 0 2")
	term.press("i", "Stopped before 1@5.", "it never returned", "MPI pairs calls that differ")
	term.rerun("P", "Stopped at 1@4.")
	term.Type("\x03")
	term.exits(0)
	u.Unhang("replay", "record", "--until", "parting").Exits(0).Says("at call 4 of rank 0, and at a call of ranks 1-2")
}

func TestARankBeyondTheJournalIsShownAtNoOtherCall(t *testing.T) {
	d := drive(t, generatedFarm(t, 4, 3, ""), 140, 40).stopped(4, "")
	snapshot := *d.scene.Live
	snapshot.Ranks[0].At.Number = 7
	d.see(&snapshot)
	d.press(":pane calls\r", "MPI_Barrier at farm.c:15, collective 1")
	snapshot.Ranks[0].At.Number = 999
	d.see(&snapshot)
	d.press("", "does not have call 999", "No place in the program is selected.")
}
