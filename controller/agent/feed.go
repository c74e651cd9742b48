package agent

import (
	"errors"
	"io"

	"unhang/internal/order"
	"unhang/rempi"
)

// feeder keeps the lanes of one rank's threads filled from the record.
type feeder struct {
	record *record // nil leaves the rank free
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
}

// assign starts over if the process has turned out to be another than was guessed.
func (f *feeder) assign(rec *record, rank int) {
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
	return err == nil
}
