// Package trace compresses a job's journal into one program for all ranks:
// loops within a rank, and lists of ranks and relative peers across them.
package trace

import (
	"cmp"
	"iter"
	"sync"
	"time"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/session"
)

// MostRanks is the largest job that a trace can describe.
const MostRanks = 1 << 20

// Trace is the calls of all ranks of a job.
type Trace struct {
	Ranks   int
	Outcome session.Outcome
	// Duration is the longest time of a rank from MPI_Init to MPI_Finalize, or to its last call.
	Duration time.Duration
	// PredictedFrom has the sizes of the traces that this one was extrapolated from, if it was.
	PredictedFrom []int64
	Comms         []*Family // the first is MPI_COMM_WORLD
	Nodes         []*Node
	Ends          []End // of the ranks that neither finalized nor are inside a call
}

// Flags qualify a call.
type Flags uint16

// The flags.
const (
	Loop      Flags = 1 << iota // no call, but a body that repeats
	Irregular                   // of a loop: each turn makes the one call of the body that Order names
	AnySource
	AnyTag
	Started    // no call, but an operation that the call before it started
	Refused    // MPI reported an error at once
	Failed     // MPI reported an error on completion
	Cancelled  // in time
	Unreceived // a receive that did not complete
	Stuck      // the call never returned
	Polling    // no call that returned, but the poll that kept failing when the job ended
	Exclusive  // of a lock
	// NoSuchPeer and NoSuchSource tell a rank that does not exist from MPI_PROC_NULL. The field holds Nobody for both.
	NoSuchPeer
	NoSuchSource
)

// Signature is what the calls of one node have in common.
type Signature struct {
	Call   mpi.Call
	Flags  Flags
	Comm   int32 // a place in Trace.Comms
	Thread uint32
	Site   string
}

// Field is a number in which the calls of one node may differ.
type Field int

// The fields. Source and SourceTag are those of the message that matched, if one did.
const (
	Peer Field = iota // destination, root or target
	Tag
	Bytes
	Source
	SourceTag
	Room     // of the receive's buffer
	Received // bytes
	Requests // how many the call concerns
	// Which has, for each of those, its place among the rank's open requests once those before it are taken out.
	Which
	Turns // of a loop
	Order // the Label of each turn's call in an irregular loop
	fieldCount
)

var fieldNames = [fieldCount]string{"peer", "tag", "size", "source", "tag", "buffer size", "received size", "number of requests", "choice of requests", "count", "order"}

func (f Field) String() string { return fieldNames[f] }

// IsRank reports whether the field names a rank, or else one of the journal's negative peers.
func (f Field) IsRank() bool { return f == Peer || f == Source }

var (
	allFields = []Field{Peer, Tag, Bytes, Source, SourceTag, Room, Received, Requests, Which, Turns, Order}
	cancel    = mpi.Named("Cancel")
	free      = mpi.Named("Request_free")
)

// Has reports whether any of the flags is set.
func (s *Signature) Has(flags Flags) bool { return s.Flags&flags != 0 }

// Fields returns the fields that such a node has.
func (s *Signature) Fields() []Field {
	switch kind := s.Call.Kind(); {
	case s.Has(Loop) && s.Has(Irregular):
		return allFields[Turns:]
	case s.Has(Loop):
		return allFields[Turns:Order]
	case s.Exchanges():
		return allFields[:Requests]
	case kind == mpi.Receive || kind == mpi.Probe || kind == mpi.MatchedProbe:
		return allFields[Source:Requests]
	case kind == mpi.MatchedReceive:
		return allFields[Source:Turns]
	case s.Waits() || s.Call == cancel || s.Call == free:
		return allFields[Requests:Turns]
	case kind == mpi.Compound || kind == mpi.Start || kind == mpi.End:
		return nil
	}
	return allFields[:Source]
}

// Exchanges reports whether the call is MPI_Sendrecv or MPI_Sendrecv_replace.
func (s *Signature) Exchanges() bool {
	return s.Call.Kind() == mpi.Compound && !s.Call.Is(mpi.Nonblocking)
}

// NamesNoRank reports whether the call gave a rank that does not exist for this field.
func (s *Signature) NamesNoRank(field Field) bool {
	return field == Peer && s.Has(NoSuchPeer) || field == Source && s.Has(NoSuchSource)
}

// Sends reports whether the call sends a message, unless its Peer is none.
func (s *Signature) Sends() bool {
	return (s.Call.Kind() == mpi.Send || s.Exchanges()) && !s.Has(Refused)
}

// Receives reports whether the call posts a receive.
func (s *Signature) Receives() bool {
	return (s.Call.Kind() == mpi.Receive || s.Call.Kind() == mpi.MatchedReceive || s.Exchanges()) && !s.Has(Refused)
}

// Waits reports whether the call is of the families of MPI_Wait and MPI_Test.
func (s *Signature) Waits() bool {
	return s.Call.Kind() == mpi.WaitsForAll || s.Call.Kind() == mpi.WaitsForAny
}

// Opens reports whether the call adds to the rank's open requests. A matched probe's message counts as one.
func (s *Signature) Opens() bool {
	return s.Call.Is(mpi.Nonblocking) && s.Call.Kind() != mpi.Compound && !s.Has(Refused) || s.Call.Kind() == mpi.MatchedProbe
}

// Closes reports whether the requests that the call concerns are no longer open afterwards.
func (s *Signature) Closes() bool { return s.Call != cancel }

// Name is the call with its site, for a sentence.
func (s *Signature) Name() string {
	if s.Site == "" {
		return s.Written().String()
	}
	return s.Written().String() + " at " + s.Site
}

// Node is a call or a loop, with the ranks that make it.
type Node struct {
	Signature
	Label  int64 // names a call within an irregular loop
	Ranks  List
	Values [fieldCount]Value
	Body   []*Node
	// Before is the time since the call before, for groups of ranks that take about as long. The last is for all other ranks.
	Before []Timing
	Inside float64 // mean microseconds in the call
}

// Base says what a Value counts from.
type Base uint8

// The bases.
const (
	Zero   Base = iota // a rank is then its place in the communicator
	Own                // the rank's number in MPI_COMM_WORLD
	Around             // the rank's place in the communicator, modulo the size of that
)

func (b Base) suits(field Field) bool {
	return b == Zero || b == Around && field.IsRank() || b == Own && (field == Tag || field == SourceTag)
}

// NoRank is added to the journal's negative peers in a Value, so that they differ from every offset.
const NoRank = -1 << 30

// IsNoRank reports whether a number in the Value of a rank's field is one of those peers.
func IsNoRank(value int64) bool { return value < NoRank }

// Value is a field on all ranks of a node.
type Value struct {
	Base Base
	// Variants has the exceptions, and last, without Ranks, what holds for all others.
	Variants []Variant
}

// Variant is the series that some ranks share.
type Variant struct {
	Ranks  List
	Series Series
}

// On returns a rank's series.
func (v *Value) On(rank int) Series {
	for i, variant := range v.Variants {
		if i == len(v.Variants)-1 || variant.Ranks.Contains(rank) {
			return variant.Series
		}
	}
	return Series{}
}

// Is reports whether the value is always and everywhere this number.
func (v *Value) Is(number int64) bool {
	return v.Base == Zero && len(v.Variants) == 1 && v.Variants[0].Series.Equal(Constant(number))
}

// Nobody is the number for MPI_PROC_NULL, and for no root, in a Value.
const Nobody = NoRank + journal.PeerNone

// Fate is what became of a rank outside MPI.
type Fate uint8

// The fates.
const (
	Computing Fate = iota
	Exited         // Code is its status
	Killed         // Code is the signal
)

// End is the fate of some ranks.
type End struct {
	Ranks List
	Fate  Fate
	Code  int64
}

// Walk yields nodes and all below them, each before its body.
func Walk(nodes []*Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { walk(nodes, yield) }
}

func walk(nodes []*Node, yield func(*Node) bool) bool {
	for _, node := range nodes {
		if !yield(node) || !walk(node.Body, yield) {
			return false
		}
	}
	return true
}

// Written returns the call as the program wrote it: for a persistent request that is started, the one that made it.
func (s *Signature) Written() mpi.Call {
	if s.Has(Started) {
		return cmp.Or(makers()[s.Call], s.Call)
	}
	return s.Call
}

// makers has, for each nonblocking call, the first persistent one that does the same.
var makers = sync.OnceValue(func() map[mpi.Call]mpi.Call {
	makers := map[mpi.Call]mpi.Call{}
	for maker := range mpi.Calls() {
		if twin := maker.Definition().Twin; maker.Is(mpi.Persistent) && twin != "" {
			makers[mpi.Named(twin)] = cmp.Or(makers[mpi.Named(twin)], maker)
		}
	}
	return makers
})
