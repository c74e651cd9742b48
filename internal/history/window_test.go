package history_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"unhang/internal/history"
	"unhang/internal/mpi"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
)

func drawJob(r *rapid.T) sessiontest.RandomJob {
	return sessiontest.RandomJob{
		Seed: rapid.Uint64().Draw(r, "seed"), Ranks: rapid.IntRange(1, 5).Draw(r, "ranks"), Steps: rapid.IntRange(300, 600).Draw(r, "steps"),
		Hosts: rapid.IntRange(1, 3).Draw(r, "hosts"), Skew: rapid.Int64Range(0, 200).Draw(r, "skew"), Leaks: rapid.Bool().Draw(r, "leaks"),
		JournalLimit: rapid.SampledFrom([]int64{0, 0, 0, 6000}).Draw(r, "limit"),
	}
}

func drawLimits(r *rapid.T) history.Limits {
	return history.Limits{Size: rapid.IntRange(1, 30).Draw(r, "size"), Ahead: rapid.IntRange(1, 10).Draw(r, "ahead"), Behind: rapid.IntRange(1, 8).Draw(r, "behind")}
}

func windowsOf(r rapid.TB, job *session.Job, limits history.Limits, visit func(*history.Window)) {
	for w, err := range store.JobOf(job).Windows(limits) {
		if err != nil {
			r.Fatal(err)
		}
		visit(w)
	}
}

// wholeOf returns the History, as a window so that its operations have numbers.
func wholeOf(r rapid.TB, job *session.Job) (whole *history.Window) {
	h, err := job.History()
	if err != nil {
		r.Fatal(err)
	}
	windowsOf(r, job, history.Limits{}, func(w *history.Window) {
		if whole != nil || !w.Last {
			r.Fatal("a small job has several windows")
		}
		whole = w
	})
	whole.History = h
	return whole
}

func nameOf(w *history.Window, ref history.Ref) string {
	if ref == history.None {
		return "none"
	}
	return fmt.Sprint(ref.Rank, ":", w.Number(ref))
}

// factsAt says all that a window knows of a mark, in terms that hold in every window.
func factsAt(w *history.Window, rank int, mark history.Mark) string {
	ref := history.Ref{Rank: int32(rank), Index: mark.Index()}
	operation := w.At(ref)
	facts := fmt.Sprint(nameOf(w, ref), *operation.Posted, operation.Began)
	if !mark.Completes() {
		if operation.Sends() {
			facts += fmt.Sprint(" clock ", operation.Clock)
		}
		return facts
	}
	facts += fmt.Sprint(*operation.Result, " clock ", operation.Clock)
	w.Causes(ref, func(cause history.Ref) { facts += " needs " + nameOf(w, cause) })
	if n := w.Ranks[rank].ReceiveNumber(ref.Index); n > 0 {
		facts += factsOfReceive(w, rank, n)
	}
	return facts
}

func factsOfReceive(w *history.Window, rank int, n uint64) string {
	receive := w.Receive(rank, n)
	names := nameOf(w, receive.Operation) + " from " + nameOf(w, receive.Send)
	if receive.Send != history.None {
		names += fmt.Sprint(" after receive ", w.ReceivesBeforeStart(receive.Send))
	}
	receive.Operation, receive.Send = history.None, history.None
	if w.Resumed {
		receive.Clock = 0
	}
	return fmt.Sprintf(" %s %+v", names, receive)
}

func checkOwnMarks(r rapid.TB, w, whole *history.Window) {
	for rank := range w.Ranks {
		for place, mark := range w.Own(rank) {
			same := whole.Ranks[rank].Timeline[w.Passed[rank]+uint64(place-w.From[rank])]
			if got, want := factsAt(w, rank, mark), factsAt(whole, rank, same); got != want {
				r.Fatalf("a window has\n%s, not\n%s", got, want)
			}
			ref := history.Ref{Rank: int32(rank), Index: mark.Index()}
			got, want := nameOf(w, w.At(ref).Partner), nameOf(whole, whole.Ranks[rank].Operations[same.Index()].Partner)
			if w.Settled(ref) && !w.Outside(ref) && got != want {
				r.Fatalf("the partner of %s is settled as %s, not %s", nameOf(w, ref), got, want)
			}
		}
	}
}

func checkPrecedence(r *rapid.T, w, whole *history.Window) {
	inWhole := func(rank int, place int32) int32 { return int32(w.Passed[rank]) + place - w.From[rank] }
	for rank := range w.Ranks {
		for other := range w.Ranks {
			known := w.Precedence().Known(int32(rank), w.To[rank], int32(other))
			want := whole.Precedence().Known(int32(rank), inWhole(rank, w.To[rank]), int32(other))
			if want > inWhole(other, w.To[other]) {
				r.Fatalf("the own marks of rank %d need later ones of rank %d", rank, other)
			}
			if got := inWhole(other, max(known, w.From[other])); got != max(want, int32(w.Passed[other])) {
				r.Fatalf("rank %d knows %d marks of rank %d, not %d", rank, got, other, want)
			}
		}
	}
}

func TestTinyWindowsSayWhatTheWholeHistorySays(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		job := drawJob(r).Open(t).Jobs[0]
		whole := wholeOf(r, job)
		postpones := rapid.Bool().Draw(r, "postpones")
		passed, windows := make([]int32, job.Ranks), 0
		windowsOf(r, job, drawLimits(r), func(w *history.Window) {
			if w.Doubtful || w.Forgotten > 0 {
				r.Fatal("a window within its limits is in doubt")
			}
			checkOwnMarks(r, w, whole)
			checkPrecedence(r, w, whole)
			if windows++; postpones && windows%3 == 0 {
				w.Postpone(w.From)
			}
			for rank := range passed {
				passed[rank] += w.To[rank] - w.From[rank]
			}
		})
		if !slices.Equal(passed, whole.Lengths()) {
			r.Fatalf("the windows own %v marks, not %v", passed, whole.Lengths())
		}
	})
}

func TestWindowsStayBoundedAndSayWhenTheyMayBeWrong(t *testing.T) {
	forgetful := 0
	rapid.Check(t, func(r *rapid.T) {
		job := drawJob(r).Open(t).Jobs[0]
		whole := wholeOf(r, job)
		limits := drawLimits(r)
		limits.Carry = rapid.IntRange(4, 60).Draw(r, "carry")
		windowsOf(r, job, limits, func(w *history.Window) {
			if !w.Doubtful {
				checkOwnMarks(r, w, whole)
			}
			held := 0
			for rank := range w.Ranks {
				held += len(w.Ranks[rank].Operations)
				if _, last := w.OwnReceives(rank); w.Last && last != whole.Ranks[rank].Receives() {
					r.Fatalf("rank %d has %d receives, not %d", rank, last, whole.Ranks[rank].Receives())
				}
			}
			start, _ := job.Start()
			for _, rank := range start.Ranks {
				held -= len(rank.Pending)
			}
			// Twice, since an operation that ends in the tail may have begun anywhere.
			if most := 2 * (limits.Carry + limits.Size + limits.Ahead + job.Ranks*limits.Behind); held > 2*most {
				r.Fatalf("a window holds %d operations", held)
			}
			if w.Last && w.Forgotten > 0 {
				forgetful++
			}
		})
	})
	if forgetful == 0 {
		t.Error("no job had more in flight than its limit")
	}
}

func TestAProbeIsKeptWhileItsReceiveStandsBehindAWildcard(t *testing.T) {
	job := sessiontest.RandomJob{Seed: 0x2d05f, Ranks: 4, Steps: 467, Hosts: 1, JournalLimit: 6000}.Open(t).Jobs[0]
	whole, windows := wholeOf(t, job), 0
	windowsOf(t, job, history.Limits{Size: 5, Ahead: 2, Behind: 4}, func(w *history.Window) {
		checkOwnMarks(t, w, whole)
		if windows++; windows%3 == 0 {
			w.Postpone(w.From)
		}
	})
}

func TestAProbeIsKeptWhileALaterProbeStandsBehindAWildcard(t *testing.T) {
	job := sessiontest.RandomJob{Seed: 0x65a, Ranks: 2, Steps: 600, Hosts: 2, JournalLimit: 6000}.Open(t).Jobs[0]
	whole := wholeOf(t, job)
	windowsOf(t, job, history.Limits{Size: 1, Ahead: 1, Behind: 1}, func(w *history.Window) { checkOwnMarks(t, w, whole) })
}

func TestForgettingOutOfAChannelsOrderCastsDoubt(t *testing.T) {
	job := sessiontest.RandomJob{Seed: 1, Ranks: 2, Steps: 300, Hosts: 3, Skew: 138, Leaks: true}.Open(t).Jobs[0]
	whole := wholeOf(t, job)
	windowsOf(t, job, history.Limits{Size: 21, Ahead: 10, Behind: 5, Carry: 13}, func(w *history.Window) {
		if !w.Doubtful {
			checkOwnMarks(t, w, whole)
		}
	})
}

func TestLeakedRequestsAreForgottenWithoutDoubt(t *testing.T) {
	b := sessiontest.New(t, 2)
	for range 1000 {
		for rank := range 2 {
			b.Post(rank, "Isend", 1-rank, 0, 1)
		}
		for rank := range 2 {
			b.Receive(rank, 1-rank, 0, 2, false)
		}
	}
	for w, err := range store.JobOf(b.Open(nil).Jobs[0]).Windows(history.Limits{Size: 50, Carry: 100}) {
		if err != nil || w.Doubtful || len(w.Ranks[0].Operations) > 150 || w.Last && w.Forgotten < 3000 {
			t.Fatalf("error %v, window %+v", err, w)
		}
	}
}

func TestAnyReceiveIsFoundWithItsSend(t *testing.T) {
	resumed := 0
	rapid.Check(t, func(r *rapid.T) {
		made := drawJob(r)
		made.CheckpointEvery = rapid.SampledFrom([]int{0, 10, 30}).Draw(r, "checkpoints")
		s := made.Open(t)
		for range rapid.IntRange(0, 2).Draw(r, "saves") {
			file := filepath.Join(t.TempDir(), "saved")
			if err := s.Save(file, session.SaveOptions{Codec: session.Senders}); err != nil {
				r.Fatal(err)
			}
			s = sessiontest.Open(t, file)
		}
		whole := wholeOf(r, s.Jobs[0])
		job := store.JobOf(s.Jobs[0])
		job.ForceLimits(drawLimits(r))
		ranges, err := job.Receives()
		if err != nil {
			r.Fatal(err)
		}
		for rank, receives := range ranges {
			if want := (store.ReceiveRange{Skipped: whole.Ranks[rank].Skipped, Last: whole.Ranks[rank].Receives()}); receives != want {
				r.Fatalf("rank %d has the receives %v, not %v", rank, receives, want)
			}
			for range 3 {
				n := rapid.Uint64Range(receives.Skipped, receives.Last+1).Draw(r, "n")
				w, err := job.Around(rank, n)
				if err != nil || n > receives.Last && !w.Last {
					r.Fatalf("around %d:%d: error %v, or not the last window", rank, n, err)
				}
				if !receives.Has(n) {
					continue
				}
				whole.Resumed = w.Resumed
				if w.Resumed {
					resumed++
				}
				finder := history.Ref{Rank: int32(rank), Index: whole.Ranks[rank].Finder(n)}
				if w.Resumed && whole.At(finder).Posted.Call.Kind() == mpi.Probe && w.Numbered(finder.Rank, whole.Number(finder)) == history.None {
					continue // see Around
				}
				if got, want := factsOfReceive(w, rank, n), factsOfReceive(whole, rank, n); got != want {
					r.Fatalf("the window has\n%s, not\n%s", got, want)
				}
			}
		}
	})
	if resumed == 0 {
		t.Error("no window began at a checkpoint")
	}
}
