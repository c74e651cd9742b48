package controller

import (
	"errors"
	"os"
	"path/filepath"

	"unhang/internal/catalog"
	"unhang/internal/store"
)

// ErrInUse is why Remove leaves a session that may still be written.
var ErrInUse = errors.New("its run has not ended")

// Remove deletes a session directory or a saved file, and takes it off the user's list.
// With force it also deletes one whose run seems to last, as that of a host which went down does.
func Remove(path string, force bool) error {
	s, err := store.Open(path)
	if err != nil {
		return err
	}
	live := s.IsLive()
	s.Close()
	// The agent goes on recording after its controller was killed.
	if !force && (live || agentAnswers(path)) {
		return ErrInUse
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	links := catalog.LinksTo(path)
	if err = removeFiles(path); err == nil || errors.Is(err, store.ErrOtherFiles) {
		for _, link := range links {
			_ = os.Remove(link) // one that stays is not listed
		}
	}
	return err
}

func removeFiles(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return os.Remove(path)
	}
	// The list of what a killed replay has set aside names files to move, so only the user's own is followed.
	if isAbandoned(path) {
		clearSession(path)
	}
	for _, name := range []string{logName, reserveFile} {
		_ = os.Remove(filepath.Join(path, name)) // the rest will say what is wrong
	}
	return store.Dir(path).Remove()
}
