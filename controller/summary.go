package controller

import (
	"cmp"
	"slices"

	"unhang/internal/rankset"
	"unhang/session"
)

// summary is what all agents know at the end.
type summary struct {
	session.HostNotes
	jobs    int
	outcome session.Outcome // the gravest
	missing rankset.Set     // the ranks that never reported, of the last job that has some
}

// summarize also reads the notes of the agents that have gone, or could never be reached.
func (r *Run) summarize() summary {
	all := summary{outcome: session.Finished}
	if s, err := session.Open(string(r.dir)); err == nil {
		defer s.Close()
		stored, _ := s.HostNotes()
		r.notes = append(r.notes, stored...)
		for _, job := range s.Jobs {
			if job.Recorded {
				all.jobs++
			}
			if !job.Missing.Empty() && r.recordEnd() == session.WithJob {
				all.missing = job.Missing
				r.warnOfJob(job, job.Missing.Phrase()+" never reported, so this job cannot be replayed; "+
					"every rank must get through MPI_Init and inherit LD_PRELOAD, and every host must see unhang, its cache and the session")
			}
		}
	}
	r.manifest.RecordEnd = r.recordEnd()
	for _, notes := range r.notes {
		r.passOn(notes.Notices)
		for _, warning := range notes.Warnings {
			if !slices.Contains(r.manifest.Warnings, warning) {
				r.manifest.Warnings = append(r.manifest.Warnings, warning)
			}
		}
		all.jobs, all.Unrecorded, all.Refused = max(all.jobs, len(notes.Outcomes)), all.Unrecorded || notes.Unrecorded, cmp.Or(all.Refused, notes.Refused)
		if notes.Divergence != nil && (all.Divergence == nil || notes.DivergedAt < all.DivergedAt) {
			all.Divergence, all.DivergedAt = notes.Divergence, notes.DivergedAt
		}
		for _, outcome := range notes.Outcomes {
			all.outcome = session.Graver(all.outcome, outcome)
		}
	}
	return all
}

func stoppedRecording(notes session.HostNotes) bool { return notes.StorageFailed }

func (r *Run) recordEnd() session.RecordEnd {
	switch {
	case slices.ContainsFunc(r.notes, stoppedRecording):
		return session.StorageFailed
	case r.watch.homeLost:
		return session.AgentLost
	}
	return session.WithJob
}

func (r *Run) warnOfJob(job *session.Job, text string) {
	r.notify(text)
	_ = r.dir.AddJobWarning(job.Number, text) // the manifest's write reports a failure
}
