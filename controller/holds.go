package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unhang/controller/protocol"
)

// ErrHoldsBlocked is why a rank does not come to its hold, though the replay follows its record.
var ErrHoldsBlocked = errors.New("a rank cannot come to its hold, because it waits for one that is held")

// AwaitHolds takes a run's snapshots until each of these ranks is held there, and returns that one.
// The holds are those of Replay.Holds, or of a protocol.Hold that has been sent. progress, unless nil, sees each snapshot.
func AwaitHolds(ctx context.Context, run Handle, calls protocol.CallPosition, progress func(*protocol.Snapshot)) (*protocol.Snapshot, error) {
	var standstill standstillWatch
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case snapshot, open := <-run.Snapshots():
			if !open {
				return nil, errors.New("the replay has ended")
			}
			if progress != nil {
				progress(snapshot)
			}
			if arrived, err := hasArrived(snapshot, calls); arrived || err != nil {
				return snapshot, err
			}
			if standstill.isBlocked(snapshot) {
				return snapshot, ErrHoldsBlocked
			}
		}
	}
}

func hasArrived(snapshot *protocol.Snapshot, calls protocol.CallPosition) (bool, error) {
	switch {
	case snapshot.Divergence != nil:
		return false, errors.New(snapshot.Divergence.String())
	case snapshot.Stage == protocol.Hung:
		return false, errors.New("the replay hangs before the calls at which it was to be held")
	case snapshot.Stage == protocol.Ended:
		return false, cmp.Or(snapshot.Err, errors.New("the replay has ended before the calls at which it was to be held"))
	}
	arrived := true
	for number, stop := range calls {
		if stop.Number == 0 {
			continue
		}
		if number >= len(snapshot.Ranks) {
			return false, nil
		}
		rank := &snapshot.Ranks[number]
		// A threaded rank may still be at an earlier hold, in a call whose number is higher.
		if rank.Phase == protocol.Stopped && rank.At.Point() > stop.Point() && !rank.Threaded {
			return false, fmt.Errorf("rank %d is held %s, and not %s", number, rank.At.Phrase(), stop.Phrase())
		}
		arrived = arrived && rank.IsHeldAt(stop)
	}
	return arrived, nil
}

// standstillWatch notices that all ranks are held or wait in MPI, and that nothing moves.
type standstillWatch struct {
	activity uint64
	since    time.Duration
}

func (w *standstillWatch) isBlocked(snapshot *protocol.Snapshot) bool {
	const patience = 10 * time.Second
	var activity uint64
	for i := range snapshot.Ranks {
		activity += snapshot.Ranks[i].Activity
	}
	mayMove := func(rank protocol.Rank) bool { return rank.Phase <= protocol.Computing }
	isHeld := func(rank protocol.Rank) bool { return rank.Phase == protocol.Stopped }
	if activity != w.activity || slices.ContainsFunc(snapshot.Ranks, mayMove) || !slices.ContainsFunc(snapshot.Ranks, isHeld) {
		w.activity = activity
		w.since = snapshot.Elapsed
	}
	return snapshot.Elapsed-w.since > patience
}
