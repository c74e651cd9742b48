package visit

import (
	"sync/atomic"

	"unhang/controller/protocol"
)

// Feed hands a run's latest snapshot to its own user interface, and to any number of visitors.
type Feed struct {
	own    chan *protocol.Snapshot
	latest atomic.Pointer[edition]
}

type edition struct {
	*protocol.Snapshot
	outdated chan struct{}
}

// NewFeed returns one that has no snapshot yet.
func NewFeed() *Feed { return &Feed{own: make(chan *protocol.Snapshot, 1)} }

// Publish never waits.
func (f *Feed) Publish(snapshot *protocol.Snapshot) {
	offer(f.own, snapshot)
	if earlier := f.latest.Swap(&edition{snapshot, make(chan struct{})}); earlier != nil {
		close(earlier.outdated)
	}
}

// Latest returns the last snapshot that was published.
func (f *Feed) Latest() *protocol.Snapshot { return f.latest.Load().Snapshot }

// Snapshots is for the run's own user interface.
func (f *Feed) Snapshots() <-chan *protocol.Snapshot { return f.own }

// Close follows the last snapshot.
func (f *Feed) Close() { close(f.own) }

// offer replaces a snapshot that nobody has taken.
func offer(snapshots chan *protocol.Snapshot, snapshot *protocol.Snapshot) {
	select {
	case <-snapshots:
	default:
	}
	snapshots <- snapshot
}
