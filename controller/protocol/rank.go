package protocol

import (
	"slices"
	"time"

	"unhang/internal/mpi"
	"unhang/session"
)

// Phase is what a rank is doing.
type Phase uint8

// The phases.
const (
	Unknown   Phase = iota // it has not reported, or no longer does
	Computing              // outside MPI
	InMPI                  // in a call
	Polling                // its polls keep failing
	Stopped                // by the replay, at a receive or a call
	Finalized
	Exited
	Crashed
)

func (p Phase) String() string {
	return [...]string{"unknown", "computing", "in MPI", "polling", "stopped", "finalized", "exited", "crashed"}[p]
}

// Waits reports whether a rank in this phase depends on others to move.
func (p Phase) Waits() bool { return p == InMPI || p == Polling }

// Rank is the live status of one rank.
type Rank struct {
	Phase Phase
	Host  string
	PID   int
	// Call is the call that it is in or polls with, else its last. For has what that waits for.
	Call session.Event
	For  []session.Event
	// Doing puts the first of For, or else Call, into words, and Site is Call's.
	Doing, Site string
	Library     string // the library function that is called at Site, if any
	Receives    uint64
	Progress    uint64 // completed communication; its growth is the heartbeat
	// Activity grows with anything that the rank does in MPI or takes from the record.
	Activity uint64
	// At is where it is stopped, or else the last such place that it has passed. A rank that is in a call has passed only the one before it.
	At CallStop

	// In replay only.
	StopAt     uint64   // the receive at which it is or will be stopped; 0 for none
	Payload    *Payload // of that receive, once stopped, if it could be read
	RecordLeft bool     // the record has more for it
	Held       bool     // it holds back a receive whose match the record does not know
	TID        int      // the kernel's id of the thread that is stopped
	// Threaded is true if several of its threads call MPI in the record. The numbers of its calls then differ from run to run.
	Threaded bool
	// Buffers has those of its latest collectives, while it is stopped or waits near a stop.
	Buffers []CollectiveBuffer
	// Line is set while it is Stopped at a line or by gdb. At and Receives are then what it has passed.
	Line       *LineStop
	StepsLines bool // it is on its way to a line
	Debugged   bool // gdb can run it
	Traced     bool // by its agent or by gdb, which slows it
}

// Payload is the start of a received message, or of a collective's buffer.
type Payload struct {
	Element     string // a predefined datatype, such as "MPI_INT"; "MPI_BYTE" for mixed types
	ElementSize int
	Data        []byte
}

// pollsAreRecent is how long after its last failed poll a rank still counts as polling.
const pollsAreRecent = time.Second

// RankOf says what a rank is doing at a time of the session. It is the one rule for a live job and a stored one.
func RankOf(state *session.RankState, process session.Process, definitions session.Definitions, now time.Duration) Rank {
	rank := Rank{Phase: Computing, PID: process.PID, Receives: state.Receives, Progress: state.Progress, Activity: ActivityOf(state)}
	if len(state.Recent) > 0 {
		rank.Call = state.Recent[len(state.Recent)-1]
		rank.At = CallStop{Number: rank.Call.Operation, Before: isInside(state, rank.Call.Operation)}
	}
	// Backwards, so that the main thread's first wait has the last word.
	for _, thread := range slices.Backward(state.Threads) {
		for _, wait := range slices.Backward(state.Waits(thread)) {
			switch {
			case !wait.Polling:
				rank.Phase = InMPI
			case now-thread.PolledAt < pollsAreRecent:
				rank.Phase = Polling
			default:
				continue
			}
			rank.Call = wait.Event
			rank.For = slices.Concat(wait.For, rank.For)
		}
	}
	rank.describe(definitions)
	switch {
	case process.Signal != 0, process.Aborted, process.Fatal.Call != "", process.Terminated, process.Gone && !process.Exited:
		rank.Phase = Crashed
	case process.Gone:
		rank.Phase = Exited
	case state.Finalized:
		rank.Phase = Finalized
	case !process.Recorded:
		rank.Phase = Unknown
	}
	return rank
}

func isInside(state *session.RankState, call uint64) bool {
	for _, thread := range state.Threads {
		if len(thread.Inside) > 0 && thread.Inside[len(thread.Inside)-1].Operation == call {
			return true
		}
	}
	return false
}

// ActivityOf grows with anything that a rank does in MPI.
func ActivityOf(state *session.RankState) uint64 { return state.Operations + state.Progress }

func (r *Rank) describe(definitions session.Definitions) {
	call := r.Call.Call
	if call == 0 {
		return
	}
	site := definitions.Sites[r.Call.Site]
	r.Site, r.Library = site.String(), site.Library
	r.Doing = definitions.Describe(r.Call.Shape)
	waitsForOthers := call.Kind() == mpi.WaitsForAll || call.Kind() == mpi.WaitsForAny || call.Kind() == mpi.Compound
	if waitsForOthers && len(r.For) > 0 {
		r.Doing = call.String() + ": " + definitions.Describe(r.For[0].Shape)
	}
}
