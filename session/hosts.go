package session

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unhang/internal/spool"
)

const (
	notesSuffix   = ".json"
	sourcesSuffix = ".sources"
)

// HostNotes is what one host's agent has found out, beside its share in each job.
type HostNotes struct {
	Files    []FileUse `json:"files,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Notices  []string  `json:"notices,omitempty"`
	// Unrecorded is true if a process called MPI and no wrappers could be given to it.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// StorageFailed is true if the agent could write no more, so that its record ends before the job.
	StorageFailed bool `json:"storage_failed,omitempty"`
	// Outcomes has, by job, how this host's ranks ended.
	Outcomes map[int]Outcome `json:"outcomes,omitempty"`
	// Of a replay: where and when it left its record, and a protected file that it tried to write.
	Divergence *Divergence   `json:"divergence,omitempty"`
	DivergedAt time.Duration `json:"diverged_at,omitempty"`
	Refused    string        `json:"refused,omitempty"`
}

// HostWriter writes what one host adds to a session.
type HostWriter struct {
	dir   Dir
	store spool.Store
	name  string
}

// AddHost makes room for one agent, which writes through store. A host may have several, one after the other.
func (d Dir) AddHost(host string, store spool.Store) (*HostWriter, error) {
	name := strings.TrimLeft(strings.ReplaceAll(host, "/", "_"), ".")
	claimed, err := claim(d.path(hostsDir), name, func(path string) error {
		file, err := os.OpenFile(path+notesSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	})
	return &HostWriter{d, store, filepath.Base(claimed)}, err
}

// WriteNotes replaces the host's notes.
func (h *HostWriter) WriteNotes(notes HostNotes) error {
	return writeChecked(h.store, path.Join(hostsDir, h.name+notesSuffix), notes)
}

// WriteSources replaces the source lines that the host has copied.
func (h *HostWriter) WriteSources(sources Sources) error {
	return writeJSON(h.store, path.Join(hostsDir, h.name+sourcesSuffix), sources)
}

func (s *Session) hostFiles(suffix string) []string {
	return slices.DeleteFunc(s.storage.list(hostsDir, ""), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// HostNotes returns those of each agent. A saved file has none.
func (s *Session) HostNotes() (all []HostNotes, err error) {
	for _, name := range s.hostFiles(notesSuffix) {
		var notes HostNotes
		// The file is empty until the agent has something to say.
		if info, statErr := fs.Stat(s.storage, name); statErr != nil || info.Size() > 0 {
			err = errors.Join(err, s.storage.readOptional(name, &notes))
		}
		all = append(all, notes)
	}
	return all, err
}
