package session

import (
	"maps"
	"os"
	"slices"
	"time"
)

// FileUse is one of the user's files that the job opened.
type FileUse struct {
	Path string `json:"path"`
	// Relative is true if the job named it relative to its working directory.
	Relative bool `json:"relative,omitempty"`
	// Input is true if the job opened it for reading first, or tried to. Size and Modified are from when it first touched it.
	Input    bool  `json:"input,omitempty"`
	Size     int64 `json:"size,omitempty"` // -1 if it did not exist
	Modified int64 `json:"modified,omitempty"`
	Output   bool  `json:"output,omitempty"`
	// Touched is when the job first touched it, in the session's time.
	Touched time.Duration `json:"touched,omitempty"`
	// ForUpdate is true for an input that was opened only for reading and writing at once, which is Fortran's default. It may never have been read.
	ForUpdate bool `json:"for_update,omitempty"`
	// Appeared is true for an input that was missing when the job looked for it, and there at its end.
	Appeared bool `json:"appeared,omitempty"`
	// Code is true for the program itself, which may be rebuilt for a replay.
	Code bool `json:"code,omitempty"`
}

// Changed reports whether an input is no longer as the job found it.
func (f FileUse) Changed() bool {
	info, err := os.Stat(f.Path)
	if err != nil {
		return f.Size >= 0
	}
	return info.Size() != f.Size || info.ModTime().UnixNano() != f.Modified
}

// Files lists the user's files that the jobs and their scripts opened.
func (s *Session) Files() (files []FileUse, err error) {
	if s.storage.archive != nil {
		err = s.storage.readOptional(filesFile, &files)
		return files, err
	}
	hosts, err := s.HostNotes()
	byPath := map[string]FileUse{}
	for _, host := range hosts {
		for _, use := range host.Files {
			if earlier, found := byPath[use.Path]; found {
				use = earlier.joined(use, s.Started)
			}
			byPath[use.Path] = use
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		files = append(files, byPath[name])
	}
	return files, err
}

// joined makes one of what two hosts saw of a file, in a job that began at started.
func (f FileUse) joined(other FileUse, started time.Time) FileUse {
	if other.closerToStart(f, started) {
		f, other = other, f
	}
	if other.Input && f.sameVersion(other) {
		f.ForUpdate = f.ForUpdate && other.ForUpdate
	}
	f.Output = f.Output || other.Output
	f.Relative = f.Relative || other.Relative
	f.Appeared = f.Size < 0 && (f.Appeared || other.Appeared)
	f.Code = f.Code && !f.Output
	return f
}

func (f FileUse) sameVersion(other FileUse) bool {
	return f.Size == other.Size && f.Modified == other.Modified
}

// closerToStart reports whether this host came upon the file more nearly as it was before the job.
// The file's own time cannot settle that: a file system may count whole seconds, or have a clock that is behind.
func (f FileUse) closerToStart(other FileUse, started time.Time) bool {
	young := func(use FileUse) bool { return use.Modified >= started.UnixNano() }
	timed := f.Touched != 0 && other.Touched != 0 // the first release stored no times
	switch {
	case young(f) != young(other):
		return young(other)
	case timed && !f.sameVersion(other):
		return f.Touched < other.Touched
	case f.Input != other.Input:
		return f.Input
	}
	return f.Size < 0 && !other.Input
}
