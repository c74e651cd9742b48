package diagnosis

import (
	"slices"

	"unhang/internal/mpi"
	"unhang/internal/rankset"
	"unhang/session"
)

// A library buffers a small message only while it has room, and all that a rank has under way shares that room.
// So where MPI does not demand that a call waits, whoever has yet to take the rank's other data may release it.

// holdersOfRoom returns the ranks that may free a sender's buffers.
func (j *job) holdersOfRoom(sender int) *group {
	if len(j.busyComms()[sender]) > 0 {
		return j.anyRank() // one group for all such senders keeps the graph small
	}
	return &group{ranks: j.receiversOf(sender), any: true}
}

// holdersOfRoomIn does the same for a collective, which any member may have to pass on.
func (j *job) holdersOfRoomIn(id session.CommID) *group {
	c := j.comm(id)
	if c.holdersOfRoom != nil || c.anyMember == nil {
		return c.holdersOfRoom
	}
	reachesOutside := func(member *rank) bool {
		busyElsewhere := slices.ContainsFunc(j.busyComms()[member.number], func(other session.CommID) bool { return other != id })
		return busyElsewhere || !j.receiversOf(member.number).Minus(c.ranks).Empty()
	}
	c.holdersOfRoom = c.anyMember
	if c.ranks.Len() < len(j.ranks) && slices.ContainsFunc(j.each(c.ranks), reachesOutside) {
		c.holdersOfRoom = j.anyRank()
	}
	return c.holdersOfRoom
}

// receiversOf returns the ranks that have not received all that a sender sent them.
func (j *job) receiversOf(sender int) rankset.Set {
	var receivers []int32
	for _, q := range j.mail.from[sender] {
		receivers = append(receivers, q.To)
	}
	return j.setOf(receivers...)
}

// findBusyComms returns, by rank, the communicators and windows in which a collective or a one-sided call of its may still have data under way.
func (j *job) findBusyComms() [][]session.CommID {
	busy := make([][]session.CommID, len(j.ranks))
	add := func(rank int, id session.CommID) {
		if j.rank(rank) != nil && !slices.Contains(busy[rank], id) {
			busy[rank] = append(busy[rank], id)
		}
	}
	for id, series := range j.series {
		for member, entered := range series.Entered {
			if aheadOfOthers := entered > series.Closed; aheadOfOthers {
				add(int(member), id)
			}
		}
	}
	for _, r := range j.ranks {
		for _, operation := range r.Pending {
			if kind := operation.Call.Kind(); kind == mpi.Collective || kind == mpi.OneSided {
				add(r.number, operation.Comm)
			}
		}
		for _, call := range slices.Concat(r.Recent, r.Locks) {
			if kind := call.Call.Kind(); kind == mpi.OneSided || kind == mpi.Lock {
				add(r.number, call.Comm)
			}
		}
	}
	return busy
}
