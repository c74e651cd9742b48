package panes

import (
	"fmt"
	"math"
	"sort"

	"unhang/controller/protocol"
	"unhang/internal/store"
	"unhang/session"
)

// The panes read a rank's calls a page at a time. A page reaches well beyond the numbers that it is for, so that it fills any screen.
const callPageNumbers = 256

type callPageOf struct {
	job  *store.Job
	rank int
	page uint64
}

// callPage is some consecutive calls of a rank.
type callPage struct {
	calls  []session.Event
	isLast bool
	// unreturned is the number of the last call if that never returned, or else 0.
	unreturned uint64
	err        error
}

func (of callPageOf) read() *callPage {
	const calls = 3 * callPageNumbers
	page := &callPage{isLast: true}
	nearest, err := of.job.CallBefore(of.rank, of.page*callPageNumbers+1)
	if err != nil {
		return &callPage{err: err}
	}
	for call, err := range of.job.CallsFrom(of.rank, max(nearest.Operation, callPageNumbers)-callPageNumbers) {
		if err != nil {
			return &callPage{err: err}
		}
		if len(page.calls) == calls {
			page.isLast = false
			return page
		}
		page.calls = append(page.calls, call)
	}
	if len(page.calls) > 0 {
		last := page.calls[len(page.calls)-1].Operation
		if _, returned, _ := of.job.Returned(of.rank, last); !returned { // these blocks have just been read
			page.unreturned = last
		}
	}
	return page
}

// callsAround returns nil until the page has been read.
func (s *Scene) callsAround(j *Journal, rank int, number uint64) *callPage {
	of := callPageOf{j.job, rank, number / callPageNumbers}
	page, _ := Ask(s, of, of.read)
	return page
}

// find returns the place of the last call that has at most this number, or else 0.
func (p *callPage) find(number uint64) int {
	return max(0, sort.Search(len(p.calls), func(i int) bool { return p.calls[i].Operation > number })-1)
}

// ReachedCall returns where a rank is among its calls in the replay, or else in the saved place. It is the zero value for neither.
func (s *Scene) ReachedCall(rank int) protocol.CallStop {
	if s.Replay && rank < len(s.Ranks) {
		return s.Ranks[rank].At
	}
	return s.Calls[rank]
}

// callAnchor is the number to keep in view for a rank. Without a position that is the end of its record.
func (s *Scene) callAnchor(rank int) uint64 {
	switch reached := s.ReachedCall(rank); {
	case rank == s.Rank && s.CallCursor > 0:
		return s.CallCursor
	case s.Replay || reached.Number > 0:
		return reached.Number
	}
	return math.MaxInt64
}

// cursorCall returns the call under the cursor, or else why there is none.
func (s *Scene) cursorCall() (j *Journal, call session.Event, whyNot string) {
	j, whyNot = s.Journal()
	if j == nil {
		return nil, call, whyNot
	}
	anchor := s.callAnchor(s.Rank)
	switch page := s.callsAround(j, s.Rank, anchor); {
	case page == nil:
		return nil, call, readingJournal
	case page.err != nil:
		return nil, call, noOrder(page.err)
	case len(page.calls) == 0:
		return nil, call, "The journal has no call of this rank."
	default:
		call = page.calls[page.find(anchor)]
	}
	// The nearest call of the record must not pass for the one that the rank is at.
	switch followsRank := s.Replaying() && s.CallCursor == 0 && anchor > 0 && s.Rank < len(s.Ranks); {
	case followsRank && call.Operation != anchor:
		return nil, call, fmt.Sprintf("The journal does not have call %d of this rank. The Ranks pane shows where it is.", anchor)
	case followsRank && s.Ranks[s.Rank].Threaded:
		return nil, call, "The threads of this rank take other turns in each run. The Ranks pane shows where it is."
	}
	return j, call, ""
}
