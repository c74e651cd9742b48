package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/process"
	"unhang/ui/tui/emulator"
)

func awaitScreen(t *testing.T, terminal *emulator.Terminal, keys string, texts ...string) {
	t.Helper()
	if terminal.Type(keys); terminal.Await(texts...) != nil {
		t.Fatalf("want %q on the screen:\n%s", texts, terminal.Text())
	}
}

func openTerminal(u *User, arguments ...any) *emulator.Terminal {
	command := u.Command(Words(append([]any{Binary(u.T)}, arguments...)...)...)
	command.Env = append(command.Env, "TERM=xterm-256color", "LC_ALL=C.UTF-8", "CI=")
	return succeeds(emulator.Start(command, 130, 40))(u.T)
}

// checkAllBeatsRecorded is for a run of beats.c that has ended.
func checkAllBeatsRecorded(u *User, said string) {
	u.T.Helper()
	if want := fmt.Sprint("result ", len(orderOf(u, "s", 1)), "\n"); !strings.Contains(said, want) || reportOf(u, "s").Outcome != "finished" {
		u.T.Errorf("want %q from %s", want, said)
	}
}

func TestJobOutlivesItsTerminalAndIsRejoined(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"--batch=false", "--batch"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			lost := openTerminal(u, "run", mode, "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "beats.c")))
			awaitScreen(t, lost, "", "beating")
			lost.PTY.Close()
			_ = lost.Command.Process.Signal(syscall.SIGHUP)

			again := openTerminal(u, "open")
			awaitScreen(t, again, "", "joined record · running", "beating")
			awaitScreen(t, again, "u", "main", "beats.c")
			if again.Type("q"); again.Wait() != 0 {
				t.Error(again.Text())
			}
			u.Write("go", "")
			if status := lost.Wait(); status != 0 {
				t.Errorf("the status is %d", status)
			}
			checkAllBeatsRecorded(u, u.Exec("grep", "-ao", "result [0-9]*", "s/output").Stdout)
		})
	}
}

func TestJobOutlivesItsController(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	checkOutlivesController(u, OpenMPI.Launch(2, OpenMPI.Build(t, "beats.c")))
}

func checkOutlivesController(u *User, launch []string) {
	run := startUntil(u, "beating", "run", "-o", "s", "--", launch)
	_ = run.Process.Kill()
	run.wait()
	u.Write("go", "")
	run.await("result")
	Eventually(u.T, "the end of the job", func() bool { return len(u.Processes()) == 0 })
	checkAllBeatsRecorded(u, run.said())
}

func TestHoldPutsOffKillUntilSomeoneHasLooked(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "the job is held", "run", "-t", "0.5", "--action", "hold,kill", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "stories.c"), "stalls"))
	u.Unhang("list").Says("hung (live)")
	u.Unhang("__complete", "open", "2").Says("-stories\thung")
	u.Unhang("open").Exits(0).Says("The job hung", "stalls stories.c")
	if status := run.wait(); status != 124 {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
}

func TestHungJobDoesNotMoveAgainWhenItsAgentPauses(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "the job is held", "run", "-t", "0.5", "--action", "hold,kill", "--", MPICH.Launch(1, MPICH.Build(t, "stories.c"), "stalls"))
	agents := slices.DeleteFunc(u.Processes(), func(p process.Process) bool { return !slices.Contains(p.Arguments(), "__agent") })
	signalAll(agents, syscall.SIGSTOP)
	time.Sleep(3 * time.Second) // the fault itself: longer than an agent may be silent
	signalAll(agents, syscall.SIGCONT)
	u.Unhang("open").Exits(0)
	if status := run.wait(); status != 124 || strings.Contains(run.said(), "moving again") {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
}

func TestLaunchLineThatSetsThePreloadIsRecorded(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("go", "")
	for _, launch := range [][]string{
		OpenMPI.Launch(2, "-x", "LD_PRELOAD=libm.so.6", OpenMPI.Build(t, "beats.c")),
		MPICH.Launch(2, "-genv", "LD_PRELOAD", "libm.so.6", MPICH.Build(t, "beats.c")),
	} {
		if u.Unhang("run", "--", launch).Exits(0); reportOf(u).Ranks != 2 {
			t.Errorf("%s was not recorded", launch)
		}
	}
}
