package tui

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/mpitest"
	"unhang/internal/process"
)

const gather = "testdata/gather.c"

func TestWholeJob(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		program, hang := mpi.Build(t, "tag_race.c"), mpitest.Sites(t, "tag_race.c", "/* the hang */")[0]
		term := inTerminal(u, "run", "-t", "2s", "--", mpi.Launch(4, program, 5, 600000))
		term.press("", "[1 Overview]", "4 ranks", "heartbeat")
		term.press("", "[2 Hang]", "HUNG", "look at ranks", "▾ exchange "+hang, "▸ MPI_Recv", "▸ MPI_Barrier", "if (answer == kind) break;")
		term.press("\r", "▸ exchange "+hang)
		term.pressUntilGone(" ", "▸ exchange")
		term.press("-", "▸ main")
		term.press("+", "▾ MPI_Barrier")
		term.press("=", "▸ MPI_Barrier")

		term.press("r", "[3 Replay]", "replay · stopped", "received at", "Stopped")
		term.press(":goto 1\rs", "Stopped at 1:1.", "MPI_INT 2", "could also have matched rank 3")
		term.press("s", "Stopped at 1:2.", "MPI_INT 1")
		term.press("o", "→ sends 1:2")
		term.press("oathe late request\r", "Noted")
		term.press(":save hang.unhang\r", "Saved to hang.unhang")
		term.press("w", "Overwrite the file?")
		term.press("y", "Saved to hang.unhang")
		term.press("c", "[2 Hang]", "replay · HUNG", "▾ exchange "+hang)
		term.press("q", "Quit?")
		term.press("y", "unhang open")
		term.exits(protocol.ExitHung)

		term = inTerminal(u, "open", "hang.unhang")
		term.press("", "[3 Replay]", "stored · hung", "▶ 2*", "the late request")
		term.press("2", "▾ exchange "+hang, "if (answer == kind) break;")
		term.rerun("r", "replay · stopped", "rank 1 2/2 stopped")
		term.Type("\x03")
		term.exits(0)
	})
}

func TestSteppingThroughLargeMessagesAndCollectives(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		u.Unhang("run", "-o", "record", "--", mpi.Launch(3, mpi.Build(t, gather), 12)).Exits(0)
		term := inTerminal(u, "replay", "record")
		term.press("", "Stopped at 0:1.", "MPI_DOUBLE 0.5, 0")
		mpitest.Eventually(t, "the ranks that spin for rank 0 suspended", func() bool {
			return slices.ContainsFunc(u.Processes(), func(p process.Process) bool { return p.State == 'T' })
		})
		term.press("sss", "Stopped at 0:4.", "MPI_DOUBLE 1.5, 0")
		term.press(":step 3 rank 2\r", "Stopped at 2:4.")
		term.rerun("b", "Stopped at 2:3.", "rank 0 6/24")
		term.press("*", "Stopped at 0:7.")
		term.press("S", "Stopped at 0:8.")
		term.press("jj\r", "Stopped at 0:10.")
		term.press(":break rank=1 n=7 from=0 tag=6 "+mpitest.Sites(t, gather, "here: reply")[0]+"\r:break 0:19\rc", "Stopped at 1:7.")
		term.press("c", "Stopped at 0:19.")
		term.press("u", "[2 Hang]", "gather "+mpitest.Sites(t, gather, "here: gather")[0])
		term.press("3e", "rank 0 24/24", "rank 1 12/12", "rank 2 12/12", "Stopped")
		term.press("s", "no further receive")
		term.press("c", "replay · finished")
		term.press("1", "all done")
		term.Type("q")
		term.exits(0)
	})
}

func recordGather(t testing.TB, arguments ...any) *mpitest.User {
	u := mpitest.NewUser(t)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(2, append([]any{mpitest.OpenMPI.Build(t, gather)}, arguments...)...)).Exits(0)
	return u
}

func TestPythonPayloadAndSource(t *testing.T) {
	u := mpitest.NewUser(t)
	u.Unhang("run", "-o", "record", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Python(), mpitest.Source("farm.py"))).Exits(0)
	term := inTerminal(u, "replay", "record", "--until", "0:3")
	term.press("", "Stopped at 0:3.", "Python pickle (1, 1)", "seen.append(comm.recv(")
	term.Type("\x03")
	term.exits(0)
}

func TestGdbAndBack(t *testing.T) {
	term := inTerminal(recordGather(t, 5), "replay", "record", "--until", "0:3")
	term.press("", "Stopped at 0:3.")
	term.press("d", "This is rank 0", "/* here: gather */", "(gdb)")
	term.press("print data[0]\r", "= 2.5")
	term.press("\x03", "Quit\n")
	term.press("quit\r", "Back from gdb")
	term.press("s", "Stopped at 0:4.", "MPI_DOUBLE 3.5")
	term.press("d", "(gdb)")
	term.check(term.Command.Process.Signal(syscall.SIGTERM))
	term.exits(0)
}

func TestRerunAsksBeforeOverwriting(t *testing.T) {
	u := recordGather(t, 3, "write")
	result, _ := os.ReadFile(u.Path("result.txt"))
	term := inTerminal(u, "replay", "record")
	term.press("", "Run the job again?", "result.txt")
	term.pressUntilGone("n", "Run the job again?")
	term.press("r", "Run the job again?")
	term.press("delsewhere\r", "Stopped at 0:1.")
	term.press("c", "replay · finished")
	term.press("r", "Stopped at 0:1.")
	term.Type("\x03")
	term.exits(0)
	if now, _ := os.ReadFile(u.Path("result.txt")); string(now) != string(result) || len(now) == 0 {
		t.Errorf("the result was %q and is %q", result, now)
	}
	if _, err := os.Stat(u.Path("elsewhere/result.txt")); err != nil {
		t.Error(err)
	}
}

func TestLongRerunAsksAndCanBeCancelled(t *testing.T) {
	mpitest.Thorough(t)
	term := inTerminal(recordGather(t, 55, "nap"), "open", "record")
	term.press("3", "end of record")
	term.press("\r", "Rerun the job?", "In the record that took")
	term.press("y", "p cancels", "✓  2*")
	term.press("p", "Stopped at 0:")
	term.Type("\x03")
	term.exits(0)
}

func TestSignalsEndAFloodingJob(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			u := mpitest.NewUser(t)
			term := inTerminal(u, "run", "-o", "record", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Build(t, gather), 1, "flood"))
			term.press("", `\x1b]0;hostile\x07\x1b[2J line`)
			term.press("\t/hostile\r", "n next match")
			term.check(term.Resize(80, 24))
			term.press("?", "Help", "Everywhere")
			term.check(term.Command.Process.Signal(signal))
			term.exits(130)
			if strings.Contains(term.Raw(), "\x1b]0;") {
				t.Error("the job's escape sequence reached the terminal")
			}
			u.Unhang("report", "record").Exits(0).Says("interrupted")
		})
	}
}

func TestSessionsScreen(t *testing.T) {
	u := mpitest.NewUser(t)
	term := inTerminal(u)
	term.press("", "There is no session yet")
	term.press("\r", "HUNG", "tag_race.c")
	term.press("xy", "record · ended")
	term.press("4", "1 session", "hung", " KiB  ")
	term.press("\r", "stored · hung", "▾ exchange")
	term.press("4", "1 session")
	term.press("r", "replay · stopped")
	term.Type("qy")
	term.exits(0)
}

func TestAJobThatCannotStartIsAnError(t *testing.T) {
	term := inTerminal(mpitest.NewUser(t), "run", "--", "no-such-launcher")
	term.exits(protocol.ExitFailed)
	term.press("", "no-such-launcher")
}

func TestStartingAsksTheTerminalNothing(t *testing.T) {
	u := mpitest.NewUser(t)
	term := inTerminal(u, "list")
	if term.exits(0); strings.Contains(term.Raw(), "\x1b") {
		t.Errorf("`unhang list` sent %q", term.Raw())
	}
	launch := mpitest.OpenMPI.Launch(1, "sh", "-c", `echo "CI is ${CI-unset}"`)
	u.Exec("env", "-u", "CI", mpitest.Binary(t), "run", "--", launch).Says("CI is unset")
}

func TestSignalsReachAJobThatSavesItself(t *testing.T) {
	u := mpitest.NewUser(t)
	term := inTerminal(u, "run", "--", mpitest.MPICH.Build(t, "saves.c"))
	term.press("", "ready")
	term.check(term.Command.Process.Signal(syscall.SIGUSR1))
	term.press("", "got signal 10", "saving")
	term.check(term.Command.Process.Signal(syscall.SIGTERM))
	term.press("", "got signal 15")
	u.Write("go", "")
	term.exits(130)
	u.Unhang("report").Exits(0).Says("Nothing wrong was found")
}

func TestEndedReplayHasNoExitStatus(t *testing.T) {
	term := inTerminal(recordGather(t, 3), "replay", "record")
	term.press("", "Stopped at 0:1.")
	term.press("xy", "The replay was ended on request after")
	term.press("1", "The replay was ended on request.")
	if strings.Contains(term.Text(), "exit status") {
		t.Error(term.Text())
	}
	term.Type("q")
	term.exits(0)
}
