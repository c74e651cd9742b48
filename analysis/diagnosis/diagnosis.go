// Package diagnosis says why an MPI job hangs or crashed: which ranks are to
// blame, and at which source lines. All its functions are pure.
package diagnosis

import (
	"unhang/internal/rankset"
	"unhang/session"
	"unhang/stat"
)

// Input is what a diagnosis is made from.
type Input struct {
	Moment      *session.Moment
	Definitions session.Definitions
	Output      []session.Line // the job's last output
}

// Finding is one fault, or one thing that ranks wait for. Its text comes in
// part from the job: pass it through plain.Text before it reaches a terminal.
type Finding struct {
	Kind string `json:"kind"`
	// Summary is one or two plain sentences with ranks and source lines.
	Summary  string      `json:"summary"`
	Suspects rankset.Set `json:"suspects"`
	// Sites are like "file.c:42", the guiltiest first. It is never nil.
	Sites []string `json:"sites"`
	// Details give the evidence, and what to try.
	Details []string `json:"details,omitempty"`
	// Proven is true if the finding is a fact, and no matter of having waited too little.
	Proven bool `json:"proven,omitempty"`
	// Places parallels Sites, for a UI to jump to.
	Places []Place `json:"-"`
}

// Place is a source line with the ranks that a finding concerns there.
type Place struct {
	stat.Frame
	Ranks rankset.Set
}

// Edge says that some ranks wait for others.
type Edge struct {
	From, To rankset.Set
	Any      bool // one of To is enough
	Label    string
}

// Queues is one rank's part in the job's communication.
type Queues struct{ Doing, Pending, Unreceived, Recent []Item }

// Item is one line of Queues.
type Item struct {
	Text string
	Site stat.Frame
}

// Diagnose returns what is wrong, the likeliest cause first.
func Diagnose(in Input) []Finding { return nil }

// Deadlocked reports whether some ranks are proven to wait for ever.
func Deadlocked(in Input) bool { return false }

// WaitGraph returns who waits for whom.
func WaitGraph(in Input) []Edge { return nil }

// QueuesOf returns what a rank is doing and what is under way for it.
func QueuesOf(in Input, rank int) Queues { return Queues{} }

// Quick diagnoses a stored job without reading its journal.
func Quick(s *session.Session, job *session.Job) ([]Finding, error) { return nil, nil }

// OfJob diagnoses a stored job.
func OfJob(s *session.Session, job *session.Job) ([]Finding, error) { return Quick(s, job) }
