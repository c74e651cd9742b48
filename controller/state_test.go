package controller

import (
	"testing"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/session"
)

func TestStageAndEndingFollowFromWhatHasHappened(t *testing.T) {
	left := &session.Divergence{}
	for _, c := range []struct {
		state   state
		anyJob  bool
		mode    stepping.Mode
		stage   protocol.Stage
		outcome session.Outcome
		status  int
		sampled bool
	}{
		{state{}, false, stepping.Runs, protocol.Starting, session.Interrupted, 130, true},
		{state{queued: true}, false, stepping.Runs, protocol.Queued, session.Interrupted, 130, false},
		{state{queued: true}, true, stepping.Runs, protocol.Running, session.Interrupted, 130, true},
		{state{}, false, stepping.Steps, protocol.Stepping, session.Stopped, 0, true},
		{state{}, true, stepping.Paused, protocol.Paused, session.Stopped, 0, true},
		{state{hung: true}, true, stepping.Runs, protocol.Hung, session.Hung, 124, false},
		{state{hung: true, divergence: left}, true, stepping.Paused, protocol.Diverged, session.Stopped, 123, false},
		{state{hung: true, closing: &closing{}}, true, stepping.Runs, protocol.Ending, session.Hung, 124, false},
	} {
		stage := c.state.stage(c.anyJob, c.mode)
		end := c.state.endingAt(stage, "")
		if stage != c.stage || end.outcome != c.outcome || end.status != c.status || end.needsSample != c.sampled {
			t.Errorf("%+v is %s, and ends as %+v", c, stage, end)
		}
	}
}
