package session

import (
	"unhang/internal/journal"
	"unhang/internal/record"
	"unhang/stat"
)

// Moment is all that is known about a job at one time.
//
//	Time time.Duration
//	Outcome Outcome
//	State State          what MPI was doing
//	Processes []Process  by rank
//	Samples [][]Sample   rounds of stacks, taken a moment apart; none if the job finished
//	Variables Variables  as of the last round
type Moment = record.Moment

// Process is a rank as the operating system sees it.
//
//	PID int        0 for a rank that never reported
//	Program string
//	Recorded bool  false if its RankState is missing or out of date
//	Exited bool    it called exit or returned from main
//	ExitStatus int
//	Signal int     the fatal one that it caught
//	Aborted bool   it called MPI_Abort
//	Gone bool      the process has ended
//	Exit Exit
//	Exception Exception
//	Fatal Fatal
//	Awaited Awaited
//	RandomHashes bool  it runs a Python script with a hash seed of its own
//	BeforeInit bool    it has not got through MPI_Init
//	InitSite SiteID    of the MPI_Init that it is in
//	Doubt Doubt
type Process = record.Process

// Exit is a call of exit, a Fortran stop or Python's sys.exit.
//
//	How string  "exit", or such as "sys.exit(1)"; empty if there was none
//	Site SiteID
//	Status int
type Exit = record.Exit

// Exception is one of C++ or Python that a rank has had at its last MPI call, or just before.
//
//	Type string  empty if there was none
//	Site SiteID  where it was thrown
//	Over bool    it had been handled before that call
type Exception = record.Exception

// Fatal is the call in which MPI has ended the job.
//
//	Call string  empty if there was none
//	Site SiteID
//	Error ErrorClass
type Fatal = record.Fatal

// Awaited is what the system keeps a rank waiting for.
//
//	Action string  "read", "write", "open", "lock" or "child"; empty if it is not known
//	Object string  such as "standard input" or a path
//	ByThread bool  not the main thread waits
type Awaited = record.Awaited

// Doubt says why a rank that is in a call by its record may not be waiting there. It is empty if there is none.
type Doubt = record.Doubt

// The doubts.
const (
	NotWatched   Doubt = record.NotWatched   // nobody has looked since its last call began
	NoStack      Doubt = record.NoStack      // its stack cannot be read as far as the call
	NotRunning   Doubt = record.NotRunning   // it is stopped or frozen, or gets no processor
	InHandler    Doubt = record.InHandler    // it runs a signal handler
	InCallback   Doubt = record.InCallback   // MPI runs code of the program's
	InSystemCall Doubt = record.InSystemCall // it waits for a file system, a timer or the launcher
	InNetwork    Doubt = record.InNetwork    // data that it has sent have not arrived
)

// Sample has the stacks of one process.
//
//	Rank, PID int
//	Threads []Stack        the main thread first
//	Problem string         why the process could not be stopped
//	Where() (Frame, bool)  its place in the program's own code
type Sample = stat.Sample

// Stack is one thread.
//
//	Thread int
//	Main bool
//	State string    "running", "sleeping", ...
//	Frames []Frame  outermost first
type Stack = stat.Stack

// Frame is one call on a stack.
//
//	Function, File string
//	Line int
//	Module string  the path of the binary; empty for Python
//	Kind FrameKind
//	Own() bool     it is the user's own code, and no library's
//	Site() string  "app.c:42"
type Frame = stat.Frame

// FrameVariables are the variables of one frame of a stack. A stored moment has them only merged over ranks.
//
//	Frame int  an index into the stack's frames
//	Variables []RankVariable
type FrameVariables = stat.FrameVariables

// RankVariable is a variable of one rank, or one member of it.
//
//	Name, Type, Value string
//	Role VariableRole
//	Missing bool  Value says why there is none
type RankVariable = stat.Variable

// VariableRole says how a variable belongs to a frame.
type VariableRole = stat.Role

// The roles of a variable.
const (
	VariableArgument VariableRole = stat.Argument
	VariableLocal    VariableRole = stat.Local
	VariableGlobal   VariableRole = stat.Global
)

// Ownership is what the user said of whose code is whose, in patterns of paths.
//
//	Own, Libraries []string
type Ownership = stat.Ownership

// FrameKind says whose code a frame runs.
type FrameKind = stat.Kind

// The kinds of frame.
const (
	FrameProgram FrameKind = stat.Program // the user's code and the libraries that it calls
	FrameSystem  FrameKind = stat.System  // the C library, the loader, language runtimes and the Python interpreter
	FrameMPI     FrameKind = stat.MPI     // the MPI library with its bindings and transports
	FrameShim    FrameKind = stat.Shim    // the library that unhang preloads
)

// State is all that a job's journal implies at one time.
//
//	Ranks []RankState
//	Channels []Backlog    messages that were sent and not received
//	Collectives []Series  one for each communicator
type State = journal.State

// RankState is one rank's part of a State. Its events are those that began the operations.
//
//	Counts                  embedded
//	Threads []Activity      those that are in MPI
//	Pending []Event         operations that have not completed, oldest first
//	Recent []Event          the last calls, oldest first
//	Locks []Event           held on windows
//	Finalized bool
//	Forgotten Forgotten
//	Waits(Activity) []Wait  what one of its threads waits for
type RankState = journal.RankState

// Forgotten is what a RankState lacks, because the job left too many requests pending or made too many communicators.
//
//	UpTo uint64    Pending may lack operations up to this number
//	Partners bool  among them may be receives, or others that a peer could be waiting for
//	Rounds bool    a Series may lack the rank's collectives on a communicator that it has freed
type Forgotten = journal.Forgotten

// Counts are a rank's totals: Calls, Operations, Receives, Messages that it sent, and BytesSent.
type Counts = journal.Counts

// Activity is what a thread is doing in MPI.
//
//	Thread uint32
//	Inside []Event  the call that has not returned; several if MPI called back into the program
//	Reports []WaitReport
type Activity = journal.Activity

// WaitReport embeds the [Event] of a call that waits, and has in Awaits the numbers of the operations that it lacks.
type WaitReport = journal.Report

// Wait is a call that a thread is in or keeps repeating, and what would end it.
//
//	Event         embedded
//	Polling bool  the call keeps failing
//	For []Event   any one of them for CallWaitsForAny, else all
type Wait = journal.Wait

// Channel is what MPI keeps messages in order within: a Comm, the ranks From and To, and a Tag.
type Channel = journal.Channel

// Backlog embeds a [Channel], and has the Count of its messages that no receive has taken, and the Last send.
type Backlog = journal.Backlog

// Series is the sequence of collectives on one communicator, window or file.
//
//	Comm CommID
//	Entered map[int32]uint64  how many each rank has entered
//	Closed uint64             how many all members have entered
//	Open []Round              the first few that some member has not entered
//	Disagreements []Disagreement
type Series = journal.Series

// Round is one collective of a [Series]: its Number, from 1, and its Entries, each a [RoundEntry].
type Round = journal.Round

// RoundEntry embeds a [Shape], and has the Ranks that entered a round with that call, root, size and site.
type RoundEntry = journal.Entry

// Disagreement has a [Round] whose entries differ, and as Agreed the last before it whose entries did not.
type Disagreement = journal.Disagreement
