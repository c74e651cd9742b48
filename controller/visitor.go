package controller

import (
	"encoding/gob"
	"net"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/controller/transport"
	"unhang/session"
)

const visitorProtocol = "unhang-visitor"

func init() {
	for _, command := range []Command{End{}, Sample{}, RunTo{}, Continue{}, Pause{}} {
		gob.Register(command)
	}
}

// edition is the latest snapshot, for any number of readers.
type edition struct {
	*Snapshot
	outdated chan struct{}
}

// Desk serves one visitor, who has joined the run from another process. Its methods are for net/rpc.
type Desk struct {
	run  *Run
	sent *edition
}

// Update is a Snapshot without what the visitor already has.
type Update struct {
	Snapshot
	SameOutput bool
	NewSight   *PackedSight
	Problem    string
}

// PackedSight is a Sight with each distinct stack once.
type PackedSight struct {
	Part        session.Part
	Definitions session.Definitions
	Findings    []diagnosis.Finding
	Cause       string
}

func (r *Run) serveVisitor(connection net.Conn) {
	r.visits.Add(1)
	defer r.visits.Add(-1)
	r.enqueue(r.welcome)
	transport.RPC("Desk", &Desk{run: r})(connection)
	r.enqueue(r.seeOff)
}

// awaitVisitors gives them a moment to learn that the run has ended.
func (r *Run) awaitVisitors() {
	for start := time.Now(); r.visits.Load() > 0 && time.Since(start) < 2*time.Second; {
		time.Sleep(5 * time.Millisecond)
	}
}

// Next waits for a snapshot that the visitor has not seen.
func (d *Desk) Next(_ struct{}, update *Update) error {
	before := &Snapshot{}
	if d.sent != nil {
		before = d.sent.Snapshot
		select {
		case <-d.sent.outdated:
		case <-time.After(time.Second): // so that the visitor can tell a run that is busy from one that has gone
		}
	}
	d.sent = d.run.latest.Load()
	update.Snapshot = *d.sent.Snapshot
	if sight := update.Sight; sight != nil && sight != before.Sight {
		update.NewSight = &PackedSight{sight.Moment.Part(), sight.Definitions, sight.Findings, sight.Cause}
	}
	if n := len(update.Output); n > 0 && n == len(before.Output) && &update.Output[0] == &before.Output[0] {
		update.Output, update.SameOutput = nil, true
	}
	if update.Err != nil {
		update.Problem = update.Err.Error()
	}
	update.Sight, update.Err = nil, nil
	return nil
}

// Do passes a command on.
func (d *Desk) Do(command *Command, _ *struct{}) error {
	switch (*command).(type) {
	case RunTo, Continue, Pause:
		d.run.enqueue(d.run.takeOver)
	}
	d.run.Do(*command)
	return nil
}

// Flush is Run.Flush.
func (d *Desk) Flush(struct{}, *struct{}) error { return d.run.Flush() }

// Type is Run.Type.
func (d *Desk) Type(keys agent.Keys, screen *agent.Screen) error {
	*screen = d.run.Type(keys)
	return nil
}
