package controller

import (
	"fmt"

	"unhang/internal/plain"
	"unhang/session"
)

// holding keeps a batch job alive for those who join it.
type holding struct {
	visitors int
	awaited  bool // by the action hold, and nobody has come yet
	whenLeft func()
}

// onceAlone runs end now, or else when the last visitor leaves a job that is still at rest.
func (r *Run) onceAlone(end func()) {
	if r.termination != nil {
		return
	}
	if h := &r.holding; h.visitors == 0 && !h.awaited {
		end()
	} else {
		h.whenLeft = end
	}
}

func (r *Run) hold() {
	r.holding.awaited = r.holding.visitors == 0
	r.notify(fmt.Sprintf("the job is held for you: %s", plain.Command("unhang", "open", string(r.dir))))
}

func (r *Run) welcome() {
	r.holding.visitors, r.holding.awaited = r.holding.visitors+1, false
}

func (r *Run) seeOff() {
	h := &r.holding
	if h.visitors--; h.visitors > 0 || h.whenLeft == nil || r.termination != nil {
		return
	}
	end := h.whenLeft
	if h.whenLeft = nil; r.view.Phase == Hung || r.view.Phase == Stopped {
		end()
	}
}

// takeOver makes a batch replay one that is stepped, and so lives until it is ended.
func (r *Run) takeOver() {
	if r.options.Replay == nil || !r.options.Batch {
		return
	}
	if r.options.Batch = false; r.options.Replay.Until == nil {
		go r.loadHistory()
	}
}

// arriveInBatch is for a replay that has come to rest where it was asked to.
func (r *Run) arriveInBatch(cause string) {
	end := ending{session.Stopped, 0, cause}
	r.sample(end.outcome, cause)
	if len(r.options.Watchdog.Actions) == 0 && r.holding.visitors == 0 {
		r.ending = &end
		return
	}
	r.takeOver()
	r.rest()
	r.noteOutcome(end.outcome, cause)
	r.runActions(0, end, !r.options.Watchdog.Holds())
}
