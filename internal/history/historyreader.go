package history

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// A timeline's marks are 32 bits wide.
const mostOperations = 1 << 29

// Source is what a History is read from.
type Source struct {
	Definitions Definitions
	// Start is the state at the journal's first event. It has every rank of the job.
	Start State
	// Operations has the number of each rank's, if known. Lists that grow need half as much again, and leave gaps.
	Operations map[int]int64
	// EachBlock visits the journal, each rank's blocks in order, until visit returns false.
	EachBlock func(visit func(rank int, block *journal.Block) bool) error
	// Unsettled returns the wildcard receives whose match a rank had not reported when the job was cut short.
	Unsettled func(rank int) []Event
}

// Read takes in a whole journal and matches its messages.
func Read(source Source) (*History, error) {
	ranks := len(source.Start.Ranks)
	h := &History{Definitions: source.Definitions, Ranks: make([]RankHistory, ranks), start: source.Start}
	readers := make([]rankReader, ranks)
	for rank := range readers {
		room := min(source.Operations[rank], mostOperations) + int64(len(h.start.Ranks[rank].Pending))
		h.Ranks[rank].Operations = make([]Operation, 0, room)
		h.Ranks[rank].Timeline = make([]Mark, 0, 2*room)
		readers[rank] = newRankReader(&h.Ranks[rank], h.start.Ranks[rank])
	}
	var readErr error
	err := source.EachBlock(func(rank int, block *journal.Block) bool {
		readErr = readers[rank].add(block, ranks)
		return readErr == nil
	})
	if err = cmp.Or(err, readErr); err != nil {
		return nil, err
	}
	for rank := range readers {
		readers[rank].finish()
		readers[rank].addInferredMatches(source.Unsettled(rank), ranks)
	}
	h.match()
	h.numberCollectives()
	h.deriveClocks()
	h.precedence, h.inboxes = sync.OnceValue(h.buildPrecedence), sync.OnceValue(h.findInboxes)
	for rank := range h.Ranks {
		h.Ranks[rank].contest = sync.OnceValue(func() *Contest { return h.NewContest(rank) })
	}
	return h, nil
}

// rankReader builds one RankHistory from events.
type rankReader struct {
	*RankHistory
	carried  []Event // pending at the journal's start; they come first in Operations
	base     uint64  // the number of the last operation before the journal's start
	inside   map[uint32][]int32
	returned int             // receives whose call has returned
	probeOf  map[int32]int32 // for a matched receive
}

func newRankReader(r *RankHistory, start RankState) rankReader {
	r.Skipped, r.outOfOrder = start.Receives, sync.OnceValue(r.findOutOfOrder)
	reader := rankReader{RankHistory: r, carried: start.Pending, base: start.Operations, inside: map[uint32][]int32{}, probeOf: map[int32]int32{}}
	for i := range start.Pending {
		reader.begin(&start.Pending[i].Shape, start.Pending[i].Time)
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
func (r *rankReader) find(back uint64) int32 {
	inJournal := uint64(len(r.Operations) - len(r.carried))
	if back-1 < inJournal {
		return int32(uint64(len(r.Operations)) - back)
	}
	number := r.base + inJournal - back + 1
	return int32(slices.IndexFunc(r.carried, func(event Event) bool { return event.Operation == number }))
}

func (r *rankReader) add(block *journal.Block, ranks int) error {
	if len(r.Operations) > mostOperations {
		return fmt.Errorf("a rank's journal has more than %d operations; record with a smaller --journal-limit", mostOperations)
	}
	if block.Operations != r.base+uint64(len(r.Operations)-len(r.carried)) || slices.ContainsFunc(block.Shapes, func(s Shape) bool { return int(s.Peer) >= ranks }) {
		return fmt.Errorf("%w: a part of the journal is missing or belongs to another job", chunk.ErrDamaged)
	}
	shapes := slices.Clone(block.Shapes)
	for i, symbol := range block.Sequence {
		r.addEvent(&shapes[symbol], time.Duration(block.Times[i])*time.Microsecond)
	}
	return nil
}

func (r *rankReader) addEvent(shape *Shape, now time.Duration) {
	switch shape.Kind {
	case journal.Enter, journal.Post:
		index := r.begin(shape, now)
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
		}
	}
	if calls := r.inside[shape.Thread]; shape.Has(journal.Returns) {
		if len(calls) > 0 {
			r.Operations[calls[len(calls)-1]].Ended, r.inside[shape.Thread] = now, calls[:len(calls)-1]
		}
		r.markReturned()
	}
}

func (r *rankReader) settle(index int32, shape *Shape, now time.Duration) {
	operation := &r.Operations[index]
	if operation.End >= 0 && shape.Receives() != operation.Result.Receives() {
		return // only in a damaged journal; the timeline and the list of receives must agree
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
	last := r.base + uint64(len(r.Operations)-len(r.carried))
	for _, receive := range unsettled {
		if !receive.Inferred || receive.Operation == 0 || receive.Operation > last || int(receive.Peer) >= ranks {
			continue
		}
		if index := r.find(last - receive.Operation + 1); index >= 0 && r.Operations[index].Result == nil {
			receive.Kind, r.Operations[index].Result = journal.Match, &receive.Shape
			if !receive.Call.Is(mpi.Nonblocking) {
				r.takers = append(r.takers, index)
			}
		}
	}
}

// A call that never returned has not handed its receives to the program at any place.
func (r *rankReader) finish() {
	for ; r.returned < len(r.receives); r.returned++ {
		r.receives[r.returned].returned = int32(len(r.Timeline)) + 1
	}
}
