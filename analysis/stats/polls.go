package stats

import (
	"errors"
	"io"

	"unhang/internal/history"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
	"unhang/internal/store"
)

// failedPolls reads a thread's lane Polls.
type failedPolls struct {
	open   func() *order.Cursor
	cursor *order.Cursor
	polls  []order.Choice
	ended  bool
}

func newFailedPolls(reader *order.Reader, rank int, thread uint32) *failedPolls {
	p := &failedPolls{open: func() *order.Cursor { return reader.Cursor(rank, thread, order.Polls) }}
	p.rewind()
	return p
}

func (p *failedPolls) rewind() { *p = failedPolls{open: p.open, cursor: p.open()} }

// nextRun returns how many polls failed before the next call that is in the lane, or else after the last.
func (p *failedPolls) nextRun() (failed uint64, err error) {
	for !p.ended {
		for len(p.polls) > 0 {
			poll := p.polls[0]
			p.polls = p.polls[1:]
			failed += uint64(poll.Value)
			if poll.EndsPoll() {
				return failed, nil
			}
		}
		p.polls, err = p.cursor.Next()
		p.ended = err != nil
	}
	if errors.Is(err, io.EOF) {
		return failed, nil
	}
	return failed, err
}

// countCalls reads the lane to its end, and rewinds it.
func (p *failedPolls) countCalls() (calls int, err error) {
	defer p.rewind()
	for {
		if _, err := p.nextRun(); p.ended {
			return calls, err
		}
		calls++
	}
}

// polled reports whether the operation is a call that left its outcome in the lane Polls.
func polled(w *history.Window, rank int, operation *history.Operation) bool {
	call := operation.Posted.Call
	returns := operation.Ended > 0 || w.GoesOn(int32(rank))
	return operation.Posted.Kind == journal.Enter && (call.Is(mpi.Polls) || call.Kind() == mpi.WaitsForAny && returns)
}

// skipDroppedPolls is for a journal that has lost its beginning. The order is whole, so the two line up at their ends.
func skipDroppedPolls(job *store.Job, ranks []*rankRows) error {
	surplus := map[*failedPolls]int{}
	for _, r := range ranks {
		for _, polls := range r.failures {
			calls, err := polls.countCalls()
			if err != nil {
				return err
			}
			if calls > 0 {
				surplus[polls] = calls
			}
		}
	}
	if len(surplus) == 0 {
		return nil
	}
	for w, err := range job.Windows(history.Limits{}) {
		if err != nil {
			return err
		}
		for _, r := range ranks {
			for _, mark := range w.Own(r.rank) {
				if operation := &w.Ranks[r.rank].Operations[mark.Index()]; !mark.Completes() && polled(w, r.rank, operation) {
					surplus[r.failures[operation.Posted.Thread]]--
				}
			}
		}
	}
	for polls, calls := range surplus {
		for range calls {
			if _, err := polls.nextRun(); err != nil {
				return err
			}
		}
	}
	return nil
}
