package parting

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"unhang/internal/rankset"
)

// wayOf has a round for each letter. All lower-case letters are lines of one reduction, and each capital is another call. V may be empty.
func wayOf(ranks rankset.Set, rounds string) *Way {
	return &Way{ranks, len(rounds), func(round int) Place {
		line := uint32(rounds[round])
		if unicode.IsLower(rune(line)) {
			return Place{line, 1, 1, false}
		}
		return Place{line, line, line, line == 'V'}
	}}
}

func jobThat(finished bool) Job {
	work := 1 << 20
	return Job{finished, func(_, _ rankset.Set) int { return 0 }, &work}
}

func find(finished bool, usual, odd string) *Parting {
	ways := []*Way{wayOf(rankset.Of(0), odd), wayOf(rankset.Range(1, 3), usual)}
	return Find(ways, jobThat(finished))
}

var times = strings.Repeat

func TestPartingsAreFoundWhereTheyBegan(t *testing.T) {
	for name, c := range map[string]struct {
		usual, odd string
		round      int
		want       Deviation
	}{
		"a loop left at the end":      {times("x", 9), times("x", 8) + "e", 8, Deviation{LeftLoop, 0, 8}},
		"an inner loop left early":    {times("xxxxm", 4), "xxxxm" + "xxm" + times("xxxxm", 2) + "E", 7, Deviation{LeftLoop, 2, 2}},
		"a whole outer round ahead":   {times("xxxxm", 2) + "xxxxxxm" + "xxxxm" + "x", times("xxxxm", 2) + "xxmxxxm" + "xxxxm" + "E", 12, Deviation{LeftLoop, 0, 2}},
		"a skipped call":              {times("xyz", 5), times("xyz", 2) + "xz" + times("xyz", 2) + "E", 7, Deviation{Skipped, 1, 0}},
		"a skip in the first round":   {times("xy", 5), "x" + times("xy", 4) + "E", 1, Deviation{Skipped, 1, 0}},
		"an added call":               {times("xy", 5) + "E", times("xy", 2) + "m" + times("xy", 3), 4, Deviation{Added, 1, 0}},
		"added calls in a plain loop": {times("x", 12) + "E", times("xxxm", 3) + "x", 3, Deviation{LeftLoop, 0, 3}},
		"a skip that hangs at once":   {"xByxByxB", "xByxByxy", 7, Deviation{Skipped, 1, 0}},
		"one round too many":          {times("x", 5) + "E", times("x", 6), 5, Deviation{StayedInLoop, 0, 5}},
		"straight code":               {"pqr", "prB", 1, Deviation{Skipped, 1, 0}},
		"a skip after a habit":        {times("ayz", 5), times("byz", 3) + "bz" + "byz" + "E", 10, Deviation{Skipped, 1, 0}},
		"a manager that skips":        {times("abc", 4), times("pqr", 2) + "pr" + "pqr" + "E", 7, Deviation{Skipped, 1, 0}},
		"an exit after alternatives":  {"sat" + "sbt" + "sat" + "sat" + "s", "sat" + "sat" + "sbt" + "sbt" + "E", 12, Deviation{LeftLoop, 0, 2}},
	} {
		p := find(false, c.usual, c.odd)
		if p == nil || p.Round != c.round || p.Odd.Ranks.String() != "0" || p.Deviation != c.want {
			t.Errorf("%s: got %+v, want round %d and %+v", name, p, c.round, c.want)
		}
	}
}

func TestHabitsAreNoPartings(t *testing.T) {
	for name, c := range map[string][2]string{
		"a manager":                {times("abc", 5), times("pqr", 5)},
		"a manager's first call":   {"xa", "xp"},
		"a root":                   {times("ax", 5), times("bx", 5)},
		"a rotating owner":         {times("aaba", 6), times("abaa", 6)},
		"owners in turn":           {times("ab", 6), times("ba", 6)},
		"some have work":           {"aababbbaab", "abbaabbbaa"},
		"a special round":          {times("xy", 6), "xyxymyxyxyxy"},
		"branches of two calls":    {times("pqrs", 5), "pqrs" + "puvs" + "pqrs" + "puvs" + "pqrs"},
		"one has got further":      {times("xy", 6), times("xy", 5)},
		"alternatives to the last": {"satsbtsatsa", "sbtsbtsatsb"},
	} {
		for _, finished := range []bool{false, true} {
			if p := find(finished, c[0], c[1]); p != nil {
				t.Errorf("%s, finished %t: got %+v", name, finished, p)
			}
		}
	}
}

func TestAShiftThatWasMadeUpForIsFoundInAFinishedJob(t *testing.T) {
	p := find(true, times("xyz", 8)+"E", "xyzxyz"+"xz"+times("xyz", 3)+"xyyz"+"xyz"+"E")
	if p == nil || p.Round != 7 || p.How != Skipped || p.Mismatch != -1 {
		t.Errorf("got %+v", p)
	}
}

func TestASkipThatTheLibraryLetPassIsMended(t *testing.T) {
	loop := times("Bx", 5)
	ways := []*Way{wayOf(rankset.Of(0), "GVG"+loop), wayOf(rankset.Of(1, 2), "GVGV"+loop), wayOf(rankset.Of(3), "GVGV"+loop[:9]+"F")}
	job := jobThat(false)
	old := Find(ways, job)
	if old == nil || !old.Passed || old.Odd.Ranks.String() != "0" || old.Round != 3 {
		t.Fatalf("got %+v", old)
	}
	mended, added := old.Mend(ways)
	if later := Find(mended, job); added != 1 || later == nil || later.Passed || later.Odd.Ranks.String() != "3" || later.Round != 13 {
		t.Errorf("after adding %d rounds, got %+v", added, later)
	}
}

func TestWhatIsNoHarmlessSkip(t *testing.T) {
	if p := find(false, times("Bx", 9), "Bxx"+times("Bx", 7)); p == nil || p.Passed || p.Deviation != (Deviation{How: Skipped, Count: 1}) {
		t.Errorf("for a broadcast with data, got %+v", p)
	}
	if p := find(false, times("Vx", 9), times("x", 9)); p == nil || !p.Passed || p.Deviation != (Deviation{How: Skipped, Count: 1}) {
		t.Errorf("for an empty call in every round, got %+v", p)
	}
}

func TestRanksMayFinishACountInAnotherLoop(t *testing.T) {
	if p := find(true, times("x", 15)+times("p", 5)+"E", times("x", 8)+times("p", 12)+"E"); p != nil {
		t.Errorf("got %+v", p)
	}
}

func TestWorkersThatAllSkipACallAreNotOutvotedByHeads(t *testing.T) {
	if p := find(false, times("pqr", 4)+"pr"+"pqr"+"E", times("abc", 6)); p == nil || p.Odd.Ranks.String() != "1-3" || p.How != Skipped {
		t.Errorf("got %+v", p)
	}
}

func TestAnyWaysGiveAWellFormedParting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ways []*Way
		for rank, rounds := range rapid.SliceOfN(rapid.StringMatching(`(x|y|xy|z|B|V){0,12}E?`), 0, 5).Draw(t, "ways") {
			ways = append(ways, wayOf(rankset.Of(rank), rounds))
		}
		job := jobThat(rapid.Bool().Draw(t, "finished"))
		for range 3 {
			p := Find(ways, job)
			if p == nil {
				return
			}
			if p.Odd.Way.At(p.Round) == p.Usual.Way.At(p.Round) || p.Odd.Ranks.Empty() || !p.Odd.Ranks.Intersect(p.Usual.Ranks).Empty() {
				t.Fatal(fmt.Sprint(p))
			}
			ways, _ = p.Mend(ways)
		}
	})
}
