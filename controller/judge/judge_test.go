package judge

import (
	"strings"
	"testing"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/internal/rankset"
)

const tick = 100 * time.Millisecond

// world is a job of two ranks as the judge is told of it. Its time is made up.
type world struct {
	Facts
	status protocol.Status
	ranks  [2]protocol.Rank
	proof  Proof // what a search would find
	silent bool  // the agents do not answer
	unseen bool
	// stagnates is true if a look would bear out its suspicion. lines has all output so far.
	stagnates bool
	lines     []timedLine
}

// stretch is a time in which the job behaves alike. each is called at every tick of it.
type stretch struct {
	lasts time.Duration
	each  func(w *world)
}

func communicates(w *world) {
	w.status.Progress++
	w.ranks[0].Activity++
	w.ranks[1].Activity++
}

func computes(*world)  {}
func prints(w *world)  { w.Output++ }
func waits(w *world)   { w.ranks[0].Phase, w.ranks[1].Phase = protocol.InMPI, protocol.InMPI }
func cutOff(w *world)  { w.silent = true }
func stopped(w *world) { w.status.Suspended = rankset.Of(1) }

func finds(proof Proof) func(*world) { return func(w *world) { waits(w); w.proof = proof } }

func both(first, second func(*world)) func(*world) { return func(w *world) { first(w); second(w) } }

func replays(w *world) { w.ranks[0].RecordLeft = true }

var deadlocks = finds(Proof{Knot: true, Deadlocked: true})

// outcome is a decision other than Wait and Prove, or a notice, with its time to the second.
type outcome struct {
	at     time.Duration
	action Action
	words  string
}

// play tells a judge the story. It ends at a Stall, as a replay does.
func play(rules Rules, story []stretch) (outcomes []outcome, searches int) {
	start := time.Unix(1000, 0)
	j := New(rules, start)
	w := world{Facts: Facts{Now: start, Started: start, Ranks: &ranks.Table{}, HeardAt: start}}
	for _, s := range story {
		for end := w.Now.Add(s.lasts); w.Now.Before(end); {
			w.advance(s.each)
			at := w.Now.Sub(start).Round(time.Second)
			if notice := j.Observe(w.Facts); notice != "" {
				outcomes = append(outcomes, outcome{at, Wait, notice})
			}
			decision := j.Decide(w.Facts)
			if decision.Action == Prove {
				searches++
				decision = j.Proved(w.proof, w.Now)
			}
			if decision.Action == Look && w.stagnates {
				j.Confirm(decision.Suspicion)
			}
			if decision.Action != Wait {
				outcomes = append(outcomes, outcome{at, decision.Action, decision.Cause})
			}
			if decision.Action == Stall {
				return outcomes, searches
			}
		}
	}
	return outcomes, searches
}

// advance keeps the counters, and resets all else to a job that computes.
func (w *world) advance(behave func(*world)) {
	*w = world{
		Facts:  Facts{Now: w.Now.Add(tick), Started: w.Started, Ranks: w.Ranks, Recorded: true, HeardAt: w.HeardAt, Interval: tick, Output: w.Output},
		lines:  w.lines,
		status: protocol.Status{Job: 1, Size: 2, Open: true, Active: true, Progress: w.status.Progress, Writes: w.status.Writes},
		ranks:  [2]protocol.Rank{{Phase: protocol.Computing, Activity: w.ranks[0].Activity}, {Phase: protocol.Computing, Activity: w.ranks[1].Activity}},
	}
	w.RanksUnseen = func() bool { return w.unseen }
	w.Printed = w.printed
	behave(w)
	if w.silent {
		return
	}
	for number, rank := range w.ranks {
		w.status.Groups = append(w.status.Groups, protocol.Group{Ranks: rankset.Of(number), Status: rank})
	}
	w.HeardAt = w.Now
	w.Ranks.Update(w.status, w.Now)
}

func TestDecisions(t *testing.T) {
	const s, minute = time.Second, time.Minute
	timeout := Rules{Timeout: 10 * s}
	for name, c := range map[string]struct {
		rules Rules
		story []stretch
		want  []outcome
	}{
		"a busy job":                       {timeout, []stretch{{minute, communicates}}, nil},
		"a job that prints":                {timeout, []stretch{{minute, prints}}, nil},
		"a timeout":                        {timeout, []stretch{{5 * s, communicates}, {minute, computes}}, []outcome{{15 * s, Hang, "for 10s"}}},
		"a hang that passes":               {timeout, []stretch{{15 * s, computes}, {s, communicates}}, []outcome{{10 * s, Hang, ""}, {15 * s, Recover, ""}}},
		"no writes":                        {Rules{IOTimeout: 10 * s}, []stretch{{minute, both(communicates, prints)}}, []outcome{{10 * s, Hang, "written nothing"}}},
		"output as writes":                 {Rules{IOTimeout: 10 * s, OutputIsWriting: true}, []stretch{{minute, prints}}, nil},
		"a long silence without a timeout": {Rules{}, []stretch{{5 * s, communicates}, {5 * minute, computes}}, []outcome{{15 * s, Warn, "runs on"}}},
		"a slow start":                     {timeout, []stretch{{minute, func(w *world) { w.status.Active = false }}}, []outcome{{30 * s, Hang, "for 30s"}}},
		"a queue":                          {timeout, []stretch{{minute, func(w *world) { w.Excused = true }}}, nil},
		"a slow reader":                    {timeout, []stretch{{minute, func(w *world) { w.OutputBlocked = true }}}, nil},
		"a busy agent":                     {timeout, []stretch{{minute, func(w *world) { w.status.Busy = true }}}, nil},
		"unseen ranks":                     {timeout, []stretch{{minute, func(w *world) { w.unseen = true }}}, []outcome{{10 * s, Warn, "not watched"}}},
		"no agents":                        {timeout, []stretch{{minute, func(w *world) { w.Recorded, w.silent = false, true }}}, []outcome{{10 * s, Hang, ""}}},

		"a cut link, and twice its time to recover": {timeout, []stretch{{s, communicates}, {20 * s, cutOff}, {minute, computes}}, []outcome{{71 * s, Hang, ""}}},
		"a hang outlasts silent agents":             {timeout, []stretch{{15 * s, computes}, {minute, cutOff}}, []outcome{{10 * s, Hang, ""}}},
		"a suspension holds the countdown": {timeout, []stretch{{4 * s, computes}, {minute, stopped}, {minute, computes}},
			[]outcome{{9 * s, Wait, "suspended rank 1"}, {70 * s, Hang, ""}}},
		"a suspended launcher": {timeout, []stretch{{minute, func(w *world) { w.ProcessSuspended = true }}}, []outcome{{5 * s, Wait, "suspended the job"}}},
		"unhang did not run":   {timeout, []stretch{{4 * s, computes}, {tick, func(w *world) { w.Now = w.Now.Add(minute) }}, {5 * s, computes}}, nil},

		"a deadlock":               {Rules{}, []stretch{{s, communicates}, {30 * s, deadlocks}}, []outcome{{3 * s, Hang, "deadlocked"}}},
		"a deadlock that passes":   {Rules{}, []stretch{{5 * s, deadlocks}, {5 * s, communicates}}, []outcome{{2 * s, Hang, ""}, {5 * s, Recover, ""}}},
		"a knot without evidence":  {Rules{}, []stretch{{30 * s, finds(Proof{Knot: true})}}, nil},
		"a knot without stacks":    {Rules{}, []stretch{{30 * s, finds(Proof{Knot: true, NoStacks: true})}}, []outcome{{4 * s, Warn, "stacks"}}},
		"a deadlock after a doubt": {Rules{}, []stretch{{30 * s, finds(Proof{Knot: true})}, {5 * s, deadlocks}}, []outcome{{32 * s, Hang, ""}}},
		"no proof while suspended": {Rules{}, []stretch{{4 * s, both(deadlocks, stopped)}, {s, deadlocks}}, []outcome{{4 * s, Hang, ""}}},
		"no proof at a stop":       {timeout, []stretch{{minute, both(deadlocks, func(w *world) { w.ranks[0].Phase = protocol.Stopped })}}, nil},

		"a stalled replay": {timeout, []stretch{{minute, both(deadlocks, replays)}}, []outcome{{3 * s, Stall, ""}}},
		"a replay of a slow stretch": {timeout, []stretch{{minute, both(both(waits, replays), func(w *world) { w.status.Gap = 2 * s })}},
			[]outcome{{23 * s, Stall, ""}}},
		"a replay that holds receives back": {timeout, []stretch{{minute, both(both(waits, replays), func(w *world) { w.ranks[1].Held = true })}},
			[]outcome{{3 * s, Unhold, "run free"}, {6 * s, Stall, ""}}},
		"a replay that computes": {Rules{}, []stretch{{5 * minute, replays}}, []outcome{{minute, Warn, "before the end of its record"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := play(c.rules, c.story)
			if len(got) != len(c.want) {
				t.Fatalf("got %v, want %v", got, c.want)
			}
			for i, want := range c.want {
				if got[i].at != want.at || got[i].action != want.action || !strings.Contains(got[i].words, want.words) {
					t.Errorf("got %v, want %v", got[i], want)
				}
			}
		})
	}
}

func TestSearchesCostLittle(t *testing.T) {
	for name, c := range map[string]struct {
		behave func(*world)
		most   int
	}{
		"a job that computes": {computes, 0},
		"a job that waits":    {waits, 120},
		"a large job":         {finds(Proof{Cost: time.Second}), 6},
		"a lasting doubt":     {finds(Proof{Knot: true}), 32},
	} {
		if _, searches := play(Rules{Timeout: time.Hour}, []stretch{{time.Minute, c.behave}}); searches > c.most {
			t.Errorf("%s is searched %d times in a minute", name, searches)
		}
	}
}

func TestHoldPutsOffTheEndUntilTheLastVisitorLeaves(t *testing.T) {
	var h Hold
	if !h.MayEnd() {
		t.Error("a job that nobody awaits is held")
	}
	h.Await()
	if h.MayEnd() {
		t.Error("an awaited job is not held")
	}
	h.Join()
	h.Join()
	if first, second := h.Leave(), h.Leave(); first || !second {
		t.Errorf("the end is due after the first visitor: %t, after the second: %t", first, second)
	}
	h.Join()
	if h.Leave() {
		t.Error("the end is due twice")
	}
}
