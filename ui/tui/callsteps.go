package tui

import (
	"cmp"
	"slices"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/ui/tui/draw"
)

func (m *model) stepCalls(arguments string) error {
	step, err := m.parseStep(arguments)
	if err != nil {
		return err
	}
	return m.schedule(stepping.StepCalls(step.ranks, step.count))
}

func (m *model) stepCollectives(arguments string) error {
	step, err := m.parseStep(arguments)
	if err != nil {
		return err
	}
	return m.schedule(stepping.StepCollectives(step.ranks, step.count))
}

func (m *model) untilCall(place string) error {
	rank, stop, err := stepping.ParseCall(place)
	if err = cmp.Or(err, m.checkRank(rank)); err != nil {
		return err
	}
	return m.runToCalls(protocol.CallPosition{rank: stop}, rank)
}

// runToCalls also takes a job that is still being recorded, if the user lets it end.
func (m *model) runToCalls(calls protocol.CallPosition, rank int) error {
	plan := stepping.ToCalls(calls, rank)
	s := &m.scene
	if !s.Running() || s.Replay || s.Record == nil || s.Record.Job == nil {
		return m.schedule(plan)
	}
	job, run := s.Record.Job, m.run
	m.background(func() change {
		move, err := stepping.Alone(job, plan)
		return func() {
			if m.complain(err); err == nil && m.run == run {
				m.unlessAlive("Replay up to there?", "end it and replay", func() { m.rerunToCalls(move.Calls, rank) })
			}
		}
	})
	return nil
}

func (m *model) goToCall(place string) error {
	rank, stop, err := stepping.ParseCall(place)
	if err = cmp.Or(err, m.checkRank(rank)); err != nil {
		return err
	}
	m.scene.Point(rank, 0)
	m.scene.CallCursor = stop.Number
	m.showStepPanes(true)
	m.focusNamed("calls")
	return nil
}

// showStepPanes brings the panes for calls to the front of the Replay screen, or those for receives.
func (m *model) showStepPanes(byCalls bool) {
	for _, tabs := range [][2]string{{"Calls", "Order"}, {"Collective", "Receive"}} {
		if byCalls {
			slices.Reverse(tabs[:])
		}
		m.swapTab(replayScreen, tabs[0], tabs[1])
	}
}

// noticeStopsAtCalls is for a replay that has stopped at calls unasked, because it has no receive to come to.
func (m *model) noticeStopsAtCalls() {
	isStopped := func(rank protocol.Rank) bool { return rank.Phase == protocol.Stopped }
	hasReceiveStop := func(rank protocol.Rank) bool { return rank.StopAt > 0 }
	ranks := m.scene.Ranks
	if !m.steps.ByCalls && slices.ContainsFunc(ranks, isStopped) && !slices.ContainsFunc(ranks, hasReceiveStop) {
		m.steps.ByCalls = true
		m.showStepPanes(true)
	}
}

// whereAmongCalls is the status line of a replay that is stepped by calls.
func whereAmongCalls(number int, rank *protocol.Rank) draw.Line {
	name := protocol.CallStop{Number: rank.At.Number}.Name(number)
	switch {
	case rank.Phase != protocol.Stopped:
		return draw.Text(draw.Accent, "Stopped.").Addf(draw.Faint, " Rank %d is not held (%s); i takes it to its next call.", number, rank.Phase)
	case rank.At.Before:
		return draw.Textf(draw.Accent, "Stopped before %s.", name).Addf(draw.Faint, " Rank %d has yet to make that call; i lets it.", number)
	}
	return draw.Textf(draw.Accent, "Stopped at %s.", name).Addf(draw.Faint, " Rank %d's call is complete, and has not returned.", number)
}
