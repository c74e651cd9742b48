package session

import (
	"maps"
	"os"
	"slices"
)

// FileUse is one of the user's files that the job opened.
type FileUse struct {
	Path string `json:"path"`
	// Relative is true if the job named it relative to its working directory.
	Relative bool `json:"relative,omitempty"`
	// Input is true if the job opened it for reading first. Size and Modified are from when it first touched it.
	Input    bool  `json:"input,omitempty"`
	Size     int64 `json:"size,omitempty"` // -1 if it did not exist
	Modified int64 `json:"modified,omitempty"`
	Output   bool  `json:"output,omitempty"`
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
				use = earlier.joined(use)
			}
			byPath[use.Path] = use
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		files = append(files, byPath[name])
	}
	return files, err
}

// joined believes the host that came upon the file as it was before the job: as an input, or not there.
func (f FileUse) joined(other FileUse) FileUse {
	if other.Input && !f.Input || !f.Input && other.Size < 0 {
		f, other = other, f
	}
	f.Output, f.Relative = f.Output || other.Output, f.Relative || other.Relative
	f.Code = f.Code && !f.Output
	return f
}
