package stat

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unhang/internal/rankset"
)

// stack reads frames such as "main:10 shim/unhang_MPI_Recv mpi/PMPI_Test system/poll".
func stack(text string) Stack {
	var frames []Frame
	for word := range strings.FieldsSeq(text) {
		var frame Frame
		if kind, rest, ok := strings.Cut(word, "/"); ok && frame.Kind.UnmarshalText([]byte(kind)) == nil {
			word = rest
		}
		name, line, hasLine := strings.Cut(word, ":")
		frame.Function = strings.Replace(name, "SIGNAL", signalFunction, 1)
		if hasLine {
			frame.File = "/src/app.c"
			frame.Line, _ = strconv.Atoi(line)
		}
		frames = append(frames, frame)
	}
	return Stack{Frames: frames}
}

// round gives each rank its threads, which "|" separates. "!" starts a problem.
func round(ranks ...string) []Sample {
	samples := make([]Sample, len(ranks))
	for rank, text := range ranks {
		samples[rank].Rank = rank
		if problem, ok := strings.CutPrefix(text, "!"); ok {
			samples[rank].Problem = problem
			continue
		}
		for thread := range strings.SplitSeq(text, "|") {
			samples[rank].Threads = append(samples[rank].Threads, stack(thread))
		}
		samples[rank].Threads[0].Main = true
	}
	return samples
}

func draw(n *Node, indent string) (text string) {
	for _, child := range n.Children {
		text += fmt.Sprintf("\n%s%s [%s]", indent, step{Frame: child.Frame}.label(), child.Ranks)
		if !child.Moving.Empty() {
			text += " moving " + child.Moving.String()
		}
		if child.Internal() {
			text += " folded"
		}
		text += draw(child, indent+"  ")
	}
	return text
}

func TestMerge(t *testing.T) {
	for name, test := range map[string]struct {
		rounds [][]Sample
		opts   Options
		want   string
	}{
		"by line": {[][]Sample{round("system/_start main:20", "main:10 f:3", "main:10 f:3")}, Options{}, `
main app.c:20 [0]
main app.c:10 [1-2]
  f app.c:3 [1-2]`},
		"by function, some ranks": {[][]Sample{round("main:20", "main:10 f:3", "g:1")}, Options{ByFunction: true, Ranks: rankset.Of(0, 1)}, `
main [0-1]
  f [1]`},
		"one node for a call": {[][]Sample{round(
			"main:1 mpi/pmpi_recv_ shim/unhang_MPI_Recv shim/wait mpi/PMPI_Recv mpi/progress",
			"main:1 shim/unhang_MPI_Recv shim/wait mpi/PMPI_Test shim/clock system/now",
			"main:1 mpi/mpi_recv_f08_ mpi/ompi_recv_f mpi/PMPI_Recv mpi/progress",
			"main:1 mpi/MPIR_Wait",
		)}, Options{}, `
main app.c:1 [0-3]
  MPI_Recv [0-2] folded
    progress [0,2]
    PMPI_Test [1] folded
      now [1]
  MPI library [3] folded
    MPIR_Wait [3]`},
		"callbacks stay in view": {[][]Sample{round("main:1 mpi/PMPI_Reduce mpi/apply add:7 shim/sleep system/sleep")}, Options{}, `
main app.c:1 [0]
  MPI_Reduce [0]
    apply [0]
      add app.c:7 [0]
        sleep [0]`},
		"crash handler": {[][]Sample{round("main:1 system/abort system/SIGNAL shim/unhang_on_crash system/sleep")}, Options{}, `
main app.c:1 [0]
  abort [0]`},
		"the program's threads": {[][]Sample{round("main:1 | system/clone shim/trampoline work:5 | system/clone mpi/progress")}, Options{}, `
main app.c:1 [0]
work app.c:5 [0]`},
		"all threads": {[][]Sample{round("main:1 | system/clone mpi/progress | system/clone system/idle")}, Options{AllThreads: true}, `
idle [0]
main app.c:1 [0]
progress [0]`},
		"only program frames move": {[][]Sample{
			round("main:1 mpi/PMPI_Test mpi/a", "main:1 f:2 system/exp", "main:1 f:2", "main:1"),
			round("main:1", "main:1 f:3", "main:1 f:2", "!gone"),
		}, Options{}, `
main app.c:1 [0-3]
  MPI_Test [0] folded
    a [0]
  f app.c:2 [1-2] moving 1
    exp [1] moving 1
  f app.c:3 [1] moving 1
gone [3]`},
		"nothing": {nil, Options{}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, draw(Merge(test.rounds, test.opts), "")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCallNames(t *testing.T) {
	for function, want := range map[string]string{
		"PMPI_Comm_dup": "MPI_Comm_dup", "MPI_COMM_DUP": "MPI_Comm_dup", "pmpi_recv__": "MPI_Recv", "ompi_recv_f": "MPI_Recv",
		"mpi_recv_f08ts_large_": "MPI_Recv", "pmpir_wait_f08_": "MPI_Wait", "unhang_MPI_Recv": "MPI_Recv", "PMPIX_Comm_agree": "MPIX_Comm_agree",
		"ompi_mpi_finalize": "MPI_Finalize", "ompi_request_default_wait": "", "MPIR_Wait": "", "MPIDI_progress": "", "PMIx_Fence": "", "MPI_": "",
	} {
		if got, _ := callName(Frame{Function: function, Kind: MPI}); got != want {
			t.Errorf("%s: got %q, want %q", function, got, want)
		}
	}
}

func TestModuleKinds(t *testing.T) {
	for module, want := range map[string]Kind{
		"/lib/libc.so.6": System, "/lib/libc-2.28.so": System, "/lib64/ld-linux-x86-64.so.2": System, "[vdso]": System,
		"/bin/python3.13t": System, "/lib/libmpi.so.40": MPI, "/lib/mca_btl_tcp.so": MPI, "/p/mpi4py/MPI.cpython-311.so": MPI,
		"/c/libunhang-1f.so": Shim, "/lib/libcurl.so.4": Program, "/home/mca_solver": Program, "/home/python_driver": Program,
	} {
		if got := moduleKind(module); got != want {
			t.Errorf("%s: got %v, want %v", module, got, want)
		}
	}
}

func TestClasses(t *testing.T) {
	rounds := [][]Sample{
		round("main:1 mpi/PMPI_Test mpi/a", "main:1", "main:2 f:5", "main:2 g:8", "main:1", "main:2 f:5"),
		round("main:1", "main:1 mpi/PMPI_Test mpi/b", "main:2 f:6", "main:2 f:7", "!gone", "main:2 f:5"),
	}
	var got []string
	for _, c := range Classes(rounds, Options{}) {
		got = append(got, fmt.Sprintf("%s %d %t %s %s%s", c.Ranks, c.Representative, c.Moving, c.Frame.Site(), c.Call, c.Problem))
	}
	want := []string{"0-1 0 false app.c:1 MPI_Test", "2-3 2 true app.c:6 ", "4 4 false  gone", "5 5 false app.c:5 "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWherePrefersTheThreadThatCrashed(t *testing.T) {
	sample := round("main:1 | work:5 system/memcpy system/SIGNAL shim/unhang_on_crash handler:9")[0]
	if where, ok := sample.Where(); !ok || where.Site() != "app.c:5" {
		t.Errorf("got %+v", where)
	}
}

func TestTreeSurvivesJSON(t *testing.T) {
	tree := Merge([][]Sample{round("main:1 mpi/PMPI_Recv system/poll", "!gone")}, Options{})
	text, err := json.Marshal(tree)
	if err != nil || !strings.Contains(string(text), `"kind":"mpi"`) {
		t.Fatalf("%s, %v", text, err)
	}
	var decoded *Node
	if err := json.Unmarshal(text, &decoded); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(tree, decoded); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkMerge100000Ranks(b *testing.B) {
	ranks := make([]string, 100_000)
	for rank := range ranks {
		ranks[rank] = fmt.Sprintf("system/_start main:9 %s f:%d mpi/PMPI_Recv mpi/a mpi/b:%d", strings.Repeat("solve:4 ", 14), rank%50, rank%7)
	}
	samples := round(ranks...)
	for b.Loop() {
		Merge([][]Sample{samples, samples, samples}, Options{})
	}
}
