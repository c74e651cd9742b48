package controller

import (
	"fmt"
	"slices"
	"time"

	"unhang/analysis/findings"
	"unhang/session"
)

// warnOfWrongResults tells of collectives that did not match in a job that finished. Nothing else would send the user to the report.
func (r *Run) warnOfWrongResults() {
	warnings := make(chan []string, 1)
	go func() {
		defer func() { // the job's exit status matters more than this warning
			if cause := recover(); cause != nil {
				r.sampler.log.Error("the finished job could not be checked", "cause", cause)
				warnings <- nil
			}
		}()
		warnings <- wrongResultsIn(string(r.record.dir))
	}()
	select {
	case found := <-warnings:
		for _, warning := range found {
			r.record.notify(warning)
		}
	case <-time.After(findings.BesideJob): // a healthy job's end does not wait for more
	}
}

func wrongResultsIn(directory string) (warnings []string) {
	const mostWarnings = 3
	s, err := session.Open(directory)
	if err != nil {
		return nil
	}
	defer s.Close()
	for _, job := range slices.Backward(s.Jobs) {
		if job.Outcome() != session.Finished || job.Ranks > manyRanks || len(warnings) == mostWarnings {
			continue
		}
		found, err := findings.Of(findings.Stored{Session: s, Job: job}, findings.AtOnce)
		if err != nil || len(found.Findings) == 0 || !found.Findings[0].SpoilsResults() {
			continue
		}
		which, command := "the job", "unhang report"
		if len(s.Jobs) > 1 {
			which, command = fmt.Sprint("job ", job.Number), fmt.Sprint("unhang report --job ", job.Number)
		}
		warnings = append(warnings, fmt.Sprintf("%s finished, but its results may be wrong. %s `%s` has the details", which, found.Findings[0].Summary, command))
	}
	return warnings
}
