package tui

import (
	"errors"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"unhang/controller"
	"unhang/ui/tui/panes"
)

// supervisor holds the one run, so that it is ended however the TUI stops. Its methods block.
type supervisor struct {
	send func(tea.Msg)

	mutex    sync.Mutex
	run      *controller.Run
	relayed  chan struct{} // closed once last is the run's final snapshot
	last     *controller.Snapshot
	recorded string // the directory of the last run that was no replay
	closed   bool
}

// start ends the current run and starts another. The model gets started's change before the first snapshot.
func (s *supervisor) start(options controller.Options, started func(*controller.Run) change) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.end(); s.closed {
		return errors.New("unhang is quitting")
	}
	run, err := controller.Start(options)
	if err != nil {
		return err
	}
	s.run, s.relayed = run, make(chan struct{})
	go func() {
		defer close(s.relayed)
		s.send(started(run))
		for snapshot := range run.Snapshots() {
			if s.last = snapshot; options.Replay == nil || options.Flips() {
				s.recorded = snapshot.Session
			}
			s.send(observation{snapshot, panes.StatusOf(snapshot)})
		}
	}()
	return nil
}

func (s *supervisor) end() {
	if s.run != nil {
		s.run.Close()
		<-s.relayed
		s.run = nil
	}
}

func (s *supervisor) stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.end()
}

// shutDown also refuses a start that is on its way. It returns the last run's final snapshot, or nil.
func (s *supervisor) shutDown() *controller.Snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.end()
	s.closed = true
	return s.last
}
