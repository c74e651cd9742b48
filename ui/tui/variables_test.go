package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/mpitest"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// withVariables gives the moment of a generatedFarm some.
func withVariables(moment session.Moment, suffix string) *session.Moment {
	samples := slices.Clone(moment.Samples[0])
	for rank := range samples {
		thread := samples[rank].Threads[0]
		thread.Variables = []stat.FrameVariables{
			{Frame: 0, Variables: []stat.Variable{{Name: "argc", Type: "int", Value: "1"}}},
			{Frame: 1, Variables: []stat.Variable{
				{Name: "rank", Type: "int", Value: fmt.Sprint(rank)},
				{Name: "size" + suffix, Type: "int" + suffix, Value: "optimised away" + suffix, Missing: true},
				{Name: "task", Type: "double", Value: []string{"0.5", "0.5", "NaN", "0.5"}[rank%4], NaN: rank%4 == 2},
			}},
		}
		samples[rank].Threads = []stat.Stack{thread}
	}
	moment.Variables = variables.Of(samples)
	return &moment
}

func TestVariablesFollowTheTreesCursor(t *testing.T) {
	d := drive(t, generatedFarm(t, 4, 3, ""), 140, 40)
	d.press("", "by an earlier release")
	d = d.withFindings("")
	d.press("", "exchange at farm.c:8 [0], farm.c:13 [1-3]", "0.5 [0-1,3]  NaN [2]")
	d.press("k", "main at farm.c:18 [0-3]", "argc  1 [0-3]")
	d.press(":print task tusk\r", "as stored", "NaN [2]", "there is no variable tusk")
	d.press(":filter 0-1\r", "task  0.5 [0-1]")
	if d.press("\x7f"); strings.Contains(d.text(), "task  0.5") {
		t.Errorf("what was printed stays:\n%s", d.text())
	}
}

func TestAStopIsReadOnceAndOnlyForAPaneInView(t *testing.T) {
	d := drive(t, generatedFarm(t, 4, 3, ""), 140, 40).withFindings("").stopped(4, "")
	reads, table := 0, d.scene.Diagnosis.Moment.Variables
	d.scene.ReadVariables = func(protocol.Reading) variables.Table {
		reads++
		return table
	}
	if d.press("3jk"); reads != 0 {
		t.Errorf("a hidden pane has read %d times", reads)
	}
	if d.press("vjk][", "frames of rank 0", "NaN [2]", "argc"); reads != 1 {
		t.Errorf("one stop was read %d times", reads)
	}
}

func TestVariablesFollowSteps(t *testing.T) {
	t.Parallel()
	u := mpitest.NewUser(t)
	term := inTerminal(u, "run", "--", mpitest.OpenMPI.Launch(2, mpitest.OpenMPI.Build(t, "testdata/counting.c", "-O0")))
	term.press("", "[2 Hang]")
	term.press(":print squares[33]\r", "1089 [0]  1090 [1]")
	term.press(":print 3x\r", "is not a variable")
	term.press("r", "[3 Replay]", "replay · stopped")
	term.press(":filter 0\rv", "100 [0]", "700 [0]")
	term.press("s", "101 [0]", "707 [0]")
	term.press(":print turn\r", "read from the job")
	term.press("s", "turn  102 [0]", "714 [0]")
	term.press("i", "turn  103 [0]")
	term.press(":next\r", "main at counting.c:11")
	term.press(":next\r", "turn  104 [0]")
	term.press(":save all.unhang\r", "includes the values")
	term.press(":save --no-values none.unhang\r", "none.unhang; it has no values")
	term.press("w", "Overwrite the file?")
	term.press("y", "none.unhang; it has no values")
	term.Type("\x03")
	term.exits(0)
	u.Unhang("vars", "none.unhang").Says("saved without values")
}

func TestNamesAreSplitOutsideBrackets(t *testing.T) {
	if names := splitNames(" iter, a(3, 2)  p->x b[1 "); !slices.Equal(names, []string{"iter", "a(3, 2)", "p->x", "b[1"}) {
		t.Errorf("got %q", names)
	}
}
