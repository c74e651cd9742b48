package tui

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"unhang/internal/mpitest"
	"unhang/internal/process"
)

const stages = "testdata/stages.c"

// startStages starts the job without unhang.
func startStages(u *mpitest.User, launch []string) (job *exec.Cmd, output *bufio.Reader) {
	job = u.Command(launch...)
	pipe, err := job.StdoutPipe()
	if err != nil || job.Start() != nil {
		u.T.Fatal("the job does not start")
	}
	output = bufio.NewReader(pipe)
	if _, err := output.ReadString('\n'); err != nil {
		u.T.Fatal(err)
	}
	return job, output
}

func secondRank(u *mpitest.User) process.Process {
	all := u.Processes()
	return all[slices.IndexFunc(all, func(p process.Process) bool {
		number, _ := p.LaunchedAs()
		return number == 1 && p.HasMPI()
	})]
}

// workWithAttached goes through all that the TUI can do with stages.c, and lets that end.
func workWithAttached(t *testing.T, u *mpitest.User, launch []string, byRank bool) {
	job, output := startStages(u, launch)
	pids := []int{job.Process.Pid, job.Process.Pid}
	if byRank {
		rank := secondRank(u)
		pids = []int{rank.PID, rank.Parent}
	}
	term := inTerminal(u, "attach", "-o", "sampled", pids[0])
	term.press("", "[2 Hang]", "attached · running", "The job runs on", mpitest.Sites(t, stages, "here: first")[0], "u sample", "d gdb")
	if screen := term.Text(); strings.Contains(screen, "r replay") || strings.Contains(screen, "x end job") {
		t.Errorf("it offers what cannot be done:\n%s", screen)
	}
	term.press(":replay\r", "only stacks and no record")
	term.press(":end\r", "does not end it")

	u.Write("first", "")
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	second := mpitest.Sites(t, stages, "here: second")[0]
	term.press("u", second)
	term.press(":print own\r", "20 [0]", "21 [1]")
	term.press("\x1b")
	term.press(":goto 1\rd", "This is rank 1", "(gdb)")
	term.press("print own\r", "= 21")
	term.press("quit\r", "Back from gdb")
	term.press("q", "unhang open")
	term.exits(0)
	u.Unhang("report", "sampled").Says(second)
	u.Unhang("vars", "sampled", "own").Exits(0).Says("20 [0]", "21 [1]")

	term = inTerminal(u, "attach", pids[1])
	term.press("", "attached · running", second)
	u.Write("second", "")
	if err := job.Wait(); err != nil {
		t.Errorf("the job took harm: %v", err)
	}
	term.press("", "The job has ended")
	term.Type("q")
	term.exits(0)

	term = inTerminal(u, "open", "sampled")
	term.press("", "no record to replay", second)
	term.Type("q")
	term.exits(0)
}

func TestAttachedJobIsLive(t *testing.T) {
	mpitest.EachLibrary(t, func(t *testing.T, u *mpitest.User, mpi mpitest.Library) {
		wrapper := u.Write("wrapper", "#!/bin/sh\n\"$@\"\nexit $?\n")
		workWithAttached(t, u, mpi.Launch(2, wrapper, mpi.Build(t, stages)), true)
	})
}
