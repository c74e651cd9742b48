package stepping

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

func drawJobs(t *testing.T, r *rapid.T) (whole, windowed *session.Job, h *session.History) {
	job := sessiontest.RandomJob{
		Seed: rapid.Uint64().Draw(r, "seed"), Ranks: rapid.IntRange(2, 4).Draw(r, "ranks"), Steps: 250,
		Hosts: rapid.IntRange(1, 2).Draw(r, "hosts"), CheckpointEvery: rapid.SampledFrom([]int{0, 20}).Draw(r, "checkpoints"),
	}
	limits := history.Limits{Size: rapid.IntRange(8, 40).Draw(r, "size"), Ahead: 6, Behind: rapid.IntRange(1, 8).Draw(r, "behind")}
	return openTwice(t, r, job, limits)
}

// openTwice opens a job to be read as one window, and in tiny ones.
func openTwice(t *testing.T, r rapid.TB, job sessiontest.RandomJob, limits history.Limits) (whole, windowed *session.Job, h *session.History) {
	path := job.Write(t)
	whole, windowed = sessiontest.Open(t, path).Jobs[0], sessiontest.Open(t, path).Jobs[0]
	store.JobOf(windowed).ForceLimits(limits)
	h, err := whole.History()
	if err != nil {
		r.Fatal(err)
	}
	return whole, windowed, h
}

func drawReceive(r *rapid.T, h *session.History) (rank int, n uint64) {
	rank = rapid.IntRange(0, len(h.Ranks)-1).Draw(r, "rank")
	if h.Ranks[rank].Receives() == 0 {
		r.Skip("the rank receives nothing")
	}
	return rank, rapid.Uint64Range(1, h.Ranks[rank].Receives()).Draw(r, "n")
}

func TestSearchInWindowsFindsWhatTheWholeJournalHas(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		wholeJob, windowedJob, h := drawJobs(t, r)
		whole, windowed := recordOf(r, wholeJob), recordOf(r, windowedJob)
		rank, n := drawReceive(r, h)
		from, only := at{rank: n - 1}, rankset.Of(rank)
		breakpoints := []Breakpoint{{Ranks: only, Receive: n}}
		searches := map[string]func(*Record) at{
			"wildcard":   func(record *Record) at { return NextWildcard(record, from, only) },
			"breakpoint": func(record *Record) at { return NextBreak(record, nil, breakpoints) },
			"end":        LastReceives,
		}
		if found := NextWildcard(whole, from, only); found != nil && h.Receive(rank, found[rank]).ProbeSite != 0 {
			delete(searches, "wildcard") // a probe from before the checkpoint is not seen
		}
		for name, search := range searches {
			if got, want := search(windowed), search(whole); !maps.Equal(got, want) || windowed.Err() != nil {
				r.Fatalf("%s: got %v, want %v; error %v", name, got, want, windowed.Err())
			}
		}
		if got, want := Estimate(windowedJob, nil, at{rank: n}), Estimate(wholeJob, nil, at{rank: n}); got != want {
			r.Fatalf("the estimate is %v, not %v", got, want)
		}
		back, past := Back(windowed, LastReceives(whole), rank, n), h.NewPast()
		for other, reached := range back {
			past.IncludeReceive(other, reached)
		}
		if back[rank] != n || h.Ranks[rank].ReceivesBefore(past.Length[rank]-1) >= n {
			r.Fatalf("going back to %d:%d leads to %v, which needs the rank to go on", rank, n, back)
		}
	})
}

func TestJobStepsInWindowsTakeEachReceiveAfterAllThatItNeeds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		_, job, h := drawJobs(t, r)
		checkJobSteps(r, job, h)
	})
}

// The window begins while rank 0 is in a broadcast that the root has yet to enter.
func TestJobStepsWaitForACollectiveFromBeforeTheCheckpoint(t *testing.T) {
	random := sessiontest.RandomJob{Seed: 0x1cc, Ranks: 3, Steps: 250, Hosts: 1, CheckpointEvery: 20}
	_, job, h := openTwice(t, t, random, history.Limits{Size: 8, Ahead: 6, Behind: 2})
	checkJobSteps(t, job, h)
}

// A wildcard that never shows its match has taken a synchronous send of rank 0 to itself.
func TestJobStepsDoNotWaitForAReceiveThatCameAfterItsSendHadEnded(t *testing.T) {
	random := sessiontest.RandomJob{Seed: 0x3e04, Ranks: 2, Steps: 250, Hosts: 2}
	_, job, h := openTwice(t, t, random, history.Limits{Size: 11, Ahead: 6, Behind: 7})
	checkJobSteps(t, job, h)
}

func TestJobStepsDoNotWaitForAReceiveBehindAWildcardThatNeverShowsItsMatch(t *testing.T) {
	random := sessiontest.RandomJob{Seed: 0x15da798, Ranks: 3, Steps: 250, Hosts: 2, CheckpointEvery: 20}
	_, job, h := openTwice(t, t, random, history.Limits{Size: 8, Ahead: 6, Behind: 2})
	checkJobSteps(t, job, h)
}

func checkJobSteps(r rapid.TB, job *session.Job, h *session.History) {
	record, now := recordOf(r, job), at{}
	for {
		step, rank := Job(record, now, 1)
		if len(step) == 0 {
			break
		}
		if step[rank] != now[rank]+1 {
			r.Fatalf("the step from %v leads to %v", now, step)
		}
		now[rank]++
		past := h.NewPast()
		past.Include(int32(rank), h.At(h.Receive(rank, now[rank]).Operation).End+1)
		for other, length := range past.Length {
			if needed := h.Ranks[other].ReceivesBefore(length - 1); other != rank && needed > now[other] {
				r.Fatalf("at %v, the step of rank %d needs %d:%d", now, rank, other, needed)
			}
		}
	}
	if !maps.Equal(now, LastReceives(record)) || record.Err() != nil {
		r.Fatalf("the steps end at %v, not %v; error %v", now, LastReceives(record), record.Err())
	}
}

// runTo does the controller's part until the target has become stops.
func runTo(r rapid.TB, s *Stops, target at) {
	table := &ranks.Table{}
	table.Replaying = s.job.Number
	table.Ranks = slices.Repeat([]protocol.Rank{{PID: 1}}, s.job.Ranks)
	s.RunTo(target)
	for order := s.Pursue(table, time.Time{}); order.Steering == nil; order = s.Pursue(table, time.Time{}) {
		if order.Load == nil {
			r.Fatalf("the stops neither move nor load: %+v", order)
		}
		w, err := order.Load()
		if err != nil {
			r.Fatal(err)
		}
		s.Loaded(w)
	}
}

func TestStopsInWindowsLetAllRanksGoAsFarAsTheTargetNeeds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		wholeJob, windowedJob, h := drawJobs(t, r)
		whole, windowed := NewStops(wholeJob, Start{Step: true}), NewStops(windowedJob, Start{Step: true})
		for range 4 {
			rank, n := drawReceive(r, h)
			checkStops(r, whole, windowed, rank, n)
		}
	})
}

// The window begins after rank 0 has started a synchronous send that rank 2 has yet to receive.
func TestStopsAllowForASynchronousSendFromBeforeTheCheckpoint(t *testing.T) {
	random := sessiontest.RandomJob{Seed: 0x2dc, Ranks: 3, Steps: 250, Hosts: 2}
	wholeJob, windowedJob, _ := openTwice(t, t, random, history.Limits{Size: 9, Ahead: 6, Behind: 7})
	whole, windowed := NewStops(wholeJob, Start{Step: true}), NewStops(windowedJob, Start{Step: true})
	checkStops(t, whole, windowed, 1, 1)
	checkStops(t, whole, windowed, 0, 8)
}

func TestStopsAllowForACallThatReturnsInTheNextWindow(t *testing.T) {
	random := sessiontest.RandomJob{Seed: 0xd5, Ranks: 3, Steps: 250, Hosts: 1}
	wholeJob, windowedJob, _ := openTwice(t, t, random, history.Limits{Size: 9, Ahead: 6, Behind: 1})
	whole, windowed := NewStops(wholeJob, Start{Step: true}), NewStops(windowedJob, Start{Step: true})
	checkStops(t, whole, windowed, 0, 6)
	checkStops(t, whole, windowed, 2, 2)
}

func checkStops(r rapid.TB, whole, windowed *Stops, rank int, n uint64) {
	want := max(n, windowed.stopAt[rank])
	runTo(r, whole, at{rank: n})
	runTo(r, windowed, at{rank: n})
	if windowed.stopAt[rank] != want {
		r.Fatalf("for %d:%d the stops are %v", rank, n, windowed.stopAt)
	}
	for other, needed := range whole.stopAt {
		if want == n && windowed.stopAt[other] < needed {
			r.Fatalf("for %d:%d the stops are %v, and it needs %v", rank, n, windowed.stopAt, whole.stopAt)
		}
	}
}
