package protocol

import (
	"unhang/internal/rankset"
	"unhang/session"
)

// SampleRounds is enough to tell a rank that is stuck from one that moves.
const SampleRounds = 3

// Inspection asks for a moment of a job.
type Inspection struct {
	Job    int
	Rounds int // of stack samples; with any, the next Flush stores the moment
	// Variables has them read too, in the last round.
	Variables bool
	// Watch has the ranks about which the agents first gather the evidence that a proof needs.
	Watch rankset.Set
	// Outcome and Serial are stored with the moment.
	Outcome session.Outcome
	Serial  uint64
	// Death asks for the job's one sample from before its launcher kills it.
	Death bool
}

// Reading asks what variables hold now.
type Reading struct {
	Ranks rankset.Set // empty for all
	// Names may go into members and elements, as in grid.cells[3]. Without any, all of the user's frames are read.
	Names []string
}

// Steering moves the stops of a replay.
type Steering struct {
	// StopAt has receives, and StopAtCall goes by each rank's own count of its calls. Each replaces a rank's stop of any kind.
	StopAt     map[int]uint64
	StopAtCall CallPosition
	// Holds is like StopAtCall, but finds the very call of the record also where threads take turns in another way.
	Holds CallPosition
	// Release removes all stops, also for ranks that have yet to report.
	Release bool
	// Hurry makes stopped ranks drive MPI's progress often, for the sake of those that move.
	Hurry bool
	// Suspend has the ranks that only spin in MPI for one that is stopped. Any later Steering resumes them.
	Suspend rankset.Set
	// Unhold posts the receives that are held back.
	Unhold bool
	// Lines takes effect first. Without it, the breakpoints at lines stay as they are.
	Lines *LineSteering
}

// Moves reports whether a rank gets another stop, or loses its own.
func (s Steering) Moves(rank int) bool {
	_, toReceive := s.StopAt[rank]
	_, toCall := s.StopAtCall[rank]
	_, toHold := s.Holds[rank]
	return s.Release || toReceive || toCall || toHold
}

// Pausing asks for every rank to stop as soon as it can.
type Pausing struct {
	// ByCalls stops them at calls, and the answer has points. Otherwise both are receives.
	ByCalls bool
}

// Closing tells the agents to close the session's jobs.
type Closing struct {
	// Outcome is for jobs that are still running. Running means that the launcher ended by itself.
	Outcome session.Outcome
	Serial  uint64
}

// Flushed is what came of a Flush below a place in the tree.
type Flushed struct {
	Ranks map[int]rankset.Set // by job, those whose agents answered
	Lost  int                 // agents that were asked and did not answer
	// Failed counts the agents that could not store what they have. Host is one of theirs, and Problem its reason.
	Failed        int
	Host, Problem string
}

// Keys is one turn in a dialogue with a program, such as a debugger, that runs in a terminal on a rank's host.
type Keys struct {
	Terminal string // any name of the caller's choosing
	// The first turn has a Command. It runs beside this rank, with "-p" and the rank's process id at its end.
	Rank         int
	Command, Env []string
	// RunsRank frees the rank of a replay from its stop while the Command lasts, and then holds it wherever it is.
	RunsRank bool

	Rows, Columns int // unless 0
	Input         []byte
	// Read waits a moment for output. A terminal that nobody reads is hung up.
	Read, HangUp bool
}

// Screen is the answer to Keys.
type Screen struct {
	Found  bool // some agent has the terminal
	Output []byte
	Ended  bool
	Err    string
}
