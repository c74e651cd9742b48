package report

import (
	"slices"

	"unhang/analysis/variance"
	"unhang/internal/parallel"
	"unhang/session"
)

// DiffOf compares one job of each session, as variance.Jobs chooses them, and tells reading before it reads one.
func DiffOf(paths []string, number int, reading func(index int)) (Diff, error) {
	var sessions []*session.Session
	defer func() {
		for _, s := range slices.DeleteFunc(sessions, func(s *session.Session) bool { return s == nil }) {
			s.Close()
		}
	}()
	for _, path := range paths {
		s, err := session.Open(path)
		if err != nil {
			return Diff{}, err
		}
		sessions = append(sessions, s)
	}
	jobs, err := variance.Jobs(sessions, number)
	if err != nil {
		return Diff{}, err
	}
	var comparison variance.Comparison
	var ahead parallel.Group
	defer ahead.Wait()
	for i, s := range sessions {
		if reading(i); i+1 < len(jobs) {
			next := jobs[i+1]
			ahead.Go(func() { _, _ = next.History() }) // the job keeps it, or its error
		}
		if err := comparison.Add(s, jobs[i]); err != nil {
			return Diff{}, err
		}
		s.Close()
		sessions[i], jobs[i] = nil, nil // its history is large
	}
	return Diff{comparison.Result()}, nil
}
