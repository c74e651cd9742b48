package acceptance

import (
	"io/fs"
	"os"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestExportsGetTheUmaskAndSessionsStayPrivate(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("go", "")
	u.Via = []string{"sh", "-c", `umask 027; exec "$@"`, "sh"}
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 3)).Exits(0)
	u.Unhang("export", "s", "-o", "s.html").Exits(0)
	u.Unhang("trace", "s", "-o", "s.trace").Exits(0)
	u.Unhang("benchgen", "s", "-o", "s.c").Exits(0)
	u.Unhang("save", "s").Exits(0).Says("only you can read it")
	for name, want := range map[string]fs.FileMode{"s.html": 0o640, "s.trace": 0o640, "s.c": 0o640, "s.unhang": 0o600, "s": 0o700} {
		if mode := succeeds(os.Stat(u.Path(name)))(t).Mode().Perm(); mode != want {
			t.Errorf("%s has the mode %v, not %v", name, mode, want)
		}
	}
}

func TestSecondSubmissionIsToldWhyOrGetsItsOwnSession(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startCounting(u)
	u.Unhang("run", "-o", "s", "--", "true").Exits(125).Says("is in use by a run")
	finishCounting(run)
	u.Unhang("run", "-o", "s", "--", "true").Exits(125).Says("already holds the session of an earlier run", "finished", "-o s-%j")
	u.Unhang("run", "-o", "go", "--", "true").Exits(125).Says("is no directory")

	u.Env = append(u.Env, "SLURM_JOB_ID=", "PBS_JOBID=42")
	u.Unhang("run", "-o", "s-%j", "--", "true").Says(u.Path("s-42") + "\n")
	u.Unhang("run", "-o", "s-%j", "--", "true").Says(u.Path("s-42-2") + "\n")
	u.Unhang("run", "-o", "again-%n", "--", "./absent").Exits(125)
	u.Unhang("replay", "s", "-o", "again-%n").Exits(0).Says(u.Path("again-1") + "\n")
}
