package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/rankset"
	"unhang/internal/record"
)

// What is read is checked here, so that no analysis has to doubt a rank that it is given.

func validateManifest(m *record.Manifest) error {
	if !slices.Contains([]record.Outcome{record.Running, record.Finished, record.Hung, record.Crashed, record.Stopped, record.Interrupted}, m.Outcome) {
		return fmt.Errorf("%w: %s has the unknown outcome %.40q", chunk.ErrDamaged, manifestFile, m.Outcome)
	}
	return nil
}

func validateJob(info *record.JobInfo, ranks int) error {
	if !placedRanks(info).Union(info.Missing).Minus(rankset.Range(0, ranks-1)).Empty() {
		return fmt.Errorf("%w: %s names ranks outside the job", chunk.ErrDamaged, jobFile)
	}
	return nil
}

// A program may pass any negative number as a peer, but none that is too large gets into a journal.
func validBlock(block *journal.Block, ranks int) bool {
	const longestRun = 1 << 50 // microseconds; 35 years
	times := block.Times
	return (len(times) == 0 || times[0] >= 0 && times[len(times)-1] < longestRun && slices.IsSorted(times)) &&
		!slices.ContainsFunc(block.Shapes, func(s journal.Shape) bool { return int(s.Peer) >= ranks || s.Kind > journal.Sum })
}

func validateComm(comm *journal.Comm, ranks int) error {
	outside := func(rank int32) bool { return int(rank) >= ranks || rank < 0 && rank != journal.PeerOutside }
	if comm == nil || slices.ContainsFunc(comm.Members, outside) || slices.ContainsFunc(comm.Remote, outside) {
		return fmt.Errorf("%w: a communicator has members outside the job", chunk.ErrDamaged)
	}
	return nil
}

// validateState says why a state cannot be that of a job with so many ranks, or a part of it.
func validateState(state journal.State, ranks int) error {
	outside := func(rank int32) bool { return rank < 0 || int(rank) >= ranks }
	strange := func(event journal.Event) bool { return int(event.Peer) >= ranks }
	strangeRound := func(round journal.Round) bool {
		return slices.ContainsFunc(round.Entries, func(entry journal.Entry) bool {
			return int(entry.Peer) >= ranks || len(entry.Ranks) == 0 || len(entry.Ranks) > ranks || slices.ContainsFunc(entry.Ranks, outside)
		})
	}
	if state.Numbers == nil && len(state.Ranks) != ranks || state.Numbers != nil && len(state.Numbers) != len(state.Ranks) ||
		slices.ContainsFunc(state.Numbers, func(rank int) bool { return rank < 0 || rank >= ranks }) {
		return fmt.Errorf("it is not that of %d ranks", ranks)
	}
	for _, rank := range state.Ranks {
		if slices.ContainsFunc(rank.Pending, strange) || slices.ContainsFunc(rank.Recent, strange) || slices.ContainsFunc(rank.Locks, strange) ||
			slices.ContainsFunc(rank.Threads, func(thread journal.Activity) bool {
				return slices.ContainsFunc(thread.Inside, strange) || slices.ContainsFunc(thread.Reports, func(r journal.Report) bool { return strange(r.Event) })
			}) {
			return errors.New("a call names a rank outside the job")
		}
	}
	if slices.ContainsFunc(state.Channels, func(b journal.Backlog) bool { return outside(b.From) || outside(b.To) || strange(b.Last) }) {
		return errors.New("a message names a rank outside the job")
	}
	for _, series := range state.Collectives {
		if slices.ContainsFunc(slices.Collect(maps.Keys(series.Entered)), outside) || strangeRound(series.Agreed) || slices.ContainsFunc(series.Open, strangeRound) ||
			slices.ContainsFunc(series.Disagreements, func(d journal.Disagreement) bool {
				return len(d.Round.Entries) == 0 || strangeRound(d.Round) || strangeRound(d.Agreed)
			}) {
			return errors.New("a collective names a rank outside the job, or none")
		}
	}
	return nil
}
