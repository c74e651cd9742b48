package session

import (
	"unhang/internal/catalog"
	"unhang/internal/store"
)

// Home is the directory that lists the user's sessions.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Home.
func Home() string { return catalog.Home() }

// Summary is a line in the list of sessions.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Summary.
type Summary = catalog.Summary

// List returns the user's sessions that still open, the latest first.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.List.
func List() []Summary { return catalog.List() }

// Find returns the path for a path, for a name from List, or for "" that of the latest session.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Find.
func Find(name string) (string, error) { return catalog.Find(name) }

// NewName returns a name for a session of this program that starts now.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.NewName.
func NewName(program string) string { return catalog.NewName(program) }

// CreateListed creates a session that List will show.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Create.
func CreateListed(path, name string, manifest Manifest) (Dir, error) {
	return catalog.Create(path, name, manifest)
}

// Adopt moves a closed session directory among the user's sessions.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Adopt.
func Adopt(from, path, name string, manifest Manifest) (Dir, error) {
	return catalog.Adopt(from, path, name, manifest)
}

// Listed reports whether this is a directory in the user's list.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.Has.
func (s *Session) Listed() bool { return catalog.Has(store.SessionOf(s)) }

// OtherRuns picks from a list the latest few sessions that ran the same launch line.
//
// Deprecated: A reader opens a session by its path. unhang itself uses catalog.OtherRuns.
func (s *Session) OtherRuns(list []Summary) (paths []string) {
	return catalog.OtherRuns(store.SessionOf(s), list)
}
