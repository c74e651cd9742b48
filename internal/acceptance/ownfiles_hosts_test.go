//go:build cluster

package acceptance

import (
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
