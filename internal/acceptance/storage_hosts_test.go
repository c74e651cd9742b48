//go:build cluster

package acceptance

import (
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsTellOwnOutputsFromInputs(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		u.Write("steps.in", "5\n")
		checkOwnFiles(u, c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "own_files.F90")), "steps.in")
	})
}

func TestHostsThatAreLostAreNamedBySave(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		run := startUntil(u, "beating", "run", "-o", "s", "--", c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "beats.c")))
		Eventually(t, "a record of rank 1", func() bool { return strings.Contains(u.Unhang("order", "s", "--rank", 1).Stdout, "beats.c") })
		signalAll(c.Find("n2", "__agent"), syscall.SIGKILL)
		run.await("the agent on n2 does not answer")
		u.Unhang("save", "s").Exits(0).Says("no agent answers for rank 1")
		u.Write("go", "")
		if run.wait() != 0 {
			t.Error(run.said())
		}
	})
}
