//go:build cluster

package tui

import (
	"testing"

	"unhang/controller/attach"
	"unhang/internal/mpitest"
)

func TestHostsOfAnAttachedJobAreLive(t *testing.T) {
	for _, mpi := range []mpitest.Library{mpitest.OpenMPI, mpitest.MPICH} {
		t.Run(mpi.Name, func(t *testing.T) {
			c := mpitest.NewCluster(t, 2)
			workWithAttached(t, c.User(t), c.Launch(mpi, c.Nodes, 1, mpi.Build(t, stages)), false)
			for _, node := range c.Nodes {
				if left := c.Find(node, attach.SampleCommand); len(left) > 0 {
					t.Errorf("left on %s: %v", node, left)
				}
			}
		})
	}
}
