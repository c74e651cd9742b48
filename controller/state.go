package controller

import (
	"unhang/controller/protocol"
	"unhang/controller/stepping"
	"unhang/session"
)

// state is what has happened to a run. Its stage follows from that, and is stored nowhere.
type state struct {
	queued      bool // the launcher says so
	hung        bool
	divergence  *session.Divergence
	diverging   *session.Divergence // known, while the ranks are still being stopped and sampled
	termination *termination        // nil until SIGTERM
	closing     *closing            // nil until the record is being closed
	ending      *ending             // once it is set, the loop is over
	ended       bool
}

// stage is the one rule for what a run is doing. anyJob is true once a rank has reported.
func (s *state) stage(anyJob bool, mode stepping.Mode) protocol.Stage {
	switch {
	case s.ended:
		return protocol.Ended
	case s.closing != nil:
		return protocol.Ending
	case s.divergence != nil:
		return protocol.Diverged
	case s.hung:
		return protocol.Hung
	case mode == stepping.Steps:
		return protocol.Stepping
	case mode == stepping.Paused:
		return protocol.Paused
	case anyJob:
		return protocol.Running
	case s.queued:
		return protocol.Queued
	}
	return protocol.Starting
}

// outcomeAt is what the session would say of a job that is sampled at a stage.
func (s *state) outcomeAt(stage protocol.Stage) session.Outcome {
	switch {
	case stage == protocol.Hung:
		return session.Hung
	case stage == protocol.Paused, stage == protocol.Stepping, stage == protocol.Diverged:
		return session.Stopped
	case s.termination != nil:
		return session.Interrupted
	}
	return session.Running
}

// ending is why a run ends. Its outcome is Running if the launcher has ended by itself, until finish knows more.
type ending struct {
	outcome session.Outcome
	status  int
	cause   string
	// needsSample is true if the job has not been sampled as it is now.
	needsSample bool
}

// endingAt is that of a job which the user ends at a stage. hangCause is for one that hangs.
func (s *state) endingAt(stage protocol.Stage, hangCause string) ending {
	switch stage {
	case protocol.Hung, protocol.Ending:
		return ending{outcome: session.Hung, status: protocol.ExitHung, cause: hangCause}
	case protocol.Diverged:
		return divergedEnding(s.divergence)
	case protocol.Paused, protocol.Stepping:
		return ending{outcome: session.Stopped, cause: "the replay was ended while it was stopped", needsSample: true}
	}
	return ending{session.Interrupted, protocol.ExitInterrupted, "the job was ended on request", stage != protocol.Queued}
}

func divergedEnding(divergence *session.Divergence) ending {
	return ending{outcome: session.Stopped, status: protocol.ExitDiverged, cause: divergence.String()}
}
