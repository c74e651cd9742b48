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
	"unhang/internal/words"
	"unhang/session"
)

// withJournal refuses a plan in a session that was saved with only its order.
func withJournal(next plan) plan {
	return func(h *session.History, at, seen controller.Position) (move, error) {
		if h == nil {
			return move{}, errors.New("this needs the journal, and the session has only the order; s and c work")
		}
		return next(h, at, seen)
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
		return m.schedule(withJournal(func(h *session.History, _, seen controller.Position) (move, error) {
			target, last := stepping.Job(h, seen, count)
			return forward(target, last, "The record has no further receive")
		}))
	}
	return m.schedule(func(h *session.History, at, _ controller.Position) (move, error) {
		target := stepping.Ranks(h, at, ranks, count)
		return forward(target, onlyRank(target), "The record has no further receive for "+ranks.Phrase())
	})
}

func (m *model) nextWildcard(set string) error {
	ranks, err := m.parseRanks(cmp.Or(set, m.scene.Filter.String()))
	if err != nil {
		return err
	}
	return m.schedule(withJournal(func(h *session.History, _, seen controller.Position) (move, error) {
		target := stepping.NextWildcard(h, seen, ranks)
		return forward(target, onlyRank(target), "The record has no further wildcard receive")
	}))
}

func (m *model) resume(string) error {
	breakpoints := slices.Clone(m.scene.Breakpoints)
	return m.schedule(func(h *session.History, _, seen controller.Position) (move, error) {
		if h == nil {
			return move{rank: -1, free: true}, nil
		}
		target := stepping.NextBreak(h, seen, breakpoints)
		return move{target: target, rank: onlyRank(target), free: len(target) == 0}, nil
	})
}

func (m *model) until(place string) error {
	if place == "hang" {
		return m.schedule(withJournal(func(h *session.History, _, _ controller.Position) (move, error) {
			return forward(controller.LastReceives(h), -1, "The record has no receive")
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
	return m.schedule(func(h *session.History, at, _ controller.Position) (move, error) { return moveTo(h, at, rank, n) })
}

func moveTo(h *session.History, at controller.Position, rank int, n uint64) (move, error) {
	switch {
	case h != nil && n > h.Ranks[rank].Receives():
		return move{}, fmt.Errorf("rank %d has only %s", rank, words.Count(h.Ranks[rank].Receives(), "receive"))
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
	return m.schedule(func(h *session.History, at, _ controller.Position) (move, error) {
		if at[rank] == 0 || at[rank] == 1 && count > 0 {
			return move{}, fmt.Errorf("rank %d has no earlier receive", rank)
		}
		planned, err := moveTo(h, at, rank, at[rank]-min(count, at[rank]-1))
		planned.rerun = true
		return planned, err
	})
}
