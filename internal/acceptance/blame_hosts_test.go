//go:build cluster

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsBlameTheCauseBeforeItsVictim(t *testing.T) {
	t.Parallel()
	cluster := NewCluster(t, 2)
	for _, c := range blameCases[:ThoroughOr(len(blameCases), 5)] {
		t.Run(c.name(), func(t *testing.T) {
			c.check(t, cluster.User(t), cluster.Launch(c.mpi, cluster.Nodes, c.ranks()/2, c.command(t)))
		})
	}
}
