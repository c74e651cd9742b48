package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/plain"
	"unhang/internal/process"
	"unhang/internal/signals"
)

const terminatedStatus = 128 + int(syscall.SIGTERM)

func (r running) signal(number syscall.Signal) {
	r.u.T.Helper()
	if err := r.Process.Signal(number); err != nil {
		r.u.T.Fatal(err)
	}
}

// ends waits for the end, which must come with this status, and after each of the texts was printed once.
func (r running) ends(status int, texts ...string) {
	r.u.T.Helper()
	if got := r.wait(); got != status {
		r.u.T.Errorf("the status is %d, not %d:\n%s", got, status, r.said())
	}
	for _, text := range texts {
		if strings.Count(r.said(), text) != 1 {
			r.u.T.Errorf("want %q once in:\n%s", text, r.said())
		}
	}
}

func checkNoFindings(run running) {
	run.u.T.Helper()
	r := reportOf(run.u)
	if len(r.Findings) > 0 || r.Outcome == "crashed" || strings.Contains(run.said(), "\n1. ") {
		run.u.T.Errorf("the report is %+v after:\n%s", r, run.said())
	}
}

func TestJobSavesItselfAfterSIGTERM(t *testing.T) {
	t.Parallel()
	for _, ending := range [][]string{nil, {"exit"}} {
		u := NewUser(t)
		u.Env = append(u.Env, "PBS_JOBID=1") // under a scheduler, the shim has a handler too
		run := startUntil(u, "ready", "run", "--", MPICH.Build(t, "saves.c"), ending)
		run.signal(syscall.SIGTERM)
		run.await("saving")
		u.Write("go", "")
		run.ends(terminatedStatus, "got signal 15", "saved")
		checkNoFindings(run)
	}
}

// The checkpoint is silent for longer than the timeout, and than the 5 seconds that unhang gives a job that it ends.
func TestNoTimeoutEndsACheckpoint(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "ready", "run", "-t", "3", "--", MPICH.Launch(1, MPICH.Build(t, "healthy.c"), "checkpoint", 6))
	run.signal(syscall.SIGTERM)
	run.ends(terminatedStatus, "done")
	checkNoFindings(run)
}

func TestScriptProtectsItsRanksFromSIGTERM(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		script := u.Write("job.sh", "#!/bin/sh\ntrap 'kill -USR1 $!' TERM\n"+
			plain.Command(mpi.Launch(2, mpi.Build(t, "saves.c"))...)+" &\nwait\nwait\necho results copied\n")
		run := startUntil(u, "ready", "run", "--", script)
		run.signal(syscall.SIGTERM)
		run.await("saving")
		u.Write("go", "")
		run.ends(terminatedStatus, "saved", "results copied")
		if strings.Contains(run.said(), "got signal 15") {
			t.Errorf("a rank got SIGTERM:\n%s", run.said())
		}
		checkNoFindings(run)
	})
}

func TestScriptWithoutATrapLeavesNoLauncherBehind(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "ready", "run", "--", "sh", "-c", plain.Command(MPICH.Launch(1, MPICH.Build(t, "saves.c"))...)+"; echo unreached")
	run.signal(syscall.SIGTERM)
	run.await("saving")
	u.Write("go", "")
	run.ends(terminatedStatus, "got signal 15", "saved")
	checkNoFindings(run)
}

func TestSecondSignalEndsAJobThatSavesItself(t *testing.T) {
	t.Parallel()
	for _, second := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		run := startUntil(NewUser(t), "ready", "run", "--", MPICH.Launch(1, MPICH.Build(t, "saves.c")))
		run.signal(syscall.SIGTERM)
		run.await("saving")
		run.signal(second)
		run.ends(128+int(second), "The job was interrupted")
	}
}

func TestSignalEndsUnhangWhoseReaderIsStuck(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Exec("mkfifo", "unread").Exits(0)
	// The job writes more than one pipe holds, and ends.
	run := startCommandUntil(u, "written", Words("sh", "-c", `exec "$@" 1<>unread`, "sh", Binary(t), "run", "--", "sh", "-c", "head -c 100000 /dev/zero; echo written >&2"))
	run.signal(syscall.SIGINT)
	if run.wait(); !run.ProcessState.Exited() || !strings.Contains(run.said(), "the session is in") {
		t.Error(run.said())
	}
}

func TestSIGTERMToEveryProcess(t *testing.T) {
	t.Parallel()
	t.Run("the job gets it once", func(t *testing.T) {
		u := NewUser(t)
		run := startUntil(u, "ready", "run", "--", MPICH.Build(t, "saves.c"))
		signalAll(u.Processes(), syscall.SIGTERM)
		run.await("a second signal ends it")
		u.Write("go", "")
		run.ends(terminatedStatus, "got signal 15", "saved")
		checkNoFindings(run)
	})
	t.Run("ranks that die of it have not crashed", func(t *testing.T) {
		u := NewUser(t)
		run := startUntil(u, "beating", "run", "--", "sh", "-c", plain.Command(OpenMPI.Launch(2, OpenMPI.Build(t, "beats.c"))...)+"; echo unreached")
		signalAll(u.Processes(), syscall.SIGTERM)
		run.ends(terminatedStatus)
		if r := reportOf(u); r.Outcome != "interrupted" {
			t.Errorf("the report is %+v after:\n%s", r, run.said())
		}
	})
}

func TestWarningsReachTheJobOnce(t *testing.T) {
	t.Parallel()
	warnings := []syscall.Signal{syscall.SIGUSR1, syscall.SIGALRM, syscall.SIGXCPU, syscall.SIGURG, 34}
	notWarnings := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGTSTP}
	all := slices.DeleteFunc(signals.Caught(), func(number syscall.Signal) bool { return slices.Contains(notWarnings, number) })
	for name, c := range map[string]struct {
		sent    []syscall.Signal
		targets func(run running) []process.Process
	}{
		"to unhang": {warnings, func(run running) []process.Process {
			unhang, _ := process.Find(run.Process.Pid)
			return []process.Process{unhang}
		}},
		"to every process": {all, func(run running) []process.Process { return run.u.Processes() }},
	} {
		t.Run(name, func(t *testing.T) {
			u := NewUser(t)
			// It starts no child that the signals would kill.
			script := `import signal, sys
wanted = set(map(int, sys.argv[1:]))
signal.pthread_sigmask(signal.SIG_BLOCK, wanted | {signal.SIGTERM})
print("ready", flush=True)
while (number := signal.sigwaitinfo(wanted | {signal.SIGTERM}).si_signo) != signal.SIGTERM:
    print(f"got {number}.", flush=True)`
			var numbers, lines []string
			for _, number := range c.sent {
				numbers = append(numbers, fmt.Sprint(int(number)))
				lines = append(lines, fmt.Sprintf("got %d.", number))
			}
			run := startUntil(u, "ready", "run", "--", OpenMPI.Python(), "-c", script, numbers)
			targets := c.targets(run)
			for i, number := range c.sent {
				signalAll(targets, number)
				run.await(lines[i])
			}
			if !slices.ContainsFunc(u.Processes(), isAgent) {
				t.Error("the agent has died")
			}
			run.signal(syscall.SIGTERM)
			run.ends(terminatedStatus, lines...)
		})
	}
}

func TestSuspendingUnhangSuspendsTheJob(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	program := MPICH.Build(t, "saves.c")
	run := startUntil(u, "ready", "run", "--", "sh", "-c", program+"; echo script ends")
	stopped := func() (count int) {
		for _, p := range u.Processes() {
			if p.State == 'T' {
				count++
			}
		}
		return count
	}
	for range 2 {
		run.signal(syscall.SIGTSTP)
		Eventually(t, "unhang, the script and the rank stopped", func() bool { return stopped() == 3 })
		run.signal(syscall.SIGCONT)
		Eventually(t, "all running", func() bool { return stopped() == 0 })
	}
	u.Write("go", "")
	signalAll(slices.DeleteFunc(u.Processes(), func(p process.Process) bool { return p.Program() != program }), syscall.SIGUSR1)
	run.ends(0, "saved", "script ends")
}

func TestSIGTERMEndsTheWaitForAReaderThatIsStuck(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	neverRead, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer neverRead.Close()
	defer output.Close()
	// More than one pipe holds, and less than two, so the job ends and unhang keeps the rest.
	run := u.Command(Binary(t), "run", "--no-record", "--", "sh", "-c", "head -c 100000 /dev/zero; touch written")
	run.Stdout = output
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- run.Wait() }()
	Eventually(t, "the end of the job", func() bool {
		_, err := os.Stat(u.Path("written"))
		return err == nil && !slices.ContainsFunc(u.Processes(), func(p process.Process) bool { return p.Arguments()[0] == "sh" })
	})
	Eventually(t, "the end of unhang", func() bool {
		_ = run.Process.Signal(syscall.SIGTERM)
		return len(ended) > 0
	})
}

func TestOutputThatCannotBeWrittenDrawsAWarning(t *testing.T) {
	t.Parallel()
	NewUser(t).Exec("sh", "-c", `"$0" run --no-record -- echo result >/dev/full`, Binary(t)).Exits(0).Says("could not be passed on", "no space left")
}

func TestDescriptorBeyondTheLimitIsInherited(t *testing.T) {
	t.Parallel()
	script := `exec 200>passed; ulimit -n 128; "$0" run --no-record -- sh -c 'echo through >/proc/self/fd/200' && cat passed`
	NewUser(t).Exec("bash", "-c", script, Binary(t)).Exits(0).Says("through")
}
