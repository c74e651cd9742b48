package tui

import (
	"fmt"
	"slices"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

// stepsLines returns the command for one kind of step.
func stepsLines(kind stat.StepKind) func(*model, string) error {
	return func(m *model, arguments string) error {
		step, err := m.parseStep(arguments)
		switch {
		case err != nil:
			return err
		case !stat.CanTrace:
			return stat.ErrCannotTrace
		}
		return m.schedule(stepping.StepLines(protocol.StepLines{Ranks: step.ranks, Kind: kind, Count: step.count}))
	}
}

// lineChecker is a run whose agents can look for a line in the ranks' binaries.
type lineChecker interface {
	CheckLine(protocol.LineBreakpoint) protocol.LineCheck
}

// lineCheck returns the work of finding out why a breakpoint could never fire. It can run on any goroutine.
func (m *model) lineCheck(breakpoint *protocol.LineBreakpoint) func() error {
	s := &m.scene
	var job *session.Job
	if s.Record != nil {
		job = s.Record.Job
	}
	checker, canAsk := m.run.(lineChecker)
	size, isRunning := s.RankCount(), s.Running()
	return func() error {
		if err := (stepping.Breakpoint{Ranks: breakpoint.Ranks}).CheckRanks(size); err != nil {
			return err
		}
		var live protocol.LineCheck
		if canAsk && isRunning {
			live = checker.CheckLine(*breakpoint)
		}
		return stepping.CheckLineBreakpoint(job, *breakpoint, live)
	}
}

// removeLineBreakpoint reports whether it was set.
func (m *model) removeLineBreakpoint(breakpoint protocol.LineBreakpoint) bool {
	s := &m.scene
	at := slices.IndexFunc(s.LineBreakpoints, func(other protocol.LineBreakpoint) bool { return other.String() == breakpoint.String() })
	if at >= 0 {
		s.LineBreakpoints = slices.Delete(s.LineBreakpoints, at, at+1)
		m.say("Removed the breakpoint %s.", breakpoint)
	}
	return at >= 0
}

func (m *model) addLineBreakpoint(breakpoint protocol.LineBreakpoint) {
	m.scene.LineBreakpoints = append(m.scene.LineBreakpoints, breakpoint)
	if m.steerable() {
		m.say("Set the breakpoint %s; c runs to it, and r starts again at MPI_Init.", breakpoint)
	} else {
		m.say("Set the breakpoint %s; r starts a replay, and c then runs to it.", breakpoint)
	}
}

// heldForLines keeps a new run at MPI_Init if a breakpoint may lie before its first stops.
func (m *model) heldForLines(next nextRun) nextRun {
	hasTarget := next.until != nil || next.calls != nil || next.flip.Text != ""
	if hasTarget || len(m.scene.LineBreakpoints) == 0 || m.scene.RankCount() == 0 {
		return next
	}
	next.calls = protocol.CallPosition{}
	for rank := range m.scene.RankCount() {
		next.calls[rank] = protocol.CallStop{Number: 1}
	}
	return next
}

// noticeLineHit selects a rank that has come to a breakpoint.
func (m *model) noticeLineHit() {
	if rank, found := m.steps.NewHit(m.scene.Ranks, m.scene.Rank); found {
		m.scene.Point(rank, 0)
		m.said = nil
		m.showLinePanes()
	}
}

// showLinePanes raises Source last, for a narrow screen where the two share a place.
func (m *model) showLinePanes() {
	replay := m.stepTabs.screen
	all := replay.narrow.panes()
	for _, name := range []string{"Variables", "Source"} {
		replay.raise(all[slices.IndexFunc(all, func(pane panes.Pane) bool { return pane.Name() == name })])
	}
}

// lineProgress is the status line while ranks are on their way to lines.
func (m *model) lineProgress() draw.Line {
	ranks := m.scene.Ranks
	cancels := draw.Text(draw.Faint, "; p cancels")
	steps := func(rank protocol.Rank) bool { return rank.StepsLines }
	number := m.scene.Rank
	if number >= len(ranks) || !steps(ranks[number]) {
		number = slices.IndexFunc(ranks, steps)
	}
	switch {
	case number < 0:
		return draw.Join(draw.Textf(draw.Plain, "Running to a breakpoint for %s", panes.Duration(m.scene.Live.Elapsed-m.steps.Began)), cancels)
	case ranks[number].Phase.Waits():
		return draw.Join(draw.Textf(draw.Plain, "Rank %d waits in %s", number, ranks[number].Doing), cancels)
	}
	return draw.Join(draw.Textf(draw.Plain, "Rank %d is on its way to its next line", number), cancels)
}

// whereAmongLines is the status line of a replay at rest, or nil unless the rank was sent to a line.
func whereAmongLines(number int, ranks []protocol.Rank) draw.Line {
	rank := &ranks[number]
	switch {
	case rank.StepsLines && rank.Phase.Waits():
		return draw.Text(draw.Accent, "Stopped.").Addf(draw.Faint, " Rank %d gets to no further line; it waits in %s.", number, rank.Doing)
	case rank.Line == nil:
		return nil
	case rank.Debugged:
		return draw.Text(draw.Accent, "Stopped.").Addf(draw.Faint, " gdb has rank %d.", number)
	}
	site := rank.Line.Frame.Site()
	line := draw.Textf(draw.Accent, "Stopped at %s.", site)
	if rank.Line.Note != "" {
		return line.Addf(draw.Warning, " On rank %d, %s.", number, rank.Line.Note)
	}
	var there []int
	for other := range ranks {
		if ranks[other].Line != nil && ranks[other].Line.Frame.Site() == site {
			there = append(there, other)
		}
	}
	return line.Add(draw.Faint, fmt.Sprintf(" Held there: %s. n goes to the next line, > into a call, < out.", rankset.Of(there...).Phrase()))
}
