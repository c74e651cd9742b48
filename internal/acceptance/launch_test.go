package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/plain"
)

func TestLaunchLinesAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "orders.c")
		wrapper := u.Write("wrap per.sh", "#!/bin/bash\ndate >/dev/null\n\"$@\"\n")
		mpiexec := mpi.Launch(4, program, "clocks")
		mpiexec[0], mpiexec[len(mpiexec)-4] = mpi.Tool("mpiexec"), "-np"
		for name, launch := range map[string][]string{
			"mpiexec": mpiexec,
			"mpmd":    mpi.Launch(1, program, "probe", ":", "-n", 3, mpi.Build(t, "orders.c", "-O0"), "probe"),
			"wrapper": mpi.Launch(4, wrapper, program, "clocks"),
			"env":     mpi.Launch(4, "env", "X=1", program, "waitany"),
			"script":  {u.Write("job.sh", "#!/bin/sh\nset -e\n"+plain.Command(mpi.Launch(3, program, "clocks")...)+"\n"+plain.Command(mpi.Launch(4, program, "testsome")...)+"\n")},
		} {
			t.Log(name)
			checkReplays(u, name, 1, launch)
		}
		if first, last := reportOf(u, "script", "--job", 1), reportOf(u, "script"); first.Ranks != 3 || last.Ranks != 4 || last.Jobs != 2 {
			t.Errorf("the script's jobs are %+v and %+v", first, last)
		}
	})
}

func TestInputArgumentsAndStatusPassIntact(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		program := mpi.Build(t, "stories.c")
		const want = "result [-t 'a  b' $x] from a pipe\n"
		u.Stdin = "from a pipe\n"
		if got := u.Unhang("run", "--", mpi.Launch(2, program, "echo", "-t 'a  b' $x")).Exits(0).Stdout; got != want {
			t.Errorf("recorded %q", got)
		}
		if got := u.Unhang("replay").Exits(0).Stdout; got != want {
			t.Errorf("replayed %q", got)
		}
		u.Write("in", "from a file\n")
		u.Exec("sh", "-c", `"$@" <in`, "sh", Binary(t), "run", "--", mpi.Launch(2, program, "echo")).Exits(0).Says("from a file")
		u.Unhang("replay").Exits(0).Says("from a file")
		u.Unhang("run", "--", mpi.Launch(2, program, "fails")).Exits(3)
		u.Unhang("run", "--", program, "echo").Exits(0)
		if r := reportOf(u); r.Ranks != 1 || r.Outcome != "finished" {
			t.Errorf("without a launcher the report is %+v", r)
		}
	})
}

func TestUsersOwnPreloadedToolKeepsWorking(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	tool := OpenMPI.Build(t, u.Write("tool.c", `#include <mpi.h>
#include <stdio.h>
int MPI_Finalize(void) { puts("the tool ran"); return PMPI_Finalize(); }
int MPI_Recv(void *b, int n, MPI_Datatype d, int s, int t, MPI_Comm c, MPI_Status *status) { return PMPI_Recv(b, n, d, s, t, c, status); }
`), "-shared", "-fPIC")
	linked := OpenMPI.Build(t, "orders.c", "-Wl,--no-as-needed", tool)
	checkReplays(u, "linked", 1, OpenMPI.Launch(4, linked, "recv"))
	u.Unhang("replay", "linked").Says("the tool ran")
	u.Env = append(u.Env, "LD_PRELOAD="+tool)
	checkReplays(u, "preloaded", 1, OpenMPI.Launch(4, OpenMPI.Build(t, "orders.c"), "recv"))
	u.Unhang("replay", "preloaded").Says("the tool ran")
}

func TestCallsThatTheLibraryLacksStayAbsent(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "--", OpenMPI.Launch(1, OpenMPI.Build(t, u.Write("weak.c", `#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
extern int MPI_Send_c() __attribute__((weak));
int main(void) {
  MPI_Init(NULL, NULL);
  printf("found %d %d\n", MPI_Send_c != NULL, dlsym(RTLD_DEFAULT, "PMPI_Isendrecv") != NULL);
  return MPI_Finalize();
}`)))).Exits(0).Says("found 0 0")
}

func TestBadInputGetsCauseAndRemedy(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	program := MPICH.Build(t, "stories.c")
	u.Unhang("run").Exits(125).Says("nothing to run")
	u.Unhang("run", "-t", "soon", "--", "true").Exits(125).Says("soon")
	u.Unhang("run", "--", "mpirun.none", "-n", 2, program).Exits(125).Says("not found", "install")
	u.Unhang("run", "--", "./missing").Exits(125).Says("./missing was not found")
	u.Unhang("run", "--", "mpirun -n 2 ./app").Exits(125).Says("leave out the quotes")
	u.Unhang("run", "--", "OMP_NUM_THREADS=1", "true").Exits(125).Says("env OMP_NUM_THREADS=1")
	u.Unhang("--", "./app", "-n", 2).Exits(125).Says("unhang run -- ./app -n 2")
	u.Unhang("env", "-i", "./app").Exits(125).Says("unhang run -- env -i ./app")
	u.Unhang("stat").Exits(125).Says("did you mean stats")
	u.Unhang("reprot").Exits(125).Says("did you mean report?")
	u.Unhang("replay", "s", "mpirun", "-n", 2).Exits(125).Says("a launch line goes after --")
	u.Unhang("order", "--rank", "0-1").Exits(125).Says("--rank takes one whole number")
	u.Unhang("report", releasedSession, "--rank", 4).Exits(0).Says("--rank 4 is not in the job", "Where the ranks are")
	u.Unhang("export", releasedSession).Exits(125).Says("say what to write with --format")
	u.Unhang("export", releasedSession, "-o", "page.html").Exits(0)
	u.Unhang("run", "--mpicc", "/no/mpicc", "--", "true").Exits(125).Says("--mpicc /no/mpicc")
	u.Unhang("run", "--action", "shout", "--", "true").Exits(125).Says("shout")
	for _, mpi := range Libraries() {
		u.Unhang("run", "--", mpi.Launch(2, "./missing")).Exits(125).Says("the program ./missing was not found")
	}
	u.Unhang("report").Exits(0).Says("The launch line failed, and no MPI job was recorded", "./missing was not found")
	u.Unhang("run", "--", MPICH.Launch(2, "hostname")).Exits(0).Says("no process called MPI_Init")
	u.Unhang("replay").Exits(125).Says("no MPI job")
	u.Exec("cc", "-static", "-o", "static", u.Write("static.c", "int main(void) { return 0; }")).Exits(0)
	u.Unhang("run", "--", MPICH.Launch(2, "./static")).Exits(0).Says("linked statically")

	notes := u.Write("notes.txt", "mine")
	u.Unhang("run", "-o", ".", "--", "true").Exits(125).Says("in use")
	u.Unhang("run", "-o", notes, "--", "true").Exits(125).Says("-o")
	u.Unhang("save", "-o", notes).Exits(125).Says("exists", "--force")
	for _, command := range []string{"open", "report", "order", "replay", "save"} {
		u.Unhang(command, notes).Exits(125).Says("is not an unhang session")
		u.Unhang(command, ".").Exits(125).Says("is not an unhang session")
		u.Unhang(command, "gone").Exits(125).Says("does not exist")
	}
	if text, _ := os.ReadFile(notes); string(text) != "mine" {
		t.Errorf("the user's file now holds %q", text)
	}
}

func TestWithoutAUsableCompilerThereAreStillStacks(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := MPICH.Launch(4, MPICH.Build(t, "hangs.c"), "recv_ring")
	site := Sites(t, "hangs.c", "here: recv_ring")[0]
	u.Unhang("run", "-t", "1", "--mpicc", OpenMPI.Tool("mpicc"), "--", launch).Exits(124).Says("there is no record", "belongs to another MPI", site)
	u.Unhang("replay").Exits(125).Says("no record")

	u.Exec("sh", "-c", `mkdir bin && ln -s "$(command -v mpirun.mpich)" "$(command -v hydra_pmi_proxy)" bin`).Exits(0)
	u.Env = append(u.Env, "PATH="+u.Path("bin"), "UNHANG_CACHE="+u.Path("cache"))
	u.Unhang("run", "-t", "1", "--", launch).Exits(124).Says("there is no record", "no C compiler", site)
	if r := reportOf(u); r.Outcome != "hung" || r.Tree.Ranks != "0-3" {
		t.Errorf("the report is %+v", r)
	}
}

// NewUser fails a test that leaves a process behind.
func TestSignalsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	EachLibrary(t, func(t *testing.T, u *User, mpi Library) {
		sharedMemory := u.Path("shm")
		u.Exec("mkdir", sharedMemory).Exits(0)
		u.Env = append(u.Env, "OMPI_MCA_btl_vader_backing_directory="+sharedMemory, "OMPI_MCA_btl_sm_backing_directory="+sharedMemory)
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			run := startUntil(u, "stalling", "run", "--", mpi.Launch(2, mpi.Build(t, "stories.c"), "stalls"))
			if err := run.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if status := run.wait(); status != 128+int(signal) || len(u.Processes()) > 0 {
				t.Errorf("after %v the status is %d, and %v are left", signal, status, u.Processes())
			}
			if r := reportOf(u); r.Outcome != "interrupted" || !strings.Contains(r.Tree.places(), "stalls") {
				t.Errorf("after %v the report is %+v", signal, r)
			}
		}
		if left, _ := filepath.Glob(sharedMemory + "/*"); len(left) > 0 {
			t.Errorf("the launcher had no chance to remove %v", left)
		}
	})
}

func TestJobOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "stalling", "run", "-t", "60", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "stories.c"), "stalls"))
	for _, p := range u.Processes() {
		if strings.HasSuffix(strings.Join(p.Arguments(), " "), "__agent") {
			p.Signal(syscall.SIGKILL)
		}
	}
	run.await("the agent has died")
	u.Write("go", "")
	if status := run.wait(); status != 0 {
		t.Errorf("the status is %d:\n%s", status, run.said())
	}
	u.Unhang("report").Exits(0).Says("the agent has died")
}
