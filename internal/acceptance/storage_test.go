package acceptance

import (
	"os"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// startCounting records a job in the session s. It runs until finishCounting.
func startCounting(u *User, flags ...string) running {
	u.T.Helper()
	run := startUntil(u, "took 1 ", "run", "-o", "s", flags, "--", OpenMPI.Launch(2, OpenMPI.Build(u.T, "counts.c"), 2000))
	Eventually(u.T, "a record", func() bool { return strings.Contains(u.Unhang("order", "s").Stdout, "counts.c") })
	return run
}

func finishCounting(run running) {
	run.u.T.Helper()
	run.u.Write("go", "")
	if run.wait() != 0 || !strings.Contains(run.said(), "took 2000 ") {
		run.u.T.Errorf("the job did not finish:\n%.2000s", run.said())
	}
}

func TestRemovedSessionIsNotBlamedOnAFullDisk(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startCounting(u)
	Eventually(t, "the removal", func() bool { return os.RemoveAll(u.Path("s")) == nil })
	run.await("was removed or moved")
	finishCounting(run)
	if strings.Contains(run.said(), "space") {
		t.Errorf("%.2000s", run.said())
	}
}

func TestSaveOfALiveJobSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		harm func(*User)
		said string
	}{
		"agent killed": {func(u *User) { kill(u, isAgent) }, "no agent answers for ranks 0-1"},
		// The agent's own directory gets another name, under which readers still find it.
		"writes fail": {func(u *User) { u.Exec("sh", "-c", "mv s/jobs/1/hosts/* s/jobs/1/hosts/moved").Exits(0) }, "recording has stopped on"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			run := startCounting(u)
			if whole := u.Unhang("save", "s", "-o", "whole").Exits(0); strings.Contains(whole.Stderr, "warning") {
				t.Error(whole)
			}
			c.harm(u)
			Eventually(t, "a warning from save", func() bool {
				return strings.Contains(u.Unhang("save", "s", "-f", "-o", "part").Exits(0).Stderr, c.said)
			})
			u.Unhang("report", "part").Exits(0).Says("may lack the latest calls", c.said)
			if len(orderOf(u, "part", 0)) == 0 {
				t.Error("what was recorded is not saved")
			}
			finishCounting(run)
		})
	}
}

func TestSaveLeavesAHeldJobAlive(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "held for you", "run", "-o", "s", "--action", "hold,kill", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "hangs.c"), "recv_ring"))
	u.Unhang("save", "s").Exits(0)
	u.Unhang("open", "s").Exits(0).Says("the job is hung, and was left so")
	if status := run.wait(); status != 124 {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
}

func TestReplayThatCannotBeFollowedSaysWhy(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("go", "")
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 3)).Exits(0)
	os.Remove(u.Path("go"))
	u.Write("mpicc", "#!/bin/sh\necho error: no licence >&2; exit 1\n")
	replay := u.Unhang("replay", "s", "--mpicc", u.Path("mpicc"), "--", OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 2000)).Exits(125)
	if _, why, _ := strings.Cut(replay.Stderr, "cannot be replayed, because"); !strings.Contains(why, "mpicc") {
		t.Error(replay)
	}
}

func TestActionSaveKeepsWhatThereIsAfterAFailedWrite(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "hangs.c"), "recv_ring"), " ")
	// The agent cannot replace its notes with a directory in their place.
	block := `for notes in s/hosts/*.json; do until rm -f "$notes" && mkdir "$notes"; do :; done; done; `
	u.Write("mend", "#!/bin/sh\nrmdir s/hosts/*.json\n")
	u.Unhang("run", "-o", "s", "--action", u.Path("mend")+",save,kill", "--", "sh", "-c", block+launch).Exits(124).Says("saved "+u.Path("s.unhang"), "may lack the latest calls")
	u.Unhang("report", "s.unhang").Exits(0).Says("recording has stopped on")
}
