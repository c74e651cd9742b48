package races

import (
	"slices"

	"unhang/session"
)

// Mark lets a flipped choice be found again in the run that the flip has led to.
type Mark struct {
	Job       int
	rank      int32
	operation int64 // its number
	sender    int32 // whose message it had before the flip, or -1
}

// Mark marks a choice that is about to be flipped.
func (j *Job) Mark(choice Choice) Mark {
	return Mark{j.Stored.Number, choice.Rank, int64(choice.Index) + j.shift(choice.Rank), j.Took(choice).Rank}
}

// Marked returns the flipped match as a suspect, with what it had before. Threads may have given it another number.
func (j *Job) Marked(m Mark) (Suspect, bool) {
	if m.Job != j.Stored.Number || int(m.rank) >= len(j.Ranks) {
		return Suspect{}, false
	}
	choice := Choice{Ref: session.Ref{Rank: m.rank, Index: int32(m.operation - j.shift(m.rank))}}
	if choice.Index < 0 || int(choice.Index) >= len(j.Ranks[m.rank].Operations) || !takesMessages(j.Posted(choice)) || j.Took(choice) == session.None {
		return Suspect{}, false
	}
	undoings := j.Undoings(choice)
	if at := slices.IndexFunc(undoings, func(s Suspect) bool { return s.Instead.Rank == m.sender }); at >= 0 {
		return undoings[at], true
	}
	return Suspect{}, false
}

// Progress counts the operations that the job has begun.
func (j *Job) Progress() (operations int64) {
	for rank := range int32(len(j.Ranks)) {
		operations += int64(len(j.Ranks[rank].Operations)) + j.shift(rank) - 1
	}
	return operations
}
