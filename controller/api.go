// Package controller owns a running job: it launches it, watches it through an
// agent, and steps a replay. It has no terminal code. The TUI and batch mode are
// two consumers of one stream of Snapshots and one set of Commands.
package controller

import (
	"io"
	"os"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/session"
	"unhang/watchdog"
)

// Options say what to run and how to watch it.
type Options struct {
	Launch    []string // in a replay, empty means the recorded one
	Directory string   // to run in; empty is the current one. A replay has its own
	// ReplayLaunch, if set, is the launch line that replays of this run use by default.
	ReplayLaunch []string
	Env          []string // added to the job's environment
	// Output is the new session's directory. If empty, one is made among the user's
	// sessions; for a replay, a temporary one that Close removes.
	Output       string
	Timeout      time.Duration // in a replay, zero means the recorded one
	Watchdog     watchdog.Config
	MPICC        string
	Checksums    bool
	CallPaths    bool
	TraceIO      bool
	Delays       agent.Delays
	Guard        agent.Guard
	Staging      Staging
	NoRecord     bool  // injects nothing but what Staging needs
	Unlisted     bool  // keeps Output out of the user's sessions
	JournalLimit int64 // zero is DefaultJournalLimit
	Replay       *Replay
	// Spool is the directory, on each host, through which records pass; empty is its temporary one.
	// Listen is the interface or address at which other hosts reach this one; empty is all.
	Spool, Listen string

	// Batch ends the job when it hangs, diverges or has reached Replay.Until. Otherwise it lives until End.
	Batch bool
	// Stdin, if set, is given to the job and recorded. Stdout and Stderr, if set, get its output unchanged.
	// If both are one file, the job gets one pipe, and the session has its errors as output.
	Stdin          *os.File
	Stdout, Stderr io.Writer
	// Report puts a snapshot into words, for the watchdog's email.
	Report func(*Snapshot) string
}

// DefaultJournalLimit is the size beyond which only the tail of a job's journal is kept.
const DefaultJournalLimit = 1 << 30

// Replay says what to replay.
type Replay struct {
	Session *session.Session // must stay open while the run lasts
	// Job is the one to step in; 0 is the session's default. With a Launch of the user's, it is the first to be launched.
	Job int
	// Step stops every rank at its first receive. Until implies it, and runs on to there at once.
	Step  bool
	Until Position
	// Flip forces another match on one receive.
	Flip Flip
	// Consent allows overwriting the record's output files. Workdir runs elsewhere instead. See RiskOf.
	Consent bool
	Workdir string
	// Here allows replaying a job of Slurm's outside an allocation.
	Here bool
	// Directory is what the launch line's paths are relative to. Empty is the recorded one if it exists, else the current.
	Directory string
}

// Position names a receive, from 1, for each of some ranks. A rank that is stopped
// at a receive has its message, and the call that completes it has not returned.
type Position map[int]uint64

// Phase is what a run is doing.
type Phase uint8

// The phases.
const (
	Starting Phase = iota // no rank has reported yet
	Queued                // it waits for its scheduler
	Running
	Hung     // it stays alive, and may move again
	Stopped  // a replay waits for a Command
	Stepping // a replay is on its way to Target
	Diverged // a replay has left its record, and stays alive
	Ending
	Ended
)

func (p Phase) String() string {
	return [...]string{"starting", "queued", "running", "hung", "stopped", "stepping", "diverged", "ending", "ended"}[p]
}

// Snapshot is a run at one instant. Nothing that it points to changes afterwards.
type Snapshot struct {
	Phase   Phase
	Session string // the directory being written
	Launch  []string
	Elapsed time.Duration
	Job     int // the number of the current job in Session, or 0
	Ranks   []agent.Rank
	Verdict watchdog.Verdict

	// Output has the last lines, and OutputLines counts all so far.
	Output      []session.Line
	OutputLines uint64
	Notices     []Notice // unhang's own words, oldest first; only ever appended to

	// Sight is the latest sample, taken at a hang, a long silence or a crash, on Sample, or before the end.
	Sight *Sight

	// Replaying is the number of the recorded job that is being repeated, or 0.
	Replaying int
	Target    Position // while Stepping
	// Handled counts the Commands that have taken effect, to tell the rest after a step from the one before it.
	Handled    int
	Divergence *session.Divergence

	// Once Ended. Err is set if unhang could not do what was asked.
	Outcome    session.Outcome
	ExitStatus int
	ByItself   bool // else unhang ended the job, and ExitStatus is not the job's
	Err        error
}

// Notice is something that unhang has to say.
type Notice struct {
	Time time.Duration
	Text string
}

// Sight is a moment of a job with what follows from it.
type Sight struct {
	Moment      *session.Moment
	Definitions session.Definitions
	Findings    []diagnosis.Finding
	// Cause says in a sentence why it was taken.
	Cause string
}

// Command is one of the types below.
type Command interface{ isCommand() }

type (
	// End samples the job if need be and ends it.
	End struct{}
	// Sample takes a new Sight.
	Sample struct{}
	// RunTo moves the named ranks forward, and the others only as far as those need.
	// Past a rank's last recorded receive it runs free. Going back takes a new run with Until.
	RunTo struct{ Position Position }
	// Continue removes all stops.
	Continue struct{}
	// Pause stops each rank at its next receive, and so cancels RunTo or Continue.
	Pause struct{}
)

func (End) isCommand()      {}
func (Sample) isCommand()   {}
func (RunTo) isCommand()    {}
func (Continue) isCommand() {}
func (Pause) isCommand()    {}

// The exit statuses that are unhang's own.
const (
	ExitDiverged = 123
	ExitHung     = 124
	ExitFailed   = 125

	interruptedStatus = 130 // as after Ctrl-C; batch mode gives that of the signal
)
