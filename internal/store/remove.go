package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrOtherFiles says that a session is gone, and its directory is kept for what else lies there.
var ErrOtherFiles = errors.New("the directory stays, since it has files that are not unhang's")

// Remove deletes the session's own files, and the directory if that empties it. A job may have put its results there.
func (d Dir) Remove() error {
	// The manifest goes last, so that a removal that fails can be repeated.
	own := []string{
		jobsDir, hostsDir, boardDir, outputFile, startOutputFile, earlierOutputFile, inputFile,
		filesFile, sourcesFile, viewFile, answersFile, agentLogFile, manifestFile,
	}
	for _, name := range own {
		if err := os.RemoveAll(d.path(name)); err != nil {
			return err
		}
	}
	if left, _ := os.ReadDir(string(d)); len(left) > 0 {
		return ErrOtherFiles
	}
	return os.Remove(string(d))
}

// Size returns the bytes of a saved file, or of all that can be read in a directory.
func Size(path string) (bytes int64) {
	path, _ = filepath.EvalSymlinks(path)
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
