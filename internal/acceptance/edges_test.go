package acceptance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// edge is a job whose trouble lies outside its MPI calls, or before or after them.
type edge struct {
	program, argument string
	ranks             int
	kind              string
	suspects          string // empty where the launcher decides how many get that far
	marker            string // of the first site; by default the program's mark for the argument
	says              string
	// everyLibrary is for what differs between the libraries. The rest runs on one, unless the tests are thorough.
	everyLibrary bool
}

var edges = []edge{
	{"blame/no_init.c", "", 3, "early-exit", "2", "  MPI_Init(", "Rank 2 exited before MPI_Init", true},
	{"edges.c", "early_exit", 2, "early-exit", "1", "", "before MPI_Init, with status 3", false},
	{"edges.c", "early_call", 2, "mpi-error", "1", "", "called MPI_Comm_size before MPI_Init", true},
	{"blame/late_destructor.cpp", "", 2, "mpi-error", "", "", "called MPI_Barrier after MPI_Finalize", true},
	{"edges.F90", "late", 2, "mpi-error", "1", "", "called MPI_Barrier after MPI_Finalize", false},
	{"edges.c", "bad_rank", 2, "mpi-error", "1", "", "The error is MPI_ERR_RANK", true},
	{"edges.c", "bad_type", 2, "mpi-error", "1", "", "inside MPI_Type_contiguous", true},
	{"edges.c", "failed_check", 2, "exit-status", "1", "", "exited with status 4", false},

	{"edges.c", "exit_handler", 2, "early-finalize", "1", "", "exited with status 2 in main at", false},
	{"edges.F90", "stops", 2, "early-exit", "1", "", "exited with status 2", false},
	{"blame/quiet_exit.py", "", 2, "early-finalize", "0", "", "Rank 0 called sys.exit(1) in load", false},
	{"edges.py", "raises_exit", 2, "early-finalize", "1", "", "raised SystemExit()", false},
	{"edges.py", "caught_exit", 2, "early-finalize", "1", "", "Rank 1 is already in MPI_Finalize", false},

	{"edges.cpp", "unwinds", 2, "collective-mismatch", "1", "", "threw std::runtime_error in unwinds at", false},
	{"edges.cpp", "catches", 2, "early-finalize", "1", "", "threw std::out_of_range", false},
	{"edges.py", "unwinds", 2, "collective-mismatch", "1", "", "raised KeyError", false},
	{"edges.py", "collects", 3, "collective-mismatch", "1", "", "garbage collector", false},
	{"edges.py", "set_order", 2, "message-mismatch", "0-1", "", "hash seed differs", false},

	{"blame/prompt_root.c", "", 2, "outside-mpi", "0", "fgets", "Rank 0 waits for standard input", false},
	{"edges.c", "named_pipe", 2, "outside-mpi", "1", "", "/commands", false},
	{"edges.c", "child_pipe", 2, "outside-mpi", "1", "", "a pipe from its child process sleep", false},
	{"blame/slow_setup.c", "", 2, "outside-mpi", "0", "for (", "so the job may only be slow", false},
	{"blame/pool_barrier.py", "", 1, "collective-missing", "", "Barrier()", "In job 2, ranks 0-1 wait in MPI_Barrier (pool_barrier.py:8) for rank 2, which got no task", false},
}

func (e edge) command(t *testing.T, mpi Library) []string {
	arguments := strings.Fields(e.argument)
	if filepath.Ext(e.program) != ".py" {
		return Words(mpi.Build(t, e.program), arguments)
	}
	if mpi.Python() == "" {
		t.Skip("no mpi4py is built for this library")
	}
	return Words(mpi.Python(), Source(e.program), arguments)
}

func (e edge) timeout() int {
	switch {
	case strings.Contains(e.says, "before MPI_Init"): // MPICH's launcher lets the others wait
		return 1
	case e.kind == "mpi-error", e.kind == "exit-status", e.kind == "early-exit":
		return 60 // it ends by itself
	case strings.Contains(e.says, "job 2"):
		return 8 // spawning is silent
	}
	return 1
}

// check runs the job with a standard input that stays open, and then reads its saved file.
func (e edge) check(t *testing.T, u *User, launch []string) {
	u.Env = slices.DeleteFunc(u.Env, func(variable string) bool { return strings.HasPrefix(variable, "PYTHONHASHSEED=") })
	input, keptOpen, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	defer keptOpen.Close()
	run := u.Command(Words(Binary(t), "run", "-t", e.timeout(), "-o", "s", "--", launch)...)
	run.Stdin = input
	live, _ := run.CombinedOutput()
	if e.kind != "exit-status" && !strings.Contains(string(live), e.says) {
		t.Errorf("want %q from the run:\n%s", e.says, live)
	}
	u.Unhang("save", "s", "-o", "s.unhang").Exits(0)
	marker := e.marker
	if marker == "" {
		marker = "here: " + e.argument
	}
	found := reportOf(u, "s.unhang").Findings
	if len(found) == 0 || len(found[0].Sites) == 0 {
		t.Fatalf("the findings are %+v after\n%s", found, live)
	}
	first := found[0]
	t.Log(first.Summary)
	blamesRight := e.suspects == "" || first.Suspects == e.suspects
	if first.Kind != e.kind || !blamesRight || !strings.Contains(first.Summary, e.says) || !slices.Contains(Sites(t, e.program, marker), first.Sites[0]) {
		t.Errorf("want %+v, got %+v", e, first)
	}
}

func TestEdgesOfAJobAreNamed(t *testing.T) {
	t.Parallel()
	for _, e := range edges {
		for _, mpi := range Libraries() {
			if !e.everyLibrary && mpi.Name != OpenMPI.Name && ThoroughOr(1, 0) == 0 {
				continue
			}
			t.Run(strings.TrimSpace(filepath.Base(e.program)+" "+e.argument)+"/"+mpi.Name, func(t *testing.T) {
				t.Parallel()
				e.check(t, NewUser(t), mpi.Launch(e.ranks, e.command(t, mpi)))
			})
		}
	}
}

func TestFatalErrorEndsTheJobAsWithoutUnhang(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		launch := mpi.Launch(2, mpi.Build(t, "edges.c"), "bad_type")
		u.Unhang("run", "--", launch).Exits(u.Exec(launch).Status)
		if places := reportOf(u).Tree.places(); !strings.Contains(places, "MPI_Type_contiguous") || !strings.Contains(places, "[0]") {
			t.Errorf("the ranks' stacks are missing:\n%s", places)
		}
	})
}

func TestPythonCannotSeeThatItsExitsAreWatched(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := OpenMPI.Launch(1, OpenMPI.Python(), Source("edges.py"), "healthy")
	plain := u.Exec(launch).Exits(7).Stdout
	if watched := u.Unhang("run", "--", launch).Exits(7).Stdout; watched != plain {
		t.Errorf("without unhang:\n%s\nwith it:\n%s", plain, watched)
	}
	u.Unhang("report").Says("The job ended with an error", "called sys.exit(7)")
}

func TestRanksLeftInInitAreReportedWithoutATimeout(t *testing.T) {
	t.Parallel()
	noInit := edges[0]
	run := startUntil(NewUser(t), noInit.says, "run", "--", MPICH.Launch(noInit.ranks, noInit.command(t, MPICH)))
	if err := run.Process.Signal(os.Interrupt); err != nil || run.wait() != 130 {
		t.Errorf("%v, after\n%s", err, run.said())
	}
}

func TestSpawnedJobIsToldOfItsParentsCrash(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	site := Sites(t, "edges.c", "here: spawner_dies")[0]
	u.Unhang("run", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "edges.c"), "spawner_dies")).Says("Rank 0 died of SIGABRT", site)
	u.Unhang("report", "--job", 2).Says("1. The cause lies in job 1. Rank 0 died of SIGABRT", site)
}
