package races

import (
	"slices"

	"unhang/analysis/diagnosis"
	"unhang/session"
)

// mayComeFromRace reports whether a match can be why a job failed. It cannot if the end came from outside:
// from kill, the out-of-memory killer or a time limit, to a rank or to the launcher.
func mayComeFromRace(job *session.Job, findings []diagnosis.Finding) bool {
	moment, err := job.Moment()
	if err != nil || len(findings) == 0 || slices.ContainsFunc(findings, saysKilled) {
		return false
	}
	if job.Outcome() == session.Hung || slices.ContainsFunc(moment.Processes, failedByItself) {
		return true
	}
	// A rank that is told to end may well call exit, and one that loses its launcher or a peer reports an error.
	toldToEnd := slices.ContainsFunc(moment.Processes, func(p session.Process) bool { return p.Terminated })
	return !toldToEnd && slices.Contains(ownEnds, findings[0].Kind)
}

func saysKilled(f diagnosis.Finding) bool { return f.Kind == diagnosis.KindKilled }

// failedByItself is true after a fault such as SIGSEGV or a failed assertion. The shim catches no others, so Signal has only those.
func failedByItself(p session.Process) bool { return p.Signal != 0 }

var ownEnds = []string{diagnosis.KindAbort, diagnosis.KindMPIError, diagnosis.KindEarlyExit}
