package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/internal/rankset"
)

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
		return m.schedule(stepping.StepJob(count))
	}
	return m.schedule(stepping.StepRanks(ranks, count))
}

func (m *model) nextWildcard(set string) error {
	ranks, err := m.parseRanks(cmp.Or(set, m.scene.Filter.String()))
	if err != nil {
		return err
	}
	return m.schedule(stepping.ToWildcard(ranks))
}

func (m *model) resume(string) error {
	return m.schedule(stepping.ToBreakpoint(slices.Clone(m.scene.Breakpoints)))
}

func (m *model) until(place string) error {
	if place == "hang" {
		return m.schedule(stepping.ToLastReceives())
	}
	rank, n, err := stepping.ParseReceive(place)
	if place == "" {
		rank, n, err = m.cursor()
	}
	if err = cmp.Or(m.checkReplayable(), err, m.checkRank(rank)); err != nil {
		return err
	}
	if m.scene.Running() && !m.scene.Replay {
		m.unlessAlive("Replay up to there?", "end it and replay", func() { m.rerunTo(protocol.Position{rank: n}, rank) })
		return nil
	}
	return m.schedule(stepping.ToReceive(rank, n))
}

func (m *model) back(number string) error {
	count, err := parseCount(number)
	if err != nil {
		return err
	}
	s := &m.scene
	pastLatest := s.Replay && s.Rank < len(s.Ranks) && s.Ranks[s.Rank].Phase != protocol.Stopped && m.atRest()
	return m.schedule(stepping.StepBack(s.Rank, count, pastLatest))
}
