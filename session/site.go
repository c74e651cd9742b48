package session

import (
	"slices"

	"unhang/stat"
)

// Site is a place in the program from which MPI is called.
type Site struct {
	ID SiteID `json:"id"`
	stat.Frame
	// Path has the frames that led there, outermost first, if call paths were recorded.
	// One line that is reached in two ways is then two sites.
	Path []stat.Frame `json:"path,omitempty"`
}

// String is "file.c:42", else "module+0x1a2b", and empty for a site that is not known.
func (s Site) String() string { return s.Site() }

// CallPath returns Path and then the site's own frame.
func (s Site) CallPath() []stat.Frame { return append(slices.Clip(s.Path), s.Frame) }
