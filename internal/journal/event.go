// Package journal holds a rank's MPI calls as events, codes them in blocks,
// and folds them into the state of a job.
package journal

import (
	"cmp"
	"time"

	"unhang/internal/mpi"
)

// Kind says what an event reports.
type Kind uint8

// Enter and Post each begin an operation. Operations are numbered from 1 per rank.
const (
	Enter  Kind = iota // the program made a call
	Post               // the current call began one more operation
	Match              // a receive has its message, and has not completed
	Done               // an operation completed
	Leave              // the current call returned
	Sum                // Bytes is the checksum of a send's payload, or of what a collective read or wrote
	Refuse             // MPI returned an error for a call whose arguments make no operation, such as a receive of a negative count
)

// The Tag of a collective's Sum.
const (
	SumOfInput = iota
	SumOfResult
)

// Flags qualify an event.
type Flags uint8

// The flags.
const (
	Returns   Flags = 1 << iota // the current call returned with this event
	AnySource                   // posted with MPI_ANY_SOURCE
	AnyTag                      // posted with MPI_ANY_TAG
	Takes                       // the first event that shows which message the operation took
	Cancelled                   // withdrawn in time
	Failed                      // MPI reported an error and did nothing
	Exclusive                   // of a lock
	Idle                        // no progress: a request that was freed, a lock, or a repeated read
	Wildcard  = AnySource | AnyTag
	// NoSuchRank, on a send, receive or probe with PeerNone, means a rank beyond its communicator and not MPI_PROC_NULL.
	NoSuchRank = Exclusive
	// NotEntered, on a collective that Failed, means that MPI refused its arguments. No other rank knows of it.
	NotEntered = Exclusive
	// UnknownRequest, on a Report, means that the call also holds a request that the journal does not have.
	UnknownRequest = Idle
)

// The peers that are no world rank, and the tag that is none.
const (
	PeerAny     = -1
	PeerNone    = -2
	PeerOutside = -3 // a process of another job
	TagAny      = -1
)

// SiteID identifies a place in the program from which MPI is called.
type SiteID uint64

// CommID identifies a communicator, window or file, alike on all ranks and in every run.
type CommID uint64

// World is MPI_COMM_WORLD. Zero is no communicator.
const World CommID = 1

// Shape is an event without its time. A program repeats few shapes many times.
type Shape struct {
	Kind  Kind     `json:"-"`
	Flags Flags    `json:"flags,omitempty"`
	Call  mpi.Call `json:"call"`
	// Thread is 0 for the main thread, and for another the same in every run.
	Thread uint32 `json:"thread,omitempty"`
	Site   SiteID `json:"site,omitempty"` // of Enter, Post and Refuse only
	Comm   CommID `json:"comm,omitempty"`
	// Peer is a world rank. In Match and Done of a receive, it and Tag and Bytes are the message's.
	Peer  int32 `json:"peer"`
	Tag   int32 `json:"tag,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	// Back, unless 0, says how many operations ago the one that the event is about began; 1 is the latest.
	Back uint64 `json:"back,omitempty"`

	// Via is the call by which the program made the operation, if that is not Call: an MPI_Sendrecv, or the maker of a persistent request.
	Via mpi.Call `json:"via,omitempty"`
	// Error is the class of the error with which a call or operation ended.
	Error mpi.ErrorClass `json:"error,omitempty"`
	// Count is that of the elements, where an operation begins. In a collective with two counts, it is the one to send.
	Count     int64           `json:"count,omitempty"`
	Arguments PackedArguments `json:"arguments,omitempty"`
}

// Name returns the call as the program wrote it. Call is the one that it behaves as.
func (s *Shape) Name() mpi.Call { return cmp.Or(s.Via, s.Call) }

// Has reports whether any of the flags is set.
func (s *Shape) Has(flags Flags) bool { return s.Flags&flags != 0 }

// Begins reports whether the event takes the next operation number.
func (s *Shape) Begins() bool { return s.Kind <= Post }

// Opens reports whether the event begins an operation that a Done will end.
func (s *Shape) Opens() bool {
	switch s.Call.Kind() {
	case mpi.Local, mpi.Start, mpi.End, mpi.Compound, mpi.WaitsForAll, mpi.WaitsForAny:
		return false
	case mpi.Synchronize:
		return s.Begins() && !s.Call.Is(mpi.Polls)
	}
	return s.Begins() && !s.Has(Failed)
}

// Sends reports whether the event puts a message on its way.
func (s *Shape) Sends() bool { return s.Opens() && s.Call.Kind() == mpi.Send && s.Peer != PeerNone }

// Receives reports whether the event completes a receive. Those are what stepping counts.
func (s *Shape) Receives() bool {
	kind := s.Call.Kind()
	return s.Kind == Done && (kind == mpi.Receive || kind == mpi.MatchedReceive) && s.Peer != PeerNone && !s.Has(Cancelled|Failed|Idle)
}

// Accepts reports whether a receive or probe, as it was posted, takes a message of this channel.
func (s *Shape) Accepts(comm CommID, sender, tag int32) bool {
	return s.Comm == comm && (s.Peer == PeerAny || s.Peer == sender) && (s.Tag == TagAny || s.Tag == tag)
}

// RefusesCollective reports whether the event ends a collective that counts as never entered.
func (s *Shape) RefusesCollective() bool { return s.failsCollective() && s.Has(NotEntered) }

func (s *Shape) failsCollective() bool {
	return s.Kind == Done && s.Has(Failed) && s.Call.Kind() == mpi.Collective
}

// SumsCollective reports whether the event is the checksum of a collective's input or result.
func (s *Shape) SumsCollective() bool { return s.Kind == Sum && s.Call.Kind() == mpi.Collective }

// Progresses reports whether the event shows completed communication or file access.
func (s *Shape) Progresses() bool {
	switch s.Call.Kind() {
	case mpi.Send, mpi.Receive, mpi.MatchedReceive:
		return s.Kind == Done && s.Peer != PeerNone && !s.Has(Cancelled|Failed|Idle)
	case mpi.Collective, mpi.OneSided, mpi.FileAccess:
		return s.Kind == Done && !s.Has(Failed|Idle)
	case mpi.Start, mpi.End:
		return true
	}
	return false
}

// Event is one entry of a rank's journal.
type Event struct {
	Shape
	// Operation is the number of the operation that the event begins, or else of the latest.
	Operation uint64 `json:"operation"`
	// Time is since the session began, to the microsecond.
	Time time.Duration `json:"time"`
	// Inferred is true for a pending receive whose match is known only from the senders' side.
	Inferred bool `json:"inferred,omitempty"`
	// Round is, for a pending nonblocking collective in a State, its number in its Series.
	Round uint64 `json:"round,omitempty"`
}

// About returns the number of the earlier operation that the event concerns, or 0.
func (e *Event) About() uint64 {
	if e.Back == 0 || e.Back > e.Operation {
		return 0
	}
	return e.Operation - e.Back + 1
}
