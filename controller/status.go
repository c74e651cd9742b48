package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unhang/controller/agent"
	"unhang/controller/slurm"
	"unhang/internal/rankset"
	"unhang/session"
)

// manyRanks is the size from which the controller spares the agents and itself what it can.
const manyRanks = 10_000

// status is what the agents last said, rank by rank.
type status struct {
	agent.Status
	Ranks []agent.Rank
}

// absence is about the ranks that no agent answers for.
type absence struct {
	ranks, told rankset.Set
	since       time.Time
}

// askStatus answers after the interval, and earlier when something notable happens.
func (r *Run) askStatus() <-chan agent.Status {
	answer, agents, interval := make(chan agent.Status, 1), r.network.agents, r.statusInterval()
	go func() {
		var status agent.Status
		_ = agents.Changed(interval, new(bool))
		_ = agents.Status(struct{}{}, &status)
		answer <- status
	}()
	return answer
}

func (r *Run) statusInterval() time.Duration {
	switch {
	case r.view.Phase == Stepping && time.Since(r.steps.movedAt) < 10*time.Millisecond:
		return time.Millisecond // most steps are over at once
	case r.view.Phase == Stepping:
		return 5 * time.Millisecond
	case r.status.Size > manyRanks:
		return time.Second
	case r.view.Phase == Stopped && time.Since(r.watch.activeAt) > time.Second:
		return 400 * time.Millisecond
	}
	return 100 * time.Millisecond
}

func (r *Run) takeStatus(answer agent.Status) {
	r.heardAt = time.Now()
	r.passOn(answer.Notices)
	if answer.Dying != "" {
		r.sampleDeath(answer)
	}
	if r.stale || r.view.Phase == Ending {
		return
	}
	// A scheduler ends the agents with the ranks.
	if answer.Job == 0 {
		answer.Job, answer.Size, answer.Replaying = r.status.Job, r.status.Size, r.status.Replaying
	}
	now := status{answer, answer.EachRank()}
	r.followAbsent(now)
	r.observe(now)
}

// passOn says once what any number of agents have said.
func (r *Run) passOn(notices []string) {
	for _, notice := range notices {
		if !r.heard[notice] {
			r.heard[notice] = true
			r.notify(notice)
		}
	}
}

// followAbsent keeps what is known of ranks whose agent has gone, and tells the user of those that may still run.
func (r *Run) followAbsent(now status) {
	const lostAfter, overdueAfter = time.Second, 10 * time.Second
	var unknown []int
	var hosts []string
	for rank := range rankset.Range(0, now.Size-1).Minus(now.Answered()).All() {
		if now.Job == r.status.Job && rank < len(r.status.Ranks) {
			if last := r.status.Ranks[rank]; last.Phase >= agent.Finalized {
				now.Ranks[rank] = last
				continue
			} else if now.Ranks[rank].Host = last.Host; last.Host != "" && len(hosts) < 4 && !slices.Contains(hosts, last.Host) {
				hosts = append(hosts, last.Host)
			}
		}
		unknown = append(unknown, rank)
	}
	a := &r.absent
	if ranks := rankset.Of(unknown...); !ranks.Equal(a.ranks) {
		a.ranks, a.since = ranks, time.Now()
	}
	if back := a.told.Minus(a.ranks); !back.Empty() {
		if a.told = a.told.Minus(back); now.Job == r.status.Job {
			r.notify(fmt.Sprintf("contact with %s is restored", back.Phrase()))
		}
	}
	switch untold := a.ranks.Minus(a.told); {
	case untold.Empty():
	case len(hosts) > 0 && time.Since(a.since) > lostAfter:
		r.notify(fmt.Sprintf("the agent on %s does not answer, which leaves %s unknown; the job runs on, and this silence is no hang", strings.Join(hosts, ", "), untold.Phrase()))
		a.told = a.ranks
	case time.Since(a.since) > overdueAfter:
		r.notify(fmt.Sprintf("no agent answers for %s, so a hang goes unnoticed", untold.Phrase()))
		a.told = a.ranks
	}
}

// followQueue shows a job that waits for its scheduler as such.
func (r *Run) followQueue() {
	if r.view.Phase != Starting && r.view.Phase != Queued {
		return
	}
	output, _ := r.output.tail()
	if id := slurm.QueuedJob(output); id == "" {
		r.view.Phase = Starting
	} else if r.view.Phase != Queued {
		r.view.Phase = Queued
		r.notify(fmt.Sprintf("job %s waits in the queue, which is no hang", id))
	}
}

func (r *Run) loseHome() {
	r.watch.homeLost = true
	r.manifest.RecordEnd = session.AgentLost
	if r.options.Replay != nil {
		r.fail(errors.New("the agent that feeds the replay has died; start the replay again"))
		return
	}
	r.warn("the agent has died, so the record of this host's ranks ends here; the job runs on")
}
