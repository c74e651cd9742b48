package tui

import (
	"context"
	"syscall"

	"unhang/internal/signals"
)

// signalRequests are what signals ask of the TUI itself.
type signalRequests struct{ hungUp, quit context.Context }

// followSignals passes signals on to the job, as batch mode does. After SIGTERM, the TUI stays until the job has ended.
func followSignals(caught <-chan syscall.Signal, jobs *supervisor) signalRequests {
	hungUp, hangUp := context.WithCancel(context.Background())
	quitting, quit := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		defer quit()
		for number := range caught {
			run := jobs.livingRun()
			terminates := number == syscall.SIGTERM && !signals.WasIgnored(number)
			switch {
			case number == syscall.SIGHUP:
				hangUp()
			case number == syscall.SIGINT, number == syscall.SIGQUIT:
				quit()
			case terminates && (run == nil || run.Temporary()):
				quit()
			case terminates:
				run.Deliver(number)
				go func() {
					<-run.Done()
					quit()
				}()
			case run != nil:
				run.Deliver(number)
			}
		}
	}()
	return signalRequests{hungUp, quitting}
}
