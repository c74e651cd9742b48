package controller

import (
	"fmt"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/controller/agent"
	"unhang/internal/process"
	"unhang/internal/smm"
	"unhang/session"
)

// sampleRounds is enough to tell a rank that is stuck from one that moves.
const sampleRounds = 3

// look asks all agents about the current job.
func (r *Run) look(look agent.Look, patience time.Duration) agent.Sight {
	if look.Job = r.status.Job; look.Rounds > 0 {
		r.looks++
		look.Serial = r.looks
	}
	digest, answered := ask(patience, r.network.agents.Look, look)
	if answered {
		r.heardAt = time.Now() // a slow sample is no silence
	}
	r.stale = true // the job may have moved since the status on its way was taken
	return digest.Sight()
}

// sample first gathers the evidence for a deadlock, without which its finding would not be proven.
func (r *Run) sample(outcome session.Outcome, cause string) {
	r.prove()
	r.takeSample(outcome, cause)
}

func (r *Run) takeSample(outcome session.Outcome, cause string) {
	patience := patienceWithAgents
	if r.agentIsLate() {
		patience = 10 * time.Second // by then the tree has dropped a host that is frozen
	}
	var sight agent.Sight
	if r.status.Open {
		sight = r.look(agent.Look{Rounds: sampleRounds, Outcome: outcome}, patience)
		// The finding on a large job should not wait for a thousand hosts' files.
		if r.status.Size > manyRanks {
			defer func() { go ask(patience, r.network.agents.Flush, struct{}{}) }()
		} else if sight.Moment != nil {
			ask(patience, r.network.agents.Flush, struct{}{})
			r.heardAt = time.Now()
		}
	}
	if sight.Moment == nil {
		ranks := process.Ranks(r.job.process)
		// What a launcher does while its ranks are elsewhere says nothing.
		if r.status.Job != 0 && r.hasUnseenRanks() && !r.watch.homeLost {
			r.notify(cause)
			return
		}
		var err error
		if sight.Moment, err = r.bare.sample(r.dir, ranks, outcome, time.Since(r.manifest.Started)); err != nil {
			r.notify(fmt.Sprintf("the stacks could not be stored: %v", err))
		}
	}
	r.show(sight.Moment, sight.Definitions, cause)
}

// sampleDeath has every host sampled while a dying rank waits, since the launcher will then kill the others.
func (r *Run) sampleDeath(status agent.Status) {
	const forLateRanks, patience = time.Second, 3 * time.Second // the rank's agent waits for four
	// In a crash right after MPI_Init, other hosts may not have reported yet.
	for start := time.Now(); time.Since(start) < forLateRanks && status.Answered().Len() < status.Size; time.Sleep(10 * time.Millisecond) {
		if later, answered := ask(patience, r.network.agents.Status, struct{}{}); answered && later.Job == status.Job {
			status.Groups = later.Groups
		}
	}
	ask(patience, r.network.agents.Look, agent.Look{Job: status.Job, Rounds: 1, Outcome: status.Dying, Death: true})
	ask(patience, r.network.agents.Mourned, struct{}{})
}

func (r *Run) show(moment *session.Moment, definitions session.Definitions, cause string) {
	output, _ := r.output.tail()
	findings := diagnosis.Diagnose(diagnosis.Input{Moment: moment, Definitions: definitions, Output: output, Models: r.modelsAt(moment)})
	r.view.Sight = &Sight{Moment: moment, Definitions: definitions, Findings: findings, Cause: cause}
}

// modelsAt reads back the models that the agent stored with the sample of a hang. The diagnosis does without them.
func (r *Run) modelsAt(moment *session.Moment) (models []*smm.Model) {
	if moment.Outcome != session.Hung || r.status.Size > manyRanks {
		return nil
	}
	s, err := session.Open(string(r.dir))
	if err != nil {
		return nil
	}
	defer s.Close()
	if job, err := s.Job(r.view.Job); err == nil {
		models, _ = job.StoredModels()
	}
	return models
}

// reviewLastMoment reads back what the agents stored: what is only likely in it, and if asked the sample from when the first rank died.
func (r *Run) reviewLastMoment(show bool) {
	s, err := session.Open(string(r.dir))
	if err != nil {
		return
	}
	defer s.Close()
	job, err := s.Job(0)
	if err != nil {
		return
	}
	moment, momentErr := job.Moment()
	definitions, definitionsErr := job.Definitions()
	if momentErr != nil || definitionsErr != nil || moment.Outcome == session.Finished {
		return
	}
	if !moment.Guessed.Empty() {
		r.warnOfJob(job, moment.Guessed.Phrase()+" had no chance to report which message a pending wildcard receive took; the one sent first is assumed, so a replay may differ")
	}
	if moment.Outcome == session.Crashed && show {
		r.show(moment, definitions, "the job crashed")
	} else if len(moment.Samples) > 0 && show && r.view.Divergence == nil {
		r.show(moment, definitions, r.ending.cause)
	}
}
