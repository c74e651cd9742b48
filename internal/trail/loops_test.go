package trail

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// follow has rank 0 make one call each 10 ms. Each letter is a line, and its capital the compiler's copy of that.
func follow(calls string, perFold int) *Recorder {
	recorder := NewRecorder(1, func(journal.CommID) *journal.Comm { return nil })
	tracker := journal.NewTracker(journal.State{}, func(journal.CommID) *journal.Comm { return nil })
	tracker.Join(0)
	block := &journal.Block{}
	folded := 0
	for i, site := range calls {
		shape := journal.Shape{Call: mpi.Named("Wait"), Flags: journal.Returns, Site: journal.SiteID(site)}
		if !slices.Contains(block.Shapes, shape) {
			block.Shapes = append(block.Shapes, shape)
		}
		block.Sequence = append(block.Sequence, uint16(slices.Index(block.Shapes, shape)))
		block.Times = append(block.Times, int64(i)*10_000)
		if i+1-folded == perFold || i == len(calls)-1 {
			tracker.Fold(0, block, folded)
			recorder.Follow(0, block, folded, tracker.Tallies())
			folded = i + 1
		}
	}
	return recorder
}

func loopOf(recorder *Recorder) *Loop {
	return recorder.Loops(func(site journal.SiteID) string { return strings.ToLower(string(rune(site))) })[0]
}

func TestEndlessLoopsAreToldFromLongOnes(t *testing.T) {
	times := strings.Repeat
	varied := ""
	for _, rounds := range []int{12, 3, 40, 7} {
		varied += times("ab", rounds) + "x"
	}
	for name, c := range map[string]struct{ calls, want string }{
		"a retry":                         {"i" + times("abx", 5) + times("ab", 500), "ab 500 times, left 5 times for x after at most 1"},
		"after many steps":                {times("abxxy", 5000) + times("ab", 500), "ab 500 times, left 5000 times for x after at most 1"},
		"in a copy of the loop":           {times("abx", 5) + "ab" + times("AB", 499), "ab 500 times, left 5 times for x after at most 1"},
		"with calls of its own":           {times("abx", 900) + "abo" + times("abr", 499), "abr 500 times, left 900 times for x after at most 1"},
		"around an inner loop":            {times(times("s", 30)+"bx", 4) + times(times("s", 30)+"b", 200), "sb 200 times, left 4 times for x after at most 1"},
		"a solver that does not converge": {varied + times("ab", 2000), "ab 2000 times, left 4 times for x after at most 40"},

		"a solver that takes longer":      {varied + times("ab", 900), ""},
		"a pass that is over":             {times("abx", 5) + times("ab", 500) + "x" + times("ab", 500), ""},
		"a main loop":                     {"ijk" + times("ab", 5000), ""},
		"two short runs and a long one":   {times("abx", 2) + times("ab", 5000), ""},
		"a second phase":                  {times("abx", 50) + times("cd", 5000), ""},
		"a call that moves to its copy":   {times("abx", 50) + times("abX", 5000), ""},
		"a call that a settled job drops": {"t" + times("abx", 5) + times(times("ab", 100)+"t", 20), ""},
	} {
		for _, perFold := range []int{1, 7, 150} {
			got := ""
			if loop := loopOf(follow(c.calls, perFold)); loop != nil && loop.SeemsEndless() {
				for _, call := range loop.Calls {
					got += string(rune(call.Site))
				}
				got += fmt.Sprintf(" %d times, left %d times for %c after at most %d", loop.Rounds, loop.Exit.Passes, loop.Exit.Site, loop.Exit.Longest)
			}
			if got != c.want {
				t.Errorf("%s, in folds of %d: got %q, want %q", name, perFold, got, c.want)
			}
		}
	}
}

func BenchmarkFlow(b *testing.B) {
	block := &journal.Block{Shapes: []journal.Shape{{Site: 1}, {Kind: journal.Done}, {Site: 2}}}
	for range 1024 {
		block.Sequence = append(block.Sequence, 0, 1, 2, 1)
	}
	block.Times = make([]int64, len(block.Sequence))
	f := newFlow()
	for b.Loop() {
		f.follow(block, 0, nil)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/2048, "ns/call")
}
