package session

import (
	"unhang/internal/history"
)

// History is a job's journal in memory, with each receive tied to its send. It is read-only.
// Each rank's receives are numbered from 1, in the order in which they completed.
//
//	Definitions  embedded: Sites, Comms, Describe
//	Ranks []RankHistory
//
//	Receive(rank int, n uint64) Receive     a rank's n-th receive, which the journal must hold
//	Alternatives(rank int, n uint64) []Ref  the sends that it could have matched instead
//	At(Ref) *Operation
//	Message(send Ref) Message
//	Causes(Ref, visit func(Ref))            what must have begun before an operation can complete
//	Precedence() *Precedence
//	NewPast() *Past
type History = history.History

// RankHistory is one rank's part of a History.
//
//	Operations []Operation  in the order in which they began
//	Timeline []Mark         their beginnings and completions, as the rank saw them
//	Skipped uint64          receives from before the journal's start
//
//	Receives() uint64            the number of the last
//	Has(n uint64) bool           the journal holds the n-th
//	Wildcards() iter.Seq[int32]  receives and probes from any source, as places in Operations
//	Contest() *Contest
type RankHistory = history.RankHistory

// Receive is a completed receive.
//
//	N uint64
//	Source, Tag int32
//	Bytes int64
//	Comm CommID
//	Wildcard bool        it, or the probe that led to it, left source or tag open
//	Site, SendSite SiteID
//	Time time.Duration
//	Operation, Send Ref  Send is None if the journal lacks it
type Receive = history.Receive

// Operation is a call, or a send or receive that a call posted.
//
//	Posted *Shape     as the program asked for it
//	Result *Shape     nil until its match or completion was seen
//	Began, Ended time.Duration
//	Partner Ref       a send's receive, the send of a receive or probe, or None
//	Clock uint64      a message's Lamport clock; a collective's number on its communicator
//	Begin, End int32  its places in the timeline; End is -1 if it did not complete
type Operation = history.Operation

// Ref names an operation by its Rank, and its Index in that rank's Operations.
type Ref = history.Ref

// None is the Ref to no operation.
var None = history.None

// Mark is an entry of a timeline.
//
//	Index() int32     the operation's place in Operations
//	Completes() bool  if not, the operation begins here
type Mark = history.Mark

// Place is a Rank, and as Mark a place in that rank's timeline, such as the Begin or End of an [Operation].
type Place = history.Place

// Precedence is the happens-before relation, by what MPI guarantees alone. It is safe for concurrent use.
//
//	Before(a, b Place) bool  a came before b in every run with these matches
type Precedence = history.Precedence

// Horizon numbers what a rank knows of the others. The methods HorizonAt and Seen of [Precedence]
// use it to answer many questions about the same places.
type Horizon = history.Horizon

// Past is a set of events that holds, with each, all that happened before it.
//
//	Length []int32  how much of each rank's timeline it holds
//	Include(rank, length int32)
//	IncludeReceive(rank int, n uint64)
//	Clone() *Past
type Past = history.Past

// Contest says which other messages the wildcards of one rank could have matched. Unlike
// the method Alternatives of [History], it also serves wildcards that never completed.
//
//	AppendAlternatives(to []Ref, wildcard int32) []Ref
type Contest = history.Contest
