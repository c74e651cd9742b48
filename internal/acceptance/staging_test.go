package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/session"
)

// stagingUser has a directory of its own for caches, which must be empty at the end.
func stagingUser(t *testing.T) *User {
	u, local := NewUser(t), t.TempDir()
	u.Env = append(u.Env, "TMPDIR="+local)
	t.Cleanup(func() {
		if left, _ := filepath.Glob(local + "/unhang-staged-*"); len(left) > 0 {
			t.Errorf("left behind: %s", left)
		}
	})
	return u
}

// buildLibrary makes one for loads.c, whose value() returns the expression.
func buildLibrary(u *User, path, expression string, flags ...string) {
	u.T.Helper()
	u.Write("library.c", "#include <dlfcn.h>\nint uses, inner(void);\nint value(void) { return "+expression+"; }\n")
	u.Exec("mkdir", "-p", filepath.Dir(path)).Exits(0)
	u.Exec("cc", "-shared", "-fPIC", "library.c", "-o", path, flags).Exits(0)
}

func sortedResults(t testing.TB, r Result) string {
	t.Helper()
	return strings.Join(slices.Sorted(slices.Values(strings.Split(resultOf(t, r), "\n"))), "\n")
}

// checkStagingChangesNothing returns the staged run of the directory sw.
func checkStagingChangesNothing(u *User, launch []string, flags ...string) Result {
	u.T.Helper()
	staged := u.Unhang("run", "--stage-libs=sw", flags, "--", launch)
	if plain := sortedResults(u.T, u.Exec(launch)); sortedResults(u.T, staged) != plain {
		u.T.Errorf("a plain run gives\n%s\nunlike %s", plain, staged)
	}
	return staged
}

func TestStagingFindsTheSameLibraries(t *testing.T) {
	u := stagingUser(t)
	buildLibrary(u, "sw/first/libboth.so", "1")
	buildLibrary(u, "sw/second/libboth.so", "2")
	buildLibrary(u, "sw/second/liblate.so.1", "3")
	buildLibrary(u, "sw/first/tls/libvariant.so", "4")
	buildLibrary(u, "sw/first/glibc-hwcaps/x86-64-v2/libvariant.so", "5")
	buildLibrary(u, "sw/first/libvariant.so", "6")
	buildLibrary(u, "sw/deep/libinner.so", "10", "-Dvalue=inner")
	buildLibrary(u, "sw/second/libinner.so", "20", "-Dvalue=inner")
	buildLibrary(u, "sw/deep/libown.so", "30", "-Dvalue=inner")
	buildLibrary(u, "sw/plugins/rpath.so", "inner()", "-Lsw/deep", "-linner", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../deep")
	buildLibrary(u, "sw/plugins/runpath.so", "inner()", "-Lsw/deep", "-lown", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/none:$ORIGIN/../deep")
	buildLibrary(u, "sw/plugins/opener.so", `!!dlopen("$ORIGIN/beside.so", RTLD_NOW)`)
	buildLibrary(u, "sw/plugins/beside.so", "7")
	buildLibrary(u, "sw/plugins/broken.so", "inner()")
	buildLibrary(u, "local/libhere.so", "8")
	u.Write("sw/plugins/text.so", strings.Repeat("no library\n", 20))
	u.Exec("sh", "-ec", "ln -s liblate.so.1 sw/second/liblate.so; ln -s ../sw/first/libboth.so local/libalias.so; ln -s ../../local/libhere.so sw/first/libout.so").Exits(0)
	u.Env = append(u.Env, strings.ReplaceAll("LD_LIBRARY_PATH=@/sw/none:@/sw/first:sw/second:@/local", "@", u.Dir))
	copies := []string{"libboth.so", "liblate.so", "liblate.so.1", "libalias.so", "libvariant.so", u.Path("sw/plugins/rpath.so"), "local/../sw//plugins/runpath.so",
		"./sw/plugins/opener.so", "sw/plugins/beside.so"}
	var steps, want []string
	for _, name := range slices.Concat(copies, []string{"libout.so", "libhere.so", "libnone.so", "sw/plugins/none.so", "sw/plugins/text.so", "sw/plugins/broken.so"}) {
		steps = append(steps, "open="+name)
	}
	for _, name := range copies {
		want = append(want, "1 has a copy of "+name)
	}
	for _, mpi := range Libraries() {
		checkStagingChangesNothing(u, mpi.Launch(2, mpi.Build(t, "loads.c"), steps)).Says(want...).Says("the original libout.so", "libalias.so: value 1, use 2")
	}
}

func TestStagingLeavesRoomForThreadLocalStorage(t *testing.T) {
	u := stagingUser(t)
	buildLibrary(u, "sw/libbig.so", "0; } __thread int big[50000]; void unused(void) {")
	u.Write("main.c", `#include <stdio.h>
extern __thread int big[50000];
int main(int count, char **words) { printf("result %d %s\n", ++big[49999], words[count - 1]); }`)
	u.Exec("cc", "main.c", "-Lsw", "-lbig", "-Wl,-rpath,$ORIGIN/sw").Exits(0)
	checkStagingChangesNothing(u, []string{"./a.out", "word"}, "--no-record")
}

func TestStagingServesImportsAndNothingElse(t *testing.T) {
	u := stagingUser(t)
	u.Exec("mkdir", "-p", "sw/a", "sw/b/package", "sw/b/space").Exits(0)
	for name, text := range map[string]string{"a/twice.py": "x = 1", "b/twice.py": "x = 2", "b/package/__init__.py": "", "b/package/data.txt": "data", "b/space/part.py": "x = 3"} {
		u.Write("sw/"+name, text)
	}
	u.Write("main.py", `import importlib, os, pkgutil, twice, package, space.part
from mpi4py import MPI
world = MPI.COMM_WORLD
def result(*words): os.write(1, f"result {words}\n".encode())
result(twice.x, twice.__file__, space.part.x, pkgutil.get_data("package", "data.txt"), os.stat(twice.__file__).st_uid)
a = os.path.dirname(twice.__file__)
for text in "x = 4", "x = 55":
    world.Barrier()
    if world.rank == 0:
        for name in "made.py", "output.txt":
            with open(f"{a}/{name}", "w") as file: file.write(text)
    world.Barrier()
    importlib.invalidate_caches()
    result(importlib.reload(importlib.import_module("made")).x, sorted(os.listdir(a)))
world.Barrier()
if world.rank == 0: os.remove(f"{a}/made.py"), os.remove(f"{a}/output.txt")
os.system("find $TMPDIR/unhang-staged-* -type f -name '*.py'")
`)
	u.Env = append(u.Env, "PYTHONDONTWRITEBYTECODE=1", strings.ReplaceAll("PYTHONPATH=@/sw/none:@/sw/a:@/sw/b", "@", u.Dir))
	checkStagingChangesNothing(u, OpenMPI.Launch(2, OpenMPI.Python(), "main.py")).Says("/1"+u.Path("sw/a/twice.py"), "(55, ['made.py', 'output.txt', 'twice.py'])")
}

// changingSteps has the job replace, overwrite and add libraries that it has asked about.
func changingSteps(u *User) (steps, want []string) {
	for value, name := range []string{"sw/lib/libone.so", "sw/lib/libtwo.so", "two", "three"} {
		buildLibrary(u, name, fmt.Sprint(value))
	}
	u.Env = append(u.Env, "LD_LIBRARY_PATH="+u.Path("sw/lib"))
	return []string{"open=libnew.so", "open=libone.so", "run=LD_PRELOAD=$LD_PRELOAD:libtwo.so /bin/true; cp three sw/lib/libtwo.so", "open=libtwo.so",
			"run=cp two sw/lib/part; mv sw/lib/part sw/lib/libnew.so", "open=libnew.so"},
		[]string{"1 libnew.so: cannot open", "1 has a copy of libone.so", "1 libtwo.so: value 3", "1 libnew.so: value 2", "1 has a copy of libnew.so"}
}

func TestStagingNeverServesWhatHasChanged(t *testing.T) {
	u := stagingUser(t)
	steps, want := changingSteps(u)
	buildLibrary(u, "sw/lib/libouter.so", "4")
	job := startUntil(u, "1 awaits go", "run", "--stage-libs=sw", "--",
		OpenMPI.Launch(2, OpenMPI.Build(t, "loads.c"), steps, "run=LD_PRELOAD=libouter.so /bin/true", "await=go", "open=libouter.so"))
	u.Exec("cp", "two", "sw/lib/libouter.so").Exits(0)
	u.Exec("touch", "go").Exits(0)
	status := job.wait()
	for _, text := range append(want, "1 libouter.so: value 2", "1 has a copy of libouter.so") {
		if status != 0 || !strings.Contains(job.said(), text) {
			t.Fatalf("want %q from status %d and\n%s", text, status, job.said())
		}
	}
}

func TestStagingFallsBackWithOneWarning(t *testing.T) {
	u := stagingUser(t)
	buildLibrary(u, "sw/one.so", "1")
	buildLibrary(u, "sw/two.so", "2")
	u.Exec("sh", "-ec", "ln -s one.so sw/alias.so; mkdir place").Exits(0)
	launch := OpenMPI.Launch(2, OpenMPI.Build(t, "loads.c"), "open=sw/one.so", "await=go", "open=sw/two.so", "open=sw/alias.so")
	check := func(output string, texts ...string) {
		t.Helper()
		for _, text := range append(texts, "from the original paths", "1 has the original sw/two.so", "1 sw/alias.so: value 1, use 2") {
			if strings.Count(output, text) != 1 {
				t.Errorf("want %q once in\n%s", text, output)
			}
		}
	}
	job := startUntil(u, "1 awaits go", "run", "--stage-libs=sw", "--no-record", "--", launch)
	for _, p := range u.Processes() {
		if slices.Contains(p.Arguments(), "__agent") {
			p.Signal(syscall.SIGKILL)
			p.Wait()
		}
	}
	if u.Write("go", ""); job.wait() != 0 {
		t.Error("the job failed with its agent")
	}
	check(job.said(), "does not answer", "1 has a copy of sw/one.so")

	full := u.Unhang("run", "--stage-libs=sw", "--stage-limit=20K", "--", launch).Exits(0)
	check(full.Stdout+full.Stderr, "is full", "1 has a copy of sw/one.so")
	unusable := u.Unhang("run", "--stage-libs=sw", "--no-record", "--spool=go", "--", launch).Exits(0)
	check(unusable.Stdout+unusable.Stderr, "no cache")
	if os.Geteuid() == 0 {
		noexec := u.Exec("unshare", "-m", "sh", "-ec", `mount -t tmpfs -o noexec tmpfs place; exec "$@"`, "sh", Binary(t), "run", "--stage-libs=sw", "--spool=place", "--", launch).Exits(0)
		check(noexec.Stdout+noexec.Stderr, "noexec")
	}
}

func TestStagingKeepsNamesInStacksAndReplays(t *testing.T) {
	u := stagingUser(t)
	u.Write("meet.c", "#include <mpi.h>\nint meet(int rank) {\n  return 1 + MPI_Recv(0, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);\n}\n")
	buildLibrary(u, "sw/one.so", "1")
	u.Exec(OpenMPI.Tool("mpicc"), "-g", "-shared", "-fPIC", "meet.c", "-o", "sw/meet.so").Exits(0)
	u.Unhang("run", "-o", "s", "-t", 60, "--stage-libs=sw", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "loads.c"), "open=sw/one.so", "call=sw/meet.so")).Exits(124).Says("meet.c:3")
	s, err := session.Open(u.Path("s"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	moment, err := s.Jobs[0].Moment()
	if text, _ := json.Marshal(moment); err != nil || !strings.Contains(string(text), `"module":"`+u.Path("sw/meet.so")) || strings.Contains(string(text), "unhang-staged") {
		t.Errorf("the stacks do not name the original (%v): %s", err, text)
	}
	u.Unhang("replay", "s").Exits(124).Says("the original sw/one.so", "meet.c:3")
	u.Unhang("replay", "s", "--stage-libs=sw").Exits(124).Says("a copy of sw/one.so", "meet.c:3")
}

func TestStagingFlags(t *testing.T) {
	u := stagingUser(t)
	buildLibrary(u, "sw/one.so", "1")
	launch := OpenMPI.Launch(1, OpenMPI.Build(t, "loads.c"), "open=sw/one.so")
	u.Unhang("run", "--stage-libs", "--no-record", "--", launch).Exits(0).Says("the original sw/one.so")
	u.Unhang("replay").Exits(125)
	u.Unhang("run", "--stage-libs=sw,none", "--", launch).Exits(125).Says(`"none" is no directory`)
	u.Unhang("run", "--stage-libs", "sw", "--", launch).Exits(125).Says("write --stage-libs=sw")
	u.Unhang("run", "--no-record", "--checksum", "--", launch).Exits(125).Says("--checksum needs the record")
	u.Unhang("run", "--no-record", "--", "sh", "-c", `echo "[$LD_PRELOAD$LD_AUDIT]"; exit 3`).Exits(3).Says("[]")
	u.Unhang("hunt", "--runs", 1, "--stage-libs=sw", "--check", "grep -q 'a copy of'", "--", launch).Exits(0)
}
