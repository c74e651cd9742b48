package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"unhang/internal/record"
	"unhang/internal/spool"
)

const (
	notesSuffix   = ".json"
	sourcesSuffix = ".sources"
)

// HostWriter writes what one host adds to a session.
type HostWriter struct {
	dir   Dir
	store spool.Store
	name  string
}

// AddHost makes room for one agent, which writes through store. A host may have several, one after the other.
func (d Dir) AddHost(host string, store spool.Store) (*HostWriter, error) {
	claimed, err := ClaimName(d.path(hostsDir), fileNameOf(host), func(path string) error {
		file, err := os.OpenFile(path+notesSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	})
	return &HostWriter{d, store, filepath.Base(claimed)}, err
}

// ReopenHost returns the writer that the first AddHost for a host has returned.
func (d Dir) ReopenHost(host string, store spool.Store) *HostWriter {
	return &HostWriter{d, store, fileNameOf(host)}
}

func fileNameOf(host string) string { return strings.TrimLeft(strings.ReplaceAll(host, "/", "_"), ".") }

// WriteNotes replaces the host's notes.
func (h *HostWriter) WriteNotes(notes record.HostNotes) error {
	return writeChecked(h.store, path.Join(hostsDir, h.name+notesSuffix), notes)
}

// WriteSources replaces the source lines that the host has copied.
func (h *HostWriter) WriteSources(sources record.Sources) error {
	return writeJSON(h.store, path.Join(hostsDir, h.name+sourcesSuffix), sources)
}

func (s *Session) hostFiles(suffix string) []string {
	return slices.DeleteFunc(s.storage.list(hostsDir, ""), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// HostNotes returns those of each agent. A saved file has none.
func (s *Session) HostNotes() (all []record.HostNotes, err error) {
	for _, name := range s.hostFiles(notesSuffix) {
		var notes record.HostNotes
		// The file is empty until the agent has something to say.
		if info, statErr := fs.Stat(s.storage, name); statErr != nil || info.Size() > 0 {
			err = errors.Join(err, s.storage.readOptional(name, &notes))
		}
		all = append(all, notes)
	}
	return all, err
}
