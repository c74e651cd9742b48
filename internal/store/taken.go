package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// CheckFree says why no session can be created at a path, if something is there.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return nil // if it cannot be made either, Create says why
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return taken(path, "exists and is no directory")
	}
	entries, _ := os.ReadDir(path)
	if len(entries) == 0 {
		return nil
	}
	s, err := Open(path)
	if err != nil {
		return taken(path, fmt.Sprintf("is in use for other files, such as %q", entries[0].Name()))
	}
	defer s.Close()
	started := s.Started.Local().Format(time.DateTime)
	if s.IsLive() {
		return taken(path, fmt.Sprintf("is in use by a run that started on %s at %s and has not closed it", s.Owner.Host, started))
	}
	return taken(path, fmt.Sprintf("already holds the session of an earlier run (%s, %s)", started, s.Outcome))
}

func taken(path, reason string) error {
	return fmt.Errorf("%s %s, and was not touched; name a new or empty directory with -o. "+
		"For a new one each time, write %%j for the job's id or %%n for the next free number, as in -o %s-%%j", path, reason, filepath.Base(path))
}

// IsLive is true while the session's run lasts, as that of a job that hangs and is kept for the user does.
func (s *Session) IsLive() bool {
	_, err := fs.Stat(s.storage, boardDir)
	return err == nil && s.Owner.Alive()
}

// ClaimName creates name in parent, or if that is taken, name with the first free number. It returns the path.
func ClaimName(parent, name string, create func(path string) error) (string, error) {
	for n := 1; ; n++ {
		path := filepath.Join(parent, name)
		if n > 1 {
			path += fmt.Sprint("-", n)
		}
		if err := create(path); !errors.Is(err, os.ErrExist) {
			return path, err
		}
	}
}
