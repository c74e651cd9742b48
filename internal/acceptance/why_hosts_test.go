//go:build cluster

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsFindTheGuiltyLine(t *testing.T) {
	t.Parallel()
	cluster, c := NewCluster(t, 2), whyCases[0]
	for _, mpi := range []Library{OpenMPI, MPICH}[:ThoroughOr(2, 1)] {
		t.Run(mpi.Name, func(t *testing.T) {
			u := cluster.User(t)
			u.Unhang("run", "-t", 5, "-o", "s", "--", cluster.Launch(mpi, cluster.Nodes, 2, c.command(t, mpi))).Exits(124)
			c.check(u)
		})
	}
}
