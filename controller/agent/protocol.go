// Package agent is the process beside the ranks. It drains their rings into the
// session, feeds a replay its order, and samples stacks. The controller calls
// the methods of Service over net/rpc; everything that crosses is plain data.
package agent

import (
	"time"

	"unhang/internal/rankset"
	"unhang/session"
)

// Config is the first thing that an agent is told.
type Config struct {
	Session      session.Dir
	Started      time.Time
	Socket       string // the abstract name on which ranks reach the agent
	Tracer       int    // the process whose descendants may trace the ranks
	Cache, MPICC string
	Flags        []string // for compiling the wrappers
	Checksums    bool
	CallPaths    bool
	TraceIO      bool
	Delays       Delays
	Guard        Guard
	JournalLimit int64
	// Writers has the ranks whose writes count for the I/O timeout; empty is all.
	Writers rankset.Set
	// AnyWriter makes every file that grows count too.
	AnyWriter bool
	Replay    *Replay
}

// Replay says what to replay.
type Replay struct {
	Session string
	Jobs    []int // the recorded jobs, in the order in which they will be launched
	// StopIn is the recorded job whose ranks stop at their first receive, or 0.
	StopIn int
	// Protected has the files that the replay may not write.
	Protected []string
	Flip      Flip
}

// Phase is what a rank is doing.
type Phase uint8

// The phases.
const (
	Unknown   Phase = iota // it has not reported, or no longer does
	Computing              // outside MPI
	InMPI                  // in a call
	Polling                // its polls keep failing
	Stopped                // by the replay, at a receive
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
	PID   int
	// Call is the call that it is in or polls with, else its last. For has what that waits for.
	Call session.Event
	For  []session.Event
	// Doing puts the first of For, or else Call, into words, and Site is Call's.
	Doing, Site string
	Receives    uint64
	Progress    uint64 // completed communication; its growth is the heartbeat
	// Activity grows with anything that the rank does in MPI or takes from the record.
	Activity uint64

	// In replay only.
	StopAt     uint64   // the receive at which it is or will be stopped; 0 for none
	Payload    *Payload // of that receive, once stopped, if it could be read
	RecordLeft bool     // the record has more for it
	Held       bool     // it holds back a receive whose match the record does not know
}

// Payload is the start of a received message.
type Payload struct {
	Element     string // a predefined datatype, such as "MPI_INT"; "MPI_BYTE" for mixed types
	ElementSize int
	Data        []byte
}

// Status is the state of the node.
type Status struct {
	Job    int // the current one's number, or 0 before the first
	Ranks  []Rank
	Active bool // some job's ranks are all past MPI_Init, and not all past MPI_Finalize
	Busy   bool // the agent is compiling or sampling, and ranks wait for it
	// Unrecorded is true if a process called MPI and no wrappers could be given to it.
	Unrecorded bool
	// Progress and Writes only ever grow: with completed communication or
	// growing files, and with the writes that the I/O timeout counts.
	Progress, Writes uint64
	Notices          []string // all so far
	// Replaying is the recorded job that the current one repeats, or 0.
	Replaying  int
	Divergence *session.Divergence
	// Gap is how long the record took from the last event that the replay has repeated to the next; -1 if unknown.
	Gap time.Duration
	// Refused is a protected file that the replay tried to write.
	Refused string
}

// Look asks for a moment of the current job.
type Look struct {
	Rounds int // of stack samples; with none, nothing is stored
	// Outcome is stored with the moment.
	Outcome session.Outcome
}

// Sight is the answer to a Look. Moment is nil if no job is running.
type Sight struct {
	Job         int
	Moment      *session.Moment
	Definitions session.Definitions
}

// Steering moves the stops of a replay.
type Steering struct {
	StopAt map[int]uint64
	// Release removes all stops, also for ranks that have yet to report.
	Release bool
	// Hurry makes stopped ranks drive MPI's progress often, for the sake of those that move.
	Hurry bool
	// Suspend has the ranks that only spin in MPI for one that is stopped. Any later Steering resumes them.
	Suspend rankset.Set
	// Unhold posts the receives that are held back.
	Unhold bool
}

// Ending tells the agent to close the session's jobs.
type Ending struct {
	// Outcome is for jobs that are still running. Running means that the launcher ended by itself.
	Outcome session.Outcome
}

// Summary is what the agent knows at the end.
type Summary struct {
	Jobs       int
	Crashed    bool
	Divergence *session.Divergence
	Warnings   []string
	Notices    []string
	Refused    string
	// Unrecorded is true if a process called MPI and no wrappers could be given to it.
	Unrecorded bool
}
