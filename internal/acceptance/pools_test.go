package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestIdleWorkersDoNotBlockAProof(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"passive", "active"} {
		t.Run(policy, func(t *testing.T) {
			u := NewUser(t)
			launch := OpenMPI.Launch(2, "env", "OMP_WAIT_POLICY="+policy, OpenMPI.Build(t, "pools.c", "-fopenmp"), "idle")
			said := u.Unhang("run", "--", launch).Exits(124).Says("The job is deadlocked", Sites(t, "pools.c", "here: idle")[0]).Stderr
			if strings.Contains(said, "libgomp") {
				t.Errorf("the workers are in sight:\n%s", said)
			}
		})
	}
}

func TestWorkersThatWillCallMPIKeepAJobAlive(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"worker", "tasks", "tail", "fibre", "thread"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			NewUser(t).Unhang("run", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "pools.c", "-fopenmp"), name)).Exits(0).Says("done")
		})
	}
}
