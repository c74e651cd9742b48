//go:build cluster

package acceptance

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
)

const parts, partsPerDirectory = 495, 11

// generateParts writes, below sw, a C program with 495 libraries in 45 directories and its twin with as many
// Python modules. Each rank adds up the numbers of its parts. It returns their command lines.
func generateParts(u *User) map[string][]string {
	const placeholder = 0x5eedf00d
	u.Write("part.c", fmt.Sprintf("extern long sum;\nstatic volatile int number = %d;\n__attribute__((constructor)) static void add(void) { sum += number; }\n", placeholder))
	u.Exec("cc", "-shared", "-fPIC", "part.c", "-o", "part.so").Exits(0)
	template, _ := os.ReadFile(u.Path("part.so"))
	word := func(n int) []byte { return binary.NativeEndian.AppendUint32(nil, uint32(n)) }
	var directories, flags []string
	for n := range parts {
		dir := fmt.Sprint("sw/", n/partsPerDirectory)
		if n%partsPerDirectory == 0 {
			_ = os.MkdirAll(u.Path(dir), 0o700) // Write reports a failure
			directories, flags = append(directories, u.Path(dir)), append(flags, "-L"+dir)
		}
		u.Write(fmt.Sprintf("%s/libpart%d.so", dir, n), string(bytes.Replace(template, word(placeholder), word(n), 1)))
		u.Write(fmt.Sprintf("%s/part%d.py", dir, n), fmt.Sprintln("number =", n))
		flags = append(flags, fmt.Sprint("-lpart", n))
	}
	u.Write("main.c", `#include <mpi.h>
#include <stdio.h>
long sum;
int main(void) {
  int rank, size;
  MPI_Init(0, 0), MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (!rank) printf("result %ld\n", sum / size);
  return MPI_Finalize();
}`)
	search := strings.Join(directories, ":")
	u.Exec(OpenMPI.Tool("mpicc"), "main.c", "-o", "sw/main", "-rdynamic", "-Wl,--no-as-needed,-rpath,"+search, flags).Exits(0)
	u.Write("sw/main.py", fmt.Sprintf(`from mpi4py import MPI
world = MPI.COMM_WORLD
total = world.allreduce(sum(__import__(f"part{n}").number for n in range(%d)))
if world.rank == 0: print("result", total // world.size)
`, parts))
	u.Exec(OpenMPI.Python(), "-m", "compileall", "-q", "sw").Exits(0)
	runParts(u, stagedBy(u), "sw/main") // builds the shim
	return map[string][]string{"c": {u.Path("sw/main")}, "python": {"-x", "PYTHONPATH=" + search, OpenMPI.Python(), u.Path("sw/main.py")}}
}

func runParts(u *User, words ...any) Result {
	u.T.Helper()
	return u.Exec(words...).Exits(0).Says(fmt.Sprintln("result", parts*(parts-1)/2))
}

func stagedBy(u *User, flags ...string) []string {
	return Words(Binary(u.T), "run", "--stage-libs=sw", flags, "--")
}

// operations counts the calls, of all processes on all hosts, that name a path below sw or a descriptor of one.
func operations(u *User, words ...any) (count int) {
	u.T.Helper()
	log := filepath.Join(u.T.TempDir(), "calls")
	runParts(u, "strace", "-f", "--seccomp-bpf", "-qq", "-y", "-s0", "-o", log, "-e", "trace=%file,%fstat,getdents64,read,pread64,copy_file_range", Words(words...))
	file, err := os.Open(log)
	if err != nil {
		u.T.Fatal(err)
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if strings.Contains(lines.Text(), `"`+u.Path("sw")) || strings.Contains(lines.Text(), "<"+u.Path("sw")) {
			count++
		}
	}
	return count
}

// The benchmark counts the plain run of 32 ranks too, which takes long under strace.
func TestHostsStagingKeepsOperationsFlat(t *testing.T) {
	Thorough(t)
	c := NewCluster(t, 4)
	u := c.User(t)
	for name, program := range generateParts(u) {
		one, many := c.Launch(OpenMPI, c.Nodes[:1], 1, program), c.Launch(OpenMPI, c.Nodes, 8, program)
		plain, staged, stagedMany := operations(u, one), operations(u, stagedBy(u), one), operations(u, stagedBy(u), many)
		t.Logf("%s: %d operations for one plain rank; staged, %d for one and %d for 32", name, plain, staged, stagedMany)
		// On a loaded machine the answers may expire once.
		if staged < parts || stagedMany > 2*staged || stagedMany > 32*plain/20 {
			t.Error("these are too many")
		}
	}
}

func TestHostsStagingSeesTheJobsChanges(t *testing.T) {
	onCluster(t, Libraries(), func(t *testing.T, c *Cluster, u *User, mpi Library) {
		steps, want := changingSteps(u)
		launch := c.Launch(mpi, c.Nodes, 1, "env", u.Env[len(u.Env)-1], mpi.Build(t, "loads.c"), steps)
		u.Exec(stagedBy(u, "--no-record"), launch).Exits(0).Says(want...)
		for _, node := range c.Nodes {
			if left := c.Shell(node, "ls "+c.Local); strings.Contains(left, "unhang-staged") {
				t.Errorf("left on %s: %s", node, left)
			}
		}
	})
}

func TestHostsStagingLeavesAHostsOwnDirectoryAlone(t *testing.T) {
	onCluster(t, []Library{OpenMPI}, func(t *testing.T, c *Cluster, u *User, mpi Library) {
		for value, host := range []string{Login, "n1"} {
			buildLibrary(u, "own.so", fmt.Sprint(value))
			c.Shell(host, "cp "+u.Path("own.so")+" "+c.Local)
		}
		u.Unhang("run", "--stage-libs="+c.Local, "--", c.Launch(mpi, c.Nodes[:1], 1, mpi.Build(t, "loads.c"), "open="+c.Local+"/own.so")).
			Exits(0).Says("value 1", "is not the same directory on all hosts")
	})
}

func BenchmarkStagingOperations(b *testing.B) {
	c := NewCluster(b, 4)
	u := c.User(b)
	for name, program := range generateParts(u) {
		for _, size := range [][2]int{{1, 1}, {2, 4}, {4, 8}} {
			launch := c.Launch(OpenMPI, c.Nodes[:size[0]], size[1], program)
			for how, before := range map[string][]string{"plain": nil, "staged": stagedBy(u)} {
				b.Run(fmt.Sprintf("%s/%dx%d/%s", name, size[0], size[1], how), func(b *testing.B) {
					b.ReportMetric(float64(operations(u, before, launch)), "operations")
					b.ReportMetric(0, "ns/op")
				})
			}
		}
	}
}

// BenchmarkStagingStart times whole jobs. The delay is simulated.
func BenchmarkStagingStart(b *testing.B) {
	c := NewCluster(b, 4)
	u := c.User(b)
	slow := OpenMPI.Build(b, "slow_directory.c")
	for name, program := range generateParts(u) {
		for _, hosts := range []int{1, 4} {
			launch := c.Launch(OpenMPI, c.Nodes[:hosts], 8, program)
			for speed, before := range map[string][]string{"fast": nil, "simulated-500us": {slow, u.Path("sw"), "500"}} {
				b.Run(fmt.Sprintf("%s/%dx8/%s", name, hosts, speed), func(b *testing.B) {
					reportRatio(b, *pairs, func() Result { return runParts(u, before, launch) },
						func() Result { return runParts(u, before, stagedBy(u, "--no-record"), launch) })
				})
			}
		}
	}
	Eventually(b, "the end of the agents", func() bool { return len(u.Processes()) == 0 })
}
