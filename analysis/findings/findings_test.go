package findings

import (
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/internal/sessiontest"
	"unhang/session"
)

func allOf(s *session.Session) ([]diagnosis.Finding, *session.Culprit, error) {
	result, err := Of(Stored{s, s.Jobs[0]}, Unlimited)
	return result.Findings, result.Race, err
}

func TestOnlyAMatchThatStandsOutIsSuspectedOfAHang(t *testing.T) {
	for _, stolen := range []bool{false, true} {
		b := sessiontest.New(t, 4)
		b.Farm(4, 100)
		if stolen {
			b.Send(1, 0, 1, 10)
			b.Send(2, 0, 1, 30)
			b.Receive(0, 2, 1, 11, true)
		}
		b.Await(0, 2, 1, 31)
		s := b.Open(nil)
		findings, culprit, err := allOf(s)
		if err != nil || stolen != (culprit != nil) {
			t.Fatalf("stolen is %t, and the culprit %+v (%v)", stolen, culprit, err)
		}
		if stolen && (findings[1].Kind != "race" || findings[1].Proven || !slices.Equal(findings[1].Sites, []string{"app.c:11", "app.c:30", "app.c:10"})) {
			t.Errorf("the finding is %+v", findings[1])
		}
	}
}

func TestAGatherFromVeryManyRanksHasItsSuspectToo(t *testing.T) {
	for _, ranks := range []int{100, 20_000} {
		b := sessiontest.New(t, ranks)
		for sender := 1; sender < ranks; sender++ {
			b.Send(sender, 0, 1, 10)
			b.Receive(0, sender, 1, 11, true)
		}
		b.Send(1, 0, 1, 10)
		b.Send(2, 0, 1, 30)
		b.Receive(0, 2, 1, 11, true)
		b.Await(0, 2, 1, 31)
		s := b.Open(nil)
		if findings, culprit, err := allOf(s); err != nil || len(findings) == 0 || culprit == nil || culprit.Took.Sender != 2 {
			t.Errorf("%d ranks have %d findings and the culprit %+v (%v)", ranks, len(findings), culprit, err)
		}
	}
}

func TestACulpritOutsideTheJobIsNotShown(t *testing.T) {
	for sender, want := range map[int32]bool{1: true, 1 << 30: false, -5: false} {
		s := sessiontest.New(t, 2).Open(nil)
		s.Provocation = &session.Provocation{Failure: "hangs", Culprit: &session.Culprit{Job: 1, Took: session.Message{Sender: sender}}}
		if _, culprit, err := allOf(s); err != nil || want != (culprit != nil) {
			t.Errorf("with the sender %d the culprit is %+v (%v)", sender, culprit, err)
		}
	}
}

// hungByRace makes up a job in which a wildcard took the message that a later receive waits for.
func hungByRace(t *testing.T, tasks int) (Stored, Live) {
	b := sessiontest.New(t, 4)
	b.Farm(4, tasks)
	b.Send(1, 0, 1, 10)
	b.Send(2, 0, 1, 30)
	b.Receive(0, 2, 1, 11, true)
	b.Await(0, 2, 1, 31)
	s := b.Open(nil)
	in, err := diagnosis.InputOf(s, s.Jobs[0])
	if err != nil {
		t.Fatal(err)
	}
	return Stored{s, s.Jobs[0]}, Live{Moment: in.Moment, Definitions: in.Definitions, Directory: s.Path, Number: 1}
}

func mustFind(t *testing.T, job Job, limit time.Duration) Result {
	t.Helper()
	result, err := Of(job, limit)
	if err != nil || len(result.Findings) == 0 {
		t.Fatalf("the findings are %+v (%v)", result, err)
	}
	return result
}

func TestALiveJobHasTheFindingsOfItsReport(t *testing.T) {
	stored, live := hungByRace(t, 100)
	for _, divergence := range []*session.Divergence{nil, {Rank: 1}} {
		stored.Session.Divergence, live.Divergence = divergence, divergence
		if got, want := mustFind(t, live, time.Minute), mustFind(t, stored, Unlimited); got.Race == nil || !reflect.DeepEqual(got, want) {
			t.Errorf("live they are %+v, and stored %+v", got, want)
		}
	}
}

func TestAJournalIsReadOnlyIfThereIsTimeForIt(t *testing.T) {
	stored, _ := hungByRace(t, 1000)
	for limit, want := range map[time.Duration]bool{AtOnce: false, time.Millisecond: false, BesideJob: true, Unlimited: true} {
		if result := mustFind(t, stored, limit); want != (result.Race != nil) {
			t.Errorf("within %s the race is %+v", limit, result.Race)
		}
	}
}

func TestALiveJobDoesWithoutItsSession(t *testing.T) {
	stored, live := hungByRace(t, 100)
	want := mustFind(t, stored, AtOnce)
	for name, directory := range map[string]string{"not flushed": "", "gone": filepath.Join(t.TempDir(), "gone"), "empty": t.TempDir()} {
		live.Directory = directory
		if got := mustFind(t, live, 100*time.Millisecond); !reflect.DeepEqual(got, want) {
			t.Errorf("with a session that is %s the findings are %+v", name, got)
		}
	}
}

func TestASlowSessionIsNotWaitedFor(t *testing.T) {
	_, live := hungByRace(t, 3)
	answer := make(chan bool)
	defer close(answer)
	if readSession(live, time.Now().Add(10*time.Millisecond), false, func(Stored) (bool, error) { return !<-answer, nil }) {
		t.Error("the read has not ended, and yet has a result")
	}
}

func TestARecordThatIsBehindTheMomentGivesNoSuspect(t *testing.T) {
	_, live := hungByRace(t, 100)
	live.Moment.Outcome, live.Divergence = session.Stopped, &session.Divergence{Rank: 1}
	if result := mustFind(t, live, time.Minute); result.Race != nil {
		t.Errorf("the race is %+v", result.Race)
	}
}
