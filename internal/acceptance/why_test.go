package acceptance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// answer is what `unhang why --json` prints.
type answer struct {
	Cause, Site, Summary string
	Sides                []struct {
		Ranks  string
		GoesTo string `json:"goes_to"`
	}
	Variables []struct {
		Name   string
		Values []struct{ Value, Ranks string }
	}
	Replays int
}

func (a answer) has(variable string) bool {
	for _, v := range a.Variables {
		if strings.HasSuffix(v.Name, variable) && len(v.Values) > 0 {
			return true
		}
	}
	return false
}

func askWhy(u *User, arguments ...any) (a answer) {
	u.T.Helper()
	u.Unhang(append([]any{"why", "--json"}, arguments...)...).JSON(&a)
	return a
}

// whyCase is a failure, and what the answer must say of it.
type whyCase struct {
	program, argument string
	cause             string
	site              string // empty for the line that is marked with the argument
	suspects          string
	words, variable   string
}

var whyCases = []whyCase{
	{"blame/solver.cpp", "", "branch", "solver.cpp:22", "0", "Rank 0 left the loop at solver.cpp:22, in round", "tol"},
	{"branches.c", "farm", "branch", "", "2", "Rank 2 skipped", "x"},
	{"branches.c", "wrong_tag", "none", "", "", "No branch is involved", ""},
	// The rest is for `make test-all`.
	{"blame/local_norm.c", "", "branch", "local_norm.c:21", "2", "Rank 2 left the loop", "du"},
	{"branches.c", "pipeline", "branch", "", "1", "earlier it", "y"},
	{"branches.c", "far_ahead", "branch", "", "2", "ranks 0-1,3", "rank"},
	{"branches.c", "skipped_round", "branch", "", "1", "Rank 1 skipped", "step"},
	{"branches.c", "skipped_send", "branch", "", "0", "Rank 0 skipped MPI_Send", "y"},
	{"branches.c", "uneven_loop", "branch", "", "3", "Rank 3 stayed in the loop", "steps"},
	{"branches.c", "gives_up", "branch", "", "3", "Rank 3", "rank"},
	{"branches.c", "first_come", "race", "", "0", "took a message of rank 2", ""},
	{"blame/quiet_exit.py", "", "branch", "quiet_exit.py:16", "0", "Rank 0", ""},
	{"blame/empty_gatherv.c", "", "branch", "empty_gatherv.c:9", "0", "returned early at empty_gatherv.c:11", "total"},
	{"blame/wrong_neighbour.cpp", "", "none", "wrong_neighbour.cpp:23", "", "No branch is involved", ""},
	{"blame/small_bsend.F90", "", "none", "small_bsend.F90:15", "", "MPI_ERR_BUFFER", ""},
	{"hangs.c", "skipped_collective", "branch", "hangs.c:29", "3", "Rank 3", "rank"},
	{"hangs.c", "endless_loop", "branch", "", "2", "Rank 2 stayed in the loop", "rank"},
	{"hangs.c", "split_subset", "branch", "", "3", "ranks 0-2", "rank"},
	{"branches.c", "asserts", "none", "", "", "The line is known without a replay", ""},
	{"hangs.c", "recv_ring", "none", "-", "", "No deciding branch was found", ""},
}

func (c whyCase) name() string { return filepath.Base(c.program) + "/" + c.argument }

func (c whyCase) command(t *testing.T, mpi Library) []string {
	if strings.HasSuffix(c.program, ".py") {
		return Words(mpi.Python(), Source(c.program))
	}
	return Words(mpi.Build(t, c.program, "-lm"), strings.Fields(c.argument))
}

// check asks about the session s, and wants the answer first in its report.
func (c whyCase) check(u *User) {
	u.T.Helper()
	switch c.site {
	case "":
		c.site = Sites(u.T, c.program, "here: "+c.argument)[0]
	case "-":
		c.site = ""
	}
	a := askWhy(u, "s")
	if a.Cause != c.cause || a.Site != c.site || !strings.Contains(a.Summary, c.words) || c.variable != "" && !a.has(c.variable) {
		u.T.Fatalf("want %+v, got %+v", c, a)
	}
	if c.cause != "race" && a.Replays > 2 {
		u.T.Errorf("it took %d replays", a.Replays)
	}
	if c.suspects != "" {
		checkFirstFinding(u, "s", c.suspects, c.site)
	}
}

func TestWhyNamesTheGuiltyLine(t *testing.T) {
	t.Parallel()
	for i, c := range whyCases[:ThoroughOr(len(whyCases), 3)] {
		libraries := []Library{OpenMPI, MPICH}
		if !strings.HasSuffix(c.program, ".py") && ThoroughOr(0, 1) == 1 {
			libraries = libraries[i%2:][:1]
		}
		for _, mpi := range libraries {
			if strings.HasSuffix(c.program, ".py") && mpi.Python() == "" {
				continue
			}
			t.Run(c.name()+"/"+mpi.Name, func(t *testing.T) {
				t.Parallel()
				u := NewUser(t)
				u.Unhang("run", "-t", 5, "-o", "s", "--", mpi.Launch(4, c.command(t, mpi)))
				c.check(u)
			})
		}
	}
}

func TestWhyNamesTheFirstNaN(t *testing.T) {
	t.Parallel()
	for _, c := range []whyCase{
		{"blame/nan_loop.c", "", "none", "nan_loop.c:14", "2", "Rank 2 sent the first NaN, with MPI_Allreduce (nan_loop.c:14) in round 6.", "residual"},
		{"branches.c", "nan_in_halo", "none", "", "3", "in round 4.", "out"},
	}[:ThoroughOr(2, 1)] {
		for _, mpi := range []Library{OpenMPI, MPICH}[:ThoroughOr(2, 1)] {
			t.Run(c.name()+"/"+mpi.Name, func(t *testing.T) {
				t.Parallel()
				u := NewUser(t)
				u.Unhang("run", "--io-timeout", 4, "-o", "s", "--", mpi.Launch(4, c.command(t, mpi))).Exits(124)
				c.check(u)
			})
		}
	}
}

func recordBranches(t *testing.T, name string, flags ...string) (u *User, site string) {
	u = NewUser(t)
	u.Unhang("run", flags, "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "branches.c", "-lm"), name)).Exits(124)
	return u, Sites(t, "branches.c", "here: far_ahead")[0]
}

func TestAnAnswerStaysWithItsSessionAndSparesTheResults(t *testing.T) {
	t.Parallel()
	u, site := recordBranches(t, "writes")
	result := succeeds(os.ReadFile(u.Path("result.txt")))(t)
	u.Unhang("report", "s").Says("`unhang why`")
	u.Unhang("save", "s", "-o", "file").Exits(0)
	u.Unhang("why", "file").Exits(125).Says("result.txt", "--workdir")

	asked := u.Unhang("why", "file", "--workdir", "elsewhere").Exits(0).Says(site, "rank == 2 && step == 4", "replay 1")
	checkSaysNot(asked, t, "the job's own output")
	if now := succeeds(os.ReadFile(u.Path("result.txt")))(t); !slices.Equal(now, result) {
		t.Errorf("the result has become %q", now)
	}
	if again := u.Unhang("why", "file").Exits(0); again.Stdout != asked.Stdout || again.Stderr != "" {
		t.Errorf("asked again: %s", again)
	}
	checkFirstFinding(u, "file", "2", site)
	checkSaysNot(u.Unhang("report", "file"), t, "`unhang why`")
	u.Unhang("export", "file", "-o", "page.html").Exits(0)
	if page := succeeds(os.ReadFile(u.Path("page.html")))(t); !strings.Contains(string(page), "took the branch at "+site) {
		t.Error("the page lacks the answer")
	}

	u.Unhang("save", "file", "--no-values", "-o", "bare").Exits(0)
	if with, without := askWhy(u, "file"), askWhy(u, "bare"); !with.has("rank") || len(without.Variables) > 0 || without.Site != site {
		t.Errorf("with values it is %+v, and without %+v", with, without)
	}
}

func TestAnotherOrderSparesAFileThatTheJobNeverGotTo(t *testing.T) {
	Thorough(t)
	t.Parallel()
	u, _ := recordBranches(t, "writes_last", "-t", "3")
	u.Write("result.txt", "last week's")
	u.Unhang("why", "s").Exits(0).Says("returned early", "result.txt", "not known whether a race")
	if now := succeeds(os.ReadFile(u.Path("result.txt")))(t); string(now) != "last week's" {
		t.Errorf("the result has become %q", now)
	}
}

func TestTheActionWhyLeavesTheAnswerReady(t *testing.T) {
	t.Parallel()
	u, site := recordBranches(t, "writes", "--action", "save,why")
	checkFirstFinding(u, "s", "2", site)
	checkFirstFinding(u, "s.unhang", "2", site)
	if left, _ := filepath.Glob(u.Path(".unhang-why-*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestWhyRecordsAgainWhatASessionLacks(t *testing.T) {
	Thorough(t)
	t.Parallel()
	u, site := recordBranches(t, "far_ahead")
	u.Unhang("save", "s", "--order-only", "-o", "order").Exits(0)
	if a := askWhy(u, "order"); a.Site != site || a.Replays != 2 {
		t.Errorf("the answer is %+v", a)
	}
}

func TestWhySaysWhatKeepsItFromAnAnswer(t *testing.T) {
	t.Parallel()
	t.Run("divergence", func(t *testing.T) {
		Thorough(t)
		u, _ := recordBranches(t, "unrepeatable")
		u.Write("changed", "")
		u.Unhang("why", "s").Exits(123).Says("diverged")
	})
	t.Run("interrupt", func(t *testing.T) {
		Thorough(t)
		u, _ := recordBranches(t, "slow")
		u.Write("changed", "")
		asking := startUntil(u, "of the recorded calls", "why", "s")
		if err := asking.Process.Signal(syscall.SIGINT); err != nil || asking.wait() != 130 {
			t.Errorf("%v, after %s", err, asking.said())
		}
	})
	t.Run("no debug information", func(t *testing.T) {
		Thorough(t)
		u := NewUser(t)
		u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(4, OpenMPI.Build(t, "branches.c", "-g0", "-lm"), "far_ahead")).Exits(124)
		if a := askWhy(u, "s"); a.Cause != "none" || a.Site != "" || !strings.Contains(a.Summary, "-g") {
			t.Errorf("the answer is %+v", a)
		}
	})
	t.Run("no fault", func(t *testing.T) {
		u := NewUser(t)
		u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "branches.c", "-lm"))).Exits(0)
		if a := askWhy(u, "s"); a.Cause != "none" || a.Replays != 0 || a.Sides == nil || a.Variables == nil {
			t.Errorf("the answer is %+v", a)
		}
	})
}
