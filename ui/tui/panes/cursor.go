package panes

import (
	"errors"
	"sort"
	"time"

	"unhang/internal/history"
	"unhang/session"
)

// CursorReceive returns the number of the selected rank's receive under the cursor, or 0 if it has none.
func (s *Scene) CursorReceive(j *Journal) uint64 {
	if s.Cursor == 0 {
		return j.within(s.Rank, s.restingPlace(j, s.Rank))
	}
	return j.within(s.Rank, s.Cursor)
}

// restingPlace is a rank's current receive, or without a replay its last.
func (s *Scene) restingPlace(j *Journal, rank int) uint64 {
	if s.Replay || len(s.Position) > 0 {
		return s.Reached(rank)
	}
	return j.receives[rank].Last
}

// selection is the receive that the cursor is on, or whose send it is on, in its window.
type selection struct {
	*history.Window
	rank    int
	receive session.Receive
	found   bool // false if the rank receives nothing
}

// selectionIn fails with errReading until the window is there.
func (s *Scene) selectionIn(j *Journal) (selection, error) {
	rank, n := s.Rank, s.CursorReceive(j)
	if s.origin != nil && s.origin.Rank < len(j.receives) {
		rank, n = s.origin.Rank, s.origin.Receive
	}
	w, err := s.windowAround(j, rank, n)
	if err != nil || !w.Ranks[rank].Has(n) {
		return selection{Window: w, rank: rank}, err
	}
	return selection{w, rank, w.Receive(rank, n), true}, nil
}

// selection has a Window, or else says why not.
func (s *Scene) selection() (_ selection, whyNot string) {
	j, whyNot := s.Journal()
	if j == nil {
		return selection{}, whyNot
	}
	selected, err := s.selectionIn(j)
	switch {
	case errors.Is(err, errReading):
		whyNot = readingJournal
	case err != nil:
		whyNot = noOrder(err)
	}
	return selected, whyNot
}

// JumpToSend moves the cursor from a receive to its send, or back.
func (s *Scene) JumpToSend() error {
	selected, whyNot := s.selection()
	switch send := selected.receive.Send; {
	case selected.Window == nil:
		return errors.New(whyNot)
	case !selected.found || send == session.None:
		return errors.New("the journal has no send for the cursor")
	case s.origin != nil:
		s.Point(selected.rank, selected.receive.N)
	default:
		s.Point(int(send.Rank), max(1, selected.ReceivesBeforeStart(send)))
		s.origin = &Bookmark{Rank: selected.rank, Receive: selected.receive.N}
	}
	return nil
}

func timeOfMark(r *session.RankHistory, mark session.Mark) time.Duration {
	if mark.Completes() {
		return r.Operations[mark.Index()].Ended
	}
	return r.Operations[mark.Index()].Began
}

// placeAt returns how much of a rank's timeline lies before a time.
func placeAt(r *session.RankHistory, now time.Duration) int {
	return sort.Search(len(r.Timeline), func(place int) bool { return timeOfMark(r, r.Timeline[place]) >= now })
}
