package diagnosis

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/internal/wording"
	"unhang/session"
)

type heldLock struct {
	session.Event
	rank int
}

// lockRequest has the target PeerNone for MPI_Win_lock_all.
type lockRequest struct {
	window    session.CommID
	target    int32
	exclusive bool
}

// holders is the locks that stand in the way of a request.
type holders struct {
	locks []heldLock
	all   *group
	// granted leaves out MPI_Win_lock_all, which may return before it has any lock.
	granted *group
}

func (j *job) indexLocks() {
	j.locks = map[session.CommID]map[int32][]heldLock{}
	for _, r := range j.ranks {
		for _, lock := range r.Locks {
			if j.locks[lock.Comm] == nil {
				j.locks[lock.Comm] = map[int32][]heldLock{}
			}
			j.locks[lock.Comm][lock.Peer] = append(j.locks[lock.Comm][lock.Peer], heldLock{lock, r.number})
		}
	}
}

func (j *job) holdersAgainst(request lockRequest) *holders {
	if h := j.holders[request]; h != nil {
		return h
	}
	byTarget := j.locks[request.window]
	candidates := slices.Concat(byTarget[request.target], byTarget[journal.PeerNone])
	if request.target == journal.PeerNone {
		for target := range j.ranks {
			candidates = append(candidates, byTarget[int32(target)]...)
		}
	}
	h := &holders{locks: where(candidates, func(lock heldLock) bool { return request.exclusive || lock.Has(journal.Exclusive) })}
	var all, granted []int
	for _, lock := range h.locks {
		if all = append(all, lock.rank); lock.Peer != journal.PeerNone {
			granted = append(granted, lock.rank)
		}
	}
	h.all, h.granted = allOf(rankset.Of(all...)), allOf(rankset.Of(granted...))
	j.holders[request] = h
	return h
}

var callBufferDetach = mpi.Named("Buffer_detach")

func (j *job) explainOneSided(n *need) {
	call := n.operation
	// A library may take a lock only when the epoch is first used, so any later call can be the one that waits.
	h := j.holdersAgainst(lockRequest{call.Comm, call.Peer, call.Has(journal.Exclusive)})
	switch window := j.comm(call.Comm); {
	case h.all != nil && call.Call.Kind() == mpi.Lock:
		n.reason, n.likely, n.holders = lockHeld, h.all, h
		if call.Peer != journal.PeerNone {
			n.certain = h.granted
		}
	case h.all != nil && !h.all.ranks.Contains(n.wait.rank):
		n.reason, n.likely, n.holders = lockHeld, h.all, h
	case call.Peer >= 0:
		n.reason = underWay
	case call.Call == callBufferDetach:
		if n.likely = j.receiversOfBuffered(n.wait.rank); n.likely != nil {
			n.reason = noReceive
		}
	case window != nil && window.anyMember != nil && call.Call.Kind() == mpi.Synchronize && !call.Call.Is(mpi.Flushes):
		n.reason, n.likely = noPartner, window.anyMember
	}
}

func (j *job) receiversOfBuffered(sender int) *group {
	var receivers []int32
	for _, q := range j.mail.from[sender] {
		if q.unreceived() && q.Last.Call.Is(mpi.Buffered) {
			receivers = append(receivers, q.To)
		}
	}
	return allOf(j.setOf(receivers...))
}

// addLocks names the locks that stand in the way of the needs.
func (d *draft) addLocks(needs []*need) {
	var locks []heldLock
	for _, alike := range groupBy(withReason(needs, lockHeld), func(n *need) *holders { return n.holders }) {
		locks = append(locks, alike[0].holders.locks...)
	}
	for _, lock := range first(locks, mostLines) {
		d.detail("Rank %d holds %s.", lock.rank, d.job.lockName(lock))
		d.place(d.job.site(lock.Site), rankset.Of(lock.rank))
	}
}

func (j *job) lockName(lock heldLock) string {
	mode, target := "a shared", "every rank"
	if lock.Has(journal.Exclusive) {
		mode = "the exclusive"
	}
	if lock.Peer >= 0 {
		target = wording.Peer(lock.Peer)
	}
	return mode + " lock on " + target + "'s window, taken" + at(j.site(lock.Site))
}
