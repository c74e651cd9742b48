package stepping

import (
	"errors"
	"testing"

	"unhang/controller/protocol"
	"unhang/internal/history"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
)

func TestStepWaitsUntilTheOneBeforeHasArrived(t *testing.T) {
	for name, c := range map[string]struct {
		live   *protocol.Snapshot
		atRest bool
	}{
		"no replay yet":            {nil, true},
		"command not yet handled":  {&protocol.Snapshot{Stage: protocol.Paused}, false},
		"on its way":               {&protocol.Snapshot{Stage: protocol.Running, Handled: 1}, false},
		"arrived":                  {&protocol.Snapshot{Stage: protocol.Paused, Handled: 1}, true},
		"ended before the command": {&protocol.Snapshot{Stage: protocol.Ended}, true},
	} {
		q := NewQueue(nil)
		q.Sent()
		if err := q.Add(nil, c.live); err != nil {
			t.Fatal(err)
		}
		if due := q.Next(nil, c.live, nil) != nil; due != c.atRest {
			t.Errorf("%s: due is %v", name, due)
		}
	}
}

func TestOnlyAStepForwardKeepsTheStepsBehindIt(t *testing.T) {
	paused := &protocol.Snapshot{Stage: protocol.Paused}
	target := protocol.Position{1: 5}
	for name, c := range map[string]struct {
		planned       Planned
		command, kept bool
	}{
		"forward":  {Planned{Move: Move{Target: target}}, true, true},
		"back":     {Planned{Move: Move{Target: target, Rerun: true}}, false, false},
		"continue": {Planned{Move: Move{Free: true}}, true, false},
		"failed":   {Planned{err: errors.New("no such receive")}, false, false},
	} {
		q := NewQueue(nil)
		if err := q.Add(nil, paused); err != nil {
			t.Fatal(err)
		}
		command, err := q.Take(c.planned, paused)
		if (command != nil) != c.command || !errors.Is(err, c.planned.err) {
			t.Errorf("%s: got %v, %v", name, command, err)
		}
		if kept := q.Next(nil, paused, nil) != nil; kept != c.kept {
			t.Errorf("%s: kept is %v", name, kept)
		}
	}
}

func TestFreeReplayTakesStepsOnlyAfterAPause(t *testing.T) {
	running := &protocol.Snapshot{Stage: protocol.Running}
	q := NewQueue(nil)
	if _, err := q.Take(Planned{Move: Move{Free: true}}, running); err != nil {
		t.Fatal(err)
	}
	if q.Add(nil, running) == nil {
		t.Error("a step is queued in a replay that will never stop")
	}
	if err := errors.Join(q.Pause(running), q.Add(nil, running)); err != nil {
		t.Error(err)
	}
}

func TestPauseEndsTheSearchForAStep(t *testing.T) {
	paused := &protocol.Snapshot{Stage: protocol.Paused}
	q := NewQueue(nil)
	if err := q.Add(StepJob(1), paused); err != nil {
		t.Fatal(err)
	}
	work := q.Next(relayJob(t), paused, nil)
	if err := q.Pause(paused); err != nil {
		t.Fatal(err)
	}
	if command, err := q.Take(work(), paused); command != nil || !errors.Is(err, errCancelled) {
		t.Errorf("got %v, %v", command, err)
	}
}

func TestOnlyASearchBeyondOneWindowHasProgress(t *testing.T) {
	paused := &protocol.Snapshot{Stage: protocol.Paused}
	job := sessiontest.RandomJob{Ranks: 2, Steps: 200}.Open(t).Jobs[0]
	store.JobOf(job).ForceLimits(history.Limits{Size: 50})
	for site, isLong := range map[string]bool{"exchange": false, "nowhere": true} {
		q := NewQueue(nil)
		if err := q.Add(ToBreakpoint([]Breakpoint{{Site: site}}), paused); err != nil {
			t.Fatal(err)
		}
		q.Next(job, paused, nil)()
		if part, underWay := q.Searched(); underWay != isLong || isLong && part != 1 {
			t.Errorf("the search for %s has got to %v, %v", site, part, underWay)
		}
	}
}
