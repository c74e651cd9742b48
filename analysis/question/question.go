// Package question says what a replay has to compare to find the branch behind a failure: a suspect, a witness
// that went the usual way, the last call on which they agreed, and what each did next.
//
// A diagnosis gives leads, which name ranks and lines. Here they become calls with numbers, by one pass
// over the journal of each of a few ranks.
package question

import (
	"context"
	"errors"
	"time"

	"unhang/analysis/diagnosis"
	"unhang/internal/mpi"
	"unhang/internal/store"
	"unhang/session"
	"unhang/stat"
)

// Question is about the first of Suspects and the first of Witnesses. The others went like them, and only add their values.
type Question struct {
	Lead diagnosis.Lead
	// A witness may be the suspect's own rank in an earlier round. Its leg then ends before the suspect's begins.
	Suspects, Witnesses []Leg
	// These count the rounds of a loop up to the last agreed call, for a suspect that left it there, and for one that stayed.
	// Each is 0 unless the journal shows where that pass through the loop began.
	RoundIfLeft, RoundIfStayed int
}

// Leg is a stretch of one rank's run. Calls that do not matter, such as a manager's own, may lie between its ends.
type Leg struct {
	Rank int
	From Call // the last on which suspect and witness agreed
	To   Call // zero if the rank made no further call
	// End is the path at which the rank exited, threw or was seen outside MPI. It is nil if it did none of these.
	End []stat.Frame
}

// Call is one of a rank's MPI calls.
type Call struct {
	Number uint64 // that of its operation
	Call   mpi.Call
	Site   session.Site
	Nth    int // among the rank's calls from that site, as far as the journal has them
	Time   time.Duration
}

// Position returns the last agreed call of each rank. Of a rank with two legs, it has the suspect's.
func (q *Question) Position() map[int]uint64 {
	position := map[int]uint64{}
	for _, legs := range [][]Leg{q.Witnesses, q.Suspects} {
		for _, leg := range legs {
			position[leg.Rank] = leg.From.Number
		}
	}
	return position
}

// IsOwnWitness reports whether the suspect is compared with itself.
func (q *Question) IsOwnWitness() bool { return q.Suspects[0].Rank == q.Witnesses[0].Rank }

// Why there is no question.
var (
	ErrNone    = errors.New("the record shows no place at which a rank left the way of the others, or its own usual one")
	ErrDropped = errors.New("the place at which the ranks parted lies before the start of the journal; record with a larger --journal-limit")
)

// Of returns the question behind a job's first finding.
func Of(ctx context.Context, s *session.Session, job *session.Job) (*Question, error) {
	in, err := diagnosis.InputOf(s, job)
	if err != nil {
		return nil, err
	}
	found := diagnosis.Diagnose(in)
	if len(found) == 0 {
		return nil, ErrNone
	}
	return OfLeads(ctx, job, found[0].Leads)
}

// OfLeads returns the question of the first lead that the journal bears out.
func OfLeads(ctx context.Context, job *session.Job, leads []diagnosis.Lead) (*Question, error) {
	if len(leads) == 0 {
		return nil, ErrNone
	}
	r, err := newReader(ctx, store.JobOf(job))
	if err != nil {
		return nil, err
	}
	for _, lead := range leads {
		q := r.follow(lead)
		if r.err != nil {
			return nil, r.err
		}
		if q != nil {
			return q, nil
		}
	}
	if r.isCapped() {
		return nil, ErrDropped
	}
	return nil, ErrNone
}

// follow returns nil if there is nothing to the lead.
func (r *reader) follow(lead diagnosis.Lead) *Question {
	if lead.Suspects.Empty() {
		return nil
	}
	s := newSearch(r, lead)
	switch lead.Kind {
	case diagnosis.Parted:
		return s.parted()
	case diagnosis.Omitted:
		return s.omitted()
	case diagnosis.Strayed:
		return s.strayed()
	case diagnosis.Looping:
		return s.looping()
	}
	return nil
}
