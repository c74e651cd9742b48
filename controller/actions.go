package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"unhang/session"
	"unhang/watchdog"
)

// runActions runs the watchdog's actions beside the loop. end is how kill ends the job; with thenEnd it ends so in any case.
func (r *Run) runActions(timeout time.Duration, end ending, thenEnd bool) {
	event := watchdog.Event{
		Session: string(r.dir), PID: r.job.process.PID, Timeout: timeout, Target: programOf(r.options.Launch, r.options.Directory),
		Subject: "unhang: " + end.cause,
	}
	if r.options.Report != nil {
		event.Report = r.options.Report(r.snapshot())
	}
	say := func(text string) { r.enqueue(func() { r.notify(text) }) }
	config := r.options.Watchdog
	if config.Holds() {
		r.hold()
		event.Report = r.view.Notices[len(r.view.Notices)-1].Text + "\n\n" + event.Report
	}
	config.Output = writerFunc(func(line []byte) (int, error) {
		say(strings.TrimSuffix(string(line), "\n"))
		return len(line), nil
	})
	done := func(context.Context) error { return nil }
	builtin := map[string]func(context.Context) error{
		"stat": done, "hold": done,
		"save": func(context.Context) error { return r.saveBesideSession(say) },
		// The run lasts until the actions after this one are done.
		"kill": func(context.Context) error {
			r.inLoop(func() {
				// It may have moved on during the actions before this one, or be saving itself.
				thenEnd = r.view.Phase != Running && r.termination == nil
				if thenEnd && !config.Holds() {
					r.closeRecordAndKill(end.outcome)
				}
			})
			return nil
		},
	}
	r.watch.stopActions()
	ctx, cancel := context.WithCancel(context.Background())
	r.watch.cancel = cancel
	go func() {
		config.Run(ctx, event, builtin, func(action string, err error) {
			if err != nil {
				say(fmt.Sprintf("the action %s failed: %v", action, err))
			}
		})
		if !thenEnd {
			return
		}
		r.enqueue(func() {
			if finish := func() { r.ending = &end }; r.view.Phase == Ending {
				finish()
			} else {
				r.onceAlone(finish)
			}
		})
	}()
}

// inLoop runs f in the loop and waits for it, unless the run ends first.
func (r *Run) inLoop(f func()) {
	ran := make(chan struct{})
	r.enqueue(func() {
		defer close(ran)
		f()
	})
	select {
	case <-ran:
	case <-r.done:
	}
}

func (r *Run) saveBesideSession(say func(string)) error {
	flushErr := r.Flush()
	s, err := session.Open(string(r.dir))
	if err != nil {
		return err
	}
	defer s.Close()
	warning := WarnOfFlush(s, flushErr)
	file := string(r.dir) + ".unhang"
	// A second hang of the same job replaces the file of the first.
	if err := s.Save(file, session.SaveOptions{Overwrite: r.saved.Swap(true)}); err != nil {
		return err
	}
	say("saved " + file)
	if warning != "" {
		say(warning)
	}
	return nil
}
