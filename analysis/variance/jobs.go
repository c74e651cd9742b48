package variance

import (
	"cmp"
	"fmt"
	"slices"

	"unhang/session"
)

// Jobs chooses the job to compare in each session, or says why they cannot be compared. With number 0 it is the earliest
// that failed in any run of a job script, else the last that all have. A lone launch is compared with that job of the scripts.
func Jobs(sessions []*session.Session, number int) (jobs []*session.Job, err error) {
	// A run of a script has only one job if that one failed.
	ranScript := func(s *session.Session) bool {
		return slices.ContainsFunc(sessions, func(other *session.Session) bool {
			return len(other.Jobs) > 1 && slices.Equal(other.Launch, s.Launch)
		})
	}
	earliest := 0
	for _, s := range sessions {
		job, err := s.Job(0)
		if err != nil {
			return nil, err
		}
		if ranScript(s) && (earliest == 0 || job.Number < earliest) {
			earliest = job.Number
		}
	}
	for _, s := range sessions {
		job := s.Jobs[0]
		if earliest == 0 || ranScript(s) {
			if job, err = s.Job(cmp.Or(number, earliest)); err != nil {
				return nil, err
			}
		}
		jobs = append(jobs, job)
		if err := checkComparable(sessions[0], jobs[0], s, job); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

// checkComparable reports why a job cannot be compared with the first, without reading its journal.
func checkComparable(first *session.Session, firstJob *session.Job, s *session.Session, job *session.Job) error {
	start, err := job.Start()
	switch {
	case job.HasJournal() != nil:
		return fmt.Errorf("%s cannot be compared: %w", s.Path, job.HasJournal())
	case err != nil:
		return fmt.Errorf("%s: %w", s.Path, err)
	case slices.ContainsFunc(start.Ranks, func(rank session.RankState) bool { return rank.Operations > 0 }):
		return fmt.Errorf("%s has only the end of its journal, and runs are compared from their start; "+
			"`unhang replay SESSION -o DIR --journal-limit SIZE` writes it again", s.Path)
	case firstJob.Ranks != job.Ranks:
		return fmt.Errorf("%s has %d ranks and %s has %d; compare runs of one size", first.Path, firstJob.Ranks, s.Path, job.Ranks)
	}
	return nil
}
