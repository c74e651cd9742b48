package agent

import (
	"slices"
	"time"
	"unsafe"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/order"
	"unhang/rempi"
)

// recorder turns one rank's ring into journal blocks and order. This is the
// agent's hot path: on a full node, its time is taken from a rank.
type recorder struct {
	tail, droppedAt uint64

	block      journal.Block
	folded     int // events of the block that the tracker has seen
	operations uint64
	lastTime   int64

	// symbols parallels block.Shapes. Programs loop, so a symbol's successor is mostly the same as last time.
	symbols  []symbol
	byShape  map[rempi.Shape]uint16
	previous uint16

	choiceThread   *order.Thread
	choiceIdentity uint32
	data           []byte
	earlyWarnings  []string
}

type symbol struct {
	words         shapeWords
	next          uint16
	begins, calls bool
	fingerprint   uint32
	thread        *order.Thread
}

// shapeWords is a rempi.Shape in a form that compares without a function call.
type shapeWords struct{ a, b, c, d, e uint64 }

func wordsOf(shape *rempi.Shape) *shapeWords { return (*shapeWords)(unsafe.Pointer(shape)) }

func (w *shapeWords) equals(other *shapeWords) bool {
	return (w.a^other.a)|(w.b^other.b)|(w.c^other.c)|(w.d^other.d)|(w.e^other.e) == 0
}

func (r *rank) startBlock() {
	r.block = journal.Block{Operations: r.operations, Shapes: r.block.Shapes[:0], Sequence: r.block.Sequence[:0], Times: r.block.Times[:0]}
	r.symbols, r.previous, r.folded = r.symbols[:0], 0, 0
	clear(r.byShape)
}

// drain empties the ring and returns how many events it held.
func (r *rank) drain() uint64 {
	head := r.shared.Head.Load()
	count := head - r.tail
	if count == 0 || count > rempi.RingEvents { // a wild write of the program's can hit the ring
		return 0
	}
	if r.job != nil && r.job.closed {
		r.tail = head
	}
	now, blockEvents := r.agent.clock.read(), r.blockEvents()
	for r.tail < head {
		start := r.tail % rempi.RingEvents
		events := r.shared.Ring[start:min(start+head-r.tail, rempi.RingEvents)]
		if len(r.block.Sequence) >= blockEvents {
			r.makeRoom()
		}
		taken := r.takeEvents(events[:min(len(events), blockEvents-len(r.block.Sequence))], now)
		if taken == 0 {
			r.takeNote(&events[0], now)
			taken = 1
		}
		r.tail += uint64(taken)
	}
	r.shared.Tail.Store(r.tail)
	r.fold()
	return count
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

// takeEvents takes journal events and choices, up to the first event of another kind, and returns how many.
func (r *rank) takeEvents(events []rempi.Event, now reading) int {
	length := len(r.block.Sequence)
	sequence, times := slices.Grow(r.block.Sequence, len(events))[:length+len(events)], slices.Grow(r.block.Times, len(events))[:length+len(events)]
	symbols, previous, lastTime, operations := r.symbols, r.previous, r.lastTime, r.operations
	var predicted uint16
	if len(symbols) > 0 {
		predicted = symbols[previous].next
	}
	taken := 0
	for ; taken < len(events); taken++ {
		event := &events[taken]
		if event.Kind >= rempi.EventChoice {
			if event.Kind > rempi.EventChoice {
				break
			}
			r.takeChoice(event)
			continue
		}
		if int(predicted) >= len(symbols) || !symbols[predicted].words.equals(wordsOf(&event.Shape)) {
			predicted = r.symbolFor(&event.Shape)
			symbols = r.symbols
			symbols[previous].next = predicted
		}
		s := &symbols[predicted]
		previous, predicted, lastTime = predicted, s.next, max(lastTime, now.at(event.Ticks))
		sequence[length], times[length] = previous, lastTime
		length++
		if s.begins {
			operations++
		}
		if s.calls {
			s.thread.Called(s.fingerprint)
		}
		if event.Posting != 0 {
			r.notePosting(event, s)
		}
	}
	r.block.Sequence, r.block.Times = sequence[:length], times[:length]
	r.previous, r.lastTime, r.operations = previous, lastTime, operations
	return taken
}

func (r *rank) takeChoice(event *rempi.Event) {
	if r.choiceThread == nil || r.choiceIdentity != event.Thread {
		r.choiceThread, r.choiceIdentity = r.order.Thread(event.Thread), event.Thread
	}
	if event.Call < rempi.Lanes {
		r.choiceThread.Add(order.Lane(event.Call), order.Choice{Value: event.Bytes, A: event.Peer, B: event.Tag})
	}
}

func (r *rank) symbolFor(raw *rempi.Shape) uint16 {
	index, found := r.byShape[*raw]
	if !found {
		shape := r.translate(raw)
		index = uint16(len(r.symbols))
		r.byShape[*raw] = index
		r.block.Shapes = append(r.block.Shapes, shape)
		r.symbols = append(r.symbols, symbol{
			words: *wordsOf(raw), begins: shape.Begins(), calls: shape.Kind == journal.Enter,
			fingerprint: uint32(fingerprint(&shape)), thread: r.order.Thread(shape.Thread),
		})
	}
	return index
}

// translate replaces the rank's own numbers by those that all ranks share.
func (r *rank) translate(raw *rempi.Shape) journal.Shape {
	comm, flags := r.comms[raw.Comm], journal.Flags(raw.Flags)
	switch mpi.Call(raw.Call).Kind() {
	case mpi.Send, mpi.Receive, mpi.Probe, mpi.MatchedProbe:
		if len(comm.peers) > 0 && int(raw.Peer) >= len(comm.peers) {
			flags |= journal.NoSuchRank
		}
	}
	return journal.Shape{
		Kind: journal.Kind(raw.Kind), Flags: flags, Call: mpi.Call(raw.Call), Thread: raw.Thread,
		Site: r.siteOf(raw), Comm: comm.id, Peer: comm.worldRank(raw.Peer), Tag: raw.Tag, Bytes: raw.Bytes, Back: raw.Back,
	}
}

// notePosting opens a receive's entry in the order, or settles it.
func (r *rank) notePosting(event *rempi.Event, s *symbol) {
	flags := journal.Flags(event.Flags)
	source, tag := int32(order.AsPosted), int32(order.AsPosted)
	if s.begins {
		if event.Undecided != 0 {
			source = order.Never
		}
		s.thread.Add(order.Matches, order.Choice{A: source, B: tag})
		return
	}
	if flags&journal.AnySource != 0 {
		source = max(event.Peer, source)
	}
	if flags&journal.AnyTag != 0 {
		tag = max(event.Tag, tag)
	}
	if flags&journal.Cancelled != 0 {
		source = order.Cancelled
	}
	poster := s.thread
	if event.Poster != event.Thread {
		poster = r.order.Thread(event.Poster)
	}
	poster.Settle(event.Posting, source, tag)
}

// takeNote handles the events that do not go into the journal.
func (r *rank) takeNote(event *rempi.Event, now reading) {
	switch event.Kind {
	case rempi.EventData:
		r.data = append(r.data, event.Data()...)
		return
	case rempi.EventSite:
		r.defineOrigin(event, r.data)
	case rempi.EventAccess:
		r.takeAccess(event, r.data, now)
	case rempi.EventWarning:
		r.warn(event, string(r.data))
	default:
		if r.job != nil {
			r.takeJobNote(event, now)
		}
	}
	r.data = r.data[:0]
}

func (r *rank) takeJobNote(event *rempi.Event, now reading) {
	switch event.Kind {
	case rempi.EventComm:
		r.defineComm(event, r.data)
	case rempi.EventMiss:
		r.misses.take(r, event)
	case rempi.EventWaiting:
		r.fold()
		shape := r.translate(&event.Shape)
		shape.Kind = journal.Enter
		r.job.tracker.Report(r.number, journal.Event{Shape: shape, Time: time.Duration(now.at(event.Ticks)) * time.Microsecond})
	case rempi.EventAwaits:
		r.fold() // another thread may have begun operations since
		r.job.tracker.Awaits(r.number, event.Thread, event.Back)
	}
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
	r.learn(&r.block, r.folded)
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
