package panes

import (
	"maps"
	"slices"

	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/internal/rankset"
	"unhang/internal/variables"
	"unhang/session"
	"unhang/stat"
)

// Scene is all that the panes show, and the selection that they share.
type Scene struct {
	Place
	// Live is the latest snapshot of the run, or nil while a session is only browsed.
	Live *protocol.Snapshot
	// Status is from Live, or else from the stored session.
	Status
	Heartbeat Heartbeat
	Diagnosis *protocol.Diagnosis
	// Record is the stored job that is browsed or replayed, or as much of a live one as was on disk.
	Record *Record
	// Warnings are those of a Record that is browsed or replayed, the gravest first.
	Warnings []string
	Replay   bool // Live is a replay of Record
	// Foreign is true in a replay whose Record may be someone else's.
	Foreign bool

	// ReadVariables asks the run behind Live. It waits, so it is for Ask.
	ReadVariables func(protocol.Reading) variables.Table
	// Printed is nil unless the user has asked for variables by name.
	Printed *Printed

	// CallCursor is a call of Rank; 0 for wherever the rank is.
	CallCursor uint64

	Search string
	Spot   stat.Frame // for the source pane
	Work   Work

	origin   *Bookmark // the receive whose send the cursor has jumped to
	loaded   loadedWindow
	filtered []int // the ranks of Filter
	requests []string
}

// Record is a job of an opened session.
type Record struct {
	Session *session.Session
	Job     *session.Job // nil if nothing called MPI
}

// Place is where the user is. It is saved with the session.
type Place struct {
	Job    int         `json:"job,omitempty"`
	Screen string      `json:"screen,omitempty"`
	Rank   int         `json:"rank"`
	Cursor uint64      `json:"cursor,omitempty"` // a receive of Rank; 0 for wherever the rank is
	Node   string      `json:"node,omitempty"`   // under the tree's cursor
	Filter rankset.Set `json:"filter,omitzero"`
	// Position is that of the replay when the place was saved.
	Position protocol.Position `json:"position,omitempty"`
	// Calls goes before Position, if the replay was stepped by calls.
	Calls       protocol.CallPosition `json:"calls,omitempty"`
	Breakpoints []stepping.Breakpoint `json:"breakpoints,omitempty"`
	Folds       map[string]bool       `json:"folds,omitempty"` // the nodes that the user has folded or unfolded
	Bookmarks   []Bookmark            `json:"bookmarks,omitempty"`
	Notes       []string              `json:"notes,omitempty"`
	// SawAnswer is true once the user has been taken to what `unhang why` found.
	SawAnswer bool `json:"saw_answer,omitempty"`

	LineBreakpoints []protocol.LineBreakpoint `json:"line_breakpoints,omitempty"`
}

// Bookmark is a receive to come back to.
type Bookmark struct {
	Rank    int    `json:"rank"`
	Receive uint64 `json:"receive"`
	Note    string `json:"note,omitempty"`
}

// Request asks the TUI to run a command of the `:` line.
func (s *Scene) Request(command string) { s.requests = append(s.requests, command) }

// TakeRequests returns the commands that were asked for since the last call.
func (s *Scene) TakeRequests() (commands []string) {
	commands, s.requests = s.requests, nil
	return commands
}

// Running reports whether there is a job that has not ended.
func (s *Scene) Running() bool { return s.Live != nil && s.Live.Stage != protocol.Ended }

// Replaying reports whether there is a replay that has not ended.
func (s *Scene) Replaying() bool { return s.Replay && s.Running() }

// job returns the record's, or nil.
func (s *Scene) job() *session.Job {
	if s.Record == nil {
		return nil
	}
	return s.Record.Job
}

// RankCount returns the size of the job.
func (s *Scene) RankCount() int {
	if len(s.Ranks) == 0 && s.job() != nil {
		return s.Record.Job.Ranks
	}
	return len(s.Ranks)
}

// Reached returns a rank's current receive in the replay, or else in the saved place.
func (s *Scene) Reached(rank int) uint64 {
	if s.Replay && rank < len(s.Ranks) {
		return stepping.Reached(&s.Ranks[rank])
	}
	return s.Position[rank]
}

// StoppedAt reports whether a rank of the replay is stopped at this receive.
func (s *Scene) StoppedAt(rank int, n uint64) bool {
	return s.Replaying() && rank < len(s.Ranks) && s.Ranks[rank].Phase == protocol.Stopped && s.Ranks[rank].StopAt == n
}

// HeldLine returns the line at which the selected rank of a replay is held, unless the user looks at something else.
// During a step it stays the one that is shown.
func (s *Scene) HeldLine() (_ stat.Frame, isHeld bool) {
	if !s.Replaying() || s.Rank >= len(s.Ranks) || s.Cursor != 0 || s.CallCursor != 0 {
		return stat.Frame{}, false
	}
	rank := &s.Ranks[s.Rank]
	if rank.Line != nil && rank.Line.Frame.Line > 0 {
		return rank.Line.Frame, true
	}
	return s.Spot, rank.StepsLines
}

// Select makes a rank the selected one, with the cursor where it is.
func (s *Scene) Select(rank int) {
	if rank != s.Rank {
		s.Point(rank, 0)
	}
}

// Point puts the cursor on a receive.
func (s *Scene) Point(rank int, n uint64) {
	if !s.Filter.Empty() && !s.Filter.Contains(rank) {
		s.SetFilter(s.Filter.Union(rankset.Of(rank)))
	}
	s.Rank, s.Cursor, s.origin = rank, n, nil
	s.CallCursor = 0
}

// SetFilter shows only some ranks, or all with the empty set. They must be the job's.
func (s *Scene) SetFilter(ranks rankset.Set) {
	s.Filter, s.filtered = ranks, slices.Collect(ranks.All())
	if !ranks.Empty() && !ranks.Contains(s.Rank) {
		s.Point(ranks.First(), 0)
	}
}

// Restore takes over a saved place, as far as it fits a job of that many ranks.
func (s *Scene) Restore(place Place, ranks int) {
	outside := func(rank int) bool { return rank < 0 || rank >= ranks }
	if s.Place = place; outside(s.Rank) {
		s.Rank, s.Cursor = 0, 0
	}
	s.Bookmarks = slices.DeleteFunc(s.Bookmarks, func(b Bookmark) bool { return outside(b.Rank) })
	for rank, n := range s.Position {
		if outside(rank) || n == 0 {
			delete(s.Position, rank)
		}
	}
	maps.DeleteFunc(s.Calls, func(rank int, stop protocol.CallStop) bool { return outside(rank) || stop.Number == 0 })
	s.SetFilter(s.Filter.Intersect(rankset.Range(0, ranks-1)))
}

// MoveRank selects a later or earlier one of the ranks that are shown.
func (s *Scene) MoveRank(by int) {
	if count := s.shownCount(); count > 0 {
		s.Select(s.shownRank(clamp(s.shownIndex()+by, count)))
	}
}

func (s *Scene) shownCount() int {
	if len(s.filtered) > 0 {
		return len(s.filtered)
	}
	return s.RankCount()
}

func (s *Scene) shownRank(index int) int {
	if len(s.filtered) > 0 {
		return s.filtered[index]
	}
	return index
}

func (s *Scene) shownIndex() int {
	if len(s.filtered) > 0 {
		index, _ := slices.BinarySearch(s.filtered, s.Rank)
		return index
	}
	return s.Rank
}

// Bookmark returns the place among Bookmarks of a receive's, or -1.
func (s *Scene) Bookmark(rank int, n uint64) int {
	return slices.IndexFunc(s.Bookmarks, func(b Bookmark) bool { return b.Rank == rank && b.Receive == n })
}
