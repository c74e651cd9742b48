//go:build cluster

package acceptance

import (
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsWarnOfJobsThatOnlyLookAlive(t *testing.T) {
	t.Parallel()
	for _, job := range stagnantJobs[:ThoroughOr(len(stagnantJobs), 2)] {
		t.Run(job.program, func(t *testing.T) {
			t.Parallel()
			onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
				if job.ranks == 3 {
					job.ranks, job.suspects = 4, "0-3"
				}
				job.check(u, c.Launch(mpi, c.Nodes, job.ranks/2, job.command(t, mpi)), syscall.SIGTERM)
			})
		})
	}
}
