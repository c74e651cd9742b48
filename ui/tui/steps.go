package tui

import (
	"errors"
	"maps"
	"time"

	"unhang/controller"
	"unhang/controller/agent"
	"unhang/controller/stepping"
	"unhang/session"
	"unhang/ui/tui/draw"
	"unhang/ui/tui/panes"
)

// stepState is the TUI's side of steering a replay.
type stepState struct {
	sent     int // commands, to compare with Snapshot.Handled
	planning bool
	queued   []plan // asked for while the replay was on its way
	free     bool   // it runs without stops
	// from and target are those of the step under way.
	from, target controller.Position
	began        time.Duration // in the run's time
	// visited has each rank's latest receive that the user was taken to.
	visited controller.Position
}

func (s *stepState) visit(position controller.Position) {
	if s.visited == nil {
		s.visited = controller.Position{}
	}
	maps.Copy(s.visited, position)
}

func seenOf(ranks []agent.Rank, visited controller.Position) controller.Position {
	seen := stepping.Current(ranks)
	for rank, n := range seen {
		if ranks[rank].Phase == agent.Stopped && visited[rank] < n {
			seen[rank]--
		}
	}
	return seen
}

// move is where a step leads.
type move struct {
	target controller.Position
	rank   int  // to select, or -1
	rerun  bool // it lies behind
	free   bool // there is no target: run without stops
}

// plan works out a move. It runs in the background, as it may search the whole journal.
//
// Seen is like at, but one receive behind for a rank that came to its stop only on
// another's way. A search that starts from there does not skip that receive.
type plan func(h *session.History, at, seen controller.Position) (move, error)

func (m *model) steerable() bool {
	s := &m.scene
	return s.Replaying() && s.Live.Phase != controller.Hung && s.Live.Phase < controller.Diverged
}

// atRest is true when nothing moves, and every command has taken effect.
func (m *model) atRest() bool {
	live := m.scene.Live
	if !m.scene.Running() {
		return !m.steps.planning
	}
	resting := live.Phase == controller.Stopped || live.Phase == controller.Hung || live.Phase == controller.Diverged
	return resting && live.Handled >= m.steps.sent && !m.steps.planning
}

// schedule keeps a step until the one before it has arrived, so that no key is lost or counted from an old position.
func (m *model) schedule(next plan) error {
	const mostQueued = 32
	switch s := &m.scene; {
	case s.Record == nil || s.Record.Job == nil || s.Running() && !s.Replay:
		return errors.New("stepping needs a replay; r starts one")
	case m.steerable() && m.steps.free:
		return errors.New("the replay runs without stops; p pauses it")
	case len(m.steps.queued) < mostQueued:
		m.steps.queued = append(m.steps.queued, next)
	}
	m.followSteps()
	return nil
}

func (m *model) followSteps() {
	if len(m.steps.queued) == 0 || !m.atRest() {
		return
	}
	s, next := &m.scene, m.steps.queued[0]
	m.steps.queued, m.steps.planning = m.steps.queued[1:], true
	job, run, ranks := s.Record.Job, m.run, s.Ranks
	if !s.Replay {
		ranks = nil
	}
	m.steps.visit(controller.Position{s.Rank: s.Reached(s.Rank)})
	visited := maps.Clone(m.steps.visited)
	m.background(func() change {
		at := stepping.Current(ranks)
		var planned move
		h, err := job.History()
		if errors.Is(err, session.ErrNoJournal) {
			h, err = nil, nil
		}
		if err == nil {
			planned, err = next(h, at, seenOf(ranks, visited))
		}
		return func() {
			if m.steps.planning = false; m.run != run || m.busy != "" {
				return
			}
			if err == nil {
				err = m.carryOut(planned, at)
			}
			if err != nil {
				m.steps.queued, m.said = nil, draw.Text(draw.Warning, err.Error())
			}
		}
	})
}

func (m *model) carryOut(planned move, at controller.Position) error {
	switch {
	case planned.rerun || !m.steerable() && !planned.free:
		m.steps.queued = nil
		m.rerunTo(planned.target, planned.rank)
		return nil
	case !m.steerable():
		return errors.New("the replay cannot go on; r starts it again")
	case planned.free:
		m.steps.free, m.steps.queued = true, nil
		m.send(controller.Continue{})
	default:
		m.steps.from, m.steps.target, m.steps.began = at, planned.target, m.scene.Live.Elapsed
		m.steps.visit(planned.target)
		m.send(controller.RunTo{Position: planned.target})
	}
	if m.scene.Point(m.scene.Rank, 0); planned.rank >= 0 {
		m.scene.Point(planned.rank, 0)
	}
	return nil
}

func (m *model) pause(string) error {
	if !m.steerable() {
		return errors.New("only a replay that is on its way can be paused")
	}
	m.steps.queued, m.steps.free = nil, false
	m.send(controller.Pause{})
	return nil
}

// takesLong is false for a step that is over at once, whose progress would only flicker.
func (m *model) takesLong() bool {
	const noticeable = 300 * time.Millisecond
	return m.scene.Live.Phase == controller.Stepping && m.scene.Live.Elapsed-m.steps.began > noticeable
}

func (m *model) progress() draw.Line {
	if !m.takesLong() {
		return nil
	}
	done := stepping.Progress(m.steps.from, m.steps.target, m.scene.Ranks)
	line := draw.Bar(draw.Accent, done, 20).Addf(draw.Plain, " %.0f%%", 100*done)
	if h, _ := m.scene.History(); h != nil {
		line = line.Addf(draw.Plain, " of a stretch that took %s in the record", panes.Duration(stepping.Estimate(h, m.steps.from, m.steps.target)))
	}
	return line.Add(draw.Faint, "; p cancels")
}

func (m *model) whereStopped() draw.Line {
	s := &m.scene
	if !m.atRest() || s.Rank >= len(s.Ranks) {
		return nil
	}
	rank := &s.Ranks[s.Rank]
	if rank.Phase == agent.Stopped {
		return draw.Textf(draw.Accent, "Stopped at %d:%d.", s.Rank, rank.StopAt).Addf(draw.Faint, " Rank %d has the message, and its call has not returned.", s.Rank)
	}
	return draw.Text(draw.Accent, "Stopped.").Addf(draw.Faint, " Rank %d is at no receive (%s); s takes it to its next.", s.Rank, rank.Phase)
}
