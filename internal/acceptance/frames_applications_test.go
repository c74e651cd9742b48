//go:build applications

package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestPETScIsNamedByTheFunctionThatTheUserCalled(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	flags := strings.Fields(u.Exec("pkg-config", "--cflags", "--libs", "PETSc").Exits(0).Stdout)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "blame/petsc_norm.c", flags...))).Exits(124)
	checkSaysNot(u.Unhang("report").Says("KSPSolve, called at petsc_norm.c:35", "] KSPSolve ... MPI_"), t, "+0x", "libopenblas")
	checkCallPaths(u, "s", "main > monitor")
}

func TestAHangInH5pyIsProvenBesideOpenBLAS(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := OpenMPI.Launch(4, "--bind-to", "none", "env", "OPENBLAS_NUM_THREADS=2", OpenMPI.Python(), Source("blame/one_dataset.py"))
	u.Unhang("run", "-o", "s", "--", launch).Exits(124).Says("The job is deadlocked")
	checkSaysNot(u.Unhang("report", "s").Says("h5py.__exit__, called at one_dataset.py:9"), t, "+0x", "libopenblas")
	checkCallPaths(u, "s", "<module> > write")
}
