package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"sync"
)

// Session is an opened session. Of one that is still being written, it shows what was there at the time.
type Session struct {
	Path string
	Manifest
	Jobs []*Job

	storage *storage
	sources func() Sources
}

// Open opens a session directory or a saved file. It reads only the manifest and the list of jobs.
func Open(path string) (*Session, error) {
	s, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return s, nil
}

func open(path string) (_ *Session, err error) {
	s := &Session{}
	if s.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if s.storage, err = openStorage(path); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	var version struct{ Format int }
	if err := s.storage.readJSON(manifestFile, &version); errors.Is(err, fs.ErrNotExist) || err == nil && version.Format < 1 {
		return nil, errForeign
	} else if err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	} else if version.Format > Format {
		return nil, fmt.Errorf("has format %d, and this unhang reads up to %d; use a newer unhang", version.Format, Format)
	}
	if err := cmp.Or(s.storage.readJSON(manifestFile, &s.Manifest), s.validate(), s.storage.checkBoard()); err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	s.upgrade()
	if s.Outcome == Running && s.storage.archive != nil {
		s.Outcome, s.Cause = Interrupted, "the session was saved while the job was running"
	} else if s.Outcome == Running && !s.Owner.Alive() {
		s.Outcome, s.Cause = Interrupted, "the session was never closed, because unhang was killed; if the job was not killed too, it ran on unwatched"
	}
	s.storage.live = s.Outcome == Running
	s.sources = sync.OnceValue(s.readSources)
	if err := cmp.Or(s.openJobs(), s.checkRanks()); err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	return s, nil
}

func (s *Session) openJobs() error {
	listed := s.storage.list(jobsDir, "")
	for number := 1; ; number++ {
		job, err := openJob(s, number)
		if errors.Is(err, fs.ErrNotExist) {
			if s.Outcome != Running && (slices.Contains(listed, jobDir(number)) || slices.Contains(listed, jobDir(number+1))) {
				return damaged(path.Join(jobDir(number), jobFile), errors.New("it is missing"))
			}
			return nil
		}
		if err != nil {
			return err
		}
		s.Jobs = append(s.Jobs, job)
	}
}

// Close releases the session's files.
func (s *Session) Close() { s.storage.close() }

// BytesRead says how much of the record has been read so far, counting each pass over it. It is safe for concurrent use.
func (s *Session) BytesRead() int64 { return s.storage.bytesRead.Load() }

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

// View returns the user's place, as the TUI stored it, or nil.
func (s *Session) View() (view json.RawMessage) {
	_ = s.storage.readOptional(viewFile, &view) // a place that is lost only means starting at the top
	return view
}
