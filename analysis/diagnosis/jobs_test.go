package diagnosis_test

import (
	"slices"
	"strings"
	"testing"

	"unhang/analysis/diagnosis"
	"unhang/internal/mpitest"
)

const (
	hangs  = "hangs.c"
	faults = "testdata/faults.c"
)

// Of several tail calls to one MPI function behind one pointer, none can be told from the others.
var flags = map[string][]string{faults: {"-fno-optimize-sibling-calls"}}

type report struct {
	Outcome  string
	Findings []diagnosis.Finding
}

// Waiting ranks spin, so more jobs at once would only slow each other.
var turns = make(chan struct{}, 2)

func inTurn(t *testing.T) {
	t.Parallel()
	turns <- struct{}{}
	t.Cleanup(func() { <-turns })
}

// run leaves it to a proof to end a job that hangs, unless there is a timeout.
func run(t *testing.T, timeout string, launch []string) (r report) {
	t.Helper()
	u := mpitest.NewUser(t)
	words := []string{"run", "--batch", "-o", "session"}
	if timeout != "" {
		words = append(words, "-t", timeout)
	}
	result := u.Unhang(words, "--", launch)
	u.Unhang("report", "session", "--json").JSON(&r)
	for _, f := range r.Findings {
		t.Logf("%s [%s] %s proven=%t\n%s\n  %s", f.Kind, f.Suspects, f.Sites, f.Proven, f.Summary, strings.Join(f.Details, "\n  "))
	}
	if (r.Outcome == "hung") != (result.Status == 124) {
		t.Errorf("the outcome is %s after %s", r.Outcome, result)
	}
	return r
}

// expectation is what the first finding must say.
type expectation struct {
	kind, suspects string
	words          string
}

func (e expectation) check(t *testing.T, findings []diagnosis.Finding, sites []string) {
	t.Helper()
	if len(findings) == 0 {
		t.Fatal("there is no finding")
	}
	f := findings[0]
	if f.Kind != e.kind || f.Suspects.String() != e.suspects {
		t.Errorf("got %s of %q, want %s of %q", f.Kind, f.Suspects, e.kind, e.suspects)
	}
	if text := f.Summary + " " + strings.Join(f.Details, " "); !strings.Contains(text, e.words) {
		t.Errorf("want %q in %q", e.words, text)
	}
	for _, site := range sites {
		if !slices.Contains(f.Sites, site) {
			t.Errorf("want %s among %s", site, f.Sites)
		}
	}
}

// How a case comes to its end.
const (
	byItself  = ""
	byProof   = ""
	byTimeout = "1s"
)

var faultyCases = []struct {
	program, name, timeout string
	expectation
}{
	{hangs, "send_cycle", byProof, expectation{diagnosis.KindDeadlock, "0-1", "1 MiB"}},
	{hangs, "recv_ring", byProof, expectation{diagnosis.KindDeadlock, "0-3", "0 waits for 3, 3 for 2, 2 for 1, 1 for 0"}},
	{hangs, "skipped_collective", byProof, expectation{diagnosis.KindCollectiveMismatch, "3", "collective 100 on MPI_COMM_WORLD"}},
	{hangs, "wrapped_tag", byTimeout, expectation{diagnosis.KindMessageMismatch, "0-1", "has tag 0"}},
	{hangs, "endless_loop", byTimeout, expectation{diagnosis.KindOutsideMPI, "2", "is computing"}},
	{hangs, "split_subset", byTimeout, expectation{diagnosis.KindCollectiveMissing, "0,3", "Rank 0 owes rank 3 that message"}},
	{hangs, "polling", byTimeout, expectation{diagnosis.KindOutsideMPI, "3", "ranks 0-2 poll"}},
	{hangs, "early_finalize", byProof, expectation{diagnosis.KindEarlyFinalize, "0", "MPI_Bcast"}},
	{hangs, "file_subset", byTimeout, expectation{diagnosis.KindCollectiveMismatch, "3", "hangs.tmp"}},
	{hangs, "crash", byItself, expectation{diagnosis.KindCrash, "1", "SIGSEGV"}},

	{faults, "sub_cycle", byTimeout, expectation{diagnosis.KindDeadlock, "1,3", "1 waits for 3, 3 for 1"}},
	{faults, "sub_skipped", byTimeout, expectation{diagnosis.KindCollectiveMissing, "2", "number 4"}},
	{faults, "inter_tag", byTimeout, expectation{diagnosis.KindMessageMismatch, "0,3", "has tag 5"}},
	{faults, "halo", byProof, expectation{diagnosis.KindMessageMismatch, "2-3", "has tag 2"}},
	{faults, "waitany", byTimeout, expectation{diagnosis.KindDeadlock, "0-2", "MPI_Waitany"}},
	{faults, "wrong_way", byTimeout, expectation{diagnosis.KindMessageMismatch, "0-3", "MPI_Sendrecv"}},
	{faults, "probe_comm", byTimeout, expectation{diagnosis.KindMessageMismatch, "1-2", "MPI_Comm_dup"}},
	{faults, "taken_earlier", byTimeout, expectation{diagnosis.KindCollectiveMissing, "0-1", "from rank 0"}},
	{faults, "poll_cycle", byTimeout, expectation{diagnosis.KindDeadlock, "0-1", "not proven"}},
	{faults, "wrong_root", byTimeout, expectation{diagnosis.KindCollectiveMismatch, "2", "with root 1"}},
	{faults, "wrong_size", byTimeout, expectation{diagnosis.KindCollectiveMismatch, "1", "with 4 bytes"}},
	{faults, "wrong_comm", byTimeout, expectation{diagnosis.KindCollectiveMissing, "1", "but for the communicator"}},
	{faults, "held_lock", byTimeout, expectation{diagnosis.KindLockHeld, "2", "exclusive lock on rank 0"}},
	{faults, "skipped_fence", byTimeout, expectation{diagnosis.KindCollectiveMissing, "1", "MPI_Win_fence"}},
	{faults, "own_mutex", byTimeout, expectation{diagnosis.KindOutsideMPI, "1", "waits for a lock"}},
	{faults, "chain_to_reader", byTimeout, expectation{diagnosis.KindOutsideMPI, "3", "waits to read from a pipe"}},
	{faults, "stopped", byTimeout, expectation{diagnosis.KindOutsideMPI, "2", "is stopped"}},
	{faults, "thread_listens", byTimeout, expectation{diagnosis.KindDeadlock, "0-1", "MPI_Recv"}},
	{faults, "thread_spins", byTimeout, expectation{diagnosis.KindOutsideMPI, "3", "is computing in spin"}},
	{faults, "early_exit", byItself, expectation{diagnosis.KindEarlyExit, "2", "cannot open mesh.dat"}},
	{faults, "aborts", byItself, expectation{diagnosis.KindAbort, "3", "code 7"}},
	{faults, "killed", byItself, expectation{diagnosis.KindKilled, "1", "memory"}},
	{faults, "truncated", byItself, expectation{diagnosis.KindMPIError, "2", "100 bytes"}},
	{faults, "bad_rank", byItself, expectation{diagnosis.KindMPIError, "1", "MPI_ERR_RANK"}},
	{faults, "buffered", byItself, expectation{diagnosis.KindBuffering, "2-3", "buffered"}},
	{faults, "unreceived", byItself, expectation{diagnosis.KindUnreceived, "1,3", "tag 4"}},
}

func TestFaultsAreNamed(t *testing.T) {
	for _, library := range mpitest.Libraries() {
		for i, c := range faultyCases {
			if !library.Takes(i) {
				continue
			}
			program := library.Build(t, c.program, flags[c.program]...)
			t.Run(library.Name+"/"+c.name, func(t *testing.T) {
				inTurn(t)
				r := run(t, c.timeout, library.Launch(4, program, c.name))
				c.check(t, r.Findings, mpitest.Sites(t, c.program, "here: "+c.name+" "))
				if r.Outcome == "hung" && c.timeout == byProof && !r.Findings[0].Proven {
					t.Error("a proof ended the job, but the finding is not proven")
				}
			})
		}
	}
}

func TestHealthyJobsRunOnAndHaveNoFindings(t *testing.T) {
	for _, library := range mpitest.Libraries() {
		program := library.Build(t, "testdata/healthy.c")
		for _, name := range []string{"late_sender", "late_thread", "slow_reduction", "gives_up", "safe_exchanges"} {
			t.Run(library.Name+"/"+name, func(t *testing.T) {
				inTurn(t)
				if r := run(t, byItself, library.Launch(4, program, name)); r.Outcome != "finished" || len(r.Findings) > 0 {
					t.Errorf("%s with %d findings", r.Outcome, len(r.Findings))
				}
			})
		}
	}
}

func TestRaceIsTracedToItsWildcard(t *testing.T) {
	const source = "tag_race.c"
	for _, library := range mpitest.Libraries() {
		program := library.Build(t, source)
		t.Run(library.Name, func(t *testing.T) {
			inTurn(t)
			r := run(t, byProof, library.Launch(4, program, 5, 200000))
			sites := slices.Concat(mpitest.Sites(t, source, "/* the hang"), mpitest.Sites(t, source, "/* the race"))
			expectation{diagnosis.KindCollectiveMissing, "0,3", "unhang races"}.check(t, r.Findings, sites)
		})
	}
}

func TestPythonExceptionIsTheCause(t *testing.T) {
	inTurn(t)
	r := run(t, byProof, mpitest.OpenMPI.Launch(4, "/usr/bin/python3", mpitest.Source("farm.py"), "raise"))
	expectation{diagnosis.KindEarlyFinalize, "0", "ValueError: bad task"}.check(t, r.Findings, mpitest.Sites(t, "farm.py", "here: raise"))
}

func TestStacksAloneFindTheRankOutsideMPI(t *testing.T) {
	inTurn(t)
	u, library := mpitest.NewUser(t), mpitest.OpenMPI
	launcher := u.Command(library.Launch(4, library.Build(t, hangs), "endless_loop")...)
	if err := launcher.Start(); err != nil {
		t.Fatal(err)
	}
	var r report
	mpitest.Eventually(t, "three ranks in the barrier", func() bool {
		result := u.Unhang("attach", "--batch", "--json", launcher.Process.Pid)
		if result.Status == 0 {
			result.JSON(&r)
		}
		return len(r.Findings) > 0 && strings.Contains(r.Findings[0].Summary, "ranks 0-1,3 are in MPI_Barrier")
	})
	expectation{diagnosis.KindOutsideMPI, "2", "is computing"}.check(t, r.Findings, mpitest.Sites(t, hangs, "here: endless_loop"))
	_ = launcher.Cancel()
	_ = launcher.Wait()
	mpitest.Eventually(t, "the job's end", func() bool { return len(u.Processes()) == 0 })
}

func TestTailCallsKeepTheirLines(t *testing.T) {
	inTurn(t)
	const source = "testdata/tail.c"
	library := mpitest.OpenMPI
	for _, flag := range []string{"-gdwarf-5", "-gdwarf-4", "-fno-plt"} {
		r := run(t, byItself, library.Launch(2, library.Build(t, source, flag)))
		expectation{diagnosis.KindUnreceived, "0-1", "tag 1"}.check(t, r.Findings, mpitest.Sites(t, source, "/* here"))
	}
}

func TestCheckThatWasLeftOutIsNamed(t *testing.T) {
	inTurn(t)
	u, library := mpitest.NewUser(t), mpitest.OpenMPI
	u.Unhang("run", "--batch", "-o", "session", "--", library.Launch(4, library.Build(t, faults, flags[faults]...), "buffered")).Exits(0)
	u.Unhang("save", "session", "-o", "order.unhang", "--order-only").Exits(0)
	var r report
	u.Unhang("report", "order.unhang", "--json").JSON(&r)
	expectation{diagnosis.KindUnchecked, "", "--order-only"}.check(t, r.Findings, nil)
}

func TestErrorsAreQuotedFromOneLogOfBothStreams(t *testing.T) {
	inTurn(t)
	u, library := mpitest.NewUser(t), mpitest.OpenMPI
	launch := library.Launch(4, library.Build(t, faults, flags[faults]...), "early_exit")
	u.Exec("sh", "-c", `"$@" >log 2>&1`, "sh", mpitest.Binary(t), "run", "--", launch)
	var r report
	u.Unhang("report", "--json").JSON(&r)
	expectation{diagnosis.KindEarlyExit, "2", "cannot open mesh.dat"}.check(t, r.Findings, nil)
}
