package branch

import (
	"fmt"
	"strings"
	"testing"

	"unhang/internal/flow"
	"unhang/stat"
)

// pathOf reads steps such as "7 9s 12w". Each is a line, and a letter if it turns away from the suspect's or the witness's destination.
// With "!" the turn is for good, and with "?" the line is doubtful. The variable n is the step's place.
func pathOf(text string) (path Path) {
	numbers := map[int]int{}
	for place, word := range strings.Fields(text) {
		var line int
		_, _ = fmt.Sscanf(word, "%d", &line)
		if _, known := numbers[line]; !known {
			numbers[line] = len(path.Conditions)
			path.Conditions = append(path.Conditions, Condition{Frame: stat.Frame{Function: "f", File: "a.c", Line: line}})
		}
		step := Step{Condition: numbers[line], Address: uint64(line), Variables: []stat.Variable{{Name: "n", Value: fmt.Sprint(place)}}}
		for side, letter := range "sw" {
			if strings.ContainsRune(word, letter) {
				step.Outcome, step.Turns[side] = uint64(letter), Turn{Away: true, Partly: true}
			}
			if strings.Contains(word, "!") {
				step.Turns[side].Left = flow.Never
			}
		}
		if strings.Contains(word, "?") {
			step.Evidence = Doubtful
		}
		path.Steps = append(path.Steps, step)
	}
	return path
}

var pair = Question{Suspect: Leg{Rank: 2, From: 1, To: 2}, Witness: Leg{Rank: 0, From: 1, To: 2}}

func TestDecide(t *testing.T) {
	for _, each := range []struct{ name, suspect, witness, want string }{
		{"the suspect turns away", "5 7w", "5 7", "a.c:7"},
		{"the witness turns away", "5 7", "5 7s", "a.c:7"},
		{"later turns are only consequences", "7w 9w!", "7", "a.c:7"},
		{"both skipped in earlier rounds", "7w 9 7w 9w!", "7w 9 7w 9 7", "a.c:9"},
		{"a later round comes to the root's line", "5 7w 5", "5s 7", "a.c:7"},
		{"the root's line alone is no answer", "5 5", "5s", "no-branch"},
		{"inner loops of different lengths", "5 5w", "5 5 5w", "no-branch"},
		{"one item among many fails", "5 5w!", "5 5 5 5", "a.c:5"},
		{"they met again after the first", "5w 7w", "5 7", "a.c:7"},
		{"only one of them tests it", "7w", "", "a.c:7"},
		{"the source contradicts the line", "7w?", "7?", "ambiguous"},
	} {
		got := Decide(pair, []Path{pathOf(each.suspect), pathOf(each.witness)})
		if text := got.Condition.Site() + string(got.Reason); text != each.want {
			t.Errorf("%s: got %s, want %s", each.name, text, each.want)
		}
	}
}

func TestASkippedRoundIsOneThatTheWitnessDidNotSkip(t *testing.T) {
	q := pair
	q.WholeLoop = stat.Frame{File: "a.c", Line: 5}
	for _, each := range []struct{ suspect, witness, want string }{
		{"5 7 5 7w 5 7 5w!", "5 7 5 7 5 7", "a.c:7"},
		{"5 6w 5 6 7w 5w!", "5 6w 5 6 7", "a.c:7"},
		{"5 7w 5 7 5w!", "5 7w 5 7 5 7", "no-branch"},
		{"5 7 5w! 12w", "5 7 5 7", "no-branch"},
	} {
		path := pathOf(each.suspect)
		path.Conditions[0].First, path.Conditions[0].Last = 5, 9
		if got := Decide(q, []Path{path, pathOf(each.witness)}); got.Condition.Site()+string(got.Reason) != each.want {
			t.Errorf("%s: got %+v, want %s", each.suspect, got, each.want)
		}
	}
}

func TestFurtherRanksAddSidesAndValues(t *testing.T) {
	q := pair
	q.Others = []Leg{{Rank: 1, To: 2}, {Rank: 3, To: 2}, {Rank: 4, To: 2}}
	got := Decide(q, []Path{pathOf("7w"), pathOf("7"), pathOf("5 7"), pathOf("7w"), {Reason: Untraceable}})
	if text := fmt.Sprint(got.Sides[0].Ranks, got.Sides[1].Ranks); text != "2-3 0-1" {
		t.Errorf("the sides are %s", text)
	}
	if len(got.Variables) != 1 || got.Variables[0].Text() != "0 [0,2-3]  1 [1]" {
		t.Errorf("the variables are %+v", got.Variables)
	}
}

func TestEarlierValuesStayApart(t *testing.T) {
	q := pair
	q.Witness.Rank = q.Suspect.Rank
	got := Decide(q, []Path{pathOf("5 7w"), pathOf("7")})
	if len(got.Variables) != 1 || len(got.Earlier) != 1 || got.Variables[0].Text() != "1 [2]" || got.Earlier[0].Text() != "0 [2]" {
		t.Errorf("got %+v, and earlier %+v", got.Variables, got.Earlier)
	}
}

func TestGuardsFromOthersAreBounded(t *testing.T) {
	guards := Guards{}
	if err := guards.Add([]byte(`{"1": [`)); err == nil {
		t.Error("a cut piece is taken")
	}
	if err := guards.Add(Guards{1: make([]Guard, MostGuards+1), 2: nil}.Encode()); err != nil || len(guards) != 1 {
		t.Errorf("got %v, %v", guards, err)
	}
}
