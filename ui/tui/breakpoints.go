package tui

import (
	"fmt"
	"slices"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/ui/tui/draw"
)

// breakChecks is about the breakpoints that are being looked up in the record. They are taken in the order in which they were typed.
type breakChecks struct {
	waiting []stepping.Breakpoint // the first is under way
	// thenResume is set by a `continue` that was typed ahead. It would miss them, so it waits too.
	thenResume bool
}

func (m *model) toggleBreakpoint(conditions string) error {
	if conditions == "" {
		rank, n, err := m.cursor()
		if err != nil {
			return err
		}
		conditions = fmt.Sprintf("%d:%d", rank, n)
	}
	breakpoint, err := stepping.ParseBreakpoint(conditions)
	if err != nil {
		return err
	}
	if len(m.breaks.waiting) == 0 && m.removeBreakpoint(breakpoint) {
		return nil
	}
	m.breaks.waiting = append(m.breaks.waiting, breakpoint)
	if len(m.breaks.waiting) == 1 {
		m.checkBreakpoint()
	}
	return nil
}

// removeBreakpoint reports whether it was set.
func (m *model) removeBreakpoint(breakpoint stepping.Breakpoint) bool {
	s := &m.scene
	at := slices.IndexFunc(s.Breakpoints, func(other stepping.Breakpoint) bool { return other.String() == breakpoint.String() })
	if at >= 0 {
		s.Breakpoints = slices.Delete(s.Breakpoints, at, at+1)
		m.say("Removed the breakpoint %s.", breakpoint)
	}
	return at >= 0
}

// checkBreakpoint takes the first that waits. Of a job that is still being recorded, only the ranks are known.
func (m *model) checkBreakpoint() {
	s, breakpoint, path := &m.scene, m.breaks.waiting[0], m.sessionPath()
	isUnfinished := s.Running() && !s.Replay && s.Live.Stage != protocol.Hung
	if s.Record == nil || s.Record.Job == nil || isUnfinished {
		var err error
		if size := s.RankCount(); size > 0 {
			err = breakpoint.CheckRanks(size)
		}
		m.takeBreakpoint(breakpoint, err)
		return
	}
	job := s.Record.Job
	m.said = draw.Textf(draw.Faint, "Looking for %s in the record…", breakpoint)
	m.background(func() change {
		checked, err := breakpoint.Checked(job)
		return func() {
			if m.sessionPath() != path {
				m.breaks = breakChecks{}
				return
			}
			m.takeBreakpoint(checked, err)
		}
	})
}

func (m *model) takeBreakpoint(breakpoint stepping.Breakpoint, refusal error) {
	switch {
	case refusal != nil:
		m.complain(fmt.Errorf("that breakpoint can never fire: %w", refusal))
		m.breaks = breakChecks{} // what was typed ahead would hide the cause
		return
	case !m.removeBreakpoint(breakpoint):
		m.scene.Breakpoints = append(m.scene.Breakpoints, breakpoint)
		m.say("Set the breakpoint %s; c runs to it.", breakpoint)
	}
	m.breaks.waiting = m.breaks.waiting[1:]
	if len(m.breaks.waiting) > 0 {
		m.checkBreakpoint()
	} else if m.breaks.thenResume {
		m.breaks.thenResume = false
		m.said = nil
		m.complain(m.resume(""))
	}
}

func (m *model) resume(string) error {
	if len(m.breaks.waiting) > 0 {
		m.breaks.thenResume = true
		return nil
	}
	return m.schedule(stepping.ToBreakpoint(slices.Clone(m.scene.Breakpoints)))
}
