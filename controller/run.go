// Package controller owns a run from its launch to its closed session. It has no terminal code: the TUI,
// batch mode and visitors all read one stream of snapshots, and send one set of commands.
//
// The parts that own state are packages of their own: launch, network, ranks, judge, stepping, rerun and visit.
// This package joins them in one loop, which never waits for an agent. See loop.go.
package controller

import (
	"context"
	"sync/atomic"
	"syscall"
	"time"

	"unhang/controller/judge"
	"unhang/controller/launch"
	"unhang/controller/network"
	"unhang/controller/protocol"
	"unhang/controller/ranks"
	"unhang/controller/visit"
	"unhang/internal/variables"
)

// Handle is a hold on a run: a Run of this process, or a visit to that of another.
type Handle interface {
	Snapshots() <-chan *protocol.Snapshot
	Do(protocol.Command)
	Flush() error
	Type(protocol.Keys) protocol.Screen
	ReadVariables(protocol.Reading) variables.Table
	// Close ends a Run, and leaves the job of a visit running.
	Close()
}

// Run is a job under unhang's control.
type Run struct {
	// These are set before the loop starts, and are safe to use beside it.
	options Options
	// detailLimit is the most ranks whose live state travels rank by rank.
	detailLimit int
	job         *launch.Job
	output      *launch.Output
	signals     *launch.Signals
	network     *network.Network
	sampler     *sampler
	visitors    *visit.Server
	loop        *loop
	// interrupts counts how often the user has asked by a signal for the end.
	interrupts atomic.Int32

	// The rest belongs to the loop.
	record  *recording
	ranks   ranks.Table
	agents  agentHealth
	survey  *launch.Survey
	judge   *judge.Judge
	hold    hold
	replay  *replay // nil for a job that runs free
	actions actions
	state   state
	view    protocol.Snapshot // has what no part owns
}

// Temporary reports whether Close removes the session.
func (r *Run) Temporary() bool { return r.record.temporary }

// Snapshots delivers the latest state. It is closed after the one whose Stage is Ended.
func (r *Run) Snapshots() <-chan *protocol.Snapshot { return r.visitors.Feed.Snapshots() }

// Done is closed once the run has ended.
func (r *Run) Done() <-chan struct{} { return r.loop.done }

// Do queues a command. End goes first; the others take effect in order.
func (r *Run) Do(command protocol.Command) {
	r.loop.post(func() {
		r.record.log.Info("command", "command", describeCommand(command))
		if command == (protocol.End{}) {
			r.endOnRequest()
			r.view.Handled++
			return
		}
		r.loop.whenIdle(func() { r.obey(command) })
		r.loop.whenIdle(func() { r.view.Handled++ })
	})
}

// Deliver takes a signal that this process has caught, and does to the job what the signal would have done without unhang.
// The exceptions are SIGINT, SIGQUIT and a second SIGTERM, which end the job, and SIGHUP, which it outlives.
func (r *Run) Deliver(number syscall.Signal) {
	r.record.log.Info("signal", "signal", number)
	switch number {
	case syscall.SIGINT, syscall.SIGQUIT:
		r.interrupt()
	case syscall.SIGHUP:
		r.output.HangUp()
	default:
		r.signals.Deliver(number)
	}
}

// interrupt also works once the loop is over. The second time, it gives up a last sample that takes long.
func (r *Run) interrupt() {
	const lastChance = time.Second
	r.output.Hurry()
	r.Do(protocol.End{})
	if r.interrupts.Add(1) == 2 {
		time.AfterFunc(lastChance, r.loop.losePatience)
	}
}

// KillLingering kills a launcher that has outlived its ranks, if a script around it can then go on. It reports whether one can.
func (r *Run) KillLingering() bool {
	scriptGoesOn := make(chan bool, 1)
	r.loop.post(func() { scriptGoesOn <- r.survey.KillLingering() })
	select {
	case goesOn := <-scriptGoesOn:
		return goesOn
	case <-r.Done():
		return true
	}
}

// Flush brings the session on disk up to date. The error says what is missing there; the rest can still be read and saved.
func (r *Run) Flush() error { return flush(context.Background(), r.network, r.visitors.Feed) }

// Type takes a turn with a debugger on a rank's host.
func (r *Run) Type(keys protocol.Keys) protocol.Screen { return r.network.Type(keys) }

// ReadVariables returns what they hold now. It waits for the agents, and stores nothing.
func (r *Run) ReadVariables(reading protocol.Reading) variables.Table {
	return r.network.ReadVariables(r.loop.patient, reading)
}

// CheckLine asks the agents whether a breakpoint can fire.
func (r *Run) CheckLine(breakpoint protocol.LineBreakpoint) protocol.LineCheck {
	return r.network.CheckLine(breakpoint)
}

// Unreachable waits for the end of the run, and says which agent could not reach this host. It is empty if all could.
func (r *Run) Unreachable() string {
	<-r.Done()
	return r.agents.unreachable
}

// Close ends the job if it still runs, and waits until nothing of it is left.
func (r *Run) Close() {
	r.Do(protocol.End{})
	<-r.Done()
	if r.Temporary() {
		r.record.discard()
	}
}
