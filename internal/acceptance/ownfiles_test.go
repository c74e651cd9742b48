package acceptance

import (
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// changedInputs returns the files that a refused replay of the latest session lists as such.
func changedInputs(u *User) (paths []string) {
	u.T.Helper()
	_, list, _ := strings.Cut(u.Unhang("replay").Exits(125).Says("would overwrite").Stderr, "These inputs have changed")
	for _, line := range strings.Split(list, "\n")[1:] {
		path, listed := strings.CutPrefix(line, "  ")
		if !listed {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// checkOwnFiles runs the job in an empty directory, and again among its results.
func checkOwnFiles(u *User, launch []string, input string) {
	u.T.Helper()
	for _, start := range []string{"fresh", "among earlier results"} {
		u.Unhang("run", "--", launch).Exits(0)
		if changed := changedInputs(u); len(changed) > 0 {
			u.T.Errorf("after a start %s, the job's own %q count as inputs", start, changed)
		}
		doubted := strings.Contains(u.Unhang("replay").Stderr, "changed while the recorded job ran")
		if doubted == (start == "fresh") {
			u.T.Errorf("after a start %s: %s", start, u.Unhang("replay"))
		}
	}
	u.Exec("sh", "-c", `echo >>"$0"`, input).Exits(0)
	if changed := changedInputs(u); len(changed) != 1 || changed[0] != u.Path(input) {
		u.T.Errorf("the changed inputs are %q", changed)
	}
}

func TestOwnOutputsAreNoChangedInputs(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("steps.in", "5\n")
	checkOwnFiles(u, OpenMPI.Launch(2, OpenMPI.Build(t, "own_files.F90")), "steps.in")
}

func TestMissingFileIsAChangedInputOnlyIfItAppearsAfterTheJob(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("go", "")
	launch := strings.Join(OpenMPI.Launch(1, OpenMPI.Build(t, "counts.c"), 1), " ")
	// The shim does not see ln make a file.
	u.Unhang("run", "--", "sh", "-c", "cat options linked; echo >draft; ln draft linked; cat linked; "+launch).Exits(0)
	u.Write("options", "")
	if changed := changedInputs(u); len(changed) != 1 || changed[0] != u.Path("options") {
		t.Errorf("the changed inputs are %q", changed)
	}
}
