package acceptance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/tracetest"
	"unhang/session"
)

// recordTrace records a job as the session NAME and writes NAME.trace, which must give the journal back.
func recordTrace(u *User, name string, status int, launch []string) *trace.Trace {
	u.T.Helper()
	u.Unhang("run", "-t", map[int]string{0: "120", 124: "2"}[status], "-o", name, "--", launch).Exits(status)
	u.Unhang("trace", name, "-o", name+".trace").Exits(0).Says("MPI_Init")
	s, err := session.Open(u.Path(name))
	if err != nil {
		u.T.Fatal(err)
	}
	defer s.Close()
	compressed := readTraceFile(u, name+".trace")
	tracetest.CheckLossless(u.T, s.Jobs[0], compressed)
	return compressed
}

func readTraceFile(u *User, name string) *trace.Trace {
	u.T.Helper()
	file, _ := os.ReadFile(u.Path(name))
	compressed, err := trace.Decode(file)
	if err != nil {
		u.T.Fatal(name, " ", err)
	}
	return compressed
}

// buildBenchmark generates a program from NAME.trace, and compiles it with both libraries, without a warning.
func buildBenchmark(u *User, name string, mpi Library, flags ...string) string {
	u.T.Helper()
	u.Unhang("benchgen", name+".trace", "-fo", name+".c", flags).Exits(0)
	for _, library := range []Library{OpenMPI, MPICH} {
		u.Exec(library.Tool("mpicc"), "-O1", "-g", "-std=c99", "-Wall", "-Wextra", "-Werror", name+".c", "-o", name+"."+library.Name).Exits(0)
	}
	return u.Path(name + "." + mpi.Name)
}

// messagesOf lists what a rank sends, in order, and what it receives, in the order of posting.
func messagesOf(t *trace.Trace, rank int) (messages []string) {
	for call := range t.Calls(rank) {
		if call.Sends() && !call.Has(trace.Failed) {
			messages = append(messages, fmt.Sprint("to ", call.Is[trace.Peer:trace.Source]))
		}
		if call.Receives() && !call.Has(trace.Unreceived) {
			messages = append(messages, fmt.Sprint("from ", call.Is[trace.Source:trace.Room], call.Is[trace.Received]))
		}
	}
	return messages
}

// checkBenchmark records a job and the program that is generated from it.
func checkBenchmark(u *User, name string, mpi Library, launch []string) (original, generated *trace.Trace) {
	u.T.Helper()
	original = recordTrace(u, name, 0, launch)
	generated = recordTrace(u, name+"-again", 0, mpi.Launch(original.Ranks, buildBenchmark(u, name, mpi)))
	for rank := range original.Ranks {
		if got, want := messagesOf(generated, rank), messagesOf(original, rank); !slices.Equal(got, want) {
			u.T.Fatalf("%s: rank %d has the messages\n%.1000q, want\n%.1000q", launch, rank, strings.Join(got, ";"), strings.Join(want, ";"))
		}
	}
	return original, generated
}

func TestAGeneratedProgramHasTheSameMessages(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	original, generated := checkBenchmark(u, "plate", OpenMPI, OpenMPI.Launch(6, OpenMPI.Build(t, "regular.c"), "plate", 10, 600, 60))
	tracetest.CheckSameCalls(t, generated, original)
	checkBenchmark(u, "particles", OpenMPI, OpenMPI.Launch(4, OpenMPI.Build(t, "particles.c"), 50))
	checkBenchmark(u, "random", OpenMPI, OpenMPI.Launch(4, OpenMPI.Build(t, "random_program.c"), 1))
	checkBenchmark(u, "mpich", MPICH, MPICH.Launch(2, MPICH.Build(t, "random_program.c"), 2, 10))
	checkBenchmark(u, "errors", OpenMPI, OpenMPI.Launch(2, OpenMPI.Build(t, "errors.c")))
	original, generated = checkBenchmark(u, "collectives", OpenMPI, OpenMPI.Launch(3, OpenMPI.Build(t, "regular.c"), "uneven", 3))
	tracetest.CheckSameCalls(t, generated, original)

	whole := statsOf(u, "particles")
	if whole.FailedPolls = 0; statsOf(u, "particles.trace").counts() != whole.counts() {
		t.Errorf("the trace counts %+v, and its session %+v", statsOf(u, "particles.trace"), whole)
	}
}

func TestAGeneratedProgramHangsTheSameWay(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	for name, launch := range map[string][]string{
		"race": OpenMPI.Launch(4, OpenMPI.Build(t, "tag_race.c"), 5, 200000),
		"file": OpenMPI.Launch(4, OpenMPI.Build(t, "hangs.c"), "file_subset"),
	} {
		original := recordTrace(u, name, 124, launch)
		generated := recordTrace(u, name+"-again", 124, OpenMPI.Launch(4, buildBenchmark(u, name, OpenMPI)))
		for rank := range 4 {
			last := func(t *trace.Trace) (text string) {
				for call := range t.Calls(rank) {
					text = fmt.Sprint(call.Call, call.Flags, call.Is[trace.Peer], call.Is[trace.Source], call.Is[trace.SourceTag])
				}
				return text
			}
			if last(generated) != last(original) {
				t.Errorf("%s: rank %d ends in %s, want %s", name, rank, last(generated), last(original))
			}
		}
		if got, want := reportOf(u, name+"-again").Findings[0], reportOf(u, name).Findings[0]; got.Suspects != want.Suspects || got.Kind != want.Kind {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

func checkPrediction(t *testing.T, pattern string, target int, sizes ...int) {
	u := NewUser(t)
	launch := func(ranks int) []string {
		return OpenMPI.Launch(ranks, OpenMPI.Build(t, "regular.c"), pattern, 10, 0, 60)
	}
	var names []string
	for _, ranks := range sizes {
		recordTrace(u, fmt.Sprint(ranks), 0, launch(ranks))
		names = append(names, fmt.Sprint(ranks, ".trace"))
	}
	u.Unhang("extrapolate", names, "--ranks", target, "-o", "predicted").Exits(0).Says("The grid")
	tracetest.CheckSameCalls(t, readTraceFile(u, "predicted"), recordTrace(u, "real", 0, launch(target)))
}

func TestAPredictionEqualsTheRealRun(t *testing.T) {
	t.Parallel()
	checkPrediction(t, "ring", 7, 2, 3, 4)
	checkPrediction(t, "torus", 16, 4, 9)
}

func TestATraceSaysWhichOfSeveralJobsItIs(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("run", "-t", 60, "--", "sh", "-c", `"$@" && "$@"`, "sh", OpenMPI.Launch(1, OpenMPI.Build(t, "regular.c"))).Exits(0)
	u.Unhang("trace").Exits(0).Says("job 2 of 2", "--job")
}

func TestAGeneratedProgramStopsAtARequestThatIsNotOpen(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	compressed := tracetest.Trace(t, 1, func(r *tracetest.Rank) { r.WaitAll(r.Start("Isend", journal.PeerNone, 0, 8)) })
	compressed.Nodes[2].Values[trace.Which].Variants[0].Series = trace.Constant(1000)
	u.Write("altered.trace", string(succeeds(compressed.Encode())(t)))
	if result := u.Exec(OpenMPI.Launch(1, buildBenchmark(u, "altered", OpenMPI))).Says("a request that is not open"); result.Status == 0 {
		t.Error(result)
	}
}

func TestTraceCommandsExplainBadInput(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	for ranks, pattern := range map[int]string{2: "lucky", 3: "ring"} {
		recordTrace(u, pattern, 0, OpenMPI.Launch(ranks, OpenMPI.Build(t, "regular.c"), pattern))
	}
	site := Sites(t, "regular.c", "here: lucky")[0]
	u.Unhang("benchgen", "lucky.trace", "-o", "lucky.c").Exits(0).Says("Possible deadlock", "ranks 0-1 in MPI_Send at "+site)
	u.Unhang("extrapolate", "lucky.trace", "ring.trace", "--ranks", 8, "-o", "no").Exits(125).Says(site)
	u.Unhang("extrapolate", "ring.trace", "--ranks", 8).Exits(125).Says("three or four sizes")
	u.Unhang("trace", "ring", "-o", "lucky.c").Exits(125).Says("--force")
	u.Unhang("benchgen", "ring.trace", "--compute-scale", "-1").Exits(125).Says("0 or more")
	file, _ := os.ReadFile(u.Path("ring.trace"))
	u.Write("cut", string(file[:len(file)/2]))
	u.Write("later", strings.Replace(string(file), "1", "2", 1))
	for _, command := range []string{"trace", "stats", "benchgen"} {
		u.Unhang(command, "cut").Exits(125).Says("damaged")
		u.Unhang(command, "later").Exits(125).Says("format 2")
	}
	u.Unhang("save", "ring", "-o", "order", "--order-only").Exits(0)
	u.Unhang("trace", "order").Exits(125).Says("unhang replay")
	u.Unhang("run", "-o", "capped", "--journal-limit", "20K", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "particles.c"), 3000, 1)).Exits(0)
	u.Unhang("trace", "capped", "-o", "no").Exits(125).Says("capped", "unhang replay", "--journal-limit")
	if _, err := os.Stat(u.Path("no")); err == nil {
		t.Error("a command that failed left a file")
	}
}
