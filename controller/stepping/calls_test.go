package stepping

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

type calls = protocol.CallPosition

// stoppedAt is a replay whose ranks the user has been taken to.
func stoppedAt(size int, position calls) Standing {
	now := Standing{ranks: make([]protocol.Rank, size), visitedPoints: pointsOf(position)}
	for rank, stop := range position {
		now.ranks[rank] = protocol.Rank{Phase: protocol.Stopped, At: stop}
	}
	return now
}

// hungJob has a message, two barriers, and then rank 1 waits for ever.
func hungJob(t *testing.T) *session.Job {
	b := sessiontest.New(t, 3)
	b.Send(0, 1, 7, 10)
	b.Receive(1, 0, 7, 11, false)
	b.Barrier(20)
	b.Barrier(21)
	b.Send(2, 1, 9, 30)
	b.Await(1, 0, 8, 31)
	return b.Open(func(int) []stat.Frame { return nil }).Jobs[0]
}

func TestPlansByCall(t *testing.T) {
	r := recordOf(t, hungJob(t))
	breakAt := func(text string) Plan {
		breakpoint, err := ParseBreakpoint(text)
		if err != nil {
			t.Fatal(err)
		}
		return ToBreakpoint([]Breakpoint{breakpoint, {Ranks: rankset.Of(1), Receive: 1}})
	}
	firstBarrier := calls{0: {Number: 2}, 1: {Number: 2}, 2: {Number: 1}}
	secondBarrier := calls{0: {Number: 3}, 1: {Number: 3}, 2: {Number: 2}}
	hang := calls{1: {Number: 4, Before: true}}
	for name, c := range map[string]struct {
		plan       Plan
		from, want calls
		rerun      bool
	}{
		"one call":                   {plan: StepCalls(rankset.Of(0), 1), want: calls{0: {Number: 1}}},
		"no further than the last":   {plan: StepCalls(rankset.Of(0, 2), 9), from: firstBarrier, want: calls{0: {Number: 3}, 2: {Number: 3}}},
		"before the hang":            {plan: StepCalls(rankset.Of(1), 1), from: secondBarrier, want: hang},
		"into the hang":              {plan: StepCalls(rankset.Of(1), 1), from: hang, want: calls{1: {Number: 4}}},
		"a collective with members":  {plan: StepCollectives(rankset.Of(2), 1), want: firstBarrier},
		"all to the second":          {plan: StepCollectives(rankset.Range(0, 2), 2), want: secondBarrier},
		"back":                       {plan: StepBackCalls(0, 1), from: secondBarrier, want: firstBarrier, rerun: true},
		"to a call that hangs":       {plan: ToCalls(calls{1: {Number: 4}}, 1), from: firstBarrier, want: hang},
		"to an earlier call":         {plan: ToCalls(calls{0: {Number: 1}}, 0), from: firstBarrier, want: calls{0: {Number: 1}}, rerun: true},
		"a send before its receive":  {plan: breakAt("mpi_send"), want: calls{0: {Number: 1}}},
		"a receive before a barrier": {plan: breakAt("call=collective")},
	} {
		move, err := c.plan(r, stoppedAt(3, c.from))
		if err != nil || r.Err() != nil || !maps.Equal(move.Calls, c.want) || move.Rerun != c.rerun || move.Free {
			t.Errorf("%s: got %+v, %v; want %v", name, move, err, c.want)
		}
	}
	if _, err := StepCollectives(rankset.Of(0), 1)(r, stoppedAt(3, secondBarrier)); err == nil {
		t.Error("there is a collective after the last")
	}
}

func TestBreakpointsThatCanNeverFireAreRefused(t *testing.T) {
	job := hungJob(t)
	for text, want := range map[string]string{
		"1:1": "rank=1 n=1", "app.c:10": "site=app.c:10", "1@4:before": "1@4:before", "call=barrier rank=2": "rank=2 call=MPI_Barrier",
		"app.c:20": "call=any site=app.c:20", "app.c:30": "call=any site=app.c:30", "app.c:31": "call=any site=app.c:31",
		"3:1": "! no rank 3", "from=5": "! no rank 5", "1:2": "! rank 1 never gets beyond 1 receive", "rank=0,2": "! none of ranks 0,2 receives",
		"tag=8": "! no rank receives a message with tag 8", "from=2": "! from rank 2", "app.c:20 tag=7": "! no message is sent or received at app.c:20",
		"app.c:30 tag=7": "! all of its conditions", "app.c:99": "! no MPI call at app.c:99", "0@4": "! end at 3", "MPI_Bcast": "! no rank calls MPI_Bcast",
		"rank=1 MPI_Send": "! rank 1 never calls MPI_Send", "MPI_Send tag=1": "! MPI_Send with tag 1", "rank=2 app.c:11": "! rank 2 never calls MPI at app.c:11",
	} {
		breakpoint, err := ParseBreakpoint(text)
		if err != nil {
			t.Fatal(err)
		}
		checked, err := breakpoint.Checked(job)
		if cause, refused := strings.CutPrefix(want, "! "); refused != (err != nil) || refused && !strings.Contains(err.Error(), cause) || !refused && checked.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, checked, err, want)
		}
		if errors.Is(err, ErrNoCallThere) != (text == "app.c:99") {
			t.Errorf("%s: %v", text, err)
		}
	}
	for _, text := range []string{"1@0", "@1", "1@2:after", "call=Sing", "1@2 tag=3", "MPI_Recv n=2", "call=any from=1"} {
		if _, err := ParseBreakpoint(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestBreakpointsReadAsTheyAreWritten(t *testing.T) {
	word := rapid.StringMatching(`((rank|n|from|tag|call|site)=)?([0-9]{1,2}([:@-][0-9]{1,2}(:before)?)?|any|collective|MPI_Bcast|recv|a\.c:7)`)
	rapid.Check(t, func(r *rapid.T) {
		breakpoint, err := ParseBreakpoint(strings.Join(rapid.SliceOfN(word, 1, 3).Draw(r, "words"), " "))
		if err != nil {
			return
		}
		if again, err := ParseBreakpoint(breakpoint.String()); err != nil || again.String() != breakpoint.String() {
			r.Fatalf("%s reads as %s, %v", breakpoint, again, err)
		}
	})
}

func entriesOf(r rapid.TB, job *session.Job, rank int) (entries []session.Event) {
	for event, err := range job.Events(rank) {
		if err != nil {
			r.Fatal(err)
		}
		if event.Kind == journal.Enter {
			entries = append(entries, event)
		}
	}
	return entries
}

func TestStepsByCallVisitEveryCallOfTheJournal(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		_, job, _ := drawJobs(t, r)
		record, now := recordOf(r, job), protocol.CallStop{}
		var earlier uint64
		for _, call := range entriesOf(r, job, 0) {
			now = record.stopAhead(0, now, 1)
			if before := record.callBefore(0, call.Operation).Operation; now.Number != call.Operation || before != earlier {
				r.Fatalf("between %d and %d, the steps lead to %v and back to %d", earlier, call.Operation, now, before)
			}
			now.Before = false
			earlier = call.Operation
		}
	})
}

func TestStopsAtCallsInWindowsLetAllRanksGoAsFarAsTheTargetNeeds(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		wholeJob, windowedJob, h := drawJobs(t, r)
		rank := rapid.IntRange(0, len(h.Ranks)-1).Draw(r, "rank")
		call := rapid.SampledFrom(entriesOf(r, wholeJob, rank)).Draw(r, "call")
		target := calls{rank: {Number: call.Operation, Before: rapid.Bool().Draw(r, "before")}}
		whole, windowed := stopsFor(r, wholeJob, target), stopsFor(r, windowedJob, target)
		if want := max(target[rank].Point(), pointAfter(1)); windowed[rank] != want && whole[rank] == want {
			r.Fatalf("for %v the stops are %v", target, windowed)
		}
		for other, needed := range whole {
			if windowed[other] < needed {
				r.Fatalf("for %v the stops are %v, and it needs %v", target, windowed, whole)
			}
		}
		if w, err := store.JobOf(windowedJob).AroundCall(rank, call.Operation); err != nil || !w.SurroundsCall(rank, call.Operation) {
			r.Fatalf("the window for %v lacks it: %v", target, err)
		}
	})
}

func stopsFor(r rapid.TB, job *session.Job, target calls) []uint64 {
	s := NewStops(job, Start{UntilCall: target})
	table := &ranks.Table{}
	table.Replaying = job.Number
	table.Ranks = slices.Repeat([]protocol.Rank{{PID: 1}}, job.Ranks)
	w, err := s.Pursue(table, time.Time{}).Load()
	if err != nil {
		r.Fatal(err)
	}
	s.Loaded(w)
	s.Pursue(table, time.Time{})
	return s.stopAt
}

func TestOthersMoveOnlyAsFarAsACallNeeds(t *testing.T) {
	job := hungJob(t)
	for stop, want := range map[protocol.CallStop][]uint64{
		{Number: 3, Before: true}: {5, 6, 3},
		{Number: 3}:               {7, 7, 5},
	} {
		if got := stopsFor(t, job, calls{1: stop}); !slices.Equal(got, want) {
			t.Errorf("for %v the points are %v, not %v", stop, got, want)
		}
	}
}

func TestABreakpointAtACollectiveKeepsTheSelectedRank(t *testing.T) {
	now := stoppedAt(3, nil)
	now.selected = 1
	r := recordOf(t, hungJob(t))
	for want, ranks := range map[int]rankset.Set{1: {}, 2: rankset.Of(2)} {
		if move, _ := ToBreakpoint([]Breakpoint{{Call: AnyCollective, Ranks: ranks}})(r, now); move.Rank != want || len(move.Calls) != 3 {
			t.Errorf("for ranks %s it goes to %+v", ranks, move)
		}
	}
}
