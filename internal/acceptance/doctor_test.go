package acceptance

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"unhang/controller/doctor"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// checkDoctor wants a failure of the named check, or with "" of none, and the texts in its words.
func checkDoctor(t *testing.T, run Result, failed string, texts ...string) {
	t.Helper()
	var result doctor.Result
	if err := json.Unmarshal([]byte(run.Says(texts...).Stdout), &result); err != nil || result.OK != (failed == "") {
		t.Fatalf("want %q to fail (%v): %s", failed, err, run)
	}
	for _, check := range result.Checks {
		if check.Name == failed && (check.Status != doctor.Failed || check.Remedy == "") || failed == "" && check.Status == doctor.Skipped {
			t.Errorf("%+v from %s", check, run)
		}
	}
	run.Exits(map[bool]int{true: 0, false: 125}[result.OK])
}

func TestDoctorPassesASoundMPIAndLeavesNothing(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Env = append(u.Env, "UNHANG_HOME="+u.Dir)
		checkDoctor(t, u.Unhang("doctor", "--json", "--mpicc", mpi.Tool("mpicc")), "", "starts 2 ranks", "stacks of ranks 0-1")
		if left, _ := os.ReadDir(u.Dir); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}

func TestDoctorNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	command := Words(Binary(t), "doctor", "--json", "--mpicc", OpenMPI.Tool("mpicc"))
	checkDoctor(t, u.Exec(command, "--", MPICH.Launch(2)), "launcher", "a job of its own", "goes with mpirun.openmpi")
	checkDoctor(t, u.Exec(command, "--", "no-such-launcher"), "launcher", "cannot be started")
	bare := u.Exec("env", "PATH="+u.Dir, Binary(t), "doctor", "--json")
	checkDoctor(t, bare, "compiler", "apt install gcc")
	checkDoctor(t, bare, "mpicc", "load your MPI module")
	if noCompiler := u.Exec("env", "PATH="+u.Dir, "UNHANG_CACHE="+u.Path("cache"), Binary(t), "doctor", "--mpicc", succeeds(exec.LookPath(OpenMPI.Tool("mpicc")))(t)); strings.Contains(noCompiler.Stdout, "install an MPI") {
		t.Errorf("there is an MPI, and only its compiler is missing: %s", noCompiler)
	}

	u.Exec("cc", Source("no_ptrace.c"), "-o", "no_ptrace").Exits(0)
	checkDoctor(t, u.Exec("./no_ptrace", command), "ptrace", "CAP_SYS_PTRACE")
}

func TestDoctorTriesTheNodes(t *testing.T) {
	Thorough(t)
	t.Parallel()
	if exec.Command("unshare", "-n", "-m", "true").Run() != nil {
		t.Skip("making namespaces is not allowed here")
	}
	c := NewCluster(t, 2)
	u := c.User(t)
	command, launcher := Words("doctor", "--json", "-t", "2m", "--mpicc", OpenMPI.Tool("mpicc")), c.Launch(OpenMPI, c.Nodes, 1)
	checkDoctor(t, u.Unhang(command, "--", launcher), "", "agents answer on "+strings.Join(c.Nodes, ", "))
	c.Shell("n2", "mount -t tmpfs -o size=4k tmpfs /dev/shm; head -c 4096 /dev/zero >/dev/shm/full")
	run := u.Unhang(command, "--listen", NowhereAddress, "--", launcher)
	checkDoctor(t, run, "/dev/shm", "on n2: no space left")
	checkDoctor(t, run, "nodes", "cannot reach this host", "--listen")
}
