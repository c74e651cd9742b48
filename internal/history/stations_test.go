package history_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/session"
)

func TestStationsInWindowsAgreeWithThePrecedenceOfTheWhole(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		checkStations(r, drawJob(r).Open(t).Jobs[0], rapid.Uint64().Draw(r, "stops"), drawLimits(r))
	})
}

func TestCollectivesFromBeforeTheJournalShareNoRound(t *testing.T) {
	job := sessiontest.RandomJob{Seed: 0x1e6, Ranks: 3, Steps: 470, Hosts: 1, Leaks: true, JournalLimit: 6000}.Open(t).Jobs[0]
	checkStations(t, job, 3, history.Limits{Size: 30, Ahead: 2, Behind: 1})
}

func checkStations(r rapid.TB, job *session.Job, seed uint64, limits history.Limits) {
	type stop struct {
		history.Place // in the whole
		history.Station
	}
	precedence := wholeOf(r, job).Precedence()
	random := rand.New(rand.NewPCG(seed, 0))
	stations := history.NewStations(slices.Repeat([]bool{true}, job.Ranks))
	var stops []stop
	windowsOf(r, job, limits, func(w *history.Window) {
		stations.Walk(w, func(at history.Place) {
			if random.IntN(8) == 0 {
				inWhole := history.Place{Rank: at.Rank, Mark: int32(w.Passed[at.Rank]) + at.Mark - w.From[at.Rank]}
				stops = append(stops, stop{inWhole, stations.Here(at.Rank)})
			}
		})
	})
	stations.Finish()
	for _, a := range stops {
		seen := stations.Seen(a.Rank)
		for _, b := range stops {
			want := precedence.Known(b.Rank, b.Mark, a.Rank) > a.Mark
			if got := seen[b.Horizon()] > a.N; got != want && a.Rank != b.Rank || want && a.Horizon() > b.Horizon() {
				r.Fatalf("that %v comes before %v is %t, and their horizons are %d and %d", a.Place, b.Place, got, a.Horizon(), b.Horizon())
			}
		}
	}
}
