package question

import (
	"errors"
	"fmt"
	"testing"

	"unhang/analysis/diagnosis"
	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/sessiontest"
)

// enter adds a collective of one rank's.
func enter(b *sessiontest.Builder, rank, line int) {
	b.Post(rank, "Barrier", journal.PeerNone, 0, line)
}

// brief is such as "2: 10#4 to 30", for rank 2's way from its fourth call at line 10 to one at line 30.
func brief(leg Leg) string {
	return fmt.Sprintf("%d: %d#%d to %d", leg.Rank, leg.From.Site.Line, leg.From.Nth, leg.To.Site.Line)
}

func check(t *testing.T, b *sessiontest.Builder, lead diagnosis.Lead, suspect, witness string) *Question {
	t.Helper()
	q, err := OfLeads(t.Context(), b.Open(nil).Jobs[0], []diagnosis.Lead{lead})
	switch {
	case suspect == "" && errors.Is(err, ErrNone):
	case err != nil:
		t.Fatal(err)
	case brief(q.Suspects[0]) != suspect || brief(q.Witnesses[0]) != witness:
		t.Errorf("the suspect is %q and the witness %q, want %q and %q", brief(q.Suspects[0]), brief(q.Witnesses[0]), suspect, witness)
	}
	return q
}

func parted(suspect, ranks, round int) diagnosis.Lead {
	witnesses := rankset.Range(0, ranks-1).Minus(rankset.Of(suspect))
	return diagnosis.Lead{Kind: diagnosis.Parted, Suspects: rankset.Of(suspect), Witnesses: witnesses, Comm: journal.World, Round: round, Site: 30, Other: 10}
}

func TestAPartingFarIntoALongRunIsFoundWithFewLegs(t *testing.T) {
	const ranks, rounds = 20, 3 * keptCalls
	b := sessiontest.New(t, ranks)
	for range rounds {
		b.Barrier(10)
	}
	for rank := range ranks {
		enter(b, rank, map[bool]int{true: 30, false: 10}[rank == 7])
	}
	q := check(t, b, parted(7, ranks, rounds), fmt.Sprintf("7: 10#%d to 30", rounds), fmt.Sprintf("6: 10#%d to 10", rounds))
	if position := q.Position(); len(position) != mostLegs || position[7] != rounds || q.RoundIfLeft != rounds {
		t.Errorf("the position is %v, in round %d", position, q.RoundIfLeft)
	}
}

func TestRoundsCountFromTheStartOfThePass(t *testing.T) {
	b := sessiontest.New(t, 3)
	for _, line := range []int{10, 10, 10, 30, 10, 10} {
		b.Barrier(line)
	}
	for rank, line := range []int{30, 10, 10} {
		enter(b, rank, line)
	}
	if q := check(t, b, parted(0, 3, 6), "0: 10#5 to 30", "1: 10#5 to 10"); q.RoundIfLeft != 2 {
		t.Errorf("it left in round %d", q.RoundIfLeft)
	}
}

func TestALegSpansTheCallsOfARole(t *testing.T) {
	b := sessiontest.New(t, 3)
	b.Barrier(10)
	for worker := 1; worker < 3; worker++ {
		b.Send(worker, 0, 0, 12)
		b.Receive(0, worker, 0, 14, false)
		enter(b, worker, 10)
	}
	enter(b, 0, 30)
	check(t, b, parted(0, 3, 1), "0: 10#1 to 30", "1: 10#1 to 10")
}

func TestAManagerWithItsOwnLoopIsComparedWithItself(t *testing.T) {
	b := sessiontest.New(t, 3)
	b.Barrier(5)
	for range 4 {
		enter(b, 0, 20)
		enter(b, 1, 10)
		enter(b, 2, 10)
	}
	enter(b, 0, 30)
	enter(b, 1, 10)
	enter(b, 2, 10)
	check(t, b, parted(0, 3, 5), "0: 20#4 to 30", "0: 20#3 to 20")
}

// relay has rank 1 pass on rank 0's messages to rank 2, but for one round.
func relay(t *testing.T, rounds, omitted int) *sessiontest.Builder {
	b := sessiontest.New(t, 3)
	for round := 1; round <= rounds; round++ {
		b.Send(0, 1, 0, 5)
		b.Receive(1, 0, 0, 10, false)
		if round != omitted {
			b.Send(1, 2, 0, 12)
			b.Receive(2, 1, 0, 20, false)
		}
	}
	b.Await(2, 1, 0, 20)
	return b
}

func owes(certainty diagnosis.Certainty) diagnosis.Lead {
	return diagnosis.Lead{Kind: diagnosis.Omitted, Suspects: rankset.Of(1), Site: 12, Peer: 2, Certainty: certainty}
}

func TestAnOmissionIsFoundThoughLaterMessagesFilledItsGap(t *testing.T) {
	b := relay(t, 2*keptCalls, 20)
	enter(b, 1, 40)
	check(t, b, owes(diagnosis.Possible), "1: 10#20 to 10", "1: 10#19 to 12")
}

func TestASenderThatLeftItsLoopIsASuspectOnlyIfItIsAwaited(t *testing.T) {
	for certainty, legs := range map[diagnosis.Certainty][2]string{diagnosis.Likely: {"1: 12#9 to 40", "1: 12#8 to 12"}, diagnosis.Possible: {}} {
		b := relay(t, 9, 0)
		enter(b, 1, 40)
		check(t, b, owes(certainty), legs[0], legs[1])
	}
}

func TestASenderThatIsOnlyHeldUpIsNoSuspect(t *testing.T) {
	b := relay(t, 9, 0)
	b.Await(1, 0, 0, 10)
	lead := owes(diagnosis.Likely)
	lead.AwaitsMessage = true
	check(t, b, lead, "", "")
}

func TestAPeerThatSentIsTheWitnessOfAnOmission(t *testing.T) {
	b := sessiontest.New(t, 4)
	for round := range 5 {
		b.Barrier(10)
		for _, worker := range []int{0, 1, 3} {
			if worker != 1 || round < 4 {
				b.Send(worker, 2, 0, 12)
			}
		}
	}
	enter(b, 1, 10)
	lead := owes(diagnosis.Likely)
	lead.Witnesses = rankset.Of(0, 3)
	if q := check(t, b, lead, "1: 10#5 to 10", "0: 10#5 to 12"); len(q.Witnesses) != 2 {
		t.Errorf("the witnesses are %+v", q.Witnesses)
	}
}

func TestARankOutsideMPIIsComparedUpToTheNextCollective(t *testing.T) {
	b := sessiontest.New(t, 3)
	for range 3 {
		b.Barrier(10)
	}
	b.Send(2, 0, 0, 12)
	enter(b, 2, 10)
	b.Await(0, 1, 0, 14)
	check(t, b, diagnosis.Lead{Kind: diagnosis.Strayed, Suspects: rankset.Of(1), Witnesses: rankset.Of(2)}, "1: 10#3 to 0", "2: 10#3 to 10")
}

func TestAnEndlessLoopIsComparedWithItsLastExit(t *testing.T) {
	b := sessiontest.New(t, 2)
	for range 3 {
		b.Barrier(10)
		b.Barrier(20)
	}
	for range 100 {
		b.Barrier(10)
	}
	check(t, b, diagnosis.Lead{Kind: diagnosis.Looping, Suspects: rankset.Of(0, 1), Other: 20}, "0: 10#102 to 10", "0: 10#3 to 20")
}
