package races

import (
	"slices"

	"unhang/session"
)

// Bookmark lets a flipped choice be found again in the run that the flip has led to.
type Bookmark struct {
	Job       int
	rank      int32
	operation int64 // its number
	sender    int32 // whose message it had before the flip, or -1
}

// Bookmark notes a choice that is about to be flipped.
func (j *Job) Bookmark(choice Choice) Bookmark {
	return Bookmark{j.Stored.Number, choice.Rank, j.number(choice.Ref), j.Took(choice).Rank}
}

// Flipped returns the flipped match as a suspect, with what it had before. Threads may have given it another number.
func (j *Job) Flipped(b Bookmark) (Suspect, bool) {
	choice := Choice{Ref: j.numbered(b.rank, b.operation)}
	if b.Job != j.Stored.Number || choice.Ref == session.None || !takesMessages(j.Posted(choice)) || j.Took(choice) == session.None {
		return Suspect{}, false
	}
	undoings := j.Undoings(choice)
	if at := slices.IndexFunc(undoings, func(s Suspect) bool { return s.Instead.Rank == b.sender }); at >= 0 {
		return undoings[at], true
	}
	return Suspect{}, false
}
