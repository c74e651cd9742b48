package benchgen

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unhang/analysis/scaling/trace"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/tracetest"
)

func generate(t *testing.T, compressed *trace.Trace, options Options) Program {
	t.Helper()
	program, err := Generate(compressed, options)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestCollectivesFromDifferentSitesAreJoined(t *testing.T) {
	source := generate(t, tracetest.Trace(t, 4, func(r *tracetest.Rank) {
		for step := range 12 {
			r.Compute(time.Millisecond)
			if r.At(2); step%r.Size == r.Rank {
				r.At(3)
			}
			r.Call("Barrier", journal.PeerNone, 0, 0)
		}
	}), Options{ComputeScale: 0.25}).Source
	const want = "  for (long i1 = 0; i1 < 12; i1++) {\n    compute(1000);\n    MPI_Barrier(MPI_COMM_WORLD);\n  }\n"
	if !strings.Contains(source, want) || strings.Count(source, "MPI_Barrier") != 1 || !strings.Contains(source, "COMPUTE_SCALE 0.25") || strings.Contains(source, "app.c") {
		t.Error(source)
	}
}

func TestWildcardsAreResolvedAndTheirDeadlockIsReported(t *testing.T) {
	for _, named := range []int{0, 2} {
		compressed := tracetest.Trace(t, 3, func(r *tracetest.Rank) {
			if r.Rank == 1 {
				r.At(2).ReceiveAny(2-named, 0, 8)
				r.At(3).Call("Recv", named, 0, 8)
			} else {
				r.At(4).Call("Send", 1, 0, 8)
			}
		})
		for _, keep := range []bool{false, true} {
			program := generate(t, compressed, Options{KeepWildcards: keep})
			if strings.Contains(program.Source, "MPI_ANY_SOURCE") != keep || len(program.Deadlocks) != 1 || !strings.Contains(program.Deadlocks[0], "rank 1 in MPI_Recv at app.c:3") {
				t.Errorf("%q\n%s", program.Deadlocks, program.Source)
			}
		}
	}
}

func TestOnlyAProgramThatNeedsBuffersIsSaidTo(t *testing.T) {
	for send, want := range map[string]int{"Send": 1, "Bsend": 0} {
		program := generate(t, tracetest.Trace(t, 4, func(r *tracetest.Rank) {
			r.At(2).Call(send, (r.Rank+1)%4, 0, 8)
			r.At(3).Call("Recv", (r.Rank+3)%4, 0, 8)
		}), Options{})
		if len(program.Deadlocks) != want || want > 0 && !strings.Contains(program.Deadlocks[0], "ranks 0-3 in MPI_Send at app.c:2") {
			t.Errorf("%s: %q", send, program.Deadlocks)
		}
	}
	ranks, stencil := tracetest.Stencil{Steps: 3, Nonblocking: true, Conditions: true, Lines: true}.On(3, 4)
	if program := generate(t, tracetest.Trace(t, ranks, stencil), Options{}); len(program.Deadlocks)+len(program.Notes) > 0 {
		t.Errorf("%q, %q", program.Deadlocks, program.Notes)
	}
}

func TestAProgramDoesNotGrowWithARegularJob(t *testing.T) {
	lines := func(steps, side int) int {
		ranks, stencil := tracetest.Stencil{Steps: steps, Nonblocking: true, Conditions: true, Lines: true, Work: time.Millisecond}.On(side, side)
		return strings.Count(generate(t, tracetest.Trace(t, ranks, stencil), Options{}).Source, "\n")
	}
	if small, large := lines(5, 5), lines(50, 12); small != large || large > 200 {
		t.Errorf("%d lines become %d", small, large)
	}
}

func TestAMessageBeyondAnIntIsRefused(t *testing.T) {
	_, err := Generate(tracetest.Trace(t, 1, func(r *tracetest.Rank) { r.At(2).Call("Bcast", 0, 0, 3<<30) }), Options{})
	if err == nil || !strings.Contains(err.Error(), "MPI_Bcast at app.c:2 moves 3 GiB") {
		t.Error(err)
	}
}

func nodeOf(compressed *trace.Trace, call string) *trace.Node {
	nodes := slices.Collect(trace.Walk(compressed.Nodes))
	return nodes[slices.IndexFunc(nodes, func(n *trace.Node) bool { return n.Call == mpi.Named(call) })]
}

func TestAPollThatKeepsFailingOpensNoRequests(t *testing.T) {
	compressed := tracetest.Trace(t, 1, func(r *tracetest.Rank) { r.At(2).Call("Improbe", 0, 0, 0) })
	nodeOf(compressed, "Improbe").Flags |= trace.Polling
	if source := generate(t, compressed, Options{}).Source; !strings.Contains(source, "!found;) MPI_Iprobe(") || strings.Contains(source, "keep()") {
		t.Error(source)
	}
}

func TestBuffersHoldWhatACollectiveNeeds(t *testing.T) {
	for call, want := range map[string]string{"Alltoallv": "1008", "Scatterv": "1008", "Reduce_scatter": "1008", "Gatherv": "8000", "Alltoall": "8000", "Bcast": "1000"} {
		source := generate(t, tracetest.Trace(t, 8, func(r *tracetest.Rank) { r.At(2).Call(call, 0, 0, 1000) }), Options{}).Source
		if !strings.Contains(source, "#define LARGEST "+want+" ") {
			t.Errorf("%s needs %s bytes:\n%.600s", call, want, source)
		}
	}
}

func TestEndlessUnevenCollectivesAreRefused(t *testing.T) {
	compressed := tracetest.Trace(t, 2, func(r *tracetest.Rank) {
		for range 3 {
			r.At(2).Call("Gatherv", 0, 0, 8)
		}
	})
	compressed.Nodes[1].Values[trace.Turns].Variants[0].Series = trace.Constant(1 << 40)
	if _, err := Generate(compressed, Options{}); err == nil || !strings.Contains(err.Error(), "MPI_Gatherv at app.c:2 is called too often") {
		t.Error(err)
	}
}

func TestAnotherJobIsNoted(t *testing.T) {
	compressed := tracetest.Trace(t, 1, func(*tracetest.Rank) {})
	spawned := trace.NewFamily(mpi.Named("Comm_spawn"), "", 1)
	spawned.Add(&trace.Group{Members: []int32{0}, Remote: []int32{journal.PeerOutside}})
	compressed.Comms = append(compressed.Comms, spawned)
	if notes := generate(t, compressed, Options{}).Notes; len(notes) != 1 || !strings.Contains(notes[0], "another job") {
		t.Errorf("%q", notes)
	}
}

func TestNoTextOfATraceGetsIntoTheProgram(t *testing.T) {
	const foreign = "*/ foreign /*"
	ranks, stencil := tracetest.Stencil{Steps: 2, Lines: true}.On(2, 2)
	compressed := tracetest.Trace(t, ranks, stencil)
	compressed.Outcome = foreign
	for node := range trace.Walk(compressed.Nodes) {
		node.Site = foreign
	}
	for _, family := range compressed.Comms {
		family.Site = foreign
	}
	if source := generate(t, compressed, Options{}).Source; strings.Contains(source, "foreign") {
		t.Error(source)
	}
}

func TestBlocksThatAddUpToMoreThanAnIntAreRefused(t *testing.T) {
	for _, call := range []string{"Gatherv", "Igatherv", "Allgatherv", "Iallgatherv"} {
		_, err := Generate(tracetest.Trace(t, 4, func(r *tracetest.Rank) {
			if strings.HasPrefix(call, "I") {
				r.WaitAll(r.At(2).Start(call, 0, 0, 768<<20))
			} else {
				r.At(2).Call(call, 0, 0, 768<<20)
			}
		}), Options{})
		if err == nil || !strings.Contains(err.Error(), call+" at app.c:2 moves 3 GiB") {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestOneLargeBlockAtATimeIsGathered(t *testing.T) {
	generate(t, tracetest.Trace(t, 4, func(r *tracetest.Rank) {
		for large := range r.Size {
			bytes := 8
			if r.Rank == large {
				bytes = 1 << 30
			}
			r.At(2).Call("Gatherv", 0, 0, bytes)
		}
	}), Options{})
}

func TestTheAttachedBufferHoldsTheLargestMessage(t *testing.T) {
	source := generate(t, tracetest.Trace(t, 1, func(r *tracetest.Rank) {
		r.At(2).Call("Bsend", 0, 0, 1_500_000_000)
		r.At(3).Call("Recv", 0, 0, 1_500_000_000)
	}), Options{}).Source
	if !strings.Contains(source, "MPI_Buffer_attach(attached, 1500000256)") {
		t.Error(source)
	}
}
