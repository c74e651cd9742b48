//go:build cluster && amd64

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestHostsBreakAndStepByLines(t *testing.T) {
	t.Parallel()
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		at := func(mark string) string { return Sites(t, "relax.c", "here: "+mark)[0] }
		u.Unhang("run", "-o", "s", "--", c.Launch(mpi, c.Nodes, 1, mpi.Build(t, "relax.c"))).Exits(0)
		terminal := openTerminal(u, "replay", "s")
		awaitScreen(t, terminal, "", "Stopped")
		awaitScreen(t, terminal, ":break "+at("comment")+"\r", "the nearest that has")
		awaitScreen(t, terminal, ":break "+at("reduce")+" if iter == 11\rc", "Stopped at "+at("reduce")+". Held there: ranks 0-1.", "11000 [0]  11001 [1]")
		awaitScreen(t, terminal, "n", "Stopped at "+at("after")+". Held there: ranks 0-1.")
		awaitScreen(t, terminal, "]d", "This is rank 1", "(gdb)")
		awaitScreen(t, terminal, "advance "+at("update")+"\r", "/* here: update */")
		awaitScreen(t, terminal, "quit\r", "Back from gdb")
		awaitScreen(t, terminal, "s", "Stopped at 1:14.")
		awaitScreen(t, terminal, "c", "replay · finished")
		terminal.Type("q")
		terminal.Wait()
	})
}
