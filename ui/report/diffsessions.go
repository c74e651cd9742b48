package report

import (
	"slices"

	"unhang/analysis/variance"
	"unhang/internal/memory"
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
		reading(i)
		if i+1 < len(jobs) && fitSideBySide(jobs[i], jobs[i+1]) {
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

// fitSideBySide reports whether there is plenty of memory to read one job while the other is compared.
func fitSideBySide(jobs ...*session.Job) bool {
	var events int64
	for _, job := range jobs {
		kept, _, err := job.Operations()
		if err != nil {
			return false
		}
		events += 2 * int64(kept) // one begins an operation, and one ends it
	}
	size := memory.AtWorst(events)
	return memory.Fits(memory.History.Need(size) + memory.Diff.Need(size))
}
