package visit

import (
	"net"
	"sync/atomic"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/transport"
	"unhang/internal/variables"
)

const (
	// The number keeps a release from joining the run of one that speaks differently.
	visitorProtocol = "unhang-visitor-2"
	// Whoever only flushes is no visitor, since a job that is held ends when its first visitor leaves.
	flushProtocol = "unhang-flush"
)

// Server is the run's end of its visits. Its functions may be called from any goroutine.
type Server struct {
	Feed          *Feed
	Do            func(protocol.Command)
	Flush         func() error
	Type          func(protocol.Keys) protocol.Screen
	ReadVariables func(protocol.Reading) variables.Table
	CheckLine     func(protocol.LineBreakpoint) protocol.LineCheck
	Joined, Left  func()

	visits atomic.Int64
}

// Handlers returns what the run must serve.
func (s *Server) Handlers() transport.Handlers {
	return transport.Handlers{visitorProtocol: s.serve, flushProtocol: transport.RPC("Flusher", Flusher{s.Flush})}
}

func (s *Server) serve(connection net.Conn) {
	s.visits.Add(1)
	defer s.visits.Add(-1)
	s.Joined()
	defer s.Left()
	transport.RPC("Visitor", &Visitor{Flusher: Flusher{s.Flush}, server: s})(connection)
}

// AwaitVisitors gives them a moment to learn that the run has ended.
func (s *Server) AwaitVisitors() {
	for start := time.Now(); s.visits.Load() > 0 && time.Since(start) < 2*time.Second; {
		time.Sleep(5 * time.Millisecond)
	}
}

// Flusher serves flushProtocol. Its method is for net/rpc.
type Flusher struct{ flush func() error }

// Flush brings the session on disk up to date.
func (f Flusher) Flush(struct{}, *struct{}) error { return f.flush() }

// Visitor serves one visit. Its methods are for net/rpc.
type Visitor struct {
	Flusher
	server *Server
	sent   *edition
}

// Next waits for a snapshot that the visitor has not seen.
func (v *Visitor) Next(_ struct{}, update *protocol.Update) error {
	before := &protocol.Snapshot{}
	if v.sent != nil {
		before = v.sent.Snapshot
		select {
		case <-v.sent.outdated:
		case <-time.After(time.Second): // so that the visitor can tell a run that is busy from one that has gone
		}
	}
	v.sent = v.server.Feed.latest.Load()
	*update = protocol.UpdateOf(before, v.sent.Snapshot)
	return nil
}

// Do passes a command on.
func (v *Visitor) Do(command *protocol.Command, _ *struct{}) error {
	v.server.Do(*command)
	return nil
}

// CheckLine says whether a breakpoint can fire.
func (v *Visitor) CheckLine(breakpoint protocol.LineBreakpoint, check *protocol.LineCheck) error {
	*check = v.server.CheckLine(breakpoint)
	return nil
}

// Type takes a turn with a debugger on a rank's host.
func (v *Visitor) Type(keys protocol.Keys, screen *protocol.Screen) error {
	*screen = v.server.Type(keys)
	return nil
}

// ReadVariables returns what they hold now.
func (v *Visitor) ReadVariables(reading protocol.Reading, table *variables.Table) error {
	*table = v.server.ReadVariables(reading)
	return nil
}
