package stats

import (
	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
	"unhang/session"
)

// rowsOf writes a rank's order as a plain record would: a row for each receive, and one for each run of failed polls.
func rowsOf(history *session.History, reader *order.Reader, rank int, capped bool) ([]cdc.Row, error) {
	r := &history.Ranks[rank]
	failures := map[uint32][]uint64{}
	for _, thread := range reader.Threads(rank) {
		runs, err := failedBeforeCalls(reader, rank, thread)
		if err != nil {
			return nil, err
		}
		if capped { // the order is whole, so the two line up at their ends
			runs = runs[max(0, len(runs)-1-countPolling(r, thread)):]
		}
		failures[thread] = runs
	}
	var rows []cdc.Row
	addFailures := func(thread uint32) {
		if runs := failures[thread]; len(runs) > 0 {
			if failures[thread] = runs[1:]; runs[0] > 0 {
				rows = append(rows, cdc.Row{Count: runs[0]})
			}
		}
	}
	sameCall := false
	for _, mark := range r.Timeline {
		switch operation := &r.Operations[mark.Index()]; {
		case !mark.Completes():
			if sameCall = false; polled(operation) {
				addFailures(operation.Posted.Thread)
			}
		case operation.Result.Receives():
			if sameCall {
				rows[len(rows)-1].WithNext = true
			}
			rows, sameCall = append(rows, cdc.Row{Count: 1, Flag: true, Rank: operation.Result.Peer, Clock: operation.Clock}), true
		}
	}
	for _, thread := range reader.Threads(rank) {
		for len(failures[thread]) > 0 {
			addFailures(thread)
		}
	}
	return rows, nil
}

// failedBeforeCalls returns how many polls failed before each call that is in the lane Polls, and then after the last.
func failedBeforeCalls(reader *order.Reader, rank int, thread uint32) ([]uint64, error) {
	runs := []uint64{0}
	err := reader.Each(rank, thread, order.Polls, func(polls []order.Choice) {
		for _, poll := range polls {
			if runs[len(runs)-1] += uint64(poll.Value); poll.EndsPoll() {
				runs = append(runs, 0)
			}
		}
	})
	return runs, err
}

// polled reports whether the operation is a call that left its outcome in the lane Polls.
func polled(operation *session.Operation) bool {
	call := operation.Posted.Call
	return operation.Posted.Kind == journal.Enter && (call.Is(mpi.Polls) || call.Kind() == mpi.WaitsForAny && operation.Ended > 0)
}

func countPolling(r *session.RankHistory, thread uint32) (calls int) {
	for i := range r.Operations {
		if operation := &r.Operations[i]; operation.Posted.Thread == thread && polled(operation) {
			calls++
		}
	}
	return calls
}
