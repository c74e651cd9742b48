// Package branch finds the condition that sent two ranks different ways, from the paths that they took in a replay.
// It is pure, and knows no machine code.
//
// Each of the two has a destination: the call that it made next. A rank turns away from a destination where it takes an
// outcome of a branch that leads further from it than another would (see package flow). The deciding branch is the one
// at which a rank turned away from the other's destination, while the other, in the same round, did not.
package branch

import (
	"math"
	"slices"
	"strings"
	"time"

	"unhang/internal/flow"
	"unhang/internal/statement"
	"unhang/stat"
)

// Leg is a stretch of one rank's run.
type Leg struct {
	Rank int
	// From and To are numbers of calls. The leg goes from the return of one to the start of the other, and further calls may
	// lie between. To is 0 if the rank makes no more.
	From, To uint64
	// Next is where the leg ends, outermost first: the path of that call, or else of the rank's exit or its stack at the hang.
	Next []stat.Frame
	// Patience is how long a leg without To is followed after the last branch, unless the rank exits. 0 is a second.
	Patience time.Duration
}

// Question asks why a suspect did not go the way of a witness, which may be the same rank earlier.
type Question struct {
	Suspect, Witness Leg
	// Others are further ranks of either side. They add only their values.
	Others []Leg
	// WholeLoop, unless zero, is the head of a loop that the suspect has left with too few calls. The legs go through all of it.
	WholeLoop stat.Frame
}

// Legs returns them in the order in which Decide takes their paths.
func (q Question) Legs() []Leg { return append([]Leg{q.Suspect, q.Witness}, q.Others...) }

// Destinations has the suspect's, and then the witness's.
type Destinations [2][]stat.Frame

// The places in Destinations, and among paths.
const (
	suspect = 0
	witness = 1
)

// Destinations returns where the two went.
func (q Question) Destinations() Destinations { return Destinations{q.Suspect.Next, q.Witness.Next} }

// Path is what a rank did on a leg, at the branches that bear on the destinations.
type Path struct {
	Conditions []Condition
	Steps      []Step
	// Resumed is the fewest callers that any frame has had in which the rank has run, or NeverResumed.
	Resumed int
	// Thrown and Exited are the user's frames at its last exception, and at its exit.
	Thrown, Exited []stat.Frame
	HasExited      bool // also by a return from main
	// Reason is empty unless the path is incomplete, or could not be taken. Problem may then say more.
	Reason  Reason
	Problem string
}

// NeverResumed is for a rank that has not come back from a library to the user's code.
const NeverResumed = math.MaxInt32

// Condition is a statement that branches, as reached by one path of calls.
type Condition struct {
	stat.Frame
	// Callers are the user's frames that led there, outermost first.
	Callers []stat.Frame

	// These are known only from the source. First and Last are the statement's lines, and Loop those of the innermost loop at it.
	Source      string
	Keyword     statement.Keyword
	Jump        statement.Jump
	First, Last int
	Loop        [2]int

	// Skipped is true if it ran too often for all of its steps to be taken.
	Skipped bool
	// Incidental is true if none of its outcomes bears on a destination, unless it raises an exception.
	Incidental bool
}

// Key is equal for the same condition on all ranks, in whichever of the compiler's copies.
func (c *Condition) Key() string {
	var key strings.Builder
	for _, frame := range append(slices.Clip(c.Callers), c.Frame) {
		key.WriteString(frame.File + "\x00" + frame.Site() + "\x00")
	}
	return key.String()
}

func (c *Condition) holds(line int) bool { return c.First <= line && line <= c.Last }

// Step is one test. A condition such as "a || b" takes several in a row.
type Step struct {
	Condition int // in the path's list
	// Address tells the tests of a condition apart, and Outcome the ways out of one. Both are equal on all ranks.
	Address, Outcome uint64
	// IsPart is true if the compiler has joined it with tests of other conditions. Turns is then that of them all.
	IsPart bool
	// Turns says whether the outcome turns away from the suspect's destination, and from the witness's.
	Turns [2]Turn
	// Resumed is the path's at the time.
	Resumed   int
	Evidence  Evidence
	Variables []stat.Variable
}

// Evidence is how a step is known to belong to its condition.
type Evidence uint8

// The sorts of evidence.
const (
	// Seen is a test in the condition's own code.
	Seen Evidence = iota
	// Early is a test that the compiler has moved ahead, or shares with an earlier statement.
	Early
	// Settled is no test, but follows from which of the compiler's copies of a call the rank has returned from. A test overrules it.
	Settled
	// Inferred is no test, but a throw or an exit that the statement holds.
	Inferred
	// Doubtful is a test that decides, though the source says that its statement cannot, and names no other.
	Doubtful
)

// Turn is zero for an outcome that does not turn away.
type Turn struct {
	flow.Turn
	// Away is true for a turn from the destination. Partly is true for one from any of the compiler's copies of it.
	Away, Partly bool
	// Ends is true if the function does not return after it.
	Ends bool
}

// OwnFrames returns those of the user's code that have debug information.
func OwnFrames(frames []stat.Frame) (own []stat.Frame) {
	for i, f := range frames {
		// Clang gives no line to code that it has merged, which then looks like a library's.
		isMerged := f.Kind == stat.Program && f.Line == 0
		// gcc splits a function, and may then inline one part into the other.
		isSplit := i+1 < len(frames) && frames[i+1].Inlined && frames[i+1].Function == f.Function && f.Line == f.FunctionLine
		if f.File != "" && (f.Own() || isMerged) && !isSplit {
			own = append(own, f)
		}
	}
	return own
}

// SharedFrames counts the lines with which two paths of calls begin alike.
func SharedFrames(a, b []stat.Frame) (shared int) {
	for shared < min(len(a), len(b)) && a[shared].Line == b[shared].Line && a[shared].File == b[shared].File {
		shared++
	}
	return shared
}
