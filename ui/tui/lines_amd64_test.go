package tui

import (
	"testing"

	"unhang/internal/mpitest"
)

// marks returns a function from a mark in a program's source to its site.
func marks(t *testing.T, program string) func(mark string) string {
	return func(mark string) string { return mpitest.Sites(t, program, "here: "+mark)[0] }
}

func eachOptimisation(t *testing.T, test func(t *testing.T, u *mpitest.User, mpi mpitest.Library, level string)) {
	levels := []string{"-O2", "-O0"}
	for i, mpi := range []mpitest.Library{mpitest.OpenMPI, mpitest.MPICH} {
		for _, level := range []string{levels[i], levels[1-i]}[:mpitest.ThoroughOr(2, 1)] {
			t.Run(mpi.Name+level, func(t *testing.T) { test(t, mpitest.NewUser(t), mpi, level) })
		}
	}
}

func TestBreakAndStepByLines(t *testing.T) {
	at := marks(t, "relax.c")
	eachOptimisation(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library, level string) {
		u.Unhang("run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, "relax.c", level))).Exits(0)
		term := inTerminal(u, "replay", "record")
		term.press("", "Stopped")
		term.press(":break "+at("update")+" if iter == 11\rc", "Stopped at "+at("update")+". Held there: ranks 0-2.", "11 [0-2]")
		term.press(":next all\r", "Stopped at "+at("reduce")+". Held there: ranks 0-2.", "11000 [0]  11001 [1]  11002 [2]")
		// The peers must make the collective too, and go no further.
		term.press("n", "Stopped at "+at("after")+". Held there: ranks 0-2.", "33003 [0-2]")

		term.press(":clear\r:break "+at("exchange")+" if iter > 13 rank=2\rc", "Stopped at "+at("exchange")+". Held there: rank 2.")
		term.press(">", "Stopped at "+at("receive")+".")
		term.press("s", "Stopped at 2:15.")
		term.press("<", "Stopped at "+at("update")+".")
		term.press("u", "[2 Hang]", "solve "+at("update"))

		// A line before the first receive, which takes a rerun.
		term.press(":clear\r:break "+at("start")+"\r", "Set the breakpoint")
		term.rerun("r", "Stopped at 2@1.")
		term.press("c", "Stopped at "+at("start")+". Held there: ranks 0-2.")
		term.press("nn", "Stopped at "+at("barrier")+".")
		term.press("c", "replay · finished")
		term.Type("q")
		term.exits(0)
	})
}

func TestBreakpointsAtLinesAreCheckedAndKept(t *testing.T) {
	at, u := marks(t, "relax.c"), mpitest.NewUser(t)
	u.Unhang("run", "-t", "2", "-o", "record", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Build(t, "relax.c", "-O0"), "hang")).Exits(124)
	term := inTerminal(u, "open", "record")
	term.press("", "stored · hung")
	refuses := func() {
		for _, refusal := range [][2]string{
			{"relay.c:3", "no such source file"}, {at("comment"), "the nearest that has is " + at("after")},
			{at("early"), "comes before MPI_Init"}, {at("start") + " if iter == 3", "no variable iter"},
			{at("start") + " if rank = 3", "write =="}, {at("start") + " if total rank=2", "no rank 2"},
		} {
			term.press(":break "+refusal[0]+"\r", refusal[1])
		}
	}
	refuses()
	term.press(":break line="+at("barrier")+" rank=0\r", "r starts a replay")
	term.Type("q")
	term.exits(0)

	term = inTerminal(u, "replay", "record")
	term.press("", "@1.")
	refuses()
	term.press("c", "Stopped at "+at("barrier")+". Held there: rank 0.")
	term.press("n", "it waits in MPI_Barrier")
	term.press(":clear\rc", "replay · HUNG")
	term.Type("\x03")
	term.exits(124)
}

func TestLinesOfFortran(t *testing.T) {
	eachOptimisation(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library, level string) {
		at := marks(t, "relax.F90")
		u.Unhang("run", "-o", "fortran", "--", mpi.Launch(2, mpi.Build(t, "relax.F90", level))).Exits(0)
		term := inTerminal(u, "replay", "fortran")
		term.press("", "Stopped")
		term.press(":break "+at("reduce")+" if RESIDUAL .eq. 1.1d4 + me\rc", "Stopped at "+at("reduce")+". Held there: ranks 0-1.", "11000 [0]  11001 [1]")
		term.press(":next all\r", "Stopped at "+at("after")+". Held there: ranks 0-1.", "22001 [0-1]")
		term.Type("\x03")
		term.exits(0)
	})
}

func TestLinesOfTemplatesWithOpenMP(t *testing.T) {
	mpitest.Thorough(t)
	eachOptimisation(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library, level string) {
		guilty := marks(t, "blame/solver.cpp")("solver")
		u.Env = append(u.Env, "OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
		u.Unhang("run", "-t", "2", "-o", "templates", "--", mpi.Launch(2, mpi.Build(t, "blame/solver.cpp", level, "-fopenmp"))).Exits(124)
		term := inTerminal(u, "replay", "templates")
		term.press("", "Stopped")
		term.press(":break "+guilty+" if iter == 23\rc", "Stopped at "+guilty+". Held there: ranks 0-1.", "23 [0-1]")
		term.Type("\x03")
		term.exits(0)
	})
}

func TestGdbRunsTheRank(t *testing.T) {
	at := marks(t, "relax.c")
	eachOptimisation(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library, level string) {
		u.Unhang("run", "-o", "record", "--", mpi.Launch(2, mpi.Build(t, "relax.c", level))).Exits(0)
		term := inTerminal(u, "replay", "record", "--until", "1:3")
		term.press("", "Stopped at 1:3.")
		term.press("d", "This is rank 1", "(gdb)")
		term.press("next\r", "if (rank + 1 < size)")
		term.press("tbreak "+at("update")+" if iter == 20\rcontinue\r", "/* here: update */")
		term.press("next\r", "/* here: reduce */")
		term.press("print residual\r", "= 20001")
		term.press("quit\r", "Back from gdb")
		term.press("]", "Stopped at "+at("reduce")+".")

		// Now it is the agent's tracer that hands it over.
		term.press("d", "This is rank 1", "(gdb)")
		term.press("next\r", "/* here: after */")
		term.press("print total\r", "= 40001")
		term.press("quit\r", "Back from gdb")
		term.press("]", "Stopped at "+at("after")+".")
		term.press("s", "Stopped at 1:22.")
		term.press("d", "This is rank 1", "(gdb)")
		term.press("continue\r", "Back from gdb", "replay · finished")
		term.Type("q")
		term.exits(0)
	})
}
