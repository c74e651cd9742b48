//go:build cluster

package acceptance

import (
	"path/filepath"
	"slices"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsNameTheEdgesOfAJob(t *testing.T) {
	t.Parallel()
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, _ *User, mpi Library) {
		for _, e := range edges {
			chosen := slices.Contains([]string{"blame/no_init.c", "blame/quiet_exit.py", "blame/prompt_root.c"}, e.program) || e.argument == "bad_type"
			if !chosen {
				continue
			}
			t.Run(filepath.Base(e.program), func(t *testing.T) {
				u := c.User(t)
				u.Env = append(u.Env, summarizeAll)
				e.check(t, u, c.Launch(mpi, c.Nodes, (e.ranks+1)/2, e.command(t, mpi)))
				Eventually(t, "the end of the agents", func() bool { return len(u.Processes()) == 0 })
			})
		}
	})
}
