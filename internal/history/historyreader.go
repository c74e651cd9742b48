package history

import (
	"fmt"
	"slices"
	"time"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// A timeline's marks are 32 bits wide.
const mostOperations = 1 << 29

// Source is what a History or its windows are read from.
type Source struct {
	Definitions Definitions
	// Start is the state before each rank's first block. It has every rank of the job.
	Start State
	// Resumed is true if the journal has blocks before these.
	Resumed bool
	// Operations has the number of each rank's, if known. Lists that grow need half as much again, and leave gaps.
	Operations map[int]int64
	// Blocks has the number of each rank's, and ReadBlock decodes one of them.
	Blocks    []int
	ReadBlock func(rank, i int, into *journal.Block) error
	// Unsettled returns the wildcard receives whose match a rank had not reported when the job was cut short.
	Unsettled func(rank int) []Event
}

// Read takes in a whole journal and matches its messages.
func Read(source Source) (*History, error) {
	h, readers := open(source)
	var block journal.Block
	for rank := range readers {
		reader := &readers[rank]
		room := int(min(source.Operations[rank], mostOperations))
		reader.Operations = slices.Grow(reader.Operations, room)
		reader.Timeline = slices.Grow(reader.Timeline, 2*room)
		for i := range source.Blocks[rank] {
			if err := source.ReadBlock(rank, i, &block); err != nil {
				return nil, err
			}
			if err := reader.add(&block, len(readers)); err != nil {
				return nil, err
			}
		}
		reader.finish(source.Unsettled(rank), len(readers))
	}
	h.link()
	return h, nil
}

// open returns a history with nothing but the source's start, and the readers that add to it.
func open(source Source) (*History, []rankReader) {
	start := &source.Start
	h := &History{Definitions: source.Definitions, Ranks: make([]RankHistory, len(start.Ranks)), backlog: map[journal.Channel]int64{}}
	readers := make([]rankReader, len(start.Ranks))
	for rank := range readers {
		readers[rank] = newRankReader(&h.Ranks[rank], start.Ranks[rank])
		readers[rank].forgot = source.Resumed // a state is bounded too
	}
	for _, backlog := range start.Channels {
		h.backlog[backlog.Channel] = backlog.Count
	}
	for _, series := range start.Collectives {
		for rank, entered := range series.Entered {
			h.Ranks[rank].entered[series.Comm] = entered
		}
	}
	return h, readers
}

// rankReader builds one RankHistory from events.
type rankReader struct {
	*RankHistory
	begun    uint64 // the number of the latest operation
	numbers  numbering
	inside   map[uint32][]int32 // by thread, the calls that have not returned; -1 for one that was forgotten
	returned int                // receives whose call has returned
	probeOf  map[int32]int32    // for a matched receive

	// Only for windows.
	forgot    bool           // an operation was dropped while it was pending
	claimants map[int32]bool // the carried receives that stood in line for a send
	surprised bool           // an event has contradicted an earlier window
}

func newRankReader(r *RankHistory, start RankState) rankReader {
	r.Skipped = start.Receives
	r.opening = opening{inherited: int32(len(start.Pending)), entered: map[CommID]uint64{}}
	r.goesOn = true
	reader := rankReader{RankHistory: r, begun: start.Operations, inside: map[uint32][]int32{}, probeOf: map[int32]int32{}}
	for i := range start.Pending {
		pending := &start.Pending[i]
		reader.numbers.add(reader.begin(&pending.Shape, pending.Time), pending.Operation)
	}
	return reader
}

func (r *rankReader) begin(shape *Shape, now time.Duration) int32 {
	index := int32(len(r.Operations))
	if len(r.Operations) == cap(r.Operations) {
		r.Operations = slices.Grow(r.Operations, len(r.Operations)) // append would copy a long history five times over
	}
	r.Operations = append(r.Operations, Operation{Posted: shape, Began: now, Partner: None, Begin: int32(len(r.Timeline)), End: -1})
	r.Timeline = append(r.Timeline, Mark(index<<1))
	if shape.Call.Kind() == mpi.Receive && shape.Call.Is(mpi.Nonblocking) && shape.Opens() && !shape.Has(journal.Takes) {
		r.takers = append(r.takers, index)
	}
	return index
}

// find returns the place of the operation that began back operations ago, or -1.
func (r *rankReader) find(back uint64) int32 { return r.numbers.index(r.begun - back + 1) }

func (r *rankReader) add(block *journal.Block, ranks int) error {
	if len(r.Operations) > mostOperations {
		return fmt.Errorf("a rank's journal has more than %d operations; record with a smaller --journal-limit", mostOperations)
	}
	if err := r.checkNext(block, ranks); err != nil {
		return err
	}
	shapes := slices.Clone(block.Shapes)
	for i, symbol := range block.Sequence {
		r.addEvent(&shapes[symbol], time.Duration(block.Times[i])*time.Microsecond)
	}
	return nil
}

// checkNext fails unless a block follows on the events so far.
func (r *rankReader) checkNext(block *journal.Block, ranks int) error {
	if block.Operations != r.begun || slices.ContainsFunc(block.Shapes, func(s Shape) bool { return int(s.Peer) >= ranks }) {
		return fmt.Errorf("%w: a part of the journal is missing or belongs to another job", chunk.ErrDamaged)
	}
	return nil
}

func (r *rankReader) addEvent(shape *Shape, now time.Duration) {
	switch shape.Kind {
	case journal.Enter, journal.Post:
		index := r.begin(shape, now)
		r.begun++
		r.numbers.add(index, r.begun)
		if shape.Call.Kind() == mpi.MatchedReceive && shape.Back > 0 {
			r.probeOf[index] = r.find(shape.Back)
		}
		if shape.Kind == journal.Enter && !shape.Has(journal.Returns) {
			r.inside[shape.Thread] = append(r.inside[shape.Thread], index)
		}
		return
	case journal.Match, journal.Done:
		if index := r.find(shape.Back); index >= 0 {
			r.settle(index, shape, now)
		} else if r.forgot && shape.Back > 0 {
			r.settleForgotten(shape, now)
		}
	}
	if calls := r.inside[shape.Thread]; shape.Has(journal.Returns) {
		if len(calls) > 0 {
			r.leave(shape.Thread, now)
		}
		r.markReturned()
	}
}

func (r *rankReader) leave(thread uint32, now time.Duration) {
	calls := r.inside[thread]
	if call := calls[len(calls)-1]; call >= 0 {
		r.Operations[call].Ended = now
	}
	r.inside[thread] = calls[:len(calls)-1]
}

// settleForgotten keeps the numbers of receives right: one that was forgotten begins where it completes.
func (r *rankReader) settleForgotten(shape *Shape, now time.Duration) {
	r.surprised = true
	if shape.Receives() {
		posted := *shape
		posted.Kind = journal.Post
		posted.Flags |= journal.Takes // it has had its turn in the channel
		r.settle(r.begin(&posted, now), shape, now)
	}
}

func (r *rankReader) settle(index int32, shape *Shape, now time.Duration) {
	operation := &r.Operations[index]
	if operation.End >= 0 && shape.Receives() != operation.Result.Receives() {
		return // only in a damaged journal; the timeline and the list of receives must agree
	}
	if operation.Begin < r.from && shape.Has(journal.Cancelled|journal.Failed) {
		wasCounted := operation.Sends() || r.claimants[index] || shape.RefusesCollective()
		r.surprised = r.surprised || wasCounted
	}
	kind := operation.Posted.Call.Kind()
	// A call that blocks competes from when it gets its message. Only with threads is that not when it began.
	if operation.Result == nil && !operation.Posted.Has(journal.Takes) && !operation.Posted.Call.Is(mpi.Nonblocking) &&
		(kind == mpi.Receive || kind == mpi.Probe || kind == mpi.MatchedProbe) {
		r.takers = append(r.takers, index)
	}
	if operation.Result == nil || !shape.Has(journal.Idle) {
		operation.Result = shape
	}
	if shape.Kind != journal.Done || operation.End >= 0 {
		return
	}
	operation.Ended, operation.End = now, int32(len(r.Timeline))
	r.Timeline = append(r.Timeline, Mark(index<<1|1))
	if shape.Receives() {
		probe, found := r.probeOf[index]
		if delete(r.probeOf, index); !found {
			probe = -1
		}
		r.receives = append(r.receives, completedReceive{operation: index, probe: probe})
	}
}

func (r *rankReader) markReturned() {
	for ; r.returned < len(r.receives); r.returned++ {
		r.receives[r.returned].returned = int32(len(r.Timeline))
	}
}

// addInferredMatches takes from the job's last moment what wildcards matched while their rank could not look.
func (r *rankReader) addInferredMatches(unsettled []Event, ranks int) {
	for _, receive := range unsettled {
		if !receive.Inferred || receive.Operation == 0 || receive.Operation > r.begun || int(receive.Peer) >= ranks {
			continue
		}
		if index := r.numbers.index(receive.Operation); index >= 0 && r.Operations[index].Result == nil {
			receive.Kind, r.Operations[index].Result = journal.Match, &receive.Shape
			if !receive.Call.Is(mpi.Nonblocking) {
				r.takers = append(r.takers, index)
			}
		}
	}
}

// finish follows the rank's last event.
func (r *rankReader) finish(unsettled []Event, ranks int) {
	r.goesOn = false
	r.markUnreturned()
	r.addInferredMatches(unsettled, ranks)
}

// A call that has not returned has not handed its receives to the program at any place.
func (r *rankReader) markUnreturned() {
	for i := r.returned; i < len(r.receives); i++ {
		r.receives[i].returned = int32(len(r.Timeline)) + 1
	}
}
