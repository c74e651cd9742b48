package acceptance

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

func functionsOf(site session.Site) string {
	var functions []string
	for _, frame := range site.CallPath() {
		functions = append(functions, frame.Name())
	}
	return strings.Join(functions, " > ")
}

// callPathsOf lists the functions on the way to each site of a session.
func callPathsOf(u *User, name string) (paths []string) {
	s, err := session.Open(u.Path(name))
	if err != nil {
		u.T.Fatal(err)
	}
	defer s.Close()
	definitions, err := s.Jobs[0].Definitions()
	if err != nil {
		u.T.Fatal(err)
	}
	for _, site := range definitions.Sites {
		paths = append(paths, functionsOf(site))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func checkCallPaths(u *User, name string, want ...string) {
	u.T.Helper()
	paths := callPathsOf(u, name)
	for _, path := range want {
		if !slices.Contains(paths, path) {
			u.T.Errorf("%s lacks the path %q among %q", name, path, paths)
		}
	}
}

func TestReplayAddsCallPathsToASession(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Write("helpers.c", `#include <mpi.h>
__attribute__((noinline)) void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }
static inline void inlined(void) { meet(); MPI_Wtime(); }
__attribute__((noinline)) void descend(int n) { if (n) descend(n - 1), descend(n - 1); else meet(); MPI_Wtime(); }
int main() { MPI_Init(0, 0); inlined(); descend(8); return MPI_Finalize(); }`)
	u.Unhang("run", "--call-paths=false", "-o", "flat", "--", OpenMPI.Launch(2, OpenMPI.Build(t, u.Path("helpers.c"), "-O1"))).Exits(0)
	u.Unhang("replay", "flat", "--call-paths", "-o", "deep").Exits(0)
	checkCallPaths(u, "flat", "meet")
	checkCallPaths(u, "deep", "main > inlined > meet")
	if paths := callPathsOf(u, "deep"); len(paths) > 5 {
		t.Errorf("a recursion has made %d paths: %q", len(paths), paths)
	}
}

func TestCallPathsReachThroughBindings(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "--call-paths", "-o", "python", "--", OpenMPI.Launch(2, OpenMPI.Python(), Source("farm.py"))).Exits(0)
	checkCallPaths(u, "python", "<module> > manage", "<module> > work")
	u.Write("solver.F90", `subroutine meet()
  use mpi
  call MPI_Barrier(MPI_COMM_WORLD, i)
end
program solver
  use mpi
  call MPI_Init(i)
  call meet()
  call MPI_Finalize(i)
end`)
	u.Unhang("run", "-o", "fortran", "--", OpenMPI.Launch(2, OpenMPI.Build(t, u.Path("solver.F90"), "-O0"))).Exits(0)
	checkCallPaths(u, "fortran", "solver > meet")
}

func TestEveryCallHasItsOwnPath(t *testing.T) {
	want := []string{
		1: "main > left > middle > leaf",
		2: "main > right > middle > leaf",
		3: "main > either > shallow > varying > leaf",
		4: "main > either > deep > varying > leaf",
		5: "main > realigned > leaf",
		6: "in_thread > middle > leaf",
		7: "in_fibre > middle > leaf",
		8: "in_coroutine > middle > leaf",
	}
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "paths.c", level, "-pthread"))).Exits(0)
			seen := map[int32]bool{}
			eachEvent(u, "s", func(event session.Event, definitions session.Definitions) {
				if event.Kind != session.EventEnter || event.Tag == 0 {
					return
				}
				seen[event.Tag] = true
				if path := functionsOf(definitions.Sites[event.Site]); path != want[event.Tag] {
					t.Fatalf("call %d came by %q, and is recorded with %q", event.Operation, want[event.Tag], path)
				}
			})
			if len(seen) != len(want)-1 {
				t.Errorf("only the ways %v are recorded", seen)
			}
		})
	}
}

// The coroutine returns to the start of a function, which looks like a call from the end of the one before.
func TestMemoryBeyondACoroutinesStackMayGoAway(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("the program sets the stack pointer of x86-64")
	}
	u := NewUser(t)
	u.Write("neighbors.c", `#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
enum { STACK = 1 << 18, RSP = 15 };
static ucontext_t outside, inside;
static char *stacks;
void before(void) {}
void must_not_return(void) { abort(); }
void coroutine(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  munmap(stacks + STACK, STACK);
  MPI_Barrier(MPI_COMM_WORLD);
  setcontext(&outside);
}
int main() {
  MPI_Init(0, 0);
  stacks = mmap(0, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stacks, .ss_size = STACK};
  makecontext(&inside, coroutine, 0);
  void **top = (void **)(stacks + STACK) - 1;
  *top = must_not_return;
  inside.uc_mcontext.gregs[RSP] = (greg_t)top;
  swapcontext(&outside, &inside);
  return MPI_Finalize();
}`)
	u.Unhang("run", "--", OpenMPI.Launch(1, OpenMPI.Build(t, u.Path("neighbors.c"), "-O0"))).Exits(0)
}

func TestCallPathsGoOnInPythonAboveALibrary(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	library := OpenMPI.Build(t, u.Write("solver.c", `#include <mpi.h>
int solve(void) { return MPI_Barrier(MPI_COMM_WORLD) + 1; }`), "-shared", "-fPIC")
	script := u.Write("model.py", `import ctypes, sys
from mpi4py import MPI
solver = ctypes.PyDLL(sys.argv[1])
def first(): solver.solve()
def second(): solver.solve()
for step in first, second, first: step()
`)
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(1, OpenMPI.Python(), script, library)).Exits(0)
	checkCallPaths(u, "s", "<module> > first > solve", "<module> > second > solve")
}
