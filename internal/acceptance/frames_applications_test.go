//go:build applications

package acceptance

import (
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestPETScIsNamedByTheFunctionThatTheUserCalled(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, buildWithPETSc(u, "blame/petsc_norm.c"))).Exits(124)
	checkFirstFinding(u, "s", "0", "petsc_norm.c:5")
	checkSaysNot(u.Unhang("report").Says("KSPSolve, called at petsc_norm.c:35", "] KSPSolve ... MPI_"), t, "+0x", "libopenblas")
	checkCallPaths(u, "s", "main > monitor")
}

func TestAHangInH5pyIsProvenBesideOpenBLAS(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := OpenMPI.Launch(4, "--bind-to", "none", "env", "OPENBLAS_NUM_THREADS=2", OpenMPI.Python(), Source("blame/one_dataset.py"))
	u.Unhang("run", "-o", "s", "--", launch).Exits(124).Says("The job is deadlocked")
	checkSaysNot(u.Unhang("report", "s").Says("h5py.__exit__, called at one_dataset.py:9"), t, "+0x", "libopenblas")
	checkFirstFinding(u, "s", "0", "one_dataset.py:8")
	checkCallPaths(u, "s", "<module> > write")
}
