package acceptance

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/mpitest/planted"
	"unhang/internal/rankset"
)

var askedPrograms = flag.Int("planted-why", ThoroughOr(60, 3), "how many programs with a planted fault to ask `why` about")

// The verdicts on an answer. A call whose argument was computed on another line is not the planted line, and not wrong either.
const (
	plantedLine = "the planted line"
	faultyCall  = "the faulty call, not its condition"
	noLine      = "nothing"
	wrongLine   = "a wrong line"
)

func verdictOnAnswer(p planted.Program, a answer) string {
	switch {
	case a.Site == "":
		return noLine
	case a.Site == p.Condition:
		return plantedLine
	case a.Cause == "none" && slices.Contains(p.Lines, a.Site):
		return faultyCall
	}
	return wrongLine
}

// blamesAnother is true for a branch whose first side lacks the guilty rank.
func blamesAnother(p planted.Program, a answer) bool {
	if a.Cause != "branch" {
		return false
	}
	suspects, _ := rankset.Parse(a.Sides[0].Ranks)
	return !suspects.Contains(p.Guilty)
}

func TestWhyNamesThePlantedLine(t *testing.T) {
	var counting sync.Mutex
	all, byFault := map[string]int{}, map[string]map[string]int{}
	t.Cleanup(func() {
		for _, fault := range slices.Sorted(maps.Keys(byFault)) {
			t.Logf("%s: %v", fault, byFault[fault])
		}
		t.Logf("of %d programs: %v", *askedPrograms, all)
		if 100*all[plantedLine] < 90**askedPrograms || 100*all[wrongLine] > 2**askedPrograms {
			t.Error("want the planted line in 90%, and a wrong one in at most 2%")
		}
	})
	for seed := *plantedSeed; seed < *plantedSeed+uint64(*askedPrograms); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p, u := planted.Generate(seed, ThoroughOr(32, 8), true), NewUser(t)
			r := runPlanted(u, p)
			a := askWhy(u, "s")
			verdict := verdictOnAnswer(p, a)
			counting.Lock()
			defer counting.Unlock()
			if byFault[p.Fault] == nil {
				byFault[p.Fault] = map[string]int{}
			}
			all[verdict]++
			byFault[p.Fault][verdict]++
			if blamesAnother(p, a) {
				all["with the sides swapped"]++
			}
			t.Logf("%s: rank %d of %d %s at %s, %s: %s", verdict, p.Guilty, p.Ranks, p.Fault, p.Condition, p.Optimization, a.Summary)
			if verdict == noLine || verdict == wrongLine {
				t.Logf("%s with %+v\n%s", r.Outcome, r.Findings, p.Source)
			}
		})
	}
}
