package acceptance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/process"
	"unhang/session"
)

func isAgent(p process.Process) bool { return slices.Contains(p.Arguments(), "__agent") }

func kill(u *User, isVictim func(process.Process) bool) {
	for _, p := range slices.Backward(slices.DeleteFunc(u.Processes(), func(p process.Process) bool { return !isVictim(p) })) {
		p.Signal(syscall.SIGKILL)
	}
}

func TestKillingAnyProcessLeavesASessionThatReplays(t *testing.T) {
	t.Parallel()
	program := OpenMPI.Build(t, "counts.c")
	victims := map[string]func(process.Process) bool{
		"rank":       func(p process.Process) bool { rank, _ := p.LaunchedAs(); return p.Program() == program && rank == 1 },
		"launcher":   func(p process.Process) bool { return strings.HasPrefix(p.Arguments()[0], "mpirun") },
		"agent":      isAgent,
		"controller": func(p process.Process) bool { return p.Program() == Binary(t) && !isAgent(p) },
		"all":        func(process.Process) bool { return true },
	}
	outcomes := map[string]string{"rank": "crashed", "launcher": "crashed", "agent": "finished", "controller": "finished", "all": "interrupted"}
	for name, isVictim := range victims {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, launch := NewUser(t), OpenMPI.Launch(3, program, 600)
			run := startUntil(u, "took 1 ", "run", "-o", "s", "--", launch)
			Eventually(t, "a record", func() bool { return strings.Contains(u.Unhang("order", "s").Stdout, "counts.c") })
			pause := rand.N(300 * time.Millisecond)
			t.Log("killing after", pause)
			time.Sleep(pause)
			kill(u, isVictim)
			if outcomes[name] == "finished" {
				u.Write("go", "")
			}
			run.wait()
			Eventually(t, "the end of the job", func() bool { return len(u.Processes()) == 0 })
			if r := reportOf(u, "s"); r.Outcome != outcomes[name] {
				t.Errorf("the outcome is %s:\n%s", r.Outcome, run.said())
			}
			if name == "all" || name == "controller" {
				u.Unhang("report", "s").Says("never closed, because unhang was killed")
			}
			order := orderOf(u, "s", 0)
			if printed := strings.Count(run.said(), "took "); name != "agent" && name != "all" && len(order) < printed {
				t.Errorf("%d of %d receives are recorded", len(order), printed)
			}
			u.Write("go", "")
			replayed := u.Unhang("replay", "s", "--yes").Exits(0).Stdout
			for _, r := range order {
				if line := fmt.Sprintf("took %d from %d\n", r.N, r.Source); !strings.Contains(replayed, line) {
					t.Fatalf("the replay lacks %q:\n%s", line, replayed)
				}
			}
			if left, _ := filepath.Glob(u.Path("s/[lr]*")); len(left) > 0 {
				t.Errorf("the next run has left %v", left)
			}
		})
	}
}

func TestNextRunPutsBackWhatAKilledReplaySetAside(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	script := "echo $CONTENTS >result; " + strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "stories.c"), "stalls"), " ")
	u.Write("go", "")
	u.Exec("env", "CONTENTS=recorded", Binary(t), "run", "-o", "s", "--", "sh", "-c", script).Exits(0)
	os.Remove(u.Path("go"))
	replay := startUntil(u, "stalling", "replay", "s", "--yes")
	Eventually(t, "the end of the replay", func() bool {
		signalAll(u.Processes(), syscall.SIGKILL)
		return len(u.Processes()) == 0
	})
	replay.wait()
	u.Unhang("run", "--", "true")
	if left := u.Exec("sh", "-c", "cat result*; ls -A $UNHANG_HOME/.temporary").Stdout; left != "recorded\n" {
		t.Errorf("left are %q", left)
	}
}

func signalAll(processes []process.Process, signal syscall.Signal) {
	for _, p := range processes {
		p.Signal(signal)
	}
}

func TestFullOrMissingStorageHarmsNoJob(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("mounting needs root")
	}
	const small, fill = "mkdir disk; mount -t tmpfs -o size=128k tmpfs disk; ", "cat /dev/zero >disk/filler 2>/dev/null; "
	for name, c := range map[string]struct{ prepare, flags, said string }{
		"disk fills":     {small, "-o disk/s", "recording stopped"},
		"disk is full":   {small + fill, "-o disk/s", "cannot be written"},
		"spool is full":  {small + fill, "--spool disk", "recording stopped"},
		"/dev/shm full":  {"mount -t tmpfs -o size=4k tmpfs /dev/shm; cat /dev/zero >/dev/shm/filler 2>/dev/null; export OMPI_MCA_btl_vader_backing_directory=$PWD; ", "", "the session is in"},
		"read-only home": {"mkdir disk; mount -t tmpfs -o ro tmpfs disk; unset UNHANG_HOME; HOME=$PWD/disk; ", "", "cannot be written"},
		"missing home":   {"unset UNHANG_HOME; HOME=/proc/nobody; ", "", "cannot be written"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			script := "export TMPDIR=$PWD; " + c.prepare + `u=$1; shift; "$u" run ` + c.flags + ` -- "$@" && { [ ! -d disk/s ] || "$u" report disk/s 2>&1; }`
			u.Write("go", "")
			run := u.Exec("unshare", "--mount", "sh", "-c", script, "sh", Binary(t), OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 10000)).Exits(0)
			if strings.Count(run.Stderr, c.said) != 1 || strings.Count(run.Stderr, "unhang:") > 2+strings.Count(run.Stderr, "building") || !strings.Contains(run.Stdout, "took 10000 ") || strings.Contains(run.Stdout, "never received") {
				t.Errorf("want %q once, and little else, from %s", c.said, run)
			}
		})
	}
}

func TestTwoRunsAtOnceOfAnotherUserInOddPathsOnAColdCache(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	home := filepath.Join(succeeds(os.MkdirTemp("", "home"))(t), "größe 大")
	t.Cleanup(func() { os.RemoveAll(filepath.Dir(home)) })
	u.Exec("install", "-D", Binary(t), home+"/unhang").Exits(0)
	u.Exec("install", OpenMPI.Build(t, "counts.c"), home).Exits(0)
	u.Exec("touch", home+"/go").Exits(0)
	u.Exec("chmod", "-R", "a+rwX", filepath.Dir(home)).Exits(0)
	if os.Geteuid() == 0 {
		u.Via = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	u.Dir, u.Env = home, append(u.Env, "HOME="+home, "UNHANG_HOME=", "UNHANG_CACHE=", "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "TMPDIR="+filepath.Dir(home), "API_TOKEN=hunter2", "OMP_SECRET_KEY=hunter2")
	var runs []running
	for _, name := range []string{"first ü", "second"} {
		runs = append(runs, startCommandUntil(u, "", Words("./unhang", "run", "-o", name, "--", OpenMPI.Launch(3, home+"/counts", 20))))
	}
	for _, run := range runs {
		if run.wait() != 0 || strings.Contains(run.said(), "no record") {
			t.Fatal(run.said())
		}
	}
	u.Exec("./unhang", "save", "first ü", "-o", "saved é.unhang").Exits(0)
	u.Exec("./unhang", "replay", "saved é.unhang").Exits(0).Says("took 20 ")
	u.Exec("grep", "-r", "hunter2", "first ü").Exits(1)
}

func TestRankThatIsLateForACrashHasItsStack(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "late_rank.c", "-rdynamic"))).Says("late")
	if r := reportOf(u); r.Outcome != "crashed" || strings.Count(r.Tree.places(), "main late_rank.c") != 2 {
		t.Errorf("the job %s with the stacks\n%s", r.Outcome, r.Tree.places())
	}
}

func TestFatalErrorOfMPIHasStacksAndNamesTheMistake(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		run := u.Unhang("run", "--", mpi.Launch(4, mpi.Build(t, "../../analysis/diagnosis/testdata/faults.c"), "bad_rank")).Says("to a rank that does not exist")
		hasStacks := strings.HasPrefix(mpi.Name, "openmpi") // Hydra kills all ranks on a word from inside MPICH
		if r := reportOf(u); r.Outcome != "crashed" || hasStacks && !strings.Contains(r.Tree.places(), "faults.c") || strings.Count(run.Stderr, "The job crashed") != 1 {
			t.Errorf("the job %s with the stacks\n%s\n%s", r.Outcome, r.Tree.places(), run)
		}
	})
}

// A job whose agent has died starts a new one when it next opens a file, if it can.
// The new agent lists that file, so the replay is refused before it begins. Otherwise it is stopped as it writes.
func TestReplayKeepsResultsThatTheJobWroteAfterItsRecord(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		controllerDies, newAgent bool
		refusal                  string
	}{
		"agent dies":         {refusal: "tried to write"},
		"all of unhang dies": {controllerDies: true, refusal: "tried to write"},
		"agent is replaced":  {newAgent: true, refusal: "would overwrite"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			unhang := u.Path("unhang") // a copy, which the test can make unusable
			u.Exec("cp", Binary(t), unhang).Exits(0)
			launch := strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 600), " ")
			script := launch + "; " + awaitFile("go") + "; echo done >result; " + awaitFile("end")
			run := startCommandUntil(u, "took 1 ", Words(unhang, "run", "-o", "s", "--", "sh", "-c", script))
			Eventually(t, "a record", func() bool { return strings.Contains(u.Unhang("order", "s").Stdout, "counts.c") })

			if !c.newAgent {
				u.Exec("chmod", "a-x", unhang).Exits(0)
			}
			killAndAwait(u, func(p process.Process) bool { return isAgent(p) || c.controllerDies && p.Program() == unhang })
			u.Write("go", "")
			if c.newAgent {
				Eventually(t, "the result among the session's files", func() bool { return listsFile(u, "s", "result") })
			}
			u.Write("end", "")
			run.wait()
			Eventually(t, "the end of the job", func() bool { return len(u.Processes()) == 0 })

			u.Write("result", "precious")
			u.Unhang("replay", "s").Exits(125).Says(c.refusal, u.Path("result"), "--yes")
			u.Exec("cat", "result").Says("precious")

			u.Exec("sh", "-c", "rm result s/jobs/1/hosts/*/*").Exits(0) // as an agent leaves its share in its first second
			u.Unhang("replay", "s").Exits(0).Says("nothing to repeat", "took 600 ")
		})
	}
}

// awaitFile returns a shell command.
func awaitFile(name string) string { return "until [ -e " + name + " ]; do sleep 0.05; done" }

// killAndAwait returns once the victims have gone, and with them their sockets.
func killAndAwait(u *User, isVictim func(process.Process) bool) {
	victims := slices.DeleteFunc(u.Processes(), not(isVictim))
	signalAll(victims, syscall.SIGKILL)
	Eventually(u.T, "the end of the killed processes", func() bool {
		return !slices.ContainsFunc(victims, func(p process.Process) bool {
			open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/fd/*", p.PID))
			return len(open) > 0
		})
	})
}

// listsFile reports whether a session knows that its job used a file.
func listsFile(u *User, name, file string) bool {
	s, err := session.Open(u.Path(name))
	if err != nil {
		return false
	}
	defer s.Close()
	files, _ := s.Files()
	return slices.ContainsFunc(files, func(use session.FileUse) bool { return use.Path == u.Path(file) })
}

func TestFinishedRecordWithoutItsFilesDoesNotReplay(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 3)).Exits(0)
	u.Exec("sh", "-c", "rm s/jobs/1/hosts/*/*").Exits(0)
	u.Unhang("replay", "s", "--yes").Exits(125).Says("the record lacks ranks 0-1")
}
