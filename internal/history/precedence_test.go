package history_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/mpi"
	"unhang/internal/sessiontest"
)

// chatter makes up a job in which random ranks send, receive from anyone, and now and then all pass a collective.
func chatter(t testing.TB, seed uint64, ranks, steps, barrierEvery int) *history.History {
	b, random := sessiontest.New(t, ranks), rand.New(rand.NewPCG(seed, 0))
	waiting := make([][]int, ranks)
	for range steps {
		rank := random.IntN(ranks)
		switch senders := waiting[rank]; {
		case random.IntN(barrierEvery) == 0:
			call := mpi.Named([]string{"Barrier", "Allgatherv", "Gatherv"}[random.IntN(3)])
			bytes := make([]int64, ranks)
			for i := range bytes {
				bytes[i] = random.Int64N(2)
			}
			b.Collective(call, rank, 30, bytes)
		case len(senders) > 0 && random.IntN(3) > 0:
			which := random.IntN(len(senders))
			b.Receive(rank, senders[which], 0, 20, true)
			waiting[rank] = slices.Delete(senders, which, which+1)
		default:
			to := random.IntN(ranks)
			b.Send(rank, to, 0, 10)
			waiting[to] = append(waiting[to], rank)
		}
	}
	return b.History()
}

func TestPrecedenceAgreesWithWalkingThePast(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		h := chatter(t, rapid.Uint64().Draw(r, "seed"), rapid.IntRange(1, 5).Draw(r, "ranks"), 80, 15)
		for rank := range int32(len(h.Ranks)) {
			past := h.NewPast()
			for length := range int32(len(h.Ranks[rank].Timeline)) + 1 {
				past.Include(rank, length)
				for other, want := range past.Length {
					if got := h.Precedence().Known(rank, length, int32(other)); got != want {
						r.Fatalf("after %d marks rank %d knows %d of rank %d, not %d", length, rank, got, other, want)
					}
				}
			}
		}
	})
}

func TestUnevenGatherOrdersOnlyWhatIsPutIn(t *testing.T) {
	b := sessiontest.New(t, 3)
	b.Collective(mpi.Named("Allgatherv"), -2, 1, []int64{0, 8, 0})
	if p := b.History().Precedence(); p.Known(0, 2, 1) != 1 || p.Known(2, 2, 1) != 1 || p.Known(1, 2, 0) != 0 || p.Known(0, 2, 2) != 0 {
		t.Error("each rank must know of rank 1, and of no other")
	}
}

func TestCircularCausesStillGiveAnOrder(t *testing.T) {
	b := sessiontest.New(t, 2)
	for rank := range 2 {
		b.Receive(rank, 1-rank, 0, 1, false)
		b.Send(rank, 1-rank, 0, 2)
	}
	b.Barrier(3)
	p := b.History().Precedence()
	if early, late := (history.Place{Rank: 1, Mark: 3}), (history.Place{Rank: 0, Mark: 5}); !p.Before(early, late) || p.Before(late, early) {
		t.Error("the barrier no longer orders")
	}
}

func TestAlternativesAreTheFirstUntakenMessagesThatDoNotDependOnTheReceive(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		h := chatter(t, rapid.Uint64().Draw(r, "seed"), rapid.IntRange(2, 5).Draw(r, "ranks"), 80, 25)
		for n := uint64(1); n <= h.Ranks[0].Receives(); n++ {
			receive := h.Receive(0, n)
			var want []history.Ref
			for sender := range int32(len(h.Ranks)) {
				operations := h.Ranks[sender].Operations
				first := slices.IndexFunc(operations, func(o history.Operation) bool {
					return o.Sends() && o.Posted.Peer == 0 && (o.Partner == history.None || o.Partner.Index > receive.Operation.Index)
				})
				if past := h.NewPast(); first >= 0 && sender != receive.Source {
					if past.Include(sender, operations[first].Begin+1); past.Length[0] <= h.At(receive.Operation).End {
						want = append(want, history.Ref{Rank: sender, Index: int32(first)})
					}
				}
			}
			if got := h.Alternatives(0, n); !slices.Equal(got, want) {
				r.Fatalf("receive %d could have matched %v, not %v", n, want, got)
			}
		}
	})
}

// BenchmarkPrecedence asks a million questions of 64 ranks and a million operations, and includes building the relation.
func BenchmarkPrecedence(b *testing.B) {
	const ranks = 64
	for b.Loop() {
		b.StopTimer()
		h, random := chatter(b, 1, ranks, 940_000, 1000), rand.New(rand.NewPCG(2, 0))
		place := func() history.Place {
			rank := random.Int32N(ranks)
			return history.Place{Rank: rank, Mark: random.Int32N(int32(len(h.Ranks[rank].Timeline)))}
		}
		b.StartTimer()
		for range 1_000_000 {
			h.Precedence().Before(place(), place())
		}
	}
}
