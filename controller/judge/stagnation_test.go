package judge

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/session"
)

type timedLine struct {
	at   time.Time
	text string
}

func (w *world) printed(from, to time.Time) (lines []session.Line) {
	for _, line := range w.lines {
		if !line.at.Before(from) && !line.at.After(to) {
			lines = append(lines, session.Line{Text: line.text})
		}
	}
	return lines
}

// says prints a line at each tick. Any %d in it counts the lines.
func says(format string) func(*world) {
	return func(w *world) {
		w.Output++
		w.lines = append(w.lines, timedLine{w.Now, strings.ReplaceAll(format, "%d", fmt.Sprint(w.Output))})
	}
}

func stagnates(w *world) { w.stagnates = true }
func oneWaits(w *world)  { w.ranks[1].Phase = protocol.InMPI }

// loopsFrom has both ranks in a loop that began that long after the start.
func loopsFrom(began time.Duration, notANumber bool) func(*world) {
	return func(w *world) {
		communicates(w)
		w.status.Loops = protocol.Loops{Ranks: 2, Began: began, Lasted: w.Now.Sub(w.Started) - began, NotANumber: notANumber}
	}
}

func TestLooksAtJobsThatOnlyLookAlive(t *testing.T) {
	const s, minute = time.Second, time.Minute
	start, steps := stretch{5 * s, communicates}, stretch{5 * s, both(communicates, says("step %d"))}
	dots := both(waits, says("."))
	stuck, retries := both(dots, stagnates), both(loopsFrom(5*s, false), stagnates)
	for name, c := range map[string]struct {
		rules Rules
		story []stretch
		looks []time.Duration
	}{
		"only output moves":            {Rules{}, []stretch{start, {10 * minute, stuck}}, []time.Duration{15 * s}},
		"with a short timeout":         {Rules{Timeout: s}, []stretch{start, {minute, stuck}}, []time.Duration{10 * s}},
		"with a long timeout":          {Rules{Timeout: time.Hour}, []stretch{start, {minute, stuck}}, []time.Duration{15 * s}},
		"looks that find nothing":      {Rules{}, []stretch{start, {3 * minute, dots}}, []time.Duration{15 * s, 25 * s, 45 * s, 65 * s, 125 * s}},
		"a pause that has been before": {Rules{}, []stretch{start, {20 * s, stuck}, start, {minute, stuck}}, []time.Duration{15 * s}},
		"a far longer one":             {Rules{}, []stretch{start, {20 * s, stuck}, start, {2 * minute, stuck}}, []time.Duration{15 * s, 110 * s}},
		"all compute and print":        {Rules{}, []stretch{start, {10 * minute, says("%d")}}, nil},
		"one computes and prints":      {Rules{}, []stretch{start, {90 * s, both(oneWaits, says("%d"))}}, []time.Duration{65 * s}},
		"a slow reader":                {Rules{}, []stretch{start, {minute, both(stuck, func(w *world) { w.OutputBlocked = true })}}, nil},

		"a long main loop":           {Rules{}, []stretch{{10 * minute, both(communicates, waits)}}, nil},
		"an endless loop":            {Rules{Timeout: s}, []stretch{steps, {10 * minute, retries}}, []time.Duration{15 * s}},
		"one that counts its rounds": {Rules{}, []stretch{steps, {minute, both(retries, says("retry %d"))}}, []time.Duration{15 * s}},
		"steps that go on":           {Rules{}, []stretch{steps, {minute, both(retries, says("step %d"))}}, nil},
		"steps that go on with NaN":  {Rules{}, []stretch{steps, {minute, both(both(loopsFrom(5*s, true), stagnates), says("step %d"))}}, []time.Duration{15 * s}},
		"a second endless loop":      {Rules{}, []stretch{start, {20 * s, retries}, start, {minute, both(loopsFrom(30*s, false), stagnates)}}, []time.Duration{15 * s, 40 * s}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := play(c.rules, c.story)
			if len(got) != len(c.looks) {
				t.Fatalf("got %v, want looks at %v", got, c.looks)
			}
			for i, at := range c.looks {
				if got[i].action != Look || (got[i].at-at).Abs() > s {
					t.Errorf("got %v, want a look at %s", got[i], at)
				}
			}
		})
	}
}

func TestEvidenceThatALookNeeds(t *testing.T) {
	for line, late := range map[string]diagnosis.Evidence{"waiting for the lock": diagnosis.AnyWait, "row %d": diagnosis.Standstill} {
		start := time.Unix(1000, 0)
		j := New(Rules{}, start)
		w := world{Facts: Facts{Now: start, Ranks: &ranks.Table{}, HeardAt: start}}
		var needed []diagnosis.Evidence
		for w.Now.Sub(start) < 70*time.Second {
			w.advance(both(func(w *world) { w.ranks[0].Phase, w.ranks[1].Phase = protocol.Polling, protocol.Polling }, says(line)))
			j.Observe(w.Facts)
			if decision := j.Decide(w.Facts); decision.Action == Look {
				needed = append(needed, decision.Suspicion.Evidence)
			}
		}
		if len(needed) < 2 || needed[0] != diagnosis.ClearStandstill || needed[len(needed)-1] != late {
			t.Errorf("with %q the looks need %v", line, needed)
		}
	}
}

func TestCountersInTheOutput(t *testing.T) {
	linesOf := func(text string) (lines []session.Line) {
		for line := range strings.SplitSeq(text, "|") {
			lines = append(lines, session.Line{Text: line})
		}
		return lines
	}
	for _, c := range []struct {
		before, lately string
		want           bool
	}{
		{"   0  3.0  -6.77|  50  1.68  -4.8", "  9000  1.6  -4.7|  9050  1.7  -4.75", true},
		{"rank 0 step 1|rank 1 step 1|rank 0 step 2", "rank 1 step 80", true},
		{"step 1 try 0|step 2 try 0", "step 2 try 80|step 2 try 81", false},
		{"it 1|it 2|it 1|it 2|it 1|it 2", "it 500|it 501", false},
		{"12:00:01 solving|12:00:02 solving", "12:00:11 solving|12:00:12 solving", false},
		{"step 1|step 2", "retry 80|retry 81", false},
	} {
		if got := countsOn(linesOf(c.before), linesOf(c.lately)); got != c.want {
			t.Errorf("%q and then %q: got %t", c.before, c.lately, got)
		}
	}
}
