package controller

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"unhang/controller/launch"
	"unhang/controller/protocol"
	"unhang/internal/plain"
	"unhang/session"
	"unhang/watchdog"
)

// actions is the watchdog's actions, which run beside the loop.
type actions struct {
	cancel context.CancelFunc
	saved  atomic.Bool
}

func (a *actions) stop() {
	if a.cancel != nil {
		a.cancel()
	}
}

// restart stops those of an earlier hang.
func (a *actions) restart() (ctx context.Context) {
	a.stop()
	ctx, a.cancel = context.WithCancel(context.Background())
	return ctx
}

// runActions runs them for a job that hangs or has arrived. end is how kill ends the job; with thenEnd it ends so in any case.
func (r *Run) runActions(timeout time.Duration, end ending, thenEnd bool) {
	config, event := r.options.Watchdog, r.actionEvent(timeout, end.cause)
	say := func(text string) { r.loop.post(func() { r.record.notify(text) }) }
	config.Output = lineWriter(say)
	alreadyDone := func(context.Context) error { return nil }
	builtin := map[string]func(context.Context) error{
		"stat": alreadyDone,
		"hold": alreadyDone,
		"save": func(context.Context) error { return r.saveBesideSession(say) },
		// Its replays need the job's cores. So it ends a batch job after the other actions, and the caller goes on from there.
		"why": func(context.Context) error {
			if r.options.Batch {
				thenEnd = r.killForAction(end.outcome, true)
			}
			return nil
		},
		// The run lasts until the actions after this one are done.
		"kill": func(context.Context) error {
			thenEnd = r.killForAction(end.outcome, config.Holds())
			return nil
		},
	}
	ctx := r.actions.restart()
	go func() {
		config.Run(ctx, event, builtin, func(action string, err error) {
			if err != nil {
				say(fmt.Sprintf("the action %s failed: %v", action, err))
			}
		})
		if thenEnd {
			r.loop.post(func() { r.endAfterActions(end) })
		}
	}()
}

func (r *Run) actionEvent(timeout time.Duration, cause string) watchdog.Event {
	o := &r.options
	event := watchdog.Event{
		Session: string(r.record.dir), PID: r.job.Process.PID, Timeout: timeout,
		Target: launch.Program(o.Launch, o.Directory), Subject: "unhang: " + cause,
	}
	if o.Report != nil && r.view.Diagnosis != nil {
		event.Report = o.Report(r.snapshot())
	}
	if o.Watchdog.Holds() {
		r.hold.Await()
		invitation := "the job is held for you: " + plain.Command("unhang", "open", event.Session)
		r.record.notify(invitation)
		event.Report = invitation + "\n\n" + event.Report
	}
	return event
}

// killForAction runs beside the loop. It reports whether the job is to end, and unless it is held returns once it has.
func (r *Run) killForAction(outcome session.Outcome, held bool) bool {
	decided := make(chan bool, 1)
	var killed *closing
	r.loop.post(func() {
		// It may have moved on during the actions before this one, or be saving itself.
		stage := r.stage()
		moves := stage == protocol.Starting || stage == protocol.Queued || stage == protocol.Running
		due := !moves && r.state.termination == nil
		if due && !held {
			killed = r.closeRecordAndKill(outcome)
		}
		decided <- due
	})
	select {
	case due := <-decided:
		if killed != nil {
			<-killed.done
		}
		return due
	case <-r.Done():
		return false
	}
}

func (r *Run) endAfterActions(end ending) {
	if r.state.closing != nil {
		r.end(end)
		return
	}
	r.onceAlone(func() { r.end(end) })
}

func (r *Run) saveBesideSession(say func(string)) error {
	flushErr := r.Flush()
	s, err := session.Open(string(r.record.dir))
	if err != nil {
		return err
	}
	defer s.Close()
	if warning := WarnOfFlush(s, flushErr); warning != "" {
		say(warning)
	}
	file := string(r.record.dir) + ".unhang"
	// A second hang of the same job replaces the file of the first.
	if err := s.Save(file, session.SaveOptions{Overwrite: r.actions.saved.Swap(true)}); err != nil {
		return err
	}
	say("saved " + file)
	if note := NoteOnValues(s, session.SaveOptions{}); note != "" {
		say(note)
	}
	return nil
}

// lineWriter passes on each line that an action prints.
type lineWriter func(string)

func (say lineWriter) Write(line []byte) (int, error) {
	say(strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}
