package controller

import (
	"time"

	"unhang/controller/network"
	"unhang/controller/protocol"
)

// Each status wakes every agent, which takes a core from a rank. So they are asked often only while someone waits
// for the answer. What cannot wait, such as a crash or a stop, the agents announce.
const (
	promptInterval  = 100 * time.Millisecond
	watchedInterval = 250 * time.Millisecond
	// quietInterval is just below the time between an agent's flushes, so that one waking serves both.
	quietInterval = 900 * time.Millisecond
)

func (r *Run) askForStatus() <-chan network.Report {
	interval, request := r.judge.NextStatus(r.facts(), r.statusInterval())
	r.agents.interval = interval
	return r.network.NextStatus(interval, request)
}

func (r *Run) statusInterval() time.Duration {
	still := time.Since(r.ranks.MovedAt)
	if r.replay != nil {
		still = min(still, time.Since(r.replay.stops.MovedAt()))
	}
	moves := still < time.Second
	stepping := r.stage() == protocol.Stepping
	watched := !r.options.Batch || r.hold.Visited()
	// Many jobs hang or end right away.
	sinceStart := max(promptInterval, time.Since(r.agents.jobBeganAt))
	switch {
	case stepping && time.Since(r.replay.stops.MovedAt()) < 10*time.Millisecond:
		return time.Millisecond // most steps are over at once
	case stepping:
		return min(max(5*time.Millisecond, still/8), watchedInterval)
	case r.ranks.Size > manyRanks:
		return quietInterval
	case moves && r.replay != nil && r.replay.stops.Any():
		return promptInterval
	case moves && watched:
		return min(sinceStart, watchedInterval)
	}
	return min(sinceStart, quietInterval)
}
