package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"unhang/internal/diskfault"
	"unhang/internal/record"
	"unhang/internal/spool"
)

// Dir is the directory of a session that is being written.
type Dir string

// Create claims a directory that is new or empty.
func Create(path string, manifest record.Manifest) (Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := CheckFree(path); err != nil {
		return "", err
	}
	// Of two runs that pick the same directory, one makes this.
	if err = os.MkdirAll(path, 0o700); err == nil {
		err = os.Mkdir(filepath.Join(path, jobsDir), 0o700)
	}
	if errors.Is(err, os.ErrExist) {
		return "", taken(path, "is in use by a run that started at the same time")
	}
	if err != nil {
		return "", CannotCreate(err)
	}
	return Dir(path), errors.Join(os.Mkdir(filepath.Join(path, hostsDir), 0o700), Dir(path).WriteManifest(manifest))
}

// CannotCreate adds a remedy to the failure to make a session's directory.
func CannotCreate(err error) error {
	return fmt.Errorf("cannot create the session: %w; %s", err, diskfault.Remedy(err, "name a directory that you can write with -o"))
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

func (d Dir) store() spool.Store { return spool.Direct(d) }

func (d Dir) openLog(name string) (*os.File, error) {
	return os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// WriteManifest replaces the manifest.
func (d Dir) WriteManifest(manifest record.Manifest) error {
	manifest.Format = Format
	manifest.RecordEnd = cmp.Or(manifest.RecordEnd, record.WithJob)
	return writeChecked(d.store(), manifestFile, manifest)
}

// WriteView stores the user's place.
func (d Dir) WriteView(view json.RawMessage) error { return writeJSON(d.store(), viewFile, view) }

// AppendInput adds to the record of the job's standard input.
func (d Dir) AppendInput(data []byte) error { return d.store().Append(inputFile, data) }

// CreateAgentLog opens the file that gets the agent's error output, which is empty unless the agent crashes.
func (d Dir) CreateAgentLog() (*os.File, error) { return d.openLog(agentLogFile) }
