package agent

import (
	"slices"
	"time"

	"unhang/internal/journal"
)

// recordedBlock is a block of the journal that a replay is compared with.
type recordedBlock struct {
	journal.Block
	prints []uint64 // of its shapes
}

// detach gives the block memory of its own, since the decoder uses the same for the next.
func (b *recordedBlock) detach() {
	b.Shapes = slices.Clone(b.Shapes)
	b.Sequence = slices.Clone(b.Sequence)
	b.Times = slices.Clone(b.Times)
}

// expectation is one recorded event. It is valid until the next block is read.
type expectation struct {
	print uint64
	shape *journal.Shape
	time  time.Duration
}

// expectations is the queue of recorded events that a thread has yet to repeat.
// It only points into the blocks: on a full node, the time for copying them would be taken from a rank.
type expectations struct {
	runs  []expectedRun // none is empty
	spare []uint16
}

type expectedRun struct {
	block  *recordedBlock
	events []uint16 // places in the block's sequence
	done   int
}

func (e *expectations) isEmpty() bool { return len(e.runs) == 0 }

func (e *expectations) endsIn(block *recordedBlock) bool {
	return !e.isEmpty() && e.runs[len(e.runs)-1].block == block
}

func (e *expectations) add(block *recordedBlock, event int) {
	if !e.endsIn(block) {
		e.runs = append(e.runs, expectedRun{block: block, events: e.spare[:0]})
		e.spare = nil
	}
	run := &e.runs[len(e.runs)-1]
	run.events = append(run.events, uint16(event))
}

func (e *expectations) first() expectation {
	run := &e.runs[0]
	event := run.events[run.done]
	symbol := run.block.Sequence[event]
	return expectation{run.block.prints[symbol], &run.block.Shapes[symbol], time.Duration(run.block.Times[event]) * time.Microsecond}
}

func (e *expectations) dropFirst() {
	run := &e.runs[0]
	run.done++
	if run.done == len(run.events) {
		e.spare = run.events
		e.runs = slices.Delete(e.runs, 0, 1)
	}
}
