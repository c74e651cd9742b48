// Package store knows how a session lies on disk, as a directory or a saved file. It writes both, and reads both
// within limits on what a damaged or foreign file can claim. Package session is its public face.
package store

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
	"sync/atomic"

	"unhang/internal/record"
)

// Format is the version of the layout that this release writes.
const Format = 2

// Session is an opened session. Of one that is still being written, it shows what was there at the time.
type Session struct {
	Path string
	*record.Manifest
	Jobs []*Job

	storage *storage
	sources func() record.Sources
	answers func() answers
	pass    atomic.Pointer[float64] // how far the latest pass over a journal has got; nil while there is none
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
	s := &Session{Manifest: &record.Manifest{}}
	s.Path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s.storage, err = openStorage(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.storage.readJSON(manifestFile, s.Manifest), validateManifest(s.Manifest), s.storage.checkBoard()); err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	upgrade(s.Manifest)
	s.settleOutcome()
	s.storage.live = s.Outcome == record.Running
	s.sources = sync.OnceValue(s.readSources)
	s.answers = sync.OnceValue(s.readAnswers)
	if err := cmp.Or(s.openJobs(), s.checkRanks()); err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	return s, nil
}

func (s *Session) checkFormat() error {
	var version struct{ Format int }
	err := s.storage.readJSON(manifestFile, &version)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errForeign
	case err != nil:
		return fmt.Errorf("cannot be opened: %w", err)
	case version.Format < 1:
		return errForeign
	case version.Format > Format:
		return fmt.Errorf("has format %d, and this unhang reads up to %d; use a newer unhang", version.Format, Format)
	}
	return nil
}

// settleOutcome ends a session that says Running, if nobody will write to it again.
func (s *Session) settleOutcome() {
	if s.Outcome != record.Running {
		return
	}
	switch {
	case s.storage.archive != nil:
		s.Outcome = record.Interrupted
		s.Cause = "the session was saved while the job was running"
	case !s.Owner.Alive():
		s.Outcome = record.Interrupted
		s.Cause = "the session was never closed, because unhang was killed; if the job was not killed too, it ran on unwatched"
	}
}

func (s *Session) openJobs() error {
	listed := s.storage.list(jobsDir, "")
	for number := 1; ; number++ {
		job, err := openJob(s, number)
		if errors.Is(err, fs.ErrNotExist) {
			shouldExist := slices.Contains(listed, jobDir(number)) || slices.Contains(listed, jobDir(number+1))
			if shouldExist && s.Outcome != record.Running {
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

// PassDone says which part of a journal the pass that is under way has read, if there is one. It is safe for concurrent use.
func (s *Session) PassDone() (part float64, underWay bool) {
	if done := s.pass.Load(); done != nil {
		return *done, true
	}
	return 0, false
}

// View returns the user's place, as the TUI stored it, or nil.
func (s *Session) View() (view json.RawMessage) {
	_ = s.storage.readOptional(viewFile, &view) // a place that is lost only means starting at the top
	return view
}
