package network

import (
	"context"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/protocol"
	"unhang/internal/record"
	"unhang/internal/variables"
	"unhang/session"
)

// Patience is the longest that any call lasts. An agent may be reading the debug information of a huge program.
const Patience = 2 * time.Minute

var nothing struct{}

// call gives up on an agent of this host that is suspended. Those of other hosts are dropped by the tree.
func call[Question, Answer any](ctx context.Context, n *Network, name string, method func(Question, *Answer) error, question Question) (answer Answer, answered bool) {
	const slow = time.Second
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	began := time.Now()
	answers := make(chan Answer, 1)
	go func() {
		var own Answer
		if err := method(question, &own); err != nil {
			n.options.Log.Warn("call to the agents failed", "call", name, "error", err)
		}
		answers <- own
	}()
	select {
	case answer = <-answers:
		answered = true
	case <-ctx.Done():
	}
	if took := time.Since(began); took > slow || !answered {
		n.options.Log.Info("slow call to the agents", "call", name, "took", took, "answered", answered)
	}
	return answer, answered
}

// briefly makes a call whose answer is not worth a long wait.
func briefly[Question, Answer any](patience time.Duration, n *Network, name string, method func(Question, *Answer) error, question Question) (Answer, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return call(ctx, n, name, method, question)
}

// Report is a status, with the time at which it was asked for.
type Report struct {
	protocol.Status
	AskedAt time.Time
}

// NextStatus answers after the interval, and earlier when something notable happens. A suspended agent keeps it waiting.
func (n *Network) NextStatus(interval time.Duration, request protocol.StatusRequest) <-chan Report {
	answer := make(chan Report, 1)
	go func() {
		_ = n.tree.Changed(interval, new(bool))
		report := Report{AskedAt: time.Now()}
		_ = n.tree.Status(request, &report.Status)
		answer <- report
	}()
	return answer
}

// Inspect returns a moment of a job, which is nil if no agent knows the job.
func (n *Network) Inspect(ctx context.Context, request protocol.Inspection) (in diagnosis.Input) {
	if request.Rounds > 0 {
		request.Serial = n.serial.Add(1)
	}
	digest, _ := call(ctx, n, "Inspect", n.tree.Inspect, request)
	in.Moment, in.Definitions = digest.Unpack()
	return in
}

// ReadVariables returns what they hold now.
func (n *Network) ReadVariables(ctx context.Context, reading protocol.Reading) variables.Table {
	table, _ := call(ctx, n, "ReadVariables", n.tree.ReadVariables, reading)
	return table
}

// Starters returns the ranks of a launch that has no job. Without a key, each host answers for its latest.
func (n *Network) Starters(ctx context.Context, key string) []protocol.Starters {
	starters, _ := call(ctx, n, "Starters", n.tree.Starters, key)
	return starters
}

// SampleDeath has every host sampled while a dying rank waits, since the launcher will then kill the others.
func (n *Network) SampleDeath(status protocol.Status) {
	const forLateRanks, patience = time.Second, 3 * time.Second // the rank's agent waits for four
	// In a crash right after MPI_Init, other hosts may not have reported yet.
	for start := time.Now(); time.Since(start) < forLateRanks && status.Answered().Len() < status.Size; time.Sleep(10 * time.Millisecond) {
		if later, answered := briefly(patience, n, "Status", n.tree.Status, protocol.StatusRequest{}); answered && later.Job == status.Job {
			status.Groups = later.Groups
		}
	}
	briefly(patience, n, "Inspect", n.tree.Inspect, protocol.Inspection{Job: status.Job, Rounds: 1, Outcome: status.Dying, Death: true})
	briefly(patience, n, "ReleaseDying", n.tree.ReleaseDying, nothing)
}

// Flush brings the session on disk up to date.
func (n *Network) Flush(ctx context.Context) (_ protocol.Flushed, answered bool) {
	return call(ctx, n, "Flush", n.tree.Flush, nothing)
}

// Steer moves the stops of a replay.
func (n *Network) Steer(ctx context.Context, steering protocol.Steering) {
	call(ctx, n, "Steer", n.tree.Steer, steering)
}

// Pause stops each rank at its next receive or call, and returns those by rank.
func (n *Network) Pause(ctx context.Context, pausing protocol.Pausing) map[int]uint64 {
	stops, _ := call(ctx, n, "Pause", n.tree.Pause, pausing)
	return stops
}

// CheckLine says whether a breakpoint can fire.
func (n *Network) CheckLine(breakpoint protocol.LineBreakpoint) protocol.LineCheck {
	check, _ := call(context.Background(), n, "CheckLine", n.tree.CheckLine, breakpoint)
	return check
}

// Stalled explains why a replay stands still.
func (n *Network) Stalled(ctx context.Context) (_ protocol.Stall, answered bool) {
	return call(ctx, n, "Stalled", n.tree.Stalled, nothing)
}

// WhyUnrecorded gives one host's reason for Status.Unrecorded.
func (n *Network) WhyUnrecorded(ctx context.Context) string {
	why, _ := call(ctx, n, "WhyUnrecorded", n.tree.WhyUnrecorded, nothing)
	return why
}

// Type takes a turn with a debugger on a rank's host.
func (n *Network) Type(keys protocol.Keys) protocol.Screen {
	screen, _ := call(context.Background(), n, "Type", n.tree.Type, keys)
	return screen
}

// LetGo closes the agent's end of an output whose reader has gone.
func (n *Network) LetGo(stream session.Stream) {
	call(context.Background(), n, "LetGo", n.tree.LetGo, stream)
}

// Terminated says that every process has just got SIGTERM.
func (n *Network) Terminated() { briefly(time.Second, n, "Terminated", n.tree.Terminated, nothing) }

// CloseRecord ends the record of every job, and returns the agents' notes.
func (n *Network) CloseRecord(ctx context.Context, outcome session.Outcome) (_ []record.HostNotes, answered bool) {
	return call(ctx, n, "End", n.tree.End, protocol.Closing{Outcome: outcome, Serial: n.serial.Add(1)})
}

// KillRanks reaches those that a killed launcher leaves behind on other hosts.
func (n *Network) KillRanks() { briefly(5*time.Second, n, "Kill", n.tree.Kill, nothing) }

func (n *Network) quit() { briefly(2*time.Second, n, "Quit", n.tree.Quit, nothing) }
