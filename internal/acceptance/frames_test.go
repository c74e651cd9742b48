package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

// vecLibrary exchanges messages in vec_norm, and calls back in vec_each.
const vecLibrary = `#include <mpi.h>
#define KEPT __attribute__((noinline))
static KEPT void vec_take(int peer) { int x; MPI_Recv(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static KEPT void vec_give(int peer) { MPI_Send(&peer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD); }
KEPT void vec_norm(void) { int rank; MPI_Comm_rank(MPI_COMM_WORLD, &rank); vec_give(1 - rank); vec_take(1 - rank); }
static KEPT void vec_visit(void (*visit)(int), int step) { visit(step); }
static KEPT void vec_loop(void (*visit)(int)) { for (int step = 0; step < 2; step++) vec_visit(visit, step); }
KEPT void vec_each(void (*visit)(int)) { vec_loop(visit); }
KEPT void vec_sync(void) { vec_take(0); }
`

// vecUser deadlocks on line 6, after two exchanges on line 5.
const vecUser = `#include <mpi.h>
#include "vec.h"
static void monitor(int step) {
  /* the user's callback */
  vec_norm();
  if (step) vec_sync();
}
int main() { MPI_Init(0, 0); vec_each(monitor); return MPI_Finalize(); }
`

const vecHeader = "void vec_norm(void), vec_each(void (*)(int)), vec_sync(void);\n"

func writeBelow(u *User, name, text string) {
	if err := os.MkdirAll(filepath.Dir(u.Path(name)), 0o700); err != nil {
		u.T.Fatal(err)
	}
	u.Write(name, text)
}

// buildWithVec runs a script that makes app/app from app/app.c. It has $CC and the library's source in $LIB.
func buildWithVec(u *User, library, script string) []string {
	writeBelow(u, library, vecLibrary)
	writeBelow(u, "app/app.c", vecUser)
	writeBelow(u, "app/vec.h", vecHeader)
	u.Exec("env", "CC="+OpenMPI.Tool("mpicc"), "LIB="+u.Path(library), "sh", "-ec", script).Exits(0)
	return OpenMPI.Launch(2, u.Path("app/app"))
}

const linkSharedVec = `$CC -g -shared -fPIC $LIB -o ${LIB%/*}/libvec.so; $CC -g app/app.c -o app/app ${LIB%/*}/libvec.so`

func checkSaysNot(result Result, t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(result.Stdout, text) {
			t.Errorf("it says %q:\n%s", text, result)
		}
	}
}

func TestTheUsersLineLeadsThroughALibrary(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct{ library, script string }{
		"static":    {"vec/vec.c", `$CC -c $LIB -o vec.o; ar rc libvec.a vec.o; $CC -g app/app.c -o app/app libvec.a`},
		"installed": {"opt/vec/vec.c", linkSharedVec},
		"header":    {"vec/include/vec.h", `rm app/vec.h; $CC -g -I${LIB%/*} app/app.c -o app/app`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Unhang("run", "--", buildWithVec(u, kind.library, kind.script)).Exits(124)
			report := u.Unhang("report").Exits(0).Says("vec_sync, called at app.c:6", "] vec_each\n", "] monitor app.c:6", "] vec_sync ... MPI_Recv")
			checkSaysNot(report, t, "vec_take", "vec_loop", "+0x")
			u.Unhang("report", "--internals").Says("vec_take", "vec_loop")
			u.Unhang("order").Says("vec_norm, called at app.c:5")
			u.Unhang("export", "--format", "html").Says("vec_norm, called at", "... MPI_Recv")
			u.Unhang("export", "--format", "perfetto").Says(`"library":"vec_norm","site":"app.c:5"`)
		})
	}
}

func TestACallbackThatCallsItsLibraryAgainStaysInThePath(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	writeBelow(u, "opt/lib/solve.c", `#include <mpi.h>
static void meet(void) { MPI_Barrier(MPI_COMM_WORLD); }
void solve(void (*apply)(void)) { (apply ? apply : meet)(); }`)
	u.Write("app.c", `#include <mpi.h>
void solve(void (*)(void));
static void inner(void) { solve(0); }
int main() { MPI_Init(0, 0); solve(inner); return MPI_Finalize(); }`)
	u.Exec("sh", "-ec", `$0 -shared -fPIC opt/lib/solve.c -o opt/lib/libsolve.so; $0 -g app.c -o app $PWD/opt/lib/libsolve.so`, OpenMPI.Tool("mpicc")).Exits(0)
	u.Unhang("run", "-o", "native", "--", OpenMPI.Launch(1, u.Path("app"))).Exits(0)
	checkCallPaths(u, "native", "main > inner")

	writeBelow(u, "site-packages/lib.py", "def solve(apply): apply()\n")
	u.Write("app.py", `from mpi4py import MPI
from lib import solve
def inner(): solve(MPI.COMM_WORLD.Barrier)
solve(inner)
`)
	u.Unhang("run", "-o", "python", "--", OpenMPI.Launch(1, "env", "PYTHONPATH="+u.Path("site-packages"), OpenMPI.Python(), "app.py")).Exits(0)
	checkCallPaths(u, "python", "<module> > inner")
}

func TestALibraryFunctionKeepsItsNameThroughATailCall(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]string{
		"static": `$0 -O2 -c lib.c; $0 -g app.c lib.o -o app`,
		"shared": `$0 -O2 -shared -fPIC lib.c -o liblib.so; $0 -g app.c $PWD/liblib.so -o app`,
	} {
		t.Run(name, func(t *testing.T) {
			u := NewUser(t)
			u.Write("lib.c", `#include <mpi.h>
static int token;
static __attribute__((noinline)) int inner(void) { return 1 + MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
int take(void) { return inner(); }
int give(void) { return MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); }`)
			u.Write("app.c", `#include <mpi.h>
int give(void), take(void);
int main() { int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank); if (rank) give(); else take(); return MPI_Finalize(); }`)
			u.Exec("sh", "-ec", build, OpenMPI.Tool("mpicc")).Exits(0)
			u.Unhang("run", "--", OpenMPI.Launch(2, u.Path("app"))).Exits(0)
			u.Unhang("order").Says("take, called at app.c:3", "give, called at app.c:3")
		})
	}
}

func TestTheUserSaysWhatIsTheirs(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	launch := buildWithVec(u, "vec/vec.c", linkSharedVec)
	u.Unhang("run", "--library", "./vec", "-o", "s", "--", launch).Exits(124).Says("vec_sync, called at app.c:6")
	checkSaysNot(u.Unhang("report", "s").Says("vec_sync, called at app.c:6"), t, "vec.c")
	checkSaysNot(u.Unhang("report", "s", "--own", "libvec").Says("] vec_take vec.c:3", "MPI_Recv (vec.c:3, called from vec.c:9)"), t, "called at")

	home := filepath.Dir(u.Write(".io-watchdogrc", "own = vec.c\n"))
	configured := func(arguments ...any) Result { return u.Exec("env", "HOME="+home, Binary(t), Words(arguments...)) }
	configured("report", "s").Says("MPI_Recv (vec.c:3, called from vec.c:9)")
	configured("report", "s", "--library", "vec.c").Says("vec_sync, called at app.c:6")
}

func TestWithoutSourceAFunctionStandsIn(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct{ script, want string }{
		"stripped program": {`$CC -g -shared -fPIC $LIB -o $PWD/opt/vec/libvec.so; $CC -s app/app.c -o app/app $PWD/opt/vec/libvec.so`, "vec_sync, called at app+0x"},
		"packaged program": {`$CC $LIB app/app.c -o opt/vec/app; ln -s ../opt/vec/app app/app`, "  vec_take [app+0x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			u.Unhang("run", "--", buildWithVec(u, "opt/vec/vec.c", kind.script)).Exits(124).Says(kind.want)
		})
	}
}

func TestAFortranModuleIsALibraryToo(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	writeBelow(u, "spack/vec.F90", `module vec
  use mpi
contains
  subroutine norm()
    call take()
  end
  subroutine take()
    call MPI_Recv(i, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, j)
  end
end`)
	u.Write("app.F90", "program app\n  use vec\n  call MPI_Init(i)\n  call norm()\nend\n")
	u.Exec(OpenMPI.Tool("mpif90"), "-g", "spack/vec.F90", "app.F90", "-o", "app").Exits(0)
	u.Unhang("run", "--", OpenMPI.Launch(2, u.Path("app"))).Exits(124).Says("vec::norm, called at app.F90:4")
}

// ctypes.CDLL lets go of the interpreter's lock during a call, as h5py does.
func TestThePythonLineLeadsThroughAPackage(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	writeBelow(u, "site-packages/vec.c", vecLibrary)
	u.Exec(OpenMPI.Tool("mpicc"), "-g", "-shared", "-fPIC", "site-packages/vec.c", "-o", "site-packages/libvec.so").Exits(0)
	u.Write("site-packages/vec.py", `import ctypes
native = ctypes.CDLL(__file__.replace("vec.py", "libvec.so"))
def norm(): native.vec_norm()
def sync(): native.vec_sync()
`)
	u.Write("model.py", "from mpi4py import MPI\nimport vec\nvec.norm()\nvec.sync()\n")
	u.Unhang("run", "--", OpenMPI.Launch(2, "env", "PYTHONPATH="+u.Path("site-packages"), OpenMPI.Python(), "-m", "model")).Exits(124)
	checkSaysNot(u.Unhang("report").Says("sync, called at model.py:4", "norm, called at model.py:3"), t, "runpy", "vec.py", "vec.c")
}
