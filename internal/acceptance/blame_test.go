package acceptance

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/rankset"
)

// blameCase is a fault that shows far from its cause, and what the first finding must say of it.
type blameCase struct {
	program, argument string
	mpi               Library
	suspects          string
	site              string // the first; empty for the line that is marked with the argument
	words             string
}

var blameCases = []blameCase{
	{"blame/local_norm.c", "", OpenMPI, "2", "local_norm.c:31", "collective 50 on MPI_COMM_WORLD, 209 rounds before the last: rank 2 reached MPI_Allreduce from local_norm.c:31, and ranks 0-1,3 from local_norm.c:19"},
	{"blame/solver.cpp", "", OpenMPI, "0", "solver.cpp:25", "from solver.cpp:20"},
	{"blame/empty_gatherv.c", "", OpenMPI, "0", "empty_gatherv.c:13", "Rank 0 skipped 1 collective"},
	{"blame/empty_gatherv.c", "then", OpenMPI, "3", "empty_gatherv.c:28", "MPI_Allreduce (empty_gatherv.c:26)"},
	{"blame/one_way_ghosts.c", "", OpenMPI, "1,3", "one_way_ghosts.c:17", "rank 1 expects 800 bytes from rank 3, which sends 0 bytes"},
	{"blame/one_way_ghosts.c", "", MPICH, "1,3", "one_way_ghosts.c:17", "rank 1 expects 800 bytes from rank 3, which sends 0 bytes"},
	{"blame/open_ring.F90", "", OpenMPI, "3", "open_ring.F90:11", "Rank 3 sent to itself what rank 0 waits for: MPI_Sendrecv"},
	{"blame/small_bsend.F90", "", MPICH, "0", "small_bsend.F90:15", "MPI_Bsend (small_bsend.F90:15) returned MPI_ERR_BUFFER"},
	{"blame/minus_one.c", "", MPICH, "0", "minus_one.c:16", "received from MPI_PROC_NULL"},
	{"blame/wrong_neighbour.cpp", "", OpenMPI, "3", "wrong_neighbour.cpp:23", "comes from rank 2"},
	{"blame/comm_leak.F90", "", MPICH, "0-1", "comm_leak.F90:10", "communicators from MPI_Comm_dup (comm_leak.F90:10)"},
	{"lapses.c", "skipped_send", OpenMPI, "2", "", "Rank 2 owes rank 3 a message"},
	{"lapses.c", "past_a_barrier", OpenMPI, "2", "", "Rank 2 went past MPI_Barrier"},
	{"lapses.c", "never_started", OpenMPI, "1", "", "never started the request from MPI_Send_init"},
	{"lapses.c", "other_operator", OpenMPI, "3", "", "with MPI_MAX"},
	{"lapses.c", "made_up_later", OpenMPI, "1", "", "at collective 10 on MPI_COMM_WORLD"},
	{"lapses.c", "negative_count", OpenMPI, "2", "", "a count of -2147483647 for rank 0"},
	{"lapses.c", "two_threads", OpenMPI, "0", "", "Two threads of rank 0 were in collectives on MPI_COMM_WORLD"},
}

// candidateConditions has what the flow graph adds to some of them.
var candidateConditions = map[string]string{
	"local_norm.c":         "local_norm.c:16, local_norm.c:20 or local_norm.c:21",
	"lapses.cskipped_send": "lapses.c:14",
}

func (c blameCase) name() string {
	return filepath.Base(c.program) + "/" + c.argument + "/" + c.mpi.Name
}

func (c blameCase) ranks() int {
	if strings.Contains(c.program, "small_bsend") || strings.Contains(c.program, "comm_leak") {
		return 2
	}
	return 4
}

func (c blameCase) command(t *testing.T) []string {
	return Words(c.mpi.Build(t, c.program, "-fno-optimize-sibling-calls", "-lm"), strings.Fields(c.argument))
}

// check wants the finding from the run itself, and from its saved file. The journal is capped, since no finding may need it.
func (c blameCase) check(t *testing.T, u *User, launch []string) {
	t.Helper()
	run := u.Unhang("run", "--batch", "-t", 5, "--journal-limit", "16K", "-o", "s", "--", launch).Says(c.words)
	u.Unhang("save", "s", "-o", "saved").Exits(0)
	findings := reportOf(u, "saved").Findings
	if c.site == "" {
		c.site = Sites(t, c.program, "here: "+c.argument)[0]
	}
	if len(findings) == 0 || findings[0].Suspects != c.suspects || slices.Index(findings[0].Sites, c.site) != 0 || !strings.Contains(findings[0].Summary, c.words) {
		t.Errorf("want ranks %s at %s, and %q, first in %+v", c.suspects, c.site, c.words, findings)
	}
	if want := candidateConditions[filepath.Base(c.program)+c.argument]; want != "" && runtime.GOARCH == "amd64" {
		run.Says("could have been decided at " + want + ".")
		u.Unhang("report", "saved").Says("could have been decided at " + want + ".")
	}
	for _, later := range findings[min(1, len(findings)):] {
		if c.argument != "then" || later.Suspects != "0" { // the old mismatch comes second
			t.Errorf("the cause is followed by %+v", later)
		}
	}
}

func TestTheCauseIsBlamedBeforeItsVictim(t *testing.T) {
	t.Parallel()
	for _, c := range blameCases {
		t.Run(c.name(), func(t *testing.T) { c.check(t, NewUser(t), c.mpi.Launch(c.ranks(), c.command(t))) })
	}
}

func TestHarmlessHabitsAreNotTakenForTheCause(t *testing.T) {
	t.Parallel()
	program := OpenMPI.Build(t, "lookalikes.c", "-fno-optimize-sibling-calls")
	u := NewUser(t)
	if run := u.Unhang("run", "--", OpenMPI.Launch(4, program, "padded")).Exits(0); strings.Contains(run.Stderr, "wrong") || len(reportOf(u).Findings) > 0 {
		t.Errorf("a correct program draws a finding: %s", run)
	}
	for name, guilty := range map[string]int{
		"moving_root": 3, "rare_branch": 3, "edge_and_tag": 2, "edge_and_receive": 2, "pipeline": 0, "handled_error": 0, "stale_flag": 3, "empty_calls": 1,
	} {
		t.Run(name, func(t *testing.T) {
			u := NewUser(t)
			u.Unhang("run", "-t", 2, "--", OpenMPI.Launch(4, program, name)).Exits(124)
			first := reportOf(u).Findings[0]
			suspects, _ := rankset.Parse(first.Suspects)
			if !suspects.Contains(guilty) || !slices.Contains(first.Sites, Sites(t, "lookalikes.c", "here: "+name)[0]) {
				t.Errorf("want rank %d and its line in %+v", guilty, first)
			}
		})
	}
}
