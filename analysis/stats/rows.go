package stats

import (
	"unhang/cdc"
	"unhang/internal/history"
	"unhang/internal/order"
)

// rankRows writes a rank's order as a plain record would: a row for each receive, and one for each run of failed polls.
type rankRows struct {
	rank     int
	threads  []uint32
	failures map[uint32]*failedPolls // by thread
	rows     []cdc.Row
	sameCall bool // the last row is a receive, and no operation has begun since
}

func newRankRows(reader *order.Reader, rank int) *rankRows {
	r := &rankRows{rank: rank, threads: reader.Threads(rank), failures: map[uint32]*failedPolls{}}
	for _, thread := range r.threads {
		r.failures[thread] = newFailedPolls(reader, rank, thread)
	}
	return r
}

func (r *rankRows) addWindow(w *history.Window) error {
	operations := w.Ranks[r.rank].Operations
	for _, mark := range w.Own(r.rank) {
		switch operation := &operations[mark.Index()]; {
		case !mark.Completes():
			r.sameCall = false
			if !polled(w, r.rank, operation) {
				continue
			}
			if err := r.addFailures(r.failures[operation.Posted.Thread]); err != nil {
				return err
			}
		case operation.Result.Receives():
			if r.sameCall {
				r.rows[len(r.rows)-1].WithNext = true
			}
			r.rows = append(r.rows, cdc.Row{Count: 1, Flag: true, Rank: operation.Result.Peer, Clock: operation.Clock})
			r.sameCall = true
		}
	}
	return nil
}

// addFailures takes nil for a thread that the order lacks.
func (r *rankRows) addFailures(polls *failedPolls) error {
	if polls == nil {
		return nil
	}
	failed, err := polls.nextRun()
	if failed > 0 {
		r.rows = append(r.rows, cdc.Row{Count: failed})
	}
	return err
}

// finish adds the polls that failed after the journal's last call.
func (r *rankRows) finish() (err error) {
	for _, thread := range r.threads {
		for polls := r.failures[thread]; !polls.ended && err == nil; {
			err = r.addFailures(polls)
		}
	}
	return err
}

// take removes all rows but the last, which the next receive may yet change.
func (r *rankRows) take() []cdc.Row {
	last := len(r.rows) - 1
	taken := r.rows[:last]
	r.rows = []cdc.Row{r.rows[last]}
	return taken
}
