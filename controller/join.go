package controller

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

	"unhang/controller/agent"
	"unhang/controller/transport"
	"unhang/session"
)

// Handle is a hold on a run: a Run of this process, or a Visit to that of another.
type Handle interface {
	Snapshots() <-chan *Snapshot
	Do(Command)
	Flush() error
	Type(agent.Keys) agent.Screen
	// Close ends a Run, and leaves a Visit's running.
	Close()
}

// Visit is a run that this process has joined.
type Visit struct {
	connection net.Conn
	desk       *rpc.Client
	snapshots  chan *Snapshot
	commands   chan Command
	left       atomic.Bool
}

// ErrNotLive means that there is nothing to join.
var ErrNotLive = errors.New("the session has ended")

// reachRun connects to the process that runs a session, on this host or another.
func reachRun(s *session.Session, protocol string) (net.Conn, error) {
	board := transport.BoardOf(s.Path)
	var posted agent.Config
	secret, err := board.Read(&posted)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || !s.Owner.Alive() {
		return nil, ErrNotLive
	}
	if err != nil {
		return nil, err
	}
	// A copy of someone's live directory must not make this host connect to whatever addresses it names.
	if isForeign(s) && (s.Owner.User != os.Getuid() || !sameFile(s.Path, string(posted.Session))) {
		return nil, ErrNotLive
	}
	connection, _, err := board.Reach(secret, protocol)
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
	v := &Visit{connection: connection, snapshots: make(chan *Snapshot, 1), commands: make(chan Command, 1024)}
	v.desk = rpc.NewClient(v.connection)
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
				_ = v.desk.Call("Desk.Do", &command, nil) // follow reports a connection that is lost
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
	defer v.desk.Close()
	last, handledBefore := &Snapshot{}, -1
	for last.Phase != Ended {
		var update Update
		_ = v.connection.SetDeadline(time.Now().Add(patience))
		if err := v.desk.Call("Desk.Next", struct{}{}, &update); v.left.Load() {
			return
		} else if err != nil {
			update = Update{Snapshot: *last, Problem: "the connection to the job is lost; it may still run, and `unhang open` tries again"}
			update.Phase, update.ExitStatus = Ended, ExitFailed
		}
		now := update.Snapshot
		if handledBefore < 0 {
			handledBefore = now.Handled
			close(begun)
		}
		if now.Sight, now.Handled = last.Sight, now.Handled-handledBefore; update.SameOutput {
			now.Output = last.Output
		}
		if packed := update.NewSight; packed != nil {
			moment := session.MergeParts(len(packed.Part.Processes), []session.Part{packed.Part}, packed.Definitions)
			now.Sight = &Sight{moment, packed.Definitions, packed.Findings, packed.Cause}
		}
		if update.Problem != "" {
			now.Err = errors.New(update.Problem)
		}
		last = &now
		offer(v.snapshots, last)
	}
}

// Snapshots is closed after the one whose Phase is Ended, or on Close.
func (v *Visit) Snapshots() <-chan *Snapshot { return v.snapshots }

// Do queues a command.
func (v *Visit) Do(command Command) {
	select {
	case v.commands <- command:
	default: // the connection has long been lost
	}
}

// Flush brings the session on disk up to date.
func (v *Visit) Flush() error {
	if err := v.desk.Call("Desk.Flush", struct{}{}, nil); !errors.Is(err, rpc.ErrShutdown) {
		return err
	}
	return nil
}

// Type takes a turn with a debugger on a rank's host.
func (v *Visit) Type(keys agent.Keys) (screen agent.Screen) {
	_ = v.desk.Call("Desk.Type", keys, &screen) // it is then not Found
	return screen
}

// Close leaves the job as it is.
func (v *Visit) Close() {
	v.left.Store(true)
	v.desk.Close()
}
