//go:build cluster

package acceptance

import (
	"testing"

	"unhang/controller/protocol"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsMergeTheirVariables(t *testing.T) {
	t.Parallel()
	cluster := NewCluster(t, 2)
	u := cluster.User(t)
	launch := cluster.Launch(OpenMPI, cluster.Nodes, 2, OpenMPI.Build(t, comparedInC, "-O0"))
	u.Unhang("run", "-t", "20", "-o", "s", "--", launch).Exits(protocol.ExitHung).Says("689 [0]  690 [1-3]")
	u.Unhang("save", "s", "-o", "s.unhang").Exits(0)
	checkCompared(u, "s", comparedInC)
	checkCompared(u, "s.unhang", comparedInC)
}
