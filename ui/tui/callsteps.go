package tui

import (
	"cmp"
	"errors"
	"slices"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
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

// callFinder works out a target in a record, and the rank that it is about. It runs in the background.
type callFinder func(record *panes.Record) (calls protocol.CallPosition, rank int, err error)

func (m *model) untilParting() error {
	record, path, ctx := m.scene.Record, m.sessionPath(), m.ctx
	find := func(record *panes.Record) (protocol.CallPosition, int, error) {
		return stepping.BeforeParting(ctx, record.Session, record.Job)
	}
	switch {
	case m.checkReplayable() != nil:
		return m.checkReplayable()
	case m.scene.Live != nil && !m.scene.Replay:
		m.replayOwnJobTo(find)
	case record == nil || record.Job == nil:
		return errNoCalls
	default:
		m.background(func() change {
			calls, suspect, err := find(record)
			return m.onceFound(path, err, func() { m.complain(m.runToCalls(calls, suspect)) })
		})
	}
	m.said = draw.Text(draw.Faint, "Looking for where the ranks parted…")
	return nil
}

var errNoCalls = errors.New("no MPI call has been recorded")

// onceFound drops what was looked for in a session that the user has left.
func (m *model) onceFound(path string, err error, then func()) change {
	return func() {
		if m.sessionPath() != path || m.busy != "" {
			return
		}
		m.said = nil
		if m.complain(err); err == nil {
			then()
		}
	}
}

// runToCalls goes forward or back, from whatever state.
func (m *model) runToCalls(calls protocol.CallPosition, rank int) error {
	if err := m.checkReplayable(); err != nil {
		return err
	}
	if m.scene.Live == nil || m.scene.Replay {
		return m.schedule(stepping.ToCalls(calls, rank))
	}
	m.replayOwnJobTo(func(*panes.Record) (protocol.CallPosition, int, error) { return calls, rank, nil })
	return nil
}

// replayOwnJobTo is for the job that is being recorded. What the TUI has read of that may be old.
func (m *model) replayOwnJobTo(find callFinder) {
	run, path, job := m.run, m.sessionPath(), m.scene.Live.Job
	m.background(func() change {
		_ = run.Flush() // without the agent, what is on disk must do
		move, err := planIn(path, job, find)
		return m.onceFound(path, err, func() {
			m.unlessAlive("Replay up to there?", "end it and replay", func() { m.rerunToCalls(move.Calls, move.Rank) })
		})
	})
}

func planIn(path string, job int, find callFinder) (stepping.Move, error) {
	record, err := openRecord(path, job)
	if err != nil {
		return stepping.Move{}, err
	}
	defer record.Session.Close()
	if record.Job == nil {
		return stepping.Move{}, errNoCalls
	}
	calls, rank, err := find(record)
	if err != nil {
		return stepping.Move{}, err
	}
	return stepping.Alone(record.Job, stepping.ToCalls(calls, rank))
}

func (m *model) goToCall(place string) error {
	rank, stop, err := stepping.ParseCall(place)
	if err = cmp.Or(err, m.checkRank(rank)); err != nil {
		return err
	}
	m.scene.Point(rank, 0)
	m.scene.CallCursor = stop.Number
	m.focusNamed("calls")
	return nil
}

// stepTabs is the two lists that share a place on the Replay screen.
type stepTabs struct {
	screen *screen
	order  *panes.Order
	calls  *panes.Calls
}

// showStepPanes brings the list of calls to the front, or that of receives. The Replay screen need not be the current one.
func (m *model) showStepPanes(byCalls bool) {
	s := m.stepTabs.screen
	var shown, hidden panes.Pane = m.stepTabs.order, m.stepTabs.calls
	if byCalls {
		shown, hidden = hidden, shown
	}
	s.raise(shown)
	s.pointer = shown.(panes.Pointer)
	if s.focus == hidden {
		s.focus = shown
	}
}

// noticeStopsAtCalls is for a replay that has stopped at calls unasked, because it has no receive to come to.
func (m *model) noticeStopsAtCalls() {
	isStopped := func(rank protocol.Rank) bool { return rank.Phase == protocol.Stopped && rank.Line == nil }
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
