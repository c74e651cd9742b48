package trace_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"unhang/analysis/scaling/simulate"
	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/tracetest"
)

// randomProgram has nested loops and conditions, whose counts and arguments depend on rank, turn and chance.
func randomProgram(seed uint64) func(*tracetest.Rank) {
	return func(r *tracetest.Rank) {
		own := rand.New(rand.NewPCG(seed, uint64(r.Rank)))
		var open []tracetest.Request
		var block func(seed uint64, depth, turn int)
		block = func(seed uint64, depth, turn int) {
			plan := rand.New(rand.NewPCG(seed, 0))
			number := func(n int) int {
				fixed := plan.IntN(n)
				return []int{fixed, fixed, fixed + r.Rank, fixed + turn, r.Rank + turn, own.IntN(n)}[plan.IntN(6)] % n
			}
			for range 1 + plan.IntN(5) {
				kind, inner, peer, tag, bytes, skipped := plan.IntN(10), plan.Uint64(), number(r.Size+1), number(50), 8*number(100), number(4) == 0
				if r.At(2 + plan.IntN(6)); peer == r.Size {
					peer = journal.PeerNone
				}
				switch {
				case skipped:
				case kind < 3 && depth < 3:
					for turn := range tag % 12 {
						block(inner, depth+1, turn)
					}
				case kind == 3:
					r.Exchange(peer, tag%r.Size, tag, bytes)
				case kind == 4 && peer >= 0:
					r.ReceiveAny(peer, tag, bytes)
				case kind < 7:
					open = append(open, r.Start([]string{"Isend", "Irecv"}[kind%2], peer, tag, bytes))
				case kind == 7 && len(open) > 0:
					from := tag % len(open)
					slices.Reverse(open[from:])
					r.WaitAll(open[from:]...)
					open = open[:from]
				default:
					r.Call([]string{"Send", "Recv", "Bcast"}[inner%3], peer, tag, bytes)
				}
			}
		}
		for part := range uint64(3) {
			block(seed+part, 0, 0)
		}
	}
}

func TestExpandingATraceGivesTheJournalBack(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		job := tracetest.Job(t, rapid.IntRange(1, 7).Draw(check, "ranks"), randomProgram(rapid.Uint64().Draw(check, "seed")))
		compressed := tracetest.Of(t, job)
		tracetest.CheckLossless(check, job, compressed)
		tracetest.CheckLossless(check, job, compressed.Refold(func(s *trace.Signature) string { return s.Site }))
	})
}

func TestATraceThatIsMadeInPartsGivesTheJournalBack(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		seed := rapid.Uint64().Draw(check, "seed")
		job := tracetest.Job(t, rapid.IntRange(1, 3).Draw(check, "ranks"), rapid.SampledFrom([]func(*tracetest.Rank){
			randomProgram(seed), randomProgram(seed), irregular(1500), longLoop(30),
		}).Draw(check, "program"))
		compressed, err := trace.InParts(job, rapid.IntRange(8, 500).Draw(check, "folded"), rapid.IntRange(1, 20).Draw(check, "queued"))
		if err != nil {
			check.Fatal(err)
		}
		tracetest.CheckLossless(check, job, compressed)
	})
}

// longLoop has a receive that is posted all the while, and a tag that counts the turns.
func longLoop(turns int) func(*tracetest.Rank) {
	return func(r *tracetest.Rank) {
		r.At(2)
		stop := r.Start("Irecv", r.Rank, 0, 8)
		for turn := range turns {
			r.At(3)
			r.Call("Bcast", 0, 0, 8)
			for i := range 5 {
				r.At(4)
				r.Exchange(r.Rank, r.Rank, 1+turn, 8*i)
			}
		}
		r.At(5)
		r.Call("Send", r.Rank, 0, 8)
		r.WaitAll(stop)
	}
}

func TestALoopAcrossPartsIsOneLoop(t *testing.T) {
	job := tracetest.Job(t, 2, longLoop(1000))
	inParts, err := trace.InParts(job, 200, 50)
	if err != nil {
		t.Fatal(err)
	}
	describe := func(compressed *trace.Trace) (steps []string) {
		for step := range trace.Steps(compressed.Program(1)) {
			steps = append(steps, fmt.Sprintln(step.Signature, step.Runs, step.Values))
		}
		return steps
	}
	if got, want := describe(inParts), describe(tracetest.Of(t, job)); !slices.Equal(got, want) {
		t.Errorf("the parts give\n%v\nand the whole\n%v", got, want)
	}
}

func TestAStartedRequestHasTheNameOfItsMaker(t *testing.T) {
	for call, maker := range map[string]string{"Isend": "Send_init", "Issend": "Ssend_init", "Irecv": "Recv_init", "Ibcast": "Bcast_init"} {
		direct, started := trace.Signature{Call: mpi.Named(call)}, trace.Signature{Call: mpi.Named(call), Flags: trace.Started}
		if direct.Written() != direct.Call || started.Written() != mpi.Named(maker) {
			t.Errorf("%s is named %s, and when it is started %s", call, direct.Written(), started.Written())
		}
	}
}

func irregular(calls int) func(*tracetest.Rank) {
	return func(r *tracetest.Rank) {
		chance := rand.New(rand.NewPCG(1, uint64(r.Rank)))
		for range calls {
			kind := chance.IntN(3)
			r.At(2+kind).Call([]string{"Send", "Recv", "Ssend"}[kind], chance.IntN(r.Size), 7, 16)
		}
	}
}

func sizeOf(t testing.TB, compressed *trace.Trace) (statements, bytes int) {
	file, err := compressed.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return len(slices.Collect(trace.Walk(compressed.Nodes))), len(file)
}

func TestAnIrregularProgramNeedsFewStatements(t *testing.T) {
	job := tracetest.Job(t, 3, irregular(5000))
	compressed := tracetest.Of(t, job)
	tracetest.CheckLossless(t, job, compressed)
	if statements, bytes := sizeOf(t, compressed); statements > 10 || bytes > 3*5000 {
		t.Errorf("%d statements in %d bytes", statements, bytes)
	}
}

func TestARegularTraceKeepsItsSize(t *testing.T) {
	for _, stencil := range []tracetest.Stencil{{Periodic: true}, {Nonblocking: true, Conditions: true, Lines: true}, {Nonblocking: true, OneSite: true, Corners: true}} {
		size := func(steps, side int) (int, int) {
			stencil.Steps = steps
			ranks, program := stencil.On(side, side)
			return sizeOf(t, tracetest.Trace(t, ranks, program))
		}
		statements, bytes := size(10, 5)
		for _, larger := range [][2]int{{500, 5}, {10, 24}} {
			if s, b := size(larger[0], larger[1]); s != statements || b > bytes*5/4 {
				t.Errorf("%+v: %d statements in %d bytes become %d in %d at the side %d", stencil, statements, bytes, s, b, larger[1])
			}
		}
	}
}

// A step takes as long as its slowest rank, so the mean time between calls is not enough.
func TestTimesKeepWhichRanksAreSlowTogether(t *testing.T) {
	const steps, ranks = 120, 4
	for name, slow := range map[string]func(rank, step int) bool{
		"one rank": func(rank, _ int) bool { return rank == 2 },
		"together": func(_, step int) bool { return step%ranks == 0 },
		"in turns": func(rank, step int) bool { return step%ranks == rank },
	} {
		var want time.Duration
		for step := range steps {
			if want += time.Millisecond; slow(0, step) || slow(1, step) || slow(2, step) || slow(3, step) {
				want += 9 * time.Millisecond
			}
		}
		compressed := tracetest.Trace(t, ranks, func(r *tracetest.Rank) {
			for step := range steps {
				if r.Compute(time.Millisecond); slow(r.Rank, step) {
					r.Compute(9 * time.Millisecond)
				}
				r.At(2).Call("Barrier", journal.PeerNone, 0, 0)
			}
		})
		if got := simulate.Run(compressed, simulate.Rules{}).Time; (got - want).Abs() > want/50 {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

func TestTheMatrixAddsUpBlocksOfRanks(t *testing.T) {
	compressed := tracetest.Trace(t, 4, func(r *tracetest.Rank) {
		for step := range 10 {
			r.Call("Send", (r.Rank+1)%4, 0, step)
		}
	})
	if got := fmt.Sprint(compressed.Matrix(2)); got != "{2 [[10 10] [10 10]] [[45 45] [45 45]]}" {
		t.Error(got)
	}
	if got := compressed.Matrix(9).Messages[3]; !slices.Equal(got, []uint64{10, 0, 0, 0}) {
		t.Error(got)
	}
}

func BenchmarkCompress(b *testing.B) {
	const ranks = 4
	for _, calls := range []int{10_000, 100_000, 1_000_000} {
		_, regular := tracetest.Stencil{Steps: calls / 4, Periodic: true}.On(2, 2)
		for name, program := range map[string]func(*tracetest.Rank){"regular": regular, "irregular": irregular(calls)} {
			b.Run(fmt.Sprint(name, "/", ranks*calls), func(b *testing.B) {
				job := tracetest.Job(b, ranks, program)
				_, size := sizeOf(b, tracetest.Of(b, job))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := trace.Of(job, func(int) {}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*ranks*calls), "ns/call")
				b.ReportMetric(float64(size), "file-bytes")
			})
		}
	}
}
