package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"unhang/controller/protocol"
	"unhang/controller/rerun"
	"unhang/controller/stepping"
	"unhang/internal/history"
	"unhang/internal/rankset"
	"unhang/session"
)

// loadWindow reads the part of the record's journal that a target needs, beside the loop.
func (r *Run) loadWindow(load func() (*history.Window, error)) {
	go func() {
		window, err := load()
		r.loop.post(func() {
			if err != nil && !errors.Is(err, session.ErrNoJournal) {
				r.record.notify(fmt.Sprintf("stepping goes on without the journal: %v", err))
			}
			r.replay.stops.Loaded(window)
		})
	}()
}

func (r *Run) steerable() bool { return r.replay != nil && r.stage().Steerable() }

// step obeys a command that moves the stops.
func (r *Run) step(command protocol.Command) {
	stops, now := r.replay.stops, time.Now()
	switch command := command.(type) {
	case protocol.RunTo:
		stops.RunTo(command.Position)
		r.steer(stops.Pursue(&r.ranks, now))
	case protocol.RunToCall:
		stops.RunToCall(command.Calls)
		r.steer(stops.Pursue(&r.ranks, now))
	case protocol.Hold:
		r.steer(stops.Hold(command, now))
	case protocol.StepLines:
		r.steer(stops.StepLines(command, &r.ranks, now))
	case protocol.RunToLine:
		stops.BreakAt(command.Breakpoints)
		r.step(command.Move)
	case protocol.Continue:
		r.steer(stops.Continue(now))
	case protocol.Pause:
		r.steer(stops.Pause(&r.ranks))
	}
}

// followReplay comes after a status, in an idle loop.
func (r *Run) followReplay(askedAt time.Time) {
	switch t := &r.ranks; {
	case t.Unrecorded && t.Job == 0:
		r.loop.start(func(ctx context.Context) func() {
			why := cmp.Or(r.network.WhyUnrecorded(ctx), "unhang cannot follow its MPI calls")
			return func() { r.fail(fmt.Errorf("the job cannot be replayed, because %s", why)) }
		})
	case t.Divergence != nil && r.state.divergence == nil:
		r.diverge(t.Divergence)
	case r.steerable() && askedAt.After(r.replay.steeredAt):
		r.steer(r.replay.stops.Follow(t, time.Now()))
	}
}

// steer carries out an order of the stops.
func (r *Run) steer(order stepping.Order) {
	p := r.replay
	switch {
	case order.Arrived:
		r.arrive()
	case order.Load != nil:
		r.loadWindow(order.Load)
	case order.FindStops:
		r.findStops(func() { r.steer(p.stops.Pursue(&r.ranks, time.Now())) })
	case order.Steering != nil:
		r.loop.start(func(ctx context.Context) func() {
			r.network.Steer(ctx, *order.Steering)
			steeredAt := time.Now()
			return func() { p.steeredAt = steeredAt }
		})
	}
}

// findStops stops each rank at its next receive or call.
func (r *Run) findStops(then func()) {
	pausing := r.replay.stops.Pausing()
	r.loop.start(func(ctx context.Context) func() {
		stops := r.network.Pause(ctx, pausing)
		return func() {
			r.replay.stops.StoppedAt(stops)
			r.replay.steeredAt = time.Now()
			then()
		}
	})
}

// arrive is for a replay that has got to where it was sent.
func (r *Run) arrive() {
	p, now := r.replay, time.Now()
	if !r.hold.batch {
		r.steer(p.stops.Rest(now))
		return
	}
	// The stacks should show every rank where it comes to rest.
	const settling, longest = 200 * time.Millisecond, 2 * time.Second
	if p.arrivedAt.IsZero() {
		p.arrivedAt = now
	}
	if now.Sub(r.ranks.MovedAt) < settling && now.Sub(p.arrivedAt) < longest {
		return
	}
	end := ending{outcome: session.Stopped, cause: "the replay has stopped " + describeTarget(r.options.Replay)}
	r.sample(r.sampleRequest(end.outcome, end.cause), func() {
		watchdog := r.options.Watchdog
		if len(watchdog.Actions) == 0 && !r.hold.Visited() {
			r.end(end)
			return
		}
		r.takeOver()
		r.steer(p.stops.Rest(time.Now()))
		r.record.noteOutcome(end.outcome, end.cause)
		r.runActions(0, end, !watchdog.Holds())
	})
}

func describeTarget(replay *Replay) string {
	calls := replay.UntilCall
	ranks := slices.Sorted(maps.Keys(calls))
	if len(ranks) == 0 {
		return describePosition(replay.Until)
	}
	text := fmt.Sprintf("%s of rank %d", calls[ranks[0]].Phrase(), ranks[0])
	if others := rankset.Of(ranks[1:]...); !others.Empty() {
		text += ", and at a call of " + others.Phrase()
	}
	return text
}

func describePosition(position protocol.Position) string {
	if len(position) != 1 {
		return "at the end of the record, at each rank's last receive"
	}
	rank := slices.Collect(maps.Keys(position))[0]
	return fmt.Sprintf("at receive %d of rank %d", position[rank], rank)
}

// explainStall asks the agents why a replay stands still before the end of its record.
func (r *Run) explainStall() {
	r.loop.start(func(ctx context.Context) func() {
		stall, answered := r.network.Stalled(ctx)
		return func() {
			if !answered {
				return
			}
			if job, err := r.options.Replay.Session.Job(r.ranks.Replaying); err == nil {
				stall.Divergence.Happened += rerun.PlacementNote(job, r.ranks.Ranks)
			}
			if r.options.Flips() {
				r.record.notify("MPI allows the flipped order, but this run cannot get there, perhaps because the library makes a send or a collective wait; this is no hang of the program's")
			}
			r.diverge(&stall.Divergence)
		}
	})
}

// diverge stops a replay that has left its record, and samples it if anyone can look at that.
func (r *Run) diverge(divergence *session.Divergence) {
	request := r.sampleRequest(session.Stopped, "the replay has diverged")
	request.divergence = divergence
	r.state.diverging = divergence
	diverged := func() {
		r.state.divergence = divergence
		r.replay.stops.Abandon()
		if r.hold.batch {
			r.endOnRequest()
		}
	}
	r.findStops(func() {
		if r.hold.batch && r.Temporary() {
			diverged()
			return
		}
		r.sample(request, diverged)
	})
}
