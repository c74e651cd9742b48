package report

import (
	"unhang/analysis/variance"
	"unhang/session"
)

// DiffOf compares one job of each session, as variance.Jobs chooses them, and of long ones about that many events.
// Reading, unless nil, is told how far it is.
func DiffOf(paths []string, number, events int, reading func(run int, done float64)) (Diff, error) {
	var sessions []*session.Session
	defer func() {
		for _, s := range sessions {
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
	comparison := variance.Comparison{Reading: reading}
	if err := comparison.Narrow(sessions, jobs, events); err != nil {
		return Diff{}, err
	}
	for i, s := range sessions {
		if err := comparison.Add(s, jobs[i]); err != nil {
			return Diff{}, err
		}
	}
	return Diff{comparison.Result()}, nil
}
