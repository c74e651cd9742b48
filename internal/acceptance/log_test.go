package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestDiagnosticLogTellsWhatWasDecided(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Env = append(u.Env, "A_PASSWORD=swordfish")
	launch := strings.Join(OpenMPI.Launch(2, OpenMPI.Build(t, "hangs.c"), "recv_ring"), " ")
	u.Unhang("run", "-o", "s", "--", "sh", "-c", "echo $A_PASSWORD; "+launch).Exits(124).Says("swordfish")
	log := u.Exec("cat", "s/unhang.log").Says("version=", "recv_ring", "msg=decision", "outcome=hung")
	if strings.Contains(log.Stdout, "swordfish") {
		t.Errorf("the log has the job's output or variables:\n%s", log.Stdout)
	}
}

func TestDiagnosticLogCanOutlastATemporarySession(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Env = append(u.Env, "UNHANG_LOG="+u.Path("kept.log"))
	u.Unhang("run", "--no-record", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "counts.c"), 3)).Exits(0)
	u.Exec("cat", "kept.log").Says("outcome=finished")
}
