package store

import (
	"errors"
	"os"
	"path/filepath"
)

// MoveInto fills a new session with the entries of the closed one in the directory from, all but its manifest.
func MoveInto(d Dir, from string, entries []os.DirEntry) (err error) {
	if err := os.Remove(d.path(jobsDir)); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != manifestFile {
			err = errors.Join(err, move(filepath.Join(from, entry.Name()), d.path(entry.Name()), entry.IsDir()))
		}
	}
	return err
}

// move also works between file systems.
func move(from, to string, isDir bool) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	if isDir {
		return os.CopyFS(to, os.DirFS(from))
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
