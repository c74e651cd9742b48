// Package record has the plain data of a session: what its writers store and its readers get back. It opens no session.
package record

import (
	"slices"

	"unhang/internal/journal"
	"unhang/internal/wording"
	"unhang/stat"
)

// Definitions give meaning to the numbers in a job's events.
type Definitions struct {
	Sites map[journal.SiteID]Site
	Comms map[journal.CommID]*journal.Comm
}

// Comm returns a communicator, window or file, or nil if it is not known.
func (d Definitions) Comm(id journal.CommID) *journal.Comm { return d.Comms[id] }

// CommName names a communicator, window or file in a sentence.
func (d Definitions) CommName(id journal.CommID) string {
	siteName := func(site journal.SiteID) string { return d.Sites[site].String() }
	return wording.Comm(id, d.Comms[id], siteName)
}

// Describe puts an operation into words, such as "MPI_Recv from any rank, tag 7". It leaves out the site.
func (d Definitions) Describe(operation journal.Shape) string {
	return wording.Operation(operation, d.CommName)
}

// Site is a place in the program from which MPI is called.
type Site struct {
	ID journal.SiteID `json:"id"`
	stat.Frame
	// Path has the frames that led there, outermost first, if call paths were recorded.
	// One line that is reached in two ways is then two sites.
	Path []stat.Frame `json:"path,omitempty"`
}

// String is "file.c:42", else "module+0x1a2b", and empty for a site that is not known.
func (s Site) String() string { return s.Site() }

// CallPath returns Path and then the site's own frame.
func (s Site) CallPath() []stat.Frame { return append(slices.Clip(s.Path), s.Frame) }

// Lines names the site by its source lines, which the compiler's copies of one call share. Without lines it has addresses.
func (s Site) Lines() string {
	line := s.File + "\x00" + s.String()
	for _, frame := range s.Path {
		line += "\x00" + frame.Site()
	}
	return line
}
