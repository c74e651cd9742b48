// Package visit lets another process join a run, from this host or another. Both ends are here.
package visit

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/controller/transport"
	"unhang/internal/variables"
	"unhang/session"
)

// Visit is a run that this process has joined.
type Visit struct {
	connection net.Conn
	server     *rpc.Client
	snapshots  chan *protocol.Snapshot
	commands   chan protocol.Command
	left       atomic.Bool
}

// ErrNotLive means that there is nothing to join.
var ErrNotLive = errors.New("the session has ended")

// reachRun connects to the process that runs a session, on this host or another.
func reachRun(s *session.Session, name string) (net.Conn, error) {
	board := transport.BoardOf(s.Path)
	var posted protocol.Config
	secret, err := board.Read(&posted)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || !s.Owner.Alive() {
		return nil, ErrNotLive
	}
	if err != nil {
		return nil, err
	}
	// A copy of someone's live directory must not make this host connect to whatever addresses it names.
	if rerun.IsForeign(s) && (s.Owner.User != os.Getuid() || !sameFile(s.Path, string(posted.Session))) {
		return nil, ErrNotLive
	}
	connection, _, err := board.Reach(secret, name)
	return connection, err
}

// Join visits the run of a session.
func Join(s *session.Session) (*Visit, error) {
	connection, err := reachRun(s, visitorProtocol)
	if errors.Is(err, ErrNotLive) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the job on %s cannot be joined, so this is what is on disk; it may have been killed, or be behind a firewall: %w", s.Owner.Host, err)
	}
	v := &Visit{connection: connection, snapshots: make(chan *protocol.Snapshot, 1), commands: make(chan protocol.Command, 1024)}
	v.server = rpc.NewClient(v.connection)
	begun, ended := make(chan struct{}), make(chan struct{})
	go v.follow(begun, ended)
	go func() {
		// Handled counts from the first snapshot, so no command may take effect before that.
		select {
		case <-begun:
		case <-ended:
		}
		for {
			select {
			case command := <-v.commands:
				_ = v.server.Call("Visitor.Do", &command, nil) // follow reports a connection that is lost
			case <-ended:
				return
			}
		}
	}()
	return v, nil
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return first != nil && second != nil && os.SameFile(first, second)
}

func (v *Visit) follow(begun, ended chan struct{}) {
	const patience = time.Minute
	defer close(v.snapshots)
	defer close(ended)
	defer v.server.Close()
	last, handledBefore := &protocol.Snapshot{}, -1
	for last.Stage != protocol.Ended {
		var update protocol.Update
		_ = v.connection.SetDeadline(time.Now().Add(patience))
		err := v.server.Call("Visitor.Next", struct{}{}, &update)
		if v.left.Load() {
			return
		}
		if err != nil {
			update = protocol.Update{Snapshot: *last, Problem: "the connection to the job is lost; it may still run, and `unhang open` tries again"}
			update.Stage = protocol.Ended
			update.ExitStatus = protocol.ExitFailed
		}
		if handledBefore < 0 {
			handledBefore = update.Handled
			close(begun)
		}
		last = update.After(last)
		last.Handled -= handledBefore
		offer(v.snapshots, last)
	}
}

// Snapshots is closed after the one whose Stage is Ended, or on Close.
func (v *Visit) Snapshots() <-chan *protocol.Snapshot { return v.snapshots }

// Do queues a command.
func (v *Visit) Do(command protocol.Command) {
	select {
	case v.commands <- command:
	default: // the connection has long been lost
	}
}

// Flush brings the session on disk up to date.
func (v *Visit) Flush() error {
	if err := v.server.Call("Visitor.Flush", struct{}{}, nil); !errors.Is(err, rpc.ErrShutdown) {
		return err
	}
	return nil
}

// CheckLine says whether a breakpoint can fire.
func (v *Visit) CheckLine(breakpoint protocol.LineBreakpoint) (check protocol.LineCheck) {
	_ = v.server.Call("Visitor.CheckLine", breakpoint, &check) // it is then not Checked
	return check
}

// Type takes a turn with a debugger on a rank's host.
func (v *Visit) Type(keys protocol.Keys) (screen protocol.Screen) {
	_ = v.server.Call("Visitor.Type", keys, &screen) // it is then not Found
	return screen
}

// ReadVariables returns what they hold now.
func (v *Visit) ReadVariables(reading protocol.Reading) (table variables.Table) {
	if err := v.server.Call("Visitor.ReadVariables", reading, &table); err != nil {
		return variables.Table{Missing: "the run gave no variables, and may have ended or be of an earlier release: " + err.Error()}
	}
	return table
}

// Close leaves the job as it is.
func (v *Visit) Close() {
	v.left.Store(true)
	v.server.Close()
}

// Flush brings the session of another process up to date. One that has ended needs none.
func Flush(s *session.Session) error {
	const patience = 20 * time.Second // enough for the tree to drop a silent host
	connection, err := reachRun(s, flushProtocol)
	if errors.Is(err, ErrNotLive) {
		return nil
	}
	if err == nil {
		client := rpc.NewClient(connection)
		defer client.Close()
		_ = connection.SetDeadline(time.Now().Add(patience))
		err = client.Call("Flusher.Flush", struct{}{}, nil)
	}
	if _, fromRun := errors.AsType[rpc.ServerError](err); err == nil || fromRun {
		return err
	}
	return fmt.Errorf("the run on %s does not answer", s.Owner.Host)
}
