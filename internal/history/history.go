package history

import (
	"cmp"
	"slices"
	"time"

	"unhang/cdc"
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// History is a job's journal in memory, with each receive tied to its send. It is read-only.
type History struct {
	Definitions
	Ranks []RankHistory

	// backlog counts, by channel, the messages whose sends come before all that are here, less the receives that do.
	backlog    map[journal.Channel]int64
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

	opening
	goesOn bool // the rank's journal has more than is here

	receives          []completedReceive
	earlier           []completedReceive // in a window, those among Skipped whose operations are carried
	ties              []tie              // by operation
	probesWithoutSend []probed
	takers            []int32 // receives and probes, in the order in which MPI offered them messages
	collectives       map[CommID][]int32
	outOfOrder        func() []bool
	claims            map[Ref]int32 // sends that stand in line for a receive that was never seen to take them
	// guessed has the receives behind a wildcard that never shows its match. That may have taken their sends instead.
	guessed map[int32]bool
	contest func() *Contest
}

// opening is what a rank did before the part of its timeline that is new in a history.
type opening struct {
	inherited int32 // the first operations were pending at the journal's start, and are counted in its backlog
	from      int32 // the marks before this one have their clocks from an earlier window
	clock     uint64
	received  []uint64          // for each operation that is carried, the receives before it
	entered   map[CommID]uint64 // collectives
}

// probed is a receive, and the probe that saw its message.
type probed struct{ receive, probe int32 }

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

// OutOfOrder reports whether the n-th receive is among the fewest that would have to move to put the rank's receives
// in the order of their clocks. Only those count whose order was free. The first call sorts them all.
func (r *RankHistory) OutOfOrder(n uint64) bool { return r.outOfOrder()[n-r.Skipped-1] }

func (r *RankHistory) findOutOfOrder() []bool {
	var places []int
	var clocks []uint64
	var senders []int32
	var call mpi.Call // the latest to begin before the receive completed
	marks := r.Timeline
	for place, receive := range r.receives {
		if r.ties[receive.operation] == sendAhead {
			break // it has no clock yet
		}
		operation := &r.Operations[receive.operation]
		for ; len(marks) > 0 && len(r.Timeline)-len(marks) < int(operation.End); marks = marks[1:] {
			if !marks[0].Completes() {
				call = r.Operations[marks[0].Index()].Posted.Call
			}
		}
		if r.hadFreeOrder(receive, call) {
			places = append(places, place)
			clocks = append(clocks, operation.Clock)
			senders = append(senders, operation.Result.Peer)
		}
	}
	outOfOrder := make([]bool, len(r.receives))
	for i, moved := range cdc.OutOfOrder(clocks, senders) {
		outOfOrder[places[i]] = moved
	}
	return outOfOrder
}

// hadFreeOrder is false for a receive whose place among the others the program has fixed.
func (r *RankHistory) hadFreeOrder(receive completedReceive, completedBy mpi.Call) bool {
	if receive.probe >= 0 {
		if probe := r.Operations[receive.probe].Posted; probe.Has(journal.AnySource) || probe.Call.Is(mpi.Polls) {
			return true
		}
	}
	return r.Operations[receive.operation].Posted.Has(journal.AnySource) || completedBy.Kind() == mpi.WaitsForAny || completedBy.Is(mpi.Polls)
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
