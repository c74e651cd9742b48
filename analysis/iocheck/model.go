package iocheck

import (
	"fmt"
	"slices"

	"unhang/internal/access"
)

// Model says what a file system needs between a write and another rank's access to the same bytes.
// After a read, or a truncation, order alone is enough in every model.
type Model string

// The models.
const (
	POSIX   Model = "posix"
	Commit  Model = "commit"
	Session Model = "session"
	MPIIO   Model = "mpi-io"
)

// Models lists them all.
var Models = []Model{POSIX, Commit, Session, MPIIO}

// ParseModel returns the model of that name.
func ParseModel(name string) (Model, error) {
	if !slices.Contains(Models, Model(name)) {
		return "", fmt.Errorf("there is no model %q; choose posix, commit, session or mpi-io", name)
	}
	return Model(name), nil
}

// Needs says the model's rule in a few words.
func (m Model) Needs() string {
	return map[Model]string{POSIX: "order alone", Commit: "a sync, then order", Session: "close, order, open", MPIIO: "sync, order, sync"}[m]
}

// releases reports whether the record makes a rank's earlier writes visible. MPI's close and open each imply a sync.
func (m Model) releases(r *access.Record) bool {
	switch r.Kind {
	case access.Sync:
		return m != Session
	case access.Close:
		return m != Commit || r.Comm != 0
	}
	return false
}

// acquires reports whether the record lets a rank see what others have released.
func (m Model) acquires(r *access.Record) bool {
	return r.Kind == access.Open || r.Kind == access.Sync && m == MPIIO
}

func (m Model) needsAcquire() bool { return m == Session || m == MPIIO }

// orderSuffices reports whether an access of one manner needs only to happen before another rank's of a second.
func (m Model) orderSuffices(first, second *manner) bool {
	return first.kind != access.Write || m == POSIX || first.flags&second.flags&access.Atomic != 0 && first.group == second.group && m == MPIIO
}
