package agent

import (
	"errors"
	"io"
	"slices"

	"unhang/internal/order"
	"unhang/internal/store"
	"unhang/rempi"
	"unhang/session"
)

// feeder keeps the lanes of one rank's threads filled from the record.
type feeder struct {
	record *recordedJob // nil leaves the rank free
	rank   int
	slots  []fedSlot
}

type fedSlot struct {
	generation uint32
	lanes      [rempi.Lanes]fedLane
}

type fedLane struct {
	cursor  *order.Cursor // nil once all is fed
	choices []order.Choice
	// inferred has an entry for each of the coming matches that the order does not know.
	inferred []order.Choice
}

// assign starts over if the process has turned out to be another than was guessed.
func (f *feeder) assign(rec *recordedJob, rank int) {
	if f.record != rec || f.rank != rank {
		*f = feeder{record: rec, rank: rank}
	}
}

// expectMainThread fills the first slot before the rank takes it, which spares it a wait.
func (f *feeder) expectMainThread(r *rank) {
	f.slots = make([]fedSlot, 1)
	f.serve(r, 0, 1, 0)
}

func (r *rank) feed() {
	f := r.feeder
	if f == nil {
		return
	}
	for slot := range r.usedSlots() {
		if slot == len(f.slots) {
			f.slots = append(f.slots, fedSlot{})
		}
		status := &r.shared.Slots[slot]
		if generation := status.Generation.Load(); generation != f.slots[slot].generation {
			f.serve(r, slot, generation, status.Identity.Load())
		}
		f.fill(r, slot)
	}
}

// serve gives a slot to a thread, which does not touch the lanes until it sees its generation.
func (f *feeder) serve(r *rank, slot int, generation, identity uint32) {
	f.slots[slot] = fedSlot{generation: generation}
	for kind := range rempi.Lanes {
		lane := &r.memory.Lanes(slot)[kind]
		lane.Head.Store(0)
		lane.Tail.Store(0)
		lane.Closed.Store(asWord(f.record == nil))
		if f.record != nil {
			f.slots[slot].lanes[kind].cursor = f.record.order.Cursor(f.rank, identity, order.Lane(kind))
		}
	}
	if f.record != nil {
		f.slots[slot].lanes[order.Matches].inferred = f.record.inferredMatches(f.rank, identity)
	}
	f.fill(r, slot)
	r.shared.Slots[slot].Served.Store(generation)
}

func (f *feeder) fill(r *rank, slot int) {
	for kind := range rempi.Lanes {
		fed, lane := &f.slots[slot].lanes[kind], &r.memory.Lanes(slot)[kind]
		if fed.cursor == nil {
			continue
		}
		head := lane.Head.Load()
		for end := lane.Tail.Load() + uint64(len(lane.Choices)); head < end && fed.refill(r); {
			count := min(uint64(len(fed.choices)), end-head)
			for _, choice := range fed.choices[:count] {
				lane.Choices[head%uint64(len(lane.Choices))] = rempi.Choice(choice)
				head++
			}
			fed.choices = fed.choices[count:]
		}
		lane.Head.Store(head)
		if fed.cursor == nil {
			lane.Closed.Store(1)
		}
	}
}

func (l *fedLane) refill(r *rank) bool {
	if len(l.choices) > 0 {
		return true
	}
	var err error
	if l.choices, err = l.cursor.Next(); err != nil {
		l.cursor = nil
	}
	if !errors.Is(err, io.EOF) {
		r.agent.replay.checkRead(err)
	}
	for i := 0; i < len(l.choices) && len(l.inferred) > 0; i++ {
		if l.choices[i].A == order.Never {
			l.choices[i], l.inferred = l.inferred[0], l.inferred[1:]
		}
	}
	return err == nil
}

// inferredMatches lists a thread's wildcards that were still pending at the end, as the order does, in posting order.
func (rec *recordedJob) inferredMatches(rank int, thread uint32) (matches []order.Choice) {
	moment, momentErr := rec.job.Moment()
	definitions, err := store.JobOf(rec.job).MomentDefinitions()
	if momentErr != nil || err != nil || moment.Outcome == session.Running {
		return nil // they are held back, which a stall reports
	}
	for _, receive := range moment.Unsettled(rank) {
		if receive.Thread != thread {
			continue
		}
		match := order.Choice{A: order.Never, B: order.AsPosted}
		if comm := definitions.Comms[receive.Comm]; receive.Inferred && comm != nil {
			match = order.Choice{A: int32(slices.Index(comm.PeersOf(int32(rank)), receive.Peer)), B: receive.Tag}
		}
		matches = append(matches, match)
	}
	return matches
}
