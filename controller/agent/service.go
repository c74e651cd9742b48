package agent

import (
	"context"
	"slices"
	"time"

	"unhang/session"
	"unhang/stat"
)

// Service is what the controller can ask of an agent.
type Service struct{ agent *agent }

// Start makes the agent listen for ranks. It comes before every other call.
func (s *Service) Start(config Config, _ *struct{}) error {
	a := s.agent
	var replay *replay
	if config.Replay != nil {
		var err error
		if replay, err = openReplay(*config.Replay); err != nil {
			return err
		}
	}
	a.do(func() {
		a.Config, a.replay, a.clock, a.files = config, replay, newClock(config.Started), newFileTable(config.Started)
	})
	go a.files.watchGrowth()
	return a.listen()
}

// Status answers after at most wait, and earlier when something notable happens.
func (s *Service) Status(wait time.Duration, status *Status) error {
	select {
	case <-s.agent.changed:
	case <-time.After(wait):
	}
	s.agent.do(func() { *status = s.agent.status() })
	return nil
}

// Look returns the current job's state, with stacks if asked.
func (s *Service) Look(look Look, sight *Sight) error {
	var j *job
	s.agent.do(func() { j = s.agent.runningJob() })
	if j != nil {
		*sight = s.agent.look(j, look)
	}
	return nil
}

// Steer moves the stops of the current job.
func (s *Service) Steer(steering Steering, _ *struct{}) error {
	a := s.agent
	a.do(func() {
		a.hurry = steering.Hurry
		if steering.Release && a.replay != nil {
			a.replay.StopIn = 0
		}
		for _, r := range a.ranks {
			r.steer(steering)
		}
		a.announce()
	})
	return nil
}

// Pause stops each rank of the current job at its next receive, unless it is stopped. It returns the stops by rank.
func (s *Service) Pause(_ struct{}, stops *[]uint64) error {
	a := s.agent
	a.do(func() {
		j := a.runningJob()
		if j == nil {
			return
		}
		a.hurry, *stops = false, make([]uint64, len(j.ranks))
		for _, r := range j.living() {
			(*stops)[r.number] = r.pause()
		}
		a.announce()
	})
	return nil
}

// Stalled explains why a replay that stands still has not reached the end of its record.
func (s *Service) Stalled(_ struct{}, divergence *session.Divergence) error {
	s.agent.sites.settle()
	s.agent.do(func() {
		if j := s.agent.runningJob(); j != nil {
			*divergence = j.stall()
		}
	})
	return nil
}

// Flush brings the session on disk up to date.
func (s *Service) Flush(_ struct{}, _ *struct{}) error {
	a := s.agent
	a.do(func() { a.serveRanks() })
	a.sites.settle()
	a.do(func() {
		a.flush()
		if j := a.runningJob(); j != nil {
			j.storeModels(true)
		}
	})
	a.storeSources()
	return nil
}

// End closes every job. Whatever the ranks do afterwards, such as failing while they are killed, is not recorded.
func (s *Service) End(ending Ending, summary *Summary) error {
	*summary = s.agent.end(ending.Outcome)
	return nil
}

func (a *agent) end(outcome session.Outcome) (summary Summary) {
	if outcome == session.Running {
		a.awaitRanks()
	}
	wasEnded := false
	a.do(func() {
		wasEnded = a.ended || a.files == nil
		a.serveRanks()
	})
	if wasEnded {
		return summary
	}
	a.sites.settle()
	a.do(func() {
		for _, j := range a.jobs {
			j.close(outcome)
			j.flush()
			summary.Crashed = summary.Crashed || j.outcome == session.Crashed
		}
		a.ended = true
		if a.replay != nil && outcome == session.Running {
			a.replay.checkAllJobsRan(len(a.jobs))
		}
		files, _ := a.files.list(true)
		a.store(func() error { return a.Session.WriteFiles(files) })
		summary.Jobs, summary.Warnings, summary.Notices, summary.Unrecorded = len(a.jobs), a.warnings, a.notices, a.unrecorded
		summary.Divergence, summary.Refused = a.divergence(), a.refused
	})
	a.storeSources()
	return summary
}

// awaitRanks gives the ranks a moment to follow their launcher, since how and when each ended says who is to blame.
func (a *agent) awaitRanks() {
	const patience = 500 * time.Millisecond
	for start, running := time.Now(), true; time.Since(start) < patience; time.Sleep(shortestPause) {
		if a.do(func() { running = a.runningJob() != nil }); !running {
			return
		}
	}
}

func (a *agent) runningJob() *job {
	for _, j := range slices.Backward(a.jobs) {
		if !j.closed {
			return j
		}
	}
	return nil
}

// look runs outside the loop, which keeps draining while stacks are read.
func (a *agent) look(j *job, look Look) Sight {
	var targets []stat.Target
	a.do(func() {
		a.serveRanks()
		targets = j.targets()
	})
	samples := SampleRounds(a.sampler, targets, look.Rounds)
	a.sites.settle()
	sight := Sight{Job: j.number}
	a.do(func() {
		a.serveRanks()
		sight.Moment, sight.Definitions = j.moment(look.Outcome), j.definitions()
		if look.Rounds > 0 && !j.closed {
			sight.Moment.Samples = j.completeSamples(samples)
			j.keep(sight.Moment)
		}
	})
	if look.Rounds > 0 {
		a.storeSources()
	}
	return sight
}

// SampleRounds samples processes several times, to tell those that are stuck from those that move.
func SampleRounds(sampler *stat.Sampler, targets []stat.Target, rounds int) (samples [][]stat.Sample) {
	const between, limit = 50 * time.Millisecond, time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for round := range rounds {
		if round > 0 {
			time.Sleep(between)
		}
		samples = append(samples, sampler.Sample(ctx, targets))
	}
	return samples
}

// FramesOf returns the frames in all samples.
func FramesOf(rounds [][]stat.Sample) (frames []stat.Frame) {
	for _, sample := range slices.Concat(rounds...) {
		for _, thread := range sample.Threads {
			frames = append(frames, thread.Frames...)
		}
	}
	return frames
}

func (a *agent) storeSources() {
	frames := a.sites.frames()
	a.do(func() {
		for _, j := range a.jobs {
			frames = append(frames, j.sampledFrames...)
		}
	})
	err := a.Session.AddSources(frames)
	a.do(func() { a.store(func() error { return err }) })
}
