package rempi

import (
	"fmt"
	"slices"

	"unhang/internal/mpi"
)

// What an EventAccess has as its Call; see shim/access.h.
const (
	NoteOrigin = iota
	NoteFile
	NoteOpen
	NoteClose
	NoteSync
	NoteRead
	NoteWrite
	NoteTruncate
	NoteUnseen
	NotePut
	NoteFlush
	NoteFill
	NoteGet
	NoteView
	NoteAtomic
	NoteSeek
	NoteFinish
)

// The flags of an EventAccess that no record keeps.
const (
	AccessSplit   = 16
	AccessEmpties = 32
)

// FileIdentity starts the data of a NoteFile.
type FileIdentity struct{ Filesystem, Device, Inode, Handle, Birth uint64 }

// WithAccessTracer adds the library that traces file accesses to a list for LD_PRELOAD.
// It comes last, because the others go by who calls them.
func (b Builder) WithAccessTracer(preload string) (string, error) {
	b.Flags = append(slices.Clip(b.Flags), "-Wl,--version-script=shim/accesses/versions.map")
	tracer, err := b.cached("libunhang-accesses", "", func(dir, output string) error { return b.compilePlain(dir, "accesses", output) })
	return preload + ":" + tracer, err
}

// tracingAccess surrounds the statements that make a call.
func (w wrapper) tracingAccess(making []string) []string {
	before, after := w.fileTracing()
	if after == "" {
		return making
	}
	return slices.Concat(before, making, []string{"if (!error && is_tracing(&operation)) " + after})
}

func (w wrapper) fileTracing() (before []string, after string) {
	switch w.Name {
	case "File_open":
		return nil, "trace_open(*opened, name, mode);"
	case "File_close":
		return nil, "trace_state(NOTE_CLOSE, 0, operation.comm, 0, 0);"
	case "File_sync":
		return nil, "trace_state(NOTE_SYNC, 0, operation.comm, 0, 0);"
	case "File_set_atomicity":
		return nil, "trace_state(NOTE_ATOMIC, 0, operation.comm, 0, atomic != 0);"
	case "File_set_size":
		return nil, `trace_access(NOTE_TRUNCATE, 0, "MPI_File_set_size", &operation, length);`
	case "File_set_view":
		return nil, "trace_view(operation.comm, file, displacement, etype, filetype);"
	case "File_seek_shared":
		return nil, "trace_seek(operation.comm, file, distance, whence);"
	}
	switch {
	case w.is(mpi.EndsSplit):
		return nil, "trace_state(NOTE_FINISH, 0, operation.comm, 0, 0);"
	case w.has("file") && w.has("count"):
		return w.transferTracing()
	}
	return nil, ""
}

func (w wrapper) transferTracing() (before []string, after string) {
	note, flags, offset := "NOTE_READ", "0", "offset"
	if w.is(mpi.Writes) {
		note = "NOTE_WRITE"
	}
	if w.is(mpi.Nonblocking) {
		flags = "ACCESS_NONBLOCKING"
	} else if w.EndedBy != "" {
		flags = "ACCESS_SPLIT"
	}
	switch {
	case w.is(mpi.SharedPointer):
		flags, offset = flags+" | ACCESS_SHARED", "0"
	case w.is(mpi.Ordered):
		flags, offset = flags+" | ACCESS_ORDERED", "0"
	case !w.has("offset"):
		before = []string{"MPI_Offset offset = is_tracing(&operation) ? file_position(file) : 0;"}
	}
	return before, fmt.Sprintf(`trace_access(%s, %s, "MPI_%s", &operation, in_bytes(operation.comm, %s));`, note, flags, w.Name, offset)
}
