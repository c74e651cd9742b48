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
