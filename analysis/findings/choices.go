package findings

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/internal/trail"
	"unhang/session"
)

// HadChoices reports whether a job made a call whose outcome MPI leaves to timing, so that a hunt has something to vary.
// It is false if that is not known.
func HadChoices(job *session.Job) bool { return anyUse(job, isChoice) }

func isChoice(use trail.Use) bool {
	if use.Kind == trail.Received {
		return use.Peer == journal.PeerAny || use.Call.Is(mpi.Polls)
	}
	return use.Call.Kind() == mpi.WaitsForAny || use.Call.Kind() == mpi.Lock || use.Call.Is(mpi.Atomic)
}

// HadErrors reports whether one of a job's calls is known to have returned an error.
func HadErrors(job *session.Job) bool {
	return anyUse(job, func(use trail.Use) bool { return use.Kind == trail.Failed })
}

func anyUse(job *session.Job, holds func(trail.Use) bool) bool {
	summary, _ := store.JobOf(job).Summary()
	for _, uses := range summary.Uses {
		if slices.ContainsFunc(uses, holds) {
			return true
		}
	}
	return false
}
