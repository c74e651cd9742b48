package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unhang/analysis/races"
	"unhang/controller/protocol"
	"unhang/session"
)

// Flip makes a replay leave its record on purpose. What follows runs free, and is recorded as a new session.
type Flip struct {
	// Text is RANK:N=SENDER, which forces another match on one receive.
	Text string
	// Plan, if set, is followed instead. LateBy is for its late ranks.
	Plan   *races.Plan
	LateBy time.Duration
}

// Flips reports whether the options are those of a replay with a flip.
func (o *Options) Flips() bool { return o.Replay != nil && o.Replay.Flip != Flip{} }

// PlanFlip returns the plan for RANK:N=SENDER, or says why no run can have that match.
func PlanFlip(stored *session.Job, text string) (*races.Plan, error) {
	job, err := races.Read(stored)
	if err != nil {
		return nil, err
	}
	match, sender, err := job.ParseFlip(text)
	if err != nil {
		return nil, err
	}
	plan, err := job.Flip(match.Choice, sender)
	if err == nil && match.Took.Rank == sender {
		err = fmt.Errorf("it already takes the message of rank %d, whose later ones cannot overtake that", sender)
	}
	if err != nil {
		return nil, fmt.Errorf("the flip %s cannot be made: %w; `unhang races` lists the receives that have a choice", text, err)
	}
	return plan, nil
}

// prepareFlip also lets the jobs after the flipped one run free.
func (p *replay) prepareFlip(options *Replay) (err error) {
	if options.Until != nil || options.UntilCall != nil {
		return errors.New("--until cannot go with --flip; flip first, and then replay the new session")
	}
	plan := options.Flip.Plan
	if plan == nil {
		if options.Planning != nil {
			defer options.Planning()()
		}
		if plan, err = PlanFlip(p.job, options.Flip.Text); err != nil {
			return err
		}
		p.contested = plan.Contested
	}
	p.config.Flip = protocol.Flip{Job: p.job.Number, Cuts: plan.Cuts, Late: plan.Late, LateBy: options.Flip.LateBy}
	p.config.Jobs = slices.DeleteFunc(p.config.Jobs, func(number int) bool { return number > p.job.Number })
	return nil
}

// Starves reports whether a job's hang is the doing of a contested flip.
func Starves(s *session.Session, number int) bool {
	stored, err := s.Job(number)
	if err != nil {
		return false
	}
	job, err := races.Read(stored)
	return err == nil && job.HasStarvedWildcard()
}

// unlessFlipStarved follows the sample of a hang, which is none of the program's if a thread took the message of the flip.
func (r *Run) unlessFlipStarved(hang func()) {
	if r.replay == nil || r.replay.contested == nil {
		hang()
		return
	}
	job := r.ranks.Job
	r.loop.start(func(context.Context) func() {
		s, err := session.Open(string(r.record.dir))
		if err != nil {
			return hang
		}
		defer s.Close()
		if !Starves(s, job) {
			return hang
		}
		return func() {
			r.record.notify(fmt.Sprintf("%v; this is no hang of the program's, and another try may get through", r.replay.contested))
			r.diverge(&session.Divergence{Rank: -1, Expected: "the flipped order", Happened: "another thread took a message first"})
		}
	})
}

func (o *Options) provocation() *session.Provocation {
	switch {
	case o.Flips():
		return &session.Provocation{Flip: o.Replay.Flip.Text, Of: o.Replay.Session.Path}
	case o.Delays.Longest > 0:
		return &session.Provocation{Delay: o.Delays.Longest, Seed: o.Delays.Seed}
	}
	return nil
}
