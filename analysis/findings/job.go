package findings

import (
	"time"

	"unhang/analysis/diagnosis"
	"unhang/internal/branch"
	"unhang/internal/record"
	"unhang/internal/smm"
	"unhang/internal/store"
	"unhang/internal/trail"
	"unhang/session"
)

// Job is a Stored or a Live one.
type Job interface {
	lastMoment(deadline time.Time) (diagnosis.Input, error)
	divergence() *session.Divergence
	outlivedItsRecord() bool
	// answer returns what `unhang why` has found out, or nil. Its session is for the wording.
	answer() (*record.Answer, *session.Session)
	// extend returns what check makes of the job's session, or else the result so far.
	extend(soFar Result, deadline time.Time, check func(Stored) (Result, error)) (Result, error)
}

// Stored is a job of an open session. Work on it that has begun is finished, even if it takes longer than was estimated.
type Stored struct {
	Session *session.Session
	Job     *session.Job
}

func (s Stored) lastMoment(time.Time) (diagnosis.Input, error) {
	return diagnosis.InputOf(s.Session, s.Job)
}

func (s Stored) divergence() *session.Divergence { return s.Session.Divergence }

// outlivedItsRecord is true if the job finished, but recording had stopped before.
func (s Stored) outlivedItsRecord() bool {
	last, err := s.Job.Moment()
	return err == nil && last.Outcome == session.Running && s.Job.Outcome() == session.Finished
}

func (s Stored) answer() (*record.Answer, *session.Session) {
	return store.SessionOf(s.Session).Answer(s.Job.Number), s.Session
}

func (s Stored) extend(_ Result, _ time.Time, check func(Stored) (Result, error)) (Result, error) {
	return check(s)
}

// Live is a job as its controller knows it. Its session only adds to that, so it may be slow, damaged or gone.
type Live struct {
	Moment      *session.Moment
	Definitions session.Definitions
	Output      []session.Line      // the job's last
	Divergence  *session.Divergence // of a replay, or nil
	Others      []diagnosis.Input   // the jobs that have run beside it
	// These two are as in diagnosis.Input.
	Stagnation *session.Stagnation
	Evidence   diagnosis.Evidence

	// Directory is the session's, or empty if the agents have not been asked to flush the moment to it.
	Directory string
	Number    int // of the job in that session
}

func (l Live) lastMoment(deadline time.Time) (diagnosis.Input, error) {
	in := diagnosis.Input{Moment: l.Moment, Definitions: l.Definitions, Output: l.Output, Number: l.Number, Others: l.Others}
	in.Stagnation, in.Evidence = l.Stagnation, l.Evidence
	in.Summary = readSession(l, deadline, trail.Summary{}, func(stored Stored) (trail.Summary, error) { return store.JobOf(stored.Job).Summary() })
	if l.Moment.Outcome != session.Running {
		in.Guards = readSession(l, deadline, nil, func(stored Stored) (branch.Guards, error) { return store.JobOf(stored.Job).Guards() })
	}
	if l.Moment.Outcome == session.Hung {
		in.Models = readSession(l, deadline, nil, func(stored Stored) ([]*smm.Model, error) { return store.JobOf(stored.Job).StoredModels() })
	}
	return in, nil
}

func (l Live) divergence() *session.Divergence { return l.Divergence }

func (Live) outlivedItsRecord() bool { return false }

func (Live) answer() (*record.Answer, *session.Session) { return nil, nil }

func (l Live) extend(soFar Result, deadline time.Time, check func(Stored) (Result, error)) (Result, error) {
	if l.Moment.Outcome == session.Running {
		return soFar, nil // the journal still grows, and nothing has failed
	}
	return readSession(l, deadline, soFar, func(stored Stored) (Result, error) {
		if stored.Job.Outcome() != l.Moment.Outcome {
			return soFar, nil // the record has not caught up with the moment
		}
		return check(stored)
	}), nil
}

// readSession returns what read makes of a live job's session, or the fallback if that fails or is late.
// A read from a file system that hangs cannot be interrupted, so a late one is left to end by itself.
func readSession[T any](job Live, deadline time.Time, fallback T, read func(Stored) (T, error)) T {
	left := time.Until(deadline)
	if job.Directory == "" || left <= 0 {
		return fallback
	}
	done := make(chan T, 1)
	go func() {
		value, err := openAndRead(job, read)
		if err != nil {
			value = fallback
		}
		done <- value
	}()
	select {
	case value := <-done:
		return value
	case <-time.After(left):
		return fallback
	}
}

func openAndRead[T any](job Live, read func(Stored) (T, error)) (nothing T, _ error) {
	s, err := session.Open(job.Directory)
	if err != nil {
		return nothing, err
	}
	defer s.Close()
	stored, err := s.Job(job.Number)
	if err != nil {
		return nothing, err
	}
	return read(Stored{s, stored})
}
