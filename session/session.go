package session

import (
	"fmt"
	"io"
	"slices"

	"unhang/internal/store"
)

// Format is the newest version of the layout on disk that this release reads, and the one that it writes.
const Format = store.Format

// Session is an opened session. Of one that is still being written, it shows what was there at the time.
type Session struct {
	Path string // absolute
	Manifest
	Jobs []*Job

	sessionHandle
}

type sessionHandle = store.SessionHandle

// Open opens a session directory or a saved file. It reads only the manifest and the list of jobs.
func Open(path string) (*Session, error) {
	stored, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Session{Path: stored.Path, Manifest: *stored.Manifest, sessionHandle: stored.Handle()}
	stored.Manifest = &s.Manifest // so that Save keeps what the caller changes
	for _, job := range stored.Jobs {
		s.Jobs = append(s.Jobs, newJob(job))
	}
	return s, nil
}

// Close releases the session's files.
func (s *Session) Close() { store.SessionOf(s).Close() }

// Job returns the job with this number, from 1. With 0 it returns the one that failed, else the last.
func (s *Session) Job(number int) (*Job, error) {
	switch {
	case len(s.Jobs) == 0:
		return nil, fmt.Errorf("%s holds no MPI job: nothing that it ran called MPI_Init, or it ran with --no-record", s.Path)
	case number < 0 || number > len(s.Jobs):
		return nil, fmt.Errorf("%s has no job %d; its jobs are numbered 1 to %d", s.Path, number, len(s.Jobs))
	case number > 0:
		return s.Jobs[number-1], nil
	}
	if len(s.Jobs) > 1 {
		for _, failure := range []Outcome{Hung, Stopped, Crashed} {
			if i := slices.IndexFunc(s.Jobs, func(job *Job) bool { return job.Outcome() == failure }); i >= 0 {
				return s.Jobs[i], nil
			}
		}
	}
	return s.Jobs[len(s.Jobs)-1], nil
}

// Losses returns a warning for each file that was cut short or lost, which would pass for that of a shorter run,
// and for each that has changed and can still be read. Other damage is left to the error of whatever reads the part.
func (s *Session) Losses() []string { return store.SessionOf(s).Losses() }

// Input returns what the job was given on its standard input.
func (s *Session) Input() (*io.SectionReader, error) { return store.SessionOf(s).Input() }

// Output returns the lines in about the last limit bytes of the job's output.
// They have no gap, so there are fewer if the middle of a long output was not kept.
func (s *Session) Output(limit int64) (lines []Line, err error) {
	return store.SessionOf(s).Output(limit)
}

// OutputTail visits the pieces of output that make up about the last limit bytes, in order.
func (s *Session) OutputTail(limit int64, visit func(Stream, []byte) error) error {
	return store.SessionOf(s).OutputTail(limit, visit)
}

// OutputEnds returns the lines in about limit bytes of the start and the end of the job's output.
// If that is not all, a line of unhang's own between them says how much is left out.
func (s *Session) OutputEnds(limit int64) ([]Line, error) {
	return store.SessionOf(s).OutputEnds(limit)
}

// Files lists the user's files that the jobs and their scripts opened.
func (s *Session) Files() (files []FileUse, err error) { return store.SessionOf(s).Files() }

// Sources returns the source lines that were copied while the job ran.
func (s *Session) Sources() Sources { return store.SessionOf(s).Sources() }

// Save packs the session into one file. The file appears whole or not at all.
// If it exists and Overwrite is not set, the error is fs.ErrExist.
// Only the user can read it, since it has the job's standard input and random bytes.
func (s *Session) Save(target string, options SaveOptions) error {
	chosen := *store.SessionOf(s)
	chosen.Jobs = nil // the caller may have shortened s.Jobs
	for _, job := range s.Jobs {
		chosen.Jobs = append(chosen.Jobs, store.JobOf(job))
	}
	return chosen.Save(target, options)
}

// SaveOptions say what goes into a saved file. The zero value keeps all that a reader needs.
//
//	OrderOnly bool   keep what replay needs, and leave out journal, source lines, output and values
//	NoValues  bool   leave out the values of variables
//	Overwrite bool
//	Codec     Codec
type SaveOptions = store.SaveOptions

// Codec says how a saved file holds the senders of wildcard receives. A reader sees no difference.
type Codec = store.Codec

// The codecs.
const (
	Auto       Codec = store.Auto       // for each rank the smaller of the two; in a large job Senders
	Senders    Codec = store.Senders    // a column of their own
	ClockDelta Codec = store.ClockDelta // moves against Lamport order, which is rebuilt from the journal's sends
)
