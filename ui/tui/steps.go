package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unhang/controller"
	"unhang/controller/agent"
	"unhang/controller/stepping"
	"unhang/internal/rankset"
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
}

// move is where a step leads.
type move struct {
	target controller.Position
	rank   int  // to select, or -1
	rerun  bool // it lies behind
	free   bool // there is no target: run without stops
}

// plan works out a move. It runs in the background, as it may search the whole journal.
type plan func(h *session.History, at controller.Position) (move, error)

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
	m.background(func() change {
		at := stepping.Current(ranks)
		var planned move
		h, err := job.History()
		if errors.Is(err, session.ErrNoJournal) {
			h, err = nil, nil
		}
		if err == nil {
			planned, err = next(h, at)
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
		m.steps.from, m.steps.target = at, planned.target
		m.send(controller.RunTo{Position: planned.target})
	}
	if m.scene.Point(m.scene.Rank, 0); planned.rank >= 0 {
		m.scene.Point(planned.rank, 0)
	}
	return nil
}

// withJournal refuses a plan in a session that was saved with only its order.
func withJournal(next plan) plan {
	return func(h *session.History, at controller.Position) (move, error) {
		if h == nil {
			return move{}, errors.New("this needs the journal, and the session has only the order; s and c work")
		}
		return next(h, at)
	}
}

func forward(target controller.Position, rank int, otherwise string) (move, error) {
	if len(target) == 0 {
		return move{}, errors.New(otherwise + "; c continues to the end")
	}
	return move{target: target, rank: rank}, nil
}

func parseCount(text string) (uint64, error) {
	count, err := strconv.ParseUint(cmp.Or(text, "1"), 10, 62)
	if err != nil || count == 0 {
		return 0, fmt.Errorf("%q is no number of steps", text)
	}
	return count, nil
}

func (m *model) step(arguments string) error {
	number, set, named := strings.Cut(arguments, "rank")
	number, wholeJob := strings.CutSuffix(strings.TrimSpace(number), "all")
	count, err := parseCount(strings.TrimSpace(number))
	ranks := rankset.Of(m.scene.Rank)
	if named && err == nil {
		ranks, err = m.parseRanks(strings.TrimSpace(strings.TrimLeft(set, "s=")))
	}
	switch {
	case err != nil:
		return err
	case ranks.Empty():
		return errors.New("name the ranks, as in `step 2 rank 0-3`")
	case wholeJob:
		return m.schedule(withJournal(func(h *session.History, at controller.Position) (move, error) {
			target, last := stepping.Job(h, at, count)
			return forward(target, last, "The record has no further receive")
		}))
	}
	return m.schedule(func(h *session.History, at controller.Position) (move, error) {
		target := stepping.Ranks(h, at, ranks, count)
		return forward(target, onlyRank(target), "The record has no further receive for "+ranks.Phrase())
	})
}

func (m *model) nextWildcard(set string) error {
	ranks, err := m.parseRanks(cmp.Or(set, m.scene.Filter.String()))
	if err != nil {
		return err
	}
	return m.schedule(withJournal(func(h *session.History, at controller.Position) (move, error) {
		target := stepping.NextWildcard(h, at, ranks)
		return forward(target, onlyRank(target), "The record has no further wildcard receive")
	}))
}

func (m *model) resume(string) error {
	breakpoints := slices.Clone(m.scene.Breakpoints)
	return m.schedule(func(h *session.History, at controller.Position) (move, error) {
		if h == nil {
			return move{rank: -1, free: true}, nil
		}
		target := stepping.NextBreak(h, at, breakpoints)
		return move{target: target, rank: onlyRank(target), free: len(target) == 0}, nil
	})
}

func (m *model) until(place string) error {
	if place == "hang" {
		return m.schedule(withJournal(func(h *session.History, _ controller.Position) (move, error) {
			return forward(controller.BeforeEnd(h), -1, "The record has no receive")
		}))
	}
	rank, n, err := stepping.ParseReceive(place)
	if place == "" {
		rank, n, err = m.cursor()
	}
	if err = cmp.Or(err, m.checkRank(rank)); err != nil {
		return err
	}
	if m.scene.Running() && !m.scene.Replay {
		m.unlessAlive("Replay up to there?", "end it and replay", func() { m.rerunTo(controller.Position{rank: n}, rank) })
		return nil
	}
	return m.schedule(func(h *session.History, at controller.Position) (move, error) { return moveTo(h, at, rank, n) })
}

func moveTo(h *session.History, at controller.Position, rank int, n uint64) (move, error) {
	switch {
	case h != nil && n > h.Ranks[rank].Receives():
		return move{}, fmt.Errorf("rank %d has only %s", rank, panes.Count(h.Ranks[rank].Receives(), "receive"))
	case h != nil && n < at[rank]:
		return move{target: stepping.Back(h, at, rank, n), rank: rank, rerun: true}, nil
	}
	return move{target: controller.Position{rank: n}, rank: rank, rerun: n < at[rank]}, nil
}

func (m *model) back(number string) error {
	count, err := parseCount(number)
	if err != nil {
		return err
	}
	rank := m.scene.Rank
	if s := &m.scene; s.Replay && rank < len(s.Ranks) && s.Ranks[rank].Phase != agent.Stopped && m.atRest() {
		count-- // it is past its latest receive, so that one is the first step back
	}
	return m.schedule(func(h *session.History, at controller.Position) (move, error) {
		if at[rank] == 0 || at[rank] == 1 && count > 0 {
			return move{}, fmt.Errorf("rank %d has no earlier receive", rank)
		}
		planned, err := moveTo(h, at, rank, at[rank]-min(count, at[rank]-1))
		planned.rerun = true
		return planned, err
	})
}

func (m *model) pause(string) error {
	if !m.steerable() {
		return errors.New("only a replay that is on its way can be paused")
	}
	m.steps.queued, m.steps.free = nil, false
	m.send(controller.Pause{})
	return nil
}

func (m *model) progress() draw.Line {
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
