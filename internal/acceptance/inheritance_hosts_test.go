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
		// With --no-record, another library of the shim's is alone in mpirun.
		u.Exec("mkdir", "libraries").Exits(0)
		staged := u.Unhang("run", "--no-record", "--stage-libs="+u.Path("libraries"), "--", c.Launch(mpi, c.Nodes[:1], 1, "printenv", "LD_AUDIT"))
		staged.Exits(0).Says("libunhang-audit")
	})
}
