package agent

import (
	"maps"
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// A long job makes communicators and threads without end. The agent lets go of those that no later event can name.

// commEnds follows which of a rank's communicators may go.
type commEnds struct {
	fates  map[session.CommID]fate
	frees  int // since the last release
	shapes int // of the current block that were followed
	// droppedUsable is true once some have gone that a request may yet use.
	droppedUsable bool
}

type fate uint8

const (
	freed fate = 1 << iota
	// hasRequests marks one with a persistent request or a matched message. Those work on after it is freed, and are not pending meanwhile.
	hasRequests
	// waited marks one that has outlasted a release. Until then it stays, to name the rank's last calls.
	waited
)

func (e *commEnds) note(id session.CommID, news fate) {
	if e.fates == nil {
		e.fates = map[session.CommID]fate{}
	}
	e.fates[id] |= news
	if news&freed != 0 {
		e.frees++
	}
}

// followComms takes the shapes that are new since the events before from.
func (r *rank) followComms(block *journal.Block, from int) {
	e := &r.commEnds
	if from == 0 {
		e.shapes = 0
	}
	for ; e.shapes < len(block.Shapes); e.shapes++ {
		shape := &block.Shapes[e.shapes]
		switch {
		case shape.Comm == 0:
			if e.droppedUsable && shape.Opens() && shape.Call.Kind() != mpi.FileAccess {
				r.job.tracker.LosePartners(r.number)
			}
		case shape.Call.Is(mpi.Frees) && shape.Kind == journal.Done && !shape.Has(journal.Failed):
			e.note(shape.Comm, freed)
		case shape.Call.Is(mpi.Persistent) || shape.Call.Kind() == mpi.MatchedProbe:
			e.note(shape.Comm, hasRequests)
		}
	}
}

// releaseComms comes before each new communicator.
func (r *rank) releaseComms() {
	const batch, mostUsable = 128, 1 << 14
	e := &r.commEnds
	// A rank that is drained late may have made many since the last fold.
	if len(r.block.Sequence)-r.folded > 4*batch {
		r.fold()
	}
	if e.frees < max(batch, len(r.comms)/8) {
		return
	}
	r.fold()
	e.frees = 0
	inUse, _ := r.job.tracker.InUse(r.number)
	for _, number := range slices.Sorted(maps.Keys(r.comms)) {
		id := r.comms[number].id
		usable := e.fates[id]&hasRequests != 0
		switch {
		case e.fates[id]&freed == 0, inUse[id], usable && len(r.comms) <= mostUsable:
		case e.fates[id]&waited == 0:
			e.fates[id] |= waited
		default:
			e.droppedUsable = e.droppedUsable || usable
			delete(e.fates, id)
			delete(r.comms, number)
			r.job.releaseComm(id)
		}
	}
}

// releaseComm drops a communicator once all its members on this host are done with it.
func (j *job) releaseComm(id session.CommID) {
	comm := j.comms[id]
	if comm == nil {
		return
	}
	j.releases[id]++
	if j.releases[id] < j.membersHere(comm) {
		return
	}
	delete(j.releases, id)
	if j.tracker.ForgetComm(id) {
		delete(j.comms, id)
		delete(j.packedComms, id)
	}
}

func (j *job) membersHere(comm *session.Comm) (count int) {
	if len(comm.Members)+len(comm.Remote) == j.info.Ranks {
		return len(j.members)
	}
	for _, member := range comm.All() {
		if j.ranks[int(member)] != nil {
			count++
		}
	}
	return count
}

// manyThreads is the number from which a rank's ended threads are dropped.
const manyThreads = 256

// threadEnds has the threads that had ended when the ring's head was at a place.
type threadEnds struct {
	ended []uint32
	head  uint64
}

// releaseThreads follows a flush. It drops those whose last events have been drained by now.
func (r *rank) releaseThreads() {
	e := &r.threadEnds
	if r.tail < e.head || r.order.Len() < manyThreads {
		return
	}
	_, inUse := r.job.tracker.InUse(r.number)
	living := map[uint32]bool{0: true}
	for slot := range r.usedSlots() {
		if status := &r.shared.Slots[slot]; status.Taken.Load() != 0 {
			living[status.Identity.Load()] = true
		}
	}
	for _, identity := range e.ended {
		if !inUse[identity] && !living[identity] {
			r.order.Forget(identity)
			r.verifier.forget(identity)
		}
	}
	r.choiceThread = nil
	e.ended = slices.DeleteFunc(r.order.Threads(), func(identity uint32) bool { return living[identity] })
	e.head = r.shared.Head.Load()
}

// forget keeps a thread that has ended too early.
func (v *verifier) forget(identity uint32) {
	if v != nil && v.threads[identity] != nil && v.threads[identity].expected.isEmpty() {
		delete(v.threads, identity)
	}
}

func (r *rank) warnOfForgotten() {
	forgotten := r.job.tracker.Forgotten(r.number)
	if forgotten.UpTo > 0 {
		r.job.warn("a rank had too many requests pending; the oldest are not listed, and a wait for one of them proves no deadlock")
	}
	if forgotten.Partners {
		r.job.warn("unhang has lost track of some requests; no deadlock can be proven while they may be pending, so set --timeout")
	}
	if forgotten.Rounds {
		r.job.warn("the job frees too many communicators that span hosts to keep their collectives; " +
			"a deadlock in the first collective of a communicator cannot be proven, so set --timeout")
	}
}
