package record

import (
	"unhang/internal/journal"
	"unhang/internal/mpi"
)

// Exit is a call of exit, a Fortran stop or Python's sys.exit. A return from main is none, nor is status 0 after MPI_Finalize.
type Exit struct {
	// How is "exit", or for Python such as "sys.exit(1)" and "SystemExit(2)".
	How    string         `json:"how"`
	Site   journal.SiteID `json:"site,omitempty"`
	Status int            `json:"status,omitempty"`
}

// NativeExit is the How of every exit but Python's.
const NativeExit = "exit"

// Exception is the latest that a rank's main thread has thrown in C++, or handled in Python during an MPI call.
type Exception struct {
	Type string         `json:"type"`
	Site journal.SiteID `json:"site,omitempty"` // where it was thrown
	// Over is true if it had been caught and handled before the rank's last MPI call. Otherwise that call was made while it lasted.
	Over bool `json:"over,omitempty"`
}

// Fatal is the call in which MPI has ended the job.
type Fatal struct {
	Call  string         `json:"call"` // "MPI_Send", or "MPI" if it is not known
	Site  journal.SiteID `json:"site,omitempty"`
	Error mpi.ErrorClass `json:"error,omitempty"`
}

// Awaited is what the system keeps a rank waiting for.
type Awaited struct {
	// Action is "read", "write", "open", "lock" or "child".
	Action string `json:"action"`
	// Object is such as "standard input", "/data/mesh" or "a pipe from its child process gzip".
	Object string `json:"object"`
	// ByThread is true if another thread than the main one waits.
	ByThread bool `json:"by_thread,omitempty"`
}
