// Package agent is the process beside the ranks of one host. It drains their rings into
// the session, feeds a replay its order, and samples stacks. The agents of a job form a
// tree below the controller; everything that crosses it is plain data, over net/rpc.
package agent

import (
	"time"

	"unhang/controller/staging"
	"unhang/internal/rankset"
	"unhang/session"
)

// Config is the first thing that an agent is told.
type Config struct {
	Session      session.Dir
	Started      time.Time
	Socket       string // the abstract name on which ranks reach their host's agent
	Spool        string // empty is the host's temporary directory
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
	Staging   staging.Config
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
	Host  string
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

// mostInDetail is the size beyond which a job's ranks are reported by behaviour, and no longer one by one.
const mostInDetail = 2048

// Group is ranks that have one status. Where they are several, it has the phase, the call's name and site, and the highest counts.
type Group struct {
	Ranks  rankset.Set
	Status Rank
}

// Status is the state of one host, or of all below a place in the tree.
type Status struct {
	Job    int  // the current one's number, or 0 before the first
	Size   int  // of that job
	Open   bool // it has not ended
	Groups []Group
	Active bool // some job's ranks are all past MPI_Init, and not all past MPI_Finalize
	Busy   bool // an agent is compiling or sampling, and ranks wait for it
	// Suspended has the ranks that a signal, a debugger or the scheduler keeps from running.
	Suspended rankset.Set
	// Dying is set while a rank that ends early waits for the other hosts to be sampled.
	Dying session.Outcome
	// Unrecorded is true if a process called MPI and no wrappers could be given to it.
	Unrecorded bool
	// Progress and Writes change with completed communication or growing
	// files, and with the writes that the I/O timeout counts.
	Progress, Writes uint64
	Notices          []string // all so far
	// Replaying is the recorded job that the current one repeats, or 0.
	Replaying  int
	Divergence *session.Divergence
	DivergedAt time.Duration
	Lag
	// Refused is a protected file that the replay tried to write.
	Refused string
}

// Lag is about the rank of a replay that is furthest behind in its record.
type Lag struct {
	Lags bool // false if no rank has anything left to repeat
	// Due is the recorded time of its next event, and Gap how long the record took to that from the one before. Both are -1 if unknown.
	Due, Gap time.Duration
}

func (l Lag) behind(other Lag) bool { return l.Lags && (!other.Lags || l.Due < other.Due) }

// Stall explains why a replay that stands still has not reached the end of its record.
type Stall struct {
	Lag
	Divergence session.Divergence
}

// Look asks for a moment of a job.
type Look struct {
	Job    int
	Rounds int // of stack samples; with any, the next Flush stores the moment
	// Watch has the ranks about which the agents first gather the evidence that a proof needs.
	Watch rankset.Set
	// Outcome and Serial are stored with the moment.
	Outcome session.Outcome
	Serial  uint64
	// Death asks for the job's one sample from before its launcher kills it.
	Death bool
}

// Sight is what follows from a Look. Moment is nil if no agent knows the job.
type Sight struct {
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

// Ending tells the agents to close the session's jobs.
type Ending struct {
	// Outcome is for jobs that are still running. Running means that the launcher ended by itself.
	Outcome session.Outcome
	Serial  uint64
}
