package session

import (
	"errors"
	"os"
	"path/filepath"
)

// Adopt moves a closed session directory among the user's sessions, as CreateListed places them, and gives it another manifest.
func Adopt(from, path, name string, manifest Manifest) (Dir, error) {
	entries, err := os.ReadDir(from)
	if err != nil {
		return "", err
	}
	dir, err := CreateListed(path, name, manifest)
	if err != nil {
		return "", err
	}
	if err := os.Remove(dir.path("jobs")); err != nil {
		return "", err
	}
	for _, entry := range entries {
		if entry.Name() != manifestFile {
			err = errors.Join(err, move(filepath.Join(from, entry.Name()), dir.path(entry.Name()), entry.IsDir()))
		}
	}
	return dir, err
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
