package acceptance

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/process"
)

// The jobs here mostly sleep, and one rank is enough for most, so they can share the cores.
func TestIOTimeout(t *testing.T) {
	t.Parallel()
	stories, logger := OpenMPI.Build(t, "stories.c"), OpenMPI.Build(t, "logger.F90")
	for name, c := range map[string]struct {
		flags   string
		program []string
		status  int
	}{
		"silent":            {"", []string{stories, "talks", "forever"}, 124},
		"buffered stdio":    {"", []string{stories, "talks", "log"}, 0},
		"its rank":          {"--rank 1", []string{stories, "talks", "log"}, 0},
		"another rank":      {"--rank 0", []string{stories, "talks", "log"}, 124},
		"no such rank":      {"--rank 9", []string{stories, "talks", "log"}, 0},
		"its program":       {"--target stor*", []string{stories, "talks", "log"}, 0},
		"its file":          {"--target *.log", []string{stories, "talks", "log"}, 0},
		"another file":      {"--target *.dat", []string{stories, "talks", "log"}, 124},
		"buffered Fortran":  {"", []string{logger, "log"}, 0},
		"Fortran to string": {"", []string{logger}, 124},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := NewUser(t).Unhang("run", "--io-timeout", "1.5", strings.Fields(c.flags), "--", OpenMPI.Launch(2, c.program)).Exits(c.status)
			if c.status == 124 {
				result.Says("written nothing for 1.5s")
			}
		})
	}
}

func TestHealthyJobsAreNoHangs(t *testing.T) {
	t.Parallel()
	stories := OpenMPI.Build(t, "stories.c")
	t.Run("quiet", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Unhang("run", "-t", "2", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "hangs.c"), "quiet")).Exits(0)
	})
	t.Run("one rank computes", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Unhang("run", "--", OpenMPI.Launch(2, stories, "computes", 5)).Exits(0)
	})
	t.Run("repeated gets", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Unhang("run", "-t", "1.5", "--", OpenMPI.Launch(2, stories, "gets")).Exits(0)
	})
	t.Run("a timer's thread sends", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Unhang("run", "--", OpenMPI.Launch(1, stories, "timer_threads")).Exits(0)
	})
	t.Run("slow start", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Unhang("run", "-t", "1", "--io-timeout", "1", "--", OpenMPI.Launch(2, "env", "SLOW_START=1", stories, "departs")).Exits(0)
	})
	t.Run("slow reader", func(t *testing.T) {
		t.Parallel()
		NewUser(t).Exec("bash", "-c", `set -o pipefail; "$@" | (sleep 4; wc -l)`, "bash", Binary(t), "run", "-t", "1.5", "--",
			MPICH.Launch(1, MPICH.Build(t, "stories.c"), "floods")).Exits(0).Says("400000")
	})
}

func TestAJobThatOnlyWritesToAFileHangsOnceItStops(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "idling", "run", "-t", "2", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "idles.c"), "writes"))
	// Each rank writes a line in 10 ms or more.
	Eventually(t, "the lines of twice the timeout", func() bool {
		log, _ := os.ReadFile(u.Path("idles.log"))
		return strings.Count(string(log), "\n") >= 400
	})
	u.Write("enough", "")
	if status := run.wait(); status != 124 {
		t.Errorf("status %d:\n%s", status, run.said())
	}
}

func TestUnusualSilenceIsReportedAndTheJobRunsOn(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	talk := strings.Join(OpenMPI.Launch(1, OpenMPI.Build(t, "stories.c")), " ")
	run := startUntil(u, "far longer than is usual", "run", "--", "sh", "-c", talk+" talks; "+talk+" stalls")
	run.await("stalls stories.c")
	u.Write("go", "")
	if status := run.wait(); status != 0 || reportOf(u).Outcome != "finished" {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
}

func TestActionsRunInOrderFromAConfiguration(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Exec("mkdir", "actions").Exits(0)
	u.Write("actions/note", "#!/bin/sh\nkill -0 $IO_WATCHDOG_PID && echo $IO_WATCHDOG_TIMEOUT $IO_WATCHDOG_TARGET $UNHANG_SESSION >"+u.Path("noted")+"\n")
	u.Write("actions/sendmail", "#!/bin/sh\ncat >"+u.Path("mailed")+"\n")
	u.Write(".io-watchdogrc", "\ufeffsearch "+u.Path("actions")+"\r\naction broken = false\r\nTIMEOUT\t= 1s # short\r\nactions = STAT, broken save, note, kill, email\r\n")
	u.Env = append(u.Env, "HOME="+u.Dir, "PATH="+u.Path("actions")+":"+os.Getenv("PATH"))
	program := OpenMPI.Build(t, "stories.c")
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, program, "talks", "forever")).Exits(124).Says("the action broken failed")
	u.Exec("cat", "noted").Says("1.000 " + program + " " + u.Path("s"))
	u.Exec("cat", "mailed").Says("Subject: unhang", "stories.c")
	if outcome := reportOf(u, "s.unhang").Outcome; outcome != "hung" {
		t.Errorf("the saved file's outcome is %s", outcome)
	}
	u.Unhang("run", "--config", u.Write("bad", "\ntimeout = soon\n"), "--", "true").Exits(125).Says("bad:2")
}

func TestJobThatIsNotKilledMayMoveAgain(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "The job hung", "run", "-t", "0.5", "--action", "stat", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "stories.c"), "stalls"))
	u.Write("go", "")
	if status := run.wait(); status != 0 || reportOf(u).Outcome != "finished" {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
}

func TestJobThatMovesAgainDuringAnActionIsNotKilled(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	revive := u.Write("revive", "#!/bin/sh\ncd "+u.Dir+"; touch go; until grep -q '\"outcome\":\"running' s/manifest.json; do sleep 0.05; done; touch revived\n")
	script := strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "stories.c"), "stalls"), " ") + "; until [ -e revived ]; do sleep 0.05; done; echo; sleep 0.5"
	u.Unhang("run", "-t", "1", "-o", "s", "--action", revive+",kill", "--", "sh", "-c", script).Exits(0).Says("moving again")
}

func TestScriptThatMovesAgainBeforeItsFirstRankIsNotKilled(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	revive := u.Write("revive", "#!/bin/sh\ncd "+u.Dir+"; touch go; until grep -q 'moving again' log; do sleep 0.05; done; touch revived\n")
	script := "until [ -e go ]; do sleep 0.05; done; until [ -e revived ]; do echo; sleep 0.05; done; for i in $(seq 20); do echo; sleep 0.05; done"
	u.Env = append(u.Env, "UNHANG_LOG="+u.Path("log"))
	u.Unhang("run", "--no-record", "-t", "2", "--action", revive+",kill", "--", "sh", "-c", script).Exits(0).Says("moving again")
}

// A rank without the shim is one that no agent answers for.
func TestTimeoutEndsNoJobWithRanksThatAreNotWatched(t *testing.T) {
	t.Parallel()
	u, program := NewUser(t), OpenMPI.Build(t, "stories.c")
	run := startUntil(u, "some ranks are not watched", "run", "-t", "0.5", "--",
		OpenMPI.Launch(1, "env", "-u", "LD_PRELOAD", program, "stalls", ":", "-n", 1, program, "stalls"))
	u.Write("go", "")
	if status := run.wait(); status != 0 {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
	u.Unhang("replay").Exits(125).Says("lacks rank 0")
}

func TestAttachSamplesAndLeavesTheJobRunning(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		job := u.Command(mpi.Launch(3, mpi.Build(t, "stories.c"), "stalls")...)
		output, err := job.StdoutPipe()
		if err != nil || job.Start() != nil {
			t.Fatal("the job does not start")
		}
		if _, err := output.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		Eventually(t, "ranks 1 and 2 in their barrier", func() bool {
			return strings.Contains(u.Unhang("attach", job.Process.Pid).Exits(0).Stdout, "[1-2] MPI_Barrier")
		})
		for format, want := range map[string]string{"dot": "digraph", "folded": ";MPI_Barrier", "pprof": "\x1f\x8b"} {
			u.Unhang("export", "--format", format, "-o", format).Exits(0)
			u.Exec("cat", format).Says(want)
		}
		u.Unhang("export", "--format", "dot", "-o", "dot").Exits(125).Says("--force")
		if launcher, _ := process.Find(job.Process.Pid); !launcher.Alive() {
			t.Fatal("the job is gone")
		}
		u.Write("go", "")
		if err := job.Wait(); err != nil {
			t.Error(err)
		}
		u.Unhang("attach", job.Process.Pid).Exits(125).Says(fmt.Sprint("no process ", job.Process.Pid))
	})
}
