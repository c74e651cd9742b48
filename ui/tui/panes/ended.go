package panes

import (
	"fmt"

	"unhang/controller/protocol"
	"unhang/session"
)

// HowItEnded begins a sentence on a run that is over. Only a job that ended by itself has an exit status of its own.
func HowItEnded(live *protocol.Snapshot, replay bool) string {
	subject := "The job"
	if replay {
		subject = "The replay"
	}
	switch {
	case live.Attached:
		return subject + " has ended"
	case live.Err != nil:
		return subject + " could not be followed to its end"
	case live.Divergence != nil:
		return subject + " diverged from its record"
	case live.ByItself:
		return fmt.Sprintf("%s has ended with exit status %d", subject, live.ExitStatus)
	case live.Outcome == session.Hung:
		return subject + " hung and was ended"
	}
	return subject + " was ended on request"
}
