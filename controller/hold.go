package controller

import (
	"unhang/controller/judge"
	"unhang/controller/protocol"
)

// hold keeps a batch job that is due to end alive for those who join it.
type hold struct {
	judge.Hold
	// batch is true while the job is to end once it hangs, diverges or arrives. A visitor who steps it takes that away.
	batch    bool
	whenLeft func()
}

// onceAlone runs end now, or else when the last visitor leaves a job that is still at rest.
func (r *Run) onceAlone(end func()) {
	r.hold.whenLeft = end
	if r.state.termination == nil && r.hold.MayEnd() {
		end()
	}
}

func (r *Run) seeOff() {
	due := r.hold.Leave()
	atRest := r.stage() == protocol.Hung || r.stage() == protocol.Paused
	if due && atRest && r.state.termination == nil {
		r.hold.whenLeft()
	}
}

func (r *Run) doForVisitor(command protocol.Command) {
	switch command.(type) {
	case protocol.RunTo, protocol.Continue, protocol.Pause:
		r.loop.post(r.takeOver)
	}
	r.Do(command)
}

// takeOver makes a batch replay one that is stepped, and so lives until it is ended.
func (r *Run) takeOver() {
	if r.replay != nil {
		r.hold.batch = false
	}
}
