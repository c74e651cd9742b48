package panes

import (
	"sort"
	"time"

	"unhang/session"
)

type historyOf struct{ job *session.Job }

type loadedHistory struct {
	history *session.History
	err     error
}

// History returns the record's journal once it is read, or else why there is none.
func (s *Scene) History() (h *session.History, whyNot string) {
	if s.job() == nil {
		return nil, nothingRecorded
	}
	job := s.Record.Job
	loaded, ready := Ask(s, historyOf{job}, func() (loaded loadedHistory) {
		loaded.history, loaded.err = job.History()
		return loaded
	})
	switch {
	case !ready:
		return nil, "Reading the journal…"
	case loaded.err != nil:
		return nil, "No order to show: " + loaded.err.Error() + "."
	case s.Rank >= len(loaded.history.Ranks):
		return nil, "The record does not have this rank."
	}
	return loaded.history, ""
}

// CursorReceive returns the number of the selected rank's receive under the cursor, or 0 if it has none.
func (s *Scene) CursorReceive(h *session.History) uint64 {
	if s.Cursor == 0 {
		return within(&h.Ranks[s.Rank], s.restingPlace(h, s.Rank))
	}
	return within(&h.Ranks[s.Rank], s.Cursor)
}

// restingPlace is a rank's current receive, or without a replay its last.
func (s *Scene) restingPlace(h *session.History, rank int) uint64 {
	if s.Replay || len(s.Position) > 0 {
		return s.Reached(rank)
	}
	return h.Ranks[rank].Receives()
}

func within(r *session.RankHistory, n uint64) uint64 {
	if r.Receives() == r.Skipped {
		return 0
	}
	return min(max(n, r.Skipped+1), r.Receives())
}

// message returns the receive that the cursor is on, or whose send it is on.
func (s *Scene) message(h *session.History) (rank int, receive session.Receive, found bool) {
	rank, n := s.Rank, s.CursorReceive(h)
	if s.origin != nil {
		rank, n = s.origin.Rank, s.origin.Receive
	}
	if rank >= len(h.Ranks) || !h.Ranks[rank].Has(n) {
		return rank, receive, false
	}
	return rank, h.Receive(rank, n), true
}

// JumpToSend moves the cursor from a receive to its send, or back. It reports whether the journal has that.
func (s *Scene) JumpToSend(h *session.History) bool {
	rank, receive, found := s.message(h)
	switch {
	case !found || receive.Send == session.None:
		return false
	case s.origin != nil:
		s.Point(rank, receive.N)
	default:
		sender := &h.Ranks[receive.Send.Rank]
		s.Point(int(receive.Send.Rank), max(1, sender.ReceivesBefore(h.At(receive.Send).Begin)))
		s.origin = &Bookmark{Rank: rank, Receive: receive.N}
	}
	return true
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
