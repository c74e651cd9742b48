package stepping

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"unhang/controller/protocol"
	"unhang/internal/rankset"
	"unhang/internal/sessiontest"
	"unhang/session"
)

type at = protocol.Position

// relay has clocks that mislead: 3:1 has the lowest, yet comes after a barrier that all others precede.
func relay(t *testing.T) *Record { return recordOf(t, relayJob(t)) }

func relayJob(t *testing.T) *session.Job {
	b := sessiontest.New(t, 5)
	b.Send(0, 1, 1, 10)
	b.Receive(1, 0, 1, 11, false)
	b.Send(1, 0, 2, 12)
	b.Receive(0, 1, 2, 13, true)
	b.Send(0, 1, 3, 10)
	b.Receive(1, 0, 3, 11, false)
	b.Send(1, 2, 3, 12)
	b.Receive(2, 1, 3, 13, true)
	b.Barrier(20)
	b.Send(4, 3, 4, 30)
	b.Receive(3, 4, 4, 31, true)
	return b.Open(nil).Jobs[0]
}

func recordOf(t interface{ Fatal(...any) }, job *session.Job) *Record {
	record, err := OpenRecord(job)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func same(t *testing.T, what string, got, want at) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestJobStepsInLogicalOrder(t *testing.T) {
	h, now := relay(t), at{}
	for _, want := range []at{{1: 1}, {0: 1}, {1: 2}, {2: 1}, {3: 1}, {}} {
		got, _ := Job(h, now, 1)
		same(t, "one step", got, want)
		maps.Copy(now, got)
	}
	got, last := Job(h, nil, 3)
	if same(t, "three steps", got, at{0: 1, 1: 2}); last != 1 {
		t.Errorf("the last step is rank %d's", last)
	}
}

func TestRanksStopAtTheirLastReceive(t *testing.T) {
	h := relay(t)
	same(t, "a set", Ranks(h, at{0: 1}, rankset.Of(0, 1, 4), 5), at{1: 2})
	same(t, "no journal", Ranks(nil, at{0: 1}, rankset.Of(0), 5), at{0: 6})
}

func TestNextWildcard(t *testing.T) {
	h := relay(t)
	same(t, "any rank", NextWildcard(h, nil, rankset.Set{}), at{0: 1})
	same(t, "later", NextWildcard(h, at{0: 1, 1: 1}, rankset.Set{}), at{2: 1})
	same(t, "a rank without one", NextWildcard(h, nil, rankset.Of(1)), nil)
}

func TestBackUndoesWhatFollowed(t *testing.T) {
	h := relay(t)
	end := LastReceives(h)
	same(t, "messages and the barrier", Back(h, end, 1, 1), at{1: 1})
	same(t, "the barrier alone", Back(h, end, 2, 1), at{0: 1, 1: 2, 2: 1})
	same(t, "nothing", Back(h, end, 3, 1), end)
}

func TestBackUndoesWhatFollowedALargeSendToTheRank(t *testing.T) {
	for bytes, want := range map[int64]at{8: {0: 1, 1: 1}, 1 << 20: {0: 1}} {
		b := sessiontest.New(t, 3)
		b.Send(2, 0, 0, 10)
		b.Receive(0, 2, 0, 11, false)
		b.Send(1, 0, 0, 12)
		b.Receive(0, 1, 0, 11, false)
		b.Send(2, 1, 0, 10)
		b.Receive(1, 2, 0, 13, false)
		h := recordOf(t, b.Open(nil).Jobs[0])
		h.around(0, 1).Ranks[1].Operations[0].Posted.Bytes = bytes
		same(t, fmt.Sprint(bytes, " bytes"), Back(h, at{0: 2, 1: 1}, 0, 1), want)
	}
}

func TestBreakpoints(t *testing.T) {
	h := relay(t)
	for text, want := range map[string]at{
		"1:2": {1: 2}, "rank=2-3": {2: 1}, "n=2": {1: 2}, "from=4": {3: 1}, "tag=3": {1: 2}, "tag=3 from=1": {2: 1}, "tag=0": nil,
		"app.c:13": {0: 1}, "site=src/app.c:30": {3: 1}, "exchange": {1: 1}, "p.c:13": nil, "app.c:1": nil,
	} {
		breakpoint, err := ParseBreakpoint(text)
		again, againErr := ParseBreakpoint(breakpoint.String())
		if err != nil || againErr != nil || again.String() != breakpoint.String() {
			t.Errorf("%s reads as %s and then %s: %v, %v", text, breakpoint, again, err, againErr)
		}
		same(t, text, NextBreak(h, nil, []Breakpoint{breakpoint}), want)
	}
	for _, text := range []string{"", "3", "3:0", "n=0", "tag=x", "tag=-1", "rank=", "rank=a", "colour=red"} {
		if _, err := ParseBreakpoint(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestEstimateAndProgress(t *testing.T) {
	if got := Estimate(relayJob(t), at{1: 1}, at{0: 1, 1: 2}); got != 8*time.Millisecond {
		t.Errorf("the estimate is %v", got)
	}
	ranks := []protocol.Rank{{Receives: 3}, {Phase: protocol.Stopped, StopAt: 2, Receives: 4}, {}}
	same(t, "current", Current(ranks), at{0: 3, 1: 2})
	if got := Progress(at{0: 1}, at{0: 7, 1: 2}, ranks); got != 0.5 {
		t.Errorf("the progress is %v", got)
	}
}
