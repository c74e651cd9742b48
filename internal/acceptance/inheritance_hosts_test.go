//go:build cluster

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsGiveRanksOnlyOurVariablesMore(t *testing.T) {
	t.Parallel()
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, u *User, mpi Library) {
		checkWaysToSetVariables(u, mpi, func(arguments ...any) []string { return c.Launch(mpi, c.Nodes, 1, arguments...) })
	})
}
