package races

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"unhang/session"
)

// matches yields the wildcards that took a message, by rank.
func (w *window) matches() iter.Seq[choice] {
	return func(yield func(choice) bool) {
		for rank, wildcards := range w.wildcards {
			for _, index := range wildcards {
				c := choice{Ref: session.Ref{Rank: int32(rank), Index: index}}
				if w.took(c) != session.None && !w.Inherited(c.Ref) && !yield(c) {
					return
				}
			}
		}
	}
}

func (w *window) matchesByTime() []choice {
	type timed struct {
		choice
		time time.Duration
	}
	var all []timed
	for c := range w.matches() {
		all = append(all, timed{c, w.choiceTime(c)})
	}
	slices.SortStableFunc(all, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
	choices := make([]choice, len(all))
	for i := range all {
		choices[i] = all[i].choice
	}
	return choices
}

// choiceTime is when both the receive and its message were there.
func (w *window) choiceTime(c choice) (when time.Duration) {
	if operations := w.Ranks[c.Rank].Operations; len(operations) > 0 {
		when = operations[min(int(c.Index), len(operations)-1)].Began
	}
	if send := w.took(c); send != session.None {
		when = max(when, w.At(send).Began)
	}
	return when
}

func (w *window) countMatches() (count int) {
	for range w.matches() {
		count++
	}
	return count
}

// Matches counts the wildcards that took a message. They are numbered from 0, in the order in which they did.
func (j *Job) Matches() (count int, err error) {
	for w, err := range j.windows() {
		if err != nil {
			return 0, err
		}
		count += w.countMatches()
	}
	return count, nil
}

// matchesFrom returns the n-th match, and those after it in its window.
func (j *Job) matchesFrom(n int) (*window, []choice, error) {
	before := 0
	for w, err := range j.windows() {
		if err != nil {
			return nil, nil, err
		}
		count := w.countMatches()
		if n < before+count {
			return w, w.matchesByTime()[n-before:], nil
		}
		before += count
	}
	return nil, nil, fmt.Errorf("the job has only %d wildcard matches", before)
}

// NthMatch returns one of Matches.
func (j *Job) NthMatch(n int) (Choice, error) {
	w, matches, err := j.matchesFrom(n)
	if err != nil {
		return Choice{}, err
	}
	return w.match(matches[0]).Choice, nil
}

// FreeFrom plans a replay in which the n-th match and all later ones run free, with all that depends on them.
func (j *Job) FreeFrom(n int) (*Plan, error) {
	w, matches, err := j.matchesFrom(n)
	if err != nil {
		return nil, err
	}
	c := w.wholeRun()
	for _, match := range matches {
		c.loosen(match.Ref)
	}
	for rank := range int32(len(w.Ranks)) {
		for index := range w.Ranks[rank].Wildcards() {
			if ref := (session.Ref{Rank: rank, Index: index}); !w.showsMatch(ref) {
				c.loosen(ref) // it is one of a later window
			}
		}
	}
	c.close(w.NewPast())
	return c.plan(noChoice, session.None)
}

// Flipped finds a match again in the run that its flip has led to, as a suspect with what it had before.
// Threads may have given it another number.
func (j *Job) Flipped(before Match) (Suspect, bool) {
	if int(before.Rank) >= j.Stored.Ranks {
		return Suspect{}, false
	}
	undoings, _ := j.Undoings(Choice{Rank: before.Rank, Operation: before.Operation}) // then it is not found
	at := slices.IndexFunc(undoings, func(s Suspect) bool { return s.Instead.Rank == before.Took.Rank })
	if at < 0 {
		return Suspect{}, false
	}
	return undoings[at], true
}
