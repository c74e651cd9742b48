package session

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// History is a job's journal in memory, with each receive tied to its send. It is read-only.
type History struct {
	Definitions
	Ranks []RankHistory
	start State

	precedence func() *Precedence
	inboxes    func() [][]Ref // by receiver, the sends in the order of sender and sending
}

// RankHistory is one rank's part of a History.
type RankHistory struct {
	// Operations has every call, and every operation that a call posted, in the order in which they began.
	Operations []Operation
	// Timeline has the beginnings and completions of operations, in the order in which the rank saw them.
	Timeline []Mark
	// Skipped counts the receives from before the journal's start.
	Skipped uint64

	receives    []completedReceive
	takers      []int32 // receives and probes, in the order in which MPI offered them messages
	collectives map[CommID][]int32
	outOfOrder  func() []bool
	claims      map[Ref]int32 // sends that stand in line for a receive that was never seen to take them
	contest     func() *Contest
}

type completedReceive struct {
	operation int32
	probe     int32 // the probe that led to it, or -1
	returned  int32 // the length of the timeline when its call returned
}

// Ref names an operation in a History.
type Ref struct{ Rank, Index int32 }

// None is the Ref to no operation.
var None = Ref{-1, -1}

// Mark is an entry of a timeline.
type Mark int32

// Index returns the operation's place in Operations.
func (m Mark) Index() int32 { return int32(m >> 1) }

// Completes reports whether the operation completes here; if not, it begins.
func (m Mark) Completes() bool { return m&1 != 0 }

// Operation is a call or something that a call posted.
type Operation struct {
	Posted *Shape // as the program asked for it
	// Result is nil until a receive's match or any operation's completion was seen.
	Result       *Shape
	Began, Ended time.Duration // Ended is 0 if it never did; for a call that is no operation, when it returned
	// Partner is a send's receive, the send of a receive or probe, or None.
	Partner Ref
	// Clock is a message's Lamport clock, from 1, at both its ends. For a collective it is its number on its communicator.
	Clock uint64
	// Begin and End are its places in the timeline. End is -1 if it did not complete.
	Begin, End int32
}

// At returns an operation.
func (h *History) At(ref Ref) *Operation { return &h.Ranks[ref.Rank].Operations[ref.Index] }

// Sends reports whether the operation put a message on its way.
func (o *Operation) Sends() bool {
	return o.Posted.Sends() && o.Posted.Peer >= 0 && (o.Result == nil || !o.Result.Has(journal.Failed|journal.Cancelled))
}

// Receive is a completed receive, as the order pane shows it.
type Receive struct {
	N           uint64 // from 1, in the order of completion
	Source, Tag int32
	Bytes       int64
	Comm        CommID
	// Wildcard is true if it, or the probe that led to it, left source or tag open.
	Wildcard bool
	Clock    uint64 // 0 if the send is not in the journal
	// Site is where it was posted. ProbeSite and SendSite are 0 where there is none.
	Site, ProbeSite, SendSite SiteID
	Time                      time.Duration
	Operation, Send           Ref
}

// Receives returns the number of the rank's last receive. Those up to Skipped are not in the journal.
func (r *RankHistory) Receives() uint64 { return r.Skipped + uint64(len(r.receives)) }

// Has reports whether the journal holds the rank's n-th receive.
func (r *RankHistory) Has(n uint64) bool { return n > r.Skipped && n <= r.Receives() }

// Receive returns a rank's n-th receive, which the journal must hold.
func (h *History) Receive(rank int, n uint64) Receive {
	r := &h.Ranks[rank]
	completed := r.receives[n-r.Skipped-1]
	operation := &r.Operations[completed.operation]
	receive := Receive{
		N: n, Source: operation.Result.Peer, Tag: operation.Result.Tag, Bytes: operation.Result.Bytes, Comm: operation.Posted.Comm,
		Wildcard: operation.Posted.Has(journal.Wildcard), Clock: operation.Clock, Site: operation.Posted.Site, Time: operation.Ended,
		Operation: Ref{int32(rank), completed.operation}, Send: operation.Partner,
	}
	if completed.probe >= 0 {
		probe := r.Operations[completed.probe].Posted
		receive.Wildcard, receive.ProbeSite = receive.Wildcard || probe.Has(journal.Wildcard), probe.Site
	}
	if receive.Send != None {
		receive.SendSite = h.At(receive.Send).Posted.Site
	}
	return receive
}

// OutOfOrder reports whether the n-th receive is among the fewest that would have to
// move to put the rank's receives in the order of their clocks. The first call sorts them all.
func (r *RankHistory) OutOfOrder(n uint64) bool { return r.outOfOrder()[n-r.Skipped-1] }

func (r *RankHistory) findOutOfOrder() []bool {
	clocks, senders := make([]uint64, len(r.receives)), make([]int32, len(r.receives))
	for i, receive := range r.receives {
		clocks[i], senders[i] = r.Operations[receive.operation].Clock, r.Operations[receive.operation].Result.Peer
	}
	return cdc.OutOfOrder(clocks, senders)
}

// ReceivesBefore returns how many receives a rank must have handed to the program to reach a place in its timeline.
func (r *RankHistory) ReceivesBefore(place int32) uint64 {
	n, _ := slices.BinarySearchFunc(r.receives, place+1, func(receive completedReceive, place int32) int { return cmp.Compare(receive.returned, place) })
	return r.Skipped + uint64(n)
}

// ReceiveNumber returns the number of the receive that an operation is, or 0.
func (r *RankHistory) ReceiveNumber(index int32) uint64 {
	n, found := slices.BinarySearchFunc(r.receives, r.Operations[index].End, func(receive completedReceive, end int32) int {
		return cmp.Compare(r.Operations[receive.operation].End, end)
	})
	if !found {
		return 0
	}
	return r.Skipped + uint64(n) + 1
}

// A timeline's marks are 32 bits wide.
const mostOperations = 1 << 29

func (j *Job) readHistory() (_ *History, err error) {
	if err := j.HasJournal(); err != nil {
		return nil, err
	}
	h := &History{Ranks: make([]RankHistory, j.Ranks)}
	if h.Definitions, err = j.Definitions(); err != nil {
		return nil, err
	}
	if h.start, err = j.Start(); err != nil {
		return nil, err
	}
	readers := make([]rankReader, j.Ranks)
	for rank := range readers {
		readers[rank] = newRankReader(&h.Ranks[rank], h.start.Ranks[rank])
	}
	var readErr error
	err = j.eachBlock(-1, func(rank int, block *journal.Block) bool {
		readErr = readers[rank].add(block, j.Ranks)
		return readErr == nil
	})
	if err = cmp.Or(err, readErr); err != nil {
		return nil, err
	}
	for rank := range readers {
		readers[rank].finish()
		readers[rank].addInferredMatches(j, rank)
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
	if len(r.Operations)+len(block.Sequence) > cap(r.Operations) {
		r.Operations = slices.Grow(r.Operations, len(r.Operations)) // append would copy a long history five times over
	}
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
func (r *rankReader) addInferredMatches(j *Job, rank int) {
	if j.session.Outcome == Running || j.session.Outcome == Finished {
		return
	}
	moment, err := j.Moment()
	if err != nil {
		return // they stay unknown
	}
	last := r.base + uint64(len(r.Operations)-len(r.carried))
	for _, receive := range moment.Unsettled(rank) {
		if !receive.Inferred || receive.Operation == 0 || receive.Operation > last || int(receive.Peer) >= j.Ranks {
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
