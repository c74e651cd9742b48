package question

import (
	"context"

	"unhang/internal/store"
	"unhang/session"
)

// Swapped is the question with its sides exchanged.
func (q *Question) Swapped() *Question {
	swapped := Question{Lead: q.Lead, Suspects: q.Witnesses, Witnesses: q.Suspects, RoundIfLeft: q.RoundIfStayed, RoundIfStayed: q.RoundIfLeft}
	swapped.Lead.Suspects, swapped.Lead.Witnesses = q.Lead.Witnesses, q.Lead.Suspects
	return &swapped
}

// OverWholeLoop is for a suspect that has left a loop. Its legs begin before that loop, where they show a round that was skipped.
// It returns ErrNone unless the two have made the same number of the witness's call, so that a skip would have left no other trace.
func (q *Question) OverWholeLoop(ctx context.Context, job *session.Job) (*Question, error) {
	r, err := newReader(ctx, store.JobOf(job))
	if err != nil {
		return nil, err
	}
	s := newSearch(r, q.Lead)
	suspect, witness := q.Suspects[0], q.Witnesses[0]
	owed := s.lineOf(witness.To.Site.ID)
	rounds := witness.To.Nth - 1
	if q.IsOwnWitness() {
		rounds++
	}
	if rounds == 0 || s.callsBefore(suspect, owed) != rounds {
		return nil, ErrNone
	}
	first := 1
	if 0 < q.RoundIfLeft && q.RoundIfLeft < rounds {
		first += rounds - q.RoundIfLeft
	}
	if q.IsOwnWitness() { // its legs must not overlap
		_, witness.From = s.callsUpTo(witness.Rank, owed, first)
		_, witness.To = s.callsUpTo(witness.Rank, owed, first+1)
		suspect.From = witness.To
	} else {
		suspect.From, _ = s.callsUpTo(suspect.Rank, owed, first)
		witness.From, _ = s.callsUpTo(witness.Rank, owed, first)
	}
	if r.err == nil && (suspect.From.Number == 0 || witness.From.Number == 0) {
		return nil, ErrNone
	}
	return &Question{Lead: q.Lead, Suspects: []Leg{suspect}, Witnesses: []Leg{witness}}, r.err
}

// callsBefore counts those at a line, up to the end of a leg.
func (s *search) callsBefore(leg Leg, at line) (count int) {
	for c := range s.calls(leg.Rank) {
		if c.number == leg.To.Number {
			break
		}
		if c.line == at {
			count++
		}
	}
	return count
}

// callsUpTo returns a rank's n-th call at a line, and the call before it. Each is zero if there is none.
func (s *search) callsUpTo(rank int, at line, n int) (before, nth Call) {
	read, found := s.readUntil(rank, func(c call) bool { return c.line == at && c.nth == n })
	if !found || len(read.calls) < 2 {
		return before, nth
	}
	return s.public(read.calls[len(read.calls)-2]), s.public(read.last())
}
