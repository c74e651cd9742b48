package agent

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/order"
	"unhang/rempi"
)

// recorder turns one rank's ring into journal blocks and order. This is the
// agent's hot path: on a full node, its time is taken from a rank.
type recorder struct {
	tail, droppedAt    uint64
	drainFrom, drainTo uint64 // the part of the ring that is being drained in turns
	data               []byte // for the next shape or note
	damaged            bool

	shapeTable
	timer eventTimer

	block      journal.Block
	folded     int // events of the block that the tracker has seen
	operations uint64

	choiceThread   *order.Thread
	choiceIdentity uint32
	earlyWarnings  []string
}

func (r *rank) startBlock() {
	r.block = journal.Block{Operations: r.operations, Shapes: r.block.Shapes[:0], Sequence: r.block.Sequence[:0], Times: r.block.Times[:0]}
	r.folded = 0
	r.choiceThread = nil
	r.unlistShapes()
}

// wordsAtOnce is how many are taken from a ring in one step.
const wordsAtOnce = 1 << 12

// drainInTurns empties all rings at the same pace, and returns how many words the fullest held.
// One ring can hold more than a small journal, whose tail would otherwise have one rank's receives without the others' sends.
func (a *agent) drainInTurns() (fullest uint64) {
	for _, r := range a.ranks {
		r.drainFrom, r.drainTo = r.tail, r.tail+r.backlog()
		fullest = max(fullest, r.drainTo-r.drainFrom)
	}
	turns := (fullest + wordsAtOnce - 1) / wordsAtOnce
	for turn := uint64(1); turn <= turns; turn++ {
		for _, r := range a.ranks {
			r.takeUpTo(r.drainFrom+(r.drainTo-r.drainFrom)*turn/turns, r.drainTo)
		}
	}
	for _, r := range a.ranks {
		r.fold()
	}
	return fullest
}

// drain empties one ring.
func (r *rank) drain() {
	head := r.tail + r.backlog()
	r.takeUpTo(head, head)
	r.fold()
}

func (r *rank) backlog() uint64 {
	if words := r.shared.Head.Load() - r.tail; words <= rempi.RingWords {
		return words
	}
	return 0 // a wild write of the program's has hit the ring
}

// takeUpTo takes records until it has reached the goal or passed it. None goes beyond the head.
func (r *rank) takeUpTo(goal, head uint64) {
	if r.tail >= goal {
		return
	}
	if r.job != nil && r.job.closed {
		r.tail = head
		r.shared.Tail.Store(r.tail)
	}
	now := r.agent.clock.read()
	for r.tail < goal {
		taken := r.takeRecords(r.wordsUpTo(head), now)
		if taken == 0 {
			r.abandonRing(head)
		}
		r.tail += uint64(taken)
		r.shared.Tail.Store(r.tail)
	}
}

// wordsUpTo copies the next of the ring's words, so that a record is in one piece and no longer changes.
func (r *rank) wordsUpTo(head uint64) []uint32 {
	start, count := r.tail%rempi.RingWords, min(head-r.tail, wordsAtOnce)
	ring := r.shared.Ring[:]
	toEnd := min(count, rempi.RingWords-start)
	words := append(r.agent.words[:0], ring[start:][:toEnd]...)
	r.agent.words = append(words, ring[:count-toEnd]...)
	return r.agent.words
}

// abandonRing ends the record of a rank whose ring holds what the shim never wrote.
func (r *rank) abandonRing(head uint64) {
	r.tail = head
	r.shared.GaveUp.Store(1)
	r.damaged = true
	r.warn(&rempi.Event{}, "the program has overwritten the memory in which its calls are recorded, so it writes through a wild pointer; its record ends there")
}

// takeRecords returns how many of the words it has taken. It stops at one that begins no whole record.
func (r *rank) takeRecords(words []uint32, now reading) (taken int) {
	if r.damaged {
		return len(words)
	}
	blockEvents := r.blockEvents()
	for taken < len(words) {
		if r.blockIsFull(blockEvents) {
			r.makeRoom()
		}
		rest := rempi.Record(words[taken:])
		length := r.takeEvents(rest, blockEvents, now)
		if length == 0 {
			length = r.takeOther(rest, now)
		}
		if length == 0 {
			break
		}
		taken += length
	}
	return taken
}

// blockIsFull also counts shapes: with tags or communicators that never repeat, each event has one of its own.
func (r *rank) blockIsFull(blockEvents int) bool {
	return len(r.block.Sequence) >= blockEvents || len(r.block.Shapes) >= rempi.MostShapes || r.argumentBytes > journal.FullArgumentBytes
}

// makeRoom writes the order with each full block, so that its buffers stay small and are used again.
func (r *rank) makeRoom() {
	if r.job == nil || len(r.block.Sequence) < journal.MaxEvents {
		r.finishBlock()
	} else {
		r.flush()
	}
	if r.job != nil {
		r.job.keepJournalWithinLimit()
	}
}

// blockEvents keeps the blocks of all ranks together small beside the journal's limit.
func (r *rank) blockEvents() int {
	const fewest, shareOfLimit = 256, 16
	if r.job == nil {
		return journal.MaxEvents
	}
	return int(min(max(r.agent.JournalLimit/shareOfLimit/int64(r.job.info.Ranks), fewest), journal.MaxEvents))
}

// takeEvents takes events and choices until the block is full or another record comes. It returns how many words that was.
func (r *rank) takeEvents(words []uint32, blockEvents int, now reading) (taken int) {
	length := len(r.block.Sequence)
	room := min(blockEvents-length, len(words))
	sequence := slices.Grow(r.block.Sequence, room)[:length+room]
	times := slices.Grow(r.block.Times, room)[:length+room]
	untimed := length // the first event since the last stamp
	for taken < len(words) && length < len(sequence) {
		record := rempi.Record(words[taken:])
		kind, number := record.Kind(), int(record.Number())
		if kind == rempi.RecordChoice && record.Length() > 0 {
			taken += r.takeChoice(record)
			continue
		}
		isEvent := kind == rempi.RecordEvent || kind == rempi.RecordTimedEvent && len(record) >= 3
		if !isEvent || number >= len(r.shapes) || r.argumentBytes > journal.FullArgumentBytes {
			break
		}
		shape := &r.shapes[number]
		if shape.thread == nil {
			r.list(shape, number)
		}
		if kind == rempi.RecordEvent {
			run := record[:min(len(record), len(sequence)-length, shape.thread.CallsToCheck())]
			run = run[:r.takeRun(run, sequence[length:], times[length:])]
			r.changeMatches(run)
			length, taken = length+len(run), taken+len(run)
			continue
		}
		sequence[length] = shape.symbol
		length++
		r.timer.stamp(times[untimed:length], &shape.usualGap, now.at(record.Ticks()))
		untimed = length
		r.operations += uint64(shape.begins)
		if shape.calls {
			shape.thread.Called(shape.fingerprint)
		}
		if shape.effect != 0 {
			r.changeMatch(shape)
		}
		taken += 3
	}
	r.timer.estimate(times[untimed:length], now.time)
	r.block.Sequence, r.block.Times = sequence[:length], times[:length]
	return taken
}

// takeRun takes untimed events of the first one's thread whose shapes are in the block, and returns how many.
// Its loop calls nothing, so that all it needs stays in registers.
func (r *rank) takeRun(run []uint32, sequence []uint16, gaps []instant) (taken int) {
	shapes := r.shapes
	thread := shapes[run[0]].thread
	check, operations := thread.Check, r.operations
	sequence, gaps = sequence[:len(run)], gaps[:len(run)]
	for ; taken < len(run) && uint(run[taken]) < uint(len(shapes)); taken++ {
		shape := &shapes[run[taken]]
		if shape.thread != thread {
			break
		}
		sequence[taken], gaps[taken] = shape.symbol, shape.usualGap
		operations += uint64(shape.begins)
		if shape.calls {
			check = check.With(shape.fingerprint)
		}
	}
	thread.Reached(check)
	r.operations = operations
	return taken
}

// takeChoice returns the length of its record.
func (r *rank) takeChoice(record rempi.Record) int {
	thread, choice := record.Choice()
	if r.choiceThread == nil || r.choiceIdentity != thread {
		r.choiceThread, r.choiceIdentity = r.order.Thread(thread), thread
	}
	if record.Number() < rempi.Lanes {
		r.choiceThread.Add(order.Lane(record.Number()), order.Choice(choice))
	}
	return record.Length()
}

// takeOther takes one record that is neither event nor choice. It returns its length, or 0 if it is none.
func (r *rank) takeOther(record rempi.Record, now reading) int {
	length := record.Length()
	if length == 0 {
		return 0
	}
	event := record.Event()
	switch record.Kind() {
	case rempi.RecordData:
		r.data = append(r.data, record.Data()...)
		return length
	case rempi.RecordNote:
		r.takeNote(&event, r.data, durationOf(now.at(record.NoteTicks())))
	case rempi.RecordShape:
		if !r.defineShape(int(record.Number()), &event, r.data) {
			return 0
		}
	default:
		return 0
	}
	r.data = r.data[:0]
	return length
}

// fold passes the events that are new to the tracker and, in replay, to the verifier.
func (r *rank) fold() {
	if r.job == nil || r.folded == len(r.block.Sequence) {
		return
	}
	before := r.job.tracker.Counts(r.number)
	if r.verifier != nil {
		r.verifier.compare(&r.block, r.folded, before)
	}
	r.job.tracker.Fold(r.number, &r.block, r.folded)
	r.summarize(&r.block, r.folded)
	r.learn(&r.block, r.folded)
	r.followComms(&r.block, r.folded)
	r.folded = len(r.block.Sequence)
	r.agent.progress += r.job.tracker.Counts(r.number).Progress - before.Progress
}

func (r *rank) finishBlock() {
	r.fold()
	if r.job != nil && len(r.block.Sequence) > 0 {
		r.job.storeInfo()
		r.agent.store(func() error { return r.job.writer.AppendBlock(r.number, &r.block) })
	}
	r.startBlock()
}
