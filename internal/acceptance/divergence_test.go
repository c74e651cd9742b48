package acceptance

import (
	"os"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

func TestDivergenceIsNamed(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program, site := mpi.Build(t, "stories.c"), Sites(t, "stories.c", "departs here")[0]
		recorded := resultOf(t, u.Unhang("run", "-t", "2", "--checksum", "-o", "s", "--", mpi.Launch(3, program, "departs")))
		replay := func(session string, ranks int, program, how string) Result {
			return u.Unhang("replay", session, "--", mpi.Launch(ranks, program, "departs", how))
		}
		replay("s", 3, program, "call").Exits(123).Says("rank 1", "expected MPI_Send to rank 0", "called MPI_Barrier")
		replay("s", 3, program, "peer").Exits(123).Says("rank 1 at receive 1 ("+site, "called MPI_Send to rank 2")
		replay("s", 3, program, "tag").Exits(123).Says(site, "tag 1")
		replay("s", 3, program, "size").Exits(123).Says("4 bytes", "8 bytes")
		replay("s", 3, program, "contents").Exits(123).Says("rank 1", site, "contents differ")
		replay("s", 3, program, "exit").Exits(123).Says("rank 1", "exited with status 7")
		replay("s", 3, program, "idle").Exits(123).Says("rank 1", "stays outside MPI")
		replay("s", 2, program, "").Exits(123).Says("expected 3 ranks")
		u.Unhang("replay", "s", "--", "true").Exits(123).Says("expected an MPI job")

		if rebuilt := resultOf(t, replay("s", 3, mpi.Build(t, "stories.c", "-O0"), "print").Says("at ")); rebuilt != recorded {
			t.Errorf("recorded %s, rebuilt %s", recorded, rebuilt)
		}
		u.Unhang("save", "s", "--order-only", "-o", "small").Exits(0)
		replay("small", 3, program, "size").Exits(123).Says("rank 1")
	})
}

func TestReplayKeepsResults(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Exec("cp", OpenMPI.Build(t, "stories.c"), "app").Exits(0)
	u.Exec("mkdir", "out").Exits(0)
	u.Write("steps.in", "5")
	u.Unhang("run", "-t", "20", "-o", "s", "--", OpenMPI.Launch(2, "./app", "checkpoint")).Exits(0).Says("result 5")
	read := func() string {
		text, _ := os.ReadFile(u.Path("out/checkpoint"))
		return string(text)
	}
	checkpoint := read()

	u.Unhang("replay", "s").Exits(125).Says("would overwrite", "out/checkpoint", "--yes", "--workdir")
	u.Unhang("replay", "s", "--workdir", "elsewhere").Exits(0).Says("result 5")
	u.Unhang("replay", "s", "--workdir", "second", "--", "sh", "-c", `cd "$0" && rm -f out/checkpoint`, u.Dir).Exits(125).Says("tried to write")
	if read() != checkpoint || !strings.HasPrefix(checkpoint, "5 ") {
		t.Fatalf("the checkpoint was %q and is %q", checkpoint, read())
	}
	// With consent it must not find the checkpoint, which the recorded run did not find either.
	if u.Unhang("replay", "s", "--yes", "--until", "0:2").Exits(0); read() != checkpoint {
		t.Fatalf("a replay that was stopped left the checkpoint as %q", read())
	}
	u.Unhang("replay", "s", "--yes").Exits(0).Says("result 5")
	u.Exec("test", "!", "-e", "out/checkpoint.before-replay").Exits(0)

	// This run restarts from the checkpoint and replaces it, so its start is gone.
	u.Unhang("run", "-t", "20", "--", OpenMPI.Launch(2, "./app", "checkpoint")).Exits(0).Says("result 10")
	u.Unhang("replay", "--workdir", "third").Exits(123).Says("have changed", "out/checkpoint", "tag 5", "tag 10")
}

func TestReplayAsksBeforeAScriptsRedirection(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("job.sh", "#!/bin/sh\n"+strings.Join(MPICH.Launch(2, MPICH.Build(t, "stories.c"), "departs"), " ")+" > results.txt\n")
	u.Unhang("run", "--", "./job.sh").Exits(0)
	u.Unhang("replay").Exits(125).Says("results.txt")
	u.Unhang("replay", "--workdir", "w").Exits(0)
	u.Exec("cmp", "results.txt", "w/results.txt").Exits(0)
}

func TestJobThatWritesNothingNeedsNoConsent(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		u.Unhang("run", "--", mpi.Launch(2, mpi.Build(t, "stories.c"), "departs")).Exits(0)
		if said := u.Unhang("replay").Exits(0).Stderr; said != "" {
			t.Errorf("the replay said %s", said)
		}
	})
}
